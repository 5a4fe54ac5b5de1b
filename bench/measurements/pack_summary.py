"""The time of a summary from a pack, beside release 1's from its own."""

import sys

from context import Context, tool
from inputs import ROOT
from measure import Command, compare, heading, run_once, side_by_side, skip

DUMPS = ["torch-light", "wild/sampling-assert.light", "torch-night1"]
MOST = 2.0

# A run takes milliseconds.
RUNS_FACTOR = 10


def measure(context: Context) -> None:
    heading("A summary from a pack, beside release 1's")
    sys.path.insert(0, str(ROOT / "tests"))
    from support import old_releases

    for name in filter(context.wants, DUMPS):
        if not old_releases.available():
            skip(name, "needs the git history")
            continue
        old, dump = old_releases.tools_of("1.0"), context.dump(name)
        run_once(context.writing("ours", tool("pack", dump)))
        run_once(context.writing("old", [old / "cudcore-pack", dump]))
        ours, peer = side_by_side(
            RUNS_FACTOR * context.runs,
            Command(tool("json", "--summary", context.scratch / "ours")),
            Command([old / "cudcore-json", "-T2", "--summary", context.scratch / "old"]))
        compare(name, ours, peer, MOST)
