"""--archive of folders, archives, tar and zip files; and labels that change in place."""

import gzip
import subprocess

import pytest

from support.archives import Archive, night
from support.buffer_files import write_buffers
from support.bundles import files_below, tar, zip_of
from support.pack_inputs import files_in, unpacked, write
from support.tools import command, lines, run

DUMPS = {"a": night(1), "rank0/core": night(2), "rank1/core": night(3)}
WRAPS = {"folder": None, "zip": zip_of, "tar.gz": lambda files: gzip.compress(
    tar({f"./{name}": data for name, data in files.items()}))}


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


@pytest.fixture
def runner(tmp_path):
    folder = tmp_path / "runner"
    for name, data in DUMPS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, data)
    write(folder / "job.log", b"Not a dump, and nobody's business.\n" * 9)
    write_buffers(folder / "rank0/core.buffers.jsonl",
                  {"name": "weights", "address": hex(1 << 36), "size": 4096})
    return folder


def labels_in(archive):
    return [row["labels"] for row in lines("pack", "-l", "--json", archive.path)]


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("form", ["plain", "packs", "archive"])
def test_names_labels_and_buffers_are_kept(archive, runner, tmp_path, form, wrap):
    path = runner
    if form == "packs":
        run("pack", "--rm", "--label", "host=n7", *(runner / name for name in DUMPS))
    elif form == "archive":
        run("pack", "--archive", path := tmp_path / "other", "--label", "host=n7", runner)
    if WRAPS[wrap]:
        path = write(tmp_path / "artifact", WRAPS[wrap](files_below(path)))
    words = ["--archive", archive.path, "--name", "monday/", "--label", "run=4", path]
    assert not run("pack", *words).stderr
    assert archive.contents() == {f"monday/{name}": data for name, data in DUMPS.items()}
    assert labels_in(archive) == [{"run": "4"} | ({} if form == "plain" else {"host": "n7"})] * 3
    member = archive.path / "monday/rank0/core.cudref"
    assert [row["name"] for row in lines("json", "--table", "buffers", member)] == ["weights"]
    before = files_in(archive.path)
    run("pack", *words)
    assert files_in(archive.path) == before


def test_rm_takes_only_the_dumps_out_of_a_folder(archive, runner):
    run("pack", "--archive", archive.path, "--rm", runner)
    assert archive.contents() == DUMPS and list(files_below(runner)) == ["job.log"]
    assert b"holds no dump" in run("pack", "--archive", archive.path, runner).stderr


def test_a_bad_member_is_named_and_the_others_are_added(archive, tmp_path):
    files = {"../up": night(1), "bad.cudpack": b"spoilt" * 20, "good": night(2)}
    path = write(tmp_path / "ci.tar", tar(files))
    messages = run("pack", "--archive", archive.path, path, status=2).stderr
    assert b"could lead outside" in messages and b"ci.tar/bad.cudpack: " in messages
    assert archive.contents() == {"good": night(2)} and not list(tmp_path.glob("*.cudref"))


def test_one_member_of_a_zip_file_may_be_named(archive, runner, tmp_path):
    path = write(tmp_path / "ci.zip", zip_of(files_below(runner)))
    run("pack", "--archive", archive.path, path / "rank1/core")
    run("pack", "--archive", archive.path, "--name", "b", path / "a")
    run("pack", "--archive", archive.path, "--name", "c", path, status=2)
    assert archive.contents() == {"b": night(1), "core": night(3)}


def test_a_folder_that_holds_the_archive_does_not_double_it(runner):
    archive = Archive(runner)
    for label in "n=1", "m=2":
        run("pack", "--archive", archive.path, "--label", label, "--rm", runner)
    assert archive.contents() == DUMPS and labels_in(archive) == [{"n": "1"}] * 3


def test_a_member_is_labelled_in_place(archive, runner):
    run("pack", "--archive", archive.path, "--label", "keep=1", "--label", "drop=1", runner)
    member, store = archive.path / "rank0/core.cudref", files_in(archive.path / "store")
    member.chmod(0o640)
    before = member.stat()
    run("pack", "--archive", ".", "--label", "bug=17", "--label", "drop=", "rank0/core.cudref",
        cwd=archive.path)
    run("pack", "--archive", archive.path, "--label", "keep=2", archive.path / "rank1")
    assert labels_in(archive) == [{"keep": "1", "drop": "1"}, {"keep": "1", "bug": "17"},
                                  {"keep": "2", "drop": "1"}]
    assert archive.contents() == DUMPS and files_in(archive.path / "store") == store
    after = member.stat()
    assert (after.st_mtime_ns, after.st_mode) == (before.st_mtime_ns, before.st_mode)
    assert b"--rm would delete" in run("pack", "--archive", archive.path, "--rm", member,
                                       status=2).stderr
    assert archive.contents() == DUMPS


def test_many_may_label_one_member_at_once(archive):
    archive.add("a", night(1))
    words = ["--archive", archive.path, archive.path / "a.cudref"]
    packers = [subprocess.Popen(command("pack", *words, "--label", f"k{n}=v")) for n in range(8)]
    assert [packer.wait() for packer in packers] == [0] * 8
    assert labels_in(archive) == [{f"k{n}": "v" for n in range(8)}]


@pytest.mark.parametrize("wrap", ["zip", "tar.gz"])
def test_several_dumps_on_a_pipe(archive, runner, wrap):
    assert not archive.pipe(WRAPS[wrap](files_below(runner)), "--label", "host=n7")
    assert archive.contents() == DUMPS and labels_in(archive) == [{"host": "n7"}] * 3
    assert (archive.path / "rank0/core.buffers.jsonl").exists()


def test_a_pipe_is_kept_whole_if_one_of_its_dumps_is_refused(archive, tmp_path):
    archive.add("a", night(9))
    data = zip_of(DUMPS)
    run("pack", "--archive", archive.path, "--fallback", tmp_path / "spare", "-", input=data,
        status=2)
    assert archive.contents() == {**DUMPS, "a": night(9)}
    assert [unpacked(path) for path in (tmp_path / "spare").iterdir()] == [data]


def test_rm_leaves_no_buffers_file_that_nothing_uses(archive, runner):
    folder = runner / "rank0"
    write(folder / "core.1", night(4))
    write(folder / "core.log", b"words")
    write(folder / "core.1.buffers.jsonl", (folder / "core.buffers.jsonl").read_bytes())
    run("pack", "--archive", archive.path, "--rm", folder)
    assert [path.name for path in folder.iterdir()] == ["core.log"]
    assert len(list(archive.path.glob("*.buffers.jsonl"))) == 2
