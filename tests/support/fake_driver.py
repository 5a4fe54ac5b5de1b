"""Stands in for NVIDIA's driver in a PyTorch job that has only CPU tensors.

Jobs under test import this. It treats the CUDA_COREDUMP variables as CUDA-GDB's manual describes.
"""

import os
import socket
import subprocess
import threading
import time

ERROR = "CUDA error: an illegal memory access was encountered"


def write_dump(dump: bytes, delay: float, duration: float) -> None:
    time.sleep(delay)
    target = os.environ["CUDA_COREDUMP_FILE"]
    pipe = None
    if target.startswith("|"):
        shell = os.environ.get("DRIVER_SHELL", "/bin/sh")
        pipe = subprocess.Popen(["sh", "-c", target[1:]], executable=shell, stdin=subprocess.PIPE)
    for key, value in ("%h", socket.gethostname()), ("%p", os.getpid()), ("%t", int(time.time())):
        target = target.replace(key, str(value))
    with pipe.stdin if pipe and pipe.stdin else open(target, "wb") as file:
        file.write(dump[:len(dump) // 2])
        file.flush()
        time.sleep(duration)
        file.write(dump[len(dump) // 2:])
    if pipe:
        pipe.wait()
    if "skip_abort" not in os.environ.get("CUDA_COREDUMP_GENERATION_FLAGS", "").split(","):
        os.abort()


def fault(dump: bytes = b"a dump", blocks: bool = True, delay: float = 0, duration: float = 0.2
          ) -> None:
    """Writes the dump from a thread and raises PyTorch's error; unless `blocks`, at once."""
    if os.environ.get("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == "1":
        thread = threading.Thread(target=write_dump, args=(dump, delay, duration), daemon=True)
        thread.start()
        if blocks:
            thread.join()
    raise RuntimeError(ERROR)
