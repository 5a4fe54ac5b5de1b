"""Whichever allocation or write fails, a tool says so and leaves nothing, or does its whole job."""

import os
import shutil
import subprocess

import pytest

from support.buffer_files import write_buffers
from support.dump_builder import Block, Device, Grid, Module, Region, build
from support.fuzz_seeds import shrunk_sample
from support.injection import each_failure
from support.random_dumps import cubin
from support.tools import run, sweep

# jansson and libdwarf make thousands of allocations, all alike. A thorough run fails each.
LIBRARY_STEP = 1 if os.environ.get("CUDCORE_THOROUGH") else 13
COMMANDS = {
    "pack": "pack small -o out",
    "unref": "pack -d archive/small.cudref -o out",
    "split": "split small -o out",
    "mem": "mem small 0x10000 --type f32 --count 4 --format npy -o out",
    "tree": "json small",
    "salvage": "json --table lanes cut",
    "gzip": "json --table sms small.gz",
    "summary": "json --summary debug",
    "folder": "json --summary night",
    "buffers": "json --table buffers small --buffers tensors",
    "scan": "mem small --scan --buffers tensors",
    "diff-buffers": "diff small changed --buffers tensors",
    "stacks": "json --table stacks assert",
    "waits": "triage stall",
    "triage": "triage assert small.cudpack --known known --format markdown",
    "job": "triage --job rank0 rank2 assert",
    "page": "triage --job rank0 rank2 stall --format html",
    "diff": "diff small changed",
    "diff-page": "diff small changed --format html",
    "strip": "strip small --drop global -o out",
    "unsplit": "pack -d small.d -o out",
    "unpack": "pack -d small.cudpack -o out",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    device = Device(contexts=[[Module(cubin("k", Grid().entry))]], sms=[[], [], [], [Block()]])
    small = build([device], [Region(0x10000, bytes(range(256)) * 20)])
    files = {"small": small, "changed": small.replace(b"\x05\x06\x07", b"\x05\x00\x07"),
             "cut": small[:small.index(b".cudbg")], "debug": shrunk_sample("calls-debug"),
             "assert": shrunk_sample("fault-assert"), "stall": shrunk_sample("stall-peer")}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    (folder / "night").mkdir()
    # Only dumps: any other file goes to libarchive, which does not check all of its allocations.
    for name in "small", "changed":
        shutil.copy(folder / name, folder / "night")
    write_buffers(folder / "tensors", {"name": "bytes", "address": 0x10000, "size": 512},
                  {"name": "column", "address": 0x10204, "size": 32, "type": "f32", "shape": [8],
                   "strides": [64], "allocated_at": "a.py:1"})
    subprocess.run(["gzip", "-k", "small"], cwd=folder, check=True)
    (folder / "known").write_bytes(run("json", "--summary", "debug", cwd=folder).stdout)
    for words in "pack small", "pack --archive archive small", "split small -o small.d":
        run(*words.split(), cwd=folder)
    for rank in 0, 2:
        run("pack", "small", "-o", f"rank{rank}", f"--label=rank={rank}", "--label=host=a",
            "--label=job=1", cwd=folder)
    return folder


def take_output(folder, before):
    """Removes what a run has made, and gives its contents. A pack counts as the dump it holds."""
    made = {}
    for name in set(os.listdir(folder)) - before:
        path = folder / name
        if path.is_dir():
            made[name] = {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
            shutil.rmtree(path)
            continue
        made[name] = path.read_bytes()
        if made[name].startswith(b"\x89CUDPAK"):
            made[name] = run("pack", "-d", path, "-o", "-").stdout
        path.unlink()
    return made


def check_each_failure(mode, words, folder, first=1, step=1):
    before, words = set(os.listdir(folder)), [*words.split(), "-T1"]
    expected = run(*words, cwd=folder, status=None)
    output = take_output(folder, before)
    assert expected.stdout or output
    for n, result in enumerate(each_failure(mode, *words, cwd=folder, first=first, step=step)):
        made = take_output(folder, before)
        same = (result.returncode, result.stdout) == (expected.returncode, expected.stdout)
        if same and made == output:
            continue
        # A new signature outranks trouble in cudcore-triage's status.
        assert result.returncode in ((1, 2) if words[0] == "triage" else (2,)), (n, result)
        assert b"memory" in result.stderr or b"No space" in result.stderr, (n, result.stderr)
        assert not made, n
    take_output(folder, before)


@pytest.fixture(scope="module")
def layout_allocations(inputs):
    """Fails the allocations with which every tool starts, and says how many there are at least."""
    runs = each_failure("alloc", "json", "missing", cwd=inputs, step=LIBRARY_STEP)
    for count, result in enumerate(runs):
        assert result.returncode == 2 and not result.stdout, (count, result)
        assert b"memory" in result.stderr or b"missing" in result.stderr, (count, result.stderr)
    return count * LIBRARY_STEP


@pytest.mark.parametrize("name", sweep(COMMANDS, quick=4))
def test_every_allocation_may_fail(name, inputs, layout_allocations):
    repetitive = "unsplit", "triage", "summary", "job", "page", "folder", "diff-buffers"
    step = LIBRARY_STEP if name in repetitive else 1
    check_each_failure("alloc", COMMANDS[name], inputs, layout_allocations - 20, step)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_write_may_fail(name, inputs):
    check_each_failure("write", COMMANDS[name], inputs)


@pytest.mark.parametrize("name", ["strip", "split", "pack", "unpack"])
def test_a_killed_tool_leaves_no_part_of_its_output_under_that_name(name, inputs):
    before, words = set(os.listdir(inputs)), COMMANDS[name].split()
    run(*words, cwd=inputs)
    whole = take_output(inputs, before)["out"]
    for _ in each_failure("kill", *words, cwd=inputs):
        assert take_output(inputs, before).get("out", whole) == whole
    take_output(inputs, before)


@pytest.mark.slow
@pytest.mark.parametrize("words", ["json dump", "json --summary dump", "pack dump -o -"])
@pytest.mark.parametrize("cut", [0, 100])
def test_a_file_that_shrinks_gives_an_error(words, cut, sample, tmp_path):
    data, dump = sample("scatter-light").read_bytes()[:-cut or None], tmp_path / "dump"
    dump.write_bytes(data)
    environment = {**os.environ, "INJECT_FILE": str(dump)}
    for result in each_failure("shrink", *words.split(), cwd=tmp_path, env=environment):
        assert result.returncode == 2 and b"dump: " in result.stderr
        dump.write_bytes(data)
