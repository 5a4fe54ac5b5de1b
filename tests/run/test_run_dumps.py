"""cudcore-run keeps, waits for and reports the dumps of a job. The driver is simulated."""

import os
import shutil
import signal
import subprocess

import pytest

from support import fake_driver
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import write_script
from support.run_jobs import capture, environment, labels, packs, python, started, unpacked
from support.tools import BUILD, TESTDATA, command, run, sweep

DUMP = fake_driver.sample("scatter-light")
CRASH = python("""
    print(os.getpid())
    os.chdir("/")
    fake_driver.fault(dump, duration=0)
""")


def test_a_crash_is_kept_and_reported(tmp_path):
    result = capture(tmp_path, *CRASH, status=1)
    (pack,) = packs(tmp_path)
    assert unpacked(pack) == DUMP and labels(pack)["pid"] == result.stdout.decode().strip()
    before, report = result.stderr.decode().split("cudcore-run: the job left 1 GPU core dump\n")
    assert before.endswith(f"RuntimeError: {fake_driver.ERROR}\n")
    assert "scatter.cu:9" in report and f" gpu-dumps/{pack.name}" in report


def test_only_this_runs_dumps_are_reported(tmp_path):
    older = TESTDATA / "fault-trap.nvcudmp.zst"
    run("pack", "--archive", tmp_path / "dumps", older)
    packs_an_old_dump = python(f"""
        subprocess.run([{str(command("pack")[0])!r}, "--archive", "dumps", "--name", "sent", "-"],
                       input=fake_driver.sample("fault-assert"), check=True)
        fake_driver.write_dump(dump)
    """)
    report = capture(tmp_path, "--archive", "dumps", *packs_an_old_dump).stderr.decode()
    assert "left 1 GPU core dump\n" in report and "scatter.cu:9" in report
    assert len(list(tmp_path.glob("dumps/*.cudref"))) == 3 and not packs(tmp_path)
    assert "pid" not in labels(tmp_path / "dumps/sent.cudref")


def test_a_run_within_a_run_has_its_own_dumps(tmp_path):
    report = capture(tmp_path, *command("run", "--archive", "inner"), *CRASH, status=1).stderr
    assert report.count(b"the job left") == 1 and os.listdir(tmp_path) == ["inner"]


@pytest.mark.parametrize("case", sweep([
    ({"GITHUB_SHA": "c0ffee", "GITHUB_RUN_ID": "17", "GIT_COMMIT": "other"}, [], ("c0ffee", "17")),
    ({"GITHUB_SHA": "a", "GITHUB_RUN_ID": "17"}, ["--label=commit=$(b) 'c'", "--label=run="],
     ("$(b) 'c'", None)),
    ({"CI_COMMIT_SHA": "c0ffee", "CI_PIPELINE_ID": "17"}, [], ("c0ffee", "17")),
    ({"BUILDKITE_COMMIT": "HEAD", "BUILDKITE_BUILD_NUMBER": "17"}, [], (None, "17")),
    ({}, ["--label", "commit=" + "'" * 1000], ("'" * 1000, None)),
], quick=2))
def test_commit_and_run(tmp_path, case):
    variables, options, expected = case
    capture(tmp_path, *options, *CRASH, status=1, **variables)
    assert tuple(map(labels(*packs(tmp_path)).get, ["commit", "run"])) == expected


def test_folders_with_any_name(tmp_path):
    home = tmp_path / "a:b %p\n`ü`"
    shutil.copytree(BUILD / "share", home / "share")
    (home / "bin").mkdir()
    for tool in "run", "pack", "triage":
        shutil.copy(command(tool)[0], home / "bin")
    (home / "torch.py").touch()
    job = python("import torch, cudcore_torch; print(bool(cudcore_torch.watcher))\n"
                 "fake_driver.write_dump(dump)")
    result = subprocess.run([home / "bin/cudcore-run", "--archive", "-%h", "--timeout=600", *job],
                            cwd=home, env=environment(TMPDIR=str(home)), capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"True\n") and b"scatter.cu:9" in result.stderr
    assert unpacked(*home.glob("-%h/*.cudref")) == DUMP


def test_a_job_that_passes_on_only_the_drivers_variables(tmp_path):
    report = capture(tmp_path, *python("""
        for name in [name for name in os.environ if not name.startswith("CUDA_")]:
            del os.environ[name]
        fake_driver.write_dump(dump)
    """)).stderr
    assert b"scatter.cu:9" in report and len(packs(tmp_path)) == 1


def test_known_crashes(tmp_path):
    missing = capture(tmp_path, "--known", "known", *CRASH, status=1).stderr
    assert b"known: warning: not compared with" in missing and b"scatter.cu:9" in missing
    known = run("json", "--summary", TESTDATA / "fault-trap.nvcudmp.zst").stdout
    (tmp_path / "known").write_bytes(known)
    assert b"1 new" in capture(tmp_path, "--known", "known", *python("fake_driver.write_dump(dump)")
                               ).stderr
    assert (tmp_path / "known").read_bytes() == known


