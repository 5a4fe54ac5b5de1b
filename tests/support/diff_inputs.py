"""What the tests of cudcore-diff share."""

import functools
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from support.cubins import Cubin, unpacked
from support.dump_builder import Device, Grid, Module, Region, Section, assemble, build, disassemble
from support.launch_dumps import params_offset
from support.tools import lines, run, validate

BASE, STEP = 0x7F5000000000, 1 << 24
BANK = 0x7F0000700000


def diff(a: Path, b: Path, *options: str | int, status: int = 1) -> list[Any]:
    found = lines("diff", a, b, "--json", *options, status=status)
    validate("diff", *found[:50])
    return found


def text(a: Path, b: Path, *options: str | int, status: int = 1) -> str:
    return run("diff", a, b, *options, status=status).stdout.decode()


def placed(contents: list[Any], slots: Iterable[int] | None = None, **options: Any) -> bytes:
    """A dump whose regions lie in the given slots of the address space."""
    slots = range(len(contents)) if slots is None else slots
    regions = [Region(BASE + int(n) * STEP, bytes(data)) for n, data in zip(slots, contents)]
    return build(regions=regions, **options)


@functools.cache
def kernels(arch: tuple[int, int]) -> Cubin:
    return Cubin(f"params-sm_{arch[0]}{arch[1]}",
                 lambda name: unpacked(name) if name.endswith(".cubin") else b"")


def launched(kernel: str, param: bytes, arch: tuple[int, int] = (9, 0), pointer: int = BASE,
             regions: list[Region] | None = None) -> bytes:
    """A dump of two blocks of a kernel of params.cu, which takes `pointer` and then `param`."""
    code = kernels(arch)
    grid = Grid(entry=code.headers[code.names.index(f".text.{kernel}")][3], grid_dim=(2, 1, 1),
                param=struct.pack("<Q", pointer) + param, params_offset=params_offset(arch),
                banks=[(BANK, 4096, 0)])
    return build([Device(arch=arch, contexts=[[Module(code.image)]], grids=[grid])], regions)


def edited(dump: bytes, edit: Callable[[list[Section]], None]) -> bytes:
    sections = disassemble(dump)
    edit(sections)
    return assemble(sections)


def poke(section: Section, offset: int, data: bytes) -> None:
    section.data = section.data[:offset] + data + section.data[offset + len(data):]


def written(folder: Path, *dumps: bytes) -> list[Path]:
    paths = [folder / f"dump{n}" for n in range(len(dumps))]
    for path, dump in zip(paths, dumps):
        path.write_bytes(dump)
    return paths
