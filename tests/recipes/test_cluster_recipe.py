"""The commands of doc/recipe-cluster.md."""

import re
import socket
import subprocess

import pytest

from support.needs import TORCH_PYTHON
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.python_jobs import job_environment
from support.recipes import JOB, follow, write_script
from support.tools import ROOT, TESTDATA, run

# Of four ranks, the third faults. torchrun ends the others.
FAULTING_RANK = """
import os, subprocess, time
from support import fake_driver
if os.environ["RANK"] == "2":
    dump = os.environ["TESTDATA"] + "/scatter-run1.nvcudmp.zst"
    fake_driver.fault(subprocess.check_output(["zstd", "-dc", dump]))
time.sleep(120)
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
                     SLURM_GPUS_ON_NODE="4", TESTDATA=str(TESTDATA), PYTHONDONTWRITEBYTECODE="1",
                     PYTHONPATH=str(ROOT / "tests"))
    assert "job 4711: 1 dump, world size 4" in printed
    assert re.search(r"^first: rank 2 on .*bad index", printed, re.M | re.S)


def test_a_workflow_posts_the_report_and_keeps_the_page(tmp_path):
    workflow = (ROOT / "doc/recipe-cluster.md").read_text().split("```yaml")[1]
    write_script(tmp_path / "run-tests", JOB)
    environment = job_environment(GITHUB_WORKSPACE=str(tmp_path), GITHUB_STEP_SUMMARY="summary",
                                  CRASHES="scatter-run1 scatter-run2", TESTDATA=str(TESTDATA),
                                  **dict(re.findall(r"(CUDA_\w+): '(.*)'", workflow)))
    assert [subprocess.call(["bash", "-ec", step], cwd=tmp_path, env=environment)
            for step in re.findall(r" run: (.*)", workflow)] == [134, 0, 0]
    (page,) = re.findall(r"path: ([\w.]+)", workflow)
    for report in "summary", page:
        assert "scatter.cu:9" in (tmp_path / report).read_text()
