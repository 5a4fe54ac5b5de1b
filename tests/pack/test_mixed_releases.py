"""Earlier releases' cudcore-pack beside today's, as in a fleet that is upgraded host by host."""

import subprocess

import pytest

from support.archives import Archive, night
from support.dump_builder import Module
from support.old_releases import tools_of
from support.pack_inputs import dump_of, files_in, flipped, unpacked, write
from support.planted_dumps import frozen
from support.tools import SAMPLES, run
from support.training_dumps import gemm, training_night

pytestmark = [pytest.mark.slow, pytest.mark.needs("releases")]


@pytest.fixture(scope="session")
def release1_folder():
    return tools_of("1.0").parent


@pytest.fixture
def release1(release1_folder):
    def pack(*arguments, status=0, input=b""):
        result = subprocess.run([release1_folder / "bin/cudcore-pack", *arguments], input=input,
                                capture_output=True)
        assert result.returncode == status, result.stderr
        return result
    return pack


@pytest.fixture
def mixed(tmp_path, release1):
    """An archive to which both have added, and its dumps by name."""
    archive, dumps = Archive(tmp_path), {str(n): training_night(n) for n in range(5)}
    release1("--archive", archive.path, write(tmp_path / "0", dumps["0"]))
    archive.add("1", dumps["1"])
    archive.add("2", dumps["2"])
    release1("--archive", archive.path, write(tmp_path / "3", dumps["3"]))
    assert not release1("--archive", archive.path, "--name", "4", "-", input=dumps["4"]).stderr
    return archive, dumps


def test_release1_adds_to_an_archive_of_version_2(mixed, release1):
    archive, dumps = mixed
    assert archive.contents() == dumps
    run("pack", "-t", archive.path)
    for name in "034":
        assert release1("-d", archive.path / f"{name}.cudref", "-o", "-").stdout == dumps[name]


def test_modules_that_release1_stored_are_shared(tmp_path, release1):
    archive = Archive(tmp_path)
    old, new = (dump_of(modules=(gemm(0, number, 40),)) for number in range(2))
    release1("--archive", archive.path, write(tmp_path / "old", old))
    archive.add("new", new)
    assert len(archive.store_files("code")) == 1 and archive.read("new") == new


@pytest.mark.parametrize("removed", ["", "0", "1", "0134"])
def test_release1s_gc_destroys_nothing(mixed, release1, removed):
    archive, dumps = mixed
    for name in removed:
        (archive.path / f"{name}.cudref").unlink()
        del dumps[name]
    before = files_in(archive.path)
    assert b"nothing was freed" in release1("--gc", archive.path, status=2).stderr
    assert files_in(archive.path) == before and archive.contents() == dumps


def test_release1_goes_on_after_compact(mixed, release1, tmp_path):
    archive, dumps = mixed
    for name in "013":
        (archive.path / f"{name}.cudref").unlink()
        del dumps[name]
    assert b"rewrote 0" not in run("pack", "--compact", archive.path).stderr
    dumps["5"] = training_night(5)
    release1("--archive", archive.path, write(tmp_path / "5", dumps["5"]))
    release1("--gc", archive.path, status=2)
    assert archive.contents() == dumps


def test_release1_collects_again_once_only_its_dumps_are_left(mixed, release1):
    archive, dumps = mixed
    for name in "12":
        (archive.path / f"{name}.cudref").unlink()
        del dumps[name]
    release1("--gc", archive.path)
    assert archive.contents() == dumps


def test_release1_refuses_version_2_with_a_message(mixed, release1, tmp_path):
    run("pack", tmp_path / "0")
    for path in tmp_path / "0.cudpack", mixed[0].path / "1.cudref":
        result = release1("-d", path, "-o", "-", status=2)
        assert b"needs a later cudcore" in result.stderr and not result.stdout


