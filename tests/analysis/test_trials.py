"""Real crashes of testdata/src/trials.cu, which printed the truth before each launch.

CUDCORE_TRIALS names an archive from testdata/src/trials.sh, to judge besides the frozen one.
"""

import json
import os
import re
from pathlib import Path

import pytest

from support.tools import TESTDATA, lines, validate
from support.truths import extracted

SOURCE = (TESTDATA / "src" / "trials.cu").read_text().splitlines()
BLAMED_LINES = {match[1]: number for number, line in enumerate(SOURCE, 1)
                if (match := re.search(r"// at: (\w+)$", line))}
RESERVED_SHARED = 0x400


def read_trials(archive):
    """Each trial's name, with its summary and its truth."""
    paths = sorted(archive.glob("*/*/*.cudref"))
    summaries = lines("json", "--summary", *paths)
    validate("summary", *summaries)
    return {str(path.relative_to(archive).with_suffix("")):
            (summary, json.loads(path.with_suffix(".json").read_text()))
            for path, summary in zip(paths, summaries)}


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return read_trials(extracted("trials", tmp_path_factory.mktemp("trials")))


@pytest.fixture(params=["frozen", *(["fresh"] if "CUDCORE_TRIALS" in os.environ else [])])
def trials(request, frozen):
    found = frozen if request.param == "frozen" else read_trials(Path(os.environ["CUDCORE_TRIALS"]))
    assert found
    return found


def kernel_of(name):
    return Path(name).name.split(".")[0]


def test_kernel_line_and_warp_are_always_right(trials):
    for name, (summary, truth) in trials.items():
        ours = [f["line"] for f in summary["frames"] if (f["file"] or "").endswith("/trials.cu")]
        assert summary["kernel"] == kernel_of(name), name
        assert ours[0] == BLAMED_LINES[kernel_of(name)], name
        assert summary["block"] == [truth["block"], 0, 0], name
        assert summary["thread"][0] // 32 == truth["thread"] // 32, name


def test_a_thread_that_is_named_is_the_guilty_one(trials):
    for name, (summary, truth) in trials.items():
        assert summary["thread_basis"] == "warp" or summary["thread"][0] == truth["thread"], name


def test_an_address_that_is_given_is_the_bad_one(trials):
    for name, (summary, truth) in trials.items():
        if summary["address"] is None:
            continue
        start = (int(summary["address"], 16) - int(truth["offset"], 16)) % 2**64
        if name.startswith("debug/") and kernel_of(name).endswith("_wide"):
            start -= start % 16  # -G moves the four members one by one
        if kernel_of(name).startswith("local"):  # where the array lies on the stack is not known
            assert summary["address_space"] == "local" and 2**24 - 8192 < start < 2**24, name
        elif kernel_of(name).startswith("shared"):
            assert (summary["address_space"], start) == ("shared", RESERVED_SHARED), name
        else:
            assert (summary["address_space"], start) == ("global", int(truth["base"], 16)), name


def test_an_assert_gives_its_text_even_without_memory(frozen):
    texts = {"asserts": 'offsets[ME] == ME * STRIDE && "in its place"',
             "asserts_below": "offset == ME * STRIDE"}
    found = [(kernel_of(name), s["assert"]) for name, (s, _) in frozen.items() if "asserts" in name]
    assert {kernel for kernel, _ in found} == set(texts)
    for kernel, record in found:
        assert (record["expression"], record["line"]) == (texts[kernel], BLAMED_LINES[kernel])


@pytest.mark.parametrize("name, has_address", [
    ("jit/light/copy_masked.null", True), ("lineinfo/light/copy_async.far", True),
    ("jit/light/reduce.null", True), ("lineinfo/light/reduce_double.far", True),
    ("lineinfo/light/store.wild", True), ("lineinfo/light/inlined.far", True),
    ("lineinfo/light/divergent.far", True), ("lineinfo/light/callee.odd", True),
    ("lineinfo/light/add_halves.odd", True), ("lineinfo/light/store_loop.odd", True),
    ("lineinfo/light/shared_add.odd", True), ("lineinfo/full/local_load.near", True),
    ("lineinfo/full/store.far.two-contexts", True),
    ("lineinfo/light/add_float.far", True), ("lineinfo/light/load.odd", True),
    ("lineinfo/light/add_halves.far", False),
])
def test_the_thread_is_named_where_the_evidence_survives(frozen, name, has_address):
    summary, _ = frozen[name]
    assert (summary["thread_basis"], summary["address"] is not None) == ("inferred", has_address)


def test_a_cause_is_the_true_one(trials):
    for name, (summary, truth) in trials.items():
        cause, guilty = summary["cause"], truth["block"] * 96 + truth["thread"]
        if not cause:
            continue
        flawed = "misaligned" if ".odd" in name else "bad_index"
        assert cause["verdict"] in (None, flawed if summary["kind"] == "fault" else "failed_check")
        assert not cause["alternatives"] or flawed in cause["alternatives"], name
        assert not cause["base"] or int(cause["base"]["value"], 16) == int(truth["base"], 16), name
        for given in cause["inputs"]:
            assert given["location"].endswith(f"+{8 * guilty}"), name
            assert (int(given["value"]) - int(truth["offset"], 16)) % 2**(8 * given["size"]) == 0


def test_how_often_the_faults_get_an_answer(frozen):
    def rates(prefix):
        faults = [s for name, (s, _) in frozen.items()
                  if s["kind"] == "fault" and name.startswith(prefix)]
        causes = [s["cause"] for s in faults if s["cause"]]
        return (len(faults), sum(s["thread_basis"] == "inferred" for s in faults),
                sum(s["address"] is not None for s in faults),
                *(sum(bool(c[key]) for c in causes) for key in ("base", "inputs", "verdict")))

    assert (rates(""), rates("debug/")) == (
        (120, 93, 90, 109, 86, 88), (21, 10, 10, 17, 10, 6))
