"""The encoders of code and of tables, against the decoder that follows their specification."""

import random
import struct
import subprocess

import pytest

from support.code_decoder import decode_code, decode_tables
from support.pack_reader import Cursor
from support.template_code import instances
from support.tools import BUILD

FAST, BEST = 1, 2
SHT_PROGBITS, SHT_SYMTAB, SHT_RELA, SHT_REL = 1, 2, 4, 9


def encode(data, *arguments):
    return subprocess.run([BUILD / "tests/support/encode", *map(str, arguments)], input=data,
                          stdout=subprocess.PIPE, check=True).stdout


def features_of(method, code, history=b""):
    stored, seen = Cursor(encode(history + code, method, len(history))), set()
    assert decode_code(stored, len(code), history, seen) == code
    assert not stored
    return seen


def test_the_fast_method_has_no_feature_unread():
    seen = features_of(FAST, instances(100) + bytes(1000))
    assert seen == {"method 1", "long run", *(f"move {move}" for move in range(16)),
                    *(f"family {family}" for family in range(8))}


@pytest.mark.slow
def test_the_best_method_has_no_feature_unread():
    seen = features_of(BEST, instances(12) + bytes(1000))
    assert seen == {"method 2", "relearning", "counter bits 17",
                    *(f"likeness {like}" for like in range(4))}


@pytest.mark.parametrize("method", [FAST, BEST])
def test_code_is_smaller_after_its_siblings(method):
    whole = instances(4)
    history, code = whole[:-3200] + b"odd", whole[-3200:] + b"tail"
    assert f"method {method}" in features_of(method, code, history)
    assert len(encode(history + code, method, len(history))) < 0.7 * len(encode(code, method, 0))


@pytest.mark.slow
@pytest.mark.parametrize("method", [FAST, BEST])
def test_more_opcodes_than_have_numbers(method):
    noise = random.Random(1).randbytes(16 * 300)
    seen = features_of(method, noise + instances(30 // method, 100))
    assert f"method {method}" in seen and (method == BEST or "opcode without a number" in seen)


@pytest.mark.parametrize("method", [FAST, BEST])
@pytest.mark.parametrize("size", [0, 15, 16, 17, 5000])
def test_noise_grows_no_more_than_in_a_part(method, size):
    noise = random.Random(size).randbytes(size)
    features_of(method, noise)
    assert len(encode(noise, method, 0)) <= len(encode(noise, 0, 0))


def test_the_tables_of_an_elf_file():
    header = struct.pack("<4s3B33xQ10xHH2x", b"\x7fELF", 2, 1, 1, 64 + 4 * 480, 64, 4)
    kinds = [SHT_PROGBITS, SHT_SYMTAB, SHT_RELA, SHT_REL]
    elf = header + random.Random(0).randbytes(4 * 480) + b"".join(
        struct.pack("<II16xQQ24x", 7 * i, kind, 64 + 480 * i, 480) for i, kind in enumerate(kinds))
    seen = set()
    assert decode_tables(Cursor(encode(elf, "tables")), len(elf), seen) == elf
    assert seen == {f"sort {sort}" for sort in range(5)}
