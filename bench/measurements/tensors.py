"""The speed of cudcore-diff --summary when every value differs, and of cudcore-mem --scan."""

import json
import shutil
import statistics
import time
from pathlib import Path

import numpy as np

from context import Context, tool
from measure import Command, Cost, compare, heading

NAMES = ["synthetic-step1", "synthetic-step2"]
# As in tests/support/large_dumps.py.
FIRST_REGION, REGION_SIZE, REGIONS = 0x500000000000, 32 << 20, 32
TENSOR_SIZE = 8 << 20


def write_buffers(path: Path) -> Path:
    """The regions hold bf16 and f32 in turn."""
    with open(path, "w") as file:
        for at in range(0, REGIONS * REGION_SIZE, TENSOR_SIZE):
            kind, size = ("f32", 4) if at // REGION_SIZE % 2 else ("bf16", 2)
            print(json.dumps({"name": f"t{at // TENSOR_SIZE}", "address": FIRST_REGION + at,
                              "size": TENSOR_SIZE, "type": kind,
                              "shape": [TENSOR_SIZE // size // 1024, 1024]}), file=file)
    return path


def time_numpy(context: Context, size: int) -> Cost:
    """Times only the three calls, on f32 arrays of `size` bytes that are in memory already."""
    values = np.full(REGIONS * REGION_SIZE // 4, 0.02, np.float32)
    times = []
    for _ in range(context.runs):
        start = time.perf_counter()
        for tensor in values.reshape(-1, size // 4):
            np.isnan(tensor), tensor.min(), tensor.max()
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times), values.nbytes / (1 << 20))


def measure(context: Context) -> None:
    heading("1 GiB of tensors: --summary beside cmp of equal dumps, and --scan beside numpy")
    if not context.wants(*NAMES):
        return
    a, b = map(context.dump, NAMES)
    equal = shutil.copy(a, context.scratch / "equal")
    buffers = write_buffers(context.scratch / "buffers")
    named, unnamed, peer, scan = context.time(
        Command(tool("diff", a, b, "--summary", "--buffers", buffers), status=1),
        Command(tool("diff", a, b, "--summary"), status=1),
        Command(["cmp", a, equal]),
        Command(tool("mem", a, "--scan", "--buffers", buffers)))
    compare("--summary with buffers", named, peer, 1.5)
    compare("--summary without buffers", unnamed, peer, 1.5)
    compare("--scan, beside one array", scan, time_numpy(context, REGIONS * REGION_SIZE), 1)
    compare("--scan, beside an array a tensor", scan, time_numpy(context, TENSOR_SIZE), 1)
