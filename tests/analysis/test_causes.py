"""Why a kernel crashed: on real dumps whose truth is known, and on built launches."""

import struct
import subprocess
from collections import Counter

import pytest

from support.cubins import cubin, summarise
from support.dump_builder import Region, assemble, disassemble, find
from support.launch_dumps import BUFFER, launch
from support.tools import BUILD, CORPUS, lines, run
from support.truths import declines, extracted, judge_folder, number

TABLE, OFFSETS, OUT = BUFFER, BUFFER + 0x10000, BUFFER + 0x20000
FAR = 1 << 40
POOL = 0x302000000  # where cudaMallocAsync and expandable segments start
OUT_OF_RANGE = 5


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return extracted("mistakes", tmp_path_factory.mktemp("mistakes"))


def summary_of(mistakes, name):
    return lines("json", "--summary", mistakes / f"{name}.cudref")[0]


def test_our_own_mistakes(mistakes):
    assert declines(judge_folder(mistakes)) == {
        "list.light": ["value"],
        "paged-table.light": ["address", "value"],
        "slot-mapping.light": ["address", "value"],
    }


@pytest.mark.needs("corpus")
def test_crashes_in_other_peoples_kernels():
    marks = judge_folder(CORPUS / "wild")
    assert [name for name in declines(marks) if not name.endswith(".light")] == []
    right = Counter(claim for name, m in marks.items() if name.endswith(".light")
                    for claim, mark in m.items() if mark)
    assert [right[claim] for claim in ("address", "pointer", "value", "verdict")] == [27, 30, 4, 28]


@pytest.mark.parametrize("name, text", [
    ("paged-table", "loads from param:1 + 2048 × 2139062143 (0x7f7f7f7f, a fill pattern), element "
                    "43 of param:2; its neighbours are 0 to 63"),
    ("slot-mapping.light", "stores to param:2 + 256 × an unknown value read through param:1; other "
                           "blocks used the pointer without a fault"),
    ("advect-debug", "loads from param:field.cells + 256 × (param:rows[19] = 17179869184); its "
                     "neighbours are all 0"),
    ("expert-count.light", "updates param:1 + 4 × -17179869184, element 777 of param:0; "
                           "the warp's other lanes are in order"),
    ("host-pointer", "loads from param:0; the pointer itself points to no memory"),
    ("list", "loads from 0x7e00dead0000 + 8, through a pointer read from 0x7fa48fe08258; the "
             "pointer itself points to no memory"),
    ("int32-overflow.light", "loads from param:0 - 4294967296; 2 × 1073741824 overflowed 32 bits: "
                             "in 64 bits the offset is 4294967296"),
    ("vector-misaligned", "loads from param:0 + 340; the address must be a multiple of 16"),
    ("null-call", "jumps to 0x7fe88b7a0001, through a null pointer read from steps+8"),
])
def test_the_sentence(mistakes, name, text):
    assert summary_of(mistakes, name)["cause"]["text"] == text


@pytest.mark.parametrize("name", ["advect", "advect-debug", "paged-table", "descriptor-short",
                                  "slot-mapping", "list", "null-call"])
def test_cudcore_mem_takes_every_location(mistakes, name):
    path, cause = mistakes / f"{name}.cudref", summary_of(mistakes, name)["cause"]
    for given in cause["inputs"]:
        assert lines("mem", path, given["location"], "--type", f"i{8 * given['size']}",
                     "--count", 1, "--json") == [[int(given["value"])]]
    if (cause["base"]["location"] or "").startswith("param:"):
        (where,) = lines("mem", path, cause["base"]["location"], "--where", "--json")
        assert where["address"] == cause["base"]["value"]


@pytest.mark.parametrize("name, location, complaint", [
    ("advect", "param:0@28", b"has 32 bytes, so no pointer starts at 28"),
    ("advect", "param:0", b"param:N@BYTE follows a pointer within it"),
    ("advect", "param:0.cells", b"members need a -G build"),
    ("advect", "param:0@x", b"is no location"),
    ("advect-debug", "param:field.rows", b"has no '.rows'"),
    ("advect-debug", "param:field.width", b"is no pointer"),
])
def test_places_in_a_parameter_that_hold_no_pointer(mistakes, name, location, complaint):
    assert complaint in run("mem", mistakes / f"{name}.cudref", location, status=2).stderr


def test_a_jump_by_a_value_that_the_dump_lacks_has_no_verdict(mistakes):
    assert summary_of(mistakes, "null-call")["cause"]["verdict"] == "null_pointer"
    assert summary_of(mistakes, "null-call.light")["cause"]["verdict"] is None


