"""Dumps of random shape, the same for the same seed."""

import struct
from random import Random

from support.dump_builder import (CODE, ROW_SIZES, TYPES, Block, Device, Grid, Lane, Module, Region,
                                  Section, Warp, assemble, build)

DRIVERS = [driver for driver in ROW_SIZES if driver != 999]
TEXT_SIZE = 0x100


def cubin(name: str, address: int, text: bytes = bytes(TEXT_SIZE)) -> bytes:
    """An image with one kernel, which is not loaded if `address` is 0."""
    symbol = struct.pack("<IBBHQQ", 1, 0x12, 0x10, 1, address, len(text))
    strings = b"\0" + name.encode(errors="surrogateescape") + b"\0"
    image = assemble([
        Section(),
        Section(f".text.{name}", 1, text, address, flags=6),
        Section(".symtab", 2, bytes(24) + symbol, link=3, entsize=24),
        Section(".strtab", TYPES["strtab"], strings),
        Section(".shstrtab", TYPES["strtab"]),
    ])
    return image[:16] + struct.pack("<H", 2) + image[18:]


def memory(rng: Random, size: int) -> bytes:
    """Noise, zeros, or the small numbers and pointers that could pass for a table."""
    words = rng.choices([0, 0, 0, 1, 2, 32, 0xFFFFFFFF, 0x7F00, 0x100040], k=size // 4 + 1)
    lookalike = struct.pack(f"<{len(words)}I", *words)[:size]
    return rng.choice([rng.randbytes(size), bytes(size), lookalike])


def random_warp(rng: Random, number: int, grid: Grid, local: int) -> Warp:
    lanes = [
        Lane(id, (32 * number + id, 0, 0), grid.entry + 16 * rng.randrange(1, 16), grid.entry,
             registers=[rng.getrandbits(32) for _ in range(grid.registers - 2)],
             predicates=[*rng.choices([0, 1], k=7), 1],
             returns=[grid.entry + 0x80] * rng.choice([0, 0, 1, 3]), local=memory(rng, local))
        for id in sorted(rng.sample(range(32), rng.choice([1, 2, 5])))
    ]
    return Warp(number, lanes, uniform_registers=[rng.getrandbits(32) for _ in range(64)])


def random_device(rng: Random, id: int, light: bool) -> Device:
    def entry(context: int, module: int) -> int:
        return CODE + (id << 24) + (context << 20) + (module << 16)

    contexts = [
        [Module(cubin("k" * (m + 1), entry(c, m)), b"" if light else cubin("k" * (m + 1), 0))
         for m in range(rng.randint(1, 3))]
        for c in range(rng.randint(1, 2))
    ]
    banks = [(0x7F0000280000, 0x300, 0), (0x7F0000010000, 0x900, 1)]
    grids = []
    for number in range(rng.choice([0, 1, 1, 1, 3])):
        context = rng.randrange(len(contexts))
        module = rng.randrange(len(contexts[context]))
        grids.append(Grid(number + 1, context, module, entry(context, module), (64, 1, 1),
                          (96, 1, 1), rng.choice([16, 22]), memory(rng, rng.randint(4, 40)), banks))
    device = Device(id, contexts=contexts, grids=grids, sms=[[] for _ in range(rng.randint(4, 7))])
    local, shared = (0, 0) if light else (rng.choice([16, 80]), rng.choice([128, 256]))
    for index in range(rng.randint(1, 5) if grids else 0):
        grid = rng.choice(grids)
        warps = [random_warp(rng, n, grid, local) for n in range(rng.randint(1, 3))]
        rng.choice(device.sms).append(Block(grid.id, (index, 0, 0), warps, memory(rng, shared)))
    if grids and rng.random() < 0.7:
        sm = rng.choice([sm for sm, blocks in enumerate(device.sms) if blocks])
        warp = device.sms[sm][0].warps[0]
        warp.error_pc = warp.lanes[0].pc
        device.sm_faults[sm] = (14, warp.error_pc)
        for lane in warp.lanes:
            lane.exception = 14
    return device


def random_dump(seed: int) -> bytes:
    """Consecutive seeds go through the drivers in turn."""
    rng = Random(seed)
    light = rng.random() < 0.4
    devices = [random_device(rng, id, light) for id in range(rng.choice([1, 1, 2, 3]))]
    regions = [
        Region(0x7F4000000000 + (n << 24), memory(rng, rng.choice([1000, 4096, 8192])), n == 2)
        for n in range(0 if light else rng.randint(1, 3))
    ]
    return build(devices, regions, DRIVERS[seed % len(DRIVERS)], 0x2F if light else 0)
