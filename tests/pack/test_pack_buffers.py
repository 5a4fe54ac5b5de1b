"""A dump's buffers file goes where the dump goes."""

import pytest

from support.archives import Archive, night
from support.pack_inputs import write
from support.tools import lines, run

BUFFERS = b'{"name":"weights","address":"0x1000000000","size":4096}\n'


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "in").mkdir()
    return write(tmp_path / "in/crash.nvcudmp", night(1))


@pytest.mark.parametrize("stem", ["crash", "crash.nvcudmp"])
def test_the_file_follows_into_an_archive_and_out_again(dump, tmp_path, stem):
    write(dump.parent / f"{stem}.buffers.jsonl", BUFFERS).chmod(0o600)
    archive = Archive(tmp_path)
    run("pack", "--archive", archive.path, "--name", "n", "--rm", dump)
    assert names(dump.parent) == [] and names(archive.path) == ["n.buffers.jsonl", "n.cudref"]
    archive.gc()
    assert not run("pack", "-t", archive.path).stderr
    assert len(lines("pack", "-l", "--json", archive.path)) == 1
    run("pack", archive.path / "n.cudref", "-o", tmp_path / "taken.cudpack")
    run("pack", "-d", "--rm", tmp_path / "taken.cudpack", "-o", tmp_path / "plain.nvcudmp")
    assert names(tmp_path) == ["plain.nvcudmp", "plain.nvcudmp.buffers.jsonl"]
    copy = tmp_path / "plain.nvcudmp.buffers.jsonl"
    assert copy.read_bytes() == BUFFERS and copy.stat().st_mode & 0o777 == 0o600


def test_packing_in_place_leaves_the_file(dump):
    write(dump.parent / "crash.buffers.jsonl", BUFFERS)
    run("pack", "--rm", dump)
    assert names(dump.parent) == ["crash.buffers.jsonl", "crash.nvcudmp.cudpack"]


def test_rm_spares_a_file_that_another_dump_goes_by(dump, tmp_path):
    write(dump.parent / "crash.buffers.jsonl", BUFFERS)
    write(dump.parent / "crash.later", night(2))
    run("pack", "--rm", dump, "-o", tmp_path / "a.cudpack")
    assert names(dump.parent) == ["crash.buffers.jsonl", "crash.later"]


def test_another_file_is_replaced_only_with_force(dump, tmp_path):
    write(dump.parent / "crash.buffers.jsonl", BUFFERS)
    other = write(tmp_path / "n.buffers.jsonl", b"{}\n")
    add = ["--archive", tmp_path, "--name", "n", "--rm", dump]
    assert b"without its buffers file" in run("pack", *add, status=2).stderr
    assert len(names(dump.parent)) == 2 and other.read_bytes() == b"{}\n"
    run("pack", *add, "-f")
    assert names(dump.parent) == [] and other.read_bytes() == BUFFERS


def test_a_file_that_is_left_from_another_dump_is_pointed_out(dump, tmp_path):
    write(tmp_path / "a.buffers.jsonl", BUFFERS)
    assert b"a.buffers.jsonl" in run("pack", dump, "-o", tmp_path / "a.cudpack").stderr
