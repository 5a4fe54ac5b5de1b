"""Stands in for NVIDIA's driver in a PyTorch job that has only CPU tensors.

Jobs under test import this. It treats the CUDA_COREDUMP variables as CUDA-GDB's manual describes.
"""

import fcntl
import os
import socket
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Optional

ERROR = "CUDA error: an illegal memory access was encountered"


def sample(name: str) -> bytes:
    """The bytes of that dump of testdata/."""
    path = Path(__file__).parents[2] / "testdata" / f"{name}.nvcudmp.zst"
    return subprocess.check_output(["zstd", "-dc", path])


def expand(template: str) -> str:
    for key, value in ("%h", socket.gethostname()), ("%p", os.getpid()), ("%t", int(time.time())):
        template = template.replace(key, str(value))
    return template


def write_dump(dump: bytes, delay: float = 0, duration: float = 0,
               halfway: Optional[Callable[[], object]] = None) -> None:
    """Calls `halfway` once the first half of the dump has arrived."""
    time.sleep(delay)
    target = os.environ["CUDA_COREDUMP_FILE"]
    assert len(os.fsencode(target)) <= 1023, "the driver takes no longer name"
    pipe = None
    if target.startswith("|"):
        shell = os.environ.get("DRIVER_SHELL", "/bin/sh")
        pipe = subprocess.Popen(["sh", "-c", target[1:]], executable=shell, stdin=subprocess.PIPE)
    with pipe.stdin if pipe and pipe.stdin else open(expand(target), "wb") as file:
        file.write(dump[:len(dump) // 2])
        file.flush()
        if halfway:
            while pipe and fcntl.ioctl(file, termios.FIONREAD, bytes(4)) != bytes(4):
                time.sleep(0.01)
            halfway()
        time.sleep(duration)
        file.write(dump[len(dump) // 2:])
    if pipe:
        pipe.wait()
    if "skip_abort" not in os.environ.get("CUDA_COREDUMP_GENERATION_FLAGS", "").split(","):
        os.abort()


def fault(dump: bytes = b"a dump", blocks: bool = True, delay: float = 0, duration: float = 0.2,
          halfway: Optional[Callable[[], object]] = None) -> None:
    """Writes the dump from a thread and raises PyTorch's error; unless `blocks`, at once."""
    if os.environ.get("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == "1":
        thread = threading.Thread(target=write_dump, args=(dump, delay, duration, halfway),
                                  daemon=True)
        thread.start()
        if blocks:
            thread.join()
    raise RuntimeError(ERROR)


def listen_for_trigger(dump: bytes) -> None:
    """Opens the process's named pipe, and from then on dumps whenever that is written to."""
    if os.environ.get("CUDA_ENABLE_USER_TRIGGERED_COREDUMP") != "1":
        return
    path = expand(os.environ["CUDA_COREDUMP_PIPE"])
    os.mkfifo(path)
    trigger = os.open(path, os.O_RDWR)

    def answer() -> None:
        while os.read(trigger, 4096):
            write_dump(dump)

    threading.Thread(target=answer, daemon=True).start()
