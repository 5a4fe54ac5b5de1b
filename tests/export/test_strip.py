"""cudcore-strip."""

import os
import re
import subprocess

import pytest

from support.cubins import unpacked
from support.dump_builder import Block, Device, Grid, Lane, Module, Region, Section, Warp
from support.dump_builder import assemble, build, build_sections, disassemble, find
from support.tools import BUILD, ROOT, SAMPLES, lines, run, sweep, table

EVERYTHING = "global,local,shared,elfimg,idle-modules"


def strip(dump, parts):
    return run("strip", "-", "--drop", parts, "-o", "-", input=dump).stdout


def summary(dump):
    (line,) = lines("json", "--summary", "-", input=dump)
    return line


def stack_in_cuda_gdb(path):
    arguments = ["-q", "-nx", "-batch", "-ex", f"target cudacore {path}",
                 "-ex", "set print frame-arguments none", "-ex", "bt"]
    output = subprocess.run(["cuda-gdb", *arguments], capture_output=True, text=True).stdout
    return [line for line in output.splitlines() if line.startswith("#")][1:]


@pytest.mark.parametrize("part", ["global", "local", "shared", "elfimg"])
def test_only_the_named_part_goes(sample, part):
    dump = sample("calls-debug").read_bytes()
    before, smaller = disassemble(dump), strip(dump, part)
    dropped = set(find(before, part))
    assert dropped

    def essence(sections, unwanted):
        skip = unwanted | set(find(sections, "meta"))
        return [(s.name, s.data, s.address, sections[s.link].name, s.info)
                for n, s in enumerate(sections) if n not in skip]

    assert essence(disassemble(smaller), set()) == essence(before, dropped)
    assert summary(smaller)["omitted"] == [part] + ["constbank"] * (part == "global")
    assert strip(smaller, part) == smaller


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
def test_the_crash_stays_the_same(sample, name):
    dump = sample(name).read_bytes()
    before, after = summary(dump), summary(strip(dump, EVERYTHING))
    for key in "status", "signature", "site", "frames", "params":
        assert after[key] == before[key]
    assert set(after["omitted"]) == {*EVERYTHING.split(","), "constbank"}


def test_dropped_registers_read_as_absent(sample):
    smaller = strip(sample("scatter-light").read_bytes(), "registers")
    sections = disassemble(smaller)
    for kind in "regs", "pred", "uregs", "upred":
        assert {sections[n].data for n in find(sections, kind)} == {b""}
    assert {row["registers"] for row in table("lanes", "-", input=smaller)} == {None}
    assert "registers" in summary(smaller)["omitted"] and summary(smaller)["status"] == "ok"


def test_labels_are_not_shared(sample):
    packed = run("pack", sample("scatter-light"), "--label", "host=secret", "-o", "-").stdout
    assert summary(packed)["labels"]["host"] == "secret"
    assert b"secret" not in run("strip", "-", "--share", "-o", "-", input=packed).stdout


def test_idle_modules_of_every_device_and_context():
    def device(name):
        contexts = [[Module(b"%s%d%d" % (name, c, m)) for m in range(3)] for c in range(2)]
        return Device(contexts=contexts, grids=[Grid(context=1, module=2)])

    dump = build([device(b"a"), device(b"b")])
    smaller = strip(dump, "idle-modules")
    sections = disassemble(smaller)
    assert [(sections[n].data, sections[n].info) for n in find(sections, "relfimg")] == [
        (b"a12", 0), (b"b12", 0)]
    assert [row["module"] for row in table("modules", "-", input=smaller)] == [
        row["module"] for row in table("grids", "-", input=dump)]


def test_a_module_that_is_only_called_into_stays(sample):
    dump = sample("calls-opt").read_bytes()
    sections = disassemble(dump)
    grids = sections[find(sections, "gridtbl")[0]]
    grids.data = grids.data[:24] + bytes(16) + grids.data[40:]  # no entry, no module
    assert summary(strip(assemble(sections), "idle-modules"))["frames"] == summary(dump)["frames"]


def test_a_dump_without_metadata_records_its_omissions():
    dump = build(regions=[Region(0x1000, b"secret", managed=True)], driver=400)
    smaller = strip(strip(dump, "shared"), "global")
    assert b"secret" not in smaller
    found = summary(smaller)
    assert found["omitted"] == ["global", "shared", "constbank"]
    assert (found["status"], found["driver"], found["time"]) == ("ok", None, None)


