"""cudcore-mem."""

import io
import json
import struct

import numpy as np
import pytest

from support.dump_builder import Block, Device, Lane, Region, Warp, build
from support.tools import lines, run, table, validate

BASE = 0x7F5000000000
NUMPY_TYPES = [f"{kind}{bits}" for kind in "ui" for bits in (8, 16, 32, 64)] + ["f16", "f32", "f64"]


@pytest.fixture
def holding(tmp_path):
    """A dump with adjoining regions from BASE on."""

    def make(*pieces):
        starts = np.cumsum([BASE, *map(len, pieces)])
        regions = [Region(int(at), data, managed=n == 1)
                   for n, (at, data) in enumerate(zip(starts, pieces))]
        path = tmp_path / "dump"
        path.write_bytes(build(regions=regions[::-1]))
        return path

    return make


def read(dump, location, kind, *more):
    (values,) = lines("mem", dump, location, "--type", kind, "--format", "json", *more)
    return values


def load(dump, location, kind, *more):
    result = run("mem", dump, location, "--type", kind, "--format", "npy", *more)
    return np.load(io.BytesIO(result.stdout))


def where(dump, location, status=0):
    (answer,) = lines("mem", dump, location, "--where", "--format", "json", status=status)
    validate("mem-where", answer)
    return answer


def stats(dump, kind):
    (answer,) = lines("mem", dump, BASE, "--type", kind, "--stats", "--format", "json")
    validate("mem-stats", answer)
    return answer


