"""Functions, lines and parameters, from the cubins in a dump."""

import random
import struct
import subprocess

import pytest

from support.cubins import cubin, faulting_warp, summarise
from support.dump_builder import Lane, Warp, build
from support.tools import BUILD, lines, run, table, validate

BUILDS = ["kernels", "kernels-debug"]


def calls(frames):
    return [(frame["function"], frame["line"], frame["inlined"]) for frame in frames]


def standing_at(instructions):
    return [Warp(lanes=[Lane(pc=instruction.pc)]) for instruction in instructions]


@pytest.mark.parametrize("name", BUILDS)
def test_lines_of_every_instruction_agree_with_nvdisasm(name):
    code = cubin(name)
    found = {}
    for row in table("frames", "-",
                     input=build([code.device("deep", standing_at(code.instructions))])):
        found.setdefault(int(row["pc"], 16), []).append(row["line"])
    assert len(found) == len(code.instructions) > 500
    for instruction in code.instructions:
        # nvdisasm does not show the calls that a -G build inlined.
        depth = 1 if name == "kernels-debug" else None
        assert found[instruction.pc][:depth] == (instruction.lines or [None]), instruction


@pytest.mark.parametrize("name", BUILDS)
def test_deep_inlining(name):
    load = cubin(name).matching("deep", r"LDG?\.E")[-1]
    s = summarise([cubin(name).device("deep", [faulting_warp(load, [0])])])
    assert calls(s["frames"]) == [("inner", 6, True), ("middle", 12, True), ("outer", 17, True),
                                  ("outermost<2>", 22, True), ("deep", 27, False)]
    assert all(frame["file"].endswith("/kernels.cu") for frame in s["frames"])


def linked_calls(name, kernel):
    code = cubin(name)
    warps = standing_at(code.matching(kernel, r"LDG?\.E"))
    return calls(table("frames", "-", input=build([code.device(kernel, warps)])))


def test_each_unit_of_a_linked_cubin_names_its_own_inlined_calls():
    assert linked_calls("linked-sm_80", "first") == [
        ("first_inner", 4, True), ("first_outer", 9, True), ("first", 14, False)]
    assert linked_calls("linked-sm_80", "second") == [
        ("second_innermost", 4, True), ("second_middle", 9, True), ("second", 14, False)]


def test_where_the_linker_lost_a_units_names_none_are_given():
    assert linked_calls("linked-sm_90", "first") == linked_calls("linked-sm_80", "first")
    assert linked_calls("linked-sm_90", "second") == [
        (None, 4, True), (None, 9, True), ("second", 14, False)]


def test_hashes_in_internal_names_do_not_reach_the_signature():
    code = cubin()
    warp = faulting_warp(code.matching("asserts", r"LDG?\.E")[-1], [0])
    mark = code.image.split(b"_GLOBAL__N__")[1][:8]
    a, b = (summarise([code.device("asserts", [warp], image=image)])
            for image in (code.image, code.image.replace(mark, b"0123abcd")))
    assert (a["kernel"], a["frames"][0]["function"]) == ("(anonymous namespace)::asserts", "leaf")
    assert a["kernel_symbol"] != b["kernel_symbol"] and a["site"] == b["site"]


def params(name, kernel, block):
    rows = table("params", "-", input=build([cubin(name).device(kernel, [], block)]))
    validate("params", *rows)
    return [(row["name"], row["type"], row["value"]) for row in rows]


JOB = struct.pack("<B7x2q4fh?B4xQ", 200, -1, 2**40, 1, 2.5, float("inf"), 0.1, -2, True,
                  5 | (-3 & 31) << 3, 0x1000)
TYPED = JOB + struct.pack("<dQb7xQ", 1e-300, 0x2000, -5, 0x3000)


def test_typed_parameters():
    assert params("kernels-debug", "typed", TYPED) == [
        ("job", "Job", "{<Tagged> = {tag = 200}, range = {low = -1, high = 1099511627776}, "
         "weights = {{1, 2.5}, {inf, 0.1}}, mode = Mode::exact, on = true, three = 5, "
         "five = -3, name = 0x0000000000001000}"),
        ("scale", "double", "1e-300"),
        ("rows", "const int *const *", "0x0000000000002000"),
        ("small", "signed char", "-5"),
        ("out", "int *", "0x0000000000003000"),
    ]


def places_in_job(*queries):
    code = cubin("kernels-debug")
    command = [BUILD / "tests/support/member_paths", code.matching("typed")[0].pc, *queries]
    return subprocess.check_output([*map(str, command)], input=code.image).decode().splitlines()


