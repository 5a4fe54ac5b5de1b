"""An archive's id, its lock, --gc under failures, and --rm."""

import fcntl
import shutil
import signal
import subprocess
import threading
import time

import pytest

from support.archives import Archive, night
from support.injection import each_failure, startup_allocations
from support.pack_inputs import MIB, PAGE, files_in, noise, write
from support.tools import command, run


@pytest.fixture
def archive(tmp_path):
    made = Archive(tmp_path)
    made.add("in/old", night(1))
    return made


@pytest.mark.parametrize("contents", [None, b"", b"no id"])
@pytest.mark.parametrize("way", ["file", "pipe", "gc"])
def test_a_lost_id_is_restored(archive, way, contents):
    path = archive.path / "store/id"
    original = path.read_bytes()
    path.unlink() if contents is None else write(path, contents)
    assert archive.read("in/old") == night(1)
    assert b"--gc or the next add" in run("pack", "-t", archive.path, status=2).stderr
    if way == "file":
        archive.add("new", night(2))
    else:
        assert b"restored" in (archive.gc() if way == "gc" else archive.pipe(night(2)))
    assert path.read_bytes() == original and not run("pack", "-t", archive.path).stderr


def test_the_id_of_an_archive_further_down_is_not_taken(archive):
    run("pack", "--archive", archive.path / "a", "-", input=night(2))
    original = (archive.path / "store/id").read_bytes()
    (archive.path / "store/id").unlink()
    archive.gc()
    assert (archive.path / "store/id").read_bytes() == original


def test_an_archive_that_is_split_between_ids_is_whole(archive):
    write(archive.path / "store/id", b"5" * 32 + b"\n")
    archive.add("new", night(2))
    archive.gc()
    assert [archive.read(name) for name in archive.names()] == [night(1), night(2)]
    assert not run("pack", "-t", archive.path).stderr


def start_behind_lock(lock, *words, first=b""):
    fcntl.flock(lock, fcntl.LOCK_EX)
    process = subprocess.Popen(command("pack", *words), stdin=subprocess.PIPE,
                               stderr=subprocess.PIPE)
    watchdog = threading.Timer(20, process.kill)
    watchdog.daemon = True
    watchdog.start()
    process.stdin.write(first)
    process.stdin.flush()
    assert b"waiting for store/lock" in process.stderr.readline()
    return process


@pytest.mark.parametrize("way", ["add", "gc"])
def test_whoever_waits_for_the_lock_says_so(archive, way):
    words = ["--gc", archive.path] if way == "gc" else ["--archive", archive.path, archive.inbox]
    with open(archive.path / "store/lock") as lock:
        process = start_behind_lock(lock, *words)
        assert process.poll() is None
    process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("stopped", [False, True])
def test_a_pipe_is_drained_while_the_lock_is_held(archive, stopped):
    data = night(2, noise(5 * MIB))
    archive.add("first", data)
    with open(archive.path / "store/lock") as lock:
        packer = start_behind_lock(lock, "--archive", archive.path, "--name", "new", "-",
                                   first=data[:PAGE])
        packer.stdin.write(data[PAGE:])  # more than a pipe holds
        packer.stdin.close()
        if stopped:
            while "new" not in archive.names() and packer.poll() is None:
                time.sleep(0.01)
            packer.send_signal(signal.SIGTERM)
            assert b"sharing no data" in packer.stderr.read()
    with packer:
        assert packer.wait() == 0 and archive.read("new") == data
    assert ((archive.path / "new.cudref").stat().st_size < PAGE) != stopped


def test_without_a_lock_a_dump_needs_nothing_of_the_store(archive):
    words = ["--archive", archive.path, "--name", "new", "-"]
    result = next(each_failure("lock", "pack", *words, input=night(2)))
    assert result.returncode == 0 and b"shares no data" in result.stderr
    shutil.rmtree(archive.path / "store")
    assert archive.read("new") == night(2)


@pytest.mark.parametrize("mode", [
    pytest.param("alloc", marks=pytest.mark.slow), "write", "kill", "open", "lock",
])
def test_gc_frees_nothing_needed_whatever_step_goes_wrong(archive, mode):
    needed = files_in(archive.path)
    archive.add("dead", night(2, noise(PAGE, 7)))
    (archive.path / "dead.cudref").unlink()
    before = files_in(archive.path)
    first = startup_allocations() if mode == "alloc" else 1
    for result in each_failure(mode, "pack", "--gc", "--now", archive.path, first=first):
        after = files_in(archive.path)
        assert needed.items() <= after.items()
        assert after == needed if result.returncode == 0 else mode == "kill" or result.stderr
        for path, contents in before.items():
            write(path, contents)
    assert files_in(archive.path) == needed


@pytest.mark.needs("strace")
@pytest.mark.parametrize("call", [1, 2, 3, 4])
def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(archive, call):
    """libc lists folders by calls of its own, which only strace can make fail."""
    strace = ["strace", "-o", "/dev/null", "-e", f"inject=getdents64:error=EIO:when={call}",
              "-E", "LSAN_OPTIONS=detect_leaks=0"]  # the leak check cannot run under a tracer
    if subprocess.run([*strace, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("strace cannot trace here")
    before = files_in(archive.path)
    result = subprocess.run([*strace, *command("pack", "--gc", archive.path)], capture_output=True)
    assert b"cannot list" in result.stderr and files_in(archive.path) == before
    if call <= 2:  # triage does not enter the store
        result = subprocess.run([*strace, *command("triage", archive.path)], capture_output=True)
        assert b"cannot list" in result.stderr and result.returncode == 2


@pytest.mark.parametrize("words", [[], ["--archive", "archive"], ["-d", "-o", "plain"]])
def test_rm_spares_a_file_that_a_writer_holds_open(tmp_path, words):
    path = write(tmp_path / "dump", night(1))
    with open(path, "ab"):
        result = run("pack", "--rm", path, *words, cwd=tmp_path, status=2)
    assert b"open for writing" in result.stderr and list(tmp_path.iterdir()) == [path]
    with open(path, "rb"):
        run("pack", "--rm", path, *words, cwd=tmp_path)
    assert not path.exists()
