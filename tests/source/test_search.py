"""A search reads every dump below its operands, or else exits with 2."""

import bz2
import gzip
import lzma
import os
import shutil
import signal
import subprocess
import tarfile
import time
import zipfile

import pytest

from support.bundles import Link, files_below, lz4, tar, zip_of
from support.dump_builder import build
from support.tools import command, lines, run

DUMP = build()
LOG = b"step 1\n" * 20000
FORMS = {"plain": bytes, "gzip": gzip.compress, "xz": lzma.compress}


def found(*operands, **options):
    return [row["dump"] for row in lines("json", "--summary", *operands, **options)]


def trouble_with(folder, name, data):
    """What triage says of a folder with this one file."""
    (folder / name).write_bytes(data)
    return run("triage", folder, status=2).stderr.decode()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("at", [0, 125, 150, 258])
def test_a_tar_with_a_bad_byte_in_its_first_header(tmp_path, form, at):
    data = bytearray(tar({"dump": DUMP}))
    data[at] ^= 0x11
    assert "first header is unreadable" in trouble_with(tmp_path, "ci", FORMS[form](data))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("header", [0, 1])
def test_a_tar_with_a_zeroed_header(tmp_path, form, header):
    data = bytearray(tar({"a": DUMP, "b": DUMP}))
    at = header * (512 + -(-len(DUMP) // 512) * 512)
    data[at:at + 512] = bytes(512)
    assert "amaged" in trouble_with(tmp_path, "ci", FORMS[form](data))


def test_only_its_name_betrays_a_tar_that_starts_with_a_long_log(tmp_path):
    data = bytes(512) + tar({"log": LOG, "dump": DUMP})[512:]
    assert "named like a tar" in trouble_with(tmp_path, "ci.tar", data)


@pytest.mark.parametrize("form", FORMS)
def test_a_tar_that_was_cut_between_members(tmp_path, form):
    data = tar({"log": bytes(1024), "dump": DUMP})[:512 + 1024]
    assert "cut short" in trouble_with(tmp_path, "ci", FORMS[form](data))


@pytest.mark.parametrize("form", FORMS)
def test_the_empty_tar_of_a_quiet_night_is_no_trouble(tmp_path, form):
    (tmp_path / "ci.tar").write_bytes(FORMS[form](tar({})))
    (tmp_path / "ci.zip").write_bytes(zip_of({}))
    assert found(tmp_path) == []


@pytest.mark.parametrize("form", FORMS)
def test_joined_tars_are_both_read(tmp_path, form):
    (tmp_path / "ci").write_bytes(FORMS[form](tar({"a": DUMP})) + FORMS[form](tar({"b": DUMP})))
    assert found("ci", cwd=tmp_path) == ["ci/a", "ci/b"]


WRAPPINGS = {**FORMS, "tar": lambda data: tar({"in": data}),
             "zip": lambda data: zip_of({"in": data})}
BEHIND_A_ZIP = {"zip": zip_of({"log": LOG}), "empty zip": zip_of({}), "dump": DUMP,
                "cut zip": zip_of({"b": DUMP})[:-30], "tar": tar({"b": DUMP})}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("second", BEHIND_A_ZIP)
def test_a_zip_joined_to_another_file_is_trouble(tmp_path, wrapping, second):
    data = WRAPPINGS[wrapping](zip_of({"a": DUMP}) + BEHIND_A_ZIP[second])
    reason = "two zip files" if second in ("zip", "empty zip") else "other data follows"
    assert reason in trouble_with(tmp_path, "ci", data)
    assert reason in run("triage", "-", input=data, status=2).stderr.decode()


@pytest.mark.parametrize("first", [DUMP, tar({"log": LOG})], ids=["dump", "tar"])
@pytest.mark.parametrize("form", [bz2.compress, lz4, lzma.compress, gzip.compress])
def test_a_dump_behind_compressed_data_is_trouble(tmp_path, first, form):
    trouble_with(tmp_path, "ci", form(first) + DUMP)
    run("triage", "-", input=form(first) + DUMP, status=2)
    padded = form(first) + form(tar({"b": DUMP}) * (first != DUMP)) + bytes(1024)
    assert found("-", input=padded) == ["-"]


def test_zip64_files_alone_and_joined(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 0)
    data = zip_of({"a": DUMP})
    assert b"PK\6\7" in data and found("-", input=data) == ["-"]
    assert b"two zip files" in run("triage", "-", input=data * 2, status=2).stderr


@pytest.mark.parametrize("before, after", [(b"#!/bin/sh\n", b""), (b"", b"\n"), (b"", bytes(9000))],
                         ids=["program", "newline", "padding"])
def test_a_zip_may_have_a_program_before_it_or_padding_behind(tmp_path, before, after):
    (tmp_path / "ci").write_bytes(before + zip_of({"a": DUMP}) + after)
    assert found("ci", cwd=tmp_path) == ["ci"]


@pytest.mark.parametrize("form", [lzma.compress, bz2.compress, lz4, WRAPPINGS["zip"]])
def test_a_compressed_dump_behind_a_plain_one(tmp_path, form):
    assert "a second dump follows" in trouble_with(tmp_path, "dump", DUMP + form(DUMP))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("between", [b"", b"\n", bytes(32760), LOG], ids=len)
def test_two_dumps_in_one_file(tmp_path, form, between):
    message = trouble_with(tmp_path, "dump", FORMS[form](DUMP + between) + FORMS[form](DUMP))
    assert f"`tail -c +{len(DUMP + between) + 1}`" in message


@pytest.mark.parametrize("first", ["pack", "plain"])
def test_a_pack_behind_another_dump(tmp_path, first):
    pack = run("pack", "-", "-o", "-", input=DUMP).stdout
    message = trouble_with(tmp_path, "dump", (pack if first == "pack" else DUMP) + pack)
    assert ("added to it" if first == "pack" else "a second dump follows") in message


def test_linked_folders_are_searched_once(tmp_path):
    for folder in "night/monday", "elsewhere", "beside":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "dump").write_bytes(DUMP)
    links = {"night/latest": "monday", "night/node1": "../elsewhere", "night/node2": "node1",
             "night/up": "..", "elsewhere/back": "../night"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    assert found("night", cwd=tmp_path) == ["night/monday/dump", "night/node1/dump"]


@pytest.mark.parametrize("name, target, status", [
    ("node7", "../unmounted/dumps", 2), ("node7", "{0}/unmounted", 2), ("a.nvcudmp", "expired", 2),
    ("latest", "expired/dumps", 0), ("latest", "{0}/night/expired", 0), ("loop", "loop", 0),
    ("job.log", "../unmounted/job.log", 0)])
@pytest.mark.parametrize("tool", [["json", "--summary"], ["pack", "--archive", "archive"]])
def test_a_link_that_leads_nowhere(tmp_path, tool, name, target, status):
    (tmp_path / "night").mkdir()
    (tmp_path / "night/dump").write_bytes(DUMP)
    (tmp_path / "night" / name).symlink_to(target.format(tmp_path))
    messages = run(*tool, "night", cwd=tmp_path, status=status).stderr.decode()
    assert (f"night/{name}: a link that leads to no file" in messages) == bool(status)


@pytest.mark.parametrize("bundle", [tar, zip_of, lambda files: tar({"in": zip_of(files)})])
@pytest.mark.parametrize("target, status", [
    ("dump", 0), ("./../b/dump", 0), (".", 0), ("../empty/", 0), ("../latest/dump", 0),
    ("/scratch/dump", 2), ("../../b/dump", 2), ("../left/out", 2), ("dum", 2)])
def test_a_link_in_a_tar_or_zip_must_lead_to_a_member(bundle, target, status):
    data = bundle({"b/link": Link(target), "b/dump": DUMP, "empty/": b"", "latest": Link("b"),
                   "debug.log": Link("/var/log/debug.log")})
    result = run("json", "--summary", "-", input=data, status=status)
    assert result.stdout.count(b'"status":"ok"') == 1
    assert (b"b/link: a link whose target" in result.stderr) == bool(status)
    assert run("pack", "-d", "-", "-o", "-", input=data).stdout == DUMP


@pytest.mark.parametrize("target, status", [("log", 0), ("dump", 2)])
def test_very_many_links_hide_no_dump(target, status):
    """Only links to a later member must be kept until the end."""
    links = {f"{n}{'x' * 30_000}": Link(target) for n in range(300)}
    result = run("json", "--summary", "-", input=tar({"log": LOG, **links, "dump": DUMP}),
                 status=status)
    assert result.stdout.count(b'"status":"ok"') == 1
    assert (b"too many links" in result.stderr) == bool(status)


def test_a_hard_link_is_trouble_only_if_its_file_is_not_read(tmp_path):
    members = {"a/x": DUMP, "b/x": Link("./a/x", tarfile.LNKTYPE), "b/y": DUMP}
    (tmp_path / "ci").write_bytes(tar(members))
    assert found("ci", cwd=tmp_path) == ["ci/a/x", "ci/b/y"]
    assert b"ci/b/x: a link whose" in run("triage", "ci/b", cwd=tmp_path, status=2).stderr
    assert b"a link whose" in run("split", "-l", "ci/b/x", cwd=tmp_path, status=2).stderr


def test_a_dump_that_is_removed_during_the_search_is_no_trouble(tmp_path):
    """The tool lists the folder first, and then waits for the pipe."""
    night, pipe = tmp_path / "night", tmp_path / "pipe"
    (night / "old").mkdir(parents=True)
    for name in "old/dump", "gone.nvcudmp", "kept":
        (night / name).write_bytes(DUMP)
    os.mkfifo(pipe)
    with subprocess.Popen(command("triage", "-T1", pipe, night), stdout=subprocess.PIPE) as triage:
        with open(pipe, "wb") as writer:
            shutil.rmtree(night / "old")
            (night / "gone.nvcudmp").unlink()
            writer.write(DUMP)
        assert triage.stdout.read().startswith(b"2 dumps,") and triage.wait() == 0


@pytest.fixture
def archived(sample, tmp_path):
    """The files of an archive of two dumps, with the store last."""
    for name in "scatter-run1", "fault-trap":
        run("pack", sample(name), "--archive", tmp_path / "a/dumps", "--name", f"night/{name}",
            "--label", "host=node7")
    return files_below(tmp_path / "a")


@pytest.mark.parametrize("bundle", [zip_of, lambda files: gzip.compress(tar(files)),
                                    lambda files: zip_of({"in.txz": lzma.compress(tar(files))})])
@pytest.mark.parametrize("operand", ["ci", "-"])
def test_an_archive_in_a_tar_or_zip_is_read(archived, tmp_path, bundle, operand):
    (tmp_path / "ci").write_bytes(bundle(archived))
    (tmp_path / "scratch").mkdir()
    rows = lines("json", "--summary", operand, cwd=tmp_path, input=bundle(archived),
                 env={**os.environ, "TMPDIR": str(tmp_path / "scratch")})
    assert [(row["dump"].split("/dumps/")[1], row["kind"], row["labels"]) for row in rows] == [
        ("night/fault-trap.cudref", "trap", {"host": "node7"}),
        ("night/scatter-run1.cudref", "fault", {"host": "node7"})]
    assert os.listdir(tmp_path / "scratch") == []


def test_snapshots_of_an_archive_may_share_their_store_by_hard_links(archived):
    store = [name for name in archived if "/store/" in name]
    data = tar({**{f"old/{name}": archived[name] for name in store}, **archived,
                **{name: Link(f"old/{name}", tarfile.LNKTYPE) for name in store}})
    assert [row["status"] for row in lines("json", "--summary", "-", input=data)] == ["ok", "ok"]


def test_a_killed_tool_leaves_nothing_of_a_zipped_archive_behind(archived, tmp_path):
    (tmp_path / "ci.zip").write_bytes(zip_of(archived))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    words = command("pack", "-d", tmp_path / "ci.zip/dumps/night/fault-trap.cudref", "-o", "-")
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True,
                          env={**os.environ, "TMPDIR": str(scratch)}) as tool:
        assert tool.stdout.read(4) == b"\x7fELF" and os.listdir(scratch)
        os.killpg(tool.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while os.listdir(scratch) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert os.listdir(scratch) == []


def test_no_member_is_extracted_outside_the_scratch_folder(tmp_path):
    (tmp_path / "scratch").mkdir()
    data = tar({"../x.buffers.jsonl": b"", "a/../../store/id": b"", "y.buffers.jsonl": b"",
                "dump": DUMP})
    assert found("-", input=data, env={**os.environ, "TMPDIR": str(tmp_path / "scratch")}) == ["-"]
    assert list(tmp_path.rglob("*")) == [tmp_path / "scratch"]


def test_each_path_that_a_report_prints_opens_in_every_tool(archived, sample, tmp_path):
    plain = sample("scatter-run1").read_bytes()
    pack = run("pack", "-", "-o", "-", input=plain).stdout
    inner = gzip.compress(tar({"x/c": plain, "d": DUMP}), 1)
    (tmp_path / "ci.zip").write_bytes(zip_of({**archived, "b.cudpack": pack, "in.tgz": inner}))
    (entry,) = [entry for entry in lines("triage", "--json", "ci.zip", cwd=tmp_path)
                if entry["count"] == 3]
    assert entry["dumps"] == ["ci.zip/dumps/night/scatter-run1.cudref", "ci.zip/b.cudpack",
                              "ci.zip/in.tgz/x/c"]
    for path in entry["dumps"]:
        assert found(path, cwd=tmp_path) == [path]
        assert run("pack", "-d", path, "-o", "-", cwd=tmp_path).stdout == plain
        assert lines("mem", path, "param:1", "--type", "f32", "--count", 2, "--format", "json",
                     cwd=tmp_path) == [[0, 0.5]]
    run("diff", *entry["dumps"][:2], cwd=tmp_path)
    run("split", "-l", entry["dumps"][0], cwd=tmp_path)
    run("strip", entry["dumps"][0], "--drop", "global", "-o", "small", cwd=tmp_path)
    assert len(found("ci.zip/dumps/", cwd=tmp_path)) == 2


@pytest.mark.parametrize("path, message", [("ci.zip/du", "ci.zip holds no such file"),
                                           ("dump/x", "Not a directory")])
@pytest.mark.parametrize("tool", [["triage"], ["json", "--summary"], ["split", "-l"]])
def test_a_path_that_leads_nowhere(tmp_path, tool, path, message):
    (tmp_path / "ci.zip").write_bytes(zip_of({"dump": DUMP}))
    (tmp_path / "dump").write_bytes(DUMP)
    assert message in run(*tool, path, cwd=tmp_path, status=2).stderr.decode()
