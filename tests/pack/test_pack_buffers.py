"""A dump's buffers file goes where the dump goes."""

import json

import pytest

from support.archives import Archive, night
from support.bundles import tar, zip_of
from support.pack_inputs import write
from support.tools import lines, run, table

BUFFERS = b'{"name":"weights","address":"0x1000000000","size":4096}\n'


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def untied(path):
    """The one line of a buffers file, which must have a tie, without that."""
    line = json.loads(path.read_bytes())
    del line["cudcore_dump"]
    return line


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
    assert untied(copy) == json.loads(BUFFERS) and copy.stat().st_mode & 0o777 == 0o600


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
    assert names(dump.parent) == [] and untied(other) == json.loads(BUFFERS)


def test_a_file_that_is_left_from_another_dump_is_pointed_out(dump, tmp_path):
    write(tmp_path / "a.buffers.jsonl", BUFFERS)
    assert b"a.buffers.jsonl" in run("pack", dump, "-o", tmp_path / "a.cudpack").stderr


def test_each_member_gets_a_file_of_its_own(tmp_path):
    archive = Archive(tmp_path)
    for number, name in enumerate(["run", "run.1"]):
        write(tmp_path / f"{name}.buffers.jsonl", BUFFERS)
        run("pack", "--archive", archive.path, "--rm", write(tmp_path / name, night(number)))
    assert names(tmp_path) == []
    for name in "run.cudref", "run.buffers.jsonl":
        (archive.path / name).unlink()
    assert [row["name"] for row in table("buffers", archive.path / "run.1.cudref")] == ["weights"]


@pytest.mark.parametrize("bundle", [tar, zip_of])
@pytest.mark.parametrize("order", [sorted, lambda files: sorted(files, reverse=True)])
def test_a_file_beside_a_dump_in_a_tar_or_zip_goes_with_it(tmp_path, bundle, order):
    files = {"in/crash.nvcudmp": night(1), "in/crash.buffers.jsonl": BUFFERS}
    ci = write(tmp_path / "ci", bundle(dict(order(files.items()))))
    assert [row["name"] for row in table("buffers", ci)] == ["weights"]
    run("pack", ci, "-o", tmp_path / "a.cudpack")
    run("pack", "-d", ci, "-o", tmp_path / "b")
    for stem in "ab":
        assert untied(tmp_path / f"{stem}.buffers.jsonl") == json.loads(BUFFERS)


def test_a_file_that_cannot_be_read_is_kept_as_it_is(dump, tmp_path):
    write(dump.parent / "crash.buffers.jsonl", BUFFERS.decode().encode("utf-16"))
    run("pack", "--rm", dump, "-o", tmp_path / "a.cudpack")
    assert (tmp_path / "a.buffers.jsonl").read_bytes().decode("utf-16") == BUFFERS.decode()
