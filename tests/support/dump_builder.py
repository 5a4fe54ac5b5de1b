"""Builds the dumps that no GPU at hand can write, and takes real ones apart to alter them.

    build([Device(sms=[[Block(warps=[Warp(lanes=[Lane(exception=14)])])]])], driver=400)

The offsets here are written apart from schemas/layout.json on purpose: each checks the other.
"""

import struct
from dataclasses import dataclass, field
from typing import Optional

KINDS = """managed global local shared regs elfimg relfimg bt devtbl ctxtbl smtbl gridtbl ctatbl
    wptbl lntbl modtbl pred param uregs upred cbankstbl meta cbu_bar""".split()
TYPES = {"null": 0, "strtab": 3, **{kind: 0x80000001 + n for n, kind in enumerate(KINDS)}}
HEADER = struct.Struct("<IIQQQQIIQQ")
SIZED_TABLES = ("devtbl", "gridtbl", "smtbl", "ctatbl", "wptbl", "lntbl")
ROW_SIZES = {
    346: (72, 104, 8, 24, 32, 48),
    400: (80, 104, 8, 24, 32, 48),
    525: (80, 120, 8, 40, 40, 48),
    550: (80, 120, 8, 40, 40, 48),
    555: (80, 120, 24, 40, 40, 48),
    565: (80, 136, 40, 56, 40, 48),
    570: (80, 136, 40, 56, 48, 48),
    575: (88, 136, 40, 56, 64, 56),
    580: (88, 136, 48, 56, 64, 56),
    590: (88, 136, 48, 56, 80, 56),
    615: (88, 136, 48, 56, 80, 64),
    999: (96, 152, 56, 64, 96, 80),  # a driver of the future; its new bytes are 0xee
}
CODE = 0x7F0000100000
Triple = tuple[int, int, int]


@dataclass
class Section:
    name: str = ""
    type: int = 0
    data: bytes = b""
    address: int = 0
    link: int = 0
    info: int = 0
    entsize: int = 0
    flags: int = 2


def assemble(sections: list[Section], gap: bytes = b"") -> bytes:
    """Lays sections out as the driver does. The first is null, and the last gets the names."""
    names, name_offsets = bytearray(), []
    for section in sections:
        name_offsets.append(len(names))
        names += section.name.encode(errors="surrogateescape") + b"\0"
    count = len(sections)
    extended = count >= 0xFF00
    first = (count, count - 1) if extended else (0, 0)
    body, headers = bytearray(), [HEADER.pack(0, 0, 0, 0, 0, *first, 0, 0, 0)]
    for index, s in enumerate(sections[1:], 1):
        data = names if index == count - 1 else s.data
        place = (s.address, 64 + len(body), len(data), s.link, s.info)
        headers.append(HEADER.pack(name_offsets[index], s.type, s.flags, *place, 0, s.entsize))
        body += data + gap
    numbers = (0, 0xFFFF) if extended else (count, count - 1)
    start = struct.pack("<HHI16xQ4xH4xHHH", 4, 190, 1, 64 + len(body), 64, 64, *numbers)
    return b"\x7fELF\x02\x01\x01\x33\x07" + bytes(7) + start + body + b"".join(headers)


def disassemble(dump: bytes) -> list[Section]:
    """The inverse of assemble."""
    (table,) = struct.unpack_from("<Q", dump, 40)
    headers = list(HEADER.iter_unpack(dump[table:]))
    sections = [Section()]
    for name, kind, flags, address, offset, size, link, info, _, entsize in headers[1:]:
        start = headers[-1][4] + name
        text = dump[start:dump.index(0, start)].decode(errors="surrogateescape")
        data = dump[offset:offset + size]
        sections.append(Section(text, kind, data, address, link, info, entsize, flags))
    return sections


def find(sections: list[Section], kind: str) -> list[int]:
    """The indexes of the sections of one kind."""
    return [index for index, section in enumerate(sections) if section.type == TYPES[kind]]


def patch_header(dump: bytes, index: int, **changes: int) -> bytes:
    """Changes fields of one section header: patch_header(dump, 7, link=9999)."""
    names = "name type flags address offset size link info align entsize".split()
    at = struct.unpack_from("<Q", dump, 40)[0] + HEADER.size * index
    fields = {**dict(zip(names, HEADER.unpack_from(dump, at))), **changes}
    return dump[:at] + HEADER.pack(*fields.values()) + dump[at + HEADER.size:]


