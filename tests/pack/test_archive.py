"""Archives: what they share, how they are managed, and what they survive."""

import bz2
import fcntl
import gzip
import lzma
import os
import re
import shutil
import subprocess
from random import Random

import pytest

from support.archives import Archive, night
from support.bundles import lz4, tar, zip_of
from support.injection import each_failure
from support.pack_inputs import (MIB, PAGE, dump_of, files_in, flipped, module, noise, unpacked,
                                 write)
from support.pack_reader import Reader
from support.tools import command, lines, run, validate


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def test_a_second_run_of_a_real_program_costs_little(archive, sample):
    runs = {name: sample(name).read_bytes() for name in ["scatter-run1", "scatter-run2"]}
    first, second = (archive.add(name, data) for name, data in runs.items())
    assert second < min(first / 2, 8192)
    assert {name: archive.read(name) for name in archive.names()} == runs
    summary = lines("json", "--table", "lanes", archive.path / "scatter-run2.cudref")
    assert len(summary) == 128


@pytest.mark.parametrize("first, second, most", [
    ("scatter-run1", "scatter-run2", 8 << 10), ("torch-light", "torch-light2", 10_000),
    ("torch-night1", "torch-night2", 4_400_000), ("torch-night1", "torch-light", 64 << 10),
])
def test_growth_on_the_corpus(archive, corpus, first, second, most):
    run("pack", "--archive", archive.path, corpus(first))
    before, full = archive.size(), archive.full_size()
    run("pack", "--archive", archive.path, corpus(second))
    assert archive.size() - before <= most
    assert archive.full_size() - full <= max(20_000, 1.03 * most)
    run("pack", "--archive", archive.path, corpus(second))  # compares the bytes


def test_regions_are_shared_in_any_order_and_from_a_pipe(archive):
    regions = [noise(pages * PAGE, pages) for pages in (700, 33, 512, 300)]
    archive.add("a", dump_of(*regions))
    assert archive.add("b", dump_of(*regions[::-1])) < 60_000
    before, moved = archive.size(), dump_of(noise(PAGE), *Random(1).sample(regions, 4))
    archive.pipe(moved, "--name", "c")
    assert archive.size() - before < 60_000
    assert archive.read("b") == dump_of(*regions[::-1]) and archive.read("c") == moved


def test_modules_of_light_dumps_are_shared_and_references_do_not_chain(archive):
    for number in range(6):
        modules = [module(size, size, run=number) for size in (3000, 50_000, 3 * MIB)]
        for each in modules:
            each.unrelocated = b""
        data = dump_of(modules=tuple(Random(number).sample(modules, 3)))
        assert archive.add(str(number), data) < (15_000 if number else 4 * MIB)
    assert len(archive.store_files("code")) == 1
    for number in range(5):
        (archive.path / f"{number}.cudref").unlink()
    archive.gc()
    assert Reader(archive.path / "5.cudref", archive.path).dump == archive.read("5") == data


def test_another_build_of_the_same_shape_is_stored_whole_and_then_shared(archive):
    def rebuilt(number):
        code = module(30_000, run=number)
        code.relocated, code.unrelocated = (
            image[:64] + image[64:30_064][::-1] + image[30_064:]
            for image in (code.relocated, code.unrelocated))
        return dump_of(modules=(code,))

    archive.add("old", dump_of(modules=(module(30_000),)))
    archive.add("new", rebuilt(1))
    assert archive.add("next", rebuilt(2)) < 2000
    assert [archive.read("new"), archive.read("next")] == [rebuilt(1), rebuilt(2)]


def test_a_reference_stays_small(archive):
    data = dump_of(warps=300)
    archive.add("busy", data)
    assert (archive.path / "busy.cudref").stat().st_size < 33 << 10 and archive.store_files("state")
    assert archive.read("busy") == data


