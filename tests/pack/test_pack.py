"""Self-contained packs: the way there and back, streams, damage, and failures on the way."""

import filecmp
import gzip
import os
import re
import resource
import signal
import subprocess
from random import Random

import pytest

from support.dump_builder import TYPES, Section, assemble, build, build_sections, find, patch_header
from support.injection import each_failure
from support.memory_bound import run_within_bound
from support.pack_inputs import MIB, PAGE, dump_of, flipped, module, noise, numbers, unpacked, write
from support.pack_reader import Reader
from support.tools import CORPUS, SAMPLES, WHOLE_DUMPS, command, lines, run, sweep, validate


@pytest.fixture
def packed(tmp_path):
    """Packs bytes from a file, and checks the way back."""
    def pack(data, *options):
        run("pack", "-f", write(tmp_path / "dump", data), *options)
        assert unpacked(tmp_path / "dump.cudpack") == data
        return tmp_path / "dump.cudpack"
    return pack


def size(path):
    return path.stat().st_size


def zstd_size(data):
    return len(subprocess.run(["zstd", "-3"], input=data, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("name", sweep(SAMPLES, quick=4))
def test_samples_come_back_and_beat_zstd(sample, packed, name):
    data = sample(name).read_bytes()
    assert size(packed(data)) < zstd_size(data)


def odd_dumps():
    whole, sections = build(), build_sections()
    lanes, (regs, *_) = find(sections, "lntbl")[0], find(sections, "regs")
    many_strides = [Section("r", sections[regs].type, noise(4 * n, n)) for n in range(1, 300)]
    return {
        "gaps": assemble(sections, gap=b"gap"),
        "trailing bytes": whole + noise(100_000),
        "unknown section": assemble([*sections[:-1], Section("x" * 999, 77, b"?"), sections[-1]]),
        "more strides than groups": assemble([*sections[:-1], *many_strides, sections[-1]]),
        "odd regions": dump_of(noise(70_001), noise(5), b"", noise(PAGE), bytes(70_001)),
        "overlap": patch_header(whole, regs, offset=70),
        "a cubin over the header": patch_header(whole, 1, offset=0, type=TYPES["relfimg"]),
        "out of order": patch_header(whole, 1, offset=len(whole) - 200),
        "past the end": patch_header(whole, regs, size=2**64 - 1),
        "ragged": patch_header(whole, lanes, entsize=12),
        "wild header": patch_header(whole, regs, name=2**32 - 1, address=2**63, info=2**32 - 1),
        "no table": whole[:40] + bytes(8) + whole[48:],
    }


@pytest.mark.parametrize("name", odd_dumps())
def test_odd_layouts_come_back(packed, name):
    data = odd_dumps()[name]
    assert Reader(packed(data)).dump == data
    piped = run("pack", "-", "-o", "-", input=data).stdout
    assert unpacked("-", input=piped) == data


@pytest.mark.parametrize("length", [1, 63, 64, 65, 64 + PAGE, 64 + 2 * PAGE + 100, -1])
def test_a_cut_dump_is_kept_with_a_warning(tmp_path, length):
    data = dump_of(noise(2 * PAGE))[:length]
    for operand, options in (write(tmp_path / "cut", data), {}), ("-", {"input": data}):
        result = run("pack", operand, "-o", "-", **options)
        assert b"warning: truncated" in result.stderr
        assert unpacked("-", input=result.stdout) == data


def test_a_damaged_dump_is_kept_and_its_pack_is_intact(tmp_path):
    path = write(tmp_path / "bad", odd_dumps()["ragged"])
    assert b"warning: damaged" in run("pack", path).stderr
    assert b"intact" in run("pack", "-t", tmp_path / "bad.cudpack").stderr
    assert b"ragged" in run("pack", "-t", path, status=2).stderr


@pytest.mark.parametrize("kind, most", [
    ("bf16", 0.9), ("f16", 0.96), ("f32", 0.93), ("f64", 0.96), ("offsets", 0.5), ("pointers", 0.9),
])
def test_numbers_beat_zstd(packed, kind, most):
    data = dump_of(numbers(kind, MIB))
    assert size(packed(data)) < most * zstd_size(data)


def test_repeats_within_numbers_are_found(packed):
    assert size(packed(dump_of(numbers("bf16", 30_002) * 64))) < 50_000


def test_zeros_repeated_pages_and_twins_cost_next_to_nothing(packed):
    pages = [noise(PAGE, n) for n in range(64)]
    shuffled = b"".join(Random(0).sample(pages, len(pages)))
    data = dump_of(b"".join(pages), bytes(6 * MIB), shuffled, modules=(module(9 * MIB),))
    assert size(packed(data)) < 64 * PAGE + 9 * MIB + 40_000


def test_pages_from_many_frames_may_interleave(packed):
    first = noise(8 * MIB)
    pages = [first[at:at + PAGE] for at in range(0, len(first), PAGE)]
    assert size(packed(dump_of(first, b"".join(Random(0).sample(pages, 1024))))) < 8 * MIB + 20_000


def test_output_depends_on_no_number_of_threads(tmp_path):
    weights = numbers("bf16", 5 * MIB)
    data = dump_of(weights, weights[PAGE:], modules=(module(3 * MIB), module(9000, 1)), warps=20)
    path = write(tmp_path / "dump", data)
    packs = {run("pack", path, "-o", "-", "-T", threads).stdout for threads in (1, 2, 7)}
    assert len(packs) == 1
    assert unpacked(write(tmp_path / "pack", packs.pop()), "-T", 7) == data


def test_levels(sample, packed):
    data = sample("calls-debug").read_bytes()
    assert size(packed(data, "-1")) > size(packed(data, "-19"))
    for level in "-0", "-20":
        assert b"levels run" in run("pack", level, "x", status=2).stderr


def test_a_long_list_of_operations_takes_several_segments(packed):
    code = module(4 * MIB)
    edited = bytearray(code.unrelocated)
    edited[1000:4 * MIB:64] = noise(len(edited[1000:4 * MIB:64]), 1)
    edited[MIB:MIB + 50_000] = noise(50_000, 2)
    code.relocated = bytes(edited)
    assert Reader(packed(dump_of(modules=(code,)))).segment_count > 1


def test_unpacked_files_are_sparse_and_private(tmp_path):
    data = dump_of(bytes(16 * MIB))
    write(tmp_path / "dump", data).chmod(0o600)
    run("pack", "--rm", tmp_path / "dump")
    assert os.listdir(tmp_path) == ["dump.cudpack"]
    run("pack", "-d", "--rm", tmp_path / "dump.cudpack")
    assert os.listdir(tmp_path) == ["dump"] and (tmp_path / "dump").read_bytes() == data
    status = (tmp_path / "dump").stat()
    assert status.st_blocks * 512 < MIB and status.st_mode & 0o777 == 0o600


def test_a_reader_touches_only_the_frames_that_it_needs(packed):
    path = packed(dump_of(noise(6 * MIB)))
    rows = run("json", "--table", "lanes", path).stdout
    write(path, flipped(path.read_bytes(), 3 * MIB))
    assert run("json", "--table", "lanes", path).stdout == rows
    assert b"checksum mismatch" in run("pack", "-t", path, status=2).stderr


def test_every_change_to_a_pack_is_detected(packed, tmp_path):
    good = packed(dump_of(noise(200) + bytes(PAGE - 200), modules=(module(200),))).read_bytes()
    changed = [flipped(good, at) for at in range(len(good))]
    changed += [good[:at] for at in range(0, len(good), 97)] + [good + b"\0", good + good]
    names = [write(tmp_path / str(n), data).name for n, data in enumerate(changed)]
    messages = run("pack", "-t", *names, cwd=tmp_path, status=2).stderr.decode().splitlines()
    assert [line.split(": ")[1] for line in messages if "warning" not in line] == names
    run("pack", "-d", names[20], "-o", "back", cwd=tmp_path, status=2)
    assert not (tmp_path / "back").exists()


def test_a_later_version_says_so(packed):
    good = packed(build()).read_bytes()
    assert b"later cudcore" in run("json", "-", input=good[:8] + b"\3" + good[9:], status=2).stderr


def test_a_file_is_replaced_only_by_force_and_one_bad_operand_stops_no_other(tmp_path):
    for name in "ab":
        write(tmp_path / name, build())
    write(tmp_path / "a.cudpack", b"mine")
    assert b"use -f" in run("pack", "a", "missing", "b", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "a.cudpack").read_bytes() == b"mine"
    run("pack", "-f", "a", cwd=tmp_path)
    assert unpacked(tmp_path / "a.cudpack") == unpacked(tmp_path / "b.cudpack") == build()


@pytest.mark.parametrize("words", [
    ["-d", "-t", "x"], ["-d", "--archive", "a", "x"], ["x", "y", "-o", "z"], ["--name", "n", "x"],
    ["--archive", "a", "--name", "n", "x", "y"], ["--archive", "a", "-o", "z", "x"], ["--gc"],
    ["-t", "--rm", "x"], ["--json", "x"],
])
def test_options_that_do_not_go_together(tmp_path, words):
    assert b"--help" in run("pack", *words, cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)


def test_rm_spares_what_it_could_not_read_back(tmp_path):
    write(tmp_path / "dump", build())
    write(tmp_path / "cut.gz", gzip.compress(build())[:-20])
    (tmp_path / "link").symlink_to("dump")
    run("split", "dump", "-o", "folder", cwd=tmp_path)
    for name, *options in [["dump", "-o", "-"], ["dump", "-o", "/dev/null"], ["cut.gz"], ["link"],
                           ["dump", "-fo", "dump"], ["folder"]]:
        run("pack", "--rm", name, *options, cwd=tmp_path, status=2)
        assert (tmp_path / name).exists()
    assert (tmp_path / "dump").read_bytes() == build()


def test_a_changed_split_folder_is_not_packed(tmp_path):
    run("split", "-", "-o", tmp_path / "folder", input=dump_of(noise(PAGE)))
    run("pack", f"{tmp_path}/folder/")
    assert unpacked(tmp_path / "folder.cudpack") == dump_of(noise(PAGE))
    write(tmp_path / "folder/global/0.bin", noise(PAGE, 1))
    assert b"checksum mismatch" in run("pack", "-f", tmp_path / "folder", status=2).stderr


def test_list(packed, tmp_path):
    path = packed(build())
    rows = lines("pack", "-l", "--json", path, "-", input=gzip.compress(build()))
    validate("pack-list", *rows)
    assert [(row["form"], row["size"], row["file_size"]) for row in rows] == [
        ("pack", len(build()), size(path)), ("gzip", len(build()), None)]
    assert re.search(rb"kB +\d+ B +[\d.]+%  pack +/.*cudpack\n$", run("pack", "-l", path).stdout)


def test_a_stream_is_never_refused(tmp_path):
    assert b"not a CUDA core dump" in run("pack", "-", input=b"words", cwd=tmp_path).stderr
    (default,) = tmp_path.iterdir()
    assert re.fullmatch(r".+\.\d+\.\d{10}\.cudpack", default.name) and unpacked(default) == b"words"
    for number in 1, 2:
        result = run("pack", "-", "-o", default, input=build())
        assert f"kept as {default}.{number}".encode() in result.stderr
        assert unpacked(f"{default}.{number}") == build()
    assert b"it is empty" in run("pack", "-", "-o", "-", input=b"", status=2).stderr


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_memory_needs_no_scratch_space(packed):
    data = dump_of(numbers("bf16", 5 * MIB), bytes(8 * MIB), modules=(module(50_000),), warps=9)
    result = run("pack", "-", "-o", "-", input=data, preexec_fn=limit_files_to(300_000))
    assert not result.stderr and unpacked("-", input=result.stdout) == data
    assert len(result.stdout) < 1.001 * size(packed(data))


@pytest.mark.parametrize("options", [
    {"env": {**os.environ, "TMPDIR": "/nonexistent"}}, {"preexec_fn": limit_files_to(3 * MIB)},
])
def test_a_stream_outlives_its_scratch_space(options):
    data = dump_of(noise(PAGE), modules=(module(3 * MIB),))
    result = run("pack", "-", "-o", "-", input=data, **options)
    assert b"scratch space" in result.stderr and unpacked("-", input=result.stdout) == data


def signalled_packer(output, data, number, disposition):
    packer = subprocess.Popen(command("pack", "-", "-o", output), stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE,
                              preexec_fn=lambda: signal.signal(number, disposition))
    packer.stdin.write(data)  # more than a pipe holds, so the packer is under way
    packer.stdin.flush()
    packer.send_signal(number)
    return packer


@pytest.mark.parametrize("number, length", [(signal.SIGTERM, 2 * MIB), (signal.SIGHUP, -1000)])
def test_a_signal_keeps_what_arrived(tmp_path, number, length):
    data = dump_of(noise(3 * MIB), warps=4)[:length]
    with signalled_packer(tmp_path / "pack", data, number, signal.SIG_DFL) as packer:
        assert b"a signal ended" in packer.stderr.read() and packer.wait() == 0
    assert unpacked(tmp_path / "pack") == data


def test_under_nohup_a_hangup_ends_nothing(tmp_path):
    data = dump_of(noise(3 * MIB), warps=4)
    with signalled_packer(tmp_path / "pack", data[:-1000], signal.SIGHUP, signal.SIG_IGN) as packer:
        assert packer.communicate(data[-1000:]) == (None, b"") and packer.returncode == 0
    assert unpacked(tmp_path / "pack") == data


@pytest.mark.parametrize("mode", ["write", "kill"])
@pytest.mark.parametrize("way", ["pack", "unpack"])
def test_rm_loses_nothing_whatever_step_goes_wrong(tmp_path, mode, way):
    data = dump_of(noise(PAGE), bytes(3 * PAGE), modules=(module(5000),))
    given = data if way == "pack" else run("pack", "-", "-o", "-", input=data).stdout
    source, result = write(tmp_path / "in", given), tmp_path / "out"
    words = ["--rm", source, "-o", result, *(["-d"] if way == "unpack" else [])]
    for outcome in each_failure(mode, "pack", *words):
        assert not result.exists() or unpacked(result) == data
        assert result.exists() if outcome.returncode == 0 else source.read_bytes() == given
        assert mode == "kill" or outcome.returncode == 0 or b"No space" in outcome.stderr
        result.unlink(missing_ok=True)
        write(source, given)
    assert unpacked(result) == data and not source.exists()


@pytest.mark.parametrize("name", [*WHOLE_DUMPS, "busy-killed"])
def test_the_corpus_comes_back_within_the_memory_bound(corpus, tmp_path, name):
    run_within_bound(tmp_path, "pack", "-T", 64, corpus(name), "-o", tmp_path / "pack")
    run_within_bound(tmp_path, "pack", "-T", 64, "-d", tmp_path / "pack", "-o", tmp_path / "back")
    assert filecmp.cmp(tmp_path / "back", corpus(name), shallow=False)
    (tmp_path / "back").unlink()


@pytest.mark.needs("corpus")
def test_repacking_on_many_threads_stays_within_the_memory_bound(tmp_path):
    members = sorted(CORPUS.glob("wild/graph-freed*.cudref"))
    run_within_bound(tmp_path, "pack", "-T", 64, "--archive", tmp_path / "archive", *members)
    run_within_bound(tmp_path, "pack", "-T", 64, "-t", tmp_path / "archive")


@pytest.mark.parametrize("name, most", [
    ("busy-light", 0.03), ("torch-night1", 0.55), ("torch-light", 0.62),
])
def test_sizes_on_the_corpus(corpus, name, most):
    theirs = subprocess.check_output(["zstd", "-3", "-c", corpus(name)])
    assert len(run("pack", corpus(name), "-o", "-").stdout) <= most * len(theirs)


def test_a_stream_goes_into_the_folder_that_output_names(sample, tmp_path):
    data = sample("scatter-light").read_bytes()
    result = run("pack", "-", "-o", tmp_path, input=data)
    (kept,) = tmp_path.glob("*.cudpack")
    assert kept.name.encode() in result.stderr and unpacked(kept) == data
