"""cudcore-split, and the way back from its folders."""

import json
import os
import shutil

import pytest

from support.dump_builder import (Block, Device, Region, Section, assemble, build, build_sections,
                                  disassemble, find, patch_header)
from support.tools import SAMPLES, lines, run, sweep, table, validate


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def unpacked(folder):
    return run("pack", "-d", folder, "-o", "-").stdout


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small").write_bytes(build(regions=[Region(0x1000, b"0123456789a")]))
    return tmp_path / "small"


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
@pytest.mark.parametrize("swap", [[], ["--swap", 4]])
def test_the_way_back_gives_the_same_bytes(sample, tmp_path, name, swap):
    run("split", sample(name), "-o", tmp_path / "d", *swap)
    assert unpacked(tmp_path / "d") == sample(name).read_bytes()


def test_each_section_is_a_file_in_the_tree(sample, tmp_path):
    run("split", sample("calls-opt"), "-o", tmp_path / "d")
    listed = [json.loads(line) for line in (tmp_path / "d/sections.jsonl").open()]
    validate("split-sections", *listed)
    validate("split-manifest", json.loads((tmp_path / "d/manifest.json").read_text()))
    sections = disassemble(sample("calls-opt").read_bytes())[1:]
    assert [line["name"] for line in listed] == [section.name for section in sections]
    for line, section in zip(listed, sections):
        written = (tmp_path / "d" / line["path"]).read_bytes() if line["path"] else b""
        assert written == section.data
    assert {"global/0.bin", "dev0/ctx0/mod0/relfimg.cubin",
            "dev0/sm124/cta0/wp0/ln5/regs.bin"} <= set(files(tmp_path / "d"))


def test_swap_shows_words_as_people_write_them(sample, tmp_path):
    run("split", sample("scatter-run1"), "-o", tmp_path / "d", "--swap", 4, "--only", "global")
    assert (tmp_path / "d/global/0.bin").read_bytes()[:1024] == b"\xde\xad\xbe\xef" * 256


@pytest.mark.parametrize("width, image", [
    (2, b"1032547698a"), (4, b"3210765489a"), (8, b"7654321089a")])
def test_swap_touches_only_whole_words_of_memory(small, tmp_path, width, image):
    run("split", small, "-o", tmp_path / "d", "--swap", width)
    assert (tmp_path / "d/global/0.bin").read_bytes() == image
    assert (tmp_path / "d/dev0/sm1/cta0/wp0/ln0/regs.bin").read_bytes()[4:8] == b"\1\0\0\0"
    assert unpacked(tmp_path / "d") == small.read_bytes()


def odd_dumps():
    sections = build_sections([Device(sms=[[Block(shared=b"s" * 37)]])],
                              [Region(0x1000, b"x" * 5), Region(0x2000, os.urandom(3 << 20), True)])
    sections.insert(-2, Section("../../escape", 0x80000040, b"unknown"))
    plain = assemble(sections)
    backwards = patch_header(patch_header(plain, 1, offset=64 + (3 << 20)), 2, offset=64)
    return {"plain": plain, "gaps": assemble(sections, b"gap"), "tail": plain + b"tail",
            "backwards": backwards}


@pytest.mark.parametrize("name", ["plain", "gaps", "tail", "backwards"])
def test_odd_layouts_come_back(tmp_path, name):
    (tmp_path / "odd").write_bytes(odd_dumps()[name])
    run("split", tmp_path / "odd", "-o", tmp_path / "d", "--swap", 8)
    assert unpacked(tmp_path / "d") == (tmp_path / "odd").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["d", "odd"]


def test_a_bad_section_is_reported_and_kept(tmp_path):
    regs = find(build_sections(), "regs")[0]
    (tmp_path / "bad").write_bytes(patch_header(build(), regs, link=9999))
    assert b"bad link" in run("split", tmp_path / "bad", "-o", tmp_path / "d", status=2).stderr
    assert json.loads((tmp_path / "d/manifest.json").read_text())["status"] == "damaged"
    assert f"other/{regs}.bin" in files(tmp_path / "d")
    assert unpacked(tmp_path / "d") == (tmp_path / "bad").read_bytes()


