"""What some tests need, beyond the packages that `./quickstart check` installs.

A test is skipped if what it needs is missing, unless $CUDCORE_REQUIRE demands that thing: then
the test fails. The variable lists names from NEEDS, and `tools` stands for all but the corpus.
"""

import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Optional

import pytest

from support import old_releases
from support.tools import CORPUS

# The Python in which the tests run PyTorch jobs.
TORCH_PYTHON = os.environ.get("CUDCORE_TORCH_PYTHON") or sys.executable


def on_path(*programs: str) -> Callable[[], bool]:
    return lambda: all(map(shutil.which, programs))


def has_browser() -> bool:
    return on_path("chromium", "chromedriver")() and bool(importlib.util.find_spec("selenium"))


@functools.cache
def torch_major_version() -> Optional[int]:
    ask = "from importlib.metadata import version; print(version('torch'))"
    result = subprocess.run([TORCH_PYTHON, "-c", ask], capture_output=True, text=True)
    return None if result.returncode else int(result.stdout.split(".")[0])


NEEDS: dict[str, Callable[[], bool]] = {
    "browser": has_browser,
    "corpus": (CORPUS / "unpack").exists,
    "cuda-gdb": on_path("cuda-gdb"),
    "duckdb": on_path("duckdb"),
    "nvcc": on_path("nvcc"),
    "nvdisasm": on_path("nvdisasm"),
    "parallel": on_path("parallel"),
    "pytorch": lambda: torch_major_version() is not None,
    "pytorch2": lambda: (torch_major_version() or 0) >= 2,
    "rclone": on_path("rclone"),
    "releases": old_releases.available,
    "rsync": on_path("rsync"),
    "strace": on_path("strace"),
}


def required() -> set[str]:
    names = set(os.environ.get("CUDCORE_REQUIRE", "").split())
    if unknown := names - {"tools", *NEEDS}:
        raise pytest.UsageError(f"CUDCORE_REQUIRE has unknown names: {' '.join(sorted(unknown))}")
    return names - {"tools"} | (set(NEEDS) - {"corpus"} if "tools" in names else set())


def need(*names: str) -> None:
    """Ends the running test unless all of these are there. `@pytest.mark.needs` calls this."""
    missing = [name for name in names if not NEEDS[name]()]
    if demanded := required().intersection(missing):
        pytest.fail(f"required, but missing: {', '.join(sorted(demanded))}", pytrace=False)
    if missing:
        pytest.skip(f"needs {' and '.join(missing)} (see doc/internals/testing.md)")
