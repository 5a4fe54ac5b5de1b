"""cudcore-diff --summary, its tolerances, and its guesses of types."""

import numpy as np
import pytest

from support.diff_inputs import BASE, diff, placed, text, written
from support.tools import run

COUNT = 4096
INTEGERS = {f"{kind}{8 * size}": f"<{kind}{size}" for kind in "ui" for size in (1, 2, 4, 8)}
REALS = {"e4m3": 1, "e5m2": 1, "f16": 2, "bf16": 2, "f32": 4, "f64": 8}


def bf16(values):
    return (np.asarray(values, "<f4").view("<u4") >> 16).astype("<u2")


def decoded(name, bits):
    """The values of a real type's bits, as f32 or f64."""
    if name == "e4m3":
        exponent, fraction = (bits >> 3 & 15).astype(int), bits & 7
        size = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction / 512)
        size = np.where(bits & 127 == 127, np.nan, size)
        return np.where(bits >> 7, -size, size).astype("<f4")
    if name in ("e5m2", "f16"):
        return (bits.astype("<u2") << (8 if name == "e5m2" else 0)).view("<f2").astype("<f4")
    if name == "bf16":
        return (bits.astype("<u4") << 16).view("<f4")
    return bits.view(f"<f{bits.itemsize}")


def summary(folder, a, b, *options):
    dumps = written(folder, placed([a.tobytes()]), placed([b.tobytes()]))
    (line,) = diff(*dumps, "--summary", *options)
    return line


def figures(line):
    return [line[key] for key in ("largest_difference", "new_nans", "new_infinities")]


def random_pair(size, count):
    """Any bits at all; in B, some are the same, some near, and some others."""
    random = np.random.default_rng(size)
    a, other = (np.frombuffer(random.bytes(size * count), f"<u{size}") for _ in "ab")
    b = np.choose(random.integers(0, 3, count), [a, a ^ (other & 3), other])
    b[:777] = a[:777]
    return a, b


def normal(count=COUNT, seed=0):
    return np.random.default_rng(seed).normal(size=count).astype("<f4")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("tolerance", [None, (0.25, 0.5), (0, 0)])
@pytest.mark.parametrize("name", REALS)
def test_real_types_agree_with_numpy(tmp_path, name, tolerance):
    a, b = random_pair(REALS[name], 300_001)
    x, y = decoded(name, a), decoded(name, b)
    changed = ~np.isclose(x, y, *tolerance, equal_nan=True) if tolerance else a != b
    options = ["--rtol", tolerance[0], "--atol", tolerance[1]] if tolerance else []
    line = summary(tmp_path, a, b, "--type", name, *map(str, options))
    measured = changed & np.isfinite(x) & np.isfinite(y)
    assert (line["changed"], line["first_index"]) == (changed.sum(), [changed.argmax()])
    assert float(line["largest_difference"]) == pytest.approx(
        np.abs(x.astype("f8") - y)[measured].max(), rel=1e-7)
    assert figures(line)[1:] == [(np.isnan(y) & ~np.isnan(x)).sum(),
                                 (np.isinf(y) & ~np.isinf(x)).sum()]


