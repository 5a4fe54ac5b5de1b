"""The command under cudcore-run cannot tell that it is: its input, signals and exit status."""

import fcntl
import os
import pty
import shutil
import signal
import subprocess
import termios

import pytest

from support.injection import each_failure, startup_allocations
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.run_jobs import capture, environment, packs, python, started
from support.tools import BUILD, TESTDATA, command, run


def variables(folder, *options, **given):
    printed = capture(folder, *options, "env", "-0", **given).stdout.decode()
    return dict(line.split("=", 1) for line in printed.split("\0") if line.startswith("CUDA_"))


def test_a_job_that_does_not_crash_leaves_no_trace(tmp_path):
    result = run("run", "sh", "-c", 'cat; echo "$1" >&2; exit 7', "-", "--light", input=b"in",
                 cwd=tmp_path, status=7, env=environment())
    assert (result.stdout, result.stderr, os.listdir(tmp_path)) == (b"in", b"--light\n", [])


def test_the_variables(tmp_path):
    usual = variables(tmp_path)
    assert usual.pop("CUDA_COREDUMP_FILE").startswith("|")
    assert usual == {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1",
                     "CUDA_COREDUMP_GENERATION_FLAGS": "skip_abort"}
    light, hang = (set(variables(tmp_path, "--light", *more)["CUDA_COREDUMP_GENERATION_FLAGS"]
                       .split(",")) for more in ([], ["--timeout", 600]))
    assert light - hang == {"skip_shared_memory"} and hang > {"skip_global_memory", "skip_abort"}


def test_what_the_user_set_stays(tmp_path):
    own = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "0", "CUDA_COREDUMP_FILE": "core.%p",
           "CUDA_COREDUMP_GENERATION_FLAGS": "skip_local_memory", "CUDA_COREDUMP_PIPE": "pipe.%p"}
    assert variables(tmp_path, **own) == own
    assert variables(tmp_path, "--timeout", 600, **own) == {
        **own, "CUDA_ENABLE_USER_TRIGGERED_COREDUMP": "1",
        "CUDA_COREDUMP_GENERATION_FLAGS": "skip_local_memory,skip_abort"}
    assert b"have no effect" in capture(tmp_path, "--archive", "a", "true", **own).stderr
    assert "CUDA_COREDUMP_GENERATION_FLAGS" not in variables(
        tmp_path, CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION="1")


@pytest.mark.parametrize("name, status, reason", [
    ("no-such-command", 127, b"No such file"), ("./data", 126, b"Permission denied")])
def test_a_command_that_cannot_be_run(tmp_path, name, status, reason):
    (tmp_path / "data").touch()
    result = capture(tmp_path, "--timeout", 600, name, status=status, TMPDIR=str(tmp_path),
                     PATH=os.defpath)  # A folder that we may not search would turn 127 into 126.
    assert result.stderr.startswith(f"cudcore-run: cannot run {name}: ".encode() + reason)
    assert os.listdir(tmp_path) == ["data"]


@pytest.mark.parametrize("words", [["--timeout", "0"], ["--timeout", "5m"], ["--label", "plain"],
                                   ["--archive", ""]])
def test_a_mistake_is_found_before_the_job_starts(tmp_path, words):
    assert capture(tmp_path, *words, "touch", "ran", status=2).stderr and not os.listdir(tmp_path)


def test_a_copy_without_the_packer_looks_on_the_path(tmp_path):
    alone = shutil.copy(command("run")[0], tmp_path)
    for path, status in ("/nowhere", 2), (BUILD / "bin", 0):
        result = subprocess.run([alone, "/bin/true"], env=environment(PATH=str(path)),
                                capture_output=True)
        assert result.returncode == status and (b"cudcore-pack" in result.stderr) == bool(status)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGINT])
def test_it_dies_as_the_command_did(tmp_path, number):
    capture(tmp_path, "sh", "-c", f"ulimit -c 0; kill -{number:d} $$", status=-number)
    assert not os.listdir(tmp_path)


def test_ignored_and_blocked_signals_and_descriptors_are_passed_on(tmp_path):
    def prepare():
        for number in signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    for words in ["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        assert (subprocess.check_output(command("run", *words), preexec_fn=prepare)
                == subprocess.check_output(words, preexec_fn=prepare))


COUNT_SIGNALS = """
    wanted = signal.SIGINT, signal.SIGUSR1, signal.SIGALRM, signal.SIGTERM
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    print("ready", flush=True)
    while (number := signal.sigwait(wanted)) != signal.SIGTERM:
        print(number.name, flush=True)
    sys.exit(9)
"""


def test_signals_are_passed_on(tmp_path):
    with started(tmp_path, *python(COUNT_SIGNALS)) as job:
        job.stdout.readline()
        for number in signal.SIGUSR1, signal.SIGINT, signal.SIGALRM:
            job.send_signal(number)
            assert job.stdout.readline() == f"{number.name}\n"
        job.terminate()
        assert job.communicate() == ("", "") and job.returncode == 9


def test_ctrl_c_reaches_the_command_once(tmp_path):
    near, far = pty.openpty()
    with started(tmp_path, *python(COUNT_SIGNALS), stdin=far,
                 preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as job:
        job.stdout.readline()
        # While cudcore-run is stopped, a second SIGINT from it cannot merge with the first.
        job.send_signal(signal.SIGSTOP)
        os.waitpid(job.pid, os.WUNTRACED)
        os.write(near, b"\3")
        assert job.stdout.readline() == "SIGINT\n"
        job.send_signal(signal.SIGCONT)
        job.terminate()
        assert job.communicate() == ("", "") and job.returncode == 9
    os.close(near)
    os.close(far)


def test_the_command_does_not_outlive_a_kill(tmp_path):
    with started(tmp_path, "sh", "-c", "echo ready; exec sleep 600") as job:
        job.stdout.readline()
        job.kill()
        assert job.communicate(timeout=300) == ("", "")


@pytest.mark.slow
def test_a_server_that_the_command_leaves_is_left_running(tmp_path):
    with started(tmp_path, "sh", "-c", "exec 3<&0; cat <&3 &") as job:
        assert job.wait(timeout=300) == 0
        assert job.communicate("still here") == ("still here", "")


@pytest.mark.slow
def test_every_allocation_may_fail(tmp_path):
    job = ['zstd -dc "$0" | sh -c "${CUDA_COREDUMP_FILE#|}"; exit 7',
           TESTDATA / "scatter-light.nvcudmp.zst"]
    for result in each_failure("alloc", "run", "--timeout", 600, "--label", "a=b", "env", "-u",
                               "LD_PRELOAD", "sh", "-c", *job, first=startup_allocations(),
                               step=11, cwd=tmp_path, env=environment(TMPDIR=str(tmp_path))):
        assert (result.returncode, len(packs(tmp_path))) in ((7, 1), (2, 0)), result
        assert result.returncode == 7 or b"memory" in result.stderr
        shutil.rmtree(tmp_path / "gpu-dumps", ignore_errors=True)
