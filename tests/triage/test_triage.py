"""cudcore-triage."""

import gzip
import json
import os
import re
import shutil

import pytest

from support.cubins import cubin, faulting_warp
from support.dump_builder import build
from support.tools import TESTDATA, lines, run, validate


def triage(*arguments, **options):
    entries = lines("triage", "--format", "json", *arguments, **options)
    validate("triage", *entries)
    return entries


def text(*arguments, **options):
    return run("triage", *arguments, **options).stdout.decode()


def names(paths):
    return [os.path.basename(path) for path in paths]


@pytest.fixture
def night(tmp_path, sample):
    folder = tmp_path / "night"
    (folder / "rank1").mkdir(parents=True)
    shutil.copy(sample("scatter-light"), folder / "cuda_coredump_host.1.2")
    shutil.copy(TESTDATA / "scatter-run1.nvcudmp.zst", folder / "rank1" / "first")
    (folder / "assert").symlink_to(sample("fault-assert"))
    (folder / "job.log").write_text("no dump")
    (folder / "log.gz").write_bytes(gzip.compress(b"no dump"))
    (folder / "empty").touch()
    (folder / "loop").symlink_to(folder)
    (folder / "dangling").symlink_to("nowhere")
    os.mkfifo(folder / "pipe")
    shutil.copy(sample("scatter-light"), folder / ".cudcore-unfinished-0123")
    return folder


def test_a_folder_is_searched_by_content(night):
    result = run("triage", night, "--format", "json")
    assert result.stderr == b""
    scatter, failed = triage(night)
    assert (scatter["count"], names(scatter["dumps"])) == (2, ["first", "cuda_coredump_host.1.2"])
    assert scatter["summary"] == lines("json", "--summary", scatter["dumps"][0])[0]
    assert scatter["sites"] == scatter["new_sites"] == [scatter["summary"]["site"]]
    assert (failed["summary"]["kind"], failed["salvaged"]) == ("assert", [])


def test_every_form_counts_once(tmp_path, sample):
    dump = sample("scatter-light")
    run("split", dump, "-o", tmp_path / "split")
    run("pack", dump, "-o", tmp_path / "packed")
    run("pack", "--archive", tmp_path / "archive", "--name", "monday/a", dump)
    (tmp_path / "store").mkdir()
    shutil.copy(dump, tmp_path / "store" / "plain")
    (entry,) = triage(tmp_path)
    assert sorted(names(entry["dumps"])) == ["a.cudref", "packed", "plain", "split"]
    for operand in "split", "archive":
        assert [e["count"] for e in triage(tmp_path / operand)] == [1]
    assert triage("-", input=dump.read_bytes())[0]["dumps"] == ["-"]


@pytest.mark.parametrize("source", ["triage", "summary", "array", "utf-8-sig"])
def test_known(night, tmp_path, sample, source):
    known, dump = tmp_path / "known", sample("scatter-bare")
    summaries = lines("json", "--summary", dump, "absent", status=2)
    earlier = triage(dump) if source == "triage" else summaries
    joined = "".join(json.dumps(entry) + "\r\n" for entry in earlier)
    listing = json.dumps(earlier, indent=2) if source == "array" else joined
    known.write_bytes(listing.encode(source if source.startswith("utf") else "utf-8"))
    entries = triage(night, "--known", known, status=1)
    assert [(e["summary"]["kind"], e["new"], len(e["new_sites"]))
            for e in entries] == [("assert", True, 1), ("fault", False, 0)]
    assert not triage(night / "rank1", "--known", known)[0]["new"]


def test_everything_is_new_to_an_empty_known_file(sample):
    assert "1 dump, 1 bug, 1 new" in text(sample("cluster"), "--known", os.devnull, status=1)


@pytest.mark.parametrize("contents",
                         ['{"signature": "v1-0"}\n{"sig', '{"signature": "v1-0"}\n{"lane": 3}\n'])
def test_a_bad_known_file_is_trouble(sample, tmp_path, contents):
    (tmp_path / "known").write_text(contents)
    result = run("triage", sample("cluster"), "--known", tmp_path / "known", status=2)
    assert result.stdout == b"" and b"known" in result.stderr and b"line 2" in result.stderr


