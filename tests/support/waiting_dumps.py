"""Puts threads into the kernels of testdata/src/waits.cu and peers.cu, with their registers.

The registers come from reading nvdisasm's listing from the top, and so owe nothing to our decoder.
"""

import functools
import operator
import re
import struct
from collections import defaultdict
from typing import Any, Optional

from support.cubins import SHT_RELA, SYMBOL, Cubin, Instruction
from support.dump_builder import Block, Device, Grid, Lane, Module, Region, Warp, build
from support.tools import TESTDATA, table, validate

BUILDS = ["sm_90", "sm_80", "sm_120", "sm_90-debug", "sm_75", "sm_89", "sm_100"]
PEERS_BUILDS = ["sm_90", "sm_80", "sm_120"]
REPORTED = TESTDATA / "reported"
FLAG = 0x7F0040000000
STOP = FLAG + 4  # always 0
SHARED_WINDOW = 0x7F1000000000
R_CUDA_CALL = 75
COMPARISONS = {"EQ": operator.eq, "NE": operator.ne, "LT": operator.lt, "LE": operator.le,
               "GT": operator.gt, "GE": operator.ge}


class Build(Cubin):
    def __init__(self, name: str, source: str) -> None:
        super().__init__(f"{source}-{name}")
        self.name = name
        self.arch = divmod(int(re.findall(r"\d+", name)[0]), 10)
        self.params_offset = 0x160 if self.arch < (9, 0) else 0x210 if self.arch[0] == 9 else 0x380
        self.first_shared = 0 if self.arch < (9, 0) else 0x400
        self.link_calls()

    def link_calls(self) -> None:
        image = bytearray(self.image)
        for header in (h for h in self.headers if h[1] == SHT_RELA):
            entries = self.image[header[4]:header[4] + header[5]]
            for offset, kind, symbol, _ in struct.iter_unpack("<QIIq", entries):
                if kind == R_CUDA_CALL:
                    at = self.headers[header[7]][4] + offset
                    target = SYMBOL.unpack_from(image, self.headers[header[6]][4] + 24 * symbol)[4]
                    bits = int.from_bytes(image[at:at + 16], "little")
                    bits |= (target >> 2 & 0xFF) << 16 | target >> 10 << 34
                    image[at:at + 16] = bits.to_bytes(16, "little")
        self.image = bytes(image)

    def jump_length(self, branch: Instruction) -> int:
        """In bytes, from the next instruction. The listing gives only a label."""
        header = self.headers[self.names.index(branch.section)]
        at = header[4] + branch.pc - header[3]
        bits = int.from_bytes(self.image[at:at + 16], "little")
        words = bits >> 34 if self.arch < (9, 0) else bits >> 34 << 8 | bits >> 16 & 0xFF
        return 4 * ((words + 0x8000) % 0x10000 - 0x8000)

    def loop(self, kernel: str) -> list[Instruction]:
        """The kernel's first loop, less its plain jumps, of which some lead out of it."""
        end = next(i for i in self.matching(kernel, r"\bBRA\b") if self.jump_length(i) < 0)
        return [i for i in self.matching(kernel) if not i.text.startswith("BRA `")
                and end.pc + self.jump_length(end) < i.pc <= end.pc]


@functools.cache
def built(name: str, source: str = "waits") -> Build:
    return Build(name, source)


class Thread:
    """Takes no branch. Each load of the flag gives `flag`, and what it cannot work out is 0."""

    def __init__(self, code: Build, params: bytes, flag: int, index: int) -> None:
        self.bank = (bytes(code.params_offset) + params).ljust(0x1000, b"\0")
        self.flag = flag
        self.state: dict[str, int] = defaultdict(int, {
            "PT": 1, "UPT": 1, "SR_TID.X": index, "SR_LANEID": index % 32,
            "SR_SWINHI": SHARED_WINDOW >> 32})

    def get(self, operand: str, words: int = 1) -> int:
        if match := re.fullmatch(r"c\[0x0\]\[(?:(R\w+)\+?)?(0x\w+)?\]", operand):
            at = self.state[match[1]] + int(match[2] or "0", 16)
            return int.from_bytes(self.bank[at:at + 4 * words], "little")
        if re.match("-?0x", operand):
            return int(operand, 16) % (1 << 32 * words)
        if match := re.fullmatch(r"(U?R)(\d+)", operand):
            return sum(self.state[f"{match[1]}{int(match[2]) + n}"] << 32 * n for n in range(words))
        return 1 - self.state[operand[1:]] if operand[0] == "!" else self.state[operand]

    def put(self, operand: str, value: int, words: int = 1) -> None:
        if match := re.fullmatch(r"(U?[RP])(\d+)", operand):
            for n in range(words):
                self.state[f"{match[1]}{int(match[2]) + n}"] = value >> 32 * n & 0xFFFFFFFF

    def compare(self, name: list[str], operands: list[str]) -> int:
        a, b = (self.get(operand, 2 if "U64" in name else 1) for operand in operands[2:4])
        return self.get(operands[5]) if "EX" in name and a == b else int(COMPARISONS[name[1]](a, b))

    def run(self, text: str) -> None:
        mnemonic, _, rest = re.sub(r"^@\S+ |\.reuse", "", text).partition(" ")
        name, operands = mnemonic.removeprefix("U").split("."), rest.split(", ")
        words = 2 if "64" in name else 1
        if name[0] in ("MOV", "LDC", "LDCU", "S2R", "S2UR", "R2UR") or name[:2] == ["IMAD", "U32"]:
            self.put(operands[0], self.get(operands[-1], words), words)
        elif name[:2] == ["IMAD", "MOV"]:
            self.put(operands[0], self.get(operands[-1]))
        elif name[0] == "HFMA2":
            halves = struct.pack("<ee", float(operands[-1]), float(operands[-2]))
            self.put(operands[0], int.from_bytes(halves, "little"))
        elif name[:2] == ["IMAD", "WIDE"]:
            product = self.get(operands[1]) * self.get(operands[2])
            self.put(operands[0], product + self.get(operands[3], 2), 2)
        elif name[0] == "LEA" and len(operands) == 4 or name == ["IADD3"] and len(operands) == 4:
            self.put(operands[0], self.get(operands[1]) + self.get(operands[2]))
        elif name[0] in ("LD", "LDG", "LDS", "LDGMC"):
            base = re.findall(r"\[(U?R\d+)", operands[-1])
            self.put(operands[0], 0 if base and self.get(base[-1], 2) == STOP else self.flag, words)
        elif name[0] in ("ATOM", "ATOMG", "SHFL", "CALL"):
            self.put("R4" if name[0] == "CALL" else operands[1], self.flag)
        elif name[0] == "ISETP":
            self.put(operands[0], self.compare(name, operands))
        elif name[0] == "LOP3" and operands[-2] == "0xc0" and operands[0][0] == "R":
            self.put(operands[0], self.get(operands[1]) & self.get(operands[2]))
        elif name[0] == "VOTE":
            self.put(operands[0], 1)  # Some lane of the warp waits.
        elif name[0] == "PLOP3":
            self.put(operands[0], 1 - self.get(operands[2]))


