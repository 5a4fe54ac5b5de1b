"""What cudcore-run adds to the start of a command, beside that command alone."""

import os
import sys

from context import Context
from inputs import BUILD
from measure import Command, Word, heading, row, run_once, side_by_side, skip

# One start takes about a millisecond, so each figure is that of a loop.
STARTS = 100
LOOP = 'count=$1; shift; for _ in $(seq "$count"); do "$@" || exit; done'


def compare_start(context: Context, case: str, words: list[Word], starts: int) -> None:
    wrapped: list[Word] = [BUILD / "bin/cudcore-run", *words]
    loops = [Command(["sh", "-c", LOOP, "sh", str(starts), *form]) for form in (wrapped, words)]
    ours, alone = (1000 * cost.seconds / starts for cost in side_by_side(context.runs, *loops))
    row(f"{case}: {ours - alone:+.1f} ms", f"{ours:.1f} ms", f"{alone:.1f} ms", ours / alone, None)


def measure(context: Context) -> None:
    heading("Starting a command under cudcore-run, beside starting it alone")
    if not context.wants("synthetic-start"):
        return
    compare_start(context, "a shell", ["sh", "-c", ":"], STARTS)
    compare_start(context, "Python", [sys.executable, "-c", "pass"], STARTS // 4)
    torch: list[Word] = [os.environ.get("CUDCORE_TORCH_PYTHON", sys.executable), "-c",
                         "import torch"]
    try:
        run_once(Command(torch))
    except SystemExit:
        return skip("Python with PyTorch", "needs PyTorch; set CUDCORE_TORCH_PYTHON")
    compare_start(context, "Python with PyTorch", torch, 1)
