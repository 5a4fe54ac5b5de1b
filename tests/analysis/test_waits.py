"""The table `waits`, and the report of a hang: on real stalls, and on kernels for each GPU."""

import re
import struct

import pytest

from support.dump_builder import Block, Lane, Warp, assemble, disassemble, find
from support.tools import lines, run, sweep, table, validate
from support.waiting_dumps import BUILDS, FLAG, STOP, built, dump_of, waits_of, warp_at

OPTIMISED = [name for name in BUILDS if "debug" not in name]


def part(row, keys):
    return tuple(row[key] for key in keys.split())


def real_waits(sample, name, kind):
    rows = table("waits", sample(name))
    validate("waits", *rows)
    return [row for row in rows if row["wait"] == kind]


def diagnosis(dump=None, **options):
    """The report's lines on waits, without its heading."""
    report = run("triage", dump or "-", status=None, **options).stdout.decode()
    assert max(map(len, report.splitlines())) <= 160
    waits = re.search(r"(?s)waits .*?\n(.*?)\n +(seen|launch)", report)[1]
    return [line.strip() for line in waits.splitlines()]


def test_mbarriers_give_what_is_outstanding(sample):
    keys = "threads address address_space phase expected pending_arrivals pending_bytes"
    place = ("0x0000000000001408", "shared")
    assert [part(row, keys) for row in real_waits(sample, "stall-bytes", "mbarrier")] == [
        (96, *place, 0, 1, 0, 1024)] * 2
    assert [part(row, keys) for row in real_waits(sample, "stall-arrivals", "mbarrier")] == [
        (64, *place, 0, 3, 2, 0)]
    assert [part(row, keys) for row in real_waits(sample, "stall-bytes-light", "mbarrier")] == [
        (96, *place, None, None, None, None)] * 2


def test_named_barriers_have_their_counts_lines_and_absentees(sample):
    assert [(*part(row, "barrier arrived expected missing_warps"), row["frames"][0]["line"])
            for row in real_waits(sample, "stall-named", "barrier")] == [
        (3, 64, 96, [2], 57), (0, 32, 128, [0, 1, 2], 58)]


def test_stacks_and_frames_give_the_line_of_the_barrier(sample):
    dump = sample("stall-named")
    assert {(row["threads"], row["frames"][-1]["line"]) for row in table("stacks", dump)} == {
        (64, 57), (32, 55), (32, 58)}
    assert {row["line"] for row in table("frames", dump) if row["thread"][0] in (0, 96)} == {57, 58}
    assert lines("json", "--summary", dump)[0]["frames"][0]["line"] == 57


def test_a_flag_has_its_address_and_values(sample):
    (row,) = real_waits(sample, "stall-peer", "spin")
    assert part(row, "block threads location value awaited until") == (
        [2, 0, 0], 1, "param:0+64", "41", "42", ">= 42")
    pointer = lines("json", "--summary", sample("stall-peer"))[0]["params"][0]["value"]
    assert int(row["address"], 16) == int(pointer, 16) + 64


def test_a_place_is_the_same_at_any_pc_and_in_any_process(sample):
    spins = real_waits(sample, "stall-grid", "spin")
    assert len({row["place"] for row in spins if row["block"] != [5, 0, 0]}) == 1
    assert len({row["place"] for row in spins}) == 2
    first, second = ([row["place"] for row in table("waits", sample(name))]
                     for name in ("stall-bytes", "stall-bytes-light"))
    assert first == second


