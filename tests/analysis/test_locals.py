"""The table `locals`, judged by the programs' source, and by cuda-gdb where that is right."""

import json
import re
import struct
import subprocess

import pytest

from support.cubins import cubin
from support.dump_builder import Lane, Warp, assemble, build, disassemble, find
from support.needs import need
from support.tools import CORPUS, TESTDATA, lines, run, table, validate

THREADS, STRIDE = 96, 16  # of trials.cu


def values(dump, *options, **more):
    rows = table("locals", dump, *options, **more)
    validate("locals", *rows)
    return {(row["frame"], row["name"]): row["value"] for row in rows}


def address(number):
    return f"0x{number:016x}"


def listed(numbers):
    return "{" + ", ".join(map(str, numbers)) + "}"


@pytest.fixture
def wild():
    need("corpus")
    return lambda name: CORPUS / "wild" / f"{name}.cudref"


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """Each -G trial's name, with its dump and its truth."""
    folder = tmp_path_factory.mktemp("trials")
    subprocess.run(["tar", "-C", folder, "--zstd", "-xf", TESTDATA / "trials.tar.zst"], check=True)
    return {path.name.split(".")[0]: (path, json.loads(path.with_suffix(".json").read_text()))
            for path in folder.glob("trials/debug/full/*.cudref")}


def test_every_frame_of_three_real_calls(sample):
    rows = table("locals", sample("calls-debug"))
    assert {tuple(row["thread"]) for row in rows} == {(5, 0, 0)}
    bad, params = address(0x1000), "{steps = 7, scale = 0.125}"
    assert [tuple(row[key] for key in ("frame", "function", "type", "name", "value"))
            for row in rows] == [
        (0, "solver::load", "const float *", "p", bad),
        (0, "solver::load", "int", "i", "5"),
        (1, "solver::blend<8>", "const float *", "p", bad),
        (1, "solver::blend<8>", "int", "i", "5"),
        (1, "solver::blend<8>", "volatile unsigned int[8]", "scratch",
         listed(range(0xABCD0000, 0xABCD0008))),
        (2, "solver::relax", "const float *", "p", None),  # nvcc's location would give `bad`
        (2, "solver::relax", "int", "i", "5"),
        (2, "solver::relax", "Params", "params", params),
        (3, "solver::step", "float *", "field", "0x00007fd70be00000"),
        (3, "solver::step", "Params", "params", params),
        (3, "solver::step", "unsigned int[32]", "tile", listed(range(0x5A000000, 0x5A000020))),
    ]


def test_another_thread(sample):
    found = values(sample("calls-debug"), "--block", 0, "--thread", "9,0")
    assert (found[0, "p"], found[0, "i"]) == (found[3, "field"], "9")
    result = run("json", "--table", "locals", "--thread", 32, sample("calls-debug"), status=2)
    assert b"thread (32,0,0) was not captured" in result.stderr
    assert b"go with --table lanes" in run("json", "--thread", 1, "-", status=2).stderr


def test_without_local_and_shared_memory_only_registers_and_parameters_remain(sample):
    whole = values(sample("calls-debug"))
    dump = run("strip", sample("calls-debug"), "--drop", "local,shared", "-o", "-").stdout
    left = {key: value for key, value in values("-", input=dump).items() if value}
    assert left.items() <= whole.items()
    assert {(0, "p"), (3, "field")} <= left.keys()
    assert not left.keys() & {(1, "scratch"), (2, "i"), (3, "tile")}


def test_a_stack_that_contradicts_the_backtrace_gives_the_callers_nothing(sample):
    sections = disassemble(sample("calls-debug").read_bytes())
    for index in find(sections, "local"):
        sections[index].data = b"\x55" * len(sections[index].data)
    found = values("-", input=assemble(sections))
    assert (found[0, "i"], found[2, "i"], found[2, "params"]) == ("5", None, None)


@pytest.mark.parametrize("name, note", [("calls-opt", b"-G build"), ("hang-idle", b"no thread")])
def test_no_rows_come_with_a_reason(sample, name, note):
    result = run("json", "--table", "locals", sample(name))
    assert not result.stdout and note in result.stderr


def test_inlined_calls_have_their_own_variables():
    code = cubin("kernels-debug")
    load = code.matching("deep", r"LD\.E")[-1]
    dump = build([code.device("deep", [Warp(lanes=[Lane(pc=load.pc, registers=[7] * 40)])])])
    rows = table("locals", "-", input=dump)
    assert [(row["frame"], row["function"], row["name"]) for row in rows] == [
        (0, "inner", "p"), (0, "inner", "i"), (1, "middle", "p"), (1, "middle", "i"),
        (1, "middle", "first"), (2, "outer", "p"), (2, "outer", "i"), (3, "outermost<2>", "p"),
        (4, "deep", "p")]
    assert rows[1]["value"] == "7"


