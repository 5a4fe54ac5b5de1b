"""Dumps that were cut short give what their bytes prove, and nothing that the whole contradicts."""

import gzip
import os
import struct
import subprocess
from collections import defaultdict
from random import Random

import pytest

from support.dump_builder import (CODE, HEADER, Block, Device, Lane, Module, Region, Section, Warp,
                                  assemble, build, build_sections, disassemble, find)
from support.random_dumps import DRIVERS, cubin, random_dump
from support.tools import SAMPLES, lines, run, sweep, table, validate

SEEDS = sweep(range(int(os.environ.get("CUDCORE_SEEDS", len(DRIVERS)))), quick=3)
CUTS = int(os.environ.get("CUDCORE_SEEDS", 12))
KEYS = {
    "devices": ["device"],
    "contexts": ["device", "context"],
    "modules": ["device", "context", "module"],
    "grids": ["device", "grid"],
    "constbanks": ["device", "grid", "bank"],
    "sms": ["device", "sm"],
    "blocks": ["device", "grid", "block"],
    "warps": ["device", "grid", "block", "warp"],
    "lanes": ["device", "grid", "block", "warp", "lane"],
    "sections": ["offset", "kind"],
}
# What describes the file or the table that was rebuilt, not the GPU; a table may be cut short.
INCIDENTAL = {"dump", "status", "section", "link", "info", "size", "row_size", "path", "extra"}


def table_offset(dump):
    return struct.unpack_from("<Q", dump, 40)[0]


def write(path, data):
    path.write_bytes(data)
    return path


def facts(row):
    return {key: value for key, value in row.items() if key not in INCIDENTAL and value is not None}


def check_section(row, whole):
    partial = row["row_size"] or row["kind"] == "strtab"
    assert row["size"] <= whole["size"] if partial else row["size"] == whole["size"], row
    assert row["path"] == whole["path"] or "/sm-unknown" in row["path"]


def check_prefixes(path, cuts, folder):
    dump = path.read_bytes()
    paths = [write(folder / f"cut{size}", dump[:size]) for size in cuts]
    for name, keys in KEYS.items():
        rows = defaultdict(list)
        for row in table(name, path, *paths, status=2):
            if name != "sections" or row["size"] and row["section"]:
                rows[str([row[key] for key in keys])].append(row)
        for whole, *saved in rows.values():
            assert whole["status"] == "ok", (name, whole)
            for row in saved:
                assert row["status"] == "truncated"
                assert facts(row) == {key: whole[key] for key in facts(row)}, row["dump"]
                if name == "sections":
                    check_section(row, whole)


def extents(path, status):
    return {(row["kind"], row["offset"], row["size"], row["path"])
            for row in table("sections", path, status=status)
            if row["size"] and row["kind"] not in ("global", "managed")}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_prefix_of_a_built_dump_is_contradicted(seed, tmp_path):
    dump = random_dump(seed)
    cuts = Random(seed).sample(range(64, len(dump)), 24)
    check_prefixes(write(tmp_path / "whole", dump), cuts, tmp_path)


@pytest.mark.parametrize("name", ["scatter-light", "calls-opt", "cluster"])
def test_no_prefix_of_a_real_dump_is_contradicted(name, sample, tmp_path):
    dump = sample(name).read_bytes()
    start = table_offset(dump) - sum(
        len(section.data) for section in disassemble(dump) if ".global" not in section.name)
    check_prefixes(sample(name), Random(name).sample(range(start, len(dump)), 10), tmp_path)


@pytest.mark.parametrize("name", ["cluster", "fault-assert", "fault-shared"])
def test_a_warp_whose_sm_is_unknown_is_not_counted_again_for_that_sm(name, sample, tmp_path):
    dump = sample(name).read_bytes()
    strings = sum(len(section.data) for section in disassemble(dump)[-3:])
    cut = write(tmp_path / "cut", dump[:table_offset(dump) - strings])
    whole, saved = lines("json", "--summary", sample(name), cut, status=2)
    assert saved["faulting_warps"] == whole["faulting_warps"] == 1


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
def test_every_section_is_found_without_the_section_table(name, sample, tmp_path):
    dump = sample(name).read_bytes()
    cut = write(tmp_path / "cut", dump[:table_offset(dump)])
    assert extents(cut, 2) == extents(sample(name), 0)


