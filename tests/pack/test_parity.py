"""What damage to an archive's store costs: nothing, or only the memory that is lost."""

import os
import shutil
import subprocess

import pytest

from support.archives import Archive, night, parity_for
from support.pack_inputs import PAGE, dump_of, files_in, flipped, module, noise, unpacked, write
from support.pack_reader import Reader, holes_in, parity_of
from support.tools import command, lines, run
from support.training_dumps import weights

SECTOR = 4096


@pytest.fixture
def archive(tmp_path):
    made = Archive(tmp_path)
    for number in range(2):
        made.add(str(number), night(number))
    return made


def with_bad_sector(data, at):
    size = len(data[at:at + SECTOR])
    return data[:at] + noise(size, 77) + data[at + size:]


def damaged_forms(data):
    """A bad bit and a bad sector, at the start, in the middle and at the end."""
    yield from (flipped(data, at) for at in (0, len(data) // 2, len(data) - 1))
    last = max(len(data) - SECTOR, 0)
    yield from (with_bad_sector(data, at) for at in (0, last // 2, last))


@pytest.mark.parametrize("pages", [100, 1100])  # less and more than the writer's widest row
def test_parity_is_as_the_format_says(archive, pages):
    archive.add("large", dump_of(noise(pages * PAGE, 3), warps=300))
    for category in "code", "memory", "state":
        for file in archive.store_files(category):
            blocks = -(-file.stat().st_size // 1024)
            divisor = max(n for n in range(5, 3841) if 3840 % n == 0 and n <= max(5, blocks // 64))
            columns = blocks if category == "code" else min(blocks, divisor)
            expected = parity_of(file.read_bytes(), columns, bytes.fromhex(file.name))
            assert parity_for(file).read_bytes() == expected
    assert Reader(archive.path / "large.cudref", archive.path).has_parity


@pytest.mark.parametrize("category", ["code", "memory"])
def test_every_reader_mends_and_says_so_once(archive, category):
    file = archive.store_files(category)[0]
    write(file, with_bad_sector(file.read_bytes(), 3000))
    result = run("pack", "-d", archive.path / "1.cudref", "-o", "-")
    assert result.stdout == night(1) and result.stderr.count(b"mended as it was read") == 1
    assert Reader(archive.path / "1.cudref", archive.path).dump == night(1)
    assert b"--repair mends it" in run("pack", "-t", archive.path / "1.cudref", status=2).stderr
    if category == "code":
        result = run("triage", "--json", archive.path, status=None)
        assert result.returncode != 2 and result.stderr.count(b"mended as it was read") == 1


@pytest.mark.parametrize("change", [lambda data: data[:-3000], lambda data: data + b"more"])
def test_a_file_that_lost_or_gained_its_last_bytes_is_mended(archive, change):
    file, before = archive.store_files("memory")[0], files_in(archive.path)
    write(file, change(before[file]))
    assert archive.read("1") == night(1) and archive.damaged() == []
    archive.repair()
    assert files_in(archive.path) == before


@pytest.mark.needs("strace")
def test_a_sector_that_the_disk_cannot_read_is_mended(archive):
    """The first read is that of the frame, and the third is that of one of its blocks."""
    file = archive.store_files("memory")[0]
    strace = ["strace", "-f", "-o", "/dev/null", "-P", file, "-E", "LSAN_OPTIONS=detect_leaks=0",
              "-e", "inject=pread64:error=EIO:when=1..3+2"]
    if subprocess.run([*strace, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("strace cannot trace here")
    words = command("pack", "-T1", "-d", archive.path / "1.cudref", "-o", "-")
    result = subprocess.run([*strace, *words], capture_output=True)
    assert result.stdout == night(1) and b"Input/output error" in result.stderr


def test_the_parity_of_another_file_is_not_used(archive):
    first, second = archive.store_files("memory")
    shutil.copy(parity_for(first), parity_for(second))
    second.unlink()
    assert archive.damaged() == ["1"]


def test_a_new_dump_protects_the_old_files_that_it_rests_on(archive):
    archive.drop_parity()
    assert b"3 store files have no parity" in run("pack", "-t", archive.path).stderr
    archive.add("2", night(2))
    assert all(parity_for(file).exists() for file, users in archive.needs().items() if "2" in users)


def test_parity_is_no_more_readable_than_its_file(archive):
    archive.drop_parity()
    (code,) = archive.store_files("code")
    code.chmod(0o600)
    archive.repair(umask=0)
    assert parity_for(code).stat().st_mode & 0o777 == 0o600
    code.unlink()
    archive.repair(umask=0)
    assert code.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("way", ["missing", "ruined"])
def test_lost_memory_costs_nothing_else(archive, tmp_path, way):
    member, own = archive.path / "1.cudref", archive.store_files("memory")[1]
    (whole,) = lines("json", "--summary", member)
    own.unlink() if way == "missing" else write(own, bytes(own.stat().st_size))
    out = tmp_path / "out"
    assert b"marked as damaged" in run("pack", "-d", "--rm", member, "-o", out, status=2).stderr
    ((offset, size),) = holes_in(out.read_bytes())
    assert member.exists() and size == 2 * PAGE
    assert out.read_bytes().startswith(night(1)[:offset] + bytes(size) + night(1)[offset + size:])
    for path in member, out:
        (summary,) = lines("json", "--summary", path, status=None)
        assert summary["signature"] == whole["signature"]
        assert summary["status"] == "damaged" or (path, way) == (member, "ruined")
        raw = ["--format", "raw", "--count", 8 * PAGE, "--type", "u8"]
        assert run("mem", path, hex(1 << 36), *raw).stdout == noise(8 * PAGE)
        lost = run("mem", path, hex(2 << 36), status=None)
        assert lost.returncode and not lost.stdout and b"damaged" in lost.stderr
    assert b"are lost" in run("pack", "-t", out, status=2).stderr


@pytest.mark.parametrize("way", ["missing", "ruined"])
@pytest.mark.parametrize("name", ["fault-assert", "scatter-run1"])
def test_a_real_crash_is_reported_without_its_memory(sample, tmp_path, name, way):
    archive = Archive(tmp_path)
    archive.pipe(sample(name).read_bytes(), "--name", "a")
    (whole,) = lines("json", "--summary", archive.path / "a.cudref")
    archive.drop_parity()
    for file in archive.store_files("memory"):
        file.unlink() if way == "missing" else write(file, bytes(file.stat().st_size))
    (summary,) = lines("json", "--summary", archive.path / "a.cudref", status=2)
    assert summary["status"] == "damaged" and "store/memory/" in summary["error"]
    for key in "kind", "kernel", "frames", "signature":
        assert summary[key] == whole[key]


@pytest.mark.parametrize("name, table", [("calls-debug", "locals"), ("hang-stuck", "waits"),
                                         ("stall-peer", "waits")])
def test_tables_and_cubins_come_although_memory_is_ruined(sample, tmp_path, name, table):
    """A missing file is known from the start. A ruined one shows only when it is read."""
    archive = Archive(tmp_path)
    archive.pipe(sample(name).read_bytes(), "--name", "a")
    member = archive.path / "a.cudref"
    archive.drop_parity()
    (file,) = archive.store_files("memory")
    write(file, bytes(file.stat().st_size))
    rows = lines("json", "--table", table, member, status=2)
    assert rows[-1]["status"] == "damaged"
    assert len(rows) == len(lines("json", "--table", table, sample(name)))
    assert (run("split", "--kernel", member, "-o", "-", status=None).stdout ==
            run("split", "--kernel", sample(name), "-o", "-").stdout)
    file.unlink()
    assert [{**row, "status": "damaged"} for row in rows] == lines("json", "--table", table, member,
                                                                   status=2)


def test_local_memory_and_a_diff_do_without_lost_memory(sample, tmp_path):
    archive, whole = Archive(tmp_path), sample("calls-debug")
    archive.pipe(whole.read_bytes(), "--name", "a")
    member = archive.path / "a.cudref"
    archive.drop_parity()
    (file,) = archive.store_files("memory")
    write(file, bytes(file.stat().st_size))
    (lane,) = lines("json", "--table", "lanes", whole, "--thread", 0)
    words = [f"local:{lane['local_address']}", "--thread", 0, "--count", 4]
    result = run("mem", member, *words)
    assert result.stdout == run("mem", whole, *words).stdout and b"are lost" in result.stderr
    file.unlink()
    report = run("diff", whole, member, status=2).stdout
    assert b"crash    same" in report and b"some of B was lost" in report


def month_night(number):
    """New weights each week, as differences; a new module every ten nights; and a page a night."""
    code = (module(25_000, run=number), module(6000, 1 + number // 10, run=number))
    return dump_of(weights(number // 7, 24), noise(PAGE, number), modules=code)


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    made = Archive(tmp_path_factory.mktemp("month"))
    for number in range(30):
        made.add(f"{number:02}", month_night(number))
    return made


def shared_files(archive):
    shared = {file: users for file, users in archive.needs().items() if len(users) > 1}
    assert {file.parent.name for file in shared} == {"code", "memory"} and len(shared) >= 8
    return shared


@pytest.mark.slow
def test_damage_to_any_shared_file_of_a_month_costs_nothing(month, tmp_path):
    archive = Archive(tmp_path)
    shutil.copytree(month.path, archive.path)
    before, users_of = files_in(archive.path), {archive.path / "store/id": ["29"]}
    for file, users in shared_files(archive).items():
        users_of[file] = users_of[parity_for(file)] = users
    for file, users in users_of.items():
        for damaged in damaged_forms(before[file]):
            write(file, damaged)
            assert archive.read(users[-1]) == month_night(int(users[-1]))
            messages = run("pack", "-t", archive.path, status=2).stderr
            assert os.fsencode(file.relative_to(archive.path)) in messages
            assert b".cudref: " not in messages  # so each of the 30 was read whole
            archive.repair()
            assert files_in(archive.path) == before


@pytest.mark.slow
def test_the_loss_of_any_shared_file_of_a_month(month, tmp_path):
    archive = Archive(tmp_path)
    shutil.copytree(month.path, archive.path)
    before = files_in(archive.path)
    for file, users in shared_files(archive).items():
        for lost in file, parity_for(file):
            lost.unlink()
            if lost.parent.name != "memory":
                assert archive.damaged() == []
                archive.repair()
            else:
                assert archive.damaged() == users
                summaries = lines("json", "--summary", archive.path, status=2)
                assert [f"{n:02}" for n, each in enumerate(summaries)
                        if each["status"] == "damaged"] == users and len(summaries) == 30
                assert holes_in(unpacked(archive.path / f"{users[0]}.cudref", status=2))
                for tending in "--gc", "--compact", "--repair":
                    run("pack", tending, archive.path, status=2)
                archive.repair(month.path)
            assert files_in(archive.path) == before
