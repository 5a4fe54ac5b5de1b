"""Which thread is named, and when none is."""

import re
import struct

import pytest

from support.cubins import cubin, faulting_warp, summarise
from support.dump_builder import Lane, Region, Warp

BUFFER = 0x7F0040000000
MEMORY = [Region(BUFFER, bytes(4096))]
ORDINARY = [BUFFER + 16 * n for n in range(32)]
DECLINED = (0, "warp", None)


def verdict(kernel, warp, regions=None, pointers=(BUFFER, ), arch=(9, 0)):
    device = cubin().device(kernel, [warp], struct.pack(f"<{len(pointers)}Q", *pointers))
    device.arch = arch
    s = summarise([device], regions)
    return s["thread"][0], s["thread_basis"], s["address"] and int(s["address"], 16)


def with_lanes(**changes):
    """ORDINARY, but for some lanes: with_lanes(n9=0)."""
    return [changes.get(f"n{n}", address) for n, address in enumerate(ORDINARY)]


def store():
    return cubin().matching("reuse", "STG")[0]


@pytest.mark.parametrize("pattern", [
    r"REDG.E.ADD.STRONG", r"REDG.E.ADD.F32", r"REDG.E.ADD.F64", r"ATOM.E.ADD", r"^ST\.E",
    r"STG.E.64"
])
def test_atomics_and_generic_stores(pattern):
    access = cubin().matching("atomics", pattern)[0]
    wild = BUFFER + 2**33
    assert verdict("atomics", faulting_warp(access, with_lanes(n9=wild)),
                   MEMORY) == (9, "inferred", wild)


def test_an_atomic_that_overwrites_its_base_gives_no_address():
    for pattern in "ATOMG.E.ADD.F32", "ATOMG.E.EXCH.64":
        access = cubin().matching("atomics", pattern)[0]
        assert verdict("atomics", faulting_warp(access, with_lanes(n9=0)), MEMORY) == DECLINED


@pytest.mark.parametrize("pattern, offset, expected", [("REDG.E.ADD.F32", 2, 3),
                                                       ("REDG.E.ADD.F64", 4, 3),
                                                       ("REDG.E.ADD.F32", 4, None)])
def test_misalignment_goes_by_the_width(pattern, offset, expected):
    warp = faulting_warp(cubin().matching("atomics", pattern)[0], with_lanes(n3=BUFFER + offset),
                         exception=6)
    assert verdict("atomics", warp) == ((3, "inferred", BUFFER + offset) if expected else DECLINED)


def test_the_low_half_of_an_address_shows_misalignment_and_nothing_else():
    (load,) = cubin().matching("fetch", r"LDG.E R7, .*\[R6.64")
    odd = faulting_warp(load, with_lanes(n3=BUFFER + 2), exception=6)
    assert verdict("fetch", odd) == (3, "inferred", None)
    for address in 0, BUFFER + 2**31:
        assert verdict("fetch", faulting_warp(load, with_lanes(n3=address)), MEMORY) == DECLINED


def test_a_wild_pointer_is_out_of_range():
    wild = 0x0123456789ABCDE0
    warp = faulting_warp(store(), with_lanes(n2=BUFFER + 2**38, n7=wild), exception=5)
    assert verdict("reuse", warp) == (7, "inferred", wild)


def test_an_asynchronous_copy_reads_only_where_its_condition_holds():
    plain, padding = cubin().matching("copies", "LDGSTS")
    negated, number = re.search(r", (!?)P(\d)$", plain.text).groups()
    warp = faulting_warp(plain, with_lanes(n2=0, n7=16))
    for lane in warp.lanes:
        lane.predicates[int(number)] = (lane is not warp.lanes[2]) != bool(negated)
    assert verdict("copies", warp) == (7, "inferred", 16)


def test_a_copy_that_pads_counts_its_zeros_in_the_low_bits_of_its_address():
    padding = cubin().matching("copies", "LDGSTS.*ZFILL")[0]
    negated, number = re.search(r", (!?)P(\d)$", padding.text).groups()
    warp = faulting_warp(padding, with_lanes(n7=16 + 5))
    for reads, expected in (True, (7, "inferred", 16)), (False, DECLINED):
        warp.lanes[7].predicates[int(number)] = reads != bool(negated)
        assert verdict("copies", warp) == expected


