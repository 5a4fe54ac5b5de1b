"""The time that cudcore-strip --share takes, beside compressing the dump, and what is left."""

import subprocess

from context import Context, tool
from measure import Command, compare, heading

NAMES = ["synthetic-busy", "synthetic-hang", "torch-night1", "wild/sgemm-short"]


def measure(context: Context) -> None:
    heading("cudcore-strip --share, beside zstd -3; each name has the size of the result as a pack")
    shared = context.scratch / "shared"
    for name in filter(context.wants, NAMES):
        dump = context.dump(name)
        ours, peer = context.time(Command(tool("strip", dump, "--share", "-qfo", shared)),
                                  Command(["zstd", "-3", "-qc", dump]))
        size = len(subprocess.check_output(tool("pack", shared, "-o", "-")))
        compare(f"{name}, {size / 1000:.0f} kB", ours, peer, most=None)
