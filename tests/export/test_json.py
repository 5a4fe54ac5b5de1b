"""cudcore-json's tree and flat tables."""

import json
import struct

import pytest

from support.dump_builder import (CODE, ROW_SIZES, Block, Device, Grid, Lane, Module, Region,
                                  Section, Warp, assemble, build, build_sections, find)
from support.random_dumps import cubin
from support.tools import SAMPLES, lines, run, sweep, table, validate

TABLES = """sections regions devices contexts modules grids constbanks sms blocks warps lanes
    backtraces frames locals params stacks waits""".split()


@pytest.fixture
def built(tmp_path):
    def write(data):
        (tmp_path / "built").write_bytes(data)
        return tmp_path / "built"
    return write


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
def test_the_tree_fits_its_schema(sample, name):
    validate("tree", *lines("json", sample(name)))


@pytest.mark.parametrize("name", TABLES)
def test_tables_fit_their_schemas(sample, name):
    rows = table(name, sample("calls-debug"), sample("fault-assert"))
    assert rows
    validate(name, *rows)


def test_a_key_has_one_type_in_all_tables():
    types = {}
    for name in [*TABLES, "summary", "triage", "mem-where", "pack-list"]:
        for key, schema in json.loads(run("json", "--schema", name).stdout)["properties"].items():
            named = schema.get("type", "string")
            types.setdefault(key, set()).update([named] if isinstance(named, str) else named)
    assert {key for key, found in types.items() if len(found - {"null"}) > 1} == set()


def test_a_lane_is_named_by_ids_and_not_by_rows(sample):
    (lane,) = table("lanes", sample("fault-assert"))
    assert (lane["lane"], lane["thread"], lane["block"]) == (7, [7, 0, 0], [0, 0, 0])
    assert (lane["pc"], lane["exception"]) == ("0x00007f80277a0190", "warp_assert")
    assert len(lane["registers"]) == 30 and lane["predicates"][7] is True


def test_strings_and_flagged_fields(sample):
    (device,) = table("devices", sample("cluster"))
    assert (device["name"], device["arch"], device["sm_count"]) == ("NVIDIA H200", "sm_90", 132)
    (sm,) = [sm for sm in table("sms", sample("cluster")) if sm["exception"]]
    assert sm["exception"] == "cluster_out_of_range_address" and sm["exception_message"]
    assert (sm["cluster_target"], sm["error_pc"]) == ([2, 1, 0], None)


def test_frames_have_functions_and_lines(sample):
    frames = [row for row in table("frames", sample("calls-debug")) if row["lane"] == 5]
    assert [(row["frame"], row["function"], row["line"]) for row in frames] == [
        (0, "solver::load", 15), (1, "solver::blend<8>", 23), (2, "solver::relax", 28),
        (3, "solver::step", 36)]
    calls = [row for row in table("backtraces", sample("calls-debug")) if row["lane"] == 5]
    assert [row["return_address"] for row in calls] == [row["pc"] for row in frames[1:]]
    (tree,) = lines("json", sample("calls-debug"))
    assert tree["devices"][0]["grids"][0]["kernel"] == "solver::step"
    lane = tree["devices"][0]["sms"][frames[0]["sm"]]["blocks"][0]["warps"][0]["lanes"][5]
    assert lane["frames"] == [{key: row[key] for key in lane["frames"][0]} for row in frames]


def test_the_tree_and_the_tables_agree(sample):
    (tree,) = lines("json", sample("hang-stuck"))
    nested = [(sm["sm"], warp["warp"], lane["thread"], lane["registers"])
              for sm in tree["devices"][0]["sms"] for block in sm["blocks"]
              for warp in block["warps"] for lane in warp["lanes"]]
    flat = [(r["sm"], r["warp"], r["thread"], r["registers"])
            for r in table("lanes", sample("hang-stuck"))]
    assert nested == flat and len(flat) == 288


@pytest.mark.parametrize("driver", ROW_SIZES)
def test_every_driver_gives_the_fields_that_it_has(built, driver):
    path = built(build(driver=driver))
    (tree,) = lines("json", path)
    validate("tree", tree)
    device = tree["devices"][0]
    sm, grid = device["sms"][1], device["grids"][0]
    warp = sm["blocks"][0]["warps"][0]
    lane = warp["lanes"][1]
    assert device["name"] == "Built GPU"
    assert (lane["thread"], grid["block_dim"]) == ([1, 0, 0], [32, 1, 1])
    for value, since, expected in [
        (device["uniform_registers_per_warp"], 400, 63), (warp["register_count"], 525, 16),
        (grid["cluster_dim"], 525, [0, 0, 0]), (sm["error_pc_valid"], 555, False),
        (tree["metadata"]["driver_major"], 565, driver), (warp["shared_size"], 570, 0),
        (lane["thread_state"], 575, "ready"), (warp["barrier_scope"], 590, "block"),
        (lane["rpc_high"], 615, 0x616), (lane["extra"], 999, "ee" * 16),
    ]:
        assert value == (expected if driver >= since else None)
    assert len(tree["notes"]) == (6 if driver == 999 else 0)


