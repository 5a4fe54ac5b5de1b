"""An archive's size after --compact, beside a fresh archive of the same dumps."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from context import MOST_MEBIBYTES, Context, bytes_in, tool
from inputs import ROOT
from measure import Command, heading, row, run_once

MOST = 1.15
RANKS = 8
NIGHTS, WINDOW = 300, 30


def add(archive: Path, name: object, dump: Path) -> Command:
    return Command(tool("pack", "--archive", archive, "--name", str(name), dump))


def compare_with_fresh(case: str, archive: Path, dumps: list[Path]) -> None:
    """`dumps` are those that the archive holds, oldest first."""
    fresh = archive.with_name("fresh")
    adding = sum(run_once(add(fresh, n, dump)).seconds for n, dump in enumerate(dumps))
    least = bytes_in(fresh)
    run_once(Command(tool("pack", "--gc", "--now", archive)))
    row(f"{case}: --gc", bytes_in(archive), least, bytes_in(archive) / least, None)
    cost = run_once(Command(tool("pack", "--compact", "--now", archive)))
    row(f"{case}: --compact", bytes_in(archive), least, bytes_in(archive) / least, MOST)
    row(f"{case}: its time", cost, f"{adding:.3f} s to add them", cost.seconds / adding, None)
    row(f"{case}: its MiB", cost, "", cost.mebibytes, MOST_MEBIBYTES)
    run_once(Command(tool("pack", "-t", archive)))
    shutil.rmtree(archive)
    shutil.rmtree(fresh)


def add_at_once(archive: Path, dumps: list[Path]) -> None:
    """From pipes, none of which ends before every packer has started to read."""
    packers = [subprocess.Popen(add(archive, n, Path("-")).words, stdin=subprocess.PIPE)
               for n in range(len(dumps))]
    for packer, dump in zip(packers, dumps):
        subprocess.run(["cat", dump], stdout=packer.stdin, check=True)
    for packer in packers:
        packer.communicate()


def measure_ranks(context: Context, names: list[str]) -> None:
    if context.wants(*names):
        dumps = [context.dump(names[rank % len(names)]) for rank in range(RANKS)]
        add_at_once(context.scratch / "ranks", dumps)
        compare_with_fresh(f"{RANKS} ranks at once, {names[0]}", context.scratch / "ranks", dumps)


def measure_removal(context: Context, removed: str, kept: str) -> None:
    if context.wants(removed, kept):
        archive = context.scratch / "removal"
        run_once(add(archive, "removed", context.dump(removed)))
        run_once(add(archive, "kept", context.dump(kept)))
        (archive / "removed.cudref").unlink()
        compare_with_fresh(f"{kept} without {removed}", archive, [context.dump(kept)])


def replaced_pages() -> Iterator[bytes]:
    """Each night changes 3% of 4 MiB: half of that in runs of pages, and half in single ones."""
    from support.pack_inputs import PAGE, numbers

    rng, memory = Random(0), bytearray(numbers("bf16", 1024 * PAGE))
    while True:
        for pages in [8, 8] + [1] * 16:
            at = rng.randrange(1024 - pages) * PAGE
            memory[at:at + pages * PAGE] = numbers("bf16", pages * PAGE, rng.getrandbits(32))
        yield bytes(memory)


def drifting_weights() -> Iterator[bytes]:
    """Each night moves 1 MiB of them by a step or so, and its pages become differences."""
    import numpy as np
    from support.pack_inputs import MIB, numbers

    rng, values = np.random.default_rng(0), np.frombuffer(numbers("bf16", MIB), "<u2")
    yield numbers("bf16", MIB, 1)  # Or the oldest night that is kept would just start a chain.
    while True:
        values = values + rng.integers(-1, 2, len(values)).astype("<u2")
        yield values.tobytes()


def measure_nights(context: Context, kind: str, memories: Iterator[bytes]) -> None:
    from support.pack_inputs import dump_of, module

    once, nightly = context.scratch / "once", context.scratch / "nightly"
    dumps = [context.scratch / f"night-{n % WINDOW}" for n in range(NIGHTS)]
    seconds = {"adding": 0.0, "compacting": 0.0}
    for night, (dump, memory) in enumerate(zip(dumps, memories)):
        code = (module(100_000, run=night), module(20_000, 1 + night // 10, run=night))
        dump.write_bytes(dump_of(memory, modules=code))
        for archive in once, nightly:
            seconds["adding"] += run_once(add(archive, night, dump)).seconds / 2
            (archive / f"{night - WINDOW}.cudref").unlink(missing_ok=True)
        compact = Command(tool("pack", "--compact", "--now", nightly))
        seconds["compacting"] += run_once(compact).seconds
    case = f"{NIGHTS} nights of {kind}, {WINDOW} kept"
    compare_with_fresh(case, once, dumps[-WINDOW:])
    compare_with_fresh(f"{case}, compacted nightly", nightly, dumps[-WINDOW:])
    row(f"{case}: time of all nightly runs", f"{seconds['compacting']:.1f} s",
        f"{seconds['adding']:.1f} s to add them", seconds["compacting"] / seconds["adding"], None)


def measure(context: Context) -> None:
    heading("Bytes of an archive, beside a fresh one of the same dumps")
    measure_ranks(context, ["synthetic-night1", "synthetic-night2"])
    measure_ranks(context, ["torch-light", "torch-light2"])
    measure_ranks(context, ["torch-night1", "torch-night2"])
    measure_removal(context, "synthetic-dense-1", "torch-night2")
    if context.wants("synthetic-nights") and not context.quick:
        sys.path.insert(0, str(ROOT / "tests"))
        measure_nights(context, "new pages", replaced_pages())
        measure_nights(context, "differences", drifting_weights())
