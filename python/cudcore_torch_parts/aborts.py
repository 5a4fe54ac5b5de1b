"""Makes abort() wait while a dump is written. NCCL's watchdog calls it as soon as it sees a fault.

Python's own signal handlers cannot do that: they run later, and abort() has killed the process by
then. So the handler is set through the C library, and only for as long as a dump is under way.
"""

import ctypes
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LIBC = ctypes.CDLL(None, use_errno=True)


class AbortHold:
    def __init__(self, wait: Callable[[], None]) -> None:
        self.wait = wait
        self.held = False
        self.before = ctypes.create_string_buffer(256)  # room for any struct sigaction
        self.handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(self.on_abort)

    def hold(self) -> None:
        if not self.held:
            self.held = True
            LIBC.sigaction(signal.SIGABRT, None, self.before)
            LIBC.signal(signal.SIGABRT, self.handler)

    def release(self) -> None:
        if self.held:
            self.held = False
            LIBC.sigaction(signal.SIGABRT, self.before, None)

    def on_abort(self, number: int) -> None:
        try:
            self.wait()
        finally:
            self.release()
            getattr(LIBC, "raise")(number)  # The job's own handler gets it once this one returns.

    @contextmanager
    def without_python(self) -> Iterator[None]:
        """For a call that may never let go of the GIL, so that our handler could never run.

        The handler is then sleep() itself. It is given the signal's number, and so lets the abort
        go on after six seconds.
        """
        if self.held:
            LIBC.signal(signal.SIGABRT, LIBC.sleep)
        try:
            yield
        finally:
            if self.held:
                LIBC.signal(signal.SIGABRT, self.handler)
