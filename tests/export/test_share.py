"""cudcore-strip --share: the answer stays, and the data goes."""

import dataclasses
import functools
import os
import re
import struct
import subprocess

import pytest

from support.cubins import cubin, unpacked
from support.diff_inputs import edited, launched, poke, written
from support.dump_builder import Block, Device, Lane, Module, Region, Section, Warp
from support.dump_builder import assemble, build, disassemble, find
from support.fuzz_seeds import shrunk_sample
from support.injection import each_failure, startup_allocations
from support.launch_dumps import BUFFER, launch
from support.tools import SAMPLES, TESTDATA, WILD, confined, lines, run, sweep, table, validate
from support.waiting_dumps import FLAG, built, dump_of, warp_at

MARK = 0x5EC2E700
ANSWER = ["status", "kind", "signature", "site", "family", "library", "frames", "block", "thread",
          "address", "assert", "faulting_warps", "grid_dim"]
# With CUDCORE_THOROUGH, every whole dump with memory.
FAULTS = ["adam-freed", "cutlass-tma", "descriptor-short", "expandable", "index-assert",
          "null-call", "paged-table", "sampling-assert", "sparse-index", "thrust-gather-debug"]
if os.environ.get("CUDCORE_THOROUGH"):
    FAULTS = sorted({path.stem for path in WILD.glob("*.cudref")
                     if not re.search(r"\.light|fft-freed", path.name)} | set(FAULTS))


def share(dump, *options):
    return run("strip", "-", "--share", *options, "-o", "-", input=dump).stdout


@functools.cache
def shared_sample(name):
    return share(unpacked(f"{name}.nvcudmp"))


def answer(operand, **options):
    (summary,) = lines("json", "--summary", operand, **options)
    cause = summary["cause"] or {"verdict": None, "base": None, "inputs": []}
    inputs = [{key: x[key] for key in ("location", "address", "value")} for x in cause["inputs"]]
    waits = table("waits", operand, **options) if summary["kind"] == "snapshot" else []
    return {**{key: summary[key] for key in ANSWER}, "verdict": cause["verdict"],
            "base": cause["base"] and cause["base"]["value"], "inputs": inputs[:1],
            "waits": [{**row, "dump": None} for row in waits]}


def marks(count, start=0):
    return struct.pack(f"<{count}I", *range(MARK + start, MARK + start + count))


def has_marks(dump):
    return struct.pack("<I", MARK)[2:] in dump


@pytest.mark.parametrize("name", sweep(dict.fromkeys(["scatter-run1", "stall-bytes", *SAMPLES]), 2))
def test_the_answer_stays_the_same(name):
    shared = shared_sample(name)
    assert answer("-", input=shared) == answer(TESTDATA / f"{name}.nvcudmp.zst")
    assert share(shared) == shared


def test_marked_values_in_tensors_registers_and_padding_all_go(sample):
    (inputs,) = (int(row["value"], 16) for row in table("params", sample("scatter-run1"))
                 if row["ordinal"] == 1)

    def plant(sections):
        for section in (sections[n] for n in find(sections, "global")):
            if 0 <= inputs - section.address < len(section.data):
                poke(section, inputs - section.address, marks(128))
                poke(section, len(section.data) - 4096, marks(1024))
        for n, registers in enumerate(find(sections, "regs")):
            poke(sections[registers], 4 * 9, marks(1, n))
        for kind in "uregs", "local", "shared":
            for section in (sections[n] for n in find(sections, kind)):
                section.data = section.data[:-4] + marks(1)
        sections[find(sections, "param")[0]].data += marks(1)
        sections.insert(-2, Section(".cudbg.new", 0x80000077, marks(4)))

    dump = edited(sample("scatter-run1").read_bytes(), plant)
    assert answer("-", input=dump)["verdict"] == "bad_index" and dump.count(marks(1)) > 8
    assert not has_marks(shared_sample("scatter-run1"))
    shared = share(dump)
    assert not has_marks(shared) and answer("-", input=shared) == answer("-", input=dump)


@pytest.mark.slow
def test_running_threads_lose_the_registers_that_their_spinning_neighbours_keep():
    code, params = built("sm_90"), struct.pack("<QiiQ", FLAG, 42, 0, 0)
    places = [code.loop("equal")[0], code.matching("equal", "EXIT")[-1]]
    warps = [warp_at(code, places[n % 2], params, 41, range(32 * n, 32 * n + 1)) for n in range(32)]
    for warp in warps[1::2]:
        warp.lanes[0].registers = [MARK] * 30
    blocks = [Block(index=(n, 0, 0), warps=warps) for n in range(132)]
    dump = dump_of(code, "equal", blocks, params, size=1024)
    shared = share(dump)
    assert {row["wait"] for row in answer("-", input=dump)["waits"]} == {"spin", "running"}
    assert not has_marks(shared) and answer("-", input=shared) == answer("-", input=dump)


