"""The inputs from which the fuzzers start.

    fuzz_seeds.py TARGET FOLDER
"""

import functools
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from support.cubins import cubin as loaded_cubin
from support.dump_builder import (CODE, HEADER, TYPES, Device, Module, Region, Section, assemble,
                                  build, disassemble)
from support.launch_dumps import BUFFER, launch
from support.listings import frozen, join
from support.pack_inputs import dump_of
from support.random_dumps import DRIVERS, cubin, random_dump
from support.template_code import instances
from support.tools import BUILD, ROOT, SAMPLES, TESTDATA, run
from support.training_dumps import training_night, weights

SEPARATOR = b"\n--next file--\n"
PACKER = BUILD / os.environ.get("CUDCORE_PACKER", "bin/cudcore-pack")
CATEGORIES = ["code", "memory", "state"]


def sample_sections(name: str) -> list[Section]:
    command = ["zstd", "-dc", str(TESTDATA / f"{name}.nvcudmp.zst")]
    return disassemble(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@functools.cache
def shrunk_sample(name: str) -> bytes:
    """A real dump with little memory, and of its lanes only the first few."""
    sections = sample_sections(name)
    kept: list[Section] = []
    indexes = {0: 0}
    for index, section in enumerate(sections):
        of_lane = sections[section.link].type == TYPES["lntbl"]
        idle = section.type == TYPES["ctatbl"] and not section.data
        if section.link not in indexes or idle or of_lane and section.info > 7:
            continue
        if section.type in (TYPES["global"], TYPES["local"], TYPES["shared"]):
            section.data = section.data[:64]
        if section.type == TYPES["lntbl"]:
            section.data = section.data[:8 * section.entsize]
        if section.type != TYPES["elfimg"]:
            indexes[index] = len(kept)
            section.link, section.name = indexes[section.link], ""
            kept.append(section)
    return assemble(kept)


def dumps(folder: Path) -> Iterator[bytes]:
    yield from (build(driver=driver) for driver in (346, 580, 999))
    yield from (shrunk_sample(name) for name in SAMPLES if "run" not in name)
    yield from (random_dump(seed)[:-200 * seed or None] for seed in range(3))
    with_memory = build(regions=[Region(0x1000, bytes(range(256)))])
    yield with_memory + struct.pack("<5Q", 64, 16, 128, 8, 2) + b"\x89CUDLOST"


def cut_dumps(folder: Path) -> Iterator[bytes]:
    for seed in range(2 * len(DRIVERS)):
        dump = random_dump(seed)
        yield dump[64:struct.unpack_from("<Q", dump, 40)[0]]


def manifests(folder: Path) -> Iterator[bytes]:
    layout = json.loads((ROOT / "schemas/layout.json").read_text())
    for table in layout["tables"].values():
        for field in table["fields"]:
            field["about"] = ""
    text = json.dumps(layout)
    (folder / "dump").write_bytes(build([Device(contexts=[], grids=[], sms=[])],
                                        [Region(0x1000, bytes(range(99)))], driver=400))
    names = "manifest.json sections.jsonl rest.bin global/0.bin devtbl.bin strtab.bin shstrtab.bin"
    for swap, extra in (2, b""), (4, text.encode()), (8, '{\r\n"layout": 1}'.encode("utf-16")):
        run("split", folder / "dump", "-fo", folder / "split", "--swap", swap)
        files = [(folder / "split" / name).read_bytes() for name in names.split()]
        yield SEPARATOR.join([*files, extra])


def lean_cubin(image: bytes) -> bytes:
    """Empties the sections that no tool parses, so that mutations fall on the others."""
    table, count, names = struct.unpack_from("<Q12xHH", image, 40)
    headers = list(HEADER.iter_unpack(image[table:table + count * HEADER.size]))
    sections = [Section()]
    for name_at, kind, flags, address, offset, size, link, info, _, entsize in headers[1:]:
        name = image[headers[names][4] + name_at:].split(b"\0", 1)[0].decode()
        parsed = re.match(r"\.(text|symtab|strtab|debug_|nv_debug_info_reg_sass)", name)
        name, data = (name, image[offset:offset + size]) if parsed else ("", b"")
        sections.append(Section(name, kind, data, address, link, info, entsize, flags))
    return assemble([*sections, Section(".shstrtab", TYPES["strtab"])])


def cubins(folder: Path) -> Iterator[bytes]:
    for name in SAMPLES:
        yield from (lean_cubin(s.data) for s in sample_sections(name) if s.type == TYPES["relfimg"])


def instructions(folder: Path) -> Iterator[bytes]:
    encodings = list({line["bits"] & 0xFFF: line["bits"] for line in frozen()}.values())
    yield from (join(encodings[at:at + 8]) for at in range(0, len(encodings), 8))


def replays(folder: Path) -> Iterator[bytes]:
    """Each kernel of testdata/src/kernels.cu alone in a dump, stopped at its last access."""
    memory = [Region(BUFFER, struct.pack("<32q", *range(0, 248, 8), 1 << 40))]
    for kernel in "deep asserts atomics fill reuse branchy copies fetch".split():
        code = loaded_cubin().matching(kernel)
        start = loaded_cubin().extent(code[0].section).start
        image = cubin("k", code[0].pc, loaded_cubin().image[start:start + 16 * len(code)])
        access = [i for i in code if re.search("LDG|STG|ATOM", i.text)][-1]
        for exited in False, True:
            device = launch(loaded_cubin(), kernel, [BUFFER] * 5 + [7], access,
                            threads=4, exited=exited)
            device.contexts = [[Module(image)]]
            yield build([device], memory)
    yield from (shrunk_sample(name) for name in ("calls-debug", "fault-assert", "fault-recurse"))


def pack(dump: bytes, folder: Path, *options: str) -> bytes:
    (folder / "dump").write_bytes(dump)
    command = [str(PACKER.resolve()), "dump", *options]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


def dumps_to_pack() -> list[bytes]:
    """Small dumps that between them need every codec."""
    floats = struct.pack("<4096f", *(1 + n * n % 977 / 977 for n in range(4096)))
    counts = struct.pack("<4096I", *range(4096))
    regions = [Region(1 << 20, floats + bytes(8192)), Region(2 << 20, counts + counts[:4096])]
    modules = [Module(cubin("k" * 999, CODE), cubin("k" * 999, 0))] * 2
    return [build(), build([Device(contexts=[modules])], regions), random_dump(0)]


def packs(folder: Path) -> Iterator[bytes]:
    for dump in dumps_to_pack():
        yield from (dump, pack(dump, folder, "-o", "-"))
    yield from (pack(training_night(0, 3), folder, "-o", "-", how) for how in ("-3", "--best"))


def store_file(path: Path) -> bytes:
    """As tests/fuzz/packs.c takes it."""
    category = 1 + CATEGORIES.index(path.suffix[1:] or path.parent.name)
    place = 2 if path.parent.name == "parity" else 0
    return bytes([category + 4 * place]) + bytes.fromhex(path.stem) + path.read_bytes()


def archives(folder: Path) -> Iterator[bytes]:
    """Each is an archive of the earlier dumps of a series, and the last dump to add to it."""
    series = [
        *([dump, dump] for dump in dumps_to_pack()),
        *([dump_of(weights(n, 3)) for n in range(nights)] for nights in (3, 4)),
        [training_night(n, 3) for n in range(3)],
    ]
    for number, (*earlier, dump) in enumerate(series):
        archive = folder / str(number)
        for each in earlier:
            pack(each, folder, "-f", "--archive", archive.name)
        files = [store_file(path) for path in sorted(archive.glob("store/*/*"))]
        named = [(archive / name).read_bytes() for name in ("store/id", "dump.cudref")]
        yield SEPARATOR.join([dump, *named, *files])
        # Without its first code and its first memory, for the dump that was added to heal.
        lost = {min(archive.glob(f"store/{name}/*"), default=None) for name in CATEGORIES[:2]}
        left = [store_file(path) for path in sorted(archive.glob("store/*/*")) if path not in lost]
        yield SEPARATOR.join([earlier[-1], *named, *left])
    mirror = TESTDATA / "frozen/earlier/archive"
    named = [(mirror / name).read_bytes() for name in ("store/id", "rewritten.cudref")]
    yield SEPARATOR.join([build(), *named, *map(store_file, sorted(mirror.glob("store/*/*")))])


def buffers_files(folder: Path) -> Iterator[bytes]:
    buffers = [
        {"name": "w", "address": "0x1000", "size": 48, "type": "torch.float32", "shape": [3, 4]},
        {"name": "w", "address": 4200, "size": 24, "type": "bf16", "shape": [2, 3, 2],
         "strides": [-1, 9, 0], "allocated_at": "a.py:1", "freed_at": "a.py:2"},
        {"address": 4096, "size": 999, "type": "complex64"},
    ]
    text = "".join(json.dumps(buffer) + "\r\n" for buffer in buffers)
    dump = build([Device(contexts=[], sms=[])], [Region(0x1000, bytes(range(256)))], driver=400)
    yield from (text.encode(encoding) + SEPARATOR + dump for encoding in ("utf-8-sig", "utf-16"))


def codecs(folder: Path) -> Iterator[bytes]:
    code, edits = instances(12, 50), bytes(range(40, 52))
    for method in (b"\1", b"\2"):
        yield SEPARATOR.join([method, b"", code, edits])
        yield SEPARATOR.join([method, code[:2000], code[2000:], edits])
    for elf in cubins(folder):
        yield SEPARATOR.join([b"\3", b"", elf, edits])


MAKERS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "dump": dumps,
    "salvage": cut_dumps,
    "cubin": cubins,
    "instructions": instructions,
    "replay": replays,
    "manifest": manifests,
    "pack": packs,
    "archive": archives,
    "buffers": buffers_files,
    "codec": codecs,
}


def write_seeds(target: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(MAKERS[target](Path(scratch))):
            (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]))
