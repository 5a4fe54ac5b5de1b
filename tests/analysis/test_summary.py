"""cudcore-json --summary on real dumps, and its choice among faults on built ones."""

import json
import os

import pytest

from support.cubins import cubin, faulting_warp, summarise
from support.dump_builder import (Block, Device, Grid, Lane, Module, Warp, assemble, build,
                                  disassemble, find, patch_header)
from support.tools import CORPUS, lines, run, table, validate

SCATTER = [("store", 9), ("place", 14), ("scatter", 21)]
CALLS = [("solver::load", 15), ("solver::blend<8>", 23), ("solver::relax", 28),
         ("solver::step", 36)]
ILLEGAL, RANGE = "warp_illegal_address", "warp_out_of_range_address"

# Kind, exception and frames; then block, the thread's x, its basis, and the address.
TRUTH = {
    "scatter-run1": ("fault", ILLEGAL, SCATTER, [1, 0, 0], 5, "inferred", 0x7FD9DBE00A00),
    "scatter-light": ("fault", ILLEGAL, SCATTER, [1, 0, 0], 5, "inferred", 0x7FB71FE00A00),
    "scatter-bare": ("fault", ILLEGAL, [("scatter", None)],
                     [1, 0, 0], 5, "inferred", 0x7F9ACBE00A00),
    "calls-debug": ("fault", ILLEGAL, CALLS, [0, 0, 0], 5, "inferred", 0x1014),
    "calls-opt": ("fault", ILLEGAL, CALLS, [0, 0, 0], 5, "inferred", 0x1014),
    "fault-assert": ("assert", "warp_assert", [("check_bounds", 8)],
                     [0, 0, 0], 7, "recorded", None),
    "fault-misaligned": ("fault", "warp_misaligned_address", [("misaligned", 13)],
                         [0, 0, 0], 0, "inferred", 0x7F4D03E00001),
    "fault-shared": ("fault", RANGE, [("shared_overrun", 19)], [0, 0, 0], 1, "inferred", 0x61E80),
    "fault-trap": ("trap", None, [("trap", 27)], [0, 0, 0], 7, "recorded", None),
    "fault-recurse": ("fault", RANGE, [("descend", 30)], [0, 0, 0], 0, "inferred", 0xFFF840),
    "cluster": ("fault", "cluster_out_of_range_address", [("exchange", 13)],
                [3, 1, 0], 0, "warp", None),
}


def summary(path, **options):
    (line,) = lines("json", "--summary", path, **options)
    validate("summary", line)
    return line


def calls(frames):
    return [(frame["function"], frame["line"]) for frame in frames]


@pytest.mark.parametrize("name", TRUTH)
def test_real_crash(sample, name):
    s = summary(sample(name))
    address = s["address"] and int(s["address"], 16)
    assert (s["kind"], s["exception"], calls(s["frames"]), s["block"], s["thread"][0],
            s["thread_basis"], address) == TRUTH[name]


def test_every_key_of_one_crash(sample):
    s = summary(sample("scatter-run1"))
    expected = {
        "status": "ok", "error": None, "kernel": "scatter", "kernel_symbol": "_Z7scatterPfPKfPKxi",
        "grid_dim": [2, 1, 1], "block_dim": [64, 1, 1], "pc": "0x00007f99e37a0140",
        "pc_offset": 320, "pc_exact": True, "address_space": "global", "assert": None, "device": 0,
        "sm": 126, "lane": 5, "faulting_warps": 1, "faulting_devices": 1, "gpu": "NVIDIA H200",
        "arch": "sm_90", "driver": "580.178", "time": "2026-12-25T05:12:32Z", "omitted": [],
    }
    assert {key: s[key] for key in expected} == expected
    assert s["frames"][0] == {
        "function": "store", "file": "/build/scatter.cu", "line": 9, "inlined": True}
    assert [p["value"] for p in s["params"]] == [
        "0x00007f99dbe00a00", "0x00007f99dbe00400", "0x00007f99dbe00600", "0x00000080"]