@pytest.mark.parametrize("name, expected", [
    ("stall-named", "64 threads wait at barrier 3 for 96; warp 2 has not come: "
                    "it spins at stalls.cu:55$"),
    ("stall-named", "32 threads wait at barrier 0 for 128; warps 0-2 have not come: warp 2 spins"),
    ("stall-bytes", "96 threads of each of 2 blocks wait on an mbarrier .* 1024 bytes outstanding"),
    ("stall-bytes-light", "96 .* mbarrier at shared:0x1408, whose state is not in the dump"),
    ("stall-arrivals", "64 threads wait on an mbarrier .* 2 of 3 arrivals outstanding"),
    ("stall-peer", r"1 thread spins on the flag at param:0\+64 .* holds 41, awaiting 42 or more"),
    ("stall-grid", r"at stalls.cu:76 in whole_grid: thread 0 of block \(0,0,0\) and 6 more"),
    ("hang-stuck", "8 threads of each of 3 blocks spin on the flag at param:0 .* anything but 0"),
])
def test_the_report_is_a_diagnosis(sample, name, expected):
    assert [line for line in diagnosis(sample(name)) if re.match(expected, line)]


def test_the_block_that_stands_apart_comes_first(sample):
    report = diagnosis(sample("stall-grid"))
    assert report[0] == "block (5,0,0) stands apart from the other 7:"
    assert "from stalls.cu:75" in report[2] and "cooperative_groups" not in "".join(report)


def test_a_cut_dump_calls_no_thread_exited(sample):
    dump = sample("stall-named").read_bytes()
    last_registers = disassemble(dump)[find(disassemble(dump), "regs")[80]].data
    rows = table("waits", "-", input=dump[:dump.index(last_registers)], status=None)
    assert rows and {row["exited"] for row in rows} == {None}


def test_diff_says_where_only_one_snapshot_waits(sample):
    def differences(a, b, status):
        found = lines("diff", "--json", sample(a), sample(b), status=status)
        validate("diff", *found)
        return {(row["item"], row["value_a"] and "A", row["value_b"] and "B")
                for row in found if row["aspect"] == "waits"}
    assert differences("stall-bytes", "stall-bytes-light", 0) == set()
    assert differences("stall-named", "stall-peer", 1) >= {
        ("barrier 3 in named:57", "A", None), ("spin in wait_for_flag:12 < exchange:66", None, "B")}


def at_each_pc(name, kernel, params, flag, memory=True):
    """The wait of a block for each instruction of the kernel's loop."""
    code = built(name)
    shared = bytes(code.first_shared) + struct.pack("<Q", flag) if memory else b""
    blocks = [Block(index=(n, 0, 0), warps=[warp_at(code, at, params, flag)], shared=shared)
              for n, at in enumerate(code.loop(kernel))]
    flags = struct.pack("<Q", flag) * 32 if memory else None
    rows = waits_of(dump_of(code, kernel, blocks, params, flags))
    assert len(rows) == len(blocks) > 2
    return rows


SPINS = {
    "equal": (struct.pack("<QiiQ", FLAG, -9, 0, 0), 5, "== -9"),
    "acquire": (struct.pack("<QQQ", FLAG, 2**40, 0), 2**33, f">= {2**40}"),
    "lock": (struct.pack("<QQ", FLAG, 0), 1, "== 0"),
    "polled": (struct.pack("<QQ", FLAG, 0), 6, ">= 7"),
    "in_shared": (bytes(8), 3, "== 0"),
    "aborting": (struct.pack("<QQiiQ", FLAG, STOP, 42, 0, 0), 41, ">= 42"),
}


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("kernel", SPINS)
@pytest.mark.parametrize("name", sweep(BUILDS, quick=4))
def test_spins_at_each_pc(name, kernel, memory):
    if (name, kernel) == ("sm_90-debug", "acquire"):
        pytest.skip("the debug build has no libcu++")
    params, flag, until = SPINS[kernel]
    rows = at_each_pc(name, kernel, params, flag, memory)
    address = built(name).first_shared if kernel == "in_shared" else FLAG
    assert {part(row, "wait address until") for row in rows} == {
        ("spin", f"0x{address:016x}", until)}
    assert len({row["place"] for row in rows}) == 1
    assert {row["value"] for row in rows} - {None} <= {str(flag)}
    assert not memory or all(row["value"] for row in rows)


