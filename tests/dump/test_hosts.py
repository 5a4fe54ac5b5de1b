"""Launches, hosts and drivers that differ from the usual: cooperative grids, Grace and Tegra."""

import struct

import pytest

from support.cubins import Cubin, cubin, faulting_warp, summarise
from support.dump_builder import Block, Device, Grid, Lane, Module, Region, Warp, build
from support.tools import lines, run

BANK = 0x7F0050000000


def cooperative(blocks, arch=(9, 0)):
    """The driver records (1,1,1) as the size of a cooperative launch."""
    grid = Grid(grid_dim=(1, 1, 1), block_dim=(32, 1, 1), banks=[(BANK, 0x400, 0)])
    return Device(arch=arch, grids=[grid], sms=[[Block(index=index)] for index in blocks])


def bank(at, block_dim, grid_dim):
    """Blackwell leaves a word between the two."""
    return [Region(BANK, bytes(at) + struct.pack(f"<3I{4 if at else 0}x3I", *block_dim, *grid_dim))]


@pytest.mark.parametrize("arch, at", [((8, 0), 0), ((9, 0), 0), ((10, 0), 0x360), ((12, 0), 0x360)])
def test_a_cooperative_launch_has_its_size_in_bank_0(arch, at):
    device = cooperative([(0, 0, 0)], arch)
    assert summarise([device], bank(at, (32, 1, 1), (8, 2, 1)))["grid_dim"] == [8, 2, 1]


@pytest.mark.parametrize("memory", [None, bank(0, (64, 1, 1), (8, 2, 1)),
                                    bank(0, (32, 1, 1), (8, 1, 1))])
def test_no_grid_is_given_that_its_blocks_contradict(memory):
    device = cooperative([(0, 0, 0), (3, 1, 0)])
    summary = summarise([device], memory)
    assert (summary["grid_dim"], summary["block_dim"]) == (None, [32, 1, 1])
    assert b"<<<?, (32,1,1)>>>" in run("triage", "-", input=build([device], memory)).stdout


def test_a_launch_of_one_block_keeps_its_size():
    assert summarise([cooperative([(0, 0, 0)])])["grid_dim"] == [1, 1, 1]


def test_an_address_in_the_heap_of_an_arm_host_is_not_impossible(monkeypatch):
    monkeypatch.setattr("support.cubins.CODE", 0x4003_0000_0000)
    loaded = Cubin("kernels")
    addresses = [0xAAAA_E000_0000 + 16 * n for n in range(32)]
    addresses[9] = 16
    warp = faulting_warp(loaded.matching("reuse", "STG")[0], addresses)
    for lane in warp.lanes:
        lane.text = loaded.matching("reuse")[0].pc
    summary = summarise([loaded.device("reuse", [warp])])
    assert (summary["thread"], summary["address"]) == ([9, 0, 0], "0x0000000000000010")


def test_a_driver_without_a_version_has_none():
    dump = build().replace(struct.pack("<4I", 580, 1, 13, 0), struct.pack("<4I", 0, 0, 13, 0))
    (summary,) = lines("json", "--summary", "-", input=dump)
    assert summary["driver"] is None and summary["time"] == "2023-11-14T22:13:20Z"
    assert b"driver" not in run("triage", "-", input=dump).stdout


def test_naming_an_exception_leaves_its_signature():
    summary = summarise([Device(sms=[[Block(warps=[Warp(lanes=[Lane(exception=36)])])]])])
    assert (summary["exception"], summary["signature"]) == ("tma_syscall", "v1-2c2429d3eaa12d21")


@pytest.mark.parametrize("faulting", [0, 1])
def test_code_is_read_from_the_gpu_of_the_chosen_thread(faulting):
    store = cubin().matching("reuse", "STG")[0]
    images = [bytearray(cubin().image) for _ in range(2)]
    for number, image in enumerate(images):
        image[cubin().extent(store.section).start] = number
    devices = [Device(id=n, contexts=[[Module(bytes(image))]], grids=[], sms=[[]])
               for n, image in enumerate(images)]
    devices[faulting] = cubin().device("reuse", [faulting_warp(store, [16])],
                                       image=bytes(images[faulting]))
    devices[faulting].id = faulting
    entry = cubin().matching("reuse")[0].pc
    result = run("mem", "-", hex(entry), "-n", 1, "--format", "raw", input=build(devices))
    assert result.stdout == bytes([faulting])
