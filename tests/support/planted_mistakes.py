"""Launches with one mistake each, and what the kernel's source says must come of it.

Nothing here looks at machine code: each address is the source's expression, done in Python.
"""

import struct
from dataclasses import dataclass, replace
from typing import Optional

from support.dump_builder import Triple

TABLE, KEYS, OUT, OTHER = (0x7F0040000000 + 0x10000 * n for n in range(4))
FREED = 0x7F0050000000
FAR = 1 << 38
LOAD, STORE = r"\bLDG?\.", r"\bSTG?\."
ATOMIC = r"\b(ATOM|RED)G?\.(?!.*CAST)"  # a generic one falls back on CAST for shared memory
ILLEGAL_ADDRESS, OUT_OF_RANGE, MISALIGNED, ASSERT, TRAP = 14, 5, 6, 12, 0


@dataclass(frozen=True)
class Planted:
    program: str
    kernel: str
    opcode: str  # the last instruction of the marked line that matches is the one that faults
    params: bytes
    memory: dict[int, bytes]
    block: Triple
    thread: int  # counted through the block
    address: Optional[int]  # in shared and local memory, from the start of the array
    base: Optional[int]
    input: Optional[tuple[int, int]]  # the address and the value of the load that is at fault
    verdict: Optional[str] = "bad_index"
    grid_dim: Triple = (3, 1, 1)
    block_dim: Triple = (64, 1, 1)
    exception: int = ILLEGAL_ADDRESS
    space: str = "global"
    marker: str = ""  # text of the line, if it has no comment "at: KERNEL"
    lanes: range = range(32)  # those that come to the line
    loops: bool = False
    unrolled: bool = False
    parts: int = 1  # -G moves a vector's members one by one
    since: int = 75
    alignment: int = 8  # of the first parameter, in bank 0
    alone: bool = True  # no earlier warp of the grid makes a bad access


def array(kind: str, values: list[int], changes: Optional[dict[int, int]] = None) -> bytes:
    changed = [(changes or {}).get(index, value) for index, value in enumerate(values)]
    return struct.pack(f"<{len(values)}{kind}", *changed)


def pack(layout: str, *values: float) -> bytes:
    return struct.pack(f"<{layout}", *values)


def trial(kernel: str, opcode: str, offset: int = FAR) -> Planted:
    """Thread 41 of block 2 has a bad offset."""
    me = 2 * 96 + 41
    offsets = array("q", [16 * n for n in range(288)], {me: offset})
    return Planted("trials", kernel, opcode, pack("3Q", TABLE, KEYS, OUT), {KEYS: offsets},
                   (2, 0, 0), 41, TABLE + offset, TABLE, (KEYS + 8 * me, offset),
                   block_dim=(96, 1, 1))


def trial_within(space: str, kernel: str, opcode: str, offset: int) -> Planted:
    return replace(trial(kernel, opcode, offset), address=offset, base=None, space=space,
                   exception=OUT_OF_RANGE)


def failed_check(kernel: str, opcode: str, exception: int) -> Planted:
    return replace(trial(kernel, opcode), address=None, base=None, verdict="failed_check",
                   exception=exception, lanes=range(9, 10))


def trials() -> dict[str, Planted]:
    plain = {STORE: "store store_and_spin store_and_exit inlined", LOAD: "load callee",
             ATOMIC: "reduce reduce_double add_float add_halves swap"}
    odd_lanes = range(1, 32, 2)
    found = [
        *(trial(name, opcode) for opcode, names in plain.items() for name in names.split()),
        replace(trial("store_wide", STORE), parts=4),
        trial("load_wide", LOAD + r".*\.128\b"),
        trial("load_cached", LOAD + r".*16"),
        replace(trial("divergent", STORE), lanes=odd_lanes),
        replace(trial("store_loop", STORE), loops=True, unrolled=True),
        replace(trial("load_loop", LOAD + r"(?!\S*\.64)"), loops=True, unrolled=True),
        replace(trial("copy_async", r"LDGSTS(?!\S*(64|128))"), unrolled=True, since=80),
        replace(trial("copy_masked", "LDGSTS"), since=80),
        trial_within("shared", "shared_store", r"\bSTS?\b", 1 << 20),
        trial_within("shared", "shared_add", r"\bATOMS?\b", 1 << 20),
        trial_within("local", "local_load", r"\bLDL?\b", 900 << 20),
        failed_check("asserts", "CALL.ABS", ASSERT),
        failed_check("asserts_below", "CALL.ABS", ASSERT),
        failed_check("traps", "BPT.TRAP", TRAP),
    ]
    return {
        **{planted.kernel: planted for planted in found},
        "store.null": trial("store", STORE, 64 - TABLE),
        "load.odd": replace(trial("load", LOAD, 4097), exception=MISALIGNED, verdict="misaligned"),
    }