@pytest.mark.parametrize("driver", [400, 580])
def test_registers_that_look_like_a_warp_are_registers(driver, tmp_path):
    """A lane's last words spell a warp of lane 0 alone, just before a true table."""
    def block(index):
        registers = [0] * 9 + [1, 1, 0, 0, 0]
        lanes = [Lane(n, (n, 0, 0), registers=registers, predicates=[0, 0, 0, 1, 1, 0, 0, 1])
                 for n in range(4)]
        return Block(index=(index, 0, 0), warps=[Warp(lanes=lanes)])

    dump = build([Device(sms=[[], [], [], [block(0), block(1)]])], driver=driver)
    cut = write(tmp_path / "cut", dump[:table_offset(dump)])
    assert extents(cut, 2) == extents(write(tmp_path / "whole", dump), 0)


@pytest.mark.parametrize("seed", [*SEEDS, 131])
def test_every_lane_is_found_whatever_the_driver(seed, tmp_path):
    dump = random_dump(seed)
    whole = table("lanes", write(tmp_path / "whole", dump))
    saved = table("lanes", write(tmp_path / "cut", dump[:table_offset(dump)]), status=2)
    assert len(saved) == len(whole)
    for found, row in zip(saved, whole):
        # Before r570, nothing need say where one block ends and the next one's memory starts.
        excused = found["registers"] is None and DRIVERS[seed % len(DRIVERS)] < 570
        assert facts(found) == {key: row[key] for key in facts(found if excused else row)}


def test_any_number_of_surviving_headers_gives_the_same_sections(tmp_path):
    dump = random_dump(8)
    whole = write(tmp_path / "whole", dump)
    for size in range(table_offset(dump), len(dump), 7 * HEADER.size + 3):
        assert extents(write(tmp_path / "cut", dump[:size]), 2) == extents(whole, 0)


def test_surviving_headers_give_memory_its_address(sample, tmp_path):
    dump = sample("scatter-run1").read_bytes()
    cut = write(tmp_path / "cut", dump[:table_offset(dump) + 3 * HEADER.size])
    first, second, *_ = table("regions", sample("scatter-run1"))
    assert list(map(facts, table("regions", cut, status=2))) == [facts(first), facts(second)]
    assert "global/unplaced.bin" in [row["path"] for row in table("sections", cut, status=2)]


def test_memory_alone_is_one_image_of_unknown_address(sample, tmp_path):
    cut = write(tmp_path / "cut", sample("scatter-run1").read_bytes()[:3_000_001])
    run("split", cut, "-o", tmp_path / "split", status=2)
    assert (tmp_path / "split/global/unplaced.bin").read_bytes() == cut.read_bytes()[64:]
    (row,) = table("sections", cut, status=2)
    assert row["address"] is None


def test_a_copy_of_a_device_row_in_memory_is_memory(tmp_path):
    sections = build_sections()
    row = sections[find(sections, "devtbl")[0]].data
    dump = build(regions=[Region(0x10000, row + bytes(8192))])
    assert table("devices", write(tmp_path / "cut", dump[:8000]), status=2) == []


def test_blocks_of_an_unknown_sm_say_so(sample, tmp_path):
    dump = sample("scatter-light").read_bytes()
    cut = write(tmp_path / "cut", dump[:dump.rindex(b"\0sm_90\0")])
    assert [row["sm"] for row in table("blocks", cut, status=2)] == [126, None]
    assert [row["sm"] for row in table("sms", cut, status=2)] == list(range(132))
    assert b"dev0/sm-unknown0/cta0/wptbl.bin" in run("split", "--list", cut, status=2).stdout
    validate("lanes", *table("lanes", cut, status=2)[::16])
    validate("tree", *lines("json", cut, status=2))


def test_a_later_driver_gives_its_code_and_no_guesses(tmp_path):
    dump = build([Device(contexts=[[Module(cubin("k", 0x7F0000100000))]])], driver=999)
    cut = write(tmp_path / "cut", dump[:table_offset(dump)])
    assert len(table("modules", cut, status=2)) == 1
    check_prefixes(write(tmp_path / "whole", dump), [table_offset(dump)], tmp_path)


@pytest.mark.slow
def test_more_headers_than_fit_in_memory(tmp_path):
    warp = Warp(lanes=[Lane(n, (n, 0, 0), registers=[n, 7]) for n in range(32)])
    dump = build([Device(sms=[[], *[[Block(warps=[warp] * 64)]] * 34])])
    saved = table("warps", write(tmp_path / "cut", dump[:table_offset(dump)]), status=2)
    assert [row["sm"] for row in saved] == [sm for sm in range(1, 35) for _ in range(64)]