def test_member_paths_and_their_offsets():
    places = {0: ".tag|0|unsigned char", 16: ".range.high|16|long", 36: ".weights[1][1]|36|float",
              42: ".on|42|bool", 48: ".name|48|const char *"}
    assert places_in_job(*places) == list(places.values())
    assert places_in_job(*(place.split("|")[0] for place in places.values())) == [*places.values()]
    assert places_in_job("", ".range", ".weights") == [
        "|0|Job", ".range|8|Range", ".weights|24|float[2][2]"]
    assert places_in_job(23, 3, 43, 56) == [".range.high|16|long"] + ["|0|Job"] * 3


def test_member_paths_that_lead_nowhere():
    paths = ["range", ".", ".ran", ".range.", ".three", ".name.x", ".name[0]", ".weights[1]",
             ".weights[2][0]", ".weights[0][-1]", ".weights[0][0", "[0]"]
    assert places_in_job(*paths) == ["none"] * len(paths)


def test_without_dwarf_the_symbol_gives_types_and_values_stay_words():
    found = params("kernels", "typed", TYPED)
    assert found[0][2].startswith("{0x00000000000000c8, 0xffffffffffffffff, ")
    assert found[2:] == [(None, "const int *const *", "0x0000000000002000"),
                         (None, "signed char", "0xfb"), (None, "int *", "0x0000000000003000")]


@pytest.mark.parametrize("name, last", zip(BUILDS, ["0x0000002a", "42"]))
def test_parameters_past_4_kib(name, last):
    found = params(name, "large", struct.pack("<Q2001i", 8, *range(2000), 42))
    assert len(found) == 3 and found[2][2] == last
    assert name == "kernels" or found[1][2].endswith(", ...}}")


def test_parameters_that_the_dump_lacks_are_not_invented():
    assert [value for _, _, value in params("kernels", "fill", bytes(16))] == ["0x" + "0" * 16] * 2
    assert summarise([cubin().device("fill", [Warp()], bytes(16))])["params"] is None


def test_real_struct_parameter(sample):
    rows = table("params", sample("calls-debug"))
    assert [(row["name"], row["type"], row["value"]) for row in rows] == [
        ("field", "float *", "0x00007fd70be00000"),
        ("params", "Params", "{steps = 7, scale = 0.125}")]


def test_without_lines_threads_are_grouped_by_instruction():
    code = cubin()
    warps = standing_at(code.matching("fill")[5:8] * 2)
    bare = code.image.replace(b".debug_line\0", b".debug_none\0")
    for image, counts in (code.image, [6]), (bare, [2, 2, 2]):
        groups = table("stacks", "-", input=build([code.device("fill", warps, image=image)]))
        assert [group["threads"] for group in groups] == counts


def test_an_unreadable_module_costs_only_its_symbols():
    store = cubin().matching("fill", "STG")[0]
    s = summarise([cubin().device("fill", [faulting_warp(store, [0])], image=cubin().image[:5000])])
    assert (s["status"], s["kind"], s["kernel"]) == ("ok", "fault", None)
    assert int(s["pc"], 16) == store.pc
    assert calls(s["frames"]) == [(None, None, False)]


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_malformed_debugging_information_leaves_the_signature(section, tmp_path):
    code, chance = cubin("kernels-debug"), random.Random(section)
    warp = faulting_warp(code.matching("deep", r"LD\.E")[-1], [0])
    for number in range(40):
        image = bytearray(code.image)
        for at in chance.sample(code.extent(section), number % 8):
            image[at] = chance.randrange(256)
        (tmp_path / str(number)).write_bytes(
            build([code.device("typed", [warp], TYPED, bytes(image))]))
    assert len({s["site"] for s in lines("json", "--summary", *tmp_path.iterdir())}) == 1


@pytest.mark.parametrize("section, change, cause", [
    (".debug_info", b"\5", b"DWARF 5 is not supported"),
    (".debug_line", b"\5", b"DWARF 5 is not supported"),
    (".debug_info", b"\2\0\xff\xff\xff\xff", b"malformed"),
])
def test_debugging_information_that_cannot_be_read_is_noted(section, change, cause):
    code = cubin("kernels-debug")
    image, version = bytearray(code.image), code.extent(section).start + 4
    image[version:version + len(change)] = change
    dump = build([code.device("typed", standing_at(code.matching("typed")[:2]), TYPED, image)])
    result = run("json", "--table", "frames", "-", input=dump)
    assert result.stderr.count(cause) == 1 and b'"function":"typed"' in result.stdout
    assert not run("json", "-q", "--table", "frames", "-", input=dump).stderr
