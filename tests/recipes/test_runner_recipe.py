"""The commands of doc/recipe-runner.md. A folder stands for the bucket."""

import re

import pytest

from support.histories import Fleet
from support.pages import samples
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.rank_dumps import fault
from support.recipes import JOB, follow, write_script
from support.tools import TESTDATA, lines, run

pytestmark = [pytest.mark.needs("rclone"), pytest.mark.slow]


def step(section, folder, **more):
    folder.mkdir(exist_ok=True)
    return follow("recipe-runner.md", folder, section, BUCKET=str(folder.parent / "bucket"), **more)


def runner(folder, crashes, node, **more):
    write_script(folder / "run-tests", JOB)
    step("On the runner", folder, status=134, CRASHES=crashes, TESTDATA=str(TESTDATA),
         NODE_NAME=node, COMMIT="c0ffee", **more)
    return sorted((folder / "artifacts").iterdir())


def test_runners_fill_one_archive_and_history(tmp_path):
    keeper = tmp_path / "keeper"
    assert step("On the lasting host", keeper) == ""
    (whole,) = runner(tmp_path / "pod1", "scatter-run1", "node7")
    (shared,) = runner(tmp_path / "pod2", "scatter-run2", "node9", LARGEST_ARTIFACT="1000")
    assert shared.stat().st_size < whole.stat().st_size
    assert lines("json", "--summary", shared)[0]["cause"]["verdict"] == "bad_index"

    assert "LOOK AT" in step("On the lasting host", keeper)
    (record,) = Fleet(keeper).records()
    assert (record["hosts"], record["first_labels"]["commit"]) == (["node7", "node9"], "c0ffee")
    assert len(list(keeper.glob("dumps/**/*.cudref"))) == 2
    assert list(tmp_path.glob("bucket/incoming/*")) == list(keeper.glob("incoming/*")) == []
    run("pack", "-t", keeper / "dumps")
    assert step("Annotations", tmp_path / "pod1") == ""
    assert Fleet(keeper).bugs(shared)["scatter"]["bug"] == record["bug"]


def test_annotations_name_the_line_and_keep_names_as_text(tmp_path):
    step("On the lasting host", tmp_path / "keeper")
    dumps = tmp_path / "pod/gpu-dumps"
    dumps.mkdir(parents=True)
    (dumps / "hostile").write_bytes(fault("100%\n::stop-commands::x"))
    for dump in samples("scatter-run1", "scatter-light"):
        (dumps / dump.name).symlink_to(dump)
    printed = step("Annotations", dumps.parent, status=1, GITHUB_WORKSPACE="/build")
    at_line, hostile = sorted(re.sub("bug [0-9a-f]{8}", "bug ID", printed).splitlines())
    assert at_line.startswith("::error file=scatter.cu,line=9,title=new bug ID::illegal address in "
                              "scatter: bad index")
    assert hostile == "::error title=new bug ID::illegal address in 100%25%0A::stop-commands::x: "
