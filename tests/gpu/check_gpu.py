"""`make check-gpu`: crashes and hangs our own kernels on this machine's GPU, and judges cudcore.

It needs only Python 3.9, nvcc and nvidia-smi, so that it runs where the other tests cannot.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, Optional, Union

from gpu_cases import CASES, PROGRAMS, Case, Claim, Evidence, dig

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1] / "testdata/src"
TORCH_PYTHON = os.environ.get("CUDCORE_TORCH_PYTHON", "python3")

SECONDS_IN_ALL = 270
SECONDS_FOR_CRASH = 90  # after which cudcore-run ends a case that should have crashed
SECONDS_FOR_HANG = 8  # by when a kernel hangs; the shortest one frees itself after 15


def give_up(reason: str) -> NoReturn:
    print(f"check-gpu: {reason}", file=sys.stderr)
    sys.exit(2)


def output_of(*words: Union[str, Path]) -> Optional[str]:
    """None if the program is missing, or fails."""
    try:
        return subprocess.run(words, check=True, capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None


class Check:
    def __init__(self, tools: Path, folder: Path, hang_seconds: int) -> None:
        self.tools, self.folder, self.hang_seconds = tools, folder, hang_seconds
        self.deadline = time.monotonic() + SECONDS_IN_ALL
        self.results: list[str] = []
        self.counts: Counter[str] = Counter()
        self.commands: dict[str, list[str]] = {}  # of the programs that can run here

    def say(self, line: str) -> None:
        print(line, flush=True)
        self.results.append(line)

    def find_gpu(self) -> int:
        """Gives its compute capability, such as 90. CUDA_VISIBLE_DEVICES chooses the GPU."""
        chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        line = output_of("nvidia-smi", f"--id={chosen}", "--format=csv,noheader",
                         "--query-gpu=name,compute_cap,driver_version") or ""
        if not (found := re.match(r"(.*), (\d+)\.(\d), (.*)", line)):
            give_up("no NVIDIA GPU: nvidia-smi is missing, or finds none. Nothing was checked.")
        if not shutil.which("nvcc"):
            give_up("nvcc is not on the PATH. Nothing was checked.")
        self.say(f"{found[1]}, sm_{found[2]}{found[3]}, driver {found[4]}")
        return int(found[2] + found[3])

    def build(self, capability: int, programs: set[str]) -> None:
        # nvcc fails in a folder whose name has a quote or a $, so it works in a temporary one.
        with tempfile.TemporaryDirectory() as work:
            for path in *SOURCES.glob("*.cu"), SOURCES / "common.h":
                shutil.copy(path, work)
            compilers = {name: subprocess.Popen(["nvcc", f"-arch=sm_{capability}", option, "-o",
                                                 name, source], cwd=work)
                         for name, (source, option, least) in PROGRAMS.items()
                         if name in programs and capability >= least}
            if failed := [name for name, compiler in compilers.items() if compiler.wait()]:
                give_up(f"nvcc cannot compile {', '.join(failed)}. Nothing was checked.")
            for name in compilers:
                self.commands[name] = [shutil.copy(f"{work}/{name}", f"{self.folder}/programs")]

    def find_pytorch(self) -> None:
        probe = ("import torch; assert torch.cuda.is_available(); "
                 "torch._C._cuda_isHistoryEnabled; print('PyTorch', torch.__version__)")
        if version := output_of(TORCH_PYTHON, "-c", probe):
            self.say(version.strip())
            self.commands["pytorch"] = [TORCH_PYTHON, str(HERE / "stale_graph.py")]

    def lines(self, *words: Union[str, Path]) -> list[Any]:
        result = subprocess.run([self.tools / "cudcore-json", *words], capture_output=True)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def run(self, case: Case, folder: Path) -> int:
        """Starts the ranks from a shell, as a launcher would. Only rank 0 prints its addresses."""
        ranks = [f"RANK={rank} {shlex.join([*self.commands[case.program], argument])}"
                 for rank, argument in enumerate(case.ranks)]
        script = "".join(f"{rank} >/dev/null & " for rank in ranks[1:]) + ranks[0]
        left = max(self.deadline - time.monotonic(), 1)
        seconds = self.hang_seconds if case.hangs else min(SECONDS_FOR_CRASH, int(left))
        words = [str(self.tools / "cudcore-run"), f"--timeout={seconds}", "--label=host=check",
                 *(["--light"] if case.light else []), "sh", "-c", script]
        environment = {name: value for name, value in os.environ.items()
                       if not re.match(r"CUDA_\w*COREDUMP|PYTORCH_\w*ALLOC_CONF", name)}
        with open(folder / "log", "w") as log:
            return subprocess.run(words, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                  stdout=log, stderr=log, timeout=left + 15).returncode

    def claims(self, case: Case, folder: Path) -> Iterator[Claim]:
        yield Claim("exit status", self.run(case, folder), [case.status])
        dumps = sorted(folder.glob("gpu-dumps/*.cudpack"))
        summaries = self.lines("--summary", *dumps) if dumps else []
        yield Claim("dumps", [summary["status"] for summary in summaries],
                    [["ok"] * len(case.ranks)])
        if len(summaries) != len(case.ranks):
            return
        summaries.sort(key=lambda summary: str(summary["labels"].get("rank")))
        yield Claim("ranks", [summary["labels"].get("rank") for summary in summaries],
                    [[str(rank) for rank in range(len(summaries))]])
        program = os.path.basename(self.commands[case.program][-1])
        yield Claim("command", dig(summaries[0]["labels"].get("command", "").split(), -1),
                    [program])
        printed = re.findall(r"^(?:buffer|site) (\w+) (\S+)", (folder / "log").read_text(), re.M)
        waits = self.lines("--table", "waits", summaries[0]["dump"]) if case.hangs else []
        yield from case.judge(Evidence(summaries, waits, dict(printed)))

    def judge(self, case: Case) -> None:
        if case.program not in self.commands:
            self.counts["skipped"] += 1
            needs = "PyTorch 2.1 with CUDA" if case.program == "pytorch" else "a newer GPU"
            return self.say(f"skipped   {case.name}: needs {needs}")
        (folder := self.folder / "results" / case.name).mkdir()
        claims: list[Claim] = []
        try:
            if time.monotonic() > self.deadline:
                raise TimeoutError("the five minutes are over")
            claims.extend(self.claims(case, folder))
        except (KeyError, TimeoutError, subprocess.TimeoutExpired) as error:
            claims.append(Claim("the run", repr(error), ["finished"]))
        verdicts = [claim.verdict for claim in claims]
        self.counts.update(verdicts)
        self.say(f"{'FAILED' if 'WRONG' in verdicts else 'ok':9} {case.name}")
        for claim in claims:
            if claim.verdict != "right":
                right = " or ".join(map(repr, claim.right[:4]))
                self.say(f"    {claim.verdict}: {claim.what} is {claim.given!r}, and not {right}")

    def shrink_pytorch_dump(self) -> None:
        """Nearly all of it is the code of PyTorch's kernels that did not run."""
        for dump in self.folder.glob("results/pytorch/gpu-dumps/*.cudpack"):
            if output_of(self.tools / "cudcore-strip", dump, "--drop", "idle-modules", "-o",
                         dump.with_suffix(".nvcudmp")) is not None:
                dump.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description="Checks cudcore against this machine's GPU.")
    parser.add_argument("tools", type=Path, help="the folder that holds cudcore-run")
    parser.add_argument("cases", nargs="*", help="of: " + " ".join(case.name for case in CASES))
    parser.add_argument("--hang-seconds", type=int, default=SECONDS_FOR_HANG,
                        help="how long a program may take to hang")
    options = parser.parse_args()
    if unknown := set(options.cases) - {case.name for case in CASES}:
        parser.error(f"no such case: {' '.join(sorted(unknown))}")
    cases = [case for case in CASES if case.name in options.cases or not options.cases]
    check = Check(options.tools.resolve(), Path("gpu-check").resolve(), options.hang_seconds)
    capability = check.find_gpu()
    for name in "programs", "results":
        shutil.rmtree(check.folder / name, ignore_errors=True)
        (check.folder / name).mkdir(parents=True)
    programs = {case.program for case in cases}
    check.build(capability, programs)
    if "pytorch" in programs:
        check.find_pytorch()
    for case in cases:
        check.judge(case)
    check.shrink_pytorch_dump()
    counts = check.counts
    check.say(f"{counts['right']} answers right, {counts['declined']} declined, "
              f"{counts['WRONG']} wrong; {counts['skipped']} of {len(cases)} cases skipped")
    (check.folder / "results/results.txt").write_text("\n".join([*check.results, ""]))
    archive = shutil.make_archive(str(check.folder / "results"), "gztar", check.folder, "results")
    print(f"The dumps and logs are in {archive} ({os.path.getsize(archive) / 1e6:.1f} MB).")
    return 1 if counts["WRONG"] or not counts["right"] else 0


if __name__ == "__main__":
    sys.exit(main())
