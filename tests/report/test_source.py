"""Source lines in a report: which file is found, what is said of it, and what is never read."""

import os
import shutil

import pytest

from support.tools import TESTDATA, run

SOURCE = (TESTDATA / "src" / "scatter.cu").read_bytes()
BUILT_PATH = b"/build\0"
STOP_LINE = SOURCE.splitlines()[8].strip().decode()


@pytest.fixture
def report(sample, tmp_path):
    def source_fact(*options, dump=None, cwd=tmp_path):
        text = run("triage", "-", *options, cwd=cwd,
                   input=dump or sample("scatter-run1").read_bytes()).stdout.decode()
        if "--format" in options:
            return text
        assert max(map(len, text.splitlines())) <= 160
        fact = text.partition("    source     ")[2].partition("    steps ")[0]
        return [line.strip() for line in fact.splitlines()]
    return source_fact


def put(path, data=SOURCE, time=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (time, time))


def renamed(sample, folder, name):
    """The dump, as if its source file had another path of the same length."""
    data = sample("scatter-run1").read_bytes()
    assert (len(folder), len(name)) == (len("/build"), len("scatter.cu"))
    return data.replace(BUILT_PATH, folder + b"\0").replace(b"scatter.cu\0", name + b"\0")


def test_the_line_its_neighbours_and_those_of_the_steps(report, tmp_path):
    assert report() == []
    put(tmp_path / "scatter.cu")
    name, *shown = report()
    assert name == "scatter.cu"
    assert [line.lstrip("> ").split()[0] for line in shown] == ["8", "9", "10", "14", "19"]
    assert [line.split(None, 2)[1:] for line in shown if line[0] == ">"] == [["9", STOP_LINE]]


def test_a_named_folder_is_searched_for_the_file_that_fits_best(report, tmp_path):
    put(tmp_path / "a/old/scatter.cu", b"\n" + SOURCE)
    put(tmp_path / "a/other/build/scatter.cu", b"\n\n" + SOURCE)
    put(tmp_path / "b/deep/down/scatter.cu")
    assert report() == []
    assert report("--source", "a")[0].startswith("a/other/build/scatter.cu (may have changed")
    assert report("--source", "a/old/..//old")[0].endswith("its size differs)")
    put(tmp_path / "c/tests/scatter.cu", SOURCE * 2)
    assert report("--source", "c")[0].startswith("c/tests/scatter.cu (may be another file")
    assert report("--source", "a", "--source", "b/")[0] == "b/deep/down/scatter.cu"
    assert b"missing" in run("triage", "-", "--source", "missing", status=2).stderr


def test_files_that_fit_equally_are_not_shown(report, tmp_path):
    put(tmp_path / "a/scatter.cu", b"\n" + SOURCE)
    put(tmp_path / "b/scatter.cu", b"\n\n" + SOURCE)
    assert report("--source", ".") == [
        "./a/scatter.cu (is not shown, because another file of that name fits as well)"]


def test_files_of_one_size_are_rivals_only_if_they_differ(report, tmp_path):
    put(tmp_path / "a/scatter.cu")
    put(tmp_path / "b/scatter.cu")
    assert len(report("--source", ".")) > 1
    put(tmp_path / "b/scatter.cu", SOURCE.swapcase())
    assert report("--source", ".") == [
        "./a/scatter.cu (is not shown, because another file of that name fits as well)"]


@pytest.mark.parametrize("data, time, remark", [
    (SOURCE + b"\n", 1, "may have changed since the build: its size differs"),
    (SOURCE, 2**31 - 1, "has the size that was built, but is newer, and so may have changed"),
    (SOURCE.decode().encode("utf-16"), 1,
     "is not shown, because it has zero bytes, as UTF-16 has")],
    ids=["size", "time", "utf-16"])
def test_a_file_that_may_have_changed_says_so(report, tmp_path, data, time, remark):
    put(tmp_path / "scatter.cu", data, time)
    assert report()[0] == f"scatter.cu ({remark})"


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_other_line_ends_and_a_byte_order_mark(report, tmp_path, end):
    put(tmp_path / "scatter.cu")
    plain = report()
    put(tmp_path / "scatter.cu", b"\xef\xbb\xbf" + SOURCE.replace(b"\n", end))
    assert report()[1:] == plain[1:]


def test_a_line_that_is_cut_says_so_even_in_a_full_report(report, tmp_path):
    put(tmp_path / "scatter.cu", b"\n" * 8 + ("x" + "é" * 600).encode())
    assert "".join(report("--full")[1:]) == ">  9  x" + "é" * 499 + "..."


def test_a_short_file_gives_no_lines(report, tmp_path):
    put(tmp_path / "scatter.cu", b"one line")
    assert len(report()) == 1


@pytest.mark.parametrize("options", [(), ("--source", ".")])
def test_nothing_outside_the_folder_is_read(report, sample, tmp_path, options):
    inside = tmp_path / "inside"
    put(tmp_path / "scatter.cu")
    inside.mkdir()
    (inside / "scatter.cu").symlink_to(tmp_path / "scatter.cu")
    (inside / "build").symlink_to(tmp_path)
    assert report(*options, cwd=inside) == []
    assert report(*options, cwd=inside, dump=renamed(sample, b"./././", b"../atter.c")) == []
    assert report(*options, cwd=inside, dump=renamed(sample, b"././..", b"scatter.cu")) == []
    (inside / "scatter.cu").unlink()
    os.mkfifo(inside / "scatter.cu")
    assert report(*options, cwd=inside) == []


def test_only_source_files_are_read(report, sample, tmp_path):
    for name in "secret.env", "renamed.cu":
        shutil.copy(TESTDATA / "src" / "scatter.cu", tmp_path / name)
    assert report(dump=renamed(sample, b"/build", b"renamed.cu"))
    assert report(dump=renamed(sample, b"/build", b"secret.env")) == []


def test_lines_stay_text(report, tmp_path):
    hostile = "<script>x</script> | `a` [b](c) \x1b[2J"
    put(tmp_path / "scatter.cu", (hostile + "\t\xe9" * 200 + "\n").encode("latin-1") * 30)
    assert hostile.replace("\x1b", "\\x1b") in report()[2]
    markdown, page = report("--format", "markdown"), report("--format", "html")
    assert "&#60;script&#62;x" in markdown and "\x1b" not in markdown
    assert "<script>x" not in markdown + page
    assert "[b](c)" in page
