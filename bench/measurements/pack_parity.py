"""What an archive's protection costs, beside release 1.1, which has none."""

import shutil
import statistics
import sys
from pathlib import Path

from context import Context, bytes_in, tool
from inputs import ROOT
from measure import Command, Word, compare, heading, row, run_once, skip

MOST_SIZE, MOST_ADDING = 1.03, 1.1
MOST_READING = 1.02  # no slower, but for the noise of timing
SERIES = [("synthetic-night1", "synthetic-night2"), ("torch-night1", "torch-night2"),
          ("torch-light", "torch-light2"), ("synthetic-dense-1",)]


def add_all(packer: list[Word], archive: Path, dumps: list[Path]) -> float:
    shutil.rmtree(archive, ignore_errors=True)
    return sum(run_once(Command([*packer, "--archive", archive, "--name", str(n), dump])).seconds
               for n, dump in enumerate(dumps))


def measure_series(context: Context, names: tuple[str, ...], old_tools: Path) -> None:
    case, dumps = " and ".join(names), [context.dump(name) for name in names]
    new, old = context.scratch / "new", context.scratch / "old"
    old_pack: list[Word] = [old_tools / "cudcore-pack", "-T2"]
    rounds = [(add_all(tool("pack"), new, dumps), add_all(old_pack, old, dumps))
              for _ in range(context.runs)]
    ours, peer = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    row(f"{case}: adding", f"{ours:.3f} s", f"{peer:.3f} s", ours / peer, MOST_ADDING)
    size = bytes_in(new) - bytes_in(old / "store/code")
    row(f"{case}: bytes, less a copy of the code", size, bytes_in(old), size / bytes_in(old),
        MOST_SIZE)
    last = f"{len(dumps) - 1}.cudref"
    costs = context.time(Command(tool("pack", "-d", new / last, "-o", "-")),
                         Command([*old_pack, "-d", old / last, "-o", "-"]))
    compare(f"{case}: reading", costs[0], costs[1], MOST_READING)


def measure(context: Context) -> None:
    heading("An archive with parity, beside release 1.1")
    sys.path.insert(0, str(ROOT / "tests"))
    from support import old_releases

    if not old_releases.available():
        skip("all", "needs the git history")
        return
    for names in SERIES:
        if context.wants(*names):
            measure_series(context, names, old_releases.tools_of("1.1"))