def test_novelties_are_reported_and_never_refused(built):
    sections = build_sections([Device(sms=[[Block(warps=[Warp(lanes=[Lane(exception=77)])])]])],
                              driver=999)
    sections.insert(-2, Section(".cudbg.new", 0x80000040, b"new", link=12345))
    path = built(assemble(sections))
    result = run("json", "--table", "lanes", path)
    assert json.loads(result.stdout)["exception"] == "unknown_77"
    assert b"type 0x80000040" in result.stderr and b"lntbl rows have 80 bytes" in result.stderr
    assert run("json", "-q", path).stderr == b""
    assert [row["size"] for row in table("sections", path) if row["kind"] == "unknown"] == [3]


def test_two_gpus_two_contexts_and_managed_memory(built):
    second = Device(5, "Second", contexts=[[Module()], [Module(), Module()]],
                    grids=[Grid(-5, context=1, module=1)], sms=[[Block(-5, (3, 2, 1))]])
    path = built(build([Device(), second], [Region(0x9000, b"b" * 8, True), Region(0x1000, b"a")]))
    assert [(r["device"], r["module_row"]) for r in table("modules", path)] == [
        (0, 0), (5, 0), (5, 0), (5, 1)]
    assert [(r["device"], r["grid"], r["block"]) for r in table("lanes", path)][-1] == (
        5, -5, [3, 2, 1])
    assert [(r["kind"], r["size"]) for r in table("regions", path)] == [
        ("managed", 8), ("global", 1)]


def test_the_tree_follows_links_whatever_the_order(built):
    sections = build_sections()
    expected = table("lanes", built(assemble(sections)))
    last = len(sections) - 3
    for section in sections:
        section.link = section.link and last + 1 - section.link
    sections[1:last + 1] = reversed(sections[1:last + 1])
    assert table("lanes", built(assemble(sections))) == expected


def test_extended_section_numbering(built):
    warps = [Warp(n, [Lane(lane, registers=[n]) for lane in range(32)]) for n in range(700)]
    rows = table("warps", built(build([Device(sms=[[Block(warps=warps)]])])))
    assert [row["warp"] for row in rows] == list(range(700))
    assert rows[-1]["uniform_predicates"] == [False] * 7 + [True]


def test_offsets_past_4_gib(built, tmp_path):
    small, shift = build(), 5 << 30
    (start,) = struct.unpack_from("<Q", small, 40)
    moved = bytearray(small)
    for at in [40, *range(start + 64 + 24, len(small), 64)]:
        struct.pack_into("<Q", moved, at, struct.unpack_from("<Q", small, at)[0] + shift)
    expected = table("lanes", built(small))
    with open(tmp_path / "built", "wb") as out:
        out.write(moved[:64])
        out.seek(64 + shift)
        out.write(moved[64:])
    assert table("lanes", tmp_path / "built") == expected


def test_the_newest_exception_has_its_name():
    dump = build([Device(sm_faults={0: (36, 0)})])
    assert table("sms", "-", input=dump)[0]["exception"] == "tma_syscall"


def test_a_missing_section_is_null_and_not_empty(built):
    sections = build_sections()
    sections[find(sections, "regs")[0]] = Section()
    assert [lane["registers"] for lane in table("lanes", built(assemble(sections)))] == [
        None, list(range(14))]


def test_one_bad_operand_does_not_stop_the_others(sample):
    result = run("json", "--table", "devices", "nowhere", sample("hang-idle"), status=2)
    assert result.stderr == b"cudcore-json: nowhere: cannot open: No such file or directory\n"
    assert len(result.stdout.splitlines()) == 1


@pytest.mark.parametrize("symbol, short, library", [
    ("_ZN2at6native4fillIfEEvPT_", "at::native::fill<float>", "pytorch"), ("mine", "mine", None)])
def test_grids_name_their_kernels_as_the_summary_does(built, symbol, short, library):
    dump = built(build([Device(contexts=[[Module(cubin(symbol, CODE))]])]))
    for row in *table("grids", dump), *lines("json", "--summary", dump):
        assert (row["kernel_short"], row["library"]) == (short, library)


@pytest.mark.parametrize("name", ["lanes", "frames"])
def test_a_block_or_a_thread_can_be_chosen(sample, name):
    dump = sample("scatter-run1")
    rows = [row for row in table(name, dump) if row["block"] == [1, 0, 0]]
    assert rows and table(name, dump, "--block", 1) == rows
    assert table(name, dump, "--thread", 5) == [row for row in rows if row["thread"] == [5, 0, 0]]
