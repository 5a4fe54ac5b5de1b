"""The commands of doc/recipe-cluster.md."""

import re
import socket
import subprocess
import textwrap

import pytest

from support.needs import TORCH_PYTHON
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.python_jobs import by_name, job_environment
from support.recipes import JOB, follow, write_script
from support.tools import ROOT, TESTDATA, lines, run

# Of three ranks, the last faults. torchrun ends the others.
FAULTING_RANK = """
import os, sys, time, torch
from support import fake_driver
if os.environ["RANK"] == "2":
    sys.modules["cudcore_torch"].watcher.device, tokens = "cpu", torch.ones(3)
    fake_driver.fault(fake_driver.sample("scatter-run1"))
time.sleep(600)
"""


def test_the_dockerfile_names_this_version():
    version = run("pack", "--version").stdout.decode().split()[-1]
    named = re.findall(r"cudcore-([\d.]+)-linux", (ROOT / "doc/recipe-cluster.md").read_text())
    assert named == [version, version]


@pytest.mark.needs("pytorch2")
@pytest.mark.slow
def test_a_slurm_job_with_torchrun(tmp_path):
    (tmp_path / "train.py").write_text(FAULTING_RANK)
    for name, command in (("scontrol", "echo 127.0.0.1"), ("srun", 'exec "$@"'),
                          ("torchrun", 'exec python3 -B -m torch.distributed.run "$@"')):
        write_script(tmp_path / "programs" / name, f"#!/bin/sh\n{command}\n")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    printed = follow("recipe-cluster.md", tmp_path, python=TORCH_PYTHON, status=1, PORT=str(port),
                     SLURM_JOB_ID="4711", SLURM_JOB_NODELIST="node0", SLURM_JOB_NUM_NODES="1",
                     SLURM_GPUS_ON_NODE="3", PYTHONDONTWRITEBYTECODE="1",
                     PYTHONPATH=str(ROOT / "tests"))
    assert "job 4711: 1 dump, world size 3" in printed
    assert re.search(r"^first: rank 2 on .*bad index", printed, re.M | re.S)
    assert "tokens" in by_name(*tmp_path.glob("dumps-4711/*.buffers.jsonl"))


@pytest.mark.parametrize("crashes", ["scatter-run1", ""])
def test_a_workflow_posts_the_report_and_keeps_small_dumps(tmp_path, crashes):
    workflow = (ROOT / "doc/recipe-cluster.md").read_text().split("```yaml")[1]
    steps = [textwrap.dedent(step) for step in re.findall(r" run: \|?(.*(?:\n {10}.*)*)", workflow)]
    write_script(tmp_path / "run-tests", JOB)
    environment = job_environment(GITHUB_STEP_SUMMARY="summary", GITHUB_SHA="c0ffee",
                                  CRASHES=crashes, TESTDATA=str(TESTDATA))
    assert [subprocess.call(["bash", "-ec", step], cwd=tmp_path, env=environment)
            for step in steps] == [134, 0]
    artifact = tmp_path / re.findall(r"path: (\w+)", workflow)[0]
    if not crashes:
        assert not list(artifact.iterdir())
        return
    for report in tmp_path / "summary", artifact / "index.html":
        assert "scatter.cu:9" in report.read_text() and "c0ffee" in report.read_text()
    (dump,) = artifact.glob("*.cudpack")
    (summary,) = lines("json", "--summary", dump)
    assert summary["cause"]["verdict"] == "bad_index" and "global" in summary["omitted"]
