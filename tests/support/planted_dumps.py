"""Builds the dump of a planted mistake, around code that was compiled for any architecture.

The error PC comes from nvdisasm's listing and its line information. The lanes have no registers.
"""

import functools
import io
import re
import struct
import tarfile
from dataclasses import dataclass
from typing import Optional

from support.cubins import Cubin, Instruction, unpacked
from support.dump_builder import Block, Device, Grid, Lane, Module, Region, Warp, build
from support.launch_dumps import params_offset
from support.planted_mistakes import ASSERT, ILLEGAL_ADDRESS, KEYS, OTHER, OUT, TABLE, TRAP, Planted
from support.tools import TESTDATA

BANK = 0x7F0030000000
SHARED_WINDOW, LOCAL_WINDOW, STACK_POINTER = 0x7F1000000000, 0x7F2000000000, 0xFFFDC0
SHARED_BYTES = 0x2000


@functools.cache
def frozen() -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(unpacked("architectures.tar"))) as archive:
        return {member.name: file.read() for member in archive
                if (file := archive.extractfile(member))}


@functools.lru_cache(maxsize=1)
def compiled(program: str, target: str) -> Cubin:
    return Cubin(f"{program}-{target}", frozen().__getitem__)


def number_of(target: str) -> int:
    """120 for sm_120 and for sm_120-debug."""
    return int(target[3:].partition("-")[0])


def with_callees(code: Cubin, instructions: list[Instruction]) -> list[Instruction]:
    """Puts each function that has a section of its own after the calls to it."""
    found = []
    for instruction in instructions:
        found.append(instruction)
        if called := re.search(r"CALL\S* +`\((\w+)\)", instruction.text):
            found += with_callees(code, code.sections.get(f".text.{called[1]}", []))
    return found


def error_pcs(code: Cubin, planted: Planted) -> list[Instruction]:
    """The instruction that faults; or all its copies, where the compiler may have made several."""
    source = (TESTDATA / "src" / f"{planted.program}.cu").read_text().splitlines()
    marker = re.escape(planted.marker) or f"// at: {planted.kernel}$"
    (line,) = (n for n, text in enumerate(source, 1) if re.search(marker, text))
    on_line = [i for i in with_callees(code, code.matching(planted.kernel)) if line in i.lines]
    # With -G, an assert calls a helper. A real dump's call stack leads back from it to the line.
    reached = on_line if planted.exception == ASSERT else with_callees(code, on_line)
    found = [i for i in reached if re.search(planted.opcode, i.text)]
    return found if planted.unrolled else found[-1:]


def bank_0(planted: Planted, arch: int) -> bytes:
    """The words that the listings read, at the offsets that they read them from."""
    bank = bytearray(b"\xee" * params_offset(divmod(arch, 10)))
    block, grid, local, stack, params = ((0x360, 0x370, 0x2F8, 0x37C, 0x348) if arch >= 100 else
                                         (0, 0xC, 0x20, 0x28, 0x198 if arch == 90 else 0x40))
    struct.pack_into("<3I", bank, block, *planted.block_dim)
    struct.pack_into("<3I", bank, grid, *planted.grid_dim)
    struct.pack_into("<Q", bank, local, LOCAL_WINDOW)
    struct.pack_into("<I", bank, stack, STACK_POINTER)
    struct.pack_into("<Q", bank, params, BANK + len(bank))
    if arch < 90:
        struct.pack_into("<Q", bank, 0x18, SHARED_WINDOW)
    return bytes(bank) + bytes(-len(bank) % planted.alignment) + planted.params


@dataclass(frozen=True)
class Circumstances:
    exception: int = ILLEGAL_ADDRESS  # the driver's name for a bad global address
    memory: bool = True
    ran_on: bool = False  # to the next EXIT. A warp that faults in a loop always does.
    exited: bool = False


def stop_of(code: Cubin, planted: Planted, at: Instruction, ran_on: bool) -> int:
    if planted.exception in (ASSERT, TRAP) or not (ran_on or planted.loops):
        return at.pc + 16
    exits = code.matching(planted.kernel, "EXIT")
    return next((i.pc for i in exits if i.pc > at.pc), exits[0].pc)


def warp_of(planted: Planted, error_pc: Optional[int], stop: int, exception: int) -> Warp:
    first, width = planted.thread // 32 * 32, planted.block_dim[0]
    lanes = [Lane(n, ((first + n) % width, (first + n) // width, 0), stop, exception=exception,
                  registers=[], predicates=[]) for n in planted.lanes]
    return Warp(lanes=lanes, error_pc=error_pc, broken=exception == TRAP, uniform_registers=[])


def dump_of(planted: Planted, target: str, at: Instruction, how: Circumstances) -> bytes:
    code, arch = compiled(planted.program, target), number_of(target)
    exception = how.exception if planted.exception == ILLEGAL_ADDRESS else planted.exception
    error_pc = None if exception in (ASSERT, TRAP) else at.pc
    bank, start = bank_0(planted, arch), params_offset(divmod(arch, 10))
    grid = Grid(entry=code.matching(planted.kernel)[0].pc, grid_dim=planted.grid_dim,
                block_dim=planted.block_dim, param=bank[start:], banks=[(BANK, len(bank), 0)],
                params_offset=start)
    warp = warp_of(planted, error_pc, stop_of(code, planted, at, how.ran_on), exception)
    block = Block(index=planted.block, warps=[warp], shared=bytes(SHARED_BYTES * how.memory))
    device = Device(arch=divmod(arch, 10), contexts=[[Module(code.image)]], grids=[grid],
                    sms=[[] if how.exited else [block]],
                    sm_faults={0: (exception, error_pc)} if error_pc else {})
    regions = [Region(start, planted.memory.get(start, b"").ljust(0x2000, b"\0"))
               for start in (TABLE, KEYS, OUT, OTHER)]
    return build([device], [Region(BANK, bank), *regions] if how.memory else [])
