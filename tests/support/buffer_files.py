"""What the tests of buffers files share."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from support.dump_builder import Region, build

BASE = 0x7F5000000000


def write_buffers(path: Path, *buffers: dict[str, Any]) -> Path:
    path.write_text("".join(json.dumps(buffer) + "\n" for buffer in buffers))
    return path


def beside(dump: Path, *buffers: dict[str, Any]) -> Path:
    """Writes the dump's buffers file, and gives the dump."""
    write_buffers(Path(f"{dump}.buffers.jsonl"), *buffers)
    return dump


def line_of(name: str | None, view: Any, memory: Any, base: int = BASE) -> dict[str, Any]:
    """The line for a numpy view of `memory`, which lies at `base`."""
    return {"name": name, "address": hex(base + view.ctypes.data - memory.ctypes.data),
            "size": view.nbytes, "type": str(view.dtype), "shape": view.shape,
            "strides": [stride // view.itemsize for stride in view.strides]}


def dump_of(path: Path, memory: Any, views: dict[str, Any], base: int = BASE) -> Path:
    """A dump with one region, and a buffers file that lists the views of it."""
    path.write_bytes(build(regions=[Region(base, memory.tobytes())]))
    return beside(path, *(line_of(name, view, memory, base) for name, view in views.items()))


def views_of(memory: Any) -> dict[str, Any]:
    """One of each kind of view, of 1,200,000 elements."""
    matrix, block = memory.reshape(1000, 1200), memory.reshape(10, 30, 40, 100)
    return {
        "dense": matrix, "transposed": matrix.T, "sliced": matrix[7:900:3, 5:1100:2],
        "column": matrix[:, 11], "reversed": matrix[::-1, ::-1], "scalar": matrix[3, 4, ...],
        "channels_last": block.transpose(0, 3, 1, 2), "empty": matrix[5:5],
        "expanded": np.broadcast_to(matrix[9, :50], (4, 50)),
    }