def test_signatures_are_frozen(sample):
    """Users keep these. If one changes, the recipe needs a new version."""
    frozen = {
        "v1-3b8a3732d0c2fe57": ["scatter-run1", "scatter-run2", "scatter-light", "scatter-bare"],
        "v1-7cdbb7250d3c4fb8": ["calls-debug", "calls-opt"],
        "v1-87d6b79144a7d7cb": ["fault-assert"],
        "v1-b297c206e00960f0": ["fault-trap"],
        "v1-aab6985d4127b695": ["hang-stuck"],
        "v1-80313bbdfbddcc14": ["hang-idle"],
    }
    for signature, names in frozen.items():
        assert {summary(sample(name))["signature"] for name in names} == {signature}
    assert summary(sample("scatter-run2"))["site"] == "v1-3b8a3732d0c2fe57+0x140"


@pytest.mark.parametrize("dropped", [None, "global", "relfimg"])
def test_assert_text_comes_from_memory_or_from_the_cubin(sample, dropped):
    sections = disassemble(sample("fault-assert").read_bytes())
    for index in find(sections, dropped) if dropped else []:
        sections[index].data = b""
    assert summary("-", input=assemble(sections))["assert"] == {
        "expression": 'ids[threadIdx.x] < limit && "token id out of range"',
        "file": "faults.cu",
        "line": 8,
        "function": "void check_bounds(const int *, int)"
    }


def test_hang(sample):
    s = summary(sample("hang-stuck"))
    assert (s["kind"], s["running_kernels"]) == ("snapshot", ["consumer"])
    assert s["thread"] is s["site"] is None
    groups = table("stacks", sample("hang-stuck"))
    validate("stacks", *groups)
    assert [(g["threads"], calls(g["frames"])) for g in groups] == [
        (24, [("wait_for", 10), ("consumer", 16)]),
        (72, [("consumer", 16)]),
        (192, [("consumer", 17)]),
    ]
    idle = summary(sample("hang-idle"))
    assert (idle["kind"], idle["kernel"], idle["frames"]) == ("idle", None, [])


def test_every_operand_gets_a_line(sample, tmp_path):
    (tmp_path / "text").write_text("no dump")
    operands = [tmp_path / "absent", sample("cluster"), tmp_path / "text"]
    found = lines("json", "--summary", *operands, status=2)
    validate("summary", *found)
    assert [(s["status"], s["kind"]) for s in found] == [("unreadable", "unknown"), ("ok", "fault"),
                                                         ("unreadable", "unknown")]
    assert "not a CUDA core dump" in found[2]["error"] and found[2]["signature"] is None


