"""The commands of doc/recipe-nightly.md."""

import os

from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.recipes import JOB, follow, write_script
from support.tools import TESTDATA, run


def test_a_night_whose_archive_fails_is_not_quiet(tmp_path):
    write_script(tmp_path / "run-tests", JOB)
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps/store").write_text("in the way")
    assert "NEW CRASHES" in follow("recipe-nightly.md", tmp_path, NIGHT="first",
                                   CRASHES="fault-trap", TESTDATA=str(TESTDATA))
    assert len(list((tmp_path / "spare-dumps/first").iterdir())) == 1


def test_two_nights(tmp_path):
    write_script(tmp_path / "run-tests", JOB)
    archive = tmp_path / "dumps"

    def night(name, crashes):
        return follow("recipe-nightly.md", tmp_path, NIGHT=name, CRASHES=crashes,
                      TESTDATA=str(TESTDATA))

    assert "no new crashes" in night("quiet", "")
    assert "NEW CRASHES" in night("first", "scatter-run1 calls-debug")
    assert "scatter.cu" in (tmp_path / "summary.md").read_text()
    assert "no new crashes" in night("second", "scatter-run2")
    assert len(list(archive.rglob("*.cudref"))) == 3

    # A buffers file goes by the age of its dump, and not by its own.
    for dump in list(archive.rglob("*.cudref")):
        buffers = dump.with_suffix(".buffers.jsonl")
        buffers.touch()
        os.utime(dump if dump.parent.name == "first" else buffers, (0, 0))
    assert "NEW CRASHES" in night("third", "fault-trap")
    assert sorted(path.parent.name for path in archive.rglob("*.cudref")) == ["second", "third"]
    assert [path.parent.name for path in archive.rglob("*.buffers.jsonl")] == ["second"]
    run("pack", "-t", archive)
