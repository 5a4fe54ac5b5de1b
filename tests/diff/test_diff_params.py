"""Which changes of parameters and of code cudcore-diff shows, and what it says it left out."""

import struct

import pytest

from support.cubins import cubin
from support.diff_inputs import BASE, diff, edited, kernels, launched, poke, text, written
from support.dump_builder import Device, Module, Region, build, context_handle, find
from support.injection import each_failure, startup_allocations
from support.pages import page_of
from support.tools import WILD, run, sweep, table

ARCHITECTURES = [(9, 0), (8, 0), (12, 0)]


def layout(rank):
    return struct.pack("<25I", rank, *[7] * 24)


TENSORS = struct.pack("<8i16B", *[9] * 8, 2, 5, *[0] * 14)
READS = {
    "padded": (struct.pack("<B7xqii", 1, 4, 32, 0), [0, *range(8, 20)]),
    "masked": (struct.pack("<B7xqii", 1, 4, 32, 0), [0, *range(8, 16)]),
    "copied": (bytes(24), range(20)),
    "weighted": (bytes(24), range(24)),
    "unrolled": (layout(2), [*range(12), *range(52, 60)]),
    "looped": (layout(3), [*range(16), *range(52, 64)]),
    "by_block": (TENSORS, [*range(8, 12), *range(20, 24), 32, 33]),
    "by_block_copied": (TENSORS, range(48)),
    "by_memory": (TENSORS, range(48)),
    "escaping": (TENSORS, range(48)),
    "printing": (b"the index is bad".ljust(64, b"\0"), range(17)),
    "halves": (struct.pack("<II", 1, 2), range(4)),
}


@pytest.mark.parametrize("arch", sweep(ARCHITECTURES, quick=1))
@pytest.mark.parametrize("kernel", READS)
def test_only_bytes_that_the_kernel_can_read_count(tmp_path, kernel, arch):
    param, read = READS[kernel]

    def differs(places):
        changed = bytes(byte ^ (n in places) for n, byte in enumerate(param))
        pair = written(tmp_path, launched(kernel, param, arch), launched(kernel, changed, arch))
        return run("diff", "-q", *pair, status=None).returncode == 1

    unread = set(range(len(param))) - set(read)
    if kernel == "halves" and arch < (10, 0):
        unread = set()  # an undecoded instruction may read two words
    assert not differs(unread)
    assert all(differs({n}) for n in read if n % 4 == 0 or n == read[-1])


def test_a_slot_counts_if_either_launch_reads_it(tmp_path):
    a, b = written(tmp_path, launched("unrolled", layout(1)),
                   launched("unrolled", struct.pack("<25I", 2, 7, 8, *[7] * 10, 7, 7, 9, *[7] * 9)))
    assert [(line["item"], line["noise"]) for line in diff(a, b, "--all")
            if line["aspect"] == "params"] == [
        ("param:1, word at 0", None), ("param:1, word at 8", None),
        ("param:1, word at 56", "unread")]


def test_all_bytes_count_where_the_instructions_are_not_known(tmp_path):
    def dump(spare):
        def make_it_sm_60(sections):
            poke(sections[find(sections, "devtbl")[0]], 56, struct.pack("<II", 6, 0))

        return edited(launched("padded", struct.pack("<16xii", 1, spare)), make_it_sm_60)

    assert [line["item"] for line in diff(*written(tmp_path, dump(1), dump(2)))
            if line["aspect"] == "params"] == ["param:1, word at 16"]


@pytest.mark.parametrize("a, b, status", [
    (0x7FFD12345678, 0x7FFEABCDEF10, 0),
    (context_handle(0, 0) + 0x345678, context_handle(0, 0) + 0x987650, 0),
    (0x5600 << 32 | 1 << 25, 0x5600 << 32 | 1 << 26, 1),  # two sizes, the second of them 22016
    (1 << 33, 1 << 34, 1)])
def test_host_addresses_are_noise_and_sizes_are_not(tmp_path, a, b, status):
    dumps = [launched("padded", struct.pack("<8xQii", stride, 1, 0)) for stride in (a, b)]
    run("diff", *written(tmp_path, *dumps), status=status)


@pytest.mark.parametrize("pointer", [0x302000000, BASE + (1 << 30)])
def test_memory_that_neither_dump_holds_is_not_called_the_same(tmp_path, pointer):
    def dump(pointer):
        return launched("halves", bytes(8), pointer=pointer, regions=[Region(BASE, b"held")])

    held, absent = written(tmp_path, dump(BASE), dump(pointer))
    assert text(held, held, status=0).endswith("result   same\n")
    (line,) = diff(absent, absent, status=0)
    assert (line["aspect"], line["item"]) == ("not_compared", "memory")
    assert "what param:0 points to is not in A" in line["reason"]
    assert text(absent, absent, status=0).endswith("; not compared: part of memory\n")
    assert "<li>not compared: part of memory</li>" in page_of("diff", absent, absent)


