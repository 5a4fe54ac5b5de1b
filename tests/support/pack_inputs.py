"""Dumps that give the packer something to do, and what its tests keep asking."""

from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from support.dump_builder import (CODE, Block, Device, Lane, Module, Region, Section, Warp,
                                  assemble, build)
from support.tools import Argument, run

PAGE = 4096
MIB = 1 << 20


def noise(size: int, seed: int = 0) -> bytes:
    return Random(seed).randbytes(size)


def numbers(kind: str, size: int, seed: int = 0) -> bytes:
    """Tensors as a training job has them."""
    normal = np.random.default_rng(seed).normal(0, 0.02, size // 2)
    rising = (np.abs(normal) * 4000).astype("<u8").cumsum() + 0x7F1234560000
    made = {
        "bf16": (normal.astype("<f4").view("<u4") >> 16).astype("<u2"),
        "f16": normal.astype("<f2"),
        "f32": normal.astype("<f4"),
        "f64": normal.astype("<f8"),
        "offsets": rising.astype("<u4"),
        "pointers": rising * 977,
    }
    return bytes(made[kind].tobytes()[:size])


def module(size: int, seed: int = 0, run: int = 0) -> Module:
    """Code that will not compress, with a relocated twin that differs from run to run."""
    def image(text: bytes) -> bytes:
        return assemble([Section(), Section(f".text.k{seed}", 1, text), Section(".shstrtab", 3)])

    text = noise(size, seed)
    relocated, rng = bytearray(text), Random(run)
    for at in range(100, size - 4, 2000):
        relocated[at:at + 4] = rng.randbytes(4)
    return Module(image(bytes(relocated)), image(text))


def dump_of(*regions: bytes, modules: tuple[Module, ...] = (), warps: int = 1) -> bytes:
    rng = Random(warps)
    busy = [
        Warp(w, [Lane(n, (32 * w + n, 0, 0), CODE + 16, registers=[7, n, rng.getrandbits(32)])
                 for n in range(32)])
        for w in range(warps)
    ]
    device = Device(contexts=[[*modules] or [Module()]], sms=[[Block(warps=busy)]])
    return build([device], [Region((n + 1) << 36, data) for n, data in enumerate(regions)])


def write(path: Path, data: bytes) -> Path:
    path.write_bytes(data)
    return path


def unpacked(path: Path, *options: Argument, **more: Any) -> bytes:
    return run("pack", "-d", path, "-o", "-", *options, **more).stdout


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def flipped(data: bytes, at: int) -> bytes:
    return data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1:]
