"""What the tests of cudcore-diff share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from support.dump_builder import Region, Section, assemble, build, disassemble
from support.tools import lines, run, validate

BASE, STEP = 0x7F5000000000, 1 << 24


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
