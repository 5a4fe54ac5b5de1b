"""Whatever a name holds, it stays text: never a path, a control code or markup."""

import json
import os
import re

import pytest

from support.dump_builder import (CODE, Block, Device, Lane, Module, Region, Warp, assemble,
                                  build_sections, find)
from support.random_dumps import cubin
from support.tools import lines, run

NAMES = {
    "parent": "../../escaped",
    "absolute": "{folder}/escaped",
    "terminal": "a\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e",
    "json": 'a","injected":"\\\n\udcff\udcc0',
    "markdown": "a`|``\n# heading\n<script>[x](y)",
}
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def dump_naming(name):
    """A crash whose kernel, GPU and sections all have this name."""
    warp = Warp(lanes=[Lane(exception=14)], error_pc=CODE + 0x20)
    device = Device(name=name, contexts=[[Module(cubin(name, CODE))]], sms=[[Block(warps=[warp])]])
    sections = build_sections([device], [Region(0x10000, b"data")])
    for kind in "global", "relfimg", "regs":
        sections[find(sections, kind)[0]].name = name
    return assemble(sections)


@pytest.fixture(params=NAMES)
def name(request, tmp_path):
    return NAMES[request.param].format(folder=tmp_path)


@pytest.fixture
def dump(name, tmp_path):
    (tmp_path / "dump").write_bytes(dump_naming(name))
    return tmp_path / "dump"


def test_a_split_stays_in_its_folder(dump, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    run("split", dump, "-o", tmp_path / "a/b/split")
    assert not list(tmp_path.rglob("*escaped*"))
    assert run("pack", "-d", tmp_path / "a/b/split", "-o", "-").stdout == dump.read_bytes()


def test_text_holds_no_control_codes(dump, name, tmp_path):
    plain = tmp_path / "plain"
    plain.write_bytes(dump_naming("plain"))
    for words, status in [(["split", "--list", dump], 0), (["triage", dump], 0),
                          (["triage", "--format", "markdown", dump], 0), (["diff", plain, dump], 1),
                          (["mem", dump, hex(CODE), "--where"], 0), (["mem", dump, name], None),
                          (["json", "./" + name], 2), (["pack", "-l", "./" + name], 2)]:
        result = run(*words, status=status, cwd=tmp_path)
        text = (result.stdout + result.stderr).decode()
        assert text and not CONTROL.search(text) and "\n# heading" not in text, words


def test_json_gives_the_name_back(dump, name):
    text = re.sub("[\udc80-\udcff]", "\ufffd", name)
    (summary,) = lines("json", "--summary", dump)
    assert (summary["kernel"], summary["gpu"]) == (text, text)
    assert lines("triage", "--format", "json", dump)[0]["summary"]["kernel"] == text
    assert text in [row["name"] for row in lines("json", "--table", "sections", dump)]
    assert not CONTROL.search(run("json", dump).stdout.decode())


def test_markdown_keeps_a_name_inside_code(tmp_path):
    (tmp_path / "<b>[x](y)").write_bytes(dump_naming(NAMES["markdown"]))
    text = run("triage", "--format", "markdown", tmp_path).stdout.decode()
    assert "script" in text
    prose = re.sub(r"(?<![`\\])(`+)(?!`).*?(?<!`)\1(?!`)|\\.", "", text, flags=re.DOTALL)
    assert not re.search(r"<script|<b>|\]\(y|`", prose)


@pytest.mark.parametrize("file", [b"a b", b"a\nb", b"a\xff\xfe", b"-a"])
def test_any_file_name_works(file, tmp_path):
    data = dump_naming("k")
    (tmp_path / os.fsdecode(file)).write_bytes(data)
    run("pack", "--", file, cwd=tmp_path)
    run("pack", "--archive", "archive", "--", file, cwd=tmp_path)
    run("split", b"--output=" + file + b".d", "--", file, cwd=tmp_path)
    run("pack", "--gc", "archive", cwd=tmp_path)
    for form in file + b".cudpack", b"archive/" + file + b".cudref", file + b".d":
        assert run("pack", "-do", "-", "--", form, cwd=tmp_path).stdout == data
        (summary,) = lines("json", "--summary", "--", form, cwd=tmp_path)
        assert summary["dump"] == form.decode(errors="replace")
    assert lines("triage", "--format", "json", tmp_path)[0]["count"] == 4


@pytest.mark.parametrize("member", ["../escaped", "x/../../escaped", "{}/escaped", "link/escaped"])
def test_a_member_stays_in_its_archive(member, tmp_path):
    archive, dump = tmp_path / "archive", tmp_path / "dump"
    dump.write_bytes(dump_naming("k"))
    run("pack", "--archive", archive, dump)
    (archive / "link").symlink_to(tmp_path)
    words = ["--archive", archive, "--name", member.format(tmp_path)]
    run("pack", *words, dump, status=2)
    run("pack", *words, "-", input=dump.read_bytes())  # a stream is kept, under another name
    assert sorted(os.listdir(tmp_path)) == ["archive", "dump"]
    assert len(list(archive.glob("*.cudref"))) == 2


@pytest.mark.parametrize("way", ["parent", "absolute", "file link", "folder link"])
def test_a_split_folder_is_not_read_outside(way, tmp_path):
    split, outside = tmp_path / "split", tmp_path / "global"
    run("split", "-", "-o", split, input=dump_naming("k"))
    (split / "global").rename(outside)
    if way == "folder link":
        (split / "global").symlink_to(outside)
    elif way == "file link":
        (split / "global").mkdir()
        (split / "global/0.bin").symlink_to(outside / "0.bin")
    else:
        path = "../global/0.bin" if way == "parent" else str(outside / "0.bin")
        listing = split / "sections.jsonl"
        listing.write_text(listing.read_text().replace('"global/0.bin"', json.dumps(path)))
    assert b"data" not in run("pack", "-d", split, "-o", "-", status=2).stdout


def test_a_store_is_not_read_or_emptied_through_a_link(tmp_path):
    archive = tmp_path / "archive"
    run("pack", "--archive", archive, "--name", "dump", "-", input=dump_naming("k"))
    shelves = {file.parent for file in archive.glob("store/*/*")}
    for shelf in shelves:
        shelf.symlink_to(shelf.rename(tmp_path / shelf.name))
    run("pack", "-d", archive / "dump.cudref", "-o", "-", status=2)
    (archive / "dump.cudref").unlink()
    run("pack", "--gc", "--now", archive, status=None)
    assert all(os.listdir(shelf) for shelf in shelves)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_known_crashes_may_be_saved_on_windows(encoding, tmp_path):
    dump, known = tmp_path / "dump", tmp_path / "known"
    dump.write_bytes(dump_naming("k"))
    text = "\n\n" + json.dumps(lines("json", "--summary", dump)[0], indent=2) + "\n\n"
    known.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert not lines("triage", "--format", "json", "--known", known, dump)[0]["new"]
    known.write_bytes((text + "{oops\n").replace("\n", "\r\n").encode(encoding))
    line = text.count("\n") + 1
    assert f"line {line}".encode() in run("triage", "--known", known, dump, status=2).stderr
