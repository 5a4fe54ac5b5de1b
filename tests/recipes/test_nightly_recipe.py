"""The commands of doc/recipe-nightly.md."""

import os

from support.histories import Fleet
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import JOB, follow, write_script
from support.tools import TESTDATA, run

ALARM = "LOOK AT crashes.html"


def night(folder, commit, crashes, status=0):
    write_script(folder / "run-tests", JOB)
    return follow("recipe-nightly.md", folder, status=status, COMMIT=commit, CRASHES=crashes,
                  TESTDATA=str(TESTDATA))


def test_a_night_whose_archive_fails_loses_nothing_and_counts_once(tmp_path):
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps/store").write_text("in the way")
    assert ALARM in night(tmp_path, "first", "fault-trap", status=2)
    (tmp_path / "dumps/store").unlink()
    assert ALARM not in night(tmp_path, "second", "")
    assert len(list(tmp_path.glob("dumps/*.cudref"))) == Fleet(tmp_path).records()[0]["count"] == 1


def test_several_nights(tmp_path):
    archive = tmp_path / "dumps"
    assert ALARM not in night(tmp_path, "quiet", "")
    assert ALARM in night(tmp_path, "first", "scatter-run1 calls-debug")
    assert "scatter.cu" in (tmp_path / "crashes.html").read_text()
    expired = list(archive.glob("*.cudref"))
    assert ALARM not in night(tmp_path, "second", "scatter-light")
    history = Fleet(tmp_path).bugs()["scatter"]["history"]
    assert history["first_labels"]["commit"] == "first"
    assert history["last_labels"]["commit"] == "second"

    # A buffers file goes by the age of its dump, and not by its own.
    for dump in list(archive.glob("*.cudref")):
        buffers = dump.with_suffix(".buffers.jsonl")
        buffers.touch()
        os.utime(dump if dump in expired else buffers, (0, 0))
    assert ALARM in night(tmp_path, "third", "fault-trap")
    assert len(expired) == 2 and not any(dump.exists() for dump in expired)
    assert [len(list(archive.glob(names))) for names in ("*.cudref", "*.buffers.jsonl")] == [2, 1]
    assert len(Fleet(tmp_path).records()) == 3
    run("pack", "-t", archive)