def test_of_a_table_of_indexes_the_bad_one_stays_and_hardly_more():
    code, offsets = cubin(), [8 * n for n in range(32)]
    offsets[20] = 1 << 40
    at = code.matching("fetch", "LDG")[1]
    device = launch(code, "fetch", [BUFFER, BUFFER + 4096, BUFFER], at)
    dump = build([device], [Region(BUFFER, marks(1024) + struct.pack("<32q", *offsets))])
    result = run("strip", "-", "--share", "-o", "-", input=dump)
    remains = result.stderr.decode()
    assert re.search(rf"memory +(8|16) bytes: .*8 at {BUFFER + 4096 + 160:#x}", remains)
    assert not has_marks(result.stdout)
    assert answer("-", input=result.stdout) == answer("-", input=dump)


def test_what_was_removed_is_never_shown_as_a_value(tmp_path):
    (path,) = written(tmp_path, shared_sample("scatter-run1"))
    (index,) = lines("json", "--summary", path)[0]["cause"]["inputs"][:1]
    assert lines("mem", path, index["location"], "--type", "i64", "--count", 1, "--json")
    for location in "param:1", f"{int(index['address'], 16) + 4:#x}":
        result = run("mem", path, location, "--type", "i64", "--count", 1, status=None)
        assert result.returncode and not result.stdout and b"removed its contents" in result.stderr
    assert {(row["registers"], row["predicates"]) for row in table("lanes", path)} == {(None, None)}
    assert [row["size"] for row in table("regions", path)] == [
        row["size"] for row in table("regions", TESTDATA / "scatter-run1.nvcudmp.zst")]
    found = lines("diff", path, TESTDATA / "scatter-run1.nvcudmp.zst", "--json")
    assert {line["aspect"] for line in found} == {"not_compared"}


def test_registers_that_a_wait_rests_on_stand_among_nulls():
    rows = table("lanes", "-", input=shared_sample("stall-peer"))
    validate("lanes", *rows)
    kept = [(a, b) for row, whole in zip(rows, table("lanes", TESTDATA / "stall-peer.nvcudmp.zst"))
            for a, b in zip(row["registers"] or [], whole["registers"]) if a is not None]
    assert 0 < len(kept) < 8 and all(a == b for a, b in kept)


def test_padding_within_a_struct_goes_and_is_spelled_as_missing():
    dump = launched("padded", b"\1" + marks(2)[1:] + struct.pack("<qi", 4, 32) + marks(1))
    dropped = run("strip", "-", "--drop", "unread-params", "-o", "-", input=dump).stdout
    for smaller in share(dump), dropped:
        assert has_marks(dump) and not has_marks(smaller)
        assert lines("json", "--summary", "-", input=smaller)[0]["params"][1]["value"] == (
            "{0x??????????????01, 0x0000000000000004, 0x????????00000020}")


def test_padding_that_is_only_copied_to_the_stack_goes():
    dump = launched("weighted", struct.pack("<Q3f", BUFFER, 1, 2, 3) + marks(1))
    assert not has_marks(share(dump)) and struct.pack("<3f", 1, 2, 3) in share(dump)


def test_the_parameters_of_a_launch_beside_the_crash_go():
    code = cubin()
    device = launch(code, "fetch", [BUFFER, BUFFER, BUFFER], code.matching("fetch", "LDG")[1])
    device.grids.append(dataclasses.replace(device.grids[0], id=2, param=marks(6)))
    dump = build([device], [Region(BUFFER, struct.pack("<32q", *[1 << 40] * 32))])
    shared = share(dump)
    assert not has_marks(shared) and answer("-", input=shared) == answer("-", input=dump)
    assert has_marks(run("strip", "-", "--drop", "unread-params", "-o", "-", input=dump).stdout)


def test_other_kernels_their_lines_and_the_ptx_go():
    code = cubin()
    dump = build([code.device("fetch", [Warp(lanes=[Lane(pc=code.matching("fetch")[2].pc)])])])
    others = [name[len(".text."):].encode() for name in code.sections if "fetch" not in name]
    shared = share(dump)
    assert len(others) > 3 and not any(name in shared for name in others)
    assert b".visible .entry" in dump and b".visible .entry" not in shared
    assert table("frames", "-", input=shared) == table("frames", "-", input=dump)
    without_ptx = run("strip", "-", "--drop", "ptx", "-o", "-", input=dump).stdout
    assert b".visible .entry" not in without_ptx and all(name in without_ptx for name in others)


@pytest.mark.parametrize("parts", ["global", "global,elfimg"])
def test_an_asserts_text_stays_without_memory(sample, parts):
    light = run("strip", sample("fault-assert"), "--drop", parts, "-o", "-").stdout
    assert answer("-", input=share(light))["assert"] == answer(sample("fault-assert"))["assert"]


