"""The logic of `make check-gpu`, with stand-ins for the GPU, nvcc and the programs."""

import os
import subprocess
import sys
import tarfile

import pytest

from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import write_script
from support.run_jobs import environment
from support.tools import BUILD, ROOT

# nvcc's stand-in makes each program a script that runs this under the program's name.
PROGRAM = """
import os, signal, sys, time
from support import fake_driver
program, argument = os.path.basename(sys.argv[0]), sys.argv[1]
light = "skip_global" in os.environ["CUDA_COREDUMP_GENERATION_FLAGS"]
name = {"scatter": "scatter-light" if light else "scatter-run1", "calls": "calls-debug",
        "faults": f"fault-{argument}", "hang": f"hang-{argument}", "stalls": f"stall-{argument}"}
name = os.environ.get("INSTEAD") or name[program]
# What the real programs printed when they left these dumps.
out = 0x7f771fe00a00 if light else 0x7f99dbe00a00
print(f"buffer out {out + int(os.environ.get('SHIFT', 0)):#x} 512",
      "buffer ids 0x7f4d03e00000 256", "buffer flag 0x7fe127e00000 4", sep="\\n", flush=True)
if program in ("hang", "stalls"):
    fake_driver.listen_for_trigger(fake_driver.sample(name))
    # Once all ranks hang, the timeout is brought forward. The shell's parent is cudcore-run.
    open(f"rank{os.environ['RANK']}", "w").close()
    if os.environ["RANK"] == "0":
        while program == "hang" and not os.path.exists("rank1"):
            time.sleep(0.05)
        process = os.getpid()
        while open(f"/proc/{process}/comm").read() != "cudcore-run\\n":
            process = int(open(f"/proc/{process}/stat").read().rsplit(")")[-1].split()[1])
        os.kill(process, signal.SIGALRM)
    time.sleep(600)
elif name != "nothing":
    fake_driver.write_dump(fake_driver.sample(name))
"""

# Stands for PyTorch. Its tensors lie where the parameters of scatter-light point.
TORCH = """
import contextlib, sys, types
from support import fake_driver
__version__, events = "stand-in", []

def record(action, address):
    frame = sys._getframe(2)
    events.append({"action": action, "addr": address, "size": 512,
                   "frames": [{"filename": frame.f_code.co_filename, "line": frame.f_lineno}]})

class Tensor:
    def __init__(self, address):
        self.data_ptr = lambda: address
    def __mul__(self, other):
        record("alloc", 0x7f771fe00a00)
        return Tensor(0x7f771fe00a00)
    def __del__(self):
        if sys._getframe().f_back:
            record("free_requested", self.data_ptr())

def synchronize():
    sys.modules["cudcore_torch"].live_buffers = lambda *_: [
        {"name": "main.out", "address": "0x00007f771fe00a00", "size": 512}]
    fake_driver.fault(fake_driver.sample("scatter-light"), duration=0)

Space, nothing, addresses = types.SimpleNamespace, lambda: None, [0x7f771fe00600, 0x7f771fe00400]
ones = lambda *_, **__: Tensor(addresses.pop())
segment = {"address": 0x7f771fe00a00, "blocks": [{"state": "active_allocated", "size": 512}]}
_C = Space(_cuda_isHistoryEnabled=lambda: True)
cuda = Space(_initialized=True, is_available=lambda: True, empty_cache=nothing,
             CUDAGraph=lambda: Space(replay=nothing), graph=contextlib.nullcontext,
             synchronize=synchronize,
             memory=Space(_record_memory_history=nothing,
                          _snapshot=lambda: {"segments": [segment], "device_traces": [events]}))
"""


def check(folder, *cases, status, gpu="Stand-in, 9.0, 580.178", **variables):
    programs = folder / "programs"
    write_script(programs / "nvidia-smi", f"#!/bin/sh\necho '{gpu}'\n")
    write_script(programs / "nvcc", '#!/bin/sh\n[ -e "$5" ] && cp "$PROGRAM" "$4"\n')
    write_script(programs / "program", f"#!{sys.executable}\n{PROGRAM}")
    variables = {"PATH": f"{programs}:{os.environ['PATH']}", "PROGRAM": str(programs / "program"),
                 "CUDCORE_TORCH_PYTHON": "false", **variables}
    result = subprocess.run([sys.executable, ROOT / "tests/gpu/check_gpu.py", BUILD / "bin", *cases,
                             "--hang-seconds=600"], cwd=folder, env=environment(**variables),
                            capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_without_a_gpu_it_says_so_and_fails(tmp_path):
    assert "no NVIDIA GPU" in check(tmp_path, status=2, gpu="No devices were found")
    assert "no NVIDIA GPU" in check(tmp_path, status=2, PATH="/nowhere")
    assert not (tmp_path / "gpu-check").exists()


@pytest.mark.slow
def test_the_real_dumps_of_an_h200_pass(tmp_path):
    (tmp_path / "torch.py").write_text(TORCH)
    printed = check(tmp_path, status=0, CUDCORE_TORCH_PYTHON=sys.executable,
                    PYTHONPATH=f"{tmp_path}:{ROOT / 'tests'}", CUDA_COREDUMP_FILE="elsewhere")
    assert printed.count("\nok ") == 12 and "0 wrong; 0 of 12 cases skipped" in printed
    with tarfile.open(tmp_path / "gpu-check/results.tar.gz") as results:
        assert sum(name.endswith((".cudpack", ".nvcudmp")) for name in results.getnames()) == 13
        assert results.extractfile("results/results.txt").read().decode() in printed


@pytest.mark.slow
@pytest.mark.parametrize("variables, complaint", [
    ({"SHIFT": "4"}, "WRONG: address is"), ({"INSTEAD": "fault-trap"}, "WRONG: kernel is 'trap'"),
    ({"INSTEAD": "nothing"}, "WRONG: dumps is []"),
])
def test_a_wrong_answer_fails(tmp_path, variables, complaint):
    assert complaint in check(tmp_path, "scatter", status=1, **variables)


def test_skipping_every_case_is_no_success(tmp_path):
    printed = check(tmp_path, "mbarrier", "pytorch", status=1, gpu="Stand-in, 8.0, 580.178")
    assert "2 of 2 cases skipped" in printed and "needs a newer GPU" in printed


@pytest.mark.slow
@pytest.mark.needs("nvcc")
def test_a_real_program_that_finds_no_gpu_fails(tmp_path):
    write_script(tmp_path / "gpu/nvidia-smi", "#!/bin/sh\necho 'Stand-in, 9.0, 580.178'\n")
    printed = check(tmp_path, "trap", status=1, PATH=f"{tmp_path / 'gpu'}:{os.environ['PATH']}",
                    CUDA_VISIBLE_DEVICES="")
    assert "WRONG: dumps is []" in printed
