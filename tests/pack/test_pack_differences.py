"""Changed pages as differences from an earlier run's, and the files that this ties together."""

import itertools
import re
import shutil

import pytest

from support.archives import Archive
from support.injection import each_failure, startup_allocations
from support.memory_bound import run_within_bound
from support.pack_inputs import MIB, PAGE, dump_of, flipped, noise, unpacked, write
from support.pack_reader import Reader, hash128
from support.tools import run
from support.training_dumps import training_night, weights


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def reader_of(archive, name):
    return Reader(archive.path / f"{name}.cudref", archive.path)


def add_nights(archive, count):
    dumps = [dump_of(weights(number, 64)) for number in range(count)]
    return dumps, [archive.add(str(number), dump) for number, dump in enumerate(dumps)]


def test_chains_are_short(archive):
    dumps, sizes = add_nights(archive, 5)
    readers = [reader_of(archive, number) for number in range(5)]
    assert [reader.dump for reader in readers] == dumps == [archive.read(n) for n in range(5)]
    assert [max(reader.depths.values()) for reader in readers] == [0, 1, 2, 0, 1]
    assert max(sizes[1], sizes[2], sizes[4]) < sizes[0] / 4


def test_catalogs_are_as_specified(archive):
    dumps = [training_night(number) for number in range(2)]
    for number, dump in enumerate(dumps):
        archive.add(str(number), dump)
    reader = reader_of(archive, 1)
    for dump, path in zip(dumps, archive.store_files("memory"), strict=True):
        for pages, anchors in reader.catalog(path).values():
            assert all(page.key == hash128(page.data) and dump.startswith(page.data, page.hint)
                       for page in pages)
            assert {int.from_bytes(pages[0].key[:8], "little"), pages[0].hint >> 21} <= anchors
    ([rest], _), ([code], anchors) = reader.catalog(archive.store_files("code")[0]).values()
    assert not rest.hint and code.data in dumps[0]
    assert anchors == {int.from_bytes(code.key[:8], "little"),
                       *(code.hint % 256**width for width in (2, 4, 6))}


def test_from_a_pipe(archive):
    dumps = [dump_of(weights(number, 1200)) for number in range(2)]
    first = archive.add("file", dumps[0])
    archive.pipe(dumps[1], "--name", "pipe")
    assert archive.size() - first < first / 4
    assert archive.read("pipe") == dumps[1]


def test_unrelated_pages_need_no_old_file(archive):
    for seed in range(2):
        archive.add(str(seed), dump_of(noise(64 * PAGE, seed)))
    assert reader_of(archive, 1).files[1:] == archive.store_files("memory")[1:]


def test_gc_keeps_the_bases_and_theirs(archive):
    dumps, _ = add_nights(archive, 3)
    assert archive.add("again", dumps[2]) < 2000
    for number in range(3):
        (archive.path / f"{number}.cudref").unlink()
    archive.gc()
    assert archive.read("again") == dumps[2]
    (archive.path / "again.cudref").unlink()
    archive.gc()
    assert not archive.store_files("memory")


@pytest.mark.parametrize("removed", [1, 2])
def test_compact_frees_bases_that_no_dump_needs_itself(archive, removed):
    """Each night also has a frame that is all new, and so has no bases."""
    dumps = [dump_of(weights(n, 512), noise(8 * PAGE, n)) for n in range(3)]
    sizes = [archive.add(str(number), dump) for number, dump in enumerate(dumps)]
    for number in range(removed):
        (archive.path / f"{number}.cudref").unlink()
    run("pack", "--compact", "--now", archive.path)
    assert [archive.read(name) for name in archive.names()] == dumps[removed:]
    assert archive.size() < 1.05 * sum(sizes[:3 - removed])


@pytest.mark.parametrize("removed", [1, 2])
def test_the_list_allows_for_what_a_base_saves(archive, removed):
    add_nights(archive, 3)
    for number in range(removed):
        (archive.path / f"{number}.cudref").unlink()
    archive.gc()
    before, listed = archive.full_size(), run("pack", "-l", archive.path).stdout
    promised = float(re.search(rb"--compact would free about ([\d.]+) kB", listed)[1]) * 1000
    run("pack", "--compact", "--now", archive.path)
    assert promised == pytest.approx(before - archive.full_size(), rel=0.2)


