"""Labels: where they come from, what they survive, and where they are shown."""

import os
import shlex
import socket
import subprocess
import sys

import pytest

from support.archives import Archive, night
from support.pack_inputs import PAGE, dump_of, noise, unpacked, write
from support.pack_reader import Reader
from support.tools import TESTDATA, command, lines, run, validate

HOST = socket.gethostname()
PACK = shlex.quote(str(command("pack")[0]))

# Like any real dump, it is too large for the pipe to take before the packer reads.
DUMP = dump_of(noise(64 * PAGE))

# Stands for the driver. It changes its environment as pytest does, after it has started.
CRASH = """
import os, sys
os.environ["PYTEST_CURRENT_TEST"] = "tests/test_model.py::test_step[bf16] (call)"
with os.popen(os.environ.get("CUDA_COREDUMP_FILE", "|" + os.environ["PACK"])[1:], "w") as pipe:
    pipe.buffer.write(open("dump", "rb").read())
print(os.getpid())
"""


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def labels_of(path):
    (line,) = lines("pack", "-l", "--json", path)
    validate("pack-list", line)
    return line["labels"]


def crash(folder, pack="{} --archive out -", *, driver=True, python=("-u", "train.py"),
          dump=DUMP, **more):
    """Gives the process's pid, and the one file that its dump became."""
    write(folder / "dump", dump)
    write(folder / "train.py", CRASH.encode())
    env = {"PATH": os.environ["PATH"], "PACK": pack.format(PACK), "TOKEN": "secret", **more}
    if driver:
        env["CUDA_COREDUMP_FILE"] = "|" + env["PACK"]
    pid = subprocess.check_output([sys.executable, "-B", *python, "--key", "secret"], env=env,
                                  cwd=folder)
    (path,) = (folder / "out").glob("*.cud*")
    assert unpacked(path) == dump and "secret" not in str(labels_of(path))
    return int(pid), path


@pytest.mark.parametrize("pack", [
    "exec {} --archive out -",
    "timeout 600 {} --archive out -; true",
    "env -u RANK {} --archive out -",
    "{} --fallback out --archive /dev/null/x -",
    "{} --fallback out --no-such-option -",
])
def test_a_stream_is_named_and_labelled_after_the_crashing_process(tmp_path, pack):
    pid, path = crash(tmp_path, pack, RANK="3", WORLD_SIZE="8", TORCHELASTIC_RUN_ID="run7")
    assert path.name.startswith(f"{HOST}.{pid}.")
    assert labels_of(path) == {
        "host": HOST, "pid": str(pid), "command": f"{os.path.basename(sys.executable)} train.py",
        "rank": "3", "world_size": "8", "job": "run7",
        "test": "tests/test_model.py::test_step[bf16]",
    }


@pytest.mark.parametrize("pack", ["exec {} --archive out -", "nice {} --archive out -; true"])
def test_a_stream_that_fits_the_pipes_buffer_has_its_labels(tmp_path, pack):
    pid, path = crash(tmp_path, "sleep 0.2; " + pack, dump=dump_of(noise(PAGE)), RANK="3",
                      SLURM_JOB_ID="9")
    assert labels_of(path).items() >= {"pid": str(pid), "rank": "3", "job": "9"}.items()


def test_the_attempts_of_a_job_have_labels(tmp_path):
    labels = labels_of(crash(tmp_path, SLURM_STEP_ID="2", SLURM_RESTART_COUNT="1",
                             TORCHELASTIC_RESTART_COUNT="0")[1])
    assert [labels[f"job_{key}"] for key in ("step", "requeue", "restart")] == ["2", "1", "0"]


SLURM = {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "SLURM_JOB_ID": "99"}


