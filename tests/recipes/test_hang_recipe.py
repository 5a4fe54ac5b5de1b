"""The commands of doc/recipe-hang.md."""

import re
import socket

import pytest

from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import follow, write_script
from support.tools import ROOT

# Its ranks hang. When all of them do, it stands for the user who then sends SIGALRM.
JOB = """#!/usr/bin/env python3
import os, signal, time
from support import fake_driver
ready, tell = os.pipe()
for rank, name in enumerate(os.environ["SNAPSHOTS"].split()):
    if not os.fork():
        os.environ.update(RANK=str(rank), WORLD_SIZE="4")
        fake_driver.listen_for_trigger(fake_driver.sample(name))
        os.write(tell, b"1")
        time.sleep(600)
    os.read(ready, 1)
os.kill(os.getppid(), signal.SIGALRM)
time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize("stuck, role", [("stall-peer", "odd"), ("hang-idle", "idle")])
def test_a_hung_job(tmp_path, stuck, role):
    write_script(tmp_path / "job", JOB)
    printed = follow("recipe-hang.md", tmp_path, PYTHONPATH=str(ROOT / "tests"),
                     SNAPSHOTS=f"stall-named stall-named {stuck} stall-named",
                     PYTHONDONTWRITEBYTECODE="1")
    assert printed.startswith("status 124\n")
    assert re.search(rf"^{role}: rank 2 on .*^waiting: ranks 0-1, 3 on ", printed, re.M | re.S)
    assert f"suspect: rank 2 on {socket.gethostname()}, pid " in printed