def test_a_cut_dump_says_less_but_nothing_false(sample):
    data = sample("scatter-light").read_bytes()
    whole = summary("-", input=data)
    kinds = []
    for percent in range(5, 100, 5):
        s = summary("-", input=data[:len(data) * percent // 100], status=2)
        assert s["status"] == "truncated" and s["error"]
        kinds.append(s["kind"])
        for key in "exception", "kernel", "pc", "block", "address", "site":
            assert s[key] in (None, whole[key])
        assert s["thread_basis"] != "inferred" or s["thread"] == whole["thread"]
    assert set(kinds) == {"unknown", "fault"} and s["signature"] == whole["signature"]


def test_a_damaged_dump_without_a_fault_is_not_called_a_snapshot(sample):
    data = sample("hang-stuck").read_bytes()
    data = patch_header(data, find(disassemble(data), "lntbl")[0], offset=2**40)
    s = summary("-", input=data, status=2)
    assert (s["status"], s["kind"]) == ("damaged", "unknown")


@pytest.mark.parametrize("grids", [0, 1])
def test_fault_on_the_sm_alone(grids):
    store = cubin().matching("fill", "STG")[0]
    device = cubin().device("fill", [], param=bytes(20))
    device.sms, device.sm_faults, device.grids = [[], []], {1: (14, store.pc)}, device.grids[:grids]
    s = summarise([device])
    assert (s["kind"], s["kernel"], s["sm"]) == ("fault", "fill", 1)
    assert s["thread"] is s["thread_basis"] is None
    assert (calls(s["frames"]), s["pc_exact"]) == ([("fill", 72)], True)
    assert s["block_dim"] == ([32, 1, 1] if grids else None)
    with_warp = summarise([cubin().device("fill", [faulting_warp(store, [0])])])
    assert s["signature"] == with_warp["signature"]


def test_the_choice_among_faults_ignores_placement():
    first, second = cubin().matching("deep", "LDG")[:2]
    blocks = [
        Block(index=(0, 0, 0), warps=[Warp(broken=True)]),
        Block(index=(1, 0, 0), warps=[Warp(lanes=[Lane(exception=12)])]),
        Block(index=(2, 0, 0), warps=[faulting_warp(second, [0])]),
        Block(index=(0, 1, 0), warps=[faulting_warp(first, [0])]),
        Block(index=(9, 0, 0), warps=[faulting_warp(first, [0])]),
    ]
    quiet, trapped = Device(id=0), Device(id=2, sms=[[blocks[0]]])
    for order in blocks, blocks[::-1]:
        device = cubin().device("deep", [])
        device.id, device.sms = 1, [[block] for block in order]
        s = summarise([quiet, trapped, device])
        assert (s["device"], s["block"], int(s["pc"], 16)) == (1, [9, 0, 0], first.pc)
        assert (s["faulting_warps"], s["faulting_devices"]) == (6, 2)


def test_two_faults_in_one_function_differ_in_site_only():
    a, b = (summarise([cubin().device("deep", [faulting_warp(load, [0])])])
            for load in cubin().matching("deep", "LDG")[:2])
    assert a["signature"] == b["signature"] and a["site"] != b["site"]


def test_two_contexts_with_code_at_one_address():
    store = cubin().matching("fill", "STG")[0]
    other = cubin().image.replace(b"_Z4fill", b"_Z4pour")
    for context, kernel in enumerate(["fill", "pour"]):
        device = cubin().device("fill", [faulting_warp(store, [0])])
        device.contexts.append([Module(other)])
        device.grids[0].context = context
        assert summarise([device])["frames"][0]["function"] == kernel


def test_a_snapshot_is_signed_by_its_set_of_kernels():

    def snapshot(*kernels):
        entries = [cubin().matching(kernel)[0].pc for kernel in kernels]
        device = cubin().device("fill", [])
        device.grids = [Grid(id=n, entry=entry) for n, entry in enumerate(entries)]
        device.sms = [[
            Block(grid=n, warps=[Warp(lanes=[Lane(pc=entry)])]) for n, entry in enumerate(entries)
        ]]
        return summarise([device])

    a, b = snapshot("fill", "deep"), snapshot("deep", "fill", "fill")
    assert (a["kernel"], a["running_kernels"]) == ("deep", ["deep", "fill"])
    assert a["signature"] == b["signature"] != snapshot("deep")["signature"]


@pytest.mark.parametrize("driver", [346, 525, 565, 615, 999])
def test_other_drivers(driver):
    load = cubin().matching("deep", "LDG")[0]
    s = summary("-", input=build([cubin().device("deep", [faulting_warp(load, [0])])],
                                 driver=driver))
    assert (s["exception"], s["kernel"], s["pc_offset"]) == (ILLEGAL, "deep", 0x50)


def test_corpus(corpus):
    groups = set()
    for name, truth in json.loads((CORPUS / "expected.json").read_text()).items():
        s, optional = summary(corpus(name)), truth.pop("may_decline", [])
        groups.add((truth.pop("group"), s["signature"]))
        frames = [[f["function"], f["file"] and os.path.basename(f["file"]), f["line"]]
                  for f in s["frames"]]
        expected = truth.pop("frames", [])
        assert frames[:len(expected)] == expected, name
        first, last = truth.pop("guilty", (None, None))
        if first and not ("thread" in optional and s["thread_basis"] == "warp"):
            assert first <= s["thread"] <= last and s["thread_basis"] != "warp", name
        if s["assert"]:
            del s["assert"]["function"]
        if name == "triton-graph":  # row 2^32 of the table, whose rows have 256 bytes
            table = int(corpus(name).with_suffix(".log").read_text().split()[2], 16)
            truth["address"] = f"{table + 2**40:#018x}"
        for key, value in truth.items():
            assert s[key] == value or (key in optional and s[key] is None), (name, key)
    assert len(groups) == len(dict(groups)) == len({signature for _, signature in groups})


def test_summary_takes_no_table(sample):
    assert b"only one of" in run("json", "--summary", "--table", "lanes", sample("cluster"),
                                 status=2).stderr