@pytest.mark.parametrize("target", sweep(
    ["core.%h.%p.%t", "|cudcore-pack - -o core.new", "core.0"], quick=1))
def test_dumps_that_go_where_the_user_said(tmp_path, target):
    for name in "core.0", f"core.{os.uname().nodename}.1.1":
        (tmp_path / name).write_bytes(fake_driver.sample("hang-idle"))
    job = python("""
        begun, tell = os.pipe()
        if os.fork():
            sys.exit(len(os.read(begun, 1)))
        open(fake_driver.expand("core.%h.%p.%t.buffers.jsonl"), "w").close()
        fake_driver.write_dump(dump, duration=0.3, halfway=lambda: os.write(tell, b"1"))
    """)
    report = capture(tmp_path, *job, status=1, CUDA_COREDUMP_FILE=target,
                     PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}").stderr.decode()
    assert "left 1 GPU core dump\n" in report and "scatter.cu:9" in report
    assert "truncated" not in report and not packs(tmp_path)


def test_a_file_that_another_job_writes_meanwhile_is_not_reported(tmp_path):
    (tmp_path / "dumps").mkdir()
    job = python("print(flush=True); input(); fake_driver.write_dump(dump)")
    variables = environment(CUDA_COREDUMP_FILE="dumps/cuda_coredump_%h.%p.%t")
    with started(tmp_path, *job, env=variables) as process:
        process.stdout.readline()
        other = tmp_path / fake_driver.expand(variables["CUDA_COREDUMP_FILE"])
        other.write_bytes(fake_driver.sample("hang-idle"))
        report = process.communicate("\n")[1]
    assert "left 1 GPU core dump\n" in report and "scatter.cu:9" in report


@pytest.mark.parametrize("shell, target", [
    ("sh", "cat >dump.%p"), ("bash", "dd of=dump status=none"), ("bash", " ./upload"),
    ("sh", "cat | cat >dump")])
def test_a_dump_that_is_piped_to_another_program_is_mentioned(tmp_path, shell, target):
    write_script(tmp_path / "upload", "#!/bin/sh\ncat >dump\n")
    job = python("fake_driver.write_dump(dump, halfway=lambda: print(os.getpid(), input()))")
    with started(tmp_path, *job, env=environment(CUDA_COREDUMP_FILE=f"|{target}",
                                                 DRIVER_SHELL=shutil.which(shell))) as process:
        said = process.stderr.readline()
        pid, rest = process.communicate("\n")
    assert (said, rest) == (f"cudcore-run: the GPU core dump of process {pid.strip()} goes to the "
                            "command in CUDA_COREDUMP_FILE\n", "")
    assert [path.read_bytes() for path in tmp_path.glob("dump*")] == [DUMP]


def test_other_pipes_of_a_job_that_fails_are_no_dumps(tmp_path):
    result = capture(tmp_path, "sh", "-c", "sleep 0.5 | cat; exit 1", status=1,
                     CUDA_COREDUMP_FILE="|cat >dump")
    assert not result.stderr


# The launcher ends, while its worker has written half of a dump and waits for a line of input.
ORPHAN = python("""
    begun, tell = os.pipe()
    if os.fork():
        os.read(begun, 1)
        sys.exit(3)
    os.close(1)
    os.close(2)
    fake_driver.write_dump(dump, halfway=lambda: (os.write(tell, b"1"), os.read(0, 1)))
""")


