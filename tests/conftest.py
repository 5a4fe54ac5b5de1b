"""Fixtures that give real dumps as plain files."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support import CORPUS, TESTDATA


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
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[str], Path]]:
    """corpus("torch-night1") is that dump of the full corpus. Without it, the test is skipped."""
    if not (CORPUS / "unpack").exists():
        pytest.skip("the full corpus is not there (set CUDCORE_CORPUS)")
    kept = os.environ.get("CUDCORE_CORPUS_UNPACKED")
    folder = Path(kept) if kept else tmp_path_factory.mktemp("corpus")
    subprocess.run(["sh", CORPUS / "unpack", folder], check=True)
    yield lambda name: folder / f"{name}.nvcudmp"
    if not kept:
        shutil.rmtree(folder)
