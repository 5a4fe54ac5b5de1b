"""Runs Python jobs that use cudcore_torch.py, on CPU tensors and with fake_driver.py."""

import json
import os
import subprocess
import textwrap
from pathlib import Path
from typing import Any

import pytest

from support.needs import TORCH_PYTHON
from support.tools import BUILD, ROOT, neutral_environment

SCRIPT = BUILD / "share/cudcore/cudcore_torch.py"


@pytest.fixture(name="tmp_path")
def awkward_tmp_path(tmp_path: Path) -> Path:
    """A test file that imports this works in folders whose name means something to a shell."""
    folder = tmp_path / "My Job's $HOME & \"co\""
    folder.mkdir()
    return folder


def job_environment(**variables: str) -> dict[str, str]:
    return {**neutral_environment(), "PYTHONPATH": f"{SCRIPT.parent}:{ROOT / 'tests'}",
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", **variables}


def run_python(folder: Path, *arguments: str, status: int = 0, **variables: str
               ) -> "subprocess.CompletedProcess[str]":
    result = subprocess.run([TORCH_PYTHON, *arguments], cwd=folder, stdin=subprocess.DEVNULL,
                            env=job_environment(**variables), capture_output=True, text=True,
                            timeout=300)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def run_job(folder: Path, *parts: str, status: int = 0, **variables: str
            ) -> "subprocess.CompletedProcess[str]":
    (folder / "job.py").write_text("\n".join(map(textwrap.dedent, parts)))
    return run_python(folder, "job.py", status=status, **variables)


def read_buffers(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def by_name(path: Path) -> dict[str, Any]:
    named = [buffer for buffer in read_buffers(path) if buffer["name"]]
    assert len({buffer["name"] for buffer in named}) == len(named)
    return {buffer["name"]: buffer for buffer in named}
