"""Runs commands under cudcore-run, with fake_driver.py in place of the driver."""

import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from support.tools import ROOT, Argument, command, lines, neutral_environment, run

# The start of each job: `dump` is a small real dump of a crash in scatter.cu.
PREAMBLE = """
import os, signal, subprocess, sys, time
from support import fake_driver
dump = fake_driver.sample("scatter-light")
"""


def environment(**variables: str) -> dict[str, str]:
    """Has no variables of a CI system, and does not lead to cudcore's tools or cudcore_torch.py."""
    return {**neutral_environment(), "PYTHONPATH": str(ROOT / "tests"), **variables}


def python(code: str) -> list[str]:
    return [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)]


def capture(folder: Path, *words: Argument, status: int = 0, **variables: str
            ) -> "subprocess.CompletedProcess[bytes]":
    return run("run", *words, cwd=folder, status=status, env=environment(**variables))


@contextmanager
def started(folder: Path, *words: Argument, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """cudcore-run in a process group of its own, which is killed if the test leaves it running."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "env": environment(), **options}
    with subprocess.Popen(command("run", *words), cwd=folder, text=True, start_new_session=True,
                          **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def packs(folder: Path) -> list[Path]:
    return sorted((folder / "gpu-dumps").glob("*.cudpack"))


def labels(dump: Path) -> Any:
    (line,) = lines("pack", "-l", "--json", dump)
    return line["labels"]


def unpacked(dump: Path) -> bytes:
    return run("pack", "-d", dump, "-o", "-").stdout
