"""Dumps of the ranks of a distributed job, and a folder that collects them as labelled packs."""

import functools
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Optional

from support.dump_builder import CODE, Block, Device, Lane, Module, Warp, build
from support.random_dumps import cubin
from support.tools import Argument, lines, run, validate
from support.waiting_dumps import FLAG, built, dump_of, stopped_warp, warp_at

BUILDERS_TIME = 1700000000


def in_kernel(name: str, warp: Optional[Warp] = None, driver: int = 580) -> bytes:
    device = Device(contexts=[[Module(cubin(name, CODE))]], sms=[[Block(warps=[warp or Warp()])]])
    return build([device], driver=driver)


def fault(kernel: str = "gather", driver: int = 580) -> bytes:
    return in_kernel(kernel, Warp(lanes=[Lane(exception=14)], error_pc=CODE + 0x30), driver)


def trap(kernel: str = "exchange") -> bytes:
    return in_kernel(kernel, Warp(broken=True))


def idle() -> bytes:
    return build([Device(grids=[], sms=[[]])])


@functools.cache
def spinning(step: int = 0, blocks: int = 1) -> bytes:
    """In the kernel `equal`, at one instruction of its loop."""
    code, params = built("sm_90"), struct.pack("<QiiQ", FLAG, 42, 0, 0)
    warp = warp_at(code, code.loop("equal")[step], params, 41)
    return dump_of(code, "equal", [Block(index=(n, 0, 0), warps=[warp]) for n in range(blocks)],
                   params)


@functools.cache
def timed_out(blocks: int = 1) -> bytes:
    code, params = built("sm_90", "peers"), struct.pack("<QiiQ", FLAG, 42, 0, 0)
    warp = stopped_warp(code, "by_clock", params, 41, 5)
    return dump_of(code, "by_clock", [Block(index=(n, 0, 0), warps=[warp]) for n in range(blocks)],
                   params)


def in_function(kernel: str, function: str) -> bytes:
    """In a function that the kernel has called."""
    called = CODE + 0x10000
    warp = Warp(lanes=[Lane(pc=called + 0x40, returns=[CODE + 0x40])])
    modules = [Module(cubin(kernel, CODE)), Module(cubin(function, called))]
    return build([Device(contexts=[modules], sms=[[Block(warps=[warp])]])])


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder, self.count = folder, 0
        folder.mkdir()

    def add(self, dump: bytes, ranks: Iterable[Optional[int]] = (None,), second: int = 0,
            **labels: object) -> "Job":
        dump = dump.replace(struct.pack("<I", BUILDERS_TIME),
                            struct.pack("<I", BUILDERS_TIME + second))
        for rank in ranks:
            given: dict[str, object] = {"rank": rank, **labels}
            words = [f"--label={key}={value}" for key, value in given.items() if value is not None]
            run("pack", "-T1", "-", "--label=host=", *words, "-o", self.folder / f"d{self.count}",
                input=dump)
            self.count += 1
        return self

    def lines(self, *options: Argument, **more: Any) -> list[Any]:
        groups = lines("triage", "--job", "--json", self.folder, *options, **more)
        validate("job", *groups)
        assert sum(len(group["dumps"]) for group in groups) == self.count
        assert all(group["summary"]["dump"] == group["dumps"][0] for group in groups)
        return groups

    def roles(self) -> list[tuple[str, list[int]]]:
        return [(group["role"], group["ranks"]) for group in self.lines()]

    def text(self, *options: Argument, **more: Any) -> str:
        return run("triage", self.folder, *options, **more).stdout.decode()