def test_names(archive, tmp_path):
    write(tmp_path / "a.gz", gzip.compress(night(1)))
    run("pack", "--archive", archive.path, "a.gz", cwd=tmp_path)
    run("pack", "--archive", archive.path, "--name", "x/y/", "a.gz", cwd=tmp_path)
    archive.add("odd/store", night(2))
    archive.pipe(night(3), "--name", "z/")
    *given, default = archive.names()
    assert given == ["a.gz", "odd/store", "x/y/a.gz"]
    assert re.fullmatch(r"z/.+\.\d+\.\d{10}", default) and archive.read(default) == night(3)


@pytest.mark.parametrize("name", [
    "../up", "a/../../up", "", "store", "store/x", "x" * 300, "ROOT/x",
])
def test_a_bad_name_refuses_a_file_but_not_a_stream(archive, tmp_path, name):
    name = name.replace("ROOT", str(tmp_path))
    archive.add(name, night(1), status=2)
    assert b"kept as" in archive.pipe(night(1), "--name", name)
    assert len(list(tmp_path.rglob("*.cudref"))) == 1
    assert archive.read(*archive.names()) == night(1)


def test_a_link_leads_nothing_outside(archive, tmp_path):
    archive.add("a", night(1))
    (tmp_path / "outside").mkdir()
    (archive.path / "link").symlink_to(tmp_path / "outside")
    archive.add("link/b", night(2), status=2)
    assert b"kept as" in archive.pipe(night(2), "--name", "link/b")
    assert not list((tmp_path / "outside").iterdir()) and len(archive.names()) == 2


def test_a_taken_name(archive):
    archive.add("a", night(1))
    before = files_in(archive.path)
    archive.add("a", night(1), "--rm")
    assert not archive.inbox.exists()
    assert not archive.pipe(night(1), "--name", "a")
    archive.add("a", night(2), "--rm", status=2)
    assert archive.inbox.exists() and files_in(archive.path) == before
    assert b"a.1.cudref" in archive.pipe(night(2), "--name", "a")
    archive.add("a", night(3), "-f")
    assert [archive.read(name) for name in archive.names()] == [night(3), night(2)]


def test_force_spares_what_an_earlier_operand_added(archive, tmp_path):
    paths = [tmp_path / f"rank{n}/core" for n in range(3)]
    for path, number in zip(paths, (1, 2, 1)):
        path.parent.mkdir()
        write(path, night(number))
    result = run("pack", "--archive", archive.path, "-f", "--rm", *paths, status=2)
    assert b"earlier operand" in result.stderr and archive.read("core") == night(1)
    assert [path.exists() for path in paths] == [False, True, False]


def test_force_spares_a_stream_that_got_the_same_default_name(archive, tmp_path):
    pipes = [subprocess.Popen(["cat", write(tmp_path / str(n), night(n))], stdout=subprocess.PIPE)
             for n in (1, 2, 3)]
    ends = [pipe.stdout.fileno() for pipe in pipes]
    run("pack", "--archive", archive.path, "-f", *(f"/dev/fd/{n}" for n in ends), pass_fds=ends)
    for pipe in pipes:
        pipe.communicate()
    assert {archive.read(name) for name in archive.names()} == {night(n) for n in (1, 2, 3)}


def test_files_are_as_readable_as_the_folder(archive):
    archive.path.mkdir(mode=0o750)
    archive.add("in/a", night(1), umask=0)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in archive.path.rglob("*")}
    assert modes == {(True, 0o750), (False, 0o640)}


@pytest.mark.parametrize("mode, folders, id_file", [
    (0o770, 0o770, 0o640), (0o1777, 0o1777, 0o644), (0o755, 0o700, 0o600)])
def test_all_who_may_write_there_can_add_whatever_the_umask(archive, mode, folders, id_file):
    group = 4242 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    archive.path.mkdir()
    os.chown(archive.path, -1, group)
    archive.path.chmod(mode)
    archive.add("in/a", night(1), umask=0o077)
    made = [path.stat() for path in archive.path.rglob("*") if path.is_dir()]
    assert {(status.st_mode & 0o1777, status.st_gid) for status in made} == {(folders, group)}
    assert (archive.path / "store/id").stat().st_mode & 0o777 == id_file
    assert (archive.path / "store/lock").stat().st_mode & 0o777 == folders & 0o666
    data = [archive.path / "in/a.cudref", *archive.store_files("memory")]
    assert {path.stat().st_mode & 0o777 for path in data} == {0o600}