def test_a_tensor_map(mistakes):
    s = summary_of(mistakes, "descriptor-short")
    assert s["instruction"] == "@UP2 UTMALDG.2D [UR8], [UR6]"
    assert (s["access"], s["thread_basis"]) == ({"kind": "load", "size": None}, "warp")
    assert s["cause"]["tensor_map"] == {"location": "const:0:0x240", "dims": [64, 512],
                                        "strides": [2, 128], "box": [64, 64],
                                        "coordinates": [0, 448]}


def test_an_assert_gives_the_value_that_failed_it(sample):
    cause = lines("json", "--summary", sample("fault-assert"))[0]["cause"]
    assert cause["verdict"] == "failed_check"
    assert [(i["location"], i["value"]) for i in cause["inputs"]] == [("param:0+28", "99")]


@pytest.mark.parametrize("name", ["paged-table", "pipelined-short", "pipelined-short.light", "list",
                                  "descriptor-short", "expert-count", "advect-debug"])
def test_warps_that_did_not_fault_replay_to_their_registers_too(mistakes, name):
    program = BUILD / "tests/support/replay_warps"
    printed = subprocess.check_output([program, mistakes / f"{name}.cudref"])
    assert {line.split()[0] for line in printed.splitlines()} == {b"agrees"}


def altered(mistakes, name, change):
    sections = disassemble(run("pack", "-d", mistakes / f"{name}.cudref", "-o", "-").stdout)
    change(sections)
    return lines("json", "--summary", "-", input=assemble(sections))[0]


def test_a_replay_that_the_registers_contradict_is_not_believed(mistakes):
    def move_the_stack_pointers(sections):
        for index in find(sections, "regs"):
            sections[index].data = sections[index].data[:4] + bytes(4) + sections[index].data[8:]

    s = altered(mistakes, "paged-table", move_the_stack_pointers)
    assert (s["address"], s["cause"]) == (None, None)
    assert s["declined"] == "the replay does not match the recorded registers"


def fetch(offsets, table=TABLE, **options):
    """out[me] = *(int *)(table + offsets[me])"""
    load = cubin().matching("fetch", "LDG")[-1]
    data = struct.pack(f"<{len(offsets)}q", *offsets)
    memory = [Region(TABLE, bytes(4096)), Region(OFFSETS, data), Region(OUT, bytes(4096))]
    return summarise([launch(cubin(), "fetch", [table, OFFSETS, OUT], load, **options)], memory)


def offsets_with(count, at, value):
    return [value if n == at else 4 * (n % 32) for n in range(count)]


@pytest.mark.parametrize("exited", [False, True])
def test_a_bad_index_in_any_block(exited):
    s = fetch(offsets_with(256, 2 * 64 + 41, FAR), blocks=4, threads=64, block=(2, 0, 0), warp=1,
              exited=exited)
    assert (s["block"], s["thread"], number(s["address"])) == ([2, 0, 0], [41, 0, 0], TABLE + FAR)
    assert (s["address_basis"], s["cause"]["verdict"]) == ("replay", "bad_index")
    assert s["cause"]["inputs"][0]["location"] == f"param:1+{8 * 169}"


def test_a_store_that_the_warp_has_not_made_yet_overwrites_nothing():
    load, store = cubin().matching("fetch", "LDG")[-1], cubin().matching("fetch", "STG")[0]
    memory = [Region(TABLE, bytes(4096)),
              Region(OFFSETS, struct.pack("<32q", *offsets_with(32, 9, FAR)))]

    def address_if_stopped_at(stop):
        device = launch(cubin(), "fetch", [TABLE, OFFSETS, OFFSETS], load, stop=stop)
        return summarise([device], memory)["address"]

    assert number(address_if_stopped_at(store)) == TABLE + FAR
    assert address_if_stopped_at(cubin().matching("fetch", "EXIT")[0]) is None


def test_a_search_that_finds_nothing_names_no_thread():
    s = fetch(offsets_with(256, 0, 0), blocks=4, threads=64, exited=True)
    assert (s["thread"], s["address"]) == (None, None) and "had exited" in s["declined"]


def test_a_pointer_to_nowhere():
    cause = fetch(offsets_with(32, 0, 0), TABLE + 2**30)["cause"]
    assert (cause["verdict"], cause["base"]["captured"]) == ("bad_pointer", False)


def test_a_pointer_into_a_pool_is_not_bad_for_being_absent():
    s = fetch(offsets_with(32, 9, 2**26), POOL)
    assert (s["thread"][0], number(s["address"]), s["cause"]["verdict"]) == (9, POOL + 2**26, None)


def test_the_rest_of_a_page_that_the_dump_holds_in_part_cannot_fault():
    offsets = offsets_with(32, 9, 2**26)
    offsets[3] = OFFSETS + 1024 - TABLE
    s = fetch(offsets)
    assert (s["thread"][0], number(s["address"])) == (9, TABLE + 2**26)