def test_only_chooses_kinds_and_makes_no_dump(sample, tmp_path):
    run("split", sample("scatter-run1"), "-o", tmp_path / "d", "--only", "cubins,param")
    assert files(tmp_path / "d") == ["dev0/ctx0/mod0/elfimg.cubin", "dev0/ctx0/mod0/relfimg.cubin",
                                     "dev0/grid0/param.bin", "manifest.json", "sections.jsonl"]
    assert b"--only" in run("json", tmp_path / "d", status=2).stderr
    assert b"'bogus'" in run("split", "-l", "--only", "bogus", sample("hang-idle"), status=2).stderr


def test_list_shows_every_section(small):
    listing = run("split", "--list", small).stdout.decode().splitlines()
    assert len(listing) == 1 + len(table("sections", small))
    assert listing[1].split() == ["1", "global", "11", "0x0000000000001000", "global/0.bin",
                                  ".cudbg.global.0"]


def test_nothing_is_replaced_but_an_earlier_split_with_force(small, tmp_path):
    (tmp_path / "d").mkdir()
    run("split", small, "-o", f"{tmp_path}/d/")
    assert b"-f" in run("split", small, "-o", tmp_path / "d", status=2).stderr
    run("split", small, "-o", tmp_path / "d", "-f", "--only", "meta")
    assert files(tmp_path / "d") == ["manifest.json", "meta.bin", "sections.jsonl"]
    (tmp_path / "d/manifest.json").write_text("{}")
    refused = run("split", small, "-o", tmp_path / "d", "-f", status=2)
    assert b"not an earlier split" in refused.stderr
    assert sorted(os.listdir(tmp_path)) == ["d", "small"] and (tmp_path / "d/meta.bin").exists()


def test_the_folder_is_no_more_readable_than_the_dump(small, tmp_path):
    small.chmod(0o600)
    run("split", small, "-o", tmp_path / "d")
    assert not any(p.stat().st_mode & 0o77 for p in [tmp_path / "d", *(tmp_path / "d").rglob("*")])


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def relink(path):
    shutil.move(path, path.parent.parent / "outside")
    path.symlink_to(path.parent.parent / "outside")


@pytest.mark.parametrize("spoil, cause", [
    (lambda d: (d / "global/0.bin").unlink(), b"global/0.bin"),
    (lambda d: (d / "global/0.bin").write_bytes(b"short"), b"has 5 bytes"),
    (lambda d: (d / "global/0.bin").write_bytes(b"eleven byte"), b"checksum"),
    (lambda d: (d / "sections.jsonl").write_text(""), b"do not add up"),
    (lambda d: replace_in(d / "sections.jsonl", '"link"', "link"), b"line 1"),
    (lambda d: replace_in(d / "sections.jsonl", "global/0", "../0"), b"outside"),
    (lambda d: replace_in(d / "manifest.json", '"version":1', '"version":2'), b"newer"),
    (lambda d: relink(d / "global"), b"links are not followed"),
    (lambda d: relink(d / "devtbl.bin"), b"links are not followed"),
])
def test_a_spoilt_folder_gives_no_dump(small, tmp_path, spoil, cause):
    run("split", small, "-o", tmp_path / "d")
    spoil(tmp_path / "d")
    assert cause in run("pack", "-d", tmp_path / "d", "-o", tmp_path / "back", status=2).stderr
    assert not (tmp_path / "back").exists()


def test_the_list_as_json_is_the_table_of_sections(sample):
    dump = sample("scatter-light")
    sections = table("sections", dump)
    assert lines("split", "--list", "--json", dump) == sections
    assert lines("split", "--list", "--json", "--only", "regs", dump) == [
        section for section in sections if section["kind"] == "regs"]
    assert b"goes with --list" in run("split", "--json", dump, "-o", "x", status=2).stderr