def decode(bits, exponent_bits, fraction_bits):
    """A small float's value, from the definition of its format."""
    top, one = 2**exponent_bits - 1, 2**fraction_bits
    sign, exponent, fraction = (-1) ** (bits // one > top), bits // one & top, bits % one
    if exponent == top and (exponent_bits != 4 or fraction == one - 1):
        return np.nan if fraction else sign * np.inf
    return sign * 2.0 ** (max(exponent, 1) - top // 2) * (fraction / one + (exponent > 0))


def assert_same_floats(found, expected):
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


@pytest.mark.parametrize("kind, exponent_bits, fraction_bits, largest", [
    ("f16", 5, 10, 65504), ("bf16", 8, 7, 255 * 2.0**120),
    ("e4m3", 4, 3, 448), ("e5m2", 5, 2, 57344),
])
def test_every_small_float(holding, kind, exponent_bits, fraction_bits, largest):
    count = 2 ** (1 + exponent_bits + fraction_bits)
    dump = holding(np.arange(count, dtype="<u2" if count > 256 else "u1").tobytes())
    expected = np.array([decode(bits, exponent_bits, fraction_bits) for bits in range(count)])
    options = dump, BASE, "--type", kind, "--count", count

    as_json = json.loads(run("mem", *options, "--format", "json").stdout, parse_int=float)
    assert_same_floats(np.array([float(value) for value in as_json]), expected)
    words = [float(word) for word in run("mem", *options).stdout.split() if word[-1:] != b":"]
    assert_same_floats(np.array(words, dtype="f4"), expected)
    array = load(dump, BASE, kind)
    assert array.dtype == ("f2" if kind == "f16" else "f4")
    assert_same_floats(array, expected)
    found = stats(dump, kind)
    assert (found["min"], found["max"], found["zeros"]) == (-largest, largest, 2)
    assert found["nans"] == np.isnan(expected).sum()
    assert found["infinities"] == np.isinf(expected).sum()


@pytest.mark.parametrize("kind", NUMPY_TYPES)
def test_types_agree_with_numpy(holding, kind):
    data = np.random.default_rng(1).bytes(1200)
    expected = np.frombuffer(data, f"<{kind[0]}{int(kind[1:]) // 8}")
    dump = holding(data)
    values = read(dump, BASE, kind, "--count", len(expected))
    validate("mem", values)
    np.testing.assert_array_equal(np.array(values, dtype=object).astype(expected.dtype), expected)
    array = load(dump, BASE, kind, "--shape", "2,3,5")
    assert (array.dtype, array.shape) == (expected.dtype, (2, 3, 5))
    assert data.startswith(array.tobytes())
    finite, found = expected[np.isfinite(expected)], stats(dump, kind)
    assert [expected.dtype.type(found[key]) for key in ("min", "max")] == [min(finite), max(finite)]
    assert found["mean"] == pytest.approx(float(finite.astype(np.longdouble).mean()))
    assert [found["min_at"], found["max_at"]] == [
        [np.argmax(expected == extreme)] for extreme in (min(finite), max(finite))]


@pytest.mark.parametrize("kind", NUMPY_TYPES)
def test_stats_of_the_largest_values(holding, kind):
    dtype = np.dtype(f"<{kind[0]}{int(kind[1:]) // 8}")
    limits = (np.finfo if kind[0] == "f" else np.iinfo)(dtype)
    for value in limits.min, limits.max:
        found = stats(holding(np.full(700, value, dtype).tobytes()), kind)
        assert dtype.type(found["min"]) == dtype.type(found["max"]) == value
        assert found["min_at"] == found["max_at"] == [0]
        assert found["mean"] == pytest.approx(float(value))


def test_stats_of_nothing_finite(holding):
    found = stats(holding(struct.pack("<3f", np.nan, np.inf, -np.inf)), "f32")
    assert found == {"type": "f32", "count": 3, "min": None, "max": None, "mean": None,
                     "zeros": 0, "nans": 1, "infinities": 2,
                     "first_nan": [0], "first_infinity": [1], "min_at": None, "max_at": None}


def test_stats_as_text(holding):
    dump = holding(struct.pack("<4i", -3, 0, 0, 9))
    text = run("mem", dump, BASE, "-t", "i32", "--stats").stdout.decode()
    expected = ("type i32 count 4 min -3 max 9 mean 1.5 zeros 2 nans 0 infinities 0 "
                "min_at [0] max_at [3]")
    assert text.split() == expected.split()


@pytest.mark.parametrize("threads", [1, 4])
def test_long_read_across_regions_that_split_elements(holding, threads):
    expected = np.arange(400_000, dtype="<u4")
    data = expected.tobytes()
    dump = holding(data[:7], data[7:600_001], data[600_001:])
    options = "--count", len(expected), "-T", threads
    assert read(dump, BASE, "u32", *options) == expected.tolist()
    np.testing.assert_array_equal(load(dump, BASE, "u32", *options), expected)
    assert where(dump, BASE + 7)["address_space"] == "managed"


def test_text(holding):
    dump = holding(struct.pack("<If4B", 0xDEADBEEF, 1.5, 1, 2, 3, 4))
    words = [line.split() for line in run("mem", dump, BASE).stdout.decode().splitlines()]
    assert words[0] == "address x32 i32 f32 bf16 bf16 x64".split()
    assert words[1][-1] == "0x3fc00000deadbeef"
    assert words[2] == "0x00007f5000000004: 0x3fc00000 1069547520 1.5 0 1.5".split()
    assert run("mem", dump, f"{BASE}+8", "-t", "x8", "--shape", "2,2").stdout == (
        b"0x00007f5000000008: 0x01 0x02\n0x00007f500000000a: 0x03 0x04\n")


def test_byte_order(holding):
    options = holding(struct.pack("<I", 0xDEADBEEF)), BASE, "--format", "raw"
    assert run("mem", *options).stdout.hex() == "efbeadde"
    assert run("mem", *options, "-t", "u32", "--byte-order", "big").stdout.hex() == "deadbeef"


def test_output_file_is_whole_or_absent(holding, tmp_path):
    out = tmp_path / "out"
    options = holding(b"abcd"), BASE, "--format", "raw", "-o", out
    assert b"only 4 of 5 bytes" in run("mem", *options, "--count", 5, status=1).stderr
    assert not out.exists()
    run("mem", *options)
    run("mem", *options, "--count", 2, status=2)
    assert out.read_bytes() == b"abcd"
    run("mem", *options, "--count", 2, "-f")
    assert out.read_bytes() == b"ab"


@pytest.mark.parametrize("name", ["calls-debug", "calls-opt"])
@pytest.mark.parametrize("location, kind, expected", [
    ("solver::marker", "x32", ["0xc0ffee42"]),
    ("_ZN6solver6markerE", "x16", ["0xee42", "0xc0ff"]),
    ("solver::weights+4", "f32", [0.5, 0.75, 1]),
    ("param:0+0x78", "f32", [1.5, 1.5] + [0] * 14),
    ("shared:0x400+4", "u32", [0x5A000001 + n for n in range(16)]),
    ("const:3:8", "f32", [0.75, 1] + [0] * 14),
])
def test_locations(sample, name, location, kind, expected):
    assert read(sample(name), location, kind) == expected


@pytest.mark.parametrize("name", ["solver::step::tile", "tile"])
def test_shared_variable(sample, name):
    assert read(sample("calls-debug"), name, "u32") == [0x5A000000 + n for n in range(32)]


def test_parameter_by_name(sample):
    assert read(sample("calls-debug"), "param:field", "f32", "-n", 1) == [1.5]


def test_code_at_the_summarys_pc(sample):
    dump = sample("scatter-run1")
    (summary,) = lines("json", "--summary", dump)
    assert read(dump, summary["pc"], "u16", "-n", 8)[0] & 0xFFF == 0x986  # STG
    found = where(dump, summary["pc"])
    assert (found["address_space"], found["line"], found["in_region"]) == ("code", 9, None)
    assert (found["in_function"]["name"], found["in_function"]["offset"]) == ("scatter", 320)
    assert read(dump, "scatter+320", "x64", "-n", 2) == read(dump, summary["pc"], "x64", "-n", 2)


def test_where(sample):
    found = where(sample("calls-debug"), "const:3:4")
    assert found["in_symbol"] == {"name": "solver::weights", "offset": 4, "size": 16}
    assert found["in_bank"] == {"name": "const:3:0", "offset": 4, "size": 256}
    assert where(sample("scatter-run1"), "param:1+400")["in_region"]["offset"] == 0x400 + 400
    assert b"symbol    solver::marker+2 " in run(
        "mem", sample("calls-debug"), "solver::marker+2", "--where").stdout
    assert not where(sample("scatter-light"), "param:1", status=1)["captured"]


def test_choice_of_block_and_thread(tmp_path):
    def block(n):
        lanes = [Lane(t, (t, 1, 0), exception=14 * n, local=bytes([10 * n + t])) for t in range(2)]
        return Block(index=(n, 0, 0), shared=bytes([n, 7]), warps=[Warp(lanes=lanes)])

    dump = tmp_path / "dump"
    dump.write_bytes(build([Device(sms=[[block(0)], [block(1)]])]))
    assert read(dump, "shared:0", "u8") == [1, 7]
    assert read(dump, "shared:0", "u8", "--block", 0) == [0, 7]
    assert read(dump, "local:0xffffff", "u8") == [10]
    assert read(dump, "local:0xffffff", "u8", "--thread", "1,1") == [11]
    assert read(dump, "local:0xffffff", "u8", "--block", "0,0,0", "--thread", "1,1,0") == [1]
    (context,) = table("contexts", dump)
    assert read(dump, context["shared_window"] + "+1", "u8") == [7]
    assert read(dump, context["local_window"] + "+0xffffff", "u8") == [10]
    assert b"block (2,0,0)" in run("mem", dump, "shared:0", "--block", 2, status=1).stderr
    assert b"thread (1,0,0)" in run("mem", dump, "local:0", "--thread", 1, status=1).stderr


@pytest.mark.parametrize("name, location, reason", [
    ("scatter-light", "param:0", "global memory was skipped; this does not prove"),
    ("scatter-light", "shared:0", "shared memory was skipped"),
    ("scatter-light", "local:0xfffff0", "local memory was skipped"),
    ("scatter-run1", "0x7f99dbdffff0", "16 B before the nearest, 0x7f99dbe00000-0x7f99dc000000"),
    ("scatter-run1", "0xffffffffffffffff", "past the nearest"),
    ("scatter-run1", "const:9:0", "no such bank"),
    ("scatter-run1", "const:0:768", "bank has 0 bytes"),
    ("calls-debug", "shared:0x100000", "outside the block's"),
    ("calls-debug", "local:16", "outside the thread's"),
    ("hang-idle", "param:0", "no running kernel"),
    ("hang-idle", "shared:0", "no running block"),
])
def test_not_captured(sample, name, location, reason):
    result = run("mem", sample(name), location, status=1)
    assert not result.stdout
    assert b"not captured" in result.stderr and reason.encode() in result.stderr


@pytest.mark.parametrize("arguments, complaint", [
    ("nonesuch", "called 'nonesuch'"),
    ("shared::tile", "called 'shared::tile'"),
    ("param:4", "the kernel has 4"),
    ("param:3", "no pointer: it has 4 bytes"),
    ("param:0+0xffffffffffffffff", "past the end"),
    ("0x12g", "no location"),
    ("const:3", "no location"),
    ("param:", "no location"),
    ("0xffffffffffffffff+1", "no location"),
    ("0 --type f8", "unknown type"),
    ("0 --count 0", "--count takes"),
    ("0 --shape 2,,3", "--shape takes"),
    ("0 --shape 4294967296,4294967296", "too large"),
    ("0 --shape 2 --count 2", "not both"),
    ("0 --stats", "needs --type"),
    ("0 --where --format npy", "text or json"),
    ("0 --byte-order big", "only to --format raw"),
    ("0 --block 1,2,3,4", "--block takes"),
])
def test_mistakes(sample, arguments, complaint):
    result = run("mem", sample("scatter-run1"), *arguments.split(), status=2)
    assert complaint.encode() in result.stderr and not result.stdout


def test_corpus(corpus):
    torch = corpus("torch-night1")
    assert read(torch, "0x7f9a73e00000", "bf16", "-n", 3) == [-1.125, -1.15625, -0.25]
    assert read(torch, "param:2+1160", "i64", "-n", 1) == [123456]
    assert b"not captured" in run("mem", corpus("nested"), "0x302000000", status=1).stderr


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_output_may_name_a_descriptor_that_is_open_on_a_file(sample, tmp_path, folder):
    with open(tmp_path / "out", "wb") as out:
        run("mem", sample("calls-debug"), "solver::marker", "--format", "raw",
            "-o", f"{folder}/{out.fileno()}", pass_fds=[out.fileno()])
    assert (tmp_path / "out").read_bytes() == bytes.fromhex("42eeffc0")


def test_a_region_goes_on_past_one_that_lies_inside_it(tmp_path):
    regions = [Region(0x1000, bytes(range(32))), Region(0x1004, bytes(range(4, 8)), managed=True)]
    (tmp_path / "dump").write_bytes(build(regions=regions))
    assert lines("mem", tmp_path / "dump", "0x1006", "--type", "u8", "--count", 4, "--json") == [
        [6, 7, 8, 9]]
