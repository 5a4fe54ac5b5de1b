"""The line of Python that allocated a kernel's output, on real dumps with their snapshots."""

import json

import pytest

from support.buffer_files import write_buffers
from support.python_jobs import SCRIPT, run_python
from support.tools import WILD, lines, run

pytestmark = pytest.mark.needs("corpus")

OUTPUT, SCALE = "0x00007f00a3c00000", "0x00007f009e000000"


def history(folder, name):
    printed = run_python(folder, str(SCRIPT), str(WILD / f"{name}.pickle")).stdout
    return {line["address"]: line for line in map(json.loads, printed.splitlines())}


def launched_at(folder, name, buffers):
    file = write_buffers(folder / "buffers", *buffers.values())
    (summary,) = lines("json", "--summary", WILD / f"{name}.cudref", "--buffers", file)
    return summary["launched_at"]


def test_the_line_that_allocated_the_output(tmp_path):
    buffers = history(tmp_path, "graph-freed.light")
    assert launched_at(tmp_path, "graph-freed.light", buffers) == "libraries.py:122"
    report = run("triage", WILD / "graph-freed.light.cudref", "--buffers", tmp_path / "buffers")
    assert b"probably from libraries.py:122, which allocated the kernel's output" in report.stdout


@pytest.mark.parametrize("address, change", [
    pytest.param(OUTPUT, {"allocation": None}, id="the address had an earlier owner"),
    pytest.param(SCALE, {"allocation": 1000}, id="an input is newer"),
    pytest.param(OUTPUT, {"address": int(OUTPUT, 16) - 512}, id="the output is part of a buffer"),
])
def test_it_declines_if_the_output_may_have_been_made_for_something_else(tmp_path, address, change):
    buffers = history(tmp_path, "graph-freed.light")
    buffers[address].update(change)
    assert launched_at(tmp_path, "graph-freed.light", buffers) is None


def test_it_declines_for_a_kernel_without_an_output(tmp_path):
    buffers = history(tmp_path, "sampling-assert.light")
    assert launched_at(tmp_path, "sampling-assert.light", buffers) is None