@pytest.mark.parametrize("name", sweep(OPTIMISED, quick=1))
def test_without_memory_a_register_gives_the_value(name):
    code, (params, flag, _) = built(name), SPINS["equal"]
    load, *_, branch = code.loop("equal")
    warps = [warp_at(code, load, params, flag), warp_at(code, branch, params, flag, range(32, 33))]
    blocks = [Block(warps=warps[:1]), Block(index=(1, 0, 0), warps=warps)]
    rows = waits_of(dump_of(code, "equal", blocks, params, size=64))
    assert [part(row, "threads value") for row in rows] == [(1, None), (2, "5")]


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("kernel, params, flag", [
    ("scan", struct.pack("<QQ", FLAG, 0), 1 | 1 << 32),
    ("add_real", struct.pack("<Qf", FLAG, 2), 0x3F800000),
    ("steal", struct.pack("<QiiQ", FLAG, 1000, 0, FLAG), 1),
    ("bounded", struct.pack("<QQ", FLAG, FLAG + 8), 1000),
    ("search", struct.pack("<QiiQ", FLAG, 77, 0, 0), 0),
    ("delay", struct.pack("<QQ", FLAG, 0), 10**9),
], ids=lambda value: value if isinstance(value, str) else "")
@pytest.mark.parametrize("name", sweep(BUILDS, quick=4))
def test_other_loops_are_running_and_one_group(name, kernel, params, flag, memory):
    rows = at_each_pc(name, kernel, params, flag, memory)
    assert {part(row, "wait address") for row in rows} == {("running", None)}
    assert len({row["place"] for row in rows}) == 1


@pytest.mark.parametrize("name", sweep(BUILDS, quick=1))
def test_a_thread_whose_flag_has_come_is_running(name):
    rows = at_each_pc(name, "equal", struct.pack("<QiiQ", FLAG, 5, 0, 0), 5)
    assert {row["wait"] for row in rows} == {"running"}


@pytest.mark.parametrize("name", sweep(BUILDS, quick=1))
def test_a_thread_that_has_not_reached_the_loop_is_running(name):
    code, params = built(name), SPINS["equal"][0]
    blocks = [Block(warps=[warp_at(code, code.matching("equal")[0], params)])]
    assert waits_of(dump_of(code, "equal", blocks, params, bytes(8)))[0]["wait"] == "running"


@pytest.mark.parametrize("name", sweep(OPTIMISED, quick=2))
def test_a_vote_names_the_lane_that_holds_the_warp(name):
    code, params = built(name), struct.pack("<QQ", FLAG, 0)
    warp = warp_at(code, code.loop("any_lane")[0], params, threads=range(32))
    flags = struct.pack("<32I", *(lane != 19 for lane in range(32)))
    (row,) = waits_of(dump_of(code, "any_lane", [Block(warps=[warp])], params, flags))
    assert part(row, "wait threads thread location until") == (
        "spin", 32, [19, 0, 0], "param:0+76", "!= 0")


@pytest.mark.parametrize("name", sweep(["sm_80", "sm_120", "sm_89", "sm_90", "sm_100"], quick=2))
def test_mbarriers_of_each_architecture(name):
    code = built(name)
    if code.arch < (9, 0):
        state = struct.pack("<II", 0x40000000 - 3, 0x80000000 - 2)
    else:
        state = struct.pack("<Q", (2**20 - 3) << 1 | (2**20 - 2) << 43)
    shared = bytes(code.first_shared) + state
    blocks = [Block(index=(n, 0, 0), warps=[warp_at(code, at)], shared=shared)
              for n, at in enumerate(code.loop("phases"))]
    rows = waits_of(dump_of(code, "phases", blocks))
    assert {part(row, "wait address phase expected pending_arrivals place") for row in rows} == {
        ("mbarrier", f"0x{code.first_shared:016x}", 0, 3, 2, rows[0]["place"])}


def after(code, kernel, pattern, warp, **registers):
    """A whole warp that has just run the instruction."""
    index = code.instructions.index(code.matching(kernel, pattern)[0])
    return warp_at(code, code.instructions[index + 1], threads=range(32 * warp, 32 * warp + 32),
                   **registers)


