"""The fuzz targets, run on their seeds and on every input that ever broke one."""

import os
import subprocess

import pytest

from support.fuzz_seeds import MAKERS, write_seeds
from support.tools import BUILD, ROOT


@pytest.mark.slow
@pytest.mark.parametrize("target", MAKERS)
def test_seeds_and_findings_do_no_harm(target, tmp_path):
    write_seeds(target, tmp_path)
    for finding in (ROOT / "tests/fuzz/findings").glob(f"{target}-*.zst"):
        subprocess.run(["zstd", "-qd", finding, "-o", tmp_path / finding.stem], check=True)
    result = subprocess.run([BUILD / "tests/fuzz/replay", *sorted(tmp_path.iterdir())],
                            env={**os.environ, "FUZZ_TARGET": target}, stderr=subprocess.PIPE,
                            timeout=600)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
