"""Split and JSON on the full dumps, within the memory bound."""

import filecmp
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import CORPUS, SANITIZED, command, validate

EXPECTED = CORPUS / "expected.json"
WHOLE = list(json.loads(EXPECTED.read_text())) if EXPECTED.exists() else ["busy-light"]
MOST_KIB = 256 << 10
ROWS_VALIDATED = 100


def run_within_bound(tmp_path, *words):
    """Returns the file that holds the tool's output."""
    peak = tmp_path / "peak"
    with open(tmp_path / "stdout", "wb") as out:
        subprocess.run(["time", "-f", "%M", "-o", peak, *command(*words)], stdout=out, check=True)
    assert SANITIZED or int(peak.read_text()) < MOST_KIB
    return tmp_path / "stdout"


@pytest.fixture
def tmp_path():
    """In memory if there is room: a disk takes minutes over the half million files of a split."""
    roomy = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 6 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if roomy else None) as folder:
        yield Path(folder)


@pytest.mark.parametrize("name", WHOLE)
def test_json_fits_its_schemas(corpus, tmp_path, name):
    for table in ("sections regions devices contexts modules grids constbanks sms blocks warps "
                  "lanes frames params stacks").split():
        rows = run_within_bound(tmp_path, "json", "--table", table, corpus(name)).read_bytes()
        rows = rows.splitlines()
        validate(table, *map(json.loads, rows[::len(rows) // ROWS_VALIDATED | 1]))
    tree = json.loads(run_within_bound(tmp_path, "json", corpus(name)).read_bytes())
    busy = [sm for sm in tree["devices"][0]["sms"] if sm["blocks"]]
    tree["devices"][0]["sms"] = busy[-1:]  # validation in Python takes minutes on a full GPU
    validate("tree", tree)


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("swap", [[], ["--swap", 4]])
def test_split_and_the_way_back(corpus, tmp_path, name, swap):
    run_within_bound(tmp_path, "split", corpus(name), "-o", tmp_path / "d", *swap)
    run_within_bound(tmp_path, "pack", "-d", tmp_path / "d", "-o", tmp_path / "back")
    assert filecmp.cmp(tmp_path / "back", corpus(name), shallow=False)
