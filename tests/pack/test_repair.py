"""--repair from copies and from dumps, and what --gc and --compact do about a broken dump."""

import shutil

import pytest

from support.archives import Archive, night, parity_for
from support.bundles import files_below, zip_of
from support.injection import each_failure, startup_allocations
from support.pack_inputs import PAGE, dump_of, files_in, flipped, noise, write
from support.tools import TESTDATA, lines, run
from support.training_dumps import training_night, weights

DUMPS = {"a": night(1), "in/b": night(2), "c": night(3)}


@pytest.fixture
def archive(tmp_path):
    made = Archive(tmp_path)
    for name, data in DUMPS.items():
        made.add(name, data, "--label", f"name={name}")
    return made


@pytest.fixture
def copy(archive, tmp_path):
    return shutil.copytree(archive.path, tmp_path / "copy")


def lose(file):
    file.unlink()
    parity_for(file).unlink()


def stamps(archive):
    return {row["dump"]: (row["labels"], (archive.path / row["dump"]).stat().st_mtime_ns)
            for row in lines("pack", "-l", "--json", archive.path)}


def test_a_sound_archive_stays_as_it_is(archive):
    before = files_in(archive.path)
    assert b"mended 0 store files, wrote parity for 0, and rewrote 0 dumps" in archive.repair()
    assert files_in(archive.path) == before


def test_a_copy_gives_back_the_very_files(archive, copy):
    before = files_in(archive.path)
    shutil.rmtree(archive.path / "store")
    archive.path.joinpath("store").mkdir()
    shutil.copy(copy / "store/id", archive.path / "store")
    assert b"3 dumps could not be healed" in archive.repair(status=2)
    archive.repair(copy)
    assert files_in(archive.path) == before


def test_a_copy_gives_back_a_whole_store(archive, copy, tmp_path):
    before = files_in(archive.path)
    shutil.rmtree(archive.path / "store")
    archive.repair(copy)
    assert files_in(archive.path) == before
    for no_archive in archive.path / "in", tmp_path:
        assert b"not an archive" in run("pack", "--repair", no_archive, copy, status=2).stderr
        assert not (no_archive / "store").exists()


def test_two_copies_with_different_bad_frames_make_one_good(tmp_path):
    archive, data = Archive(tmp_path), dump_of(noise(600 * PAGE))
    archive.add("a", data)
    archive.drop_parity()
    copy = shutil.copytree(archive.path, tmp_path / "copy")
    (file,) = archive.store_files("memory")
    good = file.read_bytes()
    write(copy / file.relative_to(archive.path), flipped(good, 100))
    write(file, flipped(good, len(good) - 50_000))
    archive.repair(copy)
    assert file.read_bytes() == good and archive.is_sound()


@pytest.mark.parametrize("form", ["dump", "pack", "folder", "other archive", "zip"])
def test_one_dump_heals_all_that_rest_on_the_same_bytes(archive, copy, tmp_path, form):
    (tmp_path / "help").mkdir()
    helper = dump = write(tmp_path / "help/any name", DUMPS["c"])
    if form == "pack":
        run("pack", dump, "-o", helper := tmp_path / "pack")
    elif form == "folder":
        helper = write(tmp_path / "help/log", b"words").parent
    elif form == "other archive":
        run("pack", "--archive", helper := tmp_path / "other", dump)
    elif form == "zip":
        helper = write(tmp_path / "copy.zip", zip_of(files_below(copy)))
    before = stamps(archive)
    lose(archive.store_files("memory")[0])  # It also has two pages that only "a" needs.
    if form != "zip":
        assert b"a.cudref: no dump that was given has all" in archive.repair(helper, status=2)
        assert archive.damaged() == ["a"]
        helper = write(tmp_path / "a", DUMPS["a"])
    assert b"inferred" not in archive.repair(helper)
    assert archive.contents() == DUMPS and archive.is_sound() and stamps(archive) == before


def test_a_dump_heals_the_differences_and_the_code_that_rest_on_it(tmp_path):
    archive, dumps = Archive(tmp_path), {str(n): training_night(n) for n in range(3)}
    for name, data in dumps.items():
        archive.add(name, data)
    lose(archive.store_files("memory")[0])
    lose(archive.store_files("code")[0])
    assert b"rewrote 3 dumps" in archive.repair(write(tmp_path / "first", dumps["0"]))
    assert archive.contents() == dumps and archive.is_sound()


