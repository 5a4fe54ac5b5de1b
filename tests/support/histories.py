"""Nights of built dumps, and the history file that cudcore-triage keeps of them."""

import datetime
import json
import struct
from pathlib import Path
from typing import Any

from support.dump_builder import assemble, disassemble, find
from support.rank_dumps import BUILDERS_TIME, fault
from support.tools import Argument, lines, run, validate

HOUR, DAY = 3600, 86400
NOON = 1699963200  # of 2023-11-14, which is night 0 here


def date_of(night: int) -> str:
    return str(datetime.date(2023, 11, 14) + datetime.timedelta(night))


def dump_at(kernel: str, time: int, bus: int = 0) -> bytes:
    """A fault in this kernel, on the GPU at this PCI bus."""
    sections = disassemble(fault(kernel).replace(struct.pack("<I", BUILDERS_TIME),
                                                 struct.pack("<I", time)))
    devices = sections[find(sections, "devtbl")[0]]
    devices.data = devices.data[:28] + struct.pack("<I", bus) + devices.data[32:]
    return assemble(sections)


def lacking_an_arrival(stall_bytes: Path) -> bytes:
    """The sample stall-bytes, whose mbarriers lack one arrival in place of their bytes."""
    sections = disassemble(stall_bytes.read_bytes())
    for index in find(sections, "shared"):
        data = bytearray(sections[index].data)
        struct.pack_into("<Q", data, 0x1408, 0xFFFFF << 43 | 0xFFFFF << 1)
        sections[index].data = bytes(data)
    return assemble(sections)


def bugs_in(*arguments: Argument, **options: Any) -> list[Any]:
    """Each variant of a JSON report."""
    entries = lines("triage", "--json", *arguments, **options)
    validate("triage", *entries)
    return [variant for entry in entries for variant in entry["variants"]]


class Fleet:
    def __init__(self, folder: Path) -> None:
        self.folder, self.file, self.count = folder, folder / "bugs.jsonl", 0

    def crash(self, kernel: str, night: int = 0, hour: int = 14, bus: int = 0,
              **labels: object) -> Path:
        """Adds a dump, so many hours after the night's noon. Gives the folder of the night."""
        folder = self.folder / f"night{night}"
        folder.mkdir(exist_ok=True)
        self.count += 1
        dump = dump_at(kernel, NOON + night * DAY + hour * HOUR + self.count, bus)
        if labels:
            words = [f"--label={key}={value}" for key, value in [("host", ""), *labels.items()]]
            run("pack", "-T1", "-", *words, "-o", folder / f"d{self.count}", input=dump)
        else:
            (folder / f"d{self.count}").write_bytes(dump)
        return folder

    def update(self, *paths: Argument, **options: Any) -> dict[str, Any]:
        return self.bugs(*paths, "--update", **options)

    def bugs(self, *arguments: Argument, **options: Any) -> dict[str, Any]:
        """The variants of a report, by their kernels."""
        return {bug["kernel"]: bug for bug in bugs_in("--known", self.file, *arguments, **options)}

    def text(self, *arguments: Argument, **options: Any) -> str:
        return run("triage", "--known", self.file, *arguments, **options).stdout.decode()

    def records(self) -> list[Any]:
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def rewrite(self, records: list[Any]) -> None:
        self.file.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n"
                                     for record in records))

    def mark_fixed(self, kernel: str, night: int) -> None:
        """As --fixed would have at that night's noon."""
        self.rewrite([{**record, "fixed": f"{date_of(night)}T12:00:00Z"}
                      if record["kernel"] == kernel else record for record in self.records()])

    def age(self, nights: int) -> None:
        """Gives each bug 8 dumps in each of so many nights before night 0."""
        dates = [date_of(night) for night in range(-nights, 0)]
        self.rewrite([{**record, "nights": dates + record["nights"],
                       "counts": [8] * nights + record["counts"],
                       "first_seen": f"{dates[0]}T23:00:00Z"} for record in self.records()])