@pytest.mark.parametrize("env, expected", [
    (SLURM, ("1", "2", "99")),
    ({**SLURM, "RANK": "12", "WORLD_SIZE": "16"}, ("12", "16", "99")),
    ({**SLURM, "PMI_RANK": "5"}, ("5", None, "99")),
    ({"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "4", "PMIX_NAMESPACE": "n@1"},
     ("0", "4", "n@1")),
    ({"RANK": "captain", "TORCHELASTIC_RUN_ID": "none"}, (None, None, None)),
    ({"SLURM_JOB_ID": "j" * 2000}, (None, None, "j" * 1024)),
])
def test_rank_and_size_come_from_the_innermost_launcher(tmp_path, env, expected):
    labels = labels_of(crash(tmp_path, **env)[1])
    assert tuple(map(labels.get, ["rank", "world_size", "job"])) == expected


@pytest.mark.parametrize("python, target", [
    (("-X", "faulthandler", "-m", "train"), ["train"]), (("-c", CRASH + "# secret"), []),
])
def test_the_command_has_no_arguments(tmp_path, python, target):
    assert labels_of(crash(tmp_path, python=python)[1])["command"].split()[1:] == target


def test_a_given_label_wins(tmp_path):
    path = crash(tmp_path, "{} --archive out --label rank=$MINE --label test= -", MINE="7",
                 RANK="3")[1]
    assert labels_of(path)["rank"] == "7" and "test" not in labels_of(path)


def test_a_process_that_has_loaded_the_driver_needs_no_variable(tmp_path):
    write(tmp_path / "libcuda.so.1", bytes(PAGE))
    code = "import mmap; m = mmap.mmap((f := open('libcuda.so.1', 'r+b')).fileno(), 0)" + CRASH
    pid, path = crash(tmp_path, driver=False, python=("-c", code))
    assert labels_of(path)["pid"] == str(pid)


def test_a_script_that_sends_an_old_dump_is_no_crashing_process(tmp_path):
    assert labels_of(crash(tmp_path, driver=False, RANK="3")[1]) == {"host": HOST}


@pytest.mark.parametrize("dump", [DUMP, dump_of(noise(PAGE))], ids=["large", "small"])
def test_cat_is_no_crashing_process(tmp_path, dump):
    write(tmp_path / "dump", dump)
    env = {**os.environ, "RANK": "3", "CUDA_COREDUMP_FILE": f"|{PACK} - -o pack"}
    subprocess.run(f"cat dump | (sleep 0.1; {PACK} - -o pack)", shell=True, check=True,
                   cwd=tmp_path, env=env)
    assert labels_of(tmp_path / "pack") == {"host": HOST}


def test_labels_survive_every_form_that_has_a_place_for_them(archive, tmp_path):
    labels = {"a": "x=y", "note": "größer"}
    archive.add("n", night(1), "--label", "note=größer", "--label", "a=x=y")
    member, pack, split = archive.path / "n.cudref", tmp_path / "pack", tmp_path / "split"
    run("pack", member, "-o", pack)
    run("split", pack, "-o", split)
    run("pack", "--archive", archive.path, split)
    archive.pipe(pack.read_bytes(), "--name", "piped")
    assert [line["labels"] for line in lines("pack", "-l", "--json", archive.path)] == [labels] * 3
    assert Reader(pack).labels == Reader(member, archive.path).labels == labels
    assert "  a=x=y  note=größer\n" in run("pack", "-l", pack).stdout.decode()
    assert b"labels" in run("pack", "-d", "--rm", pack, "-o", tmp_path / "plain").stderr


def test_adding_again_keeps_labels_and_takes_new_ones(archive):
    member = archive.path / "n.cudref"
    archive.add("n", night(1), "--label", "a=1", "--label", "b=1", "--label", "c=1")
    inode = member.stat().st_ino
    archive.add("n", night(1), "-f", "--label", "a=1")
    assert member.stat().st_ino == inode
    assert archive.add("n", night(1), "--label", "b=2", "--label", "c=", "--label", "d=3") < PAGE
    assert labels_of(member) == {"a": "1", "b": "2", "d": "3"} and archive.read("n") == night(1)


def test_equal_streams_with_other_labels_are_both_kept(archive):
    for rank in [0, 0, 1]:
        archive.pipe(night(1), "--name", "n", "--label", f"rank={rank}")
    assert [labels_of(archive.path / f"{n}.cudref")["rank"] for n in archive.names()] == ["0", "1"]


@pytest.mark.parametrize("labels", [
    ["plain"], ["=x"], ["a b=x"], ["k" * 65 + "=x"], ["k=" + "v" * 1025],
    [f"k{n}=v" for n in range(65)],
])
def test_a_bad_label_refuses_a_file_but_not_a_stream(archive, tmp_path, labels):
    options = [f"--label={label}" for label in labels]
    archive.add("n", night(1), *options, status=2)
    assert not archive.path.exists()
    result = run("pack", "--fallback", tmp_path / "kept", *options, "-", input=night(1), status=2)
    assert b"label" in result.stderr and unpacked(*(tmp_path / "kept").iterdir()) == night(1)


def test_reports_show_labels_as_text(sample, tmp_path):
    pack = tmp_path / "pack"
    run("pack", sample("scatter-run1"), "-o", pack, b"--label=test=<b>|\x1b[2J\n\xff",
        "--label=rank=3")
    (summary,) = lines("json", "--summary", pack)
    validate("summary", summary)
    assert summary["labels"] == {"rank": "3", "test": "<b>|\x1b[2J\n\ufffd"}
    assert lines("json", "--summary", sample("scatter-run1"))[0]["labels"] == {}
    assert b"test=<b>|\\x1b[2J\\x0a\\xff" in run("pack", "-l", pack, status=None).stdout
    assert b"test       <b>|\\x1b[2J\\x0a\\xff" in run("triage", pack, status=None).stdout
    markdown = run("triage", "--format", "markdown", pack, status=None).stdout
    assert b"rank       3" in markdown and b"\x1b" not in markdown
    assert b"<b>" not in markdown


def test_frozen_labels_open():
    path = TESTDATA / "frozen/labelled.cudpack"
    labels = {"host": "node7", "note": "größer", "rank": "3"}
    assert labels_of(path) == Reader(path).labels == labels
