"""Our lanes beside cuda-gdb's. CUDCORE_COMPARE="DUMP:DUMP" adds dumps of your own."""

import json
import os
import re
import subprocess

import pytest

from support.dump_builder import (ROW_SIZES, Block, Device, Lane, Module, Warp, build, disassemble,
                                  find)
from support.tools import SAMPLES, command

pytestmark = pytest.mark.needs("cuda-gdb")
LANES_COMPARED = 12


def sampled_lanes(path):
    rows = subprocess.check_output(command("json", "--table", "lanes", path)).splitlines()
    # An odd step, so as not to meet the same lane of every warp.
    return [json.loads(row) for row in rows[::len(rows) // LANES_COMPARED | 1]]


def compare(path):
    lanes, script = sampled_lanes(path), [f"target cudacore {path}"]
    for lane in lanes:
        names = ["$pc", *(f"$R{n}" for n in range(len(lane["registers"]))),
                 *(f"$P{n}" for n in range(7))]
        script += ["cuda device {device} sm {sm} warp {warp} lane {lane}".format(**lane),
                   f'printf "values:{" %lx" * len(names)}\\n", {", ".join(names)}']
    options = [word for line in script for word in ("-ex", line)]
    printed = subprocess.run(["cuda-gdb", "-q", "-nx", "-batch", *options], text=True,
                             capture_output=True)
    theirs = [[int(word, 16) for word in line.split()]
              for line in re.findall(r"values:(.*)", printed.stdout)]
    assert len(theirs) == len(lanes) > 0, printed.stderr
    for lane, (pc, *rest) in zip(lanes, theirs):
        assert int(lane["pc"], 16) == pc
        assert lane["registers"] + lane["predicates"][:7] == [word & 0xFFFFFFFF for word in rest]


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "hang-idle"])
def test_samples(sample, name):
    compare(sample(name))


@pytest.mark.parametrize("name", ["busy-light", "nested", "torch-night1", "triton-graph"])
def test_corpus(corpus, name):
    compare(corpus(name))


# Before r555 an SM row has 8 bytes. cuda-gdb 13.2 takes the next row for its exception, and aborts.
@pytest.mark.parametrize("driver", [driver for driver in ROW_SIZES if 555 <= driver < 999])
def test_built_dumps_of_two_gpus(sample, tmp_path, driver):
    def code(name):  # cuda-gdb insists on cubins, at addresses of their own
        real = disassemble(sample(name).read_bytes())
        return [[Module(real[find(real, "relfimg")[0]].data)]]
    lanes = [Lane(n, (n, 0, 0), exception=14, registers=list(range(n, n + 14))) for n in (2, 9)]
    second = Device(1, contexts=code("cluster"), sms=[[Block(warps=[Warp(3, lanes)])]])
    first = Device(contexts=code("scatter-light"))
    (tmp_path / "dump").write_bytes(build([first, second], driver=driver))
    compare(tmp_path / "dump")


@pytest.mark.parametrize("path", re.findall("[^:]+", os.environ.get("CUDCORE_COMPARE", "")))
def test_dumps_named_in_the_environment(path):
    compare(path)