def test_a_reference_needs_its_store_and_a_pack_does_not(archive, tmp_path):
    archive.add("deep/a", night(1))
    member, moved = archive.path / "deep/a.cudref", tmp_path / "a.cudref"
    (tmp_path / "link").symlink_to(member)
    assert unpacked(tmp_path / "link") == night(1)
    shutil.copy(member, moved)
    assert b"without its store" in run("json", moved, status=2).stderr
    assert b"without its store" in run("json", "-", input=moved.read_bytes(), status=2).stderr
    run("pack", "--archive", tmp_path, member, "--name", "b")
    assert b"another archive" in run("json", moved, status=2).stderr
    assert b"piece of an archive" in run("json", archive.store_files("code")[0], status=2).stderr
    run("pack", member, "-o", tmp_path / "pack")
    shutil.rmtree(archive.path)
    assert unpacked(tmp_path / "pack") == unpacked(tmp_path / "b.cudref") == night(1)


def test_list_names_the_files_that_a_copy_needs(archive, tmp_path):
    for number in range(3):
        archive.add(str(number), night(number))
    rows = lines("pack", "-l", "--json", archive.path)
    validate("pack-list", *rows)
    assert [row["dump"] for row in rows] == [f"{archive.path}/{n}.cudref" for n in range(3)]
    for name in ["2.cudref", "store/id", *rows[2]["store_files"]]:
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(archive.path / name, tmp_path / "copy" / name)
    assert unpacked(tmp_path / "copy/2.cudref") == night(2)
    assert run("pack", "-l", archive.path).stdout.endswith(b" (3 dumps)\n")


def test_gc_frees_exactly_what_is_not_needed(archive):
    for number in range(3):
        archive.add(str(number), night(number))
    assert b"in 0 files" in archive.gc()
    (archive.path / "1.cudref").unlink()
    (archive.path / "2.cudref").rename(archive.path / "renamed")
    write(archive.path / "notes.txt", b"Not a dump, and nobody's business.")
    leftover = write(archive.path / "store/code/.cudcore-unfinished-1", b"")
    assert b"in 1 file\n" in archive.gc() and not leftover.exists()
    assert [archive.read("0"), unpacked(archive.path / "renamed")] == [night(0), night(2)]
    (archive.path / "0.cudref").unlink()
    (archive.path / "renamed").unlink()
    archive.gc()
    assert not archive.store_files("*")
    archive.add("again", night(0))
    assert archive.read("again") == night(0)


@pytest.mark.parametrize("at", [0, 8, 10, -40, -1])
def test_gc_frees_nothing_while_a_reference_is_unreadable(archive, at):
    archive.add("a", night(1))
    member = archive.path / "a.cudref"
    data = member.read_bytes()
    write(member, flipped(data, at % len(data)))
    before = files_in(archive.path)
    assert b"nothing was freed" in archive.gc(status=2) and files_in(archive.path) == before


@pytest.mark.parametrize("wrap", [
    gzip.compress, lzma.compress, bz2.compress, lz4,
    lambda data: tar({"log": b"words", "a.cudref": data}),
    lambda data: gzip.compress(tar({"a.xz": lzma.compress(data)})),
    lambda data: zip_of({"a.cudref": data}),
], ids=["gzip", "xz", "bzip2", "lz4", "tar", "nested", "zip"])
def test_gc_frees_nothing_while_a_reference_is_compressed(archive, wrap):
    archive.add("a", night(1))
    write(archive.path / "log", wrap(noise(PAGE)))
    write(archive.path / "bad.gz", gzip.compress(b"")[:10] + b"\xff" * 99)
    archive.gc()
    member = archive.path / "a.cudref"
    reference = member.read_bytes()
    write(archive.path / "wrapped", wrap(reference))
    member.unlink()
    assert b"decompress it" in archive.gc(status=2)
    assert unpacked(write(member, reference)) == night(1)


def test_gc_wants_an_archive(tmp_path):
    assert b"not an archive" in run("pack", "--gc", tmp_path, status=2).stderr


