"""cudcore-triage never calls a bad night quiet, and never a quiet one bad."""

import bz2
import gzip
import lzma
import os
import re
import struct
import subprocess

import pytest

from support.bundles import files_below, lz4, tar, zip_of
from support.dump_builder import build
from support.tools import CORPUS, SANITIZED, command, lines, run, validate

HOST_CORE = build()[:18] + struct.pack("<H", 62) + build()[20:]
COMPRESSORS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "lz4": lz4}
BUNDLERS = {"tar": tar, "zip": zip_of, "tar.gz": lambda members: gzip.compress(tar(members)),
            "tar.bz2": lambda members: bz2.compress(tar(members)),
            "tar.gz.xz": lambda members: lzma.compress(gzip.compress(tar(members)))}


def triage(*arguments, **options):
    entries = lines("triage", "--json", *arguments, **options)
    validate("triage", *entries)
    return entries


def totals(*arguments, **options):
    """How many dumps the report counts, and how many other files."""
    line = run("triage", *arguments, **options).stdout.decode().splitlines()[0]
    others = re.search(r"(\d+) other files? passed over", line)
    return int(line.split()[0]), int(others[1]) if others else 0


def fill(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)


@pytest.mark.parametrize("name", ["scatter-light", "hang-stuck"])
def test_a_cut_dump_is_known_only_while_it_has_its_whole_signature(sample, tmp_path, name):
    data = sample(name).read_bytes()
    (whole,) = triage(sample(name))
    (tmp_path / "night").mkdir()
    ends = [*range(100, len(data), len(data) // 40), len(data) - 100]
    fill(tmp_path / "night", {f"{end}": data[:end] for end in ends})
    (tmp_path / "known").write_bytes(run("triage", "--json", tmp_path / "night").stdout)
    entries = triage(tmp_path / "night", "--known", tmp_path / "known", status=1)
    assert {entry["new"] for entry in entries} == {True, False}
    for entry in entries:
        assert entry["new"] != entry["identified"] == (entry["signature"] == whole["signature"])


def test_a_fault_that_has_lost_its_cubin_is_never_known(sample, tmp_path):
    data = sample("scatter-light").read_bytes()
    fill(tmp_path, {"dump": data[:4] + data[4:-100].replace(b"\x7fELF", b"lost")})
    known = run("triage", "--json", tmp_path).stdout
    (entry,) = triage(tmp_path, "--known", "-", input=known, status=1)
    assert (entry["summary"]["kind"], entry["identified"]) == ("fault", False)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_dump_is_found_and_a_compressed_log_is_not(tmp_path, suffix):
    files = {"job.log": b"text\n", "core.1": HOST_CORE, "nothing": b""}
    fill(tmp_path, {f"{name}.{suffix}": COMPRESSORS[suffix](data) for name, data in files.items()})
    assert totals(tmp_path) == (0, 3)
    fill(tmp_path, {"crash": COMPRESSORS[suffix](build())})
    assert totals(tmp_path, "--known", os.devnull, status=1) == (1, 3)


@pytest.mark.parametrize("suffix", BUNDLERS)
def test_a_tar_or_zip_is_searched_like_a_folder(tmp_path, suffix):
    dumps = {"./rank 0/plain": build(), "größe.xz": lzma.compress(build()),
             "b.gz": gzip.compress(build()),
             "packed": run("pack", "-", "-o", "-", input=build()).stdout}
    others = {"job.log": b"text\n", "core": HOST_CORE, "__MACOSX/._a.nvcudmp": b"\0\5\26\7"}
    data = BUNDLERS[suffix]({**dumps, **others, "in.tgz": BUNDLERS["tar.gz"]({"deep": build()})})
    fill(tmp_path, {"ci": data})
    names = ["rank 0/plain", "größe.xz", "b.gz", "packed", "in.tgz/deep"]
    for operand, prefix in (".", "./ci"), ("ci", "ci"), ("-", "-"):
        (entry,) = triage(operand, cwd=tmp_path, input=data)
        assert entry["dumps"] == [f"{prefix}/{name}" for name in names]
    assert totals(tmp_path) == (5, 3)


@pytest.mark.parametrize("suffix", ["tar", "tar.gz", "zip"])
def test_a_cut_tar_or_zip_may_have_lost_a_dump(tmp_path, suffix):
    data = BUNDLERS[suffix]({"first": build(), "log": os.urandom(400_000), "last": build()})
    fill(tmp_path, {"ci": data[:300_000]})
    result = run("triage", tmp_path, status=2)
    assert result.stdout.startswith(b"1 dump,") and b"cut short" in result.stderr


def test_the_checksum_after_a_tar_counts(tmp_path):
    fill(tmp_path, {"ci": gzip.compress(tar({"dump": build()}) + bytes(200_000))[:-8] + bytes(8)})
    assert b"gzip stream is corrupt" in run("triage", tmp_path, status=2).stderr


def test_a_cut_or_corrupt_log_is_harmless(tmp_path):
    short, long = gzip.compress(b"text\n" * 50), gzip.compress(os.urandom(9999).hex().encode())
    fill(tmp_path, {"a.gz": short[:-4], "b.gz": short[:-8] + bytes(8), "c.gz": long[:5000]})
    assert totals(tmp_path) == (0, 3)


def test_a_split_folder_in_a_tar_must_be_extracted(sample, tmp_path):
    run("split", sample("scatter-light"), "-o", tmp_path / "in")
    result = run("triage", "-", input=tar(files_below(tmp_path)), status=2)
    assert result.stdout.startswith(b"0 dumps") and b"extract it" in result.stderr


def test_tars_inside_tars_have_a_limit(tmp_path):
    data = build()
    for depth in range(1, 6):
        data = tar({"in": data})
        result = run("triage", "-", input=data, status=0 if depth <= 4 else 2)
    assert b"nested too deeply" in result.stderr


def test_folders_inside_folders_have_a_limit(tmp_path):
    deepest = tmp_path.joinpath(*"a" * 128)
    deepest.mkdir(parents=True)
    fill(deepest, {"dump": build()})
    assert totals(tmp_path) == (1, 0)
    (deepest / "a").mkdir()
    assert b"nested too deeply" in run("triage", tmp_path, status=2).stderr


@pytest.mark.parametrize("contents", [b"", bytes(5000), b"<html>Not found</html>"],
                         ids=["empty", "zeros", "text"])
@pytest.mark.parametrize("name", ["cuda_coredump_host.1.2", "a.nvcudmp", "a.nvcudmp.zst",
                                  "a.cudref", "a.cudpack", "a.cudpack.gz", "a.nvcudmp.tar.xz"])
def test_what_is_named_like_a_dump_must_be_one(tmp_path, name, contents):
    fill(tmp_path, {name: contents, "ci.zip": zip_of({name: contents})})
    result = run("triage", tmp_path, "--known", os.devnull, status=2)
    assert b"2 unreadable" in result.stdout and f"ci.zip/{name}: ".encode() in result.stderr


def test_endless_compression_is_trouble(tmp_path):
    data = build()
    for _ in range(6):
        data = lzma.compress(gzip.compress(data))
    fill(tmp_path, {"artifact": data})
    assert b"compressed too many times" in run("triage", tmp_path, status=2).stderr


def test_a_broken_link_to_a_dump_is_trouble(tmp_path):
    (tmp_path / "a.nvcudmp").symlink_to("nowhere")
    assert b"leads to no file" in run("triage", tmp_path, status=2).stderr


def test_files_beside_a_dump_are_harmless(tmp_path):
    fill(tmp_path, {"cuda_coredump.log": b"", "cuda_coredump_host.1.2.buffers.jsonl": b"{}\n",
                    "model.pt": zip_of({"data/0": bytes(9999)})})
    os.mkfifo(tmp_path / "cuda_coredump_pipe")
    assert totals(tmp_path) == (0, 3)


def peak_memory(tmp_path, *arguments):
    subprocess.run(["time", "-f", "%M", "-o", tmp_path / "peak", *command("triage", *arguments)],
                   stdout=subprocess.DEVNULL, check=True)
    return int((tmp_path / "peak").read_text()) << 10


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")
def test_threads_do_not_multiply_the_memory_of_a_large_dump(tmp_path):
    sections = 8_000_000
    data = bytearray(build())
    (table,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<H", data, 60, 0)
    struct.pack_into("<Q", data, table + 32, sections)
    fill(tmp_path, {"dump": data})
    os.truncate(tmp_path / "dump", table + 64 * sections)
    one = peak_memory(tmp_path, tmp_path / "dump")
    assert peak_memory(tmp_path, "-T8", *[tmp_path / "dump"] * 8) < one + (32 << 20)


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")
def test_threads_do_not_multiply_a_long_window(tmp_path):
    data = subprocess.check_output(["zstd", "-q", "--long=26"], input=build() + bytes(64 << 20))
    fill(tmp_path, {"dump": data})
    assert peak_memory(tmp_path, "-T8", *[tmp_path / "dump"] * 8) < 100 << 20


@pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")
def test_many_dumps_on_many_threads_stay_within_the_bound(corpus, tmp_path):
    assert peak_memory(tmp_path, "-T64", *[CORPUS / "wild"] * 2) < 256 << 20