def test_a_loops_variable_exists_only_in_the_loop_and_is_lost_after_a_store_in_it():
    code = cubin("kernels-debug")
    store, end = code.matching("fill", r"ST\.E")[0], code.matching("fill", "EXIT")[-1]

    def at(pc, **fault):
        lane = Lane(pc=pc, registers=[7] * 40, exception=14 if fault else 0)
        device = code.device("fill", [Warp(lanes=[lane], **fault)], struct.pack("<QQI", 0, 0, 9))
        return values("-", input=build([device]))

    assert (at(store.pc)[0, "k"], at(store.pc)[0, "n"]) == ("7", "9")
    assert at(store.pc + 16, error_pc=store.pc)[0, "k"] is None
    assert (0, "k") not in at(end.pc)


def truth_of(kernel, truth, block, thread):
    """What trials.cu gives the variables whose values follow from a thread's index."""
    me, base = block * THREADS + thread, int(truth["base"], 16)
    guilty = (block, thread) == (truth["block"], truth["thread"])
    offset = int(truth["offset"], 16) if guilty else me * STRIDE
    known = {"base": address(base), "offset": str(offset)}
    if kernel == "copy_masked":
        return {**known, "size": str(me % 2 * 16), "to": str(0x400 + thread * 16),
                "from": address(me % 2 and base + offset)}
    if kernel == "shared_add":
        return {**known, "val": str(me)}
    if kernel != "callee" or thread % 4:
        known.update(dict.fromkeys(["p", "ptr", "address", "src_global"], address(base + offset)))
    return known


@pytest.mark.slow
def test_no_variable_of_a_trial_is_wrong(trials):
    checked = 0
    for kernel, (dump, truth) in trials.items():
        warps = {(row["block"][0], row["thread"][0]) for row in table("lanes", dump)
                 if row["lane"] == 3 and row["block"][0] == truth["block"]}
        for block, thread in {(truth["block"], truth["thread"]), *warps}:
            known = truth_of(kernel, truth, block, thread)
            for row in table("locals", dump, "--block", block, "--thread", thread):
                if row["value"] is not None and row["name"] in known:
                    assert row["value"] == known[row["name"]], row
                    checked += row["name"] != "base"
    assert checked >= 25


@pytest.mark.parametrize("kernel, name", [
    ("load_loop", "k"),  # 30, but nvcc's location is wrong past a join, and cuda-gdb prints 111
    ("store_loop", "k"),  # the thread went round the loop again
    ("load_wide", "v"),  # not yet set
    ("asserts_below", "offset"),  # the driver has used its register
])
def test_values_that_are_gone(trials, kernel, name):
    assert values(trials[kernel][0])[0, name] is None


def test_advect(wild):
    assert values(wild("advect-debug")) == {
        (0, "field"): "0x00007f8699fffd88", (0, "x"): "19",
        (0, "y"): None,  # 2^34, but its high word was overwritten
        (0, "index"): str((64 << 34) + 19), (0, "value"): None,
        (1, "field"): "{cells = 0x00007f8687e00000, width = 64, height = 48, "
                      "weights = {0.25, 0.5, 0.25}}",
        (1, "rows"): "0x00007f8687e08000", (1, "out"): "0x00007f8687e04000",
        (1, "recent"): "{1, 2, 3, 19}", (1, "x"): "19", (1, "share"): "9.5", (1, "edge"): "true"}


def test_thrust(wild):
    found = values(wild("thrust-gather-debug"), "--block", 5, "--thread", 220)
    assert [found[key] for key in [(0, "idx"), (1, "offset"), (1, "tile_size"), (2, "num_items")]
            ] == ["220", "1280", "256", "4096"]
    assert int(found[1, "out"], 16) == int(found[2, "out"], 16) + 4 * 1280


def compare_with_cuda_gdb(dump, thread, tmp_path):
    """Checks the numbers and pointers that both give, and returns how many there were."""
    run("pack", dump, "-o", tmp_path / "pack")
    run("pack", "-d", tmp_path / "pack", "-o", tmp_path / "dump")
    ours = values(dump, "--thread", thread)
    (block,) = {row["block"][0] for row in lines("json", "--summary", dump)}
    commands = [f"target cudacore {tmp_path / 'dump'}", f"cuda block {block} thread {thread}"]
    for frame in sorted({frame for frame, _ in ours}):
        commands += [f"frame {frame}", f"echo FRAME {frame}\\n", "info args", "info locals"]
    output = subprocess.run(["cuda-gdb", "-q", "-nx", "-batch", *(f"-ex={c}" for c in commands)],
                            capture_output=True, text=True).stdout
    compared = 0
    for frame, text in enumerate(re.split(r"FRAME \d+", output)[1:]):
        for name, theirs in re.findall(r"^(\w+) = (0x[0-9a-f]+|\d+)$", text, re.M):
            if ours[frame, name] is not None:
                assert int(ours[frame, name], 0) == int(theirs, 0), (frame, name)
                compared += 1
    return compared


@pytest.mark.needs("cuda-gdb")
def test_cuda_gdb_agrees(sample, tmp_path):
    assert compare_with_cuda_gdb(sample("calls-debug"), 5, tmp_path) >= 6


@pytest.mark.needs("cuda-gdb")
@pytest.mark.parametrize("name, thread", [("advect-debug", 19), ("thrust-gather-debug", 220)])
def test_cuda_gdb_agrees_in_the_wild(wild, tmp_path, name, thread):
    assert compare_with_cuda_gdb(wild(name), thread, tmp_path) >= 5