def with_return_address(instruction: Instruction) -> str:
    """With -G, the two instructions before a call load the address after it."""
    text = re.sub("32@lo.*", hex(instruction.pc + 48 & 0xFFFFFFFF), instruction.text)
    return re.sub("32@hi.*", hex(instruction.pc >> 32), text)


def warp_at(code: Build, at: Instruction, params: bytes = b"", flag: int = 0,
            threads: range = range(1), **registers: int) -> Warp:
    """A warp whose threads are about to run an instruction."""
    warp = Warp(threads[0] // 32, [])
    for index in threads:
        thread = Thread(code, params, flag, index)
        for instruction in code.instructions:
            if instruction.section == at.section and instruction.pc < at.pc:
                thread.run(with_return_address(instruction))
        state = thread.state
        state.update(registers)
        warp.uniform_registers = [state[f"UR{n}"] for n in range(64)]
        warp.lanes.append(Lane(index % 32, (index, 0, 0), at.pc,
                               registers=[state[f"R{n}"] for n in range(30)],
                               predicates=[state[f"P{n}"] for n in range(7)] + [1]))
    return warp


def stopped_warp(code: Build, kernel: str, params: bytes, flag: int, thread: int) -> Warp:
    """One thread that has left the kernel's loop for its trap or its assert."""
    traps = code.matching(kernel, r"BPT.TRAP|\(__trap\)")
    stop = (traps or code.matching(kernel, r"CALL\.ABS"))[-1]
    branches = code.matching(kernel, r"^@!?P\d BRA|^BRA\.U ")
    jumps = [i for i in branches if "debug" not in code.name and code.jump_length(i) > 0
             and 0 <= stop.pc - (i.pc + 16 + code.jump_length(i)) < 0x100]
    skips = [i for i in branches if i.pc < stop.pc]
    gate = jumps[-1] if traps and jumps and skips[-1].pc + 16 < stop.pc else skips[-1]
    last = max([gate, *(i for i in branches if code.jump_length(i) < 0)], key=lambda i: i.pc)
    warp = warp_at(code, last, params, flag, range(thread, thread + 1))
    (lane,) = warp.lanes
    lane.pc, lane.exception, warp.broken = stop.pc + 16, 0 if traps else 12, bool(traps)
    if guard := re.match(r"@(!?)P(\d)", gate.text):
        lane.predicates[int(guard[2])] = int((gate in jumps) != bool(guard[1]))
    # A call changes most registers, and an assert leaves those of the driver's handler.
    if code.matching(kernel, r"CALL\.ABS"):
        lane.registers, warp.uniform_registers = [0x5550] * 30, [0x5550] * 64
    if "__trap" in stop.text:
        (trap,) = (i for i in code.sections[".text.__trap"] if "BPT" in i.text)
        lane.pc, lane.returns = trap.pc + 16, [lane.pc]
    return warp


def dump_of(code: Build, kernel: str, blocks: list[Block], params: bytes = bytes(8),
            memory: Optional[bytes] = None, size: int = 32, driver: int = 580) -> bytes:
    grid = Grid(entry=code.matching(kernel)[0].pc, grid_dim=(len(blocks), 1, 1),
                block_dim=(size, 1, 1), param=params, params_offset=code.params_offset)
    device = Device(arch=code.arch, contexts=[[Module(code.image)]], grids=[grid], sms=[blocks])
    return build([device], [Region(FLAG, memory)] if memory else [], driver)


def waits_of(dump: bytes) -> list[Any]:
    rows = table("waits", "-", input=dump)
    validate("waits", *rows)
    return rows
