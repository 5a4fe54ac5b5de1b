"""The kinds of mistake that public reports describe, and the evidence that tells them apart."""

import struct
import tempfile

import pytest

from support.buffer_files import write_buffers
from support.cubins import cubin, summarise
from support.dump_builder import Region, assemble, disassemble, find
from support.injection import each_failure, startup_allocations
from support.launch_dumps import BUFFER, launch
from support.tools import CORPUS, TESTDATA, lines, run, sweep
from support.truths import declines, extracted, judge_folder, number

REPORTED = TESTDATA / "reported"
TABLE, OFFSETS, OUT = BUFFER, BUFFER + 0x10000, BUFFER + 0x20000
SM_ROW, LANE_ROW = 48, 56


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """The path of a dump of one of the archives in testdata/, or of reported/."""
    folder = tmp_path_factory.mktemp("verdicts")
    paths = {path.stem: path for name in ("mistakes", "pitfalls", "decoys")
             for path in extracted(name, folder).glob("*.cudref")}
    return lambda name: paths.get(name, REPORTED / f"{name}.nvcudmp.zst")


def cause_of(path, *options):
    return lines("json", "--summary", path, *options)[0]["cause"]


def summary_after(path, change):
    sections = disassemble(run("pack", "-d", path, "-o", "-").stdout)
    change(sections)
    with tempfile.NamedTemporaryFile() as file:
        file.write(assemble(sections))
        file.flush()
        return lines("json", "--summary", file.name)[0]


def patch_rows(sections, kind, size, offset, change):
    """Passes one 32-bit field of each row of each table of this kind through `change`."""
    for section in map(sections.__getitem__, find(sections, kind)):
        data = bytearray(section.data)
        for at in range(offset, len(data), size):
            struct.pack_into("<I", data, at, change(*struct.unpack_from("<I", data, at)))
        section.data = bytes(data)


def test_the_reported_mistakes():
    assert declines(judge_folder(REPORTED, ".nvcudmp.zst")) == {}


@pytest.mark.needs("corpus")
def test_the_reported_mistakes_of_the_corpus():
    assert declines(judge_folder(CORPUS / "reports", ".nvcudmp.zst")) == {}


def test_the_pitfalls(dump):
    assert declines(judge_folder(dump("attend").parent)) == {
        "copy_rows": ["address", "value"],  # the load overwrote every register that showed them
        "copy_rows.light": ["address", "value"],
        "last_token.light": ["text", "value"],
        "read_window.light": ["verdict"],  # freed, but first read far from its start
        "total.light": ["verdict"],
        "total-freed.light": ["verdict"],  # the warp ran on round its loop
        "upload-one-page.light": ["verdict"],  # as if freed, but the first block got data
    }


def test_the_decoys(dump):
    assert declines(judge_folder(dump("lora").parent)) == {
        "diffs-short.light": ["verdict"],
        "fill.light": ["address", "verdict"],
        "penalty.light": ["verdict"],
        "reshape_cache.light": ["address", "verdict"],
        "two_index.light": ["address"],
    }


