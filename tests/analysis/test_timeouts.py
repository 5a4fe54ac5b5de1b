"""Traps and asserts that end a wait, and checks that only look like them."""

import struct

import pytest

from support.dump_builder import Block, assemble, disassemble, find
from support.tools import lines, run, sweep, validate
from support.waiting_dumps import FLAG, PEERS_BUILDS, REPORTED, built, dump_of, stopped_warp

PARAMS = struct.pack("<QiiQ", FLAG, 42, 0, 0)


def cause_of(dump="-", **options):
    (summary,) = lines("json", "--summary", dump, **options)
    validate("summary", summary)
    return summary["cause"] or {"verdict": None, "wait": None}


def stopped_in(name, kernel, flag=41, memory=True):
    """The cause where thread 5 has stopped, and every flag holds `flag`."""
    code = built(name, "peers")
    blocks = [Block(warps=[stopped_warp(code, kernel, PARAMS, 41, 5)])]
    flags = struct.pack("<i", flag) * 32 if memory else None
    sections = disassemble(dump_of(code, kernel, blocks, PARAMS, flags))
    # Nothing has worked out the uniform predicates, by which sm_120 branches.
    sections[find(sections, "upred")[0]].data = b""
    return cause_of(input=assemble(sections))


def flag_of(cause):
    return tuple(cause["wait"][key] for key in ("location", "value", "until"))


def test_a_trap_after_a_wait_gives_the_flag_and_its_values():
    dump = REPORTED / "timeout-trap/full.nvcudmp.zst"
    cause = cause_of(dump)
    assert (cause["verdict"], flag_of(cause)) == ("timeout", ("param:0+20", "41", ">= 42"))
    assert [(one["location"], one["value"]) for one in cause["inputs"]] == [("param:0+20", "41")]
    assert b"which holds 41, awaiting 42 or more" in run("triage", dump, status=None).stdout
    light = cause_of(REPORTED / "timeout-trap/job/rank0.nvcudmp.zst")
    assert flag_of(light) == ("param:0+20", None, ">= 42") and light["inputs"] == []


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("kernel", ["by_clock", "by_count", "by_assert", "with_message",
                                    "checked_later", "counted_later", "few_tries", "unrolled",
                                    "in_seconds"])
@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_ways_to_give_up(name, kernel, memory):
    cause = stopped_in(name, kernel, memory=memory)
    assert cause["verdict"] == "timeout"
    location, value, until = flag_of(cause)
    assert (location, until) == ("param:0+20", ">= 42")
    assert value == "41" or (value is None and not memory)


@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_a_flag_that_came_after_the_timeout_is_not_what_was_read(name):
    cause = stopped_in(name, "by_clock", flag=42)
    assert flag_of(cause) == ("param:0+20", "42", ">= 42") and cause["inputs"] == []
    assert cause["text"].endswith("that came too late")


@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_an_assert_does_not_show_which_of_several_flags_was_awaited(name):
    cause = stopped_in(name, "each_peer")
    assert (cause["verdict"], cause["wait"]["address"]) == ("timeout", None)
    assert flag_of(cause) == (None, None, ">= 42") and "address is lost" in cause["text"]


@pytest.mark.parametrize("name", sweep(["sm_90", "sm_120"], quick=1))
def test_a_wait_on_an_mbarrier_may_time_out(name):
    wait = stopped_in(name, "on_mbarrier")["wait"]
    assert (wait["wait"], wait["address"]) == ("mbarrier", f"0x{0x400:016x}")


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("kernel", ["bad_value", "probe", "after_wait"])
@pytest.mark.parametrize("name", sweep([*PEERS_BUILDS, "sm_90-debug"], quick=1))
def test_other_checks_near_a_loop_are_no_timeouts(name, kernel, memory):
    cause = stopped_in(name, kernel, memory=memory)
    assert (cause["verdict"], cause["wait"]) == ("failed_check", None)


@pytest.mark.parametrize("kernel", ["by_clock", "by_count"])
def test_a_debug_build_times_out_too(kernel):
    assert flag_of(stopped_in("sm_90-debug", kernel)) == ("param:0+20", "41", ">= 42")


def test_a_check_of_the_flag_after_a_wait_that_ended_is_no_timeout():
    assert stopped_in("sm_90", "checked_later", flag=42)["verdict"] == "failed_check"


@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_a_flag_whose_address_is_loaded_from_lost_memory(name):
    cause = stopped_in(name, "by_table", memory=False)
    assert (cause["verdict"], cause["wait"]["address"], cause["wait"]["until"]) == (
        "timeout", None, ">= 42")
    assert stopped_in(name, "chase", memory=False)["verdict"] != "timeout"


@pytest.mark.parametrize("memory, location", [(True, "param:0+8"), (False, None)])
@pytest.mark.parametrize("name", sweep(PEERS_BUILDS, quick=1))
def test_lanes_that_give_up_together_name_the_flag_that_did_not_come(name, memory, location):
    code = built(name, "peers")
    warp, *others = (stopped_warp(code, "together", PARAMS, 41, thread) for thread in range(4))
    warp.lanes += [other.lanes[0] for other in others]
    flags = struct.pack("<4i", 42, 42, 41, 42) if memory else None
    cause = cause_of(input=dump_of(code, "together", [Block(warps=[warp])], PARAMS, flags))
    assert flag_of(cause) == (location, "41" if memory else None, ">= 42")