def mistakes() -> dict[str, Planted]:
    def mistake(kernel: str, marker: str, params: bytes, memory: dict[int, bytes], thread: int,
                address: int, base: int, given: Optional[tuple[int, int]]) -> Planted:
        return Planted("mistakes", kernel, LOAD, params, memory, (0, 0, 0), thread, address, base,
                       given, grid_dim=(1, 1, 1), block_dim=(32, 1, 1), marker=marker)

    keys, key = {KEYS: array("q", [0] * 32, {19: 1 << 36})}, (KEYS + 8 * 19, 1 << 36)
    nodes = [word for n in range(128) for word in (n, 0 if n % 4 == 3 else KEYS + 16 * (n + 1))]
    return {planted.kernel: planted for planted in [
        mistake("lookup", "= table[keys[", pack("3Q", TABLE, KEYS, OUT), keys, 19,
                TABLE + (4 << 36), TABLE, key),
        mistake("advect", "= field.cells[", pack("Q2i3f4x2Q", TABLE, 64, 48, 1, 2, 1, KEYS, OUT),
                keys, 19, TABLE + 4 * ((64 << 36) + 19), TABLE, key),
        replace(mistake("walk", "sum += node->value", pack("2Q", KEYS, OUT),
                        {KEYS: array("Q", nodes, {2 * 37 + 1: FREED})}, 9, FREED, FREED, None),
                verdict="bad_pointer", loops=True),
        replace(mistake("vector_copy", "= *(const float4 *)", pack("2Qi", TABLE, OUT, 1), {}, 21,
                        TABLE + 4 * (21 * 4 + 1), TABLE, None),
                verdict="misaligned", exception=MISALIGNED, parts=4),
    ]}


def divider(divisor: int) -> tuple[int, int, int]:
    shift = (divisor - 1).bit_length()
    return divisor, (2**shift - divisor << 32) // divisor + 1, shift


def permute() -> Planted:
    """The last of three strides is far too large. Thread 175 is the first to need it."""
    sizes, strides = [7, 25, 2, 1, 1], [1, 7, FAR, 0, 0]
    shape = pack("i15I5q", 3, *(n for size in sizes for n in divider(size)), *strides)
    return Planted("idioms", "permute", LOAD, shape + pack("2Q", TABLE, OUT), {}, (2, 0, 0),
                   7 * 25 - 128, TABLE + 4 * FAR, TABLE, None, "overrun")


def for_each() -> Planted:
    """Blocks 1 and 2 take the two chunks of tensor 4, whose gradient was freed."""
    lists = pack("12Q6i16B16h", *[OUT] * 6, *[TABLE] * 4, FREED, TABLE, *[500] * 6,
                 0, 4, 4, *[0] * 13, 0, 0, 1, *[0] * 13)
    return Planted("idioms", "for_each", LOAD, lists + pack("f", 0.5), {}, (1, 0, 0), 32,
                   FREED + 4 * 32, FREED, None, "bad_pointer", alone=False)


def tiled() -> Planted:
    """A map of 512 rows of 128 halves, at a base that was freed, and a box of 16 rows of 64."""
    words = [FREED % 2**32, FREED >> 32, 1 << 4 | 6 << 7, 256 // 16, 0, 0, 0, 0, 127, 511, 0, 0, 0,
             63 << 24, 15]
    params = array("I", words).ljust(128, b"\0") + pack("Q", OUT)
    return Planted("idioms", "tiled", "UTMALDG", params, {}, (1, 2, 0), 0,
                   FREED + 2 * 16 * 256 + 64 * 2, FREED, None, "bad_pointer", grid_dim=(2, 4, 1),
                   lanes=range(1), since=90, alignment=128, alone=False)


def bad_key(kernel: str, opcode: str, params: bytes, keys: tuple[str, list[int]], at: int,
            value: int, thread: int, offset: int) -> Planted:
    """Key number `at` is `value`, which takes a thread of block 2 to TABLE + `offset`."""
    kind, values = keys
    return Planted("idioms", kernel, opcode, params, {KEYS: array(kind, values, {at: value})},
                   (2, 0, 0), thread, TABLE + offset, TABLE,
                   (KEYS + struct.calcsize(kind) * at, value))


def with_other(planted: Planted, contents: bytes) -> Planted:
    return replace(planted, memory={**planted.memory, OTHER: contents})


