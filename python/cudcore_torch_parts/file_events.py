"""Learns from inotify when the driver opens and closes a dump's file."""

import ctypes
import glob
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Optional

from cudcore_torch_parts.aborts import LIBC

IN_MODIFY, IN_CLOSE_WRITE, IN_CREATE, IN_ONESHOT = 0x2, 0x8, 0x100, -0x80000000
EVENT = struct.Struct("iIII")


def is_open(path: str) -> bool:
    return any(os.path.realpath(fd) == os.path.realpath(path) for fd in glob.glob("/dev/fd/*"))


class FileEvents:
    """Watches the files that `template` names, in which %p is this process and %t any time."""

    def __init__(self, template: str) -> None:
        self.path = template.replace("%p", str(os.getpid()))
        self.has_pid = "%p" in template
        self.ours: set[str] = set()  # files that this process is writing
        self.unclaimed: Optional[str] = None  # a dump that may be another process's
        folder = os.path.dirname(self.path)
        with suppress(OSError):
            os.makedirs(folder)
        self.descriptor: int = LIBC.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        if self.descriptor < 0 or not self.watch(folder, IN_CREATE | IN_CLOSE_WRITE):
            reason = os.strerror(ctypes.get_errno())
            self.close()
            raise OSError(f"cannot watch {folder}: {reason}")
        # A dump that overwrites an older one gives no IN_CREATE.
        self.watch(self.path, IN_MODIFY | IN_ONESHOT)

    def watch(self, path: str, events: int) -> bool:
        return bool(LIBC.inotify_add_watch(self.descriptor, os.fsencode(path), events) >= 0)

    def close(self) -> None:
        with suppress(OSError):
            os.close(self.descriptor)

    def pending(self) -> Iterator[tuple[str, int]]:
        data = b""
        with suppress(BlockingIOError):
            data = os.read(self.descriptor, 65536)
        while data:
            _, mask, _, length = EVENT.unpack_from(data)
            name = os.fsdecode(data[EVENT.size:EVENT.size + length].rstrip(b"\0"))
            data = data[EVENT.size + length:]
            yield os.path.join(os.path.dirname(self.path), name) if name else self.path, mask

    def read(self) -> Iterator[tuple[str, bool]]:
        """What has happened to dumps of this process: each path, and whether it was closed."""
        pattern = re.escape(self.path).replace("%t", r"\d+") + r"(\.gz)?"
        for path, mask in self.pending():
            if mask & (IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE) and re.fullmatch(pattern, path):
                if self.has_pid or path in self.ours or is_open(path):
                    closed = bool(mask & IN_CLOSE_WRITE)
                    (self.ours.discard if closed else self.ours.add)(path)
                    yield path, closed
                else:
                    self.unclaimed = path
