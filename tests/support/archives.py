"""An archive for a test, and dumps that have much in common."""

import re
from pathlib import Path
from typing import Any

from support.pack_inputs import PAGE, dump_of, module, noise, unpacked, write
from support.tools import Argument, run


class Archive:
    def __init__(self, parent: Path) -> None:
        self.path, self.inbox = parent / "archive", parent / "inbox"

    def add(self, name: str, data: bytes, *options: Argument, **more: Any) -> int:
        """Returns how many bytes that took."""
        before = self.size()
        write(self.inbox, data)
        run("pack", "--archive", self.path, "--name", name, self.inbox, *options, **more)
        return self.size() - before

    def pipe(self, data: bytes, *options: Argument) -> bytes:
        return run("pack", "--archive", self.path, "-", *options, input=data).stderr

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.path.rglob("*") if path.is_file())

    def read(self, name: str) -> bytes:
        return unpacked(self.path / f"{name}.cudref")

    def names(self) -> list[str]:
        return sorted(str(p.relative_to(self.path))[:-7] for p in self.path.rglob("*.cudref"))

    def store_files(self, name: str) -> list[Path]:
        return sorted(self.path.glob(f"store/{name}/*"))

    def gc(self, **options: Any) -> bytes:
        return run("pack", "--gc", self.path, **options).stderr

    def damaged(self) -> list[str]:
        """The members that -t names."""
        messages = run("pack", "-t", self.path, status=2).stderr.decode()
        return re.findall(r"^cudcore-pack: .*?/archive/(\S+)\.cudref: ", messages, re.M)


def night(number: int, weights: bytes = noise(8 * PAGE)) -> bytes:
    return dump_of(weights, noise(2 * PAGE, 100 + number), modules=(module(20_000, run=number),))