def test_damage_names_the_dumps_that_it_touches_and_is_not_inherited(archive):
    dumps = {"a": night(1), "b": night(2), "c": night(3, weights=noise(8 * PAGE, 9))}
    for name, data in dumps.items():
        archive.add(name, data)
    assert not run("pack", "-t", archive.path).stderr
    weights = archive.store_files("memory")[0]
    good = weights.read_bytes()
    archive.drop_parity()
    write(weights, flipped(good, len(good) - 40))
    assert archive.damaged() == []  # only the catalog, which no dump needs
    write(weights, flipped(good, 1000))
    assert archive.damaged() == ["a", "b"]
    archive.add("d", night(4))
    assert archive.read("d") == night(4)
    weights.unlink()
    assert archive.damaged() == ["a", "b"]
    archive.add("a", dumps["a"], "-f")
    assert archive.damaged() == ["b"]


def test_many_add_at_once_beside_readers_and_gc(archive, tmp_path):
    paths = [write(tmp_path / str(n), night(n)) for n in range(6)]
    adding = [subprocess.Popen(command("pack", "--archive", archive.path, p)) for p in paths * 2]
    while any(process.poll() is None for process in adding):
        archive.gc(status=None)
        for name in archive.names():
            assert archive.read(name) == night(int(name))
    assert [process.returncode for process in adding] == [0] * len(adding)
    archive.gc()
    assert [archive.read(name) for name in archive.names()] == [night(n) for n in range(6)]


def test_gc_waits_for_a_writer_that_leans_on_garbage(archive):
    weights = noise(5 * MIB)
    archive.add("old", night(1, weights))
    (archive.path / "old.cudref").unlink()
    data = night(2, weights)
    words = command("pack", "--archive", archive.path, "--name", "new", "-")
    with subprocess.Popen(words, stdin=subprocess.PIPE) as writer:
        writer.stdin.write(data[:4 * MIB])  # more than a pipe holds, so the writer is under way
        with open(archive.path / "store/lock") as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        collector = subprocess.Popen(command("pack", "-q", "--gc", archive.path))
        writer.stdin.write(data[4 * MIB:])
    assert writer.returncode == collector.wait() == 0 and archive.read("new") == data


@pytest.mark.slow
@pytest.mark.parametrize("mode, earlier", [("write", ["old"]), ("kill", ["old"]), ("kill", [])])
def test_adding_loses_nothing_whatever_step_goes_wrong(archive, tmp_path, mode, earlier):
    data = dump_of(noise(8 * PAGE), noise(PAGE, 1), modules=(module(20_000), module(900, 1)))

    for name in earlier:
        archive.add(name, night(1))
    before = files_in(archive.path)

    def start_again():
        shutil.rmtree(archive.path, ignore_errors=True)
        for path, contents in before.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, contents)
        write(tmp_path / "new", data)

    start_again()
    words = ["--archive", archive.path, "--name", "in/new", "--rm", tmp_path / "new"]
    for outcome in each_failure(mode, "pack", *words):
        assert archive.names() in (earlier, ["in/new", *earlier])
        assert before.items() <= files_in(archive.path).items()
        assert (tmp_path / "new").exists() == (outcome.returncode != 0)
        if outcome.returncode:
            run("pack", *words)  # which reads the result back
        assert not run("pack", "-t", archive.path).stderr and archive.read("in/new") == data
        start_again()
    assert archive.read("in/new") == data


def test_one_folder_of_an_archive_is_listed_and_verified(sample, tmp_path):
    for day, name in ("monday/", "hang-idle"), ("tuesday/", "cluster"):
        run("pack", "--archive", tmp_path, "--name", day, sample(name))
    (listed,) = lines("pack", "-l", "--json", tmp_path / "monday")
    assert listed["dump"] == str(tmp_path / "monday/hang-idle.nvcudmp.cudref")
    (tmp_path / "tuesday/cluster.nvcudmp.cudref").write_bytes(b"spoilt")
    run("pack", "-t", tmp_path / "monday")
    assert b"cluster" in run("pack", "-t", tmp_path / "tuesday", status=2).stderr