@pytest.mark.slow
@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGINT])
def test_a_worker_that_outlives_its_parent(tmp_path, number):
    with started(tmp_path, *ORPHAN) as job:
        assert job.stderr.readline() == "cudcore-run: waiting for 1 GPU core dump\n"
        if number:
            job.send_signal(number)
            job.wait()
        report = job.communicate("\n")[1]
    assert job.returncode == 3
    if number == signal.SIGINT:
        assert report == "cudcore-run: left 1 unfinished dump\n"
    else:
        assert unpacked(*packs(tmp_path)) == DUMP[:len(DUMP) // 2 if number else None]
        assert "left 1 GPU core dump" in report


def test_a_launcher_that_kills_the_workers_group_and_descendants(tmp_path):
    report = capture(tmp_path, *python("""
        from contextlib import suppress

        def descendants(pid):
            found = [pid]
            for other in filter(str.isdigit, os.listdir("/proc")):
                with suppress(OSError):
                    if b"\\nPPid:\\t%d\\n" % pid in open(f"/proc/{other}/status", "rb").read():
                        found += descendants(int(other))
            return found

        begun, tell = os.pipe()
        if not (worker := os.fork()):
            os.setsid()
            fake_driver.write_dump(dump, duration=600, halfway=lambda: os.write(tell, b"1"))
        os.read(begun, 1)
        for pid in descendants(worker)[1:]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.killpg(worker, signal.SIGKILL)
    """)).stderr
    assert unpacked(*packs(tmp_path)) == DUMP[:len(DUMP) // 2] and b"left 1 GPU core" in report


def test_ctrl_c_during_a_dump_keeps_what_arrived(tmp_path):
    with started(tmp_path, *python("""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fake_driver.write_dump(dump, duration=600, halfway=lambda: print(flush=True))
    """)) as job:
        job.stdout.readline()
        os.killpg(job.pid, signal.SIGINT)
        assert "left 1 GPU core dump" in job.communicate()[1] and job.returncode == -signal.SIGINT
    assert unpacked(*packs(tmp_path)) == DUMP[:len(DUMP) // 2]


def test_an_archive_that_cannot_be_written(tmp_path):
    hides_stderr = python("os.dup2(1, 2); fake_driver.write_dump(dump)")
    result = capture(tmp_path, "--archive", "/dev/null/dumps", *hides_stderr)
    assert unpacked(*packs(tmp_path)) == DUMP and not result.stdout
    assert b"cudcore-run: warning: " in result.stderr and b"scatter.cu:9" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("spare", [True, False])
def test_a_full_disk(tmp_path, spare):
    (tmp_path / "full").mkdir()
    on_full_disk = ["unshare", "-rm", "sh", "-c", "mount -t tmpfs -o size=4k none full && cd full "
                    '&& head -c 4096 /dev/zero >filler && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.call([*on_full_disk, "true"], cwd=tmp_path):
        pytest.skip("cannot mount a file system")
    result = subprocess.run([*on_full_disk, *command("run", "--timeout", 600), *CRASH],
                            env=environment(TMPDIR=str(tmp_path / ("" if spare else "full"))),
                            cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "No space left on device" in result.stderr
    if spare:
        assert unpacked(*tmp_path.glob("*.cudpack")) == DUMP and "scatter.cu:9" in result.stderr
    else:
        assert f"dump of process {result.stdout.strip()} was not saved" in result.stderr


# Each rank hangs with the snapshot that its argument names.
HUNG_JOB = python("""
    ready, tell = os.pipe()
    for rank, name in enumerate(sys.argv[1:]):
        if not os.fork():
            os.setsid()
            os.environ.update(RANK=str(rank), WORLD_SIZE=str(len(sys.argv) - 1))
            fake_driver.listen_for_trigger(fake_driver.sample(name))
            os.write(tell, b"1")
            time.sleep(600)
        os.read(ready, 1)
    print(flush=True)
    time.sleep(600)
""")


@pytest.mark.parametrize("variables", sweep([
    {}, {"CUDA_COREDUMP_PIPE": "pipe.%h.%p.%t", "CUDA_COREDUMP_FILE": "core.%p"}], quick=1))
def test_a_timeout_dumps_each_rank_and_ends_the_job(tmp_path, variables):
    (tmp_path / "scratch").mkdir()
    with started(tmp_path, "--timeout", 600, *HUNG_JOB, "stall-named", "stall-peer", "stall-named",
                 env=environment(TMPDIR=str(tmp_path / "scratch"), **variables)) as job:
        job.stdout.readline()
        job.send_signal(signal.SIGALRM)
        report = job.communicate(timeout=300)[1]  # This returns only once every rank has ended.
    assert job.returncode == 124 and not os.listdir(tmp_path / "scratch")
    assert report.startswith("cudcore-run: timed out; taking a dump of 3 GPU processes\n"
                             "cudcore-run: the job left 3 GPU core dumps\n")
    assert ("\nodd: " if variables else "\nodd: rank 1 on ") in report


def test_a_timeout_waits_for_a_dump_that_is_piped_to_another_program(tmp_path):
    os.mkfifo(tmp_path / "go")
    with started(tmp_path, "--timeout", 600, *HUNG_JOB, "stall-named",
                 env=environment(CUDA_COREDUMP_FILE="|cat go >/dev/null; cat >dump")) as job:
        job.stdout.readline()
        job.send_signal(signal.SIGALRM)
        assert "taking a dump of 1 GPU process" in job.stderr.readline()
        assert "goes to the command" in job.stderr.readline()
        (tmp_path / "go").write_text("\n")
        assert job.stderr.read() == "" and job.wait() == 124
    assert (tmp_path / "dump").read_bytes() == fake_driver.sample("stall-named")


@pytest.mark.slow
def test_a_timeout_kills_a_job_that_ignores_sigterm(tmp_path):
    result = capture(tmp_path, "--timeout", 1, "sh", "-c", "trap '' TERM; sleep 600 & wait",
                     status=124)
    assert result.stderr == (b"cudcore-run: timed out; no process of the job listens for a request "
                             b"to dump\n")
