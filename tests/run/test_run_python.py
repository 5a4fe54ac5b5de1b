"""Python processes below cudcore-run get cudcore_torch, with no change to their code."""

import ast
import sys
import textwrap

import pytest

from support.needs import TORCH_PYTHON
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.python_jobs import by_name
from support.run_jobs import capture, environment, labels, packs, python
from support.tools import ROOT

STATE = ("import importlib.util, sys; assert importlib.util.find_spec('torch'); "
         "print(sorted(set(sys.modules) - {'sitecustomize'}), sys.path)")

# These jobs have CPU tensors, so the stand-in for the driver must say which device is meant.
STEP = """
import os, sys, time, torch
from support import fake_driver

def step(length):
    sys.modules["cudcore_torch"].watcher.device = "cpu"
    activations = torch.ones(length)
    fake_driver.fault(fake_driver.sample("scatter-light"), duration=0)
"""


def lengths(folder, label):
    """For each dump, that label and the length of the tensor in its buffers file."""
    return {labels(pack)[label]:
            by_name(pack.with_suffix(".buffers.jsonl"))["step.activations"]["shape"][0]
            for pack in packs(folder)}


def test_a_process_that_does_not_import_torch_loads_nothing(tmp_path):
    (tmp_path / "torch.py").touch()
    plain = capture(tmp_path, "env", f"PYTHONPATH={environment()['PYTHONPATH']}", sys.executable,
                    "-c", STATE)
    assert capture(tmp_path, sys.executable, "-c", STATE).stdout == plain.stdout


def test_the_users_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine'); import torch")
    (tmp_path / "torch.py").touch()
    code = "import sys, sitecustomize as s; print(s.__file__, 'cudcore_torch' in sys.modules)"
    result = capture(tmp_path, sys.executable, "-c", code, PYTHONPATH=str(tmp_path))
    assert result.stdout.decode() == f"mine\n{tmp_path}/sitecustomize.py True\n"
    (tmp_path / "sitecustomize.py").write_text("import no_such_module")
    result = capture(tmp_path, sys.executable, "-c", "", PYTHONPATH=str(tmp_path))
    assert b"no_such_module" in result.stderr


def test_an_old_python_can_read_the_startup_file():
    tree = ast.parse((ROOT / "python/startup/sitecustomize.py").read_text(), feature_version=(3, 4))
    assert not [node for node in ast.walk(tree)
                if getattr(node, "annotation", None) or getattr(node, "returns", None)]


def test_importing_torch_changes_no_variable_and_the_two_lines_still_work(tmp_path):
    (tmp_path / "torch.py").touch()
    result = capture(tmp_path, *python("""
        before = dict(os.environ)
        import torch, cudcore_torch
        cudcore_torch.install("elsewhere")
        assert os.environ == before
        cudcore_torch.live_buffers = lambda *_: [{"name": "x", "address": 16, "size": 1}]
        fake_driver.write_dump(dump)
    """), CUDA_COREDUMP_GENERATION_FLAGS="skip_abort,skip_local_memory")
    assert list(by_name(packs(tmp_path)[0].with_suffix(".buffers.jsonl"))) == ["x"]
    assert b"cudcore_torch:" not in result.stderr and not (tmp_path / "elsewhere").exists()


@pytest.mark.slow
def test_a_job_that_holds_the_gil_until_the_driver_has_finished(tmp_path):
    (tmp_path / "torch.py").touch()
    capture(tmp_path, *python("""
        import ctypes, torch
        sys.modules["cudcore_torch"].live_buffers = lambda *_: [
            {"name": "x", "address": 16, "size": 1}]
        libc = ctypes.PyDLL(None)  # Calls through this keep the GIL.
        libc.popen.restype = ctypes.c_void_p
        sys.setswitchinterval(600)
        pipe = ctypes.c_void_p(libc.popen(os.environb[b"CUDA_COREDUMP_FILE"][1:], b"w"))
        libc.fwrite(dump, 1, len(dump), pipe)
        libc.pclose(pipe)
    """))
    assert list(by_name(packs(tmp_path)[0].with_suffix(".buffers.jsonl"))) == ["x"]


@pytest.mark.slow
@pytest.mark.needs("pytorch")
def test_spawned_and_forked_workers(tmp_path):
    (tmp_path / "job.py").write_text(STEP + textwrap.dedent("""
        if __name__ == "__main__":
            import multiprocessing
            for length, method in enumerate(["spawn", "fork"], 1):
                worker = multiprocessing.get_context(method).Process(target=step, args=(length,))
                worker.start()
                worker.join()
                print(worker.pid)
    """))
    pids = capture(tmp_path, TORCH_PYTHON, "job.py").stdout.decode().split()
    assert lengths(tmp_path, "pid") == dict(zip(pids, [1, 2]))


@pytest.mark.slow
@pytest.mark.needs("pytorch2")
def test_under_pytest_xdist(tmp_path):
    (tmp_path / "test_job.py").write_text(STEP + "".join(
        f"\ndef test_{n}():\n    step({n})\n" for n in (1, 2)) + "\ndef test_passes():\n    pass\n")
    result = capture(tmp_path, TORCH_PYTHON, "-m", "pytest", "-n2", "-p", "no:cacheprovider",
                     "--rootdir=.", status=1, PYTHONPATH=str(ROOT / "tests"))
    assert b"2 failed, 1 passed" in result.stdout and b"left 2 GPU core dumps" in result.stderr
    assert lengths(tmp_path, "test") == {"test_job.py::test_1": 1, "test_job.py::test_2": 2}