def test_the_sentence_gives_what_is_added_to_the_index():
    words = [1] * 1024
    words[1] = 2**30
    s = summarise([launch(cubin(), "deep", [TABLE], cubin().matching("deep", "LDG")[-1])],
                  [Region(TABLE, struct.pack("<1024i", *words))])
    assert s["cause"]["text"] == ("loads from param:0 + 4 × (param:0[1] = 1073741824), plus 28 "
                                  "bytes; its neighbours are all 1")


def test_a_grid_whose_parameters_cannot_be_where_it_says_is_not_replayed():
    device = launch(cubin(), "fill", [0, 1, 1], cubin().matching("fill", "STG")[0])
    device.arch = (10, 0)
    s = summarise([device])
    assert s["cause"] is None and "a launch that fits the code" in s["declined"]


def test_a_copy_whose_other_address_may_be_the_bad_one_names_no_pointer():
    copy = cubin().matching("copies", "LDGSTS")[0]
    device = launch(cubin(), "copies", [TABLE, 16 + (32 << 32)], copy, exception=OUT_OF_RANGE)
    s = summarise([device])
    assert (s["address"], s["cause"]) == (None, None)


def test_lanes_in_two_spaces_give_no_range_and_are_not_called_unknown():
    store, in_shared = cubin().matching("atomics", r"^ST\.E")[0], 0x7F1000000420
    device = launch(cubin(), "atomics", [OUT] * 4 + [TABLE, 1], store, threads=2,
                    exception=OUT_OF_RANGE)
    s = summarise([device], [Region(TABLE, struct.pack("<2Q", OUT + 64, in_shared))])
    assert s["address_range"] is None and "one of several" in s["declined"]


def test_of_two_numbers_that_could_each_be_the_pointer_neither_is_named():
    assert fetch(offsets_with(32, 0, 0), table=0)["cause"]["base"] is None


def fill(stride, passes, regions, pointer=TABLE, stop=None):
    """for k < passes: p[threadIdx.x + k * stride] = k"""
    store = cubin().matching("fill", "STG")[0]
    device = launch(cubin(), "fill", [pointer, stride, passes], store, threads=4, stop=stop)
    return summarise([device], regions)


def test_a_null_pointer():
    assert fill(1, 1, None, pointer=0)["cause"]["verdict"] == "null_pointer"


def test_a_pass_that_the_warp_may_not_have_reached_is_only_part_of_a_range():
    s = fill(2**20, 3, None)
    assert (s["address"], s["cause"]["base"]["location"]) == (None, "param:0")
    assert list(map(number, s["address_range"])) == [TABLE, TABLE + 2**23 + 12]


def test_an_overrun_in_a_late_pass():
    s = fill(16, 100, [Region(TABLE, bytes(4096))], stop=cubin().matching("fill", "EXIT")[-1])
    assert (number(s["address"]), s["cause"]["verdict"]) == (TABLE + 4096, "overrun")


def test_a_pass_that_must_fault_is_preferred_to_an_earlier_one_that_is_absent():
    store, stop = cubin().matching("fill", "STG")[0], cubin().matching("fill", "EXIT")[-1]
    device = launch(cubin(), "fill", [OUT, 2**46, 2, TABLE], store, threads=4, stop=stop)
    assert number(summarise([device], [Region(TABLE, bytes(4096))])["address"]) == OUT + 2**48


def test_accesses_that_run_off_the_start_of_a_buffer_give_a_range():
    s = fill(-1024, 3, None, pointer=OUT, stop=cubin().matching("fill", "EXIT")[-1])
    assert s["address"] is None
    assert list(map(number, s["address_range"])) == [OUT - 8192, OUT + 12]


def test_a_kernel_that_runs_for_too_long():
    s = fill(0, 2**30, None, stop=cubin().matching("fill", "EXIT")[-1])
    assert "longer than a replay may take" in s["declined"]


@pytest.mark.parametrize("start", [0xFFFD40000000, 0x400040000000])
def test_addresses_of_a_grace_host(start):
    load = cubin().matching("fetch", "LDG")[-1]
    offsets = struct.pack("<32q", *offsets_with(32, 9, 2**32))
    s = summarise([launch(cubin(), "fetch", [start, start + 4096, start + 8192], load)],
                  [Region(start, bytes(4096) + offsets.ljust(8192, b"\0"))])
    assert (s["thread"][0], number(s["address"])) == (9, start + 2**32)
    assert (s["cause"]["base"]["location"], s["cause"]["verdict"]) == ("param:0", "bad_index")
