"""Fixtures that give dumps as plain files, and pages in a browser."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from support.browser import Browser
from support.needs import need, required
from support.pages import page_of, samples
from support.tools import CAPTURE_VARIABLES, CORPUS, ROOT, TESTDATA

# Names of fixtures, and of needs.
SLOW_TO_START = {"corpus", "synthetic", "chromium", "pytorch", "pytorch2"}


def let_children_be_signalled() -> None:
    """A suite that runs in the background or under nohup starts with these signals ignored.

    The tools would inherit that. A handler that does nothing is not inherited.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def forget_capture_variables() -> None:
    """On a GPU host or in a CI job, these would give the tests' dumps labels of their own."""
    for name in list(os.environ):
        if CAPTURE_VARIABLES.match(name) and not name.startswith(("PYTEST_", "PYTHON")):
            del os.environ[name]


def pytest_configure(config: pytest.Config) -> None:
    """Makes one folder for the large dumps, which parallel workers find in their environment."""
    required()  # A misspelt name stops the run here.
    if not hasattr(config, "workerinput"):
        let_children_be_signalled()
        forget_capture_variables()
        folder = tempfile.TemporaryDirectory(prefix="cudcore-tests.")
        os.environ["CUDCORE_LARGE_DUMPS"] = folder.name
        config.add_cleanup(folder.cleanup)


def needs_of(item: pytest.Item) -> list[str]:
    return [name for mark in item.iter_markers("needs") for name in mark.args]


def pytest_itemcollected(item: pytest.Item) -> None:
    """A test is slow if it must first make large dumps, or start PyTorch or a browser."""
    if SLOW_TO_START.intersection([*getattr(item, "fixturenames", []), *needs_of(item)]):
        item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item: pytest.Item) -> None:
    need(*needs_of(item))


@contextmanager
def made_once(name: str) -> Iterator[Path]:
    """A path that all workers share. Only one at a time is inside this block for that name."""
    path = Path(os.environ["CUDCORE_LARGE_DUMPS"], name)
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield path


@pytest.fixture(scope="session")
def sample(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[str], Path]]:
    """sample("scatter-run1") is that dump of testdata/, decompressed."""
    folder = tmp_path_factory.mktemp("samples")

    def unpacked(name: str) -> Path:
        path = folder / f"{name}.nvcudmp"
        if not path.exists():
            subprocess.run(["zstd", "-qd", TESTDATA / f"{path.name}.zst", "-o", path], check=True)
        return path

    yield unpacked
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def synthetic() -> Callable[[str], Path]:
    """synthetic("synthetic-busy") is that dump of large_dumps.py."""
    def made(name: str) -> Path:
        with made_once(f"{name}.nvcudmp") as path:
            if not path.exists():
                subprocess.run([sys.executable, "-Bm", "support.large_dumps", name, path],
                               cwd=ROOT / "tests", check=True)
        return path

    return made


@pytest.fixture(scope="session")
def corpus() -> Callable[[str], Path]:
    """corpus("torch-night1") is that dump of the full corpus."""
    need("corpus")
    with made_once("corpus") as path:
        folder = Path(os.environ.get("CUDCORE_CORPUS_UNPACKED") or path)
        subprocess.run(["sh", CORPUS / "unpack", folder], check=True)
    return lambda name: folder / f"{name}.nvcudmp"


@pytest.fixture(scope="session")
def chromium() -> Iterator[Browser]:
    need("browser")
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def show(chromium: Browser, tmp_path: Path) -> Iterator[Callable[..., Browser]]:
    """Opens a page, which must not make the console complain."""
    def opened(page: str, **options: Any) -> Browser:
        (tmp_path / "page.html").write_text(page)
        chromium.open(tmp_path / "page.html", **options)
        return chromium

    chromium.complaints()
    yield opened
    assert chromium.complaints() == []


@pytest.fixture(scope="session")
def morning() -> str:
    return page_of("triage", *samples("scatter-run1", "scatter-run2", "fault-assert",
                                      "stall-named", "fault-recurse"))
