"""The commands of doc/recipe-analytics.md."""

import json
import re
import subprocess

import pytest

from support.histories import Fleet
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import follow
from support.tools import run


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.needs("duckdb")
def test_jq_and_sql(sample, tmp_path, labelled):
    for n, name in enumerate(["scatter-run1", "scatter-run2", "hang-stuck"]):
        labels = ["--label", f"host=node{n}", "--label", f"test=test_{n}"] if labelled else []
        run("pack", sample(name), "--archive", tmp_path / "dumps", *labels)
    printed = "".join(follow("recipe-analytics.md", tmp_path, part) for part in ("jq", "SQL"))
    assert re.search(r"2 scatter\s+warp_illegal_address", printed)
    assert ("scatter,2,2,test_0 test_1,f1-" if labelled else "scatter,2,0,NULL,f1-") in printed
    assert "scatter,bad_index,param:0,2" in printed
    assert "scatter,sm_90,2,64" in printed
    query = "SELECT count(*) n FROM 'lanes.parquet'"
    counted = subprocess.check_output(["duckdb", "-json", "-c", query], cwd=tmp_path)
    assert json.loads(counted) == [{"n": 128 + 128 + 288}]


@pytest.mark.needs("duckdb")
def test_sql_over_time(tmp_path):
    fleet = Fleet(tmp_path)
    for kernel, night in ("held", 0), ("held", 1), ("came_back", 1), ("came_back", 8), ("open", 8):
        fleet.crash(kernel, night, commit=f"c{night}")
    fleet.update(*tmp_path.glob("night*"), status=1)
    fleet.mark_fixed("held", 5)
    fleet.mark_fixed("came_back", 3)
    assert follow("recipe-analytics.md", tmp_path, "Over time").splitlines() == [
        "week,dumps,bugs,new", "2023-11-13,3,2,2", "2023-11-20,2,2,1", "title,since,days,held",
        "illegal address in held,c0,4,true", "illegal address in came_back,c1,1,false"]