def test_memory_and_idle_modules_of_any_kind_go():
    lane = Lane(local=b"secret local")
    modules = [Module(b"busy", b"secret unrelocated"), Module(b"secret idle", b"secret idle")]
    block = Block(shared=b"secret shared", warps=[Warp(lanes=[lane])])
    regions = [Region(0x1000, b"secret global"), Region(0x2000, b"secret managed", managed=True)]
    dump = build([Device(contexts=[modules], sms=[[block]])], regions)
    result = run("strip", "-", "--share", "-o", "-", input=dump)
    assert (dump.count(b"secret"), result.stdout.count(b"secret")) == (7, 0)
    assert b"1 cubin whole, which could not be read" in result.stderr
    assert run("strip", "-", "--share", "-q", "-o", "-", input=dump).stderr == b""


def test_drop_takes_even_what_the_report_rests_on():
    dump = unpacked("stall-peer.nvcudmp")
    smaller = share(dump, "--drop", "registers,global")
    assert {row["registers"] for row in table("lanes", "-", input=smaller)} == {None}
    assert table("regions", "-", input=smaller) == []
    assert smaller == run("strip", "-", "--drop", "registers,global", "-o", "-",
                          input=share(dump)).stdout


def test_a_shared_dump_survives_a_pack_and_a_split(tmp_path):
    (path,) = written(tmp_path, shared_sample("scatter-run1"))
    run("pack", path, "-o", tmp_path / "pack")
    run("split", path, "-o", tmp_path / "split")
    for form in "pack", "split":
        assert run("pack", "-d", tmp_path / form, "-o", "-").stdout == path.read_bytes()
        assert answer(tmp_path / form) == answer(path)


def test_zeros_are_not_believed_when_the_record_is_lost():
    sections = disassemble(shared_sample("stall-peer"))
    assert sections[-2].name == ".cudcore.excerpt"
    lost = assemble(sections[:-1] + [Section(".other", 1)] + sections[-1:])
    (summary,) = lines("json", "--summary", "-", input=lost, status=None)
    assert summary["status"] == "damaged" and "does not fit" in summary["error"]
    for dump in lost, shared_sample("stall-peer")[:-100]:
        assert all(row["registers"] is None for row in table("lanes", "-", input=dump, status=None))


@pytest.mark.slow
def test_no_change_to_the_record_crashes_a_tool():
    shared = shared_sample("stall-bytes")
    record = disassemble(shared)[-2].data
    start = shared.rindex(record)
    for at in range(start, start + min(len(record), 60)):
        confined("json", "--table", "waits", "-",
                 input=shared[:at] + bytes([shared[at] ^ 0x81]) + shared[at + 1:])


@pytest.mark.slow
@pytest.mark.parametrize("name, step", [("fault-assert", 41), ("stall-peer", 101)])
def test_a_failed_allocation_never_changes_what_is_shared(tmp_path, name, step):
    (path,) = written(tmp_path, shrunk_sample(name))
    expected = share(path.read_bytes())
    for result in each_failure("alloc", "strip", path, "--share", "-o", "-",
                               first=startup_allocations(), step=step):
        assert result.stdout == expected if result.returncode == 0 else b"memory" in result.stderr


def stop_in_cuda_gdb(path):
    arguments = ["-q", "-nx", "-batch", "-ex", "set print frame-arguments none",
                 "-ex", f"target cudacore {path}", "-ex", "bt"]
    output = subprocess.run(["cuda-gdb", *arguments], capture_output=True, text=True).stdout
    return [line for line in output.splitlines() if line.startswith(("#", "The exception", "[Cur"))]


@pytest.mark.needs("cuda-gdb")
@pytest.mark.parametrize("name", ["scatter-run1", "calls-opt", "calls-debug", "fault-assert"])
def test_cuda_gdb_shows_the_same_stack(sample, tmp_path, name):
    (path,) = written(tmp_path, shared_sample(name))
    assert stop_in_cuda_gdb(path) == stop_in_cuda_gdb(sample(name)) != []


@pytest.mark.needs("nvdisasm")
@pytest.mark.parametrize("name", ["fault-assert", "calls-debug"])
def test_nvdisasm_reads_the_kernel(tmp_path, name):
    run("split", "--kernel", "-", "-o", tmp_path / "cubin", input=shared_sample(name))
    assert b"//## File" in subprocess.check_output(["nvdisasm", "-c", "-g", tmp_path / "cubin"])


@pytest.mark.needs("corpus")
@pytest.mark.parametrize("name", FAULTS)
def test_other_peoples_faults_keep_their_answer_in_a_small_pack(tmp_path, name):
    dump, out = WILD / f"{name}.cudref", tmp_path / "out"
    run("strip", dump, "--share", "-o", out)
    assert answer(out) == answer(dump)
    assert len(run("pack", out, "-o", "-").stdout) <= 256_000
    out.unlink()


@pytest.mark.needs("corpus", "cuda-gdb")
@pytest.mark.parametrize("name", ["thrust-gather", "index-assert"])
def test_cuda_gdb_opens_other_peoples_faults(tmp_path, name):
    run("strip", WILD / f"{name}.cudref", "--share", "-o", tmp_path / "shared")
    run("strip", WILD / f"{name}.cudref", "--drop", "idle-modules", "-o", tmp_path / "whole")
    assert stop_in_cuda_gdb(tmp_path / "shared") == stop_in_cuda_gdb(tmp_path / "whole") != []
