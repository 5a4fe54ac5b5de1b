"""Declared types in parameters, steps and elements, for the kernels of testdata/src/types.cu."""

import struct

import pytest

from support.cubins import cubin
from support.dump_builder import Region, build
from support.launch_dumps import BUFFER, launch
from support.step_arithmetic import check_steps
from support.tools import lines, run

FREED, OUT, HUGE = 0x7F0050000000, BUFFER + 0x800, 4_000_000_000
BUILDS = ["sm_90", "sm_90-debug"]


def dump_of(build_name, kernel, params, words=None):
    """The dump of a thread that faulted at the kernel's last load. `words` are by offset."""
    code = cubin(f"types-{build_name}")
    (own,) = (members for name, members in code.sections.items() if kernel in name)
    loads = [each for each in own if each.text.startswith(("LDG", "LD.E"))]
    device = launch(code, "hops", [], loads[-1], threads=1)
    device.grids[0].entry, device.grids[0].param = own[0].pc, params
    memory = bytearray(4096)
    for offset, word in (words or {}).items():
        struct.pack_into("<Q", memory, offset, word)
    return build([device], [Region(BUFFER, bytes(memory))])


def cause_of(dump):
    (summary,) = lines("json", "--summary", "-", input=dump)
    named = {f"param:{param['name']}": param["value"] for param in summary["params"]}
    assert check_steps(summary, lambda name: int(named[name], 16))
    return summary["cause"]


def texts(cause):
    return [step["text"] for step in cause["steps"]]


def report_of(dump):
    return " ".join(run("triage", "-", input=dump).stdout.decode().split())


def pointers(*addresses):
    return struct.pack(f"<{len(addresses)}Q", *addresses)


def lookup(build_name, kernel="lookup", table=BUFFER + 256, key=0, first=0):
    return dump_of(build_name, kernel, pointers(BUFFER, table, first, OUT), {0: key})


def test_steps_name_the_members_along_a_list():
    dump = dump_of("sm_90-debug", "hops", pointers(BUFFER, OUT), {8: BUFFER + 64, 72: FREED})
    markdown = run("triage", "-", "--format", "markdown", input=dump).stdout
    assert b"bad pointer: the pointer at param:head->next->next" in markdown
    assert texts(cause_of(dump)) == [
        "loads Node::next at param:head + 16 × threadIdx.x (0) + 8: 0x7f0040000040",
        "loads Node::next at 0x7f0040000040 + 8: 0x7f0050000000",
        "loads Node::value at 0x7f0050000000"]


def test_a_member_of_a_derived_class_is_not_named_as_one_of_a_later_element():
    cause = cause_of(dump_of("sm_90-debug", "derived", pointers(BUFFER, OUT), {24: FREED}))
    assert texts(cause) == ["loads param:head + 24: 0x7f0050000000", "loads 0x7f0050000000"]


def test_an_element_is_named_through_a_struct_of_pointers():
    dump = dump_of("sm_90-debug", "sparse", pointers(BUFFER, OUT),
                   {0: BUFFER + 64, 8: BUFFER + 128, 16: BUFFER + 256, 64: 2, 136: HUGE})
    found = {given["element"]: given["value"] for given in cause_of(dump)["inputs"]}
    assert found == {"param:matrix->columns[2]": str(HUGE - 2**32),
                     "param:matrix->starts[0]": "2",
                     "param:matrix->starts": str(BUFFER + 64),
                     "param:matrix->columns": str(BUFFER + 128),
                     "param:matrix->cells": str(BUFFER + 256)}
    assert lines("mem", "-", "param:matrix->columns[2]", "--count", 1, "--json",
                 input=dump) == [[HUGE]]


@pytest.mark.parametrize("build_name", BUILDS)
def test_an_unsigned_value_is_not_negative_and_does_not_wrap(build_name):
    cause = cause_of(lookup(build_name, key=HUGE, first=HUGE + 1))
    load, fault = texts(cause)
    assert load.endswith(f": {HUGE}")
    assert f" = {HUGE}" in cause_of(lookup(build_name, key=HUGE, first=0))["text"]
    assert cause["inputs"][0]["value"] == str(HUGE - 2**32)  # this key is always signed
    assert f" ({HUGE + 1})" in fault


def test_a_value_whose_sign_is_not_stated_is_given_both_ways():
    dump = lookup("sm_90", "untyped", first=HUGE)
    assert f"param:2 (-294967296) is {HUGE} as unsigned" in texts(cause_of(dump))
    assert f"param:2 = -294967296 ({HUGE} if unsigned)" in report_of(dump)


@pytest.mark.parametrize("key, index", [(-3 << 30, (-3 << 30) + 1000), (3 << 30, 3 << 30),
                                        (1 << 50, 1 << 50)])
def test_an_index_that_may_count_from_the_end_stays_one_number(key, index):
    cause = cause_of(lookup("sm_90", "from_end", key=key % 2**64, first=1000))
    assert texts(cause) == [
        f"loads param:0 + 8 × threadIdx.x (0): {key}",
        *[f"{key} + param:2 (1000) = {index}"] * (key < 0),
        f"loads param:1 + 32 × {index} = {BUFFER + 256 + 32 * index:#x}"]


def test_a_negative_number_is_divided_without_a_wrap():
    assert texts(cause_of(lookup("sm_90", "paged", key=2**32 - 100_000_001))) == [
        "loads param:0 + 4 × threadIdx.x (0): -100000001",
        "loads param:1 + 4 × (-100000001 / 16) = 0x7f003e8288c0"]
    assert texts(cause_of(lookup("sm_90", "slotted", key=2**32 - 19))) == [
        "loads param:0 + 4 × threadIdx.x (0): -19",
        "loads param:1 + 4000000 × (-19 % 16) = 0x7f003f48e600"]


def test_a_launch_without_clusters_has_no_rank_in_its_steps():
    steps = report_of(lookup("sm_90", "staged", key=1 << 30))
    assert "loads shared memory at " in steps and "cluster" not in steps


def test_a_typedef_of_a_pointer_is_a_pointer():
    report = report_of(lookup("sm_90-debug", table=FREED))
    assert report.count("table = 0x00007f0050000000") == 1
    assert "table_t table = 0x00007f0050000000, in no memory that the dump holds" in report


def values(build_name):
    params = struct.pack("<Q3IeH2e4xdQQ", BUFFER, 8, 9, 1, -1.5, 0x4010, 2**-24, 65504, 1 / 3,
                         FREED, BUFFER)
    return dump_of(build_name, "values", params, {offset: offset for offset in range(8, 64, 8)})


@pytest.mark.parametrize("build_name, shown", zip(BUILDS, [
    ["dim3 param:1 = {8, 9, 1}", "__half param:2 = -1.5", "__nv_bfloat16 param:3 = 2.25",
     "__half2 param:4 = {5.9604645e-08, 65504.0}", "param:5 = 0.3333333333333333",
     "const int &param:7 = 0x00007f0040000000"],
    ["__half half = -1.5", "__nv_bfloat16 brain = 2.25",
     "__half2 pair = {x = 5.9604645e-08, y = 65504}", "const int &row = 0x00007f0040000000"]]))
def test_vectors_narrow_floats_and_references_are_not_guessed(build_name, shown):
    report = report_of(values(build_name))
    assert [text for text in shown if text not in report] == [] and "guessed" not in report


def test_an_index_counts_whole_vectors():
    assert lines("mem", "-", "param:0[0x3]", "--type", "u64", "--count", 1, "--json",
                 input=values("sm_90")) == [[48]]