@pytest.mark.parametrize("name, text", [
    ("paged.light", "loads from param:1 + 4096 × -2238026, element 17 of param:2"),
    ("fill.light", "stores to param:0 at an unknown offset; either the pointer is stale or wrong, "
                   "or the buffer is too short; a dump with global memory would tell which"),
    ("page-overflow/light", "loads from param:0 - 4276846592; 7800 × 276480 overflowed 32 bits: in "
                            "64 bits the offset is 4313088000"),
    ("nan-argmax/light", "stores to param:0 + 4 × 2147483647 (INT_MAX), an index that the kernel "
                         "computed, plus 1280 bytes"),
    ("padding-map/full", "param:1[2] = -1 (padding) led to a read outside a buffer; as a result, "
                         "the thread loads from param:0 + 16384 × 1048576000 (the bits of the "
                         "float 0.25), a value read from 0x7f4a87e003fc"),
    ("pdl-early-load/full", "loads from param:0 + 512 × (param:1[2] = 1064967168, the bits of the "
                            "float 0.97699); the thread read 1064967168, but memory now holds 17: "
                            "look for a race"),
    ("floats-as-index/full", "loads from param:0 + 4 × (param:1[64] = 1009869564, the bits of the "
                             "float 0.0108268); 21 of the warp's 32 lanes are bad; 20 of its 64 "
                             "neighbours in memory are bad too"),
    ("copy_rows", "loads from param:0 + 1024 × an unknown value read through param:1; memory no "
                  "longer holds what the warp read"),
    ("upload.light", "loads from param:0 + 37888; that is past the end of the memory that the "
                     "pointer points into; other blocks used the pointer without a fault"),
    ("read_window.light", "loads from param:0 + 50331776; either the pointer is stale or wrong, or "
                          "the buffer is too short; a dump with global memory, or a buffers file, "
                          "would tell which"),
])
def test_the_sentence(dump, name, text):
    assert cause_of(dump(name))["text"] == text


def test_the_first_bad_value_of_a_chain_comes_first(dump):
    inputs = cause_of(dump("padding-map/full"))["inputs"]
    assert [(i["value"], i["looks_like"]) for i in inputs] == [("-1", "padding"),
                                                               ("1048576000", "float")]


def test_a_valid_index_that_overflows_looks_like_nothing(dump):
    (page,) = cause_of(dump("page-overflow/full"))["inputs"]
    assert (page["value"], page["looks_like"], page["now"]) == ("7800", None, None)


@pytest.mark.parametrize("value, likeness", [
    (2**31 - 1, "limit"), (2**63 - 1 - 2**32, None), (-2**31, "limit"),
    (0x7F7F7F7F7F7F7F7F, "fill"), (0xDEADBEEFDEADBEEF - 2**64, "fill"),
    (0x3F8000003E99999A, "float"), (0x400921FB54442D18, "float"), (2**62, None), (10**12, None),
])
def test_what_a_value_looks_like(value, likeness):
    offsets = struct.pack("<32q", *[0] * 9, value, *[0] * 22)
    device = launch(cubin(), "fetch", [TABLE, OFFSETS, OUT], cubin().matching("fetch", "LDG")[-1])
    cause = summarise([device], [Region(TABLE, bytes(4096)), Region(OFFSETS, offsets)])["cause"]
    assert [(i["value"], i["looks_like"]) for i in cause["inputs"]] == [(str(value), likeness)]


def overwrite(address, data):
    def change(sections):
        for section in sections:
            at = address - section.address
            if section.name.startswith(".cudbg.global") and 0 <= at < len(section.data):
                section.data = section.data[:at] + data + section.data[at + len(data):]
    return change


def with_index_overwritten(path):
    given = cause_of(path)["inputs"][0]
    three = (3).to_bytes(given["size"], "little")
    return given, summary_after(path, overwrite(number(given["address"]), three))["cause"]


@pytest.mark.parametrize("name", ["advect", "advect-debug", "managed", "built-lookup-sm120"])
def test_an_index_that_changed_after_a_real_thread_read_it(dump, name):
    given, cause = with_index_overwritten(dump(name))
    assert (cause["verdict"], cause["inputs"][0]) == ("bad_index", {**given, "now": "3"})
    assert f"read {given['value']}, but memory now holds 3" in cause["text"]


def test_a_change_that_the_kernel_may_have_made_is_no_race(dump):
    given, cause = with_index_overwritten(dump("expert-count"))
    assert cause["inputs"][0] == given and "now holds" not in cause["text"]


@pytest.mark.parametrize("name", sweep(["paged-table", "list", "slot-mapping"], quick=2))
def test_a_change_that_no_register_shows_does_not_lose_the_cause(dump, name):
    before, (_, after) = cause_of(dump(name)), with_index_overwritten(dump(name))
    assert (after["verdict"], after["base"]["value"], after["inputs"]) == (
        before["verdict"], before["base"]["value"], [])