@dataclass
class Lane:
    id: int = 0
    thread: Triple = (0, 0, 0)
    pc: int = CODE + 0x40
    text: int = CODE  # where the text section that holds `pc` starts
    exception: int = 0
    registers: list[int] = field(default_factory=lambda: list(range(14)))
    predicates: list[int] = field(default_factory=lambda: [0] * 7 + [1])
    returns: list[int] = field(default_factory=list)
    local: bytes = b""


@dataclass
class Warp:
    id: int = 0
    lanes: list[Lane] = field(default_factory=lambda: [Lane(n, (n, 0, 0)) for n in range(2)])
    error_pc: Optional[int] = None
    broken: bool = False
    uniform_registers: list[int] = field(default_factory=lambda: [0] * 64)
    barrier_scope: int = 3
    barrier_info: str = ""


@dataclass
class Block:
    grid: int = 1
    index: Triple = (0, 0, 0)
    warps: list[Warp] = field(default_factory=lambda: [Warp()])
    shared: bytes = b""


@dataclass
class Grid:
    id: int = 1
    context: int = 0  # rows, of the device's contexts and of that context's modules
    module: int = 0
    entry: int = CODE
    grid_dim: Triple = (1, 1, 1)
    block_dim: Triple = (32, 1, 1)
    registers: int = 16
    param: bytes = bytes(8)
    banks: list[tuple[int, int, int]] = field(default_factory=list)  # address, size, bank
    params_offset: int = 0x210


@dataclass
class Module:
    relocated: bytes = b""
    unrelocated: bytes = b""


@dataclass
class Device:
    id: int = 0
    name: str = "Built GPU"
    arch: tuple[int, int] = (9, 0)
    contexts: list[list[Module]] = field(default_factory=lambda: [[Module()]])
    grids: list[Grid] = field(default_factory=lambda: [Grid()])
    sms: list[list[Block]] = field(default_factory=lambda: [[], [Block()]])
    sm_faults: dict[int, tuple[int, int]] = field(default_factory=dict)  # SM: exception, error PC


@dataclass
class Region:
    address: int
    data: bytes
    managed: bool = False


def context_handle(device: int, context: int) -> int:
    return 0x550000000000 + (device << 28) + (context << 24)


def module_handle(device: int, context: int, module: int) -> int:
    return context_handle(device, context) + ((module + 1) << 8)


def words(values: list[int]) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


Parent = tuple[int, int, str]  # the table's index, the row, and the suffix of the names below it


