"""Runs the shell blocks of the recipe pages in doc/, as they are written."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from support.tools import BUILD, ROOT, neutral_environment

# Stands in for a job whose kernels crash: it does with the variables what the driver does.
JOB = """#!/bin/sh
[ "$CUDA_ENABLE_COREDUMP_ON_EXCEPTION" = 1 ] || exit 1
for name in $CRASHES; do
    zstd -dc "$TESTDATA/$name.nvcudmp.zst" | sh -c "${CUDA_COREDUMP_FILE#|}"
done
exit 134
"""


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def follow(page: str, folder: Path, section: str = "", python: str = sys.executable,
           status: int = 0, **variables: str) -> str:
    """Returns what the commands of the page print, or those of one section."""
    text = (ROOT / "doc" / page).read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    write_script(folder / "programs/python3", f'#!/bin/sh\nexec "{python}" "$@"\n')
    path = f"{BUILD / 'bin'}:{folder / 'programs'}:{os.environ['PATH']}"
    environment = {**neutral_environment(), "PATH": path, "HOME": str(folder), **variables}
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, text=True,
                            env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == status, result.stderr
    return result.stdout


def lay_out(sample: Callable[[str], Path], folder: Path, **names: str) -> None:
    folder.mkdir(exist_ok=True)
    for name, dump in names.items():
        shutil.copy(sample(dump), folder / f"{name}.nvcudmp")
