"""Loads the cubins of testdata/ as the driver would, and reads nvdisasm's listings of them."""

import functools
import itertools
import re
import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Optional

from support.dump_builder import (CODE, HEADER, Block, Device, Grid, Lane, Module, Region, Warp,
                                  build)
from support.tools import TESTDATA, lines, validate

DATA = 0x7F0000900000
SYMBOL = struct.Struct("<IBBHQQ")
SHT_SYMTAB, SHT_RELA, SHT_REL, SHF_EXECINSTR, STT_OBJECT = 2, 4, 9, 4, 1
R_CUDA_64 = 2


def unpacked(name: str) -> bytes:
    return subprocess.check_output(["zstd", "-dc", TESTDATA / f"{name}.zst"])


@dataclass
class Instruction:
    section: str
    pc: int
    text: str
    lines: list[int]  # innermost first


class Cubin:
    def __init__(self, name: str, read: Callable[[str], bytes] = unpacked) -> None:
        self.unrelocated = read(f"{name}.cubin")
        image = bytearray(self.unrelocated)
        (table,) = struct.unpack_from("<Q", image, 40)
        count, names = struct.unpack_from("<HH", image, 60)
        self.headers = [list(HEADER.unpack_from(image, table + 64 * n)) for n in range(count)]
        self.names = [image[self.headers[names][4] + h[0]:].split(b"\0", 1)[0].decode()
                      for h in self.headers]
        for index, header in enumerate(self.headers):
            if header[2] & SHF_EXECINSTR:
                header[3] = CODE + 0x10000 * index
                HEADER.pack_into(image, table + 64 * index, *header)
        self.relocate(image, self.place_symbols(image))
        self.image = bytes(image)
        self.instructions = self.parse(read(f"{name}.sass").decode())
        self.sections = {name: list(members) for name, members
                         in itertools.groupby(self.instructions, lambda i: i.section)}

    def place_symbols(self, image: bytearray) -> list[int]:
        (table,) = (h for h in self.headers if h[1] == SHT_SYMTAB)
        values: list[int] = []
        for at in range(table[4], table[4] + table[5], SYMBOL.size):
            name, info, other, section, value, size = SYMBOL.unpack_from(image, at)
            if info & 15 == STT_OBJECT and self.names[section].startswith(".nv.global"):
                value = DATA + 0x100 * len(values)
            values.append(value + self.headers[section][3])
            SYMBOL.pack_into(image, at, name, info, other, section, values[-1], size)
        return values

    def relocate(self, image: bytearray, values: list[int]) -> None:
        for header in (h for h in self.headers if h[1] in (SHT_RELA, SHT_REL)):
            entries = bytes(image[header[4]:header[4] + header[5]])
            entry = "<QIIq" if header[1] == SHT_RELA else "<QII"
            for offset, kind, symbol, *addend in struct.iter_unpack(entry, entries):
                at, value = self.headers[header[7]][4] + offset, values[symbol] + sum(addend)
                if kind == R_CUDA_64:
                    struct.pack_into("<Q", image, at, value)

    def parse(self, listing: str) -> list[Instruction]:
        found: list[Instruction] = []
        chain: list[int] = []
        section, fresh = "", True
        for line in listing.splitlines():
            if match := re.match(r"\s*\.section\s+(\.text\.[^,]+)", line):
                section, chain = match[1], []
            elif match := re.match(r'\s*//## File "[^"]*", line (\d+)', line):
                chain, fresh = [*([] if fresh else chain), int(match[1])], False
            elif match := re.match(r"\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;", line):
                start = self.headers[self.names.index(section)][3]
                found.append(Instruction(section, start + int(match[1], 16), match[2], chain))
                fresh = True
        return found

    def extent(self, name: str) -> range:
        header = self.headers[self.names.index(name)]
        return range(header[4], header[4] + header[5])

    def matching(self, kernel: str, pattern: str = "") -> list[Instruction]:
        return [i for name, members in self.sections.items()
                if re.search(rf"\d{kernel}[EP\d]", name)
                for i in members if re.search(pattern, i.text)]

    def device(self, kernel: str, warps: list[Warp], param: bytes = bytes(8),
               image: Optional[bytes] = None) -> Device:
        """A GPU on which one block of `kernel` runs."""
        grid = Grid(entry=self.matching(kernel)[0].pc, param=param)
        return Device(contexts=[[Module(image or self.image)]], grids=[grid],
                      sms=[[Block(warps=warps)]])


@functools.cache
def cubin(name: str = "kernels") -> Cubin:
    return Cubin(name)


def faulting_warp(at: Instruction, addresses: list[int], exception: int = 14,
                  pc: Optional[int] = None) -> Warp:
    """A warp in which each lane gave one of `addresses` to the instruction, as listed."""
    operand = re.findall(r"\[R(\d+)(?:\.64)?(?:\+(-?0x\w+))?\](?!\[)", at.text)[-1]
    base, offset = int(operand[0]), int(operand[1] or "0", 16)
    lanes = []
    for number, address in enumerate(addresses):
        registers = [0x5555] * 40
        registers[base + 1], registers[base] = divmod((address - offset) % 2**64, 2**32)
        lanes.append(Lane(number, (number, 0, 0), pc or at.pc + 16, exception=exception,
                          registers=registers))
    return Warp(lanes=lanes, error_pc=at.pc)


def summarise(devices: list[Device], regions: Optional[list[Region]] = None) -> Any:
    (summary,) = lines("json", "--summary", "-", input=build(devices, regions))
    validate("summary", summary)
    return summary
