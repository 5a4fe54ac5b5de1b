"""cudcore_torch.install() in jobs that crash. The driver is simulated: see fake_driver.py."""

import json
import os
import shutil
import signal
import time

import pytest

from support.fake_driver import ERROR
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.python_jobs import by_name, read_buffers, run_job, run_python
from support.tools import run, sweep, table

INSTALL = """
    import os, sys, time
    import cudcore_torch
    from support.fake_driver import fault, sample
    cudcore_torch.install(device="cpu")
"""
STEP = """
    import torch
    def step(length=3, **how):
        activations = torch.ones(length)
        fault(**how)
"""
PRINT_VARIABLES = """
    import json
    print(json.dumps({k: v for k, v in os.environ.items() if k.startswith("CUDA_")}))
"""


def buffers_beside(dump):
    assert dump.read_bytes() == b"a dump"
    return by_name(dump.with_name(dump.name + ".buffers.jsonl"))


def test_the_variables(tmp_path):
    result = run_job(tmp_path, INSTALL, "cudcore_torch.install('ignored')", PRINT_VARIABLES,
                     "assert 'torch' not in sys.modules")
    assert json.loads(result.stdout) == {
        "CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_GENERATION_FLAGS": "skip_abort",
        "CUDA_COREDUMP_FILE": f"{tmp_path}/core_%t_%h_%p.nvcudmp"}
    assert not result.stderr and os.listdir(tmp_path) == ["job.py"]


def test_what_the_user_set_stays(tmp_path):
    own = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "0", "CUDA_COREDUMP_FILE": f"{tmp_path}/%h/%p",
           "CUDA_COREDUMP_GENERATION_FLAGS": "skip_global_memory"}
    assert json.loads(run_job(tmp_path, INSTALL, PRINT_VARIABLES, **own).stdout) == {
        **own, "CUDA_COREDUMP_GENERATION_FLAGS": "skip_global_memory,skip_abort"}
    own["CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION"] = "1"
    assert json.loads(run_job(tmp_path, INSTALL, PRINT_VARIABLES, **own).stdout) == own


def test_a_folder_that_cannot_be_made(tmp_path):
    result = run_job(tmp_path, INSTALL, "sys.exit(5)", status=5, CUDA_COREDUMP_FILE="job.py/a/%p")
    assert "cannot watch" in result.stderr and "Not a directory" in result.stderr


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_piped_dump_survives_the_loss_of_the_folder(tmp_path, shell):
    run_job(tmp_path, INSTALL.replace("(device", "('lost', device"),
            "os.rmdir('lost'); cudcore_torch.SECONDS_TO_START = 0; fault()",
            status=1, CUDA_COREDUMP_FILE="|cat >dump", DRIVER_SHELL=shutil.which(shell))
    assert (tmp_path / "dump").read_bytes() == b"a dump"


def test_a_failure_to_write_buffers_does_not_hide_the_fault(tmp_path):
    (tmp_path / "dump.buffers.jsonl").mkdir()
    result = run_job(tmp_path, INSTALL, "fault(blocks=False)", status=1, CUDA_COREDUMP_FILE="dump")
    assert ERROR in result.stderr and "no buffers file beside the dump" in result.stderr
    assert (tmp_path / "dump").read_bytes() == b"a dump"


def test_a_pipe_to_another_program_is_waited_for_and_leaves_the_buffers(tmp_path):
    result = run_job(tmp_path, INSTALL, "fault(blocks=False)", status=1,
                     CUDA_COREDUMP_FILE="|cat >dump 2>log")
    (left,) = tmp_path.glob("*.buffers.jsonl")
    assert left.name.startswith("cudcore-pipe.") and f"they are in {left}" in result.stderr
    assert (tmp_path / "dump").read_bytes() == b"a dump"


