"""A dump from a pipe is the only copy: whatever fails, its bytes are kept somewhere."""

import os
import resource
import struct
import subprocess

import pytest

from support.archives import Archive, night
from support.dump_builder import Section, assemble, build_sections
from support.injection import each_failure, startup_allocations
from support.pack_inputs import MIB, PAGE, dump_of, module, noise, unpacked, write
from support.pack_reader import Cursor, checksum
from support.tools import SANITIZED, run, sweep

SMALL = night(2)
# A run makes hundreds of allocations. A thorough one fails each.
ALLOCATION_STEP = 1 if os.environ.get("CUDCORE_THOROUGH") else 5


@pytest.fixture(scope="module")
def large():
    """Several jobs of memory, zeros, repeats, and edits enough for several segments."""
    code = module(3 * MIB)
    edited = bytearray(code.unrelocated)
    edited[1000:3 * MIB:48] = noise(len(edited[1000:3 * MIB:48]), 1)
    code.relocated = bytes(edited)
    weights = noise(3 * MIB, 2)
    return dump_of(noise(8 * PAGE), weights, bytes(MIB), weights, noise(2 * MIB, 3),
                   modules=(code,), warps=300)


class Node:
    """A target and a $TMPDIR, as a test machine has them."""

    def __init__(self, folder):
        self.target, self.tmp = folder / "target", folder / "tmp"
        self.archive = Archive(self.target)
        self.env = {**os.environ, "TMPDIR": str(self.tmp), "INJECT_FILE": str(self.target)}
        self.target.mkdir()
        self.tmp.mkdir()
        self.archive.add("old", night(1))
        self.archive.inbox.unlink()
        self.before = set(self.files())

    def words(self, way):
        return {"archive": ["--archive", self.archive.path, "--name", "new", "-"],
                "pack": ["-", "-o", self.target / "new.cudpack"]}[way]

    def files(self):
        return [path for path in self.target.parent.rglob("*") if path.is_file()]

    def take(self, data, result):
        """Checks that the dump is whole, and that a warning names it unless it is at the target."""
        made = set(self.files()) - self.before
        dumps = [path for path in made if path.suffix in (".cudpack", ".cudref", ".nvcudmp")]
        assert dumps and all(unpacked(path) == data for path in dumps), result.stderr
        elsewhere = [path for path in dumps if self.target not in path.parents]
        assert all(b"kept as " + bytes(path) in result.stderr for path in elsewhere)
        for path in made:
            path.unlink()
        return elsewhere


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@pytest.mark.parametrize("mode", [pytest.param("alloc", marks=pytest.mark.slow), "write", "open"])
@pytest.mark.parametrize("way", ["archive", "pack"])
def test_a_stream_survives_any_one_failure(node, way, mode):
    first, step = (startup_allocations(), ALLOCATION_STEP) if mode == "alloc" else (1, 1)
    for result in each_failure(mode, "pack", *node.words(way), "-T1", input=SMALL, env=node.env,
                               first=first, step=step):
        node.take(SMALL, result)


def test_a_stream_survives_a_failure_at_startup(node):
    for result in each_failure("alloc", "pack", *node.words("pack"), input=SMALL, env=node.env,
                               step=97):
        node.take(SMALL, result)


@pytest.mark.slow
@pytest.mark.parametrize("mode, step", [
    ("full", 3), ("alloc", 13 * ALLOCATION_STEP), ("thread", 2),
])
@pytest.mark.parametrize("way", ["archive", "pack"])
def test_a_stream_survives_a_failure_midway(node, large, way, mode, step):
    first = startup_allocations() if mode == "alloc" else 1
    for result in each_failure(mode, "pack", *node.words(way), "-T3", input=large, env=node.env,
                               first=first, step=step):
        assert bool(node.take(large, result)) == (mode == "full") or mode == "alloc"
        assert result.returncode == 0 or mode == "alloc"


def test_the_fallback_is_made_and_tmpdir_stands_in_for_a_bad_one(node, tmp_path):
    words = ["--archive", write(tmp_path / "file", b"") / "archive", "-"]
    for fallback, used in (tmp_path / "a/b", tmp_path / "a/b"), (tmp_path / "file", node.tmp):
        write(tmp_path / "file", b"")
        result = run("pack", *words, "--fallback", fallback, input=SMALL, env=node.env)
        assert [path.parent for path in node.take(SMALL, result)] == [used]


def test_a_dump_that_is_lost_is_called_lost(tmp_path):
    bad = write(tmp_path / "file", b"")
    result = run("pack", "-", "-o", "/dev/full", input=SMALL, env={"TMPDIR": str(bad)}, status=2)
    assert b"the dump is lost" in result.stderr and b"No space" in result.stderr


def test_a_file_does_not_go_to_the_fallback(node):
    run("pack", write(node.target / "dump", SMALL), "-o", "/dev/full", env=node.env, status=2)
    assert not os.listdir(node.tmp)


