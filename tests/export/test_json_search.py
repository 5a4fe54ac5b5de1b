"""cudcore-json on folders, archives, tar and zip files."""

import gzip
import os
import subprocess

import pytest

from support.bundles import tar, zip_of
from support.dump_builder import Block, Device, Lane, Region, Warp, build
from support.tools import command, lines, run, table, validate


def summaries(*operands, **options):
    found = lines("json", "--summary", *operands, **options)
    validate("summary", *found)
    return [(line["dump"], line["status"]) for line in found]


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_a_folder_is_searched_by_content_in_the_order_of_names(tmp_path):
    write(tmp_path / "d", {"z": build(), "a/rank1.gz": gzip.compress(build()), "job.log": b"text",
                           "m.zip": zip_of({"x": build(), "x.log": b"text"})})
    run("split", tmp_path / "d/z", "-o", tmp_path / "d/split")
    run("pack", tmp_path / "d/z", "--archive", tmp_path / "d/kept")
    paths = ["d/a/rank1.gz", "d/kept/z.cudref", "d/m.zip/x", "d/split", "d/z"]
    assert summaries("d", cwd=tmp_path) == [(path, "ok") for path in paths]
    assert [row["dump"] for row in table("devices", "d", cwd=tmp_path)] == paths
    (entry,) = lines("triage", "--json", "d", cwd=tmp_path)
    assert sorted(entry["dumps"]) == paths
    assert summaries("d/split", cwd=tmp_path) == [("d/split", "ok")]


def test_an_empty_folder_is_no_trouble(tmp_path):
    assert summaries(tmp_path) == []


def test_a_file_that_promises_a_dump_is_trouble(tmp_path):
    write(tmp_path, {"d/a.nvcudmp": b"", "d/b": build(), "d/job.log": b"text"})
    assert summaries("d", "d/job.log", "gone", cwd=tmp_path, status=2) == [
        ("d/a.nvcudmp", "unreadable"), ("d/b", "ok"), ("d/job.log", "unreadable"),
        ("gone", "unreadable")]
    result = run("json", "--table", "devices", "d", cwd=tmp_path, status=2)
    assert result.stdout.count(b"\n") == 1
    assert result.stderr == b"cudcore-json: d/a.nvcudmp: not a CUDA core dump: it is empty\n"


@pytest.mark.parametrize("operand", ["in", "-"])
@pytest.mark.parametrize("members, found, status", [
    ({"a": build(), "job.log": b"text"}, [("", "ok")], 0),
    ({"b": build(), "a": build(), "c": build()}, [("/b", "ok"), ("/a", "ok"), ("/c", "ok")], 0),
    ({"a.nvcudmp": b"", "b": build()}, [("/a.nvcudmp", "unreadable"), ("/b", "ok")], 2),
    ({"a.nvcudmp": b""}, [("", "unreadable")], 2),
    ({"job.log": b"text"}, [("", "unreadable")], 2),
])
def test_members_are_named_unless_there_is_one_dump(tmp_path, operand, members, found, status):
    write(tmp_path, {"in": tar(members)})
    assert summaries(operand, cwd=tmp_path, input=tar(members), status=status) == [
        (operand + name, state) for name, state in found]


@pytest.mark.parametrize("request_", [["--summary"], ["--table", "regions"], ["--table", "sms"]])
def test_lines_and_messages_do_not_depend_on_threads(sample, tmp_path, request_):
    many_regions = build(regions=[Region(0x1000 * n, b"x") for n in range(1, 4000)])
    kinds = [build(), build(driver=999), sample("scatter-light").read_bytes()[:-100], b"text",
             many_regions, tar({"a": build(), "b": build(driver=999)}), gzip.compress(build())]
    write(tmp_path, {f"{n:02}.nvcudmp": data for n, data in enumerate(kinds * 3)})
    one, *others = [run("json", *request_, "-T", threads, tmp_path, "-", input=build(), status=2)
                    for threads in (1, 2, 8)]
    assert one.stderr.count(b"truncated") == 3 and b"note:" in one.stderr
    assert request_[-1] != "regions" or one.stdout.count(b"\n") == 3 * 3999
    for other in others:
        assert (other.stdout, other.stderr) == (one.stdout, one.stderr)


def test_a_fifo_is_read_once(tmp_path):
    write(tmp_path, {"a": build()})
    os.mkfifo(tmp_path / "fifo")
    arguments = command("json", "--summary", "-T", 2, "a", "fifo")
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE) as tool:
        (tmp_path / "fifo").write_bytes(tar({"a": build(), "b": build()}))
        assert tool.communicate(timeout=60)[0].count(b'"status":"ok"') == 3


@pytest.mark.parametrize("request_", [["--summary"], ["--table", "lanes"]])
def test_lost_output_is_said_once(tmp_path, request_):
    dump = build([Device(sms=[[Block(warps=[Warp(lanes=[Lane(n) for n in range(32)])])]])])
    write(tmp_path, {f"{n:03}": dump for n in range(400)})
    with open("/dev/full", "wb") as full:
        result = run("json", *request_, "-T", 4, tmp_path, stdout=full, status=2)
    assert result.stderr.count(b"\n") == 1 and b"No space left" in result.stderr
