"""Runs a tool again and again, with its first, second, third... call of some kind going wrong.

    for result in each_failure("write", "pack", dump, "-o", out):
        assert result.returncode == 2 and not out.exists()

tests/support/inject.c lists the modes.
"""

import functools
import itertools
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support.tools import BUILD, SANITIZED, Argument, run


def each_failure(
    mode: str, tool: str, *arguments: Argument, first: int = 1, step: int = 1, **options: Any
) -> "Iterator[subprocess.CompletedProcess[bytes]]":
    """Gives each disturbed run. Then comes one that is not disturbed, and whose output stays."""
    if SANITIZED:
        pytest.skip("the sanitizers must own the allocator")
    library = BUILD / "tests/support/inject.so"
    environment = {**options.pop("env", os.environ), "LD_PRELOAD": str(library)}
    with tempfile.TemporaryDirectory() as folder:
        mark = Path(folder, "mark")
        for n in itertools.count(first, step):
            request = {"INJECT": f"{mode}:{n}", "INJECT_MARK": str(mark)}
            result = run(tool, *arguments, status=None, env={**environment, **request}, **options)
            if not mark.exists():
                assert n > first, "nothing was injected"
                return
            mark.unlink()
            yield result


@functools.cache
def startup_allocations() -> int:
    """A little fewer than the allocations with which every tool starts, most of them jansson's."""
    step = 50
    runs = each_failure("alloc", "json", "/nonexistent", step=step)
    return (sum(1 for _ in runs) - 2) * step