def test_a_reader_of_standard_output_may_go_away(node, large):
    reader = subprocess.Popen(["head", "-c", str(3 * MIB)], stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL)
    with reader:
        result = run("pack", "-", "-o", "-", input=large, stdout=reader.stdin, env=node.env)
    assert b"Broken pipe" in result.stderr and node.take(large, result)


@pytest.mark.parametrize("how", ["closed", "unread"])
def test_standard_error_may_be_gone(node, how):
    def spoil():
        reading, writing = os.pipe()
        os.dup2(writing, 2) if how == "unread" else os.close(2)
        os.close(reading)

    (node.archive.path / "store/id").unlink()  # so that there is a warning at the start
    node.take(SMALL, run("pack", *node.words("archive"), input=SMALL, preexec_fn=spoil))


@pytest.mark.parametrize("words", [
    ["--bogus"], ["-T", "many"], ["-20"], ["--layout", "/nonexistent"], ["--name", "n"],
])
def test_a_mistake_in_the_command_line_loses_no_dump(node, words):
    result = run("pack", *words, *node.words("pack"), input=SMALL, env=node.env, status=2)
    assert node.take(SMALL, result)


def test_a_mistake_in_another_mode_saves_nothing(node):
    run("pack", "-t", "--rm", "-", input=SMALL, env=node.env, status=2)
    run("pack", "--bogus", "file", "-o", "-", input=SMALL, env=node.env, status=2)
    assert not os.listdir(node.tmp)


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the sanitizers reserve terabytes")
@pytest.mark.parametrize("mebibytes", [128, 48])
def test_little_address_space(node, mebibytes):
    data = dump_of(*(noise(4 * MIB, seed) for seed in range(12)))
    result = run("pack", *node.words("archive"), "-T16", input=data, env=node.env,
                 preexec_fn=limit(resource.RLIMIT_AS, mebibytes * MIB))
    assert not node.take(data, result) or mebibytes < 128


@pytest.mark.skipif(SANITIZED, reason="the sanitizers reserve terabytes")
def test_many_threads_fit_a_real_dump_into_half_a_gibibyte(node, corpus):
    data = corpus("torch-night1").read_bytes()
    result = run("pack", *node.words("archive"), "-T16", input=data, env=node.env,
                 preexec_fn=limit(resource.RLIMIT_AS, 512 * MIB))
    assert not node.take(data, result)


@pytest.mark.parametrize("descriptors", sweep([7, 8, 10, 13, 32], quick=2))
@pytest.mark.parametrize("way", ["archive", "pack"])
def test_few_descriptors(node, large, way, descriptors):
    node.take(large, run("pack", *node.words(way), input=large, env=node.env,
                         preexec_fn=limit(resource.RLIMIT_NOFILE, descriptors)))


@pytest.fixture(scope="module")
def many_sections():
    """A cut dump with more section headers than salvage keeps in memory."""
    sections = build_sections()
    filler = [Section("x", 77)] * 140_000
    return assemble([*sections[:-1], *filler, sections[-1]])[:-100]


def test_salvage_does_without_a_scratch_file(node, many_sections):
    result = run("pack", *node.words("pack"), input=many_sections, env=node.env,
                 preexec_fn=limit(resource.RLIMIT_NOFILE, 7))
    assert not node.take(many_sections, result)
    path, bad = write(node.target / "cut", many_sections), {"TMPDIR": "/nonexistent"}
    assert b"less tightly" not in run("pack", path, env=bad).stderr
    assert unpacked(node.target / "cut.cudpack") == many_sections
    words = ["json", "--table", "lanes", path]
    assert run(*words, env=bad, status=None).stdout == run(*words, status=None).stdout != b""


def with_unknown_codec(path):
    """A store file whose one frame names a codec of the future, with every checksum right."""
    whole = path.read_bytes()
    index_at, = struct.unpack("<Q24x", whole[-32:])
    index = Cursor(whole[index_at + 1:-32])
    catalog = index.part()
    pointer = Cursor(catalog)
    _, offset, stored_size, _ = (pointer.varint() for _ in range(4))
    frame = b"\xee" + whole[offset + 1:offset + stored_size]
    catalog = catalog.replace(pointer.take(8), checksum(frame))
    assert offset == 12 and len(catalog) < 128
    stored = struct.pack("<BBI", 0, len(catalog), len(catalog)) + catalog
    trailer = struct.pack("<QII", index_at, len(stored), len(catalog)) + checksum(stored)
    return (whole[:offset] + frame + whole[offset + stored_size:index_at] + stored + trailer
            + checksum(whole[:12] + trailer))


def test_a_base_module_that_will_not_decode_is_done_without(node):
    (code,) = node.archive.store_files("code")
    write(code, with_unknown_codec(code))
    node.archive.drop_parity()
    (node.archive.path / "old.cudref").unlink()
    run("pack", "-t", node.archive.path)  # which checks the checksums, and decodes nothing
    result = run("pack", *node.words("archive"), input=SMALL, env=node.env)
    assert not node.take(SMALL, result)
