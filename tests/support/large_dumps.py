"""Synthetic dumps of real size, for the memory-bound tests and the benchmark.

    large_dumps.py NAME FILE

Each name always gives the same dump.
"""

import itertools
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from support.cubins import cubin, faulting_warp, unpacked
from support.dump_builder import (HEADER, TYPES, Block, Lane, Section, Warp, assemble, build,
                                  disassemble, find)
from support.waiting_dumps import built, warp_at

MIB = 1 << 20
REGION_SIZE = 32 * MIB
FIRST_REGION = 0x500000000000
BUFFER = 0x7F0040000000
SMS, BLOCKS_PER_SM, WARPS_PER_BLOCK = 132, 2, 32  # a full H100


def tensor(number: int, night: int) -> bytes:
    """One region of a training job: bf16 weights, f32 optimiser state or unused zeros.

    Every fifth region has other values each night.
    """
    if number % 8 == 7:
        return bytes(REGION_SIZE)
    rng = np.random.default_rng([number, night if number % 5 == 0 else 0])
    # Drawing from a table of normal values is several times faster than computing each.
    normal = (rng.normal(0, 0.02, 1 << 16).astype("<f4").view("<u4") >> 16).astype("<u2")
    halves = rng.integers(0, 1 << 16, REGION_SIZE // 2, dtype=np.uint16)
    exponents = halves if number % 2 == 0 else halves[1::2]  # an f32's low half stays noise
    exponents[:] = normal[exponents]
    return bytes(halves.tobytes())


def with_regions(dump: bytes, count: int, regions: Iterable[bytes]) -> Iterator[bytes]:
    """The pieces of `dump` with `count` more regions, of which only one is in memory at a time."""
    sections = disassemble(dump)
    first = find(sections, "global")[-1] + 1
    for section in sections:
        section.link += count if section.link >= first else 0
    sections[first:first] = [
        Section(f".cudbg.global.{first - 1 + n}", TYPES["global"],
                address=FIRST_REGION + n * REGION_SIZE) for n in range(count)
    ]
    hollow = assemble(sections)
    (table,) = struct.unpack_from("<Q", hollow, 40)
    headers = [list(header) for header in HEADER.iter_unpack(hollow[table:])]
    start = headers[first][4]
    for n, header in enumerate(headers[first:]):
        header[4] += min(n, count) * REGION_SIZE
        header[5] += REGION_SIZE if n < count else 0
    yield hollow[:40] + struct.pack("<Q", table + count * REGION_SIZE) + hollow[48:start]
    yield from regions
    yield hollow[start:table]
    yield from itertools.starmap(HEADER.pack, headers)


def training_job(mebibytes: int, night: int = 1) -> Iterator[bytes]:
    """A real crash of testdata/, grown by that much memory."""
    count = mebibytes * MIB // REGION_SIZE
    return with_regions(unpacked(f"scatter-run{night}.nvcudmp"), count,
                        (tensor(number, night) for number in range(count)))


def stepped_tensor(number: int, step: int) -> bytes:
    """bf16 or f32 values, each of which differs in its last bit from one step to the next."""
    values = np.frombuffer(tensor(8 * number + number % 2, 1), "<u4" if number % 2 else "<u2")
    return bytes((values ^ step % 2).tobytes())


def training_step(step: int) -> Iterator[bytes]:
    count = 1024 * MIB // REGION_SIZE
    return with_regions(unpacked("scatter-run1.nvcudmp"), count,
                        (stepped_tensor(number, step) for number in range(count)))


def busy_block(index: int, pc: int) -> Block:
    def lane(thread: int) -> Lane:
        high, low = divmod(BUFFER + 4 * (32 * WARPS_PER_BLOCK * index + thread), 1 << 32)
        registers = [thread, index, low, high, *range(36)]
        return Lane(thread % 32, (thread, 0, 0), pc, registers=registers)

    warps = [Warp(w, [lane(32 * w + n) for n in range(32)]) for w in range(WARPS_PER_BLOCK)]
    return Block(index=(index, 0, 0), warps=warps)


def full_gpu() -> Iterator[bytes]:
    """Every thread slot taken, and no memory. One thread stores through a null pointer."""
    store = cubin().matching("reuse", "STG")[0]
    blocks = [busy_block(index, store.pc) for index in range(SMS * BLOCKS_PER_SM)]
    addresses = [0 if n == 9 else BUFFER + 4 * n for n in range(32)]
    blocks[-1].warps[0] = faulting_warp(store, addresses)
    device = cubin().device("reuse", [], struct.pack("<QQ", BUFFER, BUFFER))
    device.sms = [blocks[sm::SMS] for sm in range(SMS)]
    device.sm_faults[SMS - 1] = (14, store.pc)
    grid = device.grids[0]
    grid.grid_dim, grid.block_dim = (len(blocks), 1, 1), (32 * WARPS_PER_BLOCK, 1, 1)
    for block in blocks:
        for warp in block.warps:
            for lane in warp.lanes:
                lane.text = grid.entry
    yield build([device], flags=0x2F)


def full_hang() -> Iterator[bytes]:
    """Every thread slot taken, and no memory. Every other warp spins, the rest are at a barrier."""
    code, params = built("sm_90"), struct.pack("<QiiQ", BUFFER, 42, 0, 0)
    after_barrier = code.matching("phases", "SYNCS.ARRIVE")[0]
    places = [place for at in code.loop("equal") for place in (at, after_barrier)]
    warps = [warp_at(code, places[w % len(places)], params, 41, range(32 * w, 32 * w + 32))
             for w in range(WARPS_PER_BLOCK)]
    blocks = [Block(index=(index, 0, 0), warps=warps) for index in range(SMS * BLOCKS_PER_SM)]
    device = code.device("equal", [], params)
    device.sms = [blocks[sm::SMS] for sm in range(SMS)]
    grid = device.grids[0]
    grid.grid_dim, grid.block_dim = (len(blocks), 1, 1), (32 * WARPS_PER_BLOCK, 1, 1)
    yield build([device], flags=0x2F)


MAKERS: dict[str, Callable[[], Iterator[bytes]]] = {
    "synthetic-busy": full_gpu,
    "synthetic-hang": full_hang,
    "synthetic-night1": partial(training_job, 320, night=1),
    "synthetic-night2": partial(training_job, 320, night=2),
    "synthetic-step1": partial(training_step, 1),
    "synthetic-step2": partial(training_step, 2),
    "synthetic-1g": partial(training_job, 1 << 10),
    "synthetic-10g": partial(training_job, 10 << 10),
}


def write(name: str, path: Path) -> None:
    unfinished = path.with_suffix(".unfinished")
    with open(unfinished, "wb") as file:
        file.writelines(MAKERS[name]())
    unfinished.rename(path)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in MAKERS:
        sys.exit(f"usage: python3 -m support.large_dumps {'|'.join(MAKERS)} FILE")
    write(sys.argv[1], Path(sys.argv[2]))
