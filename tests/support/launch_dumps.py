"""Builds the dump of a launch that faulted, for the replay to work out.

    summarise([launch(cubin(), "fetch", [TABLE, OFFSETS, OUT], at)], memory)

The lanes have no registers, so nothing contradicts the replay, and nothing helps it.
"""

import struct
from typing import Optional

from support.cubins import Cubin, Instruction
from support.dump_builder import Block, Device, Grid, Lane, Module, Triple, Warp

BUFFER = 0x7F0040000000


def params_offset(arch: tuple[int, int]) -> int:
    return 0x160 if arch < (9, 0) else 0x210 if arch < (10, 0) else 0x380


def launch(code: Cubin, kernel: str, params: list[int], at: Instruction, *,
           arch: tuple[int, int] = (9, 0), exception: int = 14, blocks: int = 1, threads: int = 32,
           block: Triple = (0, 0, 0), warp: int = 0, exited: bool = False,
           stop: Optional[Instruction] = None) -> Device:
    """Each parameter takes 8 bytes. Unless it has exited, the warp is at `stop` or after `at`.

    Without registers to count the passes of a loop, only those before `stop` are certain.
    """
    pc = stop.pc if stop else at.pc + 16
    grid = Grid(entry=code.matching(kernel)[0].pc, grid_dim=(blocks, 1, 1),
                block_dim=(threads, 1, 1), params_offset=params_offset(arch),
                param=struct.pack(f"<{len(params)}Q", *(p % 2**64 for p in params)))
    lanes = [Lane(thread % 32, (thread, 0, 0), pc, exception=exception, registers=[], predicates=[])
             for thread in range(32 * warp, min(32 * warp + 32, threads))]
    stopped = Block(index=block, warps=[Warp(lanes=lanes, error_pc=at.pc, uniform_registers=[])])
    return Device(arch=arch, contexts=[[Module(code.image)]], grids=[grid],
                  sms=[[] if exited else [stopped]], sm_faults={0: (exception, at.pc)})