@pytest.mark.parametrize("name", sweep(OPTIMISED, quick=3))
def test_barriers_in_registers_and_reductions(name):
    code = built(name)
    (register,) = set(re.findall(r"R\d+", code.matching("barriers", r"BAR\.SYNC")[0].text[8:]))
    warps = [after(code, "barriers", r"BAR\.SYNC", 0, **{register: 64 << 16 | 9}),
             after(code, "barriers", r"BAR\.ARV", 1), after(code, "barriers", r"BAR\.RED", 2)]
    dump = dump_of(code, "barriers", [Block(warps=warps)], size=128)
    keys = "wait barrier arrived expected missing_warps exited"
    assert [part(row, keys) for row in waits_of(dump)] == [
        ("barrier", 9, 32, 64, [], 32), ("running", None, None, None, [], 32),
        ("barrier", 0, 32, 128, [0, 1], 32)]
    report = diagnosis(input=dump)
    assert report[0] == "32 threads wait at barrier 9 for 64; warp 3 has exited"
    assert report[4].startswith("32 threads wait at barrier 0 for 96 that live; warps 0-1 have not")


def test_a_warp_that_passed_a_guarded_barrier_by_is_not_at_it(sample):
    sections = disassemble(sample("stall-named").read_bytes())
    for index in find(sections, "pred")[:32]:
        sections[index].data = struct.pack("<I", 1) + sections[index].data[4:]
    assert [part(row, "wait warps") for row in waits_of(assemble(sections))[:2]] == [
        ("running", [0]), ("barrier", [1])]


@pytest.mark.parametrize("name", sweep(["sm_90", "sm_100", "sm_120"], quick=1))
def test_a_cluster_barrier_names_the_block_that_has_not_come(name):
    code = built(name)
    late = warp_at(code, code.matching("clustered")[1], threads=range(32))
    blocks = [Block(warps=[after(code, "clustered", "UCGABAR_WAIT", 0)]),
              Block(index=(1, 0, 0), warps=[late])]
    dump = dump_of(code, "clustered", blocks)
    assert [row["wait"] for row in waits_of(dump)] == ["cluster_barrier", "running"]
    assert diagnosis(input=dump)[2].startswith(
        "32 threads wait at the cluster barrier; block (1,0,0) has not come: it runs at waits.cu:")


@pytest.mark.parametrize("scope, known_code, expected", [
    (0, True, ("running", None)), (3, True, ("barrier", 0)), (0, False, ("running", None)),
    (1, False, ("warp_sync", None)), (3, False, ("barrier", None)),
    (4, False, ("cluster_barrier", None)),
])
def test_the_barrier_fields_of_r590(scope, known_code, expected):
    code = built("sm_90")
    warp = after(code, "barriers", r"BAR\.RED", 0) if known_code else Warp(lanes=[Lane()])
    warp.barrier_scope, warp.barrier_info = scope, "the driver's words"
    dump = dump_of(code, "barriers", [Block(warps=[warp])], driver=590)
    (row,) = waits_of(dump)
    assert part(row, "wait barrier") == expected
    assert (row["barrier_info"] == "the driver's words") == bool(scope)
    assert ("the driver's words" in diagnosis(input=dump)[1]) == bool(scope)


def test_the_report_of_many_places_fits_a_screen():
    code = built("sm_90")
    kernels = {**SPINS, "scan": SPINS["lock"]}
    warps = [warp_at(code, code.loop(kernel)[0], params, flag, range(32 * n, 32 * n + 32))
             for n, (kernel, (params, flag, _)) in enumerate(kernels.items())]
    blocks = [Block(index=(n, 65535, 65535), warps=warps) for n in range(5)]
    report = diagnosis(input=dump_of(code, "equal", blocks, SPINS["aborting"][0], size=1024))
    assert len(report) == 13 and report[-1] == "and 1 more: see cudcore-json --table waits"


def test_without_registers_a_thread_is_not_simply_said_to_run(sample):
    stripped = run("strip", sample("hang-stuck"), "--drop", "registers", "-o", "-").stdout
    assert b"threads that seem to run may be waiting" in run("triage", "-", input=stripped).stdout
