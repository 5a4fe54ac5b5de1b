#!/usr/bin/env python3
"""Makes ../../instructions.jsonl.zst again. Needs nvcc and nvdisasm, but no GPU.

Each line is an instruction that lies at 16 times the line's index: its bits; each of nvdisasm's
texts for it, with the architectures that read it so; and if nvcc made it, for which architecture,
and the registers that it writes and reads.
"""

import json
import operator
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[2] / "tests"))

from support.listings import ARCHITECTURES, FROZEN, NOP, nvdisasm, register_uses, shape, target  # noqa: E402

GENERATIONS = [75, 80, 90, 100, 120]  # these are also compiled with -G
TRUE = 7
BLANK = NOP >> 12 << 12  # a guard and a schedule, and no opcode

# What no kernel here compiles to is found by trying each opcode with these in its other bits.
FILLINGS = [0, TRUE << 87, TRUE << 81, 0o777 << 81, 2 << 75 | 2 << 84, 1 << 72, 1 << 86]
# And what that misses is listed: an opcode, and the other bits that are set.
TEXTURE = [59, 61, 72, 81, 82, 83, 84, 87]
OTHERS: list[tuple[int, list[int]]] = [
    (0x2CC, [74]),  # CREDUX.MAX.F32
    (0x911, [75, 76, 85]),  # F2I.U64 of an immediate
    (0x307, [75, 84]),  # FRND.F16
    (0x906, [76, 84]),  # I2F.U16 of an immediate
    (0x25A, [76, 91]),  # UI2F.U8
    (0x25B, [75, 85, 91]),  # UF2F
    (0x253, [91]),  # UFSETP
    (0x94A, []),  # JMP
    (0x94C, []),  # JMX
    (0x83B, [75, 76, 77, 80]),  # LDSM.8.MT1616
    (0x844, [75, 79]),  # STSM.8.MT168
    (0x411, [80]),  # LEA.HI of an immediate
    (0x491, [80, 91]),  # ULEA.HI of one
    (0x884, [91]),  # UR2UP
    (0xF55, [84]),  # BMOV between barriers
    (0xC02, [72, 73, 74, 75, 88, 91]),  # MOV.SPILL
    *((opcode, [wide, 72, 78, 80, 91]) for opcode in (0x9A4, 0x9A5) for wide in (70, 81)),  # LDGMC
    (0x59F, [80]),  # SURED
    (0x3A0, [80]),
    (0xF6F, [72, 91]),  # TXQ
    *((opcode, TEXTURE) for opcode in (0x361, 0x364, 0x367, 0x36D)),
]


def compiled(architecture: int) -> Iterator[tuple[int, str, list[str], list[str]]]:
    for source in sorted(HERE.glob("*.cu")):
        for option in ["-O3", "-G"] if architecture in GENERATIONS else ["-O3"]:
            with tempfile.NamedTemporaryFile() as cubin:
                subprocess.run(["nvcc", f"-arch=sm_{target(architecture)}", "-cubin", "-w", option,
                                str(source), "-o", cubin.name], check=True)
                yield from register_uses(Path(cubin.name))


def tried() -> list[int]:
    """One encoding of each shape that some opcode has."""
    encodings = [BLANK | 4 << 16 | opcode | uniform << 91 | filling
                 for filling in FILLINGS for uniform in (0, 1) for opcode in range(1 << 12)]
    found: dict[tuple[int, str], int] = {}
    for architecture in GENERATIONS:
        for bits, text in zip(encodings, nvdisasm(architecture, encodings)):
            if text:
                found.setdefault((bits & 0xFFF, shape(text)), bits)
    return sorted(set(found.values()), key=lambda bits: (bits & 0xFFF, bits))


def main() -> None:
    lines: list[dict[str, Any]] = []
    for architecture in ARCHITECTURES:
        shapes = {(bits & 0xFFF, shape(text)): (bits, writes, reads)
                  for bits, text, writes, reads in compiled(architecture)}
        lines += [{"bits": bits, "shape": key, "for": architecture, "writes": writes,
                   "reads": reads} for key, (bits, writes, reads) in shapes.items()]
    lines.sort(key=operator.itemgetter("shape"))
    # Every architecture reads the first of each shape, and all that was not compiled.
    firsts = {line.pop("shape"): line for line in reversed(lines)}
    everywhere = {id(line) for line in firsts.values()}
    lines += [{"bits": bits} for bits in tried()]
    lines += [{"bits": BLANK | opcode | sum(1 << bit for bit in ones)} for opcode, ones in OTHERS]
    for architecture in ARCHITECTURES:
        for line, text in zip(lines, nvdisasm(architecture, [line["bits"] for line in lines])):
            if text and (line.get("for", architecture) == architecture or id(line) in everywhere):
                line.setdefault("texts", {}).setdefault(text, []).append(architecture)
    output = "".join(json.dumps({**line, "bits": f"{line['bits']:032x}"}) + "\n" for line in lines)
    subprocess.run(["zstd", "-qf19", "-o", str(FROZEN)], input=output.encode(), check=True)


if __name__ == "__main__":
    main()
