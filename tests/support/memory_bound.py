"""Runs a tool, and checks that it stays within the memory that the manual promises."""

import subprocess
from pathlib import Path

from support.tools import SANITIZED, Argument, command

MOST_KIB = 256 << 10


def run_within_bound(folder: Path, tool: str, *arguments: Argument, status: int = 0) -> Path:
    """Returns the file in `folder` that holds the tool's output."""
    peak = folder / "peak"
    with open(folder / "stdout", "wb") as out:
        result = subprocess.run(["time", "-qf", "%M", "-o", peak, *command(tool, *arguments)],
                                stdout=out)
    assert result.returncode == status
    assert SANITIZED or int(peak.read_text()) < MOST_KIB
    return folder / "stdout"