def test_a_copy_that_is_out_of_range_is_not_blamed_on_its_source():
    warp = faulting_warp(cubin().matching("copies", "LDGSTS")[0], ORDINARY, exception=5)
    for value in 0, 1:
        for lane in warp.lanes:
            lane.predicates[:7] = [value] * 7
        assert verdict("copies", warp) == DECLINED


def test_a_generic_address_in_the_shared_window():
    window = 0x7F1000000000
    warp = faulting_warp(cubin().matching("atomics", r"^ST\.E")[0],
                         [window + 0x400, window + 0x80000], exception=5)
    s = summarise([cubin().device("atomics", [warp])])
    assert (s["thread"][0], s["address_space"], int(s["address"], 16)) == (1, "shared", 0x80000)


@pytest.mark.parametrize("addresses, regions, expected", [
    (with_lanes(n7=8), None, 7),
    (with_lanes(n7=2**47), None, 7),
    (with_lanes(n7=BUFFER - 2**34), None, 7),
    (with_lanes(n7=BUFFER + 2**34, n20=BUFFER + 2**36), None, 7),
    (with_lanes(n7=BUFFER + 2**22), MEMORY, 7),
    ([BUFFER + 2048 * n for n in range(32)], MEMORY, 2),
    ([BUFFER + 2**30 + 4 * n for n in range(32)], None, 0),
    (with_lanes(n7=BUFFER + 2**22), None, None),
    ([BUFFER + 2**28 * n for n in range(32)], None, None),
    (ORDINARY, MEMORY, None),
], ids=[
    "null", "past the address space", "far below", "two far", "near and not dumped", "stride",
    "one page", "near, no memory", "spread out", "all dumped"
])
def test_illegal_addresses(addresses, regions, expected):
    found = verdict("reuse", faulting_warp(store(), addresses), regions)
    assert found == (DECLINED if expected is None else (expected, "inferred", addresses[expected]))


def test_a_lane_in_another_of_the_kernels_buffers_is_no_outlier():
    other = BUFFER + 2**36
    warp = faulting_warp(store(), with_lanes(n7=other + 64))
    assert verdict("reuse", warp, pointers=(BUFFER, other)) == DECLINED


def test_a_majority_far_from_every_parameter_does_not_convict_the_rest():
    warp = faulting_warp(store(), [BUFFER, *(address + 2**38 for address in ORDINARY[1:])])
    assert verdict("reuse", warp) == DECLINED


def test_a_base_that_was_overwritten_later_is_not_believed():
    overwrite = cubin().matching("reuse", r"^IMAD.WIDE.U32 R6,")[1]
    for pc, expected in (overwrite.pc, (7, "inferred", 8)), (overwrite.pc + 16, DECLINED):
        assert verdict("reuse", faulting_warp(store(), with_lanes(n7=8), pc=pc)) == expected


def test_a_store_in_a_loop_may_have_moved_on():
    access = cubin().matching("fill", "STG")[0]
    assert verdict("fill", faulting_warp(access, with_lanes(n7=BUFFER + 2**22)), MEMORY) == DECLINED
    assert verdict("fill", faulting_warp(access, with_lanes(n7=8)), MEMORY) == (7, "inferred", 8)


def test_lanes_that_the_guard_held_back_are_innocent():
    load = cubin().matching("atomics", "@P0 LDG")[0]
    warp = faulting_warp(load, with_lanes(n2=0, n7=8))
    for lane in warp.lanes[3:]:
        lane.predicates[0] = 1
    assert verdict("atomics", warp) == (7, "inferred", 8)


def test_lanes_that_may_have_branched_around_the_instruction_are_not_convicted():
    load = cubin().matching("branchy", "STG")[0]
    joined = cubin().matching("branchy", "BSYNC")[0].pc + 16
    assert verdict("branchy", faulting_warp(load, with_lanes(n31=0), pc=joined)) == DECLINED
    assert verdict("branchy", faulting_warp(load, with_lanes(n31=0), pc=joined),
                   MEMORY) == (31, "inferred", 0)
    assert verdict("branchy", faulting_warp(load, with_lanes(n4=0, n31=0), pc=joined),
                   MEMORY) == DECLINED