@pytest.mark.parametrize("bits", [1 << 30, 1 << 31, 3 << 30])
def test_the_drivers_high_flags_are_no_omissions(bits):
    modules = [Module(b"busy", b"busy"), Module(b"idle", b"idle")]
    dump = build([Device(contexts=[modules])], flags=bits)
    assert summary(dump)["omitted"] == []
    assert summary(strip(dump, "elfimg"))["omitted"] == ["elfimg"]
    assert summary(build([Device(contexts=[modules[:1]])], driver=615, flags=bits))["omitted"] == []
    assert summary(strip(dump, "idle-modules"))["omitted"] == ["idle-modules"]


def test_dropping_idle_modules_leaves_the_drivers_flags_alone():
    smaller = strip(strip(build(), "idle-modules"), "shared")
    assert lines("json", "-", input=smaller)[0]["metadata"]["flags"] == 4
    assert summary(smaller)["omitted"] == ["shared", "idle-modules"]


def test_a_dump_that_release_1_stripped_still_says_so():
    dump = unpacked("frozen/stripped.nvcudmp")
    assert summary(dump)["omitted"] == ["global", "constbank", "elfimg", "idle-modules"]
    assert "idle-modules" in summary(strip(dump, "local"))["omitted"]
    renamed = assemble(disassemble(unpacked("frozen/stripped.nvcudmp")))
    assert "idle-modules" in summary(renamed)["omitted"]


def test_unknown_sections_are_kept():
    sections = build_sections(regions=[Region(0x1000, b"x")])
    sections.insert(-2, Section(".cudbg.new", 0x80000077, b"new", link=find(sections, "smtbl")[0]))
    after = disassemble(strip(assemble(sections), "global"))
    assert (after[-3].data, after[-3].link) == (b"new", find(after, "smtbl")[0])


def test_extended_section_numbers_come_and_go():
    warps = [Warp(lanes=[Lane(n, local=b"l", registers=[]) for n in range(32)])] * 32
    dump = build([Device(sms=[[Block(warps=warps)] * 17])], [Region(0x1000, b"x")])
    for part, extended in ("global", True), ("local", False):
        smaller = strip(dump, part)
        assert (smaller[60:62] == b"\0\0") == extended
        assert summary(smaller)["status"] == "ok"


def test_stripping_in_place_needs_force(sample, tmp_path):
    path = tmp_path / "dump"
    dump = sample("scatter-run1").read_bytes()
    path.write_bytes(dump)
    path.chmod(0o600)
    run("strip", path, "--drop", "global", "-o", path, status=2)
    run("strip", path, "--drop", "global", "--drop", "elfimg", "-o", path, "-f")
    assert path.read_bytes() == strip(dump, "global,elfimg")
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("parts", ["", "global,", "globals", "regs", "constbank"])
def test_unknown_part(parts):
    assert b"cannot drop" in run("strip", "x", "--drop", parts, "-o", "-", status=2).stderr


def test_a_cut_dump_is_refused(sample, tmp_path):
    cut = sample("scatter-light").read_bytes()[:-100]
    result = run("strip", "-", "--drop", "local", "-o", tmp_path / "out", input=cut, status=2)
    assert b"truncated" in result.stderr and not (tmp_path / "out").exists()


@pytest.mark.needs("cuda-gdb")
def test_the_manuals_line_opens_an_archived_dump_in_cuda_gdb(sample, tmp_path):
    (line,) = re.findall(r"^.*target cudacore.*$", (ROOT / "doc/strip.md").read_text(), re.M)
    (tmp_path / "crash.nvcudmp").symlink_to(sample("scatter-run1"))
    run("pack", "crash.nvcudmp", "--archive", "dumps", cwd=tmp_path)
    (scratch := tmp_path / "scratch space").mkdir()
    environment = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
                   "TMPDIR": str(scratch), "HOME": str(tmp_path)}
    result = subprocess.run(["sh", "-c", line], cwd=tmp_path, env=environment, input="bt\n",
                            capture_output=True, text=True)
    assert re.search(r"#0 .* in scatter<<<", result.stdout), result
    assert not any(scratch.glob("tmp.*"))


@pytest.mark.needs("cuda-gdb")
def test_a_training_job_fits_in_a_bug_report(corpus, tmp_path):
    dump, out = corpus("torch-night1"), tmp_path / "out"
    run("strip", dump, "--share", "-o", out)
    assert out.stat().st_size < 1_000_000
    before, after = lines("json", "--summary", dump, out)
    assert after["signature"] == before["signature"]
    assert stack_in_cuda_gdb(out) == stack_in_cuda_gdb(dump) != []
