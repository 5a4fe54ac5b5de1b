"""The commands of doc/recipe-hang.md."""

import re
import socket

import pytest

from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import follow, write_script
from support.tools import ROOT, TESTDATA

# One rank of a hung job. It opens its pipe as the driver does, and dumps when that is written to.
HUNG_RANK = """
import os, select, socket, subprocess, sys
from support import fake_driver
assert os.environ["CUDA_ENABLE_USER_TRIGGERED_COREDUMP"] == "1"
pipe = os.environ["CUDA_COREDUMP_PIPE"].replace("%h", socket.gethostname())
pipe = pipe.replace("%p", str(os.getpid()))
os.mkfifo(pipe)
trigger = os.open(pipe, os.O_RDWR)
dump = subprocess.check_output(["zstd", "-dc", sys.argv[1]])
os.dup2(2, 1)
if select.select([trigger], [], [], 120)[0]:
    fake_driver.write_dump(dump, 0, 0)
    open("survivors", "a").write(os.environ["RANK"])
"""

# Returns once each rank has let go of its output, which it does when its pipe is open.
START_JOB = """#!/bin/sh
rank=0
for name in $SNAPSHOTS; do
    RANK=$rank WORLD_SIZE=$RANKS python3 -B rank.py "$TESTDATA/$name.nvcudmp.zst" &
    rank=$((rank + 1))
done | cat
"""


@pytest.mark.slow
@pytest.mark.parametrize("stuck, role", [("stall-peer", "odd"), ("hang-idle", "idle")])
def test_a_hung_job(tmp_path, stuck, role):
    (tmp_path / "rank.py").write_text(HUNG_RANK)
    write_script(tmp_path / "start-job", START_JOB)
    printed = follow("recipe-hang.md", tmp_path, RANKS="4", TMPDIR=str(tmp_path),
                     SNAPSHOTS=f"stall-named stall-named {stuck} stall-named",
                     TESTDATA=str(TESTDATA), PYTHONPATH=str(ROOT / "tests"))
    assert re.search(rf"^{role}: rank 2 on .*^waiting: ranks 0-1, 3 on ", printed, re.M | re.S)
    assert f"suspect: rank 2 on {socket.gethostname()}, pid " in printed
    assert sorted((tmp_path / "survivors").read_text()) == list("0123")
