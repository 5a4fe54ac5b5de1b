"""The decoder of instructions, judged by nvdisasm."""

import functools
import json
import re
import subprocess

import pytest

from support.listings import (ARCHITECTURES, NOP, SCHEDULE, SIZE, decode, frozen, loaded_code,
                              nvdisasm)
from support.tools import BUILD, CORPUS, run

PROGRAM = BUILD / "tests/support/disassemble"
UNCHARTED = {"UR2", "UR79"}  # the compiler keeps these for itself
each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)


@functools.cache
def readings(architecture):
    """Each frozen instruction of the architecture, with nvdisasm's text and our reading."""
    ours = decode(PROGRAM, architecture, [line["bits"] for line in frozen()])
    return [(line, text, decoded) for line, decoded in zip(frozen(), ours)
            for text, readers in line.get("texts", {}).items() if architecture in readers]


def compiled(architecture):
    return [reading for reading in readings(architecture) if reading[0].get("for") == architecture]


def unguarded(text):
    return re.sub(r"^@\S+ ", "", text)


def contradicts(decoded, text):
    if decoded.known != "writes":
        return decoded.known == "full" and decoded.text != text
    result = re.match(r"\S+ (U?[RP]\d+)\b", unguarded(text))
    return not unguarded(text).startswith(decoded.text) or bool(
        result and result[1] not in decoded.writes)


@each_architecture
def test_what_is_decoded_is_printed_as_nvdisasm_does(architecture):
    assert not [(text, ours) for _, text, ours in readings(architecture) if contradicts(ours, text)]


@each_architecture
def test_all_that_was_compiled_is_known(architecture):
    assert len(compiled(architecture)) > 300
    assert not [text for _, text, ours in compiled(architecture) if ours.known == "unknown"]


@each_architecture
def test_memory_integers_and_control_are_known_in_full(architecture):
    full = re.compile(r"U?(LD[^T]|ST[^T]|ATOM|RED|IADD|IMAD|ISETP|LEA|P?LOP3|SHF|MOV\b|SEL|S2U?R|"
                      r"BRA|BAR|CALL|RET|SYNCS|TMA|BLK|FADD\b|FMUL\b|FFMA\b|FSETP)")
    assert not [text for _, text, ours in compiled(architecture)
                if full.match(unguarded(text)) and ours.known != "full"]


@each_architecture
def test_the_registers_written_are_those_in_nvdisasms_chart(architecture):
    """The chart lacks PR, and the last word of a texel. It has a call write all that its callee
    may, and takes the condition of a copy for an output.
    """
    def agree(line, text, ours):
        charted = set(line["writes"]) - (ours.reads if "LDGSTS" in text else set())
        if re.search(r"R2P|TEX|TLD|TXD", text):
            return charted <= ours.writes
        return "CALL" in text or charted - UNCHARTED == ours.writes - UNCHARTED

    assert not [(text, ours.writes, line["writes"]) for line, text, ours in compiled(architecture)
                if not agree(line, text, ours)]


@pytest.mark.slow
@each_architecture
def test_the_registers_read_are_those_in_nvdisasms_chart(architecture):
    """The chart also has descriptors, the registers after a copy's, and arguments of calls."""
    def agree(line, text, ours):
        charted, reads = set(line["reads"]) - UNCHARTED, ours.reads - UNCHARTED
        return reads <= charted if re.search(r"\[|CALL|RET|P2U?R", text) else reads == charted

    assert not [(text, ours.reads, line["reads"]) for line, text, ours in compiled(architecture)
                if ours.known == "full" and not agree(line, text, ours)]


@each_architecture
def test_every_row_of_the_table_is_exercised(architecture):
    rows = [line.split("\t") for line in subprocess.check_output(PROGRAM, text=True).splitlines()]
    claimed = {row for row, on in rows if int(on) >> ARCHITECTURES.index(architecture) & 1}
    assert claimed == {ours.row for _, _, ours in readings(architecture) if ours.row}


@pytest.mark.needs("nvdisasm")
@pytest.mark.slow
@each_architecture
def test_no_bit_changes_an_instruction_unnoticed(architecture):
    """Flips each bit of an example of each row and form. Not every schedule suits every opcode."""
    examples = {(ours.row, line["bits"] & 0xFFF): line["bits"] % 2**105 | NOP & SCHEDULE
                for line, _, ours in reversed(readings(architecture)) if ours.known == "full"}
    flipped = [bits ^ 1 << bit for bits in examples.values() for bit in range(105)]
    accepted = [bits for bits, ours in zip(flipped, decode(PROGRAM, architecture, flipped))
                if ours.known == "full"]
    assert len(accepted) > 30 * len(examples)
    pairs = zip(nvdisasm(architecture, accepted), decode(PROGRAM, architecture, accepted))
    assert not [(text, ours.text) for text, ours in pairs if text != ours.text]


def test_other_architectures_are_unknown():
    for architecture in 0, 70, 91, 130:
        ours = decode(PROGRAM, architecture, [line["bits"] for line in frozen()])
        assert {decoded.known for decoded in ours} == {"unknown"}


def loaded_instructions(dumps, folder):
    """The distinct ones of each architecture."""
    found = {}
    for dump in dumps:
        run("split", dump, "--only", "relfimg", "-fo", folder, status=None)
        for path in folder.rglob("relfimg.cubin"):
            cubin = path.read_bytes()
            architecture = cubin[49] if cubin[8] >= 8 else cubin[48]  # by the ABI's version
            for code in loaded_code(cubin):
                for at in range(0, len(code), SIZE):
                    bits = int.from_bytes(code[at:at + SIZE], "little")
                    found.setdefault(architecture, {})[bits & ~SCHEDULE] = bits
    return {architecture: list(distinct.values()) for architecture, distinct in found.items()}


@pytest.mark.needs("nvdisasm")
def test_every_loaded_kernel_of_the_corpus(corpus, tmp_path):
    """A dump without memory has the code of its twin, and is read much faster."""
    wild = {path.name.split(".")[0]: path for path in sorted(CORPUS.glob("wild/*.cudref"))}
    dumps = [*wild.values(), *map(corpus, json.loads((CORPUS / "expected.json").read_text()))]
    instructions = loaded_instructions(dumps, tmp_path / "cubins")
    assert len(instructions[90]) > 10000
    for architecture, encodings in instructions.items():
        pairs = zip(nvdisasm(architecture, encodings), decode(PROGRAM, architecture, encodings))
        assert not [(text, ours) for text, ours in pairs
                    if ours.known == "unknown" or contradicts(ours, text)]
