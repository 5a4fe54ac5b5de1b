"""The thread that sleeps until a dump of this process begins, and then lists the tensors."""

import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Optional

from cudcore_torch_parts.aborts import AbortHold
from cudcore_torch_parts.common import Buffer, say
from cudcore_torch_parts.file_events import FileEvents
from cudcore_torch_parts.listing import dump_identity, listings, replace_file
from cudcore_torch_parts.objects import gpu_faults
from cudcore_torch_parts.packers import Packers, send_listings

SUFFIX = ".buffers.jsonl"
SECONDS_TO_START = 30  # how long an exit waits for the dump of a fault to begin
SECONDS_TO_FINISH = 3600


@contextmanager
def failure_is_told() -> Iterator[None]:
    """Whatever goes wrong here, the job must still get its own error, and the dump its time."""
    try:
        yield
    except Exception as error:
        say(f"no buffers file beside the dump: {error!r}")


class Watcher:
    """Hears of dumps from the packer, and from the files that `template` names.

    Those are the dumps themselves or, with `is_marker`, a file that a pipe's shell holds open.
    """

    def __init__(self, template: Optional[str], is_marker: bool, device: str, quiet: bool) -> None:
        self.settings = template, is_marker, quiet
        self.is_marker, self.device = is_marker, device
        self.expects_dump = os.environ.get("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == "1"
        self.writing: dict[str, list[Buffer]] = {}  # unfinished files, and their buffers
        self.lock = threading.Lock()
        self.busy_thread: Optional[int] = None  # the one that holds the lock
        self.aborts = AbortHold(self.wait)
        self.packers: Optional[Packers] = None
        self.files: Optional[FileEvents] = None
        self.thread: Optional[threading.Thread] = None
        self.pausing = False
        self.bell, self.ringer = socket.socketpair()  # wakes the thread for a pause
        try:
            self.files = FileEvents(template) if template else None
            self.packers = Packers() if is_marker or not template else None
        except OSError as error:
            self.expects_dump = False
            if not quiet:
                say(f"no buffers files: {error}")
        if self.files or self.packers:
            self.start()

    def start(self) -> None:
        self.thread = threading.Thread(target=self.run, name="cudcore_torch", daemon=True)
        self.thread.start()

    def pause(self) -> None:
        """Python warns of a fork in a process with threads, and ours must not be the reason."""
        if self.thread and threading.active_count() == 2 and not self.lock.locked():
            with suppress(OSError):
                self.ringer.send(b"1")
                self.pausing = True
                self.thread.join()

    def resume(self) -> None:
        if self.pausing:
            self.pausing = False
            self.bell.recv(1)
            self.start()

    def restarted(self) -> "Watcher":
        template, is_marker, quiet = self.settings
        return Watcher(template, is_marker, self.device, quiet)

    def close(self) -> None:
        self.aborts.release()
        for source in self.files, self.packers, self.bell, self.ringer:
            if source:
                source.close()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self.lock:
            self.busy_thread = threading.get_ident()
            try:
                yield
            finally:
                self.busy_thread = None

    def is_writing(self) -> bool:
        return bool(self.writing or self.packers and self.packers.connections)

    def has_events(self, seconds: Optional[float]) -> bool:
        """False after that time; and at once for a pause, or if the job has closed our files."""
        poll = select.poll()
        lasting = [self.files.descriptor] if self.files else []
        if self.packers:
            lasting.append(self.packers.listener.fileno())
            for packer in list(self.packers.connections):
                with suppress(ValueError):  # Another thread has just closed it.
                    poll.register(packer, select.POLLIN)
        for descriptor in *lasting, self.bell.fileno():
            poll.register(descriptor, select.POLLIN)
        events = dict(poll.poll(seconds and seconds * 1000))
        closed = select.POLLNVAL in map(events.get, lasting)
        return bool(events) and self.bell.fileno() not in events and not closed

    def run(self) -> None:
        while self.has_events(None):
            with self.turn():
                self.read_events()

    def read_events(self, seconds: float = 0, until: Callable[[], object] = lambda: True) -> None:
        deadline = time.monotonic() + seconds
        while self.has_events(0 if until() else max(deadline - time.monotonic(), 0)):
            for path, closed in self.files.read() if self.files else ():
                self.handle_file(path, closed)
            if self.packers:
                self.handle_packers(self.packers)
        if not self.is_writing():
            self.aborts.release()

    def begin(self) -> Iterator[list[Buffer]]:
        self.aborts.hold()
        self.expects_dump = False
        return listings(self.device, self.aborts.without_python)

    def handle_packers(self, packers: Packers) -> None:
        for packer in packers.accept():
            with failure_is_told():
                # With a marker, the tensors of this dump have just been listed.
                send_listings(packer, list(self.writing.values()) or self.begin())
        packers.read()

    def handle_file(self, path: str, closed: bool) -> None:
        with failure_is_told():
            if path not in self.writing:
                self.writing[path] = []
                for self.writing[path] in self.begin():
                    replace_file(path + SUFFIX, self.writing[path])
            if closed and self.is_marker:
                self.finish_pipe(path + SUFFIX)
            elif closed and self.writing[path] and (identity := dump_identity(path)):
                first, *others = self.writing[path]
                replace_file(path + SUFFIX, [{"cudcore_dump": identity, **first}, *others])
        if closed:
            del self.writing[path]

    def finish_pipe(self, buffers: str) -> None:
        if self.packers:
            self.packers.read()
            if self.packers.confirmed:
                self.packers.confirmed = False
                os.unlink(buffers)
                return
        say(f"no cudcore-pack took the dump's buffers; they are in {buffers}")

    def wait_for_start(self) -> None:
        files = self.files
        self.read_events(SECONDS_TO_START,
                         lambda: files and files.unclaimed or not self.expects_dump)
        if self.expects_dump and files and files.unclaimed:
            self.handle_file(files.unclaimed, closed=True)
        self.expects_dump = False

    def wait(self) -> None:
        if self.busy_thread == threading.get_ident():
            return  # It is the listing itself that aborts.
        with self.turn():
            self.read_events()
            if self.expects_dump and gpu_faults():
                self.wait_for_start()
            self.read_events(1, lambda: not self.is_writing())
            if self.is_writing():
                say("waiting for the GPU core dump to be written")
                self.read_events(SECONDS_TO_FINISH, lambda: not self.is_writing())
                self.writing.clear()
                if self.packers:
                    self.packers.connections.clear()