@pytest.mark.parametrize("target", ["dump", "dump.%p", "|cat >dump"])
def test_the_dump_of_another_process_is_left_alone(tmp_path, target):
    run_job(tmp_path, INSTALL, """
        import subprocess
        subprocess.run([sys.executable, "-c", "from support import fake_driver as d; d.fault()"])
    """, CUDA_COREDUMP_FILE=target)
    assert len(list(tmp_path.glob("dump*"))) == 1 and len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("command, buffers", [
    ("cudcore-pack --archive \"$DUMPS\" -", "all dumps/*.*.*.buffers.jsonl"),
    ("nice cudcore-pack --archive=\"$DUMPS\" --name a/ - 2>log", "all dumps/a/*.buffers.jsonl"),
    ("cudcore-pack --archive dumps --name night -", "dumps/night.buffers.jsonl"),
    ("cudcore-pack - -o night.cudpack 2>pack.log", "night.buffers.jsonl"),
    ("cudcore-pack --archive dumps --name $(echo night) -", "dumps/night.buffers.jsonl"),
    ("cudcore-pack --fallback spare --archive /dev/null/x -", "spare/*.buffers.jsonl"),
])
def test_pipes(tmp_path, sample, command, buffers):
    dump = sample("scatter-light")
    run_job(tmp_path, INSTALL, "fault(sample('scatter-light'), False, duration=0)", status=1,
            CUDA_COREDUMP_FILE="|" + command, DUMPS="all dumps")
    (found,) = tmp_path.rglob("*.buffers.jsonl")
    assert found.match(buffers)
    (packed,) = set(found.parent.glob(found.name.removesuffix(".buffers.jsonl") + "*")) - {found}
    assert run("pack", "-d", packed, "-o", "-").stdout == dump.read_bytes()


@pytest.mark.needs("pytorch")
@pytest.mark.parametrize("how", sweep(
    ["blocks=False, delay=1", "", "duration=0", "blocks=False, duration=2"], quick=1))
def test_an_uncaught_fault(tmp_path, how):
    result = run_job(tmp_path, INSTALL, STEP, f"os.chdir('/'); step({how})", status=1)
    assert f"RuntimeError: {ERROR}" in result.stderr
    (dump,) = tmp_path.glob("core_*.nvcudmp")
    assert buffers_beside(dump)["step.activations"]["shape"] == [3]


@pytest.mark.slow
@pytest.mark.needs("pytorch")
@pytest.mark.parametrize("case", sweep([
    ("halfway=listed", "sys.exit(7)"),
    ("blocks=False, duration=2, halfway=listed", "listed(); sys.exit(7)"),
    ("blocks=False, delay=1", "cudcore_torch.wait(); os._exit(7)"),
], quick=1))
def test_a_caught_fault(tmp_path, case):
    how, ending = case
    (tmp_path / "dump").write_text("an older dump")
    run_job(tmp_path, INSTALL, STEP, f"""
        def listed():
            while not os.path.exists("dump.buffers.jsonl"):
                time.sleep(0.01)

        try:
            step({how})
        except RuntimeError:
            {ending}
    """, status=7, CUDA_COREDUMP_FILE="dump")
    assert "step.activations" in buffers_beside(tmp_path / "dump")


@pytest.mark.needs("pytorch")
@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("target", ["dump.%p", "|cudcore-pack --archive . -"])
def test_ranks(tmp_path, method, target):
    result = run_job(tmp_path, INSTALL, STEP, f"""
        import multiprocessing
        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            ranks = [context.Process(target=step, args=(n,)) for n in (1, 2)]
            for rank in ranks:
                rank.start()
            for rank in ranks:
                rank.join()
                print(rank.pid, rank.exitcode)
    """, CUDA_COREDUMP_FILE=target)
    assert len(list(tmp_path.glob("*.buffers.jsonl"))) == 2
    for length, line in enumerate(result.stdout.splitlines(), 1):
        pid, status = line.split()
        (buffers,) = tmp_path.glob(f"*.{pid}.*jsonl")
        assert not buffers.name.startswith("cudcore-pipe")
        assert status == "1" and by_name(buffers)["step.activations"]["shape"] == [length]


@pytest.mark.needs("pytorch")
@pytest.mark.slow
@pytest.mark.parametrize("how", ["", "blocks=False, delay=1"])
def test_under_pytest(tmp_path, how):
    (tmp_path / "conftest.py").write_text("import cudcore_torch\n"
                                          "cudcore_torch.install('dumps', device='cpu')\n")
    (tmp_path / "test_job.py").write_text(f"""
import pytest, torch
from support import fake_driver

@pytest.fixture
def model():
    return torch.nn.Sequential(torch.nn.Linear(2, 3))

def test_passes(model):
    model.itself = [model]

def test_crashes(model):
    tokens = torch.ones(5)
    fake_driver.fault({how})
""")
    assert "1 failed, 1 passed" in run_python(tmp_path, "-m", "pytest", status=1).stdout
    (dump,) = tmp_path.glob("dumps/*.nvcudmp")
    assert buffers_beside(dump).keys() == {"0.weight", "0.bias", "test_crashes.tokens"}


@pytest.mark.needs("pytorch")
@pytest.mark.slow
def test_installing_too_late(tmp_path):
    result = run_job(tmp_path, "import torch; torch.cuda._initialized = True", INSTALL)
    assert "RuntimeWarning: CUDA is already initialized" in result.stderr


