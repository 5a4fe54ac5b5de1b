"""The waits of kernels that exchange data between GPUs, and of those queued behind them."""

import struct

import pytest

from support.cubins import unpacked
from support.dump_builder import Block, Device, Grid, Module, assemble, build, disassemble, find
from support.rank_dumps import in_function, in_kernel
from support.tools import lines, run, sweep, table, validate
from support.waiting_dumps import FLAG, PEERS_BUILDS, REPORTED, built, dump_of, waits_of, warp_at

PARAMS = struct.pack("<QiiQ", FLAG, 42, 0, 0)
STATUS_OFFSET, TERMINATED = 64, 4  # in a row of the table of grids


def summary_of(dump="-", **options):
    (summary,) = lines("json", "--summary", dump, **options)
    validate("summary", summary)
    return summary


def report_of(dump="-", **options):
    return run("triage", dump, status=None, **options).stdout.decode()


def at_each_pc(name, kernel, threads=range(1)):
    """Without memory: the waits of a block for each instruction of the loop."""
    code = built(name, "peers")
    blocks = [Block(index=(n, 0, 0), warps=[warp_at(code, at, PARAMS, 41, threads)])
              for n, at in enumerate(code.loop(kernel))]
    rows = waits_of(dump_of(code, kernel, blocks, PARAMS))
    assert len(rows) == len(blocks) > 2
    return rows


@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_a_wait_for_the_size_of_the_grid_needs_no_constant_bank(name):
    code = built(name, "peers")
    (load,) = code.matching("whole_grid", "LDG")
    size = {f"{kind}{n}": 3 for kind in ("R", "UR") for n in range(6, 9)}
    blocks = [Block(index=(n, 0, 0), warps=[warp_at(code, load, PARAMS, 1, **size)])
              for n in range(3)]
    rows = waits_of(dump_of(code, "whole_grid", blocks, PARAMS))
    assert {row["until"] for row in rows} == {">= 3"}


@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_a_warp_spins_for_the_lanes_that_hold_its_flags(name):
    assert {(row["wait"], row["threads"], row["location"])
            for row in at_each_pc(name, "eighth_lane", range(32))} == {("spin", 32, "param:0+28")}


@pytest.mark.parametrize("name", sweep(["sm_90", "sm_120"], quick=1))
def test_a_read_across_gpus_is_a_read(name):
    assert {(row["wait"], row["location"], row["until"])
            for row in at_each_pc(name, "slowest_gpu")} == {("spin", "param:0", ">= 42")}


@pytest.mark.parametrize("kernel, flags, expected", [
    ("abort_first", (41, 0), ("param:0", "41", ">= 42")),
    ("both_flags", (41, 7), ("param:0+4", "7", ">= 42")),
    ("by_maximum", (41, 0), ("param:0", "41", ">= 42")),
    ("least_of_warp", (41, 0), ("param:0", "41", None))])
@pytest.mark.parametrize("name", sweep(["sm_90", "sm_120"], quick=1))
def test_the_flag_is_the_one_that_holds_the_lane(name, kernel, flags, expected):
    code = built(name, "peers")
    warp = warp_at(code, code.matching(kernel, "LDG|ATOM")[0], PARAMS)
    (row,) = waits_of(dump_of(code, kernel, [Block(warps=[warp])], PARAMS,
                              struct.pack("<2i", *flags)))
    assert (row["location"], row["value"], row["until"]) == expected


def test_an_atomic_that_would_raise_the_maximum_is_work():
    code = built("sm_90", "peers")
    warp = warp_at(code, code.matching("by_maximum", "ATOM")[0], PARAMS)
    dump = dump_of(code, "by_maximum", [Block(warps=[warp])], PARAMS, struct.pack("<i", -1))
    assert [row["wait"] for row in waits_of(dump)] == ["running"]


@pytest.mark.parametrize("name", sweep(["sm_90", "sm_80"], quick=1))
def test_a_loop_with_many_copies_of_its_load_is_one_wait(name):
    assert len(built(name, "peers").matching("unrolled", "LDG")) > 15
    rows = at_each_pc(name, "unrolled")
    assert {(row["wait"], row["location"], row["until"]) for row in rows} == {
        ("spin", "param:0", ">= 42")}
    assert len({row["place"] for row in rows}) == 1


def test_a_lane_whose_flag_has_come_does_not_stand_for_its_warp():
    code = built("sm_90", "peers")
    after_vote = code.matching("eighth_lane", "BRA")[0]
    warp = warp_at(code, after_vote, PARAMS, 42, range(8))
    warp.lanes += warp_at(code, after_vote, PARAMS, 41, range(8, 32)).lanes
    (row,) = waits_of(dump_of(code, "eighth_lane", [Block(warps=[warp])], PARAMS))
    assert (row["location"], row["value"]) == ("param:0+60", "41")


@pytest.mark.parametrize("other, expected", [(-1, ["spin", "warp_sync"]), (0, ["warp_sync"])])
def test_a_join_in_the_loop_holds_a_lane_only_for_lanes_before_it(other, expected):
    code = built("sm_90", "peers")
    in_loop, after_loop, *_ = code.matching("with_join", "BSYNC")
    elsewhere = after_loop if other else code.matching("with_join", "CALL")[0]
    warp = warp_at(code, in_loop, PARAMS, 41)
    warp.lanes += warp_at(code, elsewhere, PARAMS, 41, range(1, 2)).lanes
    rows = waits_of(dump_of(code, "with_join", [Block(warps=[warp])], PARAMS))
    assert [row["wait"] for row in rows][:len(expected)] == expected