def test_a_new_site_of_a_known_bug_is_listed(tmp_path):
    for name, load in zip("ab", cubin().matching("deep", "LDG")):
        (tmp_path / name).write_bytes(build([cubin().device("deep", [faulting_warp(load, [0])])]))
    known = run("json", "--summary", tmp_path / "a").stdout
    (entry,) = triage(tmp_path, "--known", "-", input=known)
    assert (entry["new"], len(entry["sites"]),
            entry["new_sites"]) == (False, 2, [entry["signature"] + "+0x70"])
    assert re.search(r"\nknown: .* at kernels.cu:\d+ \(2 dumps\)\n", text(tmp_path, "--known", "-",
                                                                          input=known))


def test_damaged_dumps_do_not_stop_the_rest(night, sample):
    data = sample("scatter-light").read_bytes()
    (night / "cut").write_bytes(data[:-100])
    assert names(triage(night)[0]["salvaged"]) == ["cut"]
    assert "cut (truncated, salvaged)" in text(night)
    (night / "stub").write_bytes(data[:30])
    result = run("triage", night, night / "job.log", status=2)
    assert b"4 dumps, 2 bugs; 2 unreadable" in result.stdout
    assert b"stub: truncated" in result.stderr and b"job.log: not a CUDA core dump" in result.stderr
    run("triage", night, "--known", os.devnull, status=1)


def test_crash_report(sample, tmp_path):
    report = text("-", input=sample("scatter-run1").read_bytes(), cwd=tmp_path).splitlines()
    assert report[:3] == ["1 dump, 1 bug", "",
                          "illegal address in scatter at scatter.cu:9 (1 dump)"]
    assert report[3].startswith("    cause      bad index, inferred: ")
    assert "    seen       2026-12-25 05:12 UTC" in report
    assert report[-2:] == ["    dump       -", "    bug        9d310462"]
    assert "signature  v1-3b8a3732d0c2fe57, site +0x140" in text(sample("scatter-run1"), "--full")


def test_source_lines_come_from_the_named_folder(sample, tmp_path):
    line = (TESTDATA / "src/scatter.cu").read_text().splitlines()[8].strip()
    assert line in text(sample("scatter-run1"), "--source", TESTDATA / "src", cwd=tmp_path)
    assert line not in text(sample("scatter-run1"), cwd=tmp_path)


def test_hang_report(sample):
    report = text(sample("hang-stuck"))
    assert report.index("spin on") < report.index("hang.cu:10 in") < report.index("at barrier 0")


def test_a_dumps_strings_stay_text(tmp_path, sample):
    warp = faulting_warp(cubin().matching("fill", "STG")[0], [0])
    device = cubin().device("fill", [warp],
                            image=cubin().image.replace(b"_Z4fillPili", b"a|`\x1b\n<b>```"))
    device.name = "x\n```\n# heading"
    (tmp_path / "\x1b[2J\n```").write_bytes(build([device]))
    assert "\x1b" not in text(tmp_path)
    report = text(tmp_path, sample("cluster"), "--format", "markdown")
    assert "\x1b" not in report and "\n# heading" not in report
    assert not [line for line in report.splitlines() if line.startswith("```")]
    rows = [line.replace("\\|", "") for line in report.splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [7] * 4


def test_many_dumps_give_one_report_with_any_number_of_threads(tmp_path, sample):
    for number in range(150):
        (tmp_path / f"{number:03}").symlink_to(
            sample(["scatter-light", "cluster", "fault-trap"][number % 7 % 3]))
    assert triage(tmp_path, "-T1") == triage(tmp_path, "-T8")
    assert [entry["count"] for entry in triage(tmp_path)] == [64, 43, 43]
    assert "and 61 more" in text(tmp_path, "--format", "markdown")


def test_an_empty_folder_is_a_quiet_night(tmp_path):
    assert text(tmp_path) == "0 dumps, 0 bugs\n"


def test_a_partial_split_in_a_folder_is_no_dump(sample, tmp_path):
    run("split", sample("scatter-light"), "-o", tmp_path / "cubins", "--only", "cubins")
    assert triage(tmp_path) == triage(tmp_path / "cubins", status=2) == []