def test_what_a_cut_dump_has_lost_is_neither_the_same_nor_different(sample, tmp_path):
    whole = sample("scatter-run1")
    (cut,) = written(tmp_path, whole.read_bytes()[:100_000])
    found = diff(cut, whole, status=2)
    assert {line["aspect"] for line in found} == {"not_compared"}
    assert [line["item"] for line in found] == [
        "crash", "device", "launch", "params", "modules", "memory"]
    assert "same:" not in text(whole, cut, status=2)


def test_changed_instructions_show_without_the_unrelocated_cubin(sample, tmp_path):
    def change_an_instruction(sections):
        (image,) = (sections[n] for n in find(sections, "relfimg"))
        table, count = struct.unpack_from("<Q12xH", image.data, 40)
        headers = struct.iter_unpack("<8x3Q32x", image.data[table:table + 64 * count])
        start = next(offset for flags, address, offset in headers if flags & 4 and address)
        poke(image, start + 0x24, bytes([image.data[start + 0x24] ^ 1]))

    a = sample("scatter-light")
    (b,) = written(tmp_path, edited(a.read_bytes(), change_an_instruction))
    assert [line["item"] for line in diff(a, b) if line["aspect"] == "modules"] == [
        "code of scatter (running)", "module", "module"]
    run("strip", b, "--share", "-o", tmp_path / "shared")
    assert "code of scatter (running): " in text(a, tmp_path / "shared")


def test_relocated_addresses_in_code_are_no_change(tmp_path):
    code = cubin("kernels-debug")
    name = next(name for name in code.names if name.startswith(".rela.text.") and code.extent(name))
    (offset,) = struct.unpack_from("<Q", code.image, code.extent(name).start)

    def dump(at):
        image = bytearray(code.image)
        if at is not None:
            image[code.extent(name[5:]).start + offset + at] ^= 0x10
        return build([Device(contexts=[[Module(bytes(image))]])], flags=0x2F)

    a, address, opcode = written(tmp_path, dump(None), dump(5), dump(0))
    run("diff", a, address)
    assert "modules  code of " in text(a, opcode)


@pytest.mark.slow
def test_a_failed_allocation_never_changes_the_verdict(tmp_path):
    def other_code(sections):
        image = sections[find(sections, "relfimg")[0]]
        poke(image, kernels((9, 0)).extent(".text.padded").start, b"\0")

    changed = launched("by_block", b"\1" + TENSORS[1:])
    pair = written(tmp_path, launched("by_block", TENSORS), edited(changed, other_code))
    expected = text(*pair)
    assert "params   same" in expected and "code of padded: " in expected
    for result in each_failure("alloc", "diff", *pair, first=startup_allocations(), step=11):
        assert result.stdout.decode() == expected or b"memory" in result.stderr


@pytest.mark.needs("corpus")
@pytest.mark.parametrize("name", [
    "adam-freed", "cutlass-tma", "flash-short", "host-pointer", "index-assert", "matmul-freed",
    "sampling-assert", "sparse-index", "storage-resized", "sum-short"])
def test_reruns_of_other_peoples_kernels_are_the_same(name):
    found = diff(WILD / f"{name}.cudref", WILD / f"{name}.light.cudref", status=0)
    assert [line["item"] for line in found] == ["memory"]


@pytest.mark.needs("corpus")
@pytest.mark.parametrize("name, offset", [
    ("flash-short", 56), ("flash-short", 180), ("sum-short", 12), ("cutlass-tma", 416),
    ("storage-resized", 1024)])
def test_a_changed_size_or_stride_in_their_structs_shows(tmp_path, name, offset):
    def change(sections):
        param = sections[find(sections, "param")[0]]
        at = offset + table("params", WILD / f"{name}.cudref")[0]["offset"]
        poke(param, at, bytes([param.data[at] ^ 2]))

    stripped = run("strip", WILD / f"{name}.light.cudref", "--drop", "idle-modules", "-o", "-")
    (changed,) = written(tmp_path, edited(stripped.stdout, change))
    assert [line["item"] for line in diff(WILD / f"{name}.cudref", changed)
            if line["aspect"] == "params"] == [f"param:0, word at {offset // 8 * 8}"]


@pytest.mark.needs("corpus")
def test_tensors_in_expandable_segments_are_not_called_the_same():
    dump = WILD / "expandable.cudref"
    assert [line["item"] for line in diff(dump, dump, status=0)] == ["memory"]
