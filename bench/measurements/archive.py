"""What a second dump adds to an archive, beside borg."""

import shutil
from pathlib import Path

from context import Context, bytes_in, tool
from measure import Command, heading, row, run_once

# Two dumps, and the most bytes that the second may add.
SERIES = [
    ("synthetic-night1", "synthetic-night2", None),
    ("scatter-run1", "scatter-run2", 8 << 10),
    ("torch-light", "torch-light2", 20_000),
    ("torch-night1", "torch-light", None),
    ("torch-night1", "torch-night2", 4_400_000),
]


def growth(folder: Path, first: Command, second: Command) -> int:
    run_once(first)
    before = bytes_in(folder)
    run_once(second)
    return bytes_in(folder) - before


def growth_in_borg(repository: Path, dumps: list[Path]) -> int:
    borg = ["env", f"BORG_BASE_DIR={repository.parent}", "borg"]
    run_once(Command([*borg, "init", "-e", "none", repository]))
    adds = [Command([*borg, "create", "-C", "zstd,3", f"{repository}::{dump.stem}", dump])
            for dump in dumps]
    return growth(repository, *adds)


def measure(context: Context) -> None:
    heading("Bytes added to an archive, beside borg with zstd,3")
    for first, second, most in SERIES:
        if not context.wants(first, second):
            continue
        folder, dumps = context.scratch / second, [context.dump(first), context.dump(second)]
        ours = growth(folder, *(Command(tool("pack", "--archive", folder, d)) for d in dumps))
        repository = context.scratch / f"borg-{second}"
        peer = growth_in_borg(repository, dumps) if shutil.which("borg") else "no borg"
        row(f"{second} after {first}", ours, peer, ours, most)