class Builder:
    def __init__(self, driver: int) -> None:
        self.driver = driver
        self.sections = [Section()]
        self.strings = bytearray(1)

    def string(self, text: str) -> int:
        offset = len(self.strings)
        self.strings += text.encode(errors="surrogateescape") + b"\0"
        return offset

    def add(self, kind: str, at: Parent, data: bytes, entsize: int = 0, address: int = 0) -> int:
        name = f".cudbg.{'global' if kind == 'managed' else kind}{at[2]}"
        self.sections.append(Section(name, TYPES[kind], data, address, at[0], at[1], entsize))
        return len(self.sections) - 1

    def table(self, kind: str, at: Parent, rows: list[bytes], row_name: str = "") -> list[Parent]:
        """Adds a table, its rows cut or grown to the driver's size."""
        sizes = {"ctxtbl": 40, "modtbl": 8, "bt": 24, "cbankstbl": 16}
        size = {**sizes, **dict(zip(SIZED_TABLES, ROW_SIZES[self.driver]))}[kind]
        index = self.add(kind, at, b"".join(row[:size].ljust(size, b"\xee") for row in rows), size)
        return [(index, n, at[2] + (row_name and f".{row_name}{n}")) for n in range(len(rows))]

    def lane(self, at: Parent, lane: Lane) -> None:
        if lane.local:
            self.add("local", at, lane.local, address=0x1000000 - len(lane.local))
        calls = [(pc - lane.text if pc else 0, pc, level) for level, pc in enumerate(lane.returns)]
        self.table("bt", at, [struct.pack("<QQI4x", *call) for call in calls])
        self.add("regs", at, words(lane.registers), 4)
        self.add("pred", at, words(lane.predicates), 4)

    def warp(self, at: Parent, warp: Warp) -> None:
        if self.driver >= 400:
            self.add("uregs", at, words(warp.uniform_registers), 4)
            self.add("upred", at, words([0] * 7 + [1]), 4)
        if self.driver >= 575:
            self.add("cbu_bar", at, bytes(64), 4)
        rows = [
            struct.pack("<QQ6I8xI4xII", lane.pc, lane.pc - lane.text, lane.id, *lane.thread,
                        lane.exception, len(lane.returns), 1, 0x615, 0x616)
            for lane in warp.lanes
        ]
        for parent, lane in zip(self.table("lntbl", at, rows, "ln"), warp.lanes):
            self.lane(parent, lane)

    def block(self, at: Parent, block: Block) -> None:
        if block.shared:
            self.add("shared", at, block.shared)
        rows = []
        for warp in block.warps:
            mask = sum(1 << lane.id for lane in warp.lanes)
            registers = max((len(lane.registers) + 2 for lane in warp.lanes), default=0)
            rows.append(struct.pack(
                "<Q5I4xI4xI8xI8xI4xQ", warp.error_pc or 0, warp.id, mask, mask, warp.broken,
                warp.error_pc is not None, registers, len(block.shared), mask, warp.barrier_scope,
                self.string(warp.barrier_info) if warp.barrier_info else 0))
        for parent, warp in zip(self.table("wptbl", at, rows, "wp"), block.warps):
            self.warp(parent, warp)

    def contexts(self, at: Parent, device: Device) -> None:
        windows = (0x7F1000000000, 0x7F2000000000, 0x1000)
        rows = [struct.pack("<4QII", context_handle(at[1], n), *windows, at[1], 4242)
                for n in range(len(device.contexts))]
        for context, modules in zip(self.table("ctxtbl", at, rows, "ctx"), device.contexts):
            handles = [module_handle(at[1], context[1], n) for n in range(len(modules))]
            parents = self.table("modtbl", context, [struct.pack("<Q", h) for h in handles])
            for parent, module in zip(parents, modules):
                for kind, image in ("elfimg", module.unrelocated), ("relfimg", module.relocated):
                    if image:
                        self.add(kind, parent, image)

    def grids(self, at: Parent, device: Device) -> None:
        rows = [
            struct.pack("<q6Q12I32x", g.id, context_handle(at[1], g.context), 0x560000000000,
                        g.entry, module_handle(at[1], g.context, g.module), 0, g.params_offset,
                        2, 0, 2, g.registers, *g.grid_dim, *g.block_dim, 0, 4242)
            for g in device.grids
        ]
        for parent, grid in zip(self.table("gridtbl", at, rows, "grid"), device.grids):
            self.add("param", parent, grid.param)
            if self.driver >= 550:
                self.table("cbankstbl", parent, [struct.pack("<QII", *b) for b in grid.banks])

    def sms(self, at: Parent, device: Device) -> None:
        faults = [device.sm_faults.get(n, (0, 0)) for n in range(len(device.sms))]
        rows = [struct.pack("<I4xIIQ24x", n, e, pc != 0, pc) for n, (e, pc) in enumerate(faults)]
        for sm, blocks in zip(self.table("smtbl", at, rows, "sm"), device.sms):
            rows = [struct.pack("<q3I36x", block.grid, *block.index) for block in blocks]
            for parent, block in zip(self.table("ctatbl", sm, rows, "cta"), blocks):
                self.block(parent, block)

    def devices(self, devices: list[Device]) -> None:
        rows = [
            struct.pack("<3Q15I4x", self.string(d.name), self.string("BUILT"),
                        self.string("sm_%d%d" % d.arch), d.id, 0, 6, len(d.sms), 64, 32, 255, 8,
                        *d.arch, 16, 0, 63, 8, 16)
            for d in devices
        ]
        for parent, device in zip(self.table("devtbl", (0, 0, ""), rows, "dev"), devices):
            self.contexts(parent, device)
            self.grids(parent, device)
            self.sms(parent, device)


def build_sections(devices: Optional[list[Device]] = None, regions: Optional[list[Region]] = None,
                   driver: int = 580, flags: int = 0) -> list[Section]:
    builder = Builder(driver)
    for number, region in enumerate(regions or []):
        kind = "managed" if region.managed else "global"
        builder.add(kind, (0, 0, f".{number}"), region.data, address=region.address)
    builder.devices([Device()] if devices is None else devices)
    if driver >= 565:
        row = struct.pack("<Q6I", builder.string("builder"), driver, 1, 13, 0, flags, 1700000000)
        builder.add("meta", (0, 0, ""), row)
    strings = Section(".strtab", TYPES["strtab"], bytes(builder.strings))
    return [*builder.sections, strings, Section(".shstrtab", TYPES["strtab"])]


def build(devices: Optional[list[Device]] = None, regions: Optional[list[Region]] = None,
          driver: int = 580, flags: int = 0) -> bytes:
    return assemble(build_sections(devices, regions, driver, flags))