@pytest.mark.parametrize("arch", [(6, 1), (13, 0)])
def test_unknown_architectures_are_declined(arch):
    assert verdict("reuse", faulting_warp(store(), with_lanes(n7=8)), arch=arch) == DECLINED


@pytest.mark.parametrize("exception", [30, 2**32 - 1])
def test_newer_drivers_have_other_names_for_an_illegal_address(exception):
    warp = faulting_warp(store(), with_lanes(n7=8), exception=exception)
    assert verdict("reuse", warp) == (7, "inferred", 8)


def test_an_instruction_that_touches_no_memory_is_declined():
    warp = faulting_warp(store(), with_lanes(n7=8))
    warp.error_pc -= 16
    assert verdict("reuse", warp) == DECLINED


def test_an_exception_of_one_lane_is_recorded():
    warp = faulting_warp(store(), ORDINARY, exception=0)
    warp.lanes[6].exception = 1
    assert verdict("reuse", warp) == (6, "recorded", ORDINARY[6])


def asserting(call, returns=(), code=None, unrelocated=b""):
    lane = Lane(pc=call.pc + 16, exception=12, returns=list(returns))
    device = (code or cubin()).device("asserts", [Warp(lanes=[lane])])
    device.contexts[0][0].unrelocated = unrelocated
    return summarise([device])


ASSERTS = [("p[0] > 0", 39), ('p[threadIdx.x] < 100 && "a longer one"', 41), ("p[2] != 1000", 43),
           ("p[3] != 2000", 45), ('p[1] != 12345 && "in a callee"', 32)]


def texts(summaries):
    return [s["assert"] and (s["assert"]["expression"], s["assert"]["line"]) for s in summaries]


def test_each_of_several_asserts_gives_its_own_text_or_none():
    calls = cubin().matching("asserts", "CALL.ABS")
    found = [asserting(call) for call in calls]
    assert [s["frames"][0]["line"] for s in found] == [line for _, line in ASSERTS]
    assert len({s["site"] for s in found}) == 5
    # The other three are as long as some other string.
    assert texts(found) == [*ASSERTS[:2], None, None, None]
    assert texts(asserting(call, unrelocated=cubin().unrelocated) for call in calls) == ASSERTS


def test_a_debug_build_asserts_in_a_helper_that_is_not_shown():
    code = cubin("kernels-debug")
    (helper,) = (i for i in code.instructions if "__assert_fail" in i.section and "CALL" in i.text)
    calls = code.matching("asserts", "CALL.*__assert_fail")
    found = [asserting(helper, [call.pc + 16], code, code.unrelocated) for call in calls]
    assert [[f["line"] for f in s["frames"]] for s in found] == [[39], [41], [43], [45]]
    assert len({s["site"] for s in found}) == 4
    assert found[0]["signature"] == asserting(cubin().matching("asserts", "CALL")[0])["signature"]
    assert texts(found) == ASSERTS[:4]


def test_a_callee_that_asserts_is_not_its_own_caller():
    call, caller = cubin().matching("asserts",
                                    "CALL.ABS")[-1], cubin().matching("asserts", "CALL.REL")[0]
    assert [f["function"] for f in asserting(call, [call.pc + 16])["frames"]] == ["leaf"]
    assert [f["line"] for f in asserting(call, [caller.pc + 16])["frames"]] == [32, 46]


def test_a_lane_that_returned_after_the_fault_gets_no_false_callers():
    inside, caller = cubin().matching("asserts",
                                      r"LDG?\.E")[-1], cubin().matching("asserts", "CALL.REL")[0]
    warp = faulting_warp(inside, [0], pc=caller.pc + 32)
    warp.lanes[0].returns = [cubin().matching("deep")[1].pc]
    s = summarise([cubin().device("asserts", [warp])])
    assert ([f["function"] for f in s["frames"]], s["address"]) == (["leaf"], None)
