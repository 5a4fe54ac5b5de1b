"""Dumps of a made-up training job, whose nights differ as real ones do."""

import struct

import numpy as np

from support.dump_builder import Module, Section, assemble
from support.pack_inputs import PAGE, dump_of, numbers
from support.template_code import instances

SHF_CODE = 6
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_REL = 1, 2, 3, 4, 9


def kernels(name: str, code: bytes, run: int = 0, symbols: int = 300) -> Module:
    """A cubin with each sort of table, and its twin at addresses that differ from run to run."""
    def image(address: int) -> bytes:
        table = b"".join(struct.pack("<IIQQ", 9 * n, 0x12, address and address + 128 * n, 128)
                         for n in range(symbols))
        return assemble([
            Section(), Section(".symtab", SHT_SYMTAB, table),
            Section(".rela", SHT_RELA, table[:240]), Section(".rel", SHT_REL, bytes(range(64))),
            Section(f".text.{name}", SHT_PROGBITS, code, address, flags=SHF_CODE),
            Section(".shstrtab", SHT_STRTAB)])

    return Module(image(0x7F0010000000 + 0x1012345600 * run), image(0))


def gemm(index: int, run: int = 0, count: int = 1) -> Module:
    """Instances of one template, from `index` on. 21 are enough to get a frame of code."""
    size = 3200
    code = instances(index + count + 2)[index * size:][:count * size]
    return kernels(f"gemm_bf16_tile_128x{index}", code, run)


def weights(number: int, pages: int = 16) -> bytes:
    """Each night moves most of them by a step or two, and replaces the second page."""
    values = np.frombuffer(numbers("bf16", pages * PAGE), "<u2").copy()
    for night in range(1, number + 1):
        values += np.random.default_rng(night).integers(-1, 2, len(values)).astype("<u2")
    data = values.tobytes()
    return data[:PAGE] + numbers("f32", PAGE, 100 + number) + data[2 * PAGE:]


def training_night(number: int, pages: int = 16) -> bytes:
    """Each night has a new instance of the template, and a page that the night before lacked."""
    new = (gemm(30 + number, number),) if number else ()
    grown = b"".join(numbers("f16", PAGE, 200 + n) if n < number else bytes(PAGE) for n in range(4))
    return dump_of(weights(number, pages) + grown, modules=(gemm(0, number, 21), *new))