@pytest.mark.parametrize("form", ["gzip", "zstd"])
def test_a_cut_compressed_stream(form, sample, tmp_path):
    sections = disassemble(sample("scatter-light").read_bytes())
    sections.insert(-2, Section(".noise", 1, Random(0).randbytes(400_000)))
    dump = assemble(sections)
    packed = gzip.compress(dump) if form == "gzip" else subprocess.run(
        ["zstd", "-c"], input=dump, stdout=subprocess.PIPE, check=True).stdout
    (document,) = lines("json", "-", input=packed[:len(packed) // 2], status=2)
    assert document["status"] == "truncated" and f"of {len(dump)} bytes" in document["error"]
    assert [sm["sm"] for sm in document["devices"][0]["sms"] if sm["exception"]] == [126]


@pytest.mark.parametrize("field, value", [(40, bytes(8)), (58, b"\x28\0")])
def test_a_header_that_lost_its_table_is_damage(field, value, sample, tmp_path):
    dump = sample("scatter-light").read_bytes()
    broken = write(tmp_path / "broken", dump[:field] + value + dump[field + len(value):])
    lanes = table("lanes", broken, status=2)
    assert {row["status"] for row in lanes} == {"damaged"}
    assert list(map(facts, lanes)) == list(map(facts, table("lanes", sample("scatter-light"))))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_crash_is_the_same_without_the_section_table(name, sample, tmp_path):
    dump = sample(name).read_bytes()
    cut = write(tmp_path / "cut", dump[:table_offset(dump)])
    whole, saved = lines("json", "--summary", sample(name), cut, status=2)
    validate("summary", saved)
    assert saved["error"].endswith(f" {len(dump) - table_offset(dump)} are missing")
    if name == "stall-grid":  # only bank 0 has the size of a cooperative launch
        whole["grid_dim"] = None
    # These can rest on memory, whose addresses are lost.
    for key in whole.keys() - {"dump", "status", "error", "address", "address_space", "thread",
                               "thread_basis", "assert", "address_basis", "declined", "cause"}:
        assert saved[key] == whole[key], key
    if saved["cause"]:
        less, all_of_it = saved["cause"], whole["cause"]
        assert less["verdict"] in (None, all_of_it["verdict"])
        assert not less["base"] or less["base"]["value"] == all_of_it["base"]["value"]
        assert [each for each in less["inputs"] if each not in all_of_it["inputs"]] == []


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
def test_no_summary_of_a_prefix_is_contradicted(name, sample, tmp_path):
    dump = sample(name).read_bytes()
    (devices,) = [row for row in table("sections", sample(name)) if row["kind"] == "devtbl"]
    cuts = Random(name).sample(range(devices["offset"], len(dump)), CUTS)
    (whole,) = lines("json", "--summary", sample(name))
    cut = write(tmp_path / "cut", dump)
    for size in sorted(cuts, reverse=True):
        os.truncate(cut, size)
        (saved,) = lines("json", "--summary", cut, status=2)
        assert saved["status"] == "truncated"
        if saved["kind"] == "unknown":
            assert saved["exception"] is None
            continue
        for key in "kind exception kernel grid_dim pc block address assert gpu arch time".split():
            assert saved[key] in (None, whole[key]), (size, key)
        assert saved["frames"] == whole["frames"][:len(saved["frames"])], size
        assert set(saved["omitted"]) <= set(whole["omitted"]), size
        if saved["thread_basis"] in ("recorded", "inferred"):
            assert saved["thread"] == whole["thread"], size


def test_a_job_killed_while_the_driver_wrote(corpus):
    (summary,) = lines("json", "--summary", corpus("busy-killed"), status=2)
    assert summary["status"] == "truncated"
    assert "at least 512514282 are missing" in summary["error"]
    assert (summary["exception"], summary["kernel"]) == ("warp_illegal_address", "saturate")
    frame = summary["frames"][0]
    assert (os.path.basename(frame["file"]), frame["line"]) == ("busy.cu", 13)


def test_metadata_without_a_driver_version_is_salvaged():
    sections = build_sections([Device(contexts=[[Module(cubin("k", CODE))]])], flags=2)
    (index,) = find(sections, "meta")
    sections[index].data = sections[index].data[:8] + bytes(8) + sections[index].data[16:]
    dump = assemble(sections)
    (tree,) = lines("json", "-", input=dump[:table_offset(dump)], status=2)
    assert tree["metadata"] == lines("json", "-", input=dump)[0]["metadata"]
    assert (tree["metadata"]["driver_major"], tree["metadata"]["flags"]) == (0, 2)
