"""Every form of a dump reads alike, and what is no dump is named."""

import bz2
import gzip
import lzma
import os
import struct
import subprocess
import threading

import pytest

from support.bundles import lz4, tar, zip_of
from support.dump_builder import build, build_sections, disassemble, find, patch_header
from support.tools import BUILD, lines, run, table


def zstd(data, *options):
    return subprocess.run(["zstd", "-q", *options], input=data, stdout=subprocess.PIPE,
                          check=True).stdout


def lanes(path, **options):
    return [{**row, "dump": None} for row in table("lanes", path, **options)]


FORMS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "gzip members": lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]) + bytes(9),
    "zstd frames": lambda data: zstd(data[:999]) + zstd(b"") + zstd(data[999:]),
    "zstd long": lambda data: zstd(data, "--long=31"),
    "zstd skippable": lambda data: struct.pack("<II", 0x184D2A50, 1) + b"x" + zstd(data),
    "pack": lambda data: run("pack", "-", "-o", "-", input=data).stdout,
    "gzipped pack": lambda data: gzip.compress(FORMS["pack"](data)),
    "xz": lambda data: lzma.compress(data[:99], preset=0) + lzma.compress(data[99:], preset=0),
    "bzip2": bz2.compress,
    "lz4": lz4,
    "pack in xz": lambda data: lzma.compress(FORMS["pack"](data), preset=0),
    "tar": lambda data: tar({"job.log": b"text", "logs/empty": b"", "dump": data}),
    "tar.gz": lambda data: gzip.compress(FORMS["tar"](data)),
    "tar.xz": lambda data: lzma.compress(FORMS["tar"](data), preset=0),
    "tar.zst long": lambda data: zstd(FORMS["tar"](data), "--long=31"),
    "zip": lambda data: zip_of({"dump": data, "job.log": b"text"}),
    "zstd in tar.gz in zip": lambda data: zip_of({"a.tgz": FORMS["tar.gz"](zstd(data))}),
    "pack in zip": lambda data: zip_of({"dump": FORMS["pack"](data)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_are_known_by_content(sample, tmp_path, form):
    dump = sample("scatter-light")
    expected, data = lanes(dump), FORMS[form](dump.read_bytes())
    (tmp_path / "misleading.txt").write_bytes(data)
    assert lanes(tmp_path / "misleading.txt") == expected
    assert lanes("-", input=data) == expected


@pytest.mark.parametrize("form", ["xz", "bzip2", "lz4", "tar", "tar.gz", "zip", "pack in zip"])
def test_the_dump_is_packed_and_not_its_wrapping(tmp_path, form):
    (tmp_path / "in").write_bytes(FORMS[form](build()))
    for operand in tmp_path / "in", "-":
        packed = run("pack", operand, "-o", "-", input=(tmp_path / "in").read_bytes()).stdout
        assert run("pack", "-d", "-", "-o", "-", input=packed).stdout == build()


@pytest.mark.parametrize("form", ["tar", "tar.gz", "zip", "pack in zip"])
@pytest.mark.parametrize("options", [["-o", "out"], ["-d", "-o", "out"], ["--archive", "out"]])
def test_a_tar_or_zip_is_never_deleted_for_its_dump(tmp_path, form, options):
    (tmp_path / "in").write_bytes(FORMS[form](build()))
    result = run("pack", "--rm", "in", *options, cwd=tmp_path, status=2)
    assert b"not the whole tar or zip" in result.stderr and (tmp_path / "in").exists()


@pytest.mark.parametrize("form", ["xz", "tar", "tar.gz", "zip"])
def test_a_cut_wrapping_gives_what_arrived(sample, tmp_path, form):
    whole = FORMS[form](sample("scatter-run1").read_bytes())
    (tmp_path / "in").write_bytes(whole[:len(whole) * 3 // 4])
    (summary,) = lines("json", "--summary", tmp_path / "in", status=2)
    assert summary["status"] == "truncated" and "cut short" in summary["error"]


@pytest.mark.parametrize("members, cause", [
    ({"a": build(), "b": build()}, b"more than one dump"),
    ({"job.log": b"text"}, b"a tar or zip file without one"),
    ({"a": build(), "b.nvcudmp": b""}, b"in: b.nvcudmp: not a CUDA core dump: it is empty"),
])
def test_a_tar_is_a_dump_only_if_it_holds_exactly_one(tmp_path, members, cause):
    (tmp_path / "in").write_bytes(tar(members))
    assert cause in run("json", tmp_path / "in", status=2).stderr


@pytest.mark.parametrize("scratch", ["usable", "missing"])
@pytest.mark.parametrize("name", ["text", "zeros", "bad xz", "two dumps", "large tar"])
def test_a_pipe_that_cannot_be_unpacked_keeps_its_bytes(tmp_path, name, scratch):
    data = {
        "text": b"some text\n" * 50_000, "zeros": bytes(300_000),
        "bad xz": lzma.compress(b"")[:12] + b"garbage" * 50_000,
        "two dumps": tar({"a": build(), "b": build()}),
        "large tar": tar({"log": b"0123456789a" * 2_000_000, "a": build(), "b": build()}),
    }[name]
    folder = tmp_path if scratch == "usable" else tmp_path / "missing"
    packed = run("pack", "-", "-o", "-", input=data, status=None, env={"TMPDIR": str(folder)})
    assert run("pack", "-d", "-", "-o", "-", input=packed.stdout, status=None).stdout == data


def test_a_fifo_and_a_split_folder(sample, tmp_path):
    dump, fifo = sample("calls-opt"), tmp_path / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[dump.read_bytes()], daemon=True).start()
    run("split", fifo, "-o", tmp_path / "d", "--swap", 2)
    assert lanes(tmp_path / "d") == lanes(dump)


def test_scratch_space_is_where_tmpdir_says(tmp_path):
    missing = run("json", "-", input=build(), env={"TMPDIR": str(tmp_path / "no")}, status=2)
    assert b"TMPDIR" in missing.stderr
    run("json", "-", input=build(), env={"TMPDIR": str(tmp_path)})
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name, cause", [
    ("empty", b"it is empty"), ("text", b"not an ELF file"), ("core", b"host CPU core"),
    ("cubin", b"it is a cubin"), ("program", b"host CPU program"), ("gzip", b"not an ELF file"),
    ("bad gzip", b"gzip stream is corrupt"),
])
def test_other_files_are_named_and_leave_nothing(sample, tmp_path, name, cause):
    sections = disassemble(sample("scatter-light").read_bytes())
    (tmp_path / "in").write_bytes({
        "empty": b"", "text": b"hello\n", "gzip": gzip.compress(b"hello"),
        "core": build()[:18] + struct.pack("<H", 62) + build()[20:],
        "cubin": sections[find(sections, "relfimg")[0]].data,
        "program": (BUILD / "bin/cudcore-json").read_bytes()[:4096],
        "bad gzip": gzip.compress(build())[:-8] + b"checksum",
    }[name])
    for tool, *options in [["json"], ["split", "-o", "out"], ["pack", "-o", "out"]]:
        result = run(tool, "in", *options, cwd=tmp_path, status=2)
        assert result.stderr.startswith(f"cudcore-{tool}: in: ".encode()) and cause in result.stderr
        assert not result.stdout and os.listdir(tmp_path) == ["in"]


LANES = find(build_sections(), "lntbl")[0]


@pytest.mark.parametrize("change, cause", [
    ({"link": 9999}, b"no such section"), ({"link": LANES}, b"not to a usable parent"),
    ({"link": 0}, b"not to a usable parent"), ({"info": 1}, b"no such row"),
    ({"size": 1 << 63}, b"past the end"), ({"offset": 2**64 - 1}, b"past the end"),
    ({"size": 57}, b"ragged"), ({"entsize": 0}, b"ragged"),
])
def test_a_bad_section_is_named_and_the_rest_is_used(change, cause):
    dump = patch_header(build(), LANES, **change)
    result = run("json", "--table", "lanes", "-", input=dump, status=2)
    assert f"section {LANES} (lntbl)".encode() in result.stderr and cause in result.stderr
    assert not result.stdout
    assert [row["status"] for row in table("warps", "-", input=dump, status=2)] == ["damaged"]


def test_two_sections_in_one_place():
    dump = patch_header(build(), find(build_sections(), "regs")[1], info=0)
    rows = table("lanes", "-", input=dump, status=2)
    assert [row["registers"] for row in rows] == [list(range(14)), None]
