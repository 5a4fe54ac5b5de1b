"""The tools stay within their memory bound on large dumps: synthetic ones, and the corpus."""

import filecmp
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.large_dumps import FIRST_REGION
from support.memory_bound import run_within_bound
from support.tools import WHOLE_DUMPS, validate

# The first holds more memory than a tool may use, and the second a full GPU's threads.
SYNTHETIC = ["synthetic-night1", "synthetic-busy"]
LARGE = [*SYNTHETIC, *WHOLE_DUMPS]
ROWS_VALIDATED = 100

pytestmark = pytest.mark.slow


@pytest.fixture
def tmp_path():
    """In memory if there is room: a disk takes minutes over the half million files of a split."""
    roomy = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 6 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if roomy else None) as folder:
        yield Path(folder)


@pytest.fixture(params=LARGE)
def dump(request):
    source = request.getfixturevalue("synthetic" if request.param in SYNTHETIC else "corpus")
    return source(request.param)


def test_json_fits_its_schemas(dump, tmp_path):
    for table in ("sections regions devices contexts modules grids constbanks sms blocks warps "
                  "lanes frames params stacks waits").split():
        rows = run_within_bound(tmp_path, "json", "--table", table, dump).read_bytes()
        rows = rows.splitlines()
        validate(table, *map(json.loads, rows[::len(rows) // ROWS_VALIDATED | 1]))
    tree = json.loads(run_within_bound(tmp_path, "json", dump).read_bytes())
    busy = [sm for sm in tree["devices"][0]["sms"] if sm["blocks"]]
    tree["devices"][0]["sms"] = busy[-1:]  # validation in Python takes minutes on a full GPU
    validate("tree", tree)


@pytest.mark.parametrize("swap", [[], ["--swap", 4]])
def test_split_and_the_way_back(dump, tmp_path, swap):
    run_within_bound(tmp_path, "split", dump, "-o", tmp_path / "d", *swap)
    run_within_bound(tmp_path, "pack", "-d", tmp_path / "d", "-o", tmp_path / "back")
    assert filecmp.cmp(tmp_path / "back", dump, shallow=False)


@pytest.mark.parametrize("name", SYNTHETIC)
def test_pack_and_the_way_back(synthetic, tmp_path, name):
    dump = synthetic(name)
    run_within_bound(tmp_path, "pack", "-T", 64, dump, "-o", tmp_path / "pack")
    run_within_bound(tmp_path, "pack", "-T", 64, "-d", tmp_path / "pack", "-o", tmp_path / "back")
    assert filecmp.cmp(tmp_path / "back", dump, shallow=False)


@pytest.mark.parametrize("name", SYNTHETIC)
def test_triage_and_strip(synthetic, tmp_path, name):
    dump, stripped = synthetic(name), tmp_path / "stripped"
    run_within_bound(tmp_path, "strip", dump, "--drop", "elfimg", "-o", stripped)
    report = run_within_bound(tmp_path, "triage", dump, stripped).read_text()
    assert report.startswith("2 dumps,")


def test_diff(synthetic, tmp_path):
    nights = synthetic("synthetic-night1"), synthetic("synthetic-night2")
    report = run_within_bound(tmp_path, "diff", *nights, status=1).read_text()
    assert f"{FIRST_REGION:x}" in report
