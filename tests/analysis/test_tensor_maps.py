"""TMA copies of sm_100. The maps are laid out as ptxas shows it for tensormap.replace."""

import struct

import pytest

from support.cubins import cubin, summarise
from support.dump_builder import Region
from support.launch_dumps import BUFFER, launch, params_offset
from support.truths import number

BANK, ARCH, HELD = 0x7F0030000000, (10, 0), 0x10000
F16, FOUR_BITS, FOUR_BITS_SPREAD, SIX_BITS = 6, 11, 12, 13
PARAMS_ADDRESS = 0x348


def tensor_map(element, dims, strides, box, interleave=0):
    units = [stride // 16 for stride in strides]
    high = sum(unit >> 32 << 4 * n for n, unit in enumerate(units))
    shape = len(dims) - 1 << 4 | element << 7 | interleave << 11
    return struct.pack("<QI4II5I3x5B", BUFFER, shape, *[u % 2**32 for u in [*units, 0, 0, 0][:4]],
                       high, *[d - 1 for d in [*dims, 1, 1, 1][:5]],
                       *[b - 1 for b in [*box, 1, 1, 1][:5]]).ljust(128, b"\0")


def copy(kernel, descriptor, coordinates):
    """The dump holds the first 64 KiB of the tensor."""
    code = cubin("tiles-sm_100")
    params = descriptor + struct.pack("<5i", *[*coordinates, 0, 0, 0][:5])
    bank = bytearray(params_offset(ARCH))
    struct.pack_into("<Q", bank, PARAMS_ADDRESS, BANK + len(bank))
    device = launch(code, kernel, [], code.matching(kernel, "UTMA")[0], arch=ARCH, threads=1)
    device.grids[0].param, device.grids[0].banks = params, [(BANK, len(bank) + len(params), 0)]
    return summarise([device], [Region(BANK, bytes(bank) + params), Region(BUFFER, bytes(HELD))])


@pytest.mark.parametrize("element, bits", [(FOUR_BITS, 4), (FOUR_BITS_SPREAD, 4), (SIX_BITS, 6)])
def test_elements_of_less_than_a_byte(element, bits):
    row = 1024 * bits
    descriptor = tensor_map(element, [8192, 1000], [row], [128, 1])
    last_held_row = HELD // row - 1
    good = copy("box", descriptor, [8192 - 128, last_held_row])
    assert (good["address"], good["cause"]) == (None, None) and "in order" in good["declined"]
    bad = copy("box", descriptor, [256, 100])
    assert number(bad["address"]) == BUFFER + 100 * row + 32 * bits
    assert bad["cause"]["tensor_map"]["strides"] == [0, row]


@pytest.mark.parametrize("kernel", ["gather", "scatter"])
def test_each_of_four_rows_is_judged(kernel):
    descriptor = tensor_map(F16, [64, 100000], [128], [32, 1])
    summary = copy(kernel, descriptor, [32, 1, 2, 90000, 3])
    assert number(summary["address"]) == BUFFER + 90000 * 128 + 64
    assert summary["cause"]["tensor_map"]["coordinates"] == [32, 1, 2, 90000, 3]
    assert "at column 32 of rows (1,2,90000,3)" in summary["cause"]["text"]


def test_a_row_outside_the_tensor_is_not_read():
    summary = copy("gather", tensor_map(F16, [64, 500], [128], [64, 1]), [0, 1, -1, 90000, 3])
    assert summary["address"] is None and "in order" in summary["declined"]


@pytest.mark.parametrize("kernel, descriptor", [
    ("wide", tensor_map(F16, [64, 9999, 9], [128, 128 * 9999], [64, 1, 1])),
    ("wider", tensor_map(F16, [64, 9999, 9], [128, 128 * 9999], [64, 1, 1])),
    ("box", tensor_map(F16, [64, 9999], [128], [64, 1], interleave=1)),
], ids=["w", "w128", "interleaved"])
def test_a_copy_that_is_no_plain_box_gives_only_its_base(kernel, descriptor):
    summary = copy(kernel, descriptor, [0, 9000, 0])
    cause = summary["cause"]
    assert (summary["address"], cause["verdict"], cause["tensor_map"]) == (None, None, None)
    assert number(cause["base"]["value"]) == BUFFER


def test_a_stride_of_64_gib_or_more():
    stride = 0x5123456780
    summary = copy("box", tensor_map(F16, [64, 4], [stride], [64, 1]), [0, 2])
    assert number(summary["address"]) == BUFFER + 2 * stride
    assert summary["cause"]["tensor_map"]["strides"] == [2, stride]