@pytest.mark.parametrize("name", ["upload.light", "descriptor-short.light"])
def test_blocks_do_not_count_as_finished_if_the_dump_lacks_an_sm(dump, name):
    def claim_another_sm(sections):
        patch_rows(sections, "devtbl", 88, 36, lambda count: count + 1)

    assert cause_of(dump(name))["verdict"] == "overrun"
    cause = summary_after(dump(name), claim_another_sm)["cause"]
    assert (cause["verdict"], cause["alternatives"]) == (None, ["bad_pointer", "overrun"])


@pytest.mark.parametrize("name", ["upload", "pipelined-short"])
def test_a_pointer_that_others_used_is_not_bad_for_being_absent(dump, name):
    before = lines("json", "--summary", dump(name))[0]
    pointer = number(before["cause"]["base"]["value"])

    def leave_its_memory_out(sections):
        for section in map(sections.__getitem__, find(sections, "global")):
            if 0 <= pointer - section.address < len(section.data):
                section.address -= 1 << 40

    after = summary_after(dump(name), leave_its_memory_out)
    assert (after["cause"]["verdict"], after["cause"]["base"]["captured"]) == ("overrun", False)
    assert number(after["address"]) >= number(before["address"])


def buffer(address, size, freed=False):
    return {"name": "x", "address": hex(address), "size": size,
            "freed_at": "job.py:9" if freed else None}


@pytest.mark.parametrize("name, size, freed, verdict", [
    ("read_window.light", 64 << 20, True, "bad_pointer"),
    ("read_window.light", 1 << 20, False, "overrun"),
    ("read_window.light", 1 << 20, True, None),  # an allocator may keep what is freed
    ("read_window.light", 64 << 20, False, None),  # the file is out of date
    ("page-overflow/light", 5 << 30, False, "overflow"),
    ("page-overflow/light", 1 << 30, False, "bad_index"),
    ("upload-freed.light", 4096, False, "overrun"),
])
def test_a_buffers_file_settles_the_verdict(dump, tmp_path, name, size, freed, verdict):
    pointer = number(cause_of(dump(name))["base"]["value"])
    path = write_buffers(tmp_path / "buffers.jsonl", buffer(pointer, size, freed))
    cause = cause_of(dump(name), "--buffers", path)
    assert (cause["verdict"], bool(cause["alternatives"])) == (verdict, not verdict)


def with_exception(path, exception):
    def change(sections):
        patch_rows(sections, "smtbl", SM_ROW, 8, lambda old: old and exception)
        patch_rows(sections, "lntbl", LANE_ROW, 32, lambda old: old and exception)

    return summary_after(path, change)


def test_exception_10_is_an_illegal_address(dump):
    summary = with_exception(dump("managed"), 10)
    assert summary["exception"] == "device_illegal_address"
    assert summary["cause"] == cause_of(dump("managed"))


def test_a_real_stack_overflow(sample):
    assert cause_of(sample("fault-recurse"))["verdict"] == "stack_overflow"


@pytest.mark.parametrize("exception", [2, 3, 9, 35])
def test_the_exceptions_that_name_a_stack_overflow(dump, exception):
    assert with_exception(dump("depths.light"), exception)["cause"]["verdict"] == "stack_overflow"


@pytest.mark.parametrize("name", ["calls-debug", "calls-opt"])
def test_an_address_that_comes_from_no_pointer_still_has_a_cause(sample, name):
    assert cause_of(sample(name))["text"] == ("loads from 0x1014, which could not be traced to a "
                                              "pointer")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["descriptor-short.light", "pdl-early-load/full",
                                  "candidates/light"])
def test_a_failed_allocation_changes_no_verdict(dump, name):
    words = "json", "--summary", "-T1", dump(name)
    expected = run(*words).stdout
    for result in each_failure("alloc", *words, first=startup_allocations(), step=7):
        assert result.stdout == expected or (result.returncode == 2 and b"memory" in result.stderr)
