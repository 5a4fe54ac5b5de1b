"""Instructions as nvdisasm reads them, and as the decoder does."""

import functools
import json
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Optional

ARCHITECTURES = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
FROZEN = Path(__file__).resolve().parents[2] / "testdata/instructions.jsonl.zst"
SIZE = 16
NOP = 0x000FC000000000000000000000007918
SCHEDULE = (1 << 17) - 1 << 105
EXECUTABLE = 4


class Decoded(NamedTuple):
    row: str
    known: str
    text: str
    writes: set[str]
    reads: set[str]


@functools.cache
def frozen() -> list[dict[str, Any]]:
    """testdata/src/listings/freeze.py describes the lines."""
    text = subprocess.check_output(["zstd", "-dc", FROZEN])
    return [{**line, "bits": int(line["bits"], 16)} for line in map(json.loads, text.splitlines())]


def target(architecture: int) -> str:
    """The variant that has all instructions."""
    return f"{architecture}a" if architecture >= 90 else str(architecture)


def join(encodings: Iterable[int]) -> bytes:
    return b"".join(bits.to_bytes(SIZE, "little") for bits in encodings)


def decode(program: Path, architecture: int, encodings: list[int]) -> list[Decoded]:
    output = subprocess.run([program, str(architecture)], input=join(encodings), check=True,
                            stdout=subprocess.PIPE).stdout.decode()
    lines = (line.split("\t") for line in output.splitlines())
    return [Decoded(row, known, text, set(writes.split()), set(reads.split()))
            for row, known, text, writes, reads in lines]


def nvdisasm(architecture: int, encodings: list[int]) -> list[Optional[str]]:
    """The text of each, or None if it is illegal. Those make a run fail, so it is repeated."""
    illegal: set[int] = set()
    while True:
        with tempfile.NamedTemporaryFile() as file:
            file.write(join(NOP if n in illegal else bits for n, bits in enumerate(encodings)))
            file.flush()
            result = subprocess.run(["nvdisasm", "-b", f"SM{target(architecture)}", file.name],
                                    capture_output=True, text=True, errors="replace")
        if not result.returncode:
            break
        named = {int(at, 16) // SIZE for at in re.findall(r"at address (\w+)", result.stderr)}
        assert named - illegal, result.stderr
        illegal |= named
    texts = {int(at, 16) // SIZE: " ".join(text.split())
             for at, text in re.findall(r"/\*(\w{4,})\*/ +(\S[^;]*);", result.stdout)}
    return [None if n in illegal or re.search(r"INVALID|\?\?\?", texts.get(n, "???")) else texts[n]
            for n in range(len(encodings))]


def register_uses(cubin: Path) -> Iterator[tuple[int, str, list[str], list[str]]]:
    """Each instruction, its text, and what it writes and reads by the chart of live ranges."""
    chart = subprocess.run(["nvdisasm", "-c", "-hex", "-plr", "-lrm", "narrow", cubin], check=True,
                           stdout=subprocess.PIPE, text=True).stdout.splitlines()
    prefixes = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}
    kinds: list[str] = []
    starts: list[int] = []
    for line, after in zip(chart, chart[1:]):
        cells = line.partition("// |")[2].split("|")[:-1]
        if cells and cells[0].strip() in prefixes:
            kinds = [prefixes[cell.strip()] for cell in cells]
        elif cells and "#" in cells[0]:
            starts = [cell.index("#") + 2 for cell in cells]
        elif found := re.match(r" +/\*\w+\*/ +(\S[^;]*); +/\* (0x\w{16})", line):
            high, _, marks = after.partition("// |")
            used = [(f"{kind}{mark.start()}", mark[0])
                    for kind, start, cell in zip(kinds, starts, marks.split("|"))
                    for mark in re.finditer(r"[\^vx]", cell[start:])]
            yield (int(high.split()[1], 16) << 64 | int(found[2], 16), found[1].strip(),
                   [name for name, mark in used if mark != "v"],
                   [name for name, mark in used if mark != "^"])


def loaded_code(cubin: bytes) -> Iterator[bytes]:
    """The text sections that have an address."""
    table, count = struct.unpack_from("<Q12xH", cubin, 40)
    for flags, address, offset, size in struct.iter_unpack("<8x4Q24x", cubin[table:][:count * 64]):
        if flags & EXECUTABLE and address:
            yield cubin[offset:offset + size]


def shape(text: str) -> str:
    """What is left of an instruction without its guard and the numbers in its operands."""
    name, _, operands = re.sub(r"^@\S+ |\.reuse", "", text).partition(" ")
    return name + " " + re.sub(r"0x\w+|`.*|(?<![\w.])\d[\d.e+-]*|(?<=[RPB])\d+", "", operands)
