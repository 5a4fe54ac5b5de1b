"""Makes and writes buffers files."""

import json
import mmap
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Optional

from cudcore_torch_parts.common import Buffer, Path
from cudcore_torch_parts.objects import attributes
from cudcore_torch_parts.snapshot import merge_history, snapshot_buffers
from cudcore_torch_parts.tensors import live_buffers

SECTION = struct.Struct("<4xI16xQQ24x")  # of an ELF section header: type, offset and size
CONTEXT_TABLE, METADATA = 0x8000000A, 0x80000016


def records_history(torch: Any) -> bool:
    with suppress(Exception):  # PyTorch 1.13 cannot tell, nor can an allocator of the job's own.
        # Before CUDA is initialized, the question itself would crash.
        return bool(attributes(torch.cuda)["_initialized"] and torch._C._cuda_isHistoryEnabled())
    return False


def listings(device: str, guard: Callable[[], AbstractContextManager[Any]] = nullcontext
             ) -> Iterator[list[Buffer]]:
    """Gives the tensors; and then, if the job records memory history, the tensors with that.

    A snapshot makes no call to CUDA, so it works after a fault. But it holds the GIL while it waits
    for the allocator's lock, which a thread that is stuck in cudaFree() has. So the tensors go out
    first, and the snapshot is taken within `guard`.
    """
    torch = sys.modules.get("torch")
    tensors = live_buffers(torch, device) if torch else []
    yield tensors
    if torch and records_history(torch):
        # By default PyTorch runs addr2line on each C++ frame, which is slow and of no use here.
        os.environ.setdefault("TORCH_SYMBOLIZE_MODE", "dladdr")
        with guard():
            snapshot = torch.cuda.memory._snapshot()
        yield merge_history(tensors, snapshot_buffers(snapshot))


def json_lines(buffers: list[Buffer]) -> bytes:
    return "".join(json.dumps(buffer) + "\n" for buffer in buffers).encode()


def replace_file(path: Path, buffers: list[Buffer]) -> None:
    partial = f"{os.fspath(path)}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(json_lines(buffers))
        os.replace(partial, path)
    finally:
        with suppress(OSError):
            os.unlink(partial)


def write_buffers(path: Path, device: str = "cuda") -> None:
    """Writes a buffers file of the tensors that are on a device of that type at this moment."""
    for buffers in listings(device):
        replace_file(path, buffers)


def dump_identity(path: str) -> Optional[dict[str, Any]]:
    """What ties a buffers file to this dump, or None if the dump is compressed or cut short."""
    with suppress(OSError, ValueError, KeyError, OverflowError, struct.error):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as dump:
            magic, table, count = struct.unpack_from("<4s36xQ12xH", dump)
            if magic != b"\x7fELF":
                return None
            count = count or SECTION.unpack_from(dump, table)[2]
            offsets: dict[int, int] = {}
            for index in range(count):
                kind, offset, size = SECTION.unpack_from(dump, table + index * SECTION.size)
                if size:
                    offsets.setdefault(kind, offset)
            context, thread = struct.unpack_from("<Q28xI", dump, offsets[CONTEXT_TABLE])
            identity = {"thread": thread, "context": f"{context:#018x}"}
            if METADATA in offsets:
                (identity["time"],) = struct.unpack_from("<28xI", dump, offsets[METADATA])
            return identity
    return None
