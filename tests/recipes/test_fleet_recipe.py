"""The commands of doc/fleet.md."""

import os
import shutil

import pytest

from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import follow, lay_out
from support.tools import run


@pytest.mark.slow
@pytest.mark.needs("parallel", "rclone", "rsync")
def test_many_workers_and_a_copy(sample, tmp_path):
    names = {f"rank{n}": name for n, name in enumerate(
        ["scatter-run1", "scatter-run2", "calls-debug", "cluster", "hang-stuck", "fault-trap"] * 2)}
    lay_out(sample, tmp_path / "incoming", **names)
    follow("fleet.md", tmp_path)
    assert not os.listdir(tmp_path / "incoming")
    shutil.rmtree(tmp_path / "dumps")
    for name, dump in names.items():
        for copy in "bucket", "mirror":
            copied = run("pack", "-d", tmp_path / f"{copy}/{name}.nvcudmp.cudref", "-o", "-").stdout
            assert copied == sample(dump).read_bytes()
