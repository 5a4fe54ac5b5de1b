"""An archive for a test, and dumps that have much in common."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from support.pack_inputs import PAGE, dump_of, module, noise, unpacked, write
from support.tools import Argument, lines, run


class Archive:
    def __init__(self, parent: Path) -> None:
        self.path, self.inbox = parent / "archive", parent / "inbox"

    def add(self, name: str, data: bytes, *options: Argument, **more: Any) -> int:
        """Returns how many bytes that took, parity aside."""
        before = self.size()
        write(self.inbox, data)
        run("pack", "--archive", self.path, "--name", name, self.inbox, *options, **more)
        return self.size() - before

    def pipe(self, data: bytes, *options: Argument) -> bytes:
        return run("pack", "--archive", self.path, "-", *options, input=data).stderr

    def size(self) -> int:
        """Parity aside: in an archive of a test's size, it would hide what is shared."""
        return self.full_size() - sum(path.stat().st_size for path in self.store_files("parity"))

    def full_size(self) -> int:
        return sum(path.stat().st_size for path in self.path.rglob("*") if path.is_file())

    def drop_parity(self) -> None:
        shutil.rmtree(self.path / "store/parity")

    def needs(self) -> dict[Path, list[str]]:
        """For each store file, the members that list it."""
        users: dict[Path, list[str]] = {}
        for row in lines("pack", "-l", "--json", self.path):
            for file in row["store_files"]:
                name = str(Path(row["dump"]).relative_to(self.path).with_suffix(""))
                users.setdefault(self.path / file, []).append(name)
        return users

    def age(self, days: float) -> None:
        """As though that much time had passed."""
        for path in self.path.rglob("*"):
            then = path.lstat().st_mtime - days * 86400
            os.utime(path, (then, then), follow_symlinks=False)

    def read(self, name: str) -> bytes:
        return unpacked(self.path / f"{name}.cudref")

    def names(self) -> list[str]:
        return sorted(str(p.relative_to(self.path))[:-7] for p in self.path.rglob("*.cudref"))

    def store_files(self, name: str) -> list[Path]:
        return sorted(self.path.glob(f"store/{name}/*"))

    def contents(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.names()}

    def gc(self, **options: Any) -> bytes:
        return run("pack", "--gc", "--now", self.path, **options).stderr

    def repair(self, *helpers: Argument, **options: Any) -> bytes:
        return run("pack", "--repair", self.path, *helpers, **options).stderr

    def is_sound(self) -> bool:
        result = run("pack", "-t", self.path, status=None)
        return result.returncode == 0 and not result.stderr

    def damaged(self) -> list[str]:
        """The members that -t names."""
        messages = run("pack", "-t", self.path, status=2).stderr.decode()
        return re.findall(r"^cudcore-pack: .*?/archive/(\S+)\.cudref: ", messages, re.M)


def parity_for(file: Path) -> Path:
    return file.parents[1] / "parity" / f"{file.name}.{file.parent.name}"


def night(number: int, weights: bytes = noise(8 * PAGE)) -> bytes:
    return dump_of(weights, noise(2 * PAGE, 100 + number), modules=(module(20_000, run=number),))