@pytest.mark.parametrize("options", [[], ["--rtol", "0.25", "--atol", "1"]])
@pytest.mark.parametrize("name", INTEGERS)
def test_integers_are_compared_exactly(tmp_path, name, options):
    a, b = (bits.view(INTEGERS[name]) for bits in random_pair(int(name[1:]) // 8, 5001))
    distances = np.abs(a.astype(object) - b.astype(object))
    changed = distances > (1 + np.abs(b.astype(object)) / 4 if options else 0)
    line = summary(tmp_path, a, b, "--type", name, *options)
    assert (line["changed"], line["first_index"]) == (changed.sum(), [changed.argmax()])
    assert figures(line) == [float(distances[changed].max()), 0, 0]


def test_a_region_is_summed_over_its_chunks(tmp_path):
    a = normal(800_000)
    b = a.copy()
    b[[300_000, 300_001, 799_999]] = np.nan, -np.inf, a[-1] + 4
    lines = [summary(tmp_path, a, b, "-T", threads) for threads in (1, 4)]
    assert lines[0] == lines[1] == {
        "aspect": "region", "address_a": f"{BASE:#018x}", "address_b": f"{BASE:#018x}",
        "size": a.nbytes, "type": "f32", "changed": 3, "changed_by_type": {"f32": 3},
        "first_offset": 1_200_000, "first_index": [300_000], "doubtful": 0,
        "largest_difference": pytest.approx(4), "new_nans": 1, "new_infinities": 1,
        "pairing_guessed": False}
    assert ("3 f32? values changed, first at +0x124f80, largest difference 4, 1 new NaN, "
            "1 new infinity\n") in text(tmp_path / "dump0", tmp_path / "dump1", "--summary")


def test_every_region_has_its_line(tmp_path):
    values = normal(20 * COUNT).reshape(20, COUNT)
    report = text(*written(tmp_path, placed(values), placed(values * np.float32(1.001))),
                  "--summary")
    assert report.count(f"{COUNT} f32? values changed") == 20 and "more" not in report


def test_tolerances_decide_the_runs_and_the_exit_status(tmp_path):
    a = normal()
    b = a * np.float32(1.001)
    assert diff(*written(tmp_path, placed([a]), placed([b])), "--rtol", "1e-2", status=0) == []
    b[1000:1002] += 1
    (line,) = diff(*written(tmp_path, placed([a]), placed([b])), "--rtol", "1e-2")
    assert (int(line["address_a"], 16), line["count"]) == (BASE + 4000, 2)


@pytest.mark.parametrize("options", [[], ["--type", "x32"]])
def test_no_tolerance_hides_a_change_in_what_is_not_a_number(tmp_path, options):
    a = np.arange(COUNT, dtype="<u4")
    assert summary(tmp_path, a, a + 1, "--atol", "5", *options)["changed"] == COUNT


@pytest.mark.parametrize("value", ["", "-1", "nan", "inf", "1e-3x"])
def test_a_bad_tolerance(value):
    assert b"--rtol takes a number" in run("diff", "a", "b", "--rtol", value, status=2).stderr


def test_each_block_has_its_own_type(tmp_path):
    def dump(seed):
        return np.frombuffer(bf16(normal(seed=seed)).tobytes() + normal(50_000, seed).tobytes(),
                             "u1")

    line = summary(tmp_path, dump(1), dump(2))
    assert (line["type"], line["first_index"], line["new_nans"]) == (None, None, 0)
    assert line["changed_by_type"] == {"f32": 50_000, "bf16": pytest.approx(COUNT, rel=0.01)}
    assert line["largest_difference"] < 10


@pytest.mark.parametrize("nan", [0x7FC00000, 0xFFC00000, 0x7FFFFFFF])
def test_values_that_all_became_nan(tmp_path, nan):
    assert figures(summary(tmp_path, normal(), np.full(COUNT, nan, "<u4"))) == [None, COUNT, 0]
    after = np.full(COUNT, nan >> 16, "<u2")
    assert figures(summary(tmp_path, bf16(normal()), after)) == [None, COUNT, 0]


NOT_GUESSED = {
    "f16": lambda random: random.normal(size=100_000).astype("<f2"),
    "f16 from 0 to 1": lambda random: random.uniform(size=100_000).astype("<f2"),
    "f16 near 1": lambda random: random.normal(1, 0.1, 100_000).astype("<f2"),
    "e5m2": lambda random: random.normal(size=100_000).astype("<f2").view("u1")[1::2],
    "f64": lambda random: random.normal(size=100_000),
    "round f64": lambda random: random.integers(1, 99, 100_000).astype("<f8"),
    "i8": lambda random: random.normal(0, 40, 100_000).astype("i1"),
    "i32": lambda random: random.integers(-99, 99, 100_000, "<i4"),
    "i64": lambda random: random.integers(-99999, 99999, 100_000, "<i8"),
    "noise": lambda random: random.integers(0, 256, 1_000_000, "u1"),
}


@pytest.mark.parametrize("kind", NOT_GUESSED)
def test_no_figure_rests_on_a_doubtful_guess(tmp_path, kind):
    random = np.random.default_rng(5)
    line = summary(tmp_path, NOT_GUESSED[kind](random), NOT_GUESSED[kind](random))
    assert (figures(line), line["doubtful"]) == ([None] * 3, line["changed"])
    report = text(tmp_path / "dump0", tmp_path / "dump1")
    assert "type doubtful" in report and "NaN" not in report and "largest" not in report


@pytest.mark.parametrize("after", [normal(), np.full(COUNT, -1, "<i4")])
def test_memory_that_was_used_for_another_type(tmp_path, after):
    assert figures(summary(tmp_path, bf16(normal(2 * COUNT)), after)) == [None] * 3


def test_figures_beside_doubtful_changes_are_lower_bounds(tmp_path):
    a = np.concatenate([normal().view("<u4"), np.arange(COUNT, dtype="<u4")])
    b = a.copy()
    b[[0, -1]] = 0x7FC00000, 1
    line = summary(tmp_path, a, b)
    assert (figures(line), line["doubtful"]) == ([None, 1, None], 1)
    assert "at least 1 new NaN; 1 of doubtful type" in text(tmp_path / "dump0", tmp_path / "dump1")


def test_a_training_step_brings_no_nans(corpus):
    nights = corpus("torch-night1"), corpus("torch-night2")
    regions = [line for line in diff(*nights, "--summary") if line["aspect"] == "region"]
    assert len(regions) == 5
    assert not any(line["new_nans"] or line["new_infinities"] for line in regions)
    assert all(0 < line["largest_difference"] < 10 for line in regions)
    assert "NaN" not in text(*nights)