def idioms() -> dict[str, Planted]:
    usual, small, big = pack("3Q", TABLE, KEYS, OUT), [n % 5 for n in range(1000)], 0x7F7F7F7F
    counts = [1] * 192
    rows = bad_key("sparse_rows", LOAD, pack("4Q", TABLE, OTHER, KEYS, OUT), ("q", small),
                   5 * 70 + 32 + 9, FAR, 32 + 9, 4 * FAR)
    found = [
        permute(), for_each(), tiled(),
        bad_key("embed", LOAD, usual + pack("2q", 12, 48), ("q", small), 14, FAR, 14 * 12 - 128,
                4 * 48 * FAR),
        replace(bad_key("histogram", ATOMIC, pack("2Q2i", TABLE, KEYS, 1000, 24), ("i", small),
                        3 * 192 + 169, big, 41, 4 * (big * 24 + (3 * 192 + 169) % 24)), loops=True),
        bad_key("broadcast", LOAD, usual, ("q", small), 5, FAR, 32, 16 * 32 * FAR),
        bad_key("compact", STORE, pack("2Qq", TABLE, KEYS, 16), ("i", counts), 169, 1 << 30, 42,
                4 * 16 * (9 + (1 << 30))),
        bad_key("block_gather", LOAD, usual, ("q", small), 512 + 4 * 41 + 2, FAR, 41, 4 * FAR),
        replace(with_other(rows, array("i", [70 * n for n in range(7)])), block_dim=(32, 2, 1),
                loops=True),
        Planted("idioms", "batched", LOAD, pack("2Q2i", KEYS, OUT, 40, 3),
                {KEYS: pack("3Q", TABLE, TABLE, FREED)}, (0, 1, 2), 32, FREED + 4 * 2 * 40, FREED,
                None, "bad_pointer", grid_dim=(1, 2, 3), alone=False),
        replace(bad_key("paged", "LDGSTS", usual + pack("i4xq", 6, 1024), ("i", small), 2 * 6 + 3,
                        big, 32, 1024 * big + 16 * 32), loops=True, since=80, alone=False),
        replace(bad_key("longest", LOAD, usual + pack("q", 64), ("I", small), 169, big, 32,
                        4 * (64 * big + 32)), since=80),
        replace(bad_key("bulk", "UBLKCP", usual, ("q", small), 2, FAR, 0, 2048 * FAR),
                lanes=range(1), since=90),
    ]
    return {planted.kernel: planted for planted in found}


def bits_of(kind: str, real: float) -> int:
    return int.from_bytes(pack(kind, real), "little", signed=True)


def probe() -> Planted:
    """Only thread 169 has key 8, whose bucket is far away."""
    mixed = 8
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53, 1):
        mixed = (mixed ^ mixed >> 33) * factor % 2**64
    planted = bad_key("probe", LOAD, pack("5Q", TABLE, KEYS, OUT, OTHER, 61), ("q", [1] * 61),
                      mixed % 61, FAR, 41, 8 * 4 * FAR)
    return with_other(planted, array("Q", [7] * 192, {169: 8}))


def operators() -> dict[str, Planted]:
    usual, small, big = pack("3Q", TABLE, KEYS, OUT), [n % 5 for n in range(400)], 0x7F7F7F7F
    found = [
        Planted("operators", "im2col", LOAD, pack("2Q6i", TABLE, OUT, 50000, 50000, 1, 175, 0, 1),
                {}, (2, 0, 0), 175 - 128, TABLE + 4 * (50000 * 50000 - 2**32), TABLE, None,
                "overflow"),
        bad_key("sample", LOAD, usual + pack("2i", 17, 17), ("i", [0] * 384), 2 * 169 + 1,
                bits_of("f", 2.0**30), 41, 4 * (2**29 * 16 * 17 + 8)),
        with_other(bad_key("route", LOAD, usual + pack("Q2i", OTHER, 8, 64), ("q", small), 3, FAR,
                           32, 2 * 64 * FAR), array("i", [1, 2, 5, 8, 9, 9, 12, 16])),
        replace(bad_key("rotary", LOAD, usual + pack("2i", 6, 48), ("q", small), 2, FAR, 0,
                        2 * 48 * FAR), loops=True),
        bad_key("dequantize", LOAD, usual + pack("Qi", OTHER, 16), ("i", small), 21, big,
                21 * 8 - 128, 2 * 16 * big),
        probe(),
        with_other(bad_key("group_by", STORE, pack("3Q", TABLE, KEYS, OTHER), ("q", small), 6, FAR,
                           41, 4 * FAR), array("i", small, {169: 6, 172: 6})),
        replace(bad_key("cross_entropy", LOAD, usual + pack("i4xq", 500, -100), ("q", small), 2,
                        FAR, 0, 2 * (2 * 500 + FAR)), lanes=range(1)),
        bad_key("convert", LOAD, usual + pack("i", 5), ("q", small), 169, FAR, 41, 2 * FAR),
        bad_key("bin_particles", ATOMIC, usual + pack("2d", 0.5, 0.25),
                ("q", [bits_of("d", 9.0)] * 192), 169, bits_of("d", 2.0**40), 41, 4 * (2**38 - 1)),
    ]
    return {planted.kernel: replace(planted, program="operators") for planted in found}


PLANTED = {"trials": trials(), "mistakes": mistakes(), "idioms": idioms(), "operators": operators()}