@pytest.mark.parametrize("name", SAMPLES)
def test_a_pack_is_no_larger_than_release1s(sample, release1, tmp_path, name):
    release1(sample(name), "-o", tmp_path / "old")
    assert unpacked(tmp_path / "old") == sample(name).read_bytes()
    assert len(run("pack", sample(name), "-o", "-").stdout) <= (tmp_path / "old").stat().st_size


def test_no_cubin_of_any_architecture_packs_worse_than_in_release1(release1, tmp_path):
    cubins = {name: data for name, data in frozen().items() if name.endswith(".cubin")}
    assert {"trials-sm_75.cubin", "trials-sm_121.cubin"} <= cubins.keys()
    for name, data in cubins.items():
        dump = write(tmp_path / "dump", dump_of(modules=(Module(data),)))
        ours = write(tmp_path / "pack", run("pack", dump, "-o", "-").stdout)
        assert unpacked(ours) == dump.read_bytes(), name
        assert ours.stat().st_size <= len(release1(dump, "-o", "-").stdout), name


def old_pack(release, *arguments):
    return subprocess.run([tools_of(release) / "cudcore-pack", *arguments], capture_output=True)


@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_an_earlier_gc_destroys_neither_parity_nor_what_waits(tmp_path, release):
    archive, dumps = Archive(tmp_path), {str(n): training_night(n) for n in range(4)}
    for name, data in dumps.items():
        archive.add(name, data)
    away = (archive.path / "3.cudref").rename(tmp_path / "away")
    assert b"is waiting" in run("pack", "--gc", archive.path).stderr
    before = files_in(archive.path)
    assert old_pack(release, "--gc", archive.path).returncode == (2 if release == "1.0" else 0)
    assert files_in(archive.path) == before
    away.rename(archive.path / "3.cudref")
    assert archive.contents() == dumps and archive.is_sound()


def test_release_1_1_reads_all_that_is_written_today(tmp_path):
    archive, dumps = Archive(tmp_path), {str(n): training_night(n) for n in range(4)}
    for name, data in dumps.items():
        archive.add(name, data)
    (archive.path / "0.cudref").unlink()
    del dumps["0"]
    assert b"rewrote 0" not in run("pack", "--compact", archive.path).stderr
    run("pack", "--archive", archive.path, "--label", "a=b", archive.path / "2.cudref")
    for name, data in dumps.items():
        assert old_pack("1.1", "-d", archive.path / f"{name}.cudref", "-o", "-").stdout == data
    assert old_pack("1.1", "-t", archive.path).returncode == 0


@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_repair_protects_an_earlier_archive_in_place(tmp_path, release):
    archive, dumps = Archive(tmp_path), {str(n): night(n) for n in range(3)}
    for name, data in dumps.items():
        old_pack(release, "--archive", archive.path, write(tmp_path / name, data))
    before = files_in(archive.path)
    assert b"4 store files have no parity" in run("pack", "-t", archive.path).stderr
    assert b"wrote parity for 4" in archive.repair()
    assert before.items() < files_in(archive.path).items() and archive.is_sound()
    assert old_pack(release, "--gc", archive.path).returncode == 0 and archive.is_sound()
    archive.store_files("code")[0].unlink()
    weights = archive.store_files("memory")[0]
    write(weights, flipped(weights.read_bytes(), 9000))
    assert archive.contents() == dumps


@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_one_dump_heals_all_of_an_earlier_archive(tmp_path, release):
    archive, dumps = Archive(tmp_path), {str(n): training_night(n) for n in range(3)}
    for name, data in dumps.items():
        old_pack(release, "--archive", archive.path, write(tmp_path / name, data))
    code = archive.store_files("code")[0]
    write(code, flipped(code.read_bytes(), 2000))
    assert b"3 dumps cannot be read" in run("pack", "--compact", archive.path, status=2).stderr
    assert b"inferred" in archive.repair(write(tmp_path / "any name", dumps["1"]))
    assert archive.contents() == dumps and archive.is_sound()