def test_a_dump_that_differs_only_in_what_is_lost_heals_nothing(tmp_path):
    archive = Archive(tmp_path)
    archive.add("a", dump_of(weights(0)))
    lose(*archive.store_files("memory"))
    before = files_in(archive.path)
    archive.repair(write(tmp_path / "a", dump_of(weights(1))), status=2)
    assert files_in(archive.path) == before


def test_without_proof_a_dump_that_fits_two_members_heals_only_its_namesake(tmp_path):
    """Release 1 kept no hash of a dump's pages."""
    archive = Archive(tmp_path)
    shutil.copytree(TESTDATA / "frozen/archive", archive.path)
    shutil.copy(archive.path / "first.cudref", archive.path / "twin.cudref")
    dumps = archive.contents()
    archive.store_files("memory")[0].unlink()
    result = archive.repair(write(tmp_path / "unnamed", dumps["first"]), status=2)
    assert b"or that of another member" in result and b"rewrote 0 dumps" in result
    archive.repair(write(tmp_path / "first", dumps["first"]), status=None)
    assert [archive.read("first"), archive.read("twin")] == [dumps["first"]] * 2


@pytest.mark.parametrize("at", [20, -40, -1])
def test_a_damaged_reference_is_healed_from_a_copy(archive, copy, at):
    member, before = archive.path / "in/b.cudref", stamps(archive)
    data = member.read_bytes()
    write(member, flipped(data, at % len(data)))
    assert b"in/b.cudref: damaged" in archive.repair(status=2)
    archive.repair(copy)
    assert archive.contents() == DUMPS and archive.is_sound()
    assert stamps(archive)[str(member)][0] == before[str(member)][0]


def test_damage_that_touches_no_dump_needs_no_help(archive):
    file = archive.store_files("memory")[0]
    parity_for(file).unlink()
    write(file, flipped(file.read_bytes(), file.stat().st_size - 40))
    archive.repair()
    assert archive.contents() == DUMPS and archive.is_sound()


@pytest.mark.parametrize("tending", ["--gc", "--compact"])
def test_housekeeping_names_the_dumps_that_have_lost_a_file(archive, tending):
    archive.store_files("code")[0].unlink()
    assert b"--repair mends it" in run("pack", tending, archive.path).stderr
    archive.store_files("memory")[1].unlink()
    messages = run("pack", tending, archive.path, status=2).stderr
    assert messages.count(b".cudref: ") == 1 and b"in/b.cudref: store/memory/" in messages
    assert len(archive.store_files("parity")) == 4


@pytest.mark.parametrize("category", ["code", "memory"])
def test_compact_fails_while_others_rest_on_what_one_dump_was_healed_of(archive, category):
    file = archive.store_files(category)[0]
    archive.drop_parity()
    write(file, flipped(file.read_bytes(), 9000))
    archive.add("a", DUMPS["a"], "-f")
    messages = run("pack", "--compact", archive.path, status=2).stderr
    assert b"in/b.cudref: " in messages and b"c.cudref: " in messages
    assert b"a.cudref" not in messages


@pytest.mark.slow
@pytest.mark.parametrize("mode, step", [("write", 3), ("kill", 3), ("open", 23), ("alloc", 61)])
def test_repair_makes_nothing_worse_whatever_step_goes_wrong(archive, tmp_path, mode, step):
    archive.store_files("code")[0].unlink()
    lose(archive.store_files("memory")[2])
    saved, dump = shutil.copytree(archive.path, tmp_path / "saved"), write(tmp_path / "c", night(3))
    first = startup_allocations() if mode == "alloc" else 1
    words = ["--repair", archive.path, dump]
    for result in each_failure(mode, "pack", *words, first=first, step=step):
        assert result.returncode in (0, 2) or mode == "kill"
        if result.returncode:
            archive.repair(dump)
        assert archive.read("c") == DUMPS["c"]
        run("pack", "-t", archive.path)
        shutil.rmtree(archive.path)
        shutil.copytree(saved, archive.path)
