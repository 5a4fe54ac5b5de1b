"""Sets a process up: its driver's variables, its watcher, and what happens at a fork or an exit."""

import atexit
import os
import shlex
import socket
import sys
import threading
import warnings
from typing import Optional

from cudcore_torch_parts.common import Path
from cudcore_torch_parts.file_events import is_open
from cudcore_torch_parts.objects import attributes
from cudcore_torch_parts.watcher import Watcher

# A pipe's command may be other than cudcore-pack, and has no file to watch. So its shell holds a
# marker open for as long as the command runs.
PIPE_PREFIX = '|cudcore={}$PPID; command exec 9>"$cudcore"; rm -f "$cudcore"; '

# One of these is in each command that cudcore-run gives to the driver.
CUDCORE_RUN_WORDS = "CUDCORE_CRASHED", "CUDCORE_COMMAND"

watcher: Optional[Watcher] = None


def cuda_is_initialized() -> bool:
    """torch.cuda.is_available() starts the driver too, which only its open device file shows."""
    cuda = attributes(sys.modules.get("torch.cuda"))
    return bool(cuda.get("_initialized")) or is_open("/dev/nvidia-uvm")


def restart_in_child() -> None:
    global watcher
    inherited, watcher = watcher, None
    if inherited:
        inherited.close()
        if not cuda_is_initialized():  # Otherwise the child cannot use CUDA.
            watcher = inherited.restarted()


def wait() -> None:
    """Returns once the dump of a GPU fault is written. An ordinary exit does this by itself."""
    if watcher:
        watcher.wait()


def start_watching(target: str, marker: Optional[str], device: str, quiet: bool) -> None:
    global watcher
    file = None if target.startswith("|") else os.path.abspath(target)
    template = marker or file and file.replace("%h", socket.gethostname())
    watcher = Watcher(template, bool(marker), device, quiet)
    os.register_at_fork(before=lambda: watcher.pause() if watcher else None,
                        after_in_parent=lambda: watcher.resume() if watcher else None,
                        after_in_child=restart_in_child)
    atexit.register(wait)
    getattr(threading, "_register_atexit")(wait)  # multiprocessing's children skip atexit.


def attach() -> None:
    """What cudcore-run does in a process that imports PyTorch. It changes no variable."""
    if not watcher and (target := os.environ.get("CUDA_COREDUMP_FILE")):
        start_watching(target, None, "cuda", quiet=True)


def install(folder: Path = ".", device: str = "cuda") -> None:
    """Has a GPU fault leave a dump and a buffers file, in `folder` or at CUDA_COREDUMP_FILE."""
    if watcher:
        if watcher.device == "cuda":
            watcher.device = device
        return
    if cuda_is_initialized():
        warnings.warn("CUDA is already initialized, so the driver will not see the settings of "
                      "cudcore_torch.install(); call it earlier", RuntimeWarning, stacklevel=2)
    os.environ.setdefault("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1")
    flags = list(filter(None, os.environ.get("CUDA_COREDUMP_GENERATION_FLAGS", "").split(",")))
    if "skip_abort" not in flags and os.environ.get("CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION") != "1":
        os.environ["CUDA_COREDUMP_GENERATION_FLAGS"] = ",".join([*flags, "skip_abort"])
    target = os.environ.get("CUDA_COREDUMP_FILE") or os.path.join(folder, "core_%t_%h_%p.nvcudmp")
    marker = None
    if not target.startswith("|"):
        os.environ["CUDA_COREDUMP_FILE"] = os.path.abspath(target)
    elif not any(word in target for word in CUDCORE_RUN_WORDS):
        command = target[1:].split(PIPE_PREFIX.partition("{}")[2])[-1]  # without a parent's prefix
        stem = os.path.abspath(os.path.join(folder, f"cudcore-pipe.{socket.gethostname()}."))
        os.environ["CUDA_COREDUMP_FILE"] = PIPE_PREFIX.format(shlex.quote(stem)) + command
        marker = stem + "%p"
    start_watching(target, marker, device, quiet=False)