ABORT = """
    import ctypes, faulthandler, resource, threading
    from support.fake_driver import write_dump
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(all_threads=False)  # Reading running threads can crash.
    listing = threading.Event()
    def slow_listing(torch, device):
        listing.set()
        time.sleep(0.3)
        return [{"name": "late", "address": 16, "size": 1}]
    sys.modules["torch"], cudcore_torch.live_buffers = os, slow_listing
    threading.Thread(target=write_dump, args=(b"a dump", 0, 0.5, listing.wait), daemon=True).start()
    listing.wait()
"""


@pytest.mark.parametrize("case", sweep([
    ("ctypes.CDLL(None).abort()", "dump"), ("os.abort()", "dump"),
    ("ctypes.CDLL(None).abort()", "|cudcore-pack - -o dump"),
], quick=1))
def test_a_watchdogs_abort_waits_for_the_dump_and_its_buffers(tmp_path, case):
    abort, target = case
    result = run_job(tmp_path, INSTALL, ABORT, abort, status=-signal.SIGABRT,
                     CUDA_COREDUMP_FILE=target)
    dump = (run("pack", "-d", tmp_path / "dump", "-o", "-").stdout if "|" in target
            else (tmp_path / "dump").read_bytes())
    assert dump == b"a dump" and list(by_name(tmp_path / "dump.buffers.jsonl")) == ["late"]
    assert "Fatal Python error: Aborted" in result.stderr  # The job's own handler still ran.


def test_aborts_are_left_alone_before_and_after_a_dump(tmp_path):
    result = run_job(tmp_path, INSTALL, """
        from support.fake_driver import write_dump
        for step in (lambda: None), (lambda: write_dump(b"a dump")):
            step()
            cudcore_torch.wait()
            print(*[line for line in open("/proc/self/status") if line.startswith("SigCgt")])
    """)
    assert [int(mask, 16) >> signal.SIGABRT - 1 & 1
            for mask in result.stdout.split()[1::2]] == [0, 0]


@pytest.mark.parametrize("text", [
    "operation not supported on global/shared address space", "tensor memory not completely freed",
    "Invalid access of peer GPU memory over nvlink or a hardware error",
])
def test_errors_717_721_and_226_are_faults(tmp_path, text):
    run_job(tmp_path, INSTALL, f"""
        sys.modules["support.fake_driver"].ERROR = "CUDA error: {text}"
        fault(blocks=False, delay=0.2, duration=0)
    """, status=1, CUDA_COREDUMP_FILE="dump")
    assert buffers_beside(tmp_path / "dump") == {}


@pytest.mark.parametrize("target", ["dump", "|cudcore-pack - -o dump"])
def test_the_file_is_tied_to_its_dump(tmp_path, target):
    run_job(tmp_path, INSTALL, """
        sys.modules["torch"] = os
        cudcore_torch.live_buffers = lambda *_: [{"address": 16 * n, "size": 1} for n in (1, 2)]
        fault(sample("scatter-light"), duration=0)
    """, status=1, CUDA_COREDUMP_FILE=target)
    first, second = read_buffers(tmp_path / "dump.buffers.jsonl")
    (context,) = table("contexts", tmp_path / "dump")
    tie = first["cudcore_dump"]
    assert tie["thread"] == context["host_thread"]
    assert int(tie["context"], 16) == int(context["context"], 16)
    assert time.gmtime(tie["time"])[:3] == (2026, 12, 25) and "cudcore_dump" not in second


def test_the_thread_is_gone_during_a_fork_and_back_after_it(tmp_path):
    result = run_job(tmp_path, """
        import os, threading
        os.register_at_fork(before=lambda: print(threading.active_count(), flush=True))
    """, INSTALL, """
        os.fork() or os._exit(0)
        print(threading.active_count())
        fault(duration=0)
    """, status=1, CUDA_COREDUMP_FILE="dump")
    assert result.stdout.split() == ["1", "2"] and "DeprecationWarning" not in result.stderr
    assert buffers_beside(tmp_path / "dump") == {}


def test_nothing_runs_while_the_job_does(tmp_path):
    result = run_job(tmp_path, INSTALL, """
        import threading
        (thread,) = set(threading.enumerate()) - {threading.main_thread()}
        # On a loaded machine the thread may take a while to fall asleep.
        seen = []
        while len(seen) < 2 or seen[-1] != seen[-2] and len(seen) < 100:
            time.sleep(0.5)
            seen.append([line for line in open(f"/proc/self/task/{thread.native_id}/status")
                         if "ctxt_switches" in line])
        print(seen[-1] == seen[-2], sys.gettrace(), sys.getprofile())
    """)
    assert result.stdout == "True None None\n"
