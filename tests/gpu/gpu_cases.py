"""What `make check-gpu` runs, and what is true of each case by its source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Optional


@dataclass
class Claim:
    """One answer of cudcore, beside the answers that are right."""
    what: str
    given: object
    right: list[Any]
    may_decline: bool = False  # an inference, which may be null but never wrong

    @property
    def verdict(self) -> str:
        if self.given in self.right:
            return "right"
        return "declined" if self.given is None and self.may_decline else "WRONG"


@dataclass
class Evidence:
    """What one run has left."""
    summaries: list[Any]  # by rank
    waits: list[Any]  # the table `waits` of rank 0
    printed: dict[str, str]  # from the program's lines "buffer NAME ADDRESS" and "site NAME LINE"

    def address(self, buffer: str, offset: int = 0) -> str:
        return f"{int(self.printed[buffer], 16) + offset:#018x}"


Judge = Callable[[Evidence], Iterator[Claim]]


@dataclass
class Case:
    name: str
    program: str  # a key of PROGRAMS, or "pytorch"
    ranks: list[str]  # the argument of each process
    judge: Judge
    light: bool = False
    hangs: bool = False
    status: int = 0  # The CUDA programs print their error and end well, as skip_abort lets them.


# The source in testdata/src, nvcc's option, and the least compute capability.
PROGRAMS = {
    "scatter": ("scatter.cu", "-lineinfo", 0),
    "faults": ("faults.cu", "-lineinfo", 0),
    "calls": ("calls.cu", "-G", 0),
    "hang": ("hang.cu", "-lineinfo", 0),
    "stalls": ("stalls.cu", "-lineinfo", 90),
}


def dig(value: Any, *keys: Any) -> Any:
    """value[key][key]..., or None where that ends early."""
    for key in keys:
        value = value[key] if value else None
    return value


def crash(summary: Any, kind: str, kernel: str, lines: Optional[list[int]], threads: range,
          verdicts: list[str]) -> Iterator[Claim]:
    yield Claim("kind", summary["kind"], [kind])
    yield Claim("kernel", summary["kernel"], [kernel])
    if lines:
        yield Claim("lines", [frame["line"] for frame in summary["frames"]], [lines])
    thread = summary["thread"] if summary["thread_basis"] != "warp" else None
    yield Claim("thread", dig(thread, 0), list(threads), True)
    if verdicts:
        yield Claim("verdict", dig(summary, "cause", "verdict"), verdicts, True)


def scatter(evidence: Evidence) -> Iterator[Claim]:
    (summary,) = evidence.summaries
    yield from crash(summary, "fault", "scatter", [9, 14, 21], range(5, 6), ["bad_index"])
    yield Claim("block", summary["block"], [[1, 0, 0]])
    yield Claim("address", summary["address"], [evidence.address("out", 4 << 36)], True)
    yield Claim("pointer", dig(summary, "cause", "base", "value"), [evidence.address("out")], True)
    if "global" not in summary["omitted"]:
        yield Claim("index", dig(summary, "cause", "inputs", 0, "value"), [str(1 << 36)], True)


def failed_assert(evidence: Evidence) -> Iterator[Claim]:
    (summary,) = evidence.summaries
    yield from crash(summary, "assert", "check_bounds", [8], range(7, 8), ["failed_check"])
    yield Claim("expression", dig(summary, "assert", "expression"),
                ['ids[threadIdx.x] < limit && "token id out of range"'], True)
    yield Claim("value", dig(summary, "cause", "inputs", 0, "value"), ["99"], True)


def misaligned(evidence: Evidence) -> Iterator[Claim]:
    (summary,) = evidence.summaries
    yield from crash(summary, "fault", "misaligned", [13], range(4), ["misaligned"])
    yield Claim("address", summary["address"],
                [evidence.address("ids", 1 + 8 * thread) for thread in range(4)], True)


def shared_overrun(evidence: Evidence) -> Iterator[Claim]:
    yield from crash(evidence.summaries[0], "fault", "shared_overrun", [19], range(1, 32),
                     ["overrun", "bad_index"])


def trap(evidence: Evidence) -> Iterator[Claim]:
    yield from crash(evidence.summaries[0], "trap", "trap", [27], range(7, 8), ["failed_check"])


def recursion(evidence: Evidence) -> Iterator[Claim]:
    yield from crash(evidence.summaries[0], "fault", "recurse", None, range(1), ["stack_overflow"])


def debug_build(evidence: Evidence) -> Iterator[Claim]:
    (summary,) = evidence.summaries
    yield from crash(summary, "fault", "solver::step", [15, 23, 28, 36], range(5, 6), [])
    yield Claim("address", summary["address"], [f"{0x1000 + 4 * 5:#018x}"], True)
    yield Claim("parameters", [param["name"] for param in summary["params"]], [["field", "params"]])


def waiting(evidence: Evidence, kernel: str, thread: int, **truth: object) -> Iterator[Claim]:
    """The wait of the threads of block 0 that start at `thread`."""
    rows = [row for row in evidence.waits
            if (row["kernel"], row["block"][0], row["thread"][0]) == (kernel, 0, thread)]
    for key, value in truth.items():
        yield Claim(f"{key} of thread {thread}", dig(rows, 0, key), [value], True)


def two_ranks(evidence: Evidence) -> Iterator[Claim]:
    yield Claim("kinds", [summary["kind"] for summary in evidence.summaries],
                [["snapshot", "idle"]])
    yield from waiting(evidence, "consumer", 0, wait="spin", address=evidence.address("flag"))
    yield from waiting(evidence, "consumer", 32, wait="barrier", missing_warps=[0])


def named_barrier(evidence: Evidence) -> Iterator[Claim]:
    yield Claim("kernel", evidence.summaries[0]["kernel"], ["named"])
    yield from waiting(evidence, "named", 0, wait="barrier", barrier=3, expected=96, arrived=64)


def mbarrier(evidence: Evidence) -> Iterator[Claim]:
    yield Claim("kernel", evidence.summaries[0]["kernel"], ["pipeline"])
    yield from waiting(evidence, "pipeline", 32, wait="mbarrier", pending_bytes=1024)


def stale_graph(evidence: Evidence) -> Iterator[Claim]:
    (summary,) = evidence.summaries
    yield Claim("kind", summary["kind"], ["fault"])
    buffers = {word["buffer"]["address"]: word["buffer"] for word in summary["param_buffers"]}
    output, stale = (buffers.get(evidence.address(name)) for name in ("out", "cache"))
    yield Claim("name of the output", dig(output, "name"), ["main.out"])
    yield Claim("line of the output", dig(output, "allocated_at"), [evidence.printed["allocated"]])
    yield Claim("line of the launch", summary["launched_at"], [evidence.printed["allocated"]], True)
    yield Claim("line of the release", dig(stale, "freed_at"), [evidence.printed["freed"]])


CASES = [
    Case("scatter", "scatter", ["-"], scatter),
    Case("scatter-light", "scatter", ["-"], scatter, light=True),
    Case("assert", "faults", ["assert"], failed_assert),
    Case("misaligned", "faults", ["misaligned"], misaligned),
    Case("shared", "faults", ["shared"], shared_overrun),
    Case("trap", "faults", ["trap"], trap),
    Case("recursion", "faults", ["recurse"], recursion),
    Case("debug", "calls", ["-"], debug_build),
    Case("two-ranks", "hang", ["stuck", "idle"], two_ranks, light=True, hangs=True, status=124),
    Case("barrier", "stalls", ["named"], named_barrier, hangs=True, status=124),
    Case("mbarrier", "stalls", ["bytes"], mbarrier, light=True, hangs=True, status=124),
    Case("pytorch", "pytorch", ["-"], stale_graph, light=True, status=1),
]
