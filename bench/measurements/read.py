"""Summaries and tables, beside cuda-gdb."""

import shutil
from pathlib import Path

from context import Context, tool
from measure import Command, compare, heading, print_row

# What cudcore-json is asked, of which dump, and the most that it may take of cuda-gdb's time.
READS = [
    ("--table lanes", "synthetic-busy", 1 / 3),
    ("--summary", "synthetic-busy", 1 / 20),
    ("--summary", "synthetic-night1", 1 / 20),
    ("--table lanes", "busy-light", 1 / 3),
    ("--summary", "busy-light", 1 / 20),
    ("--summary", "torch-night1", 1 / 20),
    # These have no memory, so that other warps are replayed too.
    ("--summary", "wild/output-freed.light", 1 / 20),
    ("--summary", "wild/sgemm-short.light", 1 / 20),
]


def backtrace(dump: Path) -> Command:
    return Command(["cuda-gdb", "-q", "-nx", "-batch", "-ex", f"target cudacore {dump}",
                    "-ex", "bt"])


def measure(context: Context) -> None:
    heading("cudcore-json, beside cuda-gdb opening the dump and showing a stack")
    for request, name, most in READS:
        if not context.wants(name):
            continue
        dump, case = context.dump(name), f"{name}, {request}"
        read = Command(tool("json", *request.split(), dump))
        if shutil.which("cuda-gdb"):
            ours, peer = context.time(read, backtrace(dump))
            compare(case, ours, peer, most)
        else:
            print_row(case, *context.time(read), "no cuda-gdb", "", "", "")
