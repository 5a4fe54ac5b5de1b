"""Measures the tools beside what people would use instead, on two threads.

The dumps come from the full corpus. The dense ones are synthetic: a real dump, grown with varied
copies of a training job's memory. "scale" needs 20 GB of disk, and the others 6 GB.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import Command, Word, compare, heading, row, run_once, side_by_side, skip

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDCORE_BUILD", ROOT / "build"))
CORPUS = Path(os.environ.get("CUDCORE_CORPUS", ROOT.parent / "shared" / "corpus"))
MOST_MEBIBYTES = 256

# A dump, and the most that its size and time may be of zstd -3's.
PACKS = [("busy-light", 0.03, 1.0), ("torch-night1", 0.70, 0.8), ("dense-1", 0.90, 0.7),
         ("torch-light", 1.02, 1.2)]
# Two dumps, and the most bytes that the second may add.
SERIES = [("scatter-run1", "scatter-run2", 8 << 10), ("torch-light", "torch-light2", 64 << 10),
          ("torch-night1", "torch-night2", 5_600_000)]
# What cudcore-json is asked, of which dump, and the most that it may take of cuda-gdb's time.
READS = [("--table lanes", "busy-light", 1 / 3), ("--summary", "busy-light", 1 / 20),
         ("--summary", "torch-night1", 1 / 10)]


def tool(name: str, *words: Word) -> list[Word]:
    return [BUILD / "bin" / f"cudcore-{name}", "-T2", *words]


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Bench:
    def __init__(self, work: Path, runs: int) -> None:
        self.work, self.runs = work, runs
        self.scratch = work / "scratch"
        self.dumps = Path(os.environ.get("CUDCORE_CORPUS_UNPACKED", work / "corpus"))
        subprocess.run(["sh", CORPUS / "unpack", self.dumps], check=True)

    def dump(self, name: str) -> Path:
        """A dump of the corpus, or "dense-N" with N GiB of memory."""
        if not name.startswith("dense-"):
            return self.dumps / f"{name}.nvcudmp"
        path = self.work / name
        if not path.exists():
            size = str(int(name.removeprefix("dense-")) << 10)
            subprocess.run([sys.executable, CORPUS / "make-dense", self.dumps, size, path],
                           check=True)
        return path

    def writing(self, name: str, words: list[Word]) -> Command:
        return Command([*words, "-o", self.scratch / name], self.scratch / name)

    def pack(self) -> None:
        heading("Packs, beside zstd -3 -T2 and zstd -d; neither syncs")
        pack, zst = self.scratch / "pack", self.scratch / "zst"
        for name, most_size, most_time in PACKS:
            dump = self.dump(name)
            ours, peer = side_by_side(self.runs, self.writing("pack", tool("pack", dump)),
                                      self.writing("zst", ["zstd", "-q", "-3", "-T2", dump]))
            sizes = pack.stat().st_size, zst.stat().st_size
            row(f"{name}, bytes", *sizes, sizes[0] / sizes[1], most_size)
            compare(f"{name}, pack", ours, peer, most_time)
            peer, ours = side_by_side(self.runs, self.writing("back", ["zstd", "-qd", zst]),
                                      self.writing("back", tool("pack", "-d", pack)))
            if not filecmp.cmp(dump, self.scratch / "back", shallow=False):
                raise SystemExit(f"{name} came back changed")
            compare(f"{name}, unpack", ours, peer, 1.5)
            if name.startswith("dense"):
                (summary,) = side_by_side(self.runs, Command(tool("json", "--summary", pack)))
                compare(f"{name}, summary of the pack beside its unpacking", summary, ours, 1 / 5)

    def growth_in_borg(self, first: str, second: str) -> int:
        repository = self.scratch / f"borg-{first}"
        borg = ["env", f"BORG_BASE_DIR={self.scratch}", "borg"]
        run_once(Command([*borg, "init", "-e", "none", repository]))
        sizes = []
        for name in first, second:
            run_once(Command([*borg, "create", "-C", "zstd,3", f"{repository}::{name}",
                              self.dump(name)]))
            sizes.append(bytes_in(repository))
        return sizes[1] - sizes[0]

    def archive(self) -> None:
        heading("Bytes added to an archive, beside borg with zstd,3")
        for first, second, most in SERIES:
            folder, sizes = self.scratch / first, []
            for name in first, second:
                run_once(Command(tool("pack", "--archive", folder, self.dump(name))))
                sizes.append(bytes_in(folder))
            peer = self.growth_in_borg(first, second) if shutil.which("borg") else "no borg"
            row(f"{second} after {first}", sizes[1] - sizes[0], peer, sizes[1] - sizes[0], most)

    def scale(self) -> None:
        heading("10 GiB of dense memory, beside 1 GiB")
        small, large = self.dump("dense-1"), self.dump("dense-10")
        growth = large.stat().st_size / small.stat().st_size
        packs = [self.writing(dump.name, tool("pack", dump)) for dump in (large, small)]
        tests = [Command(tool("pack", "-t", self.scratch / dump.name)) for dump in (large, small)]
        for case, commands in ("pack", packs), ("verify", tests):
            ours, peer = side_by_side(1, *commands)
            row(f"{case}, time a byte", ours, peer, ours.seconds / peer.seconds / growth, 1.5)
            row(f"{case}, MiB", ours, peer, max(ours.mebibytes, peer.mebibytes), MOST_MEBIBYTES)
        large.unlink()

    def read(self) -> None:
        heading("cudcore-json, beside cuda-gdb opening the dump and showing a stack")
        for request, name, most in READS:
            dump, case = self.dump(name), f"{name}, {request}"
            if not shutil.which("cuda-gdb"):
                skip(case, "cuda-gdb")
                continue
            gdb = ["cuda-gdb", "-q", "-nx", "-batch", "-ex", f"target cudacore {dump}", "-ex", "bt"]
            ours, peer = side_by_side(self.runs, Command(tool("json", *request.split(), dump)),
                                      Command(gdb))
            compare(case, ours, peer, most)

    def triage(self) -> None:
        heading("Triage of 1,000 light dumps, beside 100")
        for name in "scatter-light", "torch-light":
            copy = shutil.copy(self.dump(name), self.scratch)
            folders = {count: self.scratch / f"{name}-{count}" for count in (1000, 100)}
            for count, folder in folders.items():
                folder.mkdir()
                for number in range(count):
                    os.link(copy, folder / str(number))
            ours, peer = side_by_side(self.runs,
                                      *(Command(tool("triage", f)) for f in folders.values()))
            row(f"{name}, time a dump", ours, peer, ours.seconds / peer.seconds / 10, 1.5)
            row(f"{name}, memory", ours, peer, ours.mebibytes / peer.mebibytes, 1.5)

    def diff(self) -> None:
        heading("cudcore-diff of dumps that differ in five pages, beside cmp of equal ones")
        dump = self.dump("dense-1")
        equal, changed = (shutil.copy(dump, self.scratch / name) for name in ("equal", "changed"))
        with open(changed, "r+b") as file:
            for tenths in range(3, 8):
                file.seek(dump.stat().st_size * tenths // 10)
                file.write(b"changed")
        ours, peer = side_by_side(self.runs, Command(tool("diff", dump, changed), status=1),
                                  Command(["cmp", dump, equal]))
        compare("dense-1", ours, peer, 2)


GROUPS: dict[str, Callable[[Bench], None]] = {
    group.__name__: group
    for group in (Bench.pack, Bench.archive, Bench.read, Bench.triage, Bench.diff, Bench.scale)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of: {' '.join(GROUPS)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="of each command (default: 5)")
    options = parser.parse_args()
    if not set(options.groups) <= set(GROUPS):
        parser.error(f"the groups are: {' '.join(GROUPS)}")
    if not (CORPUS / "unpack").exists():
        parser.error("the benchmarks need the full corpus; set CUDCORE_CORPUS")
    with tempfile.TemporaryDirectory(prefix="bench.", dir=BUILD) as work:
        bench = Bench(Path(work), options.runs)
        for name in options.groups or GROUPS:
            bench.scratch.mkdir()
            GROUPS[name](bench)
            shutil.rmtree(bench.scratch)


if __name__ == "__main__":
    main()