def test_after_compact_the_next_night_rests_on_the_newest(archive):
    archive.add("dead", dump_of(weights(0, 64), noise(12 * PAGE)))
    for number in 1, 2:
        archive.add(str(number), dump_of(weights(number, 64), bytes(12 * PAGE)))
    (archive.path / "dead.cudref").unlink()
    assert b"rewrote 2 dumps" in run("pack", "--compact", archive.path).stderr
    archive.add("3", dump_of(weights(3, 64), bytes(12 * PAGE)))
    oldest, newest, new = (set(reader_of(archive, number).files[1:]) for number in (1, 2, 3))
    assert newest < new and new & oldest == newest


@pytest.mark.slow
@pytest.mark.parametrize("frees", ["--gc", "--compact"])
def test_dumps_may_be_removed_in_any_order(archive, tmp_path, frees):
    """Between them they have differences of both depths, siblings and addends."""
    dumps = {str(number): training_night(number) for number in range(4)}
    for name, dump in dumps.items():
        archive.add(name, dump)
    assert reader_of(archive, 2).seen >= {"depth 2", "codec differences",
                                          "method 2 after a history", "operation 3 with an addend"}
    folders = {(): archive.path}
    for count in range(1, len(dumps) + 1):
        for order in itertools.permutations(dumps, count):
            folder = folders[order] = tmp_path / "".join(order)
            shutil.copytree(folders[order[:-1]], folder)
            (folder / f"{order[-1]}.cudref").unlink()
            run("pack", frees, "--now", folder)
            for name in dumps.keys() - order:
                assert unpacked(folder / f"{name}.cudref") == dumps[name], order
            assert any(folder.glob("store/*/*")) == (count < len(dumps))


def test_damage_to_a_base_is_reported_and_never_built_on(archive):
    dumps, _ = add_nights(archive, 2)
    oldest = archive.store_files("memory")[0]
    archive.drop_parity()
    write(oldest, flipped(oldest.read_bytes(), 5000))
    archive.add("again", dumps[1])
    archive.add("next", following := dump_of(weights(2, 64)))
    assert archive.damaged() == ["0", "1"]
    assert (archive.read("again"), archive.read("next")) == (dumps[1], following)


def test_the_bytes_do_not_depend_on_the_threads(archive, tmp_path):
    archive.add("old", training_night(0, 1500))
    dump, made = write(tmp_path / "new", training_night(1, 1500)), set()
    for threads in 1, 6:
        copy = shutil.copytree(archive.path, tmp_path / str(threads))
        run("pack", "-T", threads, "--archive", copy, dump)
        made.add(frozenset(path.read_bytes() for path in copy.glob("store/[cms]*/*")))
    assert len(made) == 1


@pytest.mark.slow
def test_a_stream_with_bases_survives_any_one_failure(archive, tmp_path):
    archive.add("old", training_night(0, 3))
    dump, old_files = training_night(1, 3), set(archive.path.rglob("*"))
    words = ["-T1", "--archive", archive.path, "--fallback", archive.path, "-"]
    for result in each_failure("alloc", "pack", *words, input=dump, first=startup_allocations(),
                               step=7):
        made = {path for path in archive.path.rglob("*") if path.is_file()} - old_files
        (kept,) = [path for path in made if path.parent == archive.path]
        assert unpacked(kept) == dump, result.stderr
        for path in made:
            path.unlink()


@pytest.mark.slow
def test_chains_stay_within_the_memory_bound(archive, tmp_path):
    for number in range(3):
        dump = write(tmp_path / str(number), dump_of(weights(number, 64 * MIB // PAGE)))
        run_within_bound(tmp_path, "pack", "-T", 64, "--archive", archive.path, dump)
    last = archive.path / "2.cudref"
    run_within_bound(tmp_path, "pack", "-T", 64, "-t", last)
    run_within_bound(tmp_path, "pack", "-T", 64, "--archive", archive.path, "--name", "x", last)
