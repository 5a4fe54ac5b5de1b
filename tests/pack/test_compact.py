"""--compact: what it frees, what it keeps, and what it survives."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.archives import Archive, night, parity_for
from support.injection import each_failure, startup_allocations
from support.pack_inputs import (MIB, PAGE, dump_of, files_in, flipped, module, noise, unpacked,
                                 write)
from support.pack_reader import Reader, hash128
from support.tools import BUILD, SANITIZED, TESTDATA, command, lines, run

WEIGHTS = noise(16 * PAGE)
KEPT = {"a": night(1, WEIGHTS), "in/b": night(2, WEIGHTS)}


def compact(archive, *options, **more):
    return run("pack", "--compact", "--now", archive.path, *options, **more).stderr


def fresh_size(tmp_path, dumps):
    (tmp_path / "fresh").mkdir()
    fresh = Archive(tmp_path / "fresh")
    for name, data in dumps.items():
        fresh.add(name, data)
    return fresh.size()


def with_dead_data(archive, dumps, weights=WEIGHTS):
    """The dumps share a store file with one that is removed, and which took most of that file."""
    archive.add("dead", night(0, weights + noise(4 * len(weights), 9)))
    for name, data in dumps.items():
        archive.add(name, data, "--label", f"name={name}")
    (archive.path / "dead.cudref").unlink()
    return archive


@pytest.fixture
def archive(tmp_path):
    return with_dead_data(Archive(tmp_path), KEPT)


def test_dead_data_is_freed_as_the_list_foretold(archive, tmp_path):
    before = archive.full_size()
    listed = run("pack", "-l", archive.path).stdout
    promised = float(re.search(rb"--compact would free about ([\d.]+) kB", listed)[1]) * 1000
    said = float(re.search(rb"freed ([\d.]+) kB, and rewrote 2 dumps", compact(archive))[1]) * 1000
    assert before - archive.full_size() == pytest.approx(said, abs=100)
    assert promised == pytest.approx(said, rel=0.05)
    assert archive.size() < 1.02 * fresh_size(tmp_path, KEPT) and archive.contents() == KEPT
    assert Reader(archive.path / "a.cudref", archive.path).dump == KEPT["a"]
    assert b"--compact" not in run("pack", "-l", archive.path).stdout


def test_a_dead_module_is_freed(tmp_path):
    archive, kept = Archive(tmp_path), {"a": dump_of(modules=(module(50_000, 1),))}
    archive.add("dead", dump_of(modules=(module(50_000, 1), module(200_000, 2))))
    archive.add("a", kept["a"])
    (archive.path / "dead.cudref").unlink()
    compact(archive)
    assert archive.size() < 1.02 * fresh_size(tmp_path, kept) and archive.contents() == kept


def test_ranks_that_crashed_at_once_come_to_share(tmp_path):
    archive, weights = Archive(tmp_path), noise(64 * PAGE)
    ranks = {str(rank): night(rank, weights) for rank in range(8)}
    packers = [subprocess.Popen(command("pack", "--archive", archive.path, "--name", name, "-"),
                                stdin=subprocess.PIPE) for name in ranks]
    for packer, data in zip(packers, ranks.values()):
        packer.stdin.write(data)  # more than a pipe holds, so that the packer has started
        packer.stdin.flush()
    for packer in packers:
        packer.communicate()
    least = fresh_size(tmp_path, ranks)
    assert archive.size() > 4 * least
    compact(archive)
    assert archive.size() < 1.15 * least and archive.contents() == ranks


def test_a_stream_that_had_no_lock_comes_to_share(archive):
    words = ["--archive", archive.path, "--name", "alone", "-"]
    next(each_failure("lock", "pack", *words, input=KEPT["a"]))
    assert (archive.path / "alone.cudref").stat().st_size > len(WEIGHTS)
    compact(archive)
    assert (archive.path / "alone.cudref").stat().st_size < PAGE
    assert archive.read("alone") == KEPT["a"]


def test_names_modes_times_and_labels_stay(archive):
    member = (archive.path / "a.cudref").rename(archive.path / "any name")
    member.chmod(0o464)
    os.utime(member, ns=(1, 1_234_567_890_123_456_789))
    if os.geteuid() == 0:
        os.chown(member, 12, 34)
    before = member.stat()
    compact(archive)
    after = member.stat()
    assert after.st_ino != before.st_ino
    for field in "st_mode", "st_mtime_ns", "st_uid", "st_gid":
        assert getattr(after, field) == getattr(before, field)
    assert lines("pack", "-l", "--json", member)[0]["labels"] == {"name": "a"}


def test_a_rewritten_member_names_its_original(archive):
    member = archive.path / "a.cudref"
    original = hash128(Reader(member, archive.path).directory)
    compact(archive)
    assert Reader(member, archive.path).original == original


def test_buffers_files_stay(archive):
    text = b'{"name":"weights","address":"0x1000000000","size":4096}\n'
    files = [write(archive.path / f"{name}.buffers.jsonl", text) for name in KEPT]
    assert b"rewrote 2 dumps" in compact(archive)
    assert [file.read_bytes() for file in files] == [text, text]


def test_only_what_pins_waste_is_rewritten_and_only_once(archive):
    archive.add("other", dump_of(noise(32 * PAGE, 5), modules=(module(9000, 5),)))
    other = (archive.path / "other.cudref").read_bytes()
    compact(archive)
    after = files_in(archive.path)
    assert after[archive.path / "other.cudref"] == other
    assert b"freed 0 B, and rewrote 0 dumps" in compact(archive)
    assert files_in(archive.path) == after


def test_a_little_waste_is_not_worth_a_rewrite(tmp_path):
    archive = Archive(tmp_path)
    archive.add("dead", dump_of(noise(100 * PAGE)))
    archive.add("a", dump_of(noise(95 * PAGE)))
    (archive.path / "dead.cudref").unlink()
    assert b"rewrote 0 dumps" in compact(archive)


def test_a_damaged_dump_stays_and_the_others_are_done(archive):
    archive.add("dead", dump_of(noise(80 * PAGE, 6)))
    archive.add("bad", dump_of(noise(16 * PAGE, 6)))
    (archive.path / "dead.cudref").unlink()
    (needed,) = [archive.path / name for name in
                 lines("pack", "-l", "--json", archive.path / "bad.cudref")[0]["store_files"]
                 if "memory" in name]
    parity_for(needed).unlink()
    damaged = write(needed, flipped(needed.read_bytes(), 1000)).read_bytes()
    before = archive.size()
    assert re.search(rb"bad.cudref: .*damaged", compact(archive, status=2))
    assert needed.read_bytes() == damaged and archive.size() < before - 64 * PAGE
    assert {name: archive.read(name) for name in KEPT} == KEPT


def test_nothing_changes_while_a_member_cannot_be_read(archive):
    write(archive.path / "bad.cudref", b"no pack")
    before = files_in(archive.path)
    assert b"nothing was freed" in compact(archive, status=2) and files_in(archive.path) == before


def restore(archive, saved):
    shutil.rmtree(archive.path)
    shutil.copytree(saved, archive.path)


@pytest.mark.parametrize("mode, step", [
    ("write", 7), ("kill", 7), ("lock", 1),
    *(pytest.param(*case, marks=pytest.mark.slow)
      for case in [("write", 1), ("kill", 1), ("open", 2), ("alloc", 3)]),
])
def test_every_dump_survives_whatever_step_goes_wrong(archive, tmp_path, mode, step):
    saved = shutil.copytree(archive.path, tmp_path / "saved")
    least, before = fresh_size(tmp_path, KEPT), archive.size()
    mtime = (archive.path / "a.cudref").stat().st_mtime_ns
    first = startup_allocations() if mode == "alloc" else 1
    words = ["--compact", "--now", archive.path]
    for result in each_failure(mode, "pack", *words, first=first, step=step):
        assert result.returncode in (0, 2) or mode == "kill"
        assert archive.contents() == KEPT
        assert (archive.path / "a.cudref").stat().st_mtime_ns == mtime
        compact(archive)
        assert archive.contents() == KEPT and archive.size() < 1.15 * least < before
        restore(archive, saved)


def test_a_full_disk_leaves_nothing_behind(archive):
    archive.gc()
    before = files_in(archive.path)
    env = {**os.environ, "INJECT_FILE": str(archive.path)}
    for result in each_failure("full", "pack", "--compact", "--now", archive.path, env=env, step=2):
        assert result.returncode == 2 and b"No space" in result.stderr
        assert files_in(archive.path) == before


def test_little_room_is_enough(tmp_path):
    """The dumps need 8 MiB of the wasteful files, and the disk has 3 MiB left."""
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path],
                      stderr=subprocess.DEVNULL).returncode:
        pytest.skip("cannot mount a small file system here")
    archive, parts = Archive(tmp_path), [noise(MIB, n) for n in range(8)]
    for n, part in enumerate(parts):
        archive.add("dead", dump_of(part, noise(MIB, 100 + n)), "-f")
    archive.add("a", dump_of(*parts))
    (archive.path / "dead.cudref").unlink()
    archive.gc()
    (tmp_path / "disk").mkdir()
    subprocess.run(["unshare", "-rm", "sh", "-ec", f"""
        mount -t tmpfs -o size={archive.full_size() + 3 * MIB} none disk
        mv archive disk
        {shlex.quote(str(command("pack")[0]))} --compact disk/archive 2>messages
        {shlex.quote(str(command("pack")[0]))} --compact --now disk/archive
        mv disk/archive ."""], cwd=tmp_path, check=True)
    assert b"no room to compact more" in (tmp_path / "messages").read_bytes()
    assert archive.size() < 8.5 * MIB and archive.read("a") == dump_of(*parts)


@pytest.fixture
def paused(archive):
    """A --compact that has written its replacements, and waits for the lock to install them."""
    if SANITIZED:
        pytest.skip("the sanitizers must own the allocator")
    fifo = archive.path.with_name("fifo")
    os.mkfifo(fifo)
    env = {**os.environ, "LD_PRELOAD": str(BUILD / "tests/support/inject.so"),
           "INJECT": "pause:4", "INJECT_FILE": str(fifo)}
    with subprocess.Popen(command("pack", "--compact", "--now", archive.path), env=env) as process:
        with open(fifo, "wb") as gate:
            assert len(list(archive.path.glob("store/.cudcore-unfinished-*"))) == 2

            def finish():
                gate.close()
                assert process.wait() == 0 and not run("pack", "-t", archive.path).stderr

            yield finish


def test_a_dump_that_is_added_meanwhile_keeps_its_data(archive, paused):
    data = night(3, WEIGHTS + noise(64 * PAGE, 9))
    assert archive.add("new", data) < 8 * PAGE
    paused()
    assert archive.contents() == {**KEPT, "new": data}


def test_a_dump_that_is_removed_or_replaced_meanwhile_stays_so(archive, paused):
    (archive.path / "a.cudref").unlink()
    archive.pipe(night(7), "--name", "in/b", "-f")
    paused()
    assert archive.contents() == {"in/b": night(7)}


def test_a_dump_that_is_moved_meanwhile_keeps_its_data(archive, paused):
    (archive.path / "a.cudref").rename(archive.path / "c.cudref")
    paused()
    assert archive.contents() == {"c": KEPT["a"], "in/b": KEPT["in/b"]}


@pytest.mark.parametrize("killed", [False, True])
def test_a_gc_may_come_between(archive, paused, killed):
    waiting = files_in(archive.path / "store")
    archive.gc()
    for path, data in waiting.items():
        if killed and path.name.startswith("."):  # it sweeps these last
            write(path, data)
    paused()
    assert archive.contents() == KEPT


def test_two_may_run_at_once(archive, paused, tmp_path):
    compact(archive)
    paused()
    assert archive.contents() == KEPT and archive.size() < 1.02 * fresh_size(tmp_path, KEPT)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_reader_follows_its_dump_but_no_other(tmp_path, replaced):
    weights = noise(12 * MIB)
    archive, data = Archive(tmp_path), dump_of(weights)
    archive.add("dead", dump_of(weights, noise(2 * MIB, 9)))
    archive.add("a", data)
    (archive.path / "dead.cudref").unlink()
    with subprocess.Popen(command("pack", "-T1", "-d", archive.path / "a.cudref", "-o", "-"),
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as reader:
        start = reader.stdout.read(1)
        (old,) = archive.store_files("memory")
        if replaced:
            archive.add("a", dump_of(noise(12 * MIB, 1)), "-f")
        compact(archive)
        assert not old.exists()
        rest, messages = reader.communicate()
    assert data.startswith(start + rest)
    assert b"missing from the archive" in messages if replaced else start + rest == data


def test_a_frozen_rewritten_member_opens():
    folder = TESTDATA / "frozen/compacted"
    reader = Reader(folder / "cut.cudref", folder)
    assert len(reader.original) == 16
    assert unpacked(folder / "cut.cudref") == reader.dump
    assert reader.dump == unpacked(TESTDATA / "frozen/cut.cudpack")