@pytest.mark.parametrize("instruction, location", [(r"LD\.E", "param:0"), ("ISETP", None)])
def test_a_spilled_address_is_known_while_a_register_holds_it(instruction, location):
    code = built("sm_90", "peers")
    held = {"R4": FLAG & 0xFFFFFFFF if location else 41, "R5": FLAG >> 32}
    warp = warp_at(code, code.matching("spilled", instruction)[0], PARAMS, 41,
                   R2=0xFFFC00, R0=0xFFFC08, **held)
    (row,) = waits_of(dump_of(code, "spilled", [Block(warps=[warp])], PARAMS))
    assert (row["wait"], row["location"]) == ("spin" if location else "running", location)


@pytest.mark.parametrize("name, third", [("full", "0x80010000"), ("light", "0x80010000"),
                                         ("full-not-sent", "0x80000000")])
def test_a_flag_that_is_read_as_a_vector_gives_its_words(name, third):
    dump = REPORTED / f"sentinel-spin/{name}.nvcudmp.zst"
    rows = table("waits", dump)
    validate("waits", *rows)
    words = ["0x3fc00000", "0x3fc00000", third, "0x3fc00000"]
    assert [(row["thread"], row["values"]) for row in rows if row["values"]] == [
        ([18, 0, 0], words)]
    assert f"which holds the words {' '.join(words)}\n" in report_of(dump)


@pytest.mark.parametrize("name", ["full", "full-pc-at-wait"])
def test_a_kernel_that_waits_for_its_predecessor_does_not_name_the_hang(name):
    dump = REPORTED / f"pdl-blocked/{name}.nvcudmp.zst"
    assert {(row["kernel"], row["wait"], row["frames"][0]["line"])
            for row in table("waits", dump)} == {
        ("reduce_peers", "spin", 4), ("add_norm", "grid_dependency", 8)}
    summary = summary_of(dump)
    assert (summary["kernel"], summary["signature"]) == ("reduce_peers", "v1-441f2d378e6fe2a6")
    assert summary["params"][0]["value"] == summary["hang"]["address"]
    assert summary["hang"]["location"] == "param:0"
    assert summary["hang"]["address"] in run("mem", dump, "param:0", "--where").stdout.decode()
    assert "wait for the previous kernel to end" in report_of(dump)


def test_a_kernel_whose_predecessor_has_ended_runs():
    sections = disassemble(unpacked("reported/pdl-blocked/full.nvcudmp"))
    grids = sections[find(sections, "gridtbl")[0]]
    rows = bytearray(grids.data)
    for start in range(0, len(rows), grids.entsize):
        struct.pack_into("<I", rows, start + STATUS_OFFSET, TERMINATED)
    grids.data = bytes(rows)
    assert {row["wait"] for row in waits_of(assemble(sections))} == {"spin", "running"}


def test_a_flag_of_another_launch_is_not_named_after_a_parameter():
    code = built("sm_90")
    grids = [Grid(id=n + 1, entry=code.matching(kernel)[0].pc, param=PARAMS)
             for n, kernel in enumerate(["add_real", "equal"])]
    blocks = [Block(grid=1, warps=[warp_at(code, code.matching("add_real")[1])]),
              Block(grid=2, warps=[warp_at(code, code.loop("equal")[0], PARAMS)])]
    dump = build([Device(contexts=[[Module(code.image)]], grids=grids, sms=[blocks])])
    summary = summary_of(input=dump)
    assert (summary["kernel"], summary["hang"]["kernel"]) == ("add_real", "equal")
    assert summary["hang"]["location"] is None
    assert f"the flag at 0x{FLAG:016x}," in summary["hang"]["text"]


def test_summary_and_triage_give_the_likeliest_cause(sample):
    summary = summary_of(sample("stall-named"))
    assert (summary["frames"][0]["line"], summary["hang"]["frames"][0]["line"]) == (57, 12)
    assert [summary["hang"][key] for key in ("wait", "threads", "value", "until")] == [
        "spin", 32, "0", ">= 1"]
    (entry,) = lines("triage", "--json", sample("stall-named"), status=None)
    assert entry["variants"][0]["summary"]["hang"] == summary["hang"]
    assert summary_of(sample("scatter-light"))["hang"] is None


RING = "AllReduce_Sum_bf16_RING_LL"


@pytest.mark.parametrize("kernel, function, collective", [
    (f"ncclDevKernel_{RING}", f"ncclDevFunc_{RING}128", f"{RING}128"),
    (f"ncclDevKernel_{RING}", None, RING),
    ("ncclKernel_SendRecv_RING_SIMPLE", "ncclFunction_Broadcast_RING_LL", "Broadcast_RING_LL"),
    ("ncclDevKernel_Generic", None, None),
    ("gemm", None, None),
])
def test_what_nccl_really_runs(kernel, function, collective):
    dump = in_function(kernel, function) if function else in_kernel(kernel)
    assert summary_of(input=dump)["collective"] == collective
    assert f"snapshot of {collective if function else kernel} " in report_of(input=dump)
