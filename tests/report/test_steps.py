"""The steps from a kernel's inputs to its fault: each must be true, and the last must arrive."""

import html
import subprocess

import pytest

from support.planted_dumps import Circumstances, compiled, dump_of, error_pcs, number_of
from support.planted_mistakes import PLANTED
from support.step_arithmetic import check_steps
from support.tools import CORPUS, TESTDATA, WILD, lines, run, sweep, validate


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    for name in "mistakes", "trials":
        subprocess.run(["tar", "-xf", TESTDATA / f"{name}.tar.zst", "-C", folder], check=True)
    return folder


def arrives(summary):
    def pointer(name):
        base = summary["cause"]["base"]
        if base and base["location"] == name:
            return int(base["value"], 16)
        (where,) = lines("mem", summary["dump"], name, "--where", "--json", status=None)
        return int(where["address"], 16)

    try:
        return check_steps(summary, pointer)
    except AssertionError as error:
        raise AssertionError((summary["dump"], summary["cause"]["steps"])) from error


def replayed(summaries):
    """Whether the steps arrive, for each fault whose address came from a replay."""
    results = {summary["dump"]: arrives(summary) for summary in summaries}
    return {summary["dump"]: results[summary["dump"]] for summary in summaries
            if summary["address_basis"] == "replay"}


def steps(path):
    (summary,) = lines("json", "--summary", path)
    validate("summary", summary)
    return [(step["line"], step["text"]) for step in summary["cause"]["steps"]]


def test_an_overflow_is_shown_where_it_wraps(frozen):
    assert steps(frozen / "mistakes/int32-overflow.light.cudref") == [
        (36, "blockIdx.x (2) × param:2 (1073741824) = 2147483648, "
             "which wraps to -2147483648 in 32 bits"),
        (36, "loads param:0 + 2 × -2147483648 + 0 (from threadIdx) = 0x7fedc4000000")]


def test_steps_follow_the_source_through_a_call(frozen):
    assert steps(frozen / "mistakes/advect-debug.cudref") == [
        (40, "loads param:rows + 8 × threadIdx.x (19): 17179869184"),
        (29, "17179869184 × param:field.width (64) + threadIdx.x (19) = 1099511627795"),
        (30, "loads param:field.cells + 4 × 1099511627795 = 0x838687e0004c")]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_every_form_of_the_report_shows_the_steps(frozen, form):
    dump = frozen / "mistakes/paged-table.cudref"
    report = html.unescape(run("triage", "--format", form, dump).stdout.decode())
    assert len(steps(dump)) == 3 and all(f"{line}  {text}" in report for line, text in steps(dump))


def test_a_loop_is_folded_into_its_pass(frozen):
    (_, advance), (_, load) = steps(frozen / "mistakes/pipelined-short.cudref")
    assert advance == "5 passes × 64 × param:3 (512) = 163840" and load.endswith(" (pass 6)")


def test_an_assert_gives_the_comparison_that_decided_it(sample):
    assert steps(sample("fault-assert")) == [(8, "loads param:0 + 4 × threadIdx.x (7): 99"),
                                             (8, "the check fails because 99 >= param:1 (50)")]


@pytest.mark.parametrize("name", ["mistakes", pytest.param("trials", marks=pytest.mark.slow)])
def test_the_steps_of_real_crashes_arrive(frozen, name):
    found = replayed(lines("json", "--summary", frozen / name))
    lacking = [dump for dump, arrived in found.items() if not arrived]
    # Without memory, a value on the way may be unknown.
    assert len(found) > 15 and len(lacking) <= 2 and all("light" in dump for dump in lacking)


@pytest.mark.parametrize("target", sweep(["sm_120", "sm_75", "sm_80", "sm_90", "sm_100"], 1))
@pytest.mark.parametrize("program", sweep(PLANTED, 2))
def test_the_steps_arrive_on_every_architecture(program, target, tmp_path):
    for name, planted in PLANTED[program].items():
        if planted.since <= number_of(target):
            at = error_pcs(compiled(program, target), planted)[-1]
            (tmp_path / name).write_bytes(dump_of(planted, target, at, Circumstances()))
    found = replayed(lines("json", "--summary", tmp_path))
    assert found and [dump for dump, arrived in found.items() if not arrived] == []


def test_an_index_stays_one_number_where_only_its_sign_is_tested(corpus):
    assert [text for _, text in steps(corpus("torch-light"))] == [
        "loads param:2 + 8 × blockIdx.x (145): a, which is not known",
        "the check fails on a compared with param:5 (1000) and a compared with 0"]


@pytest.mark.needs("corpus")
def test_the_steps_of_the_corpus_arrive():
    found = replayed(lines("json", "--summary", WILD, CORPUS / "reports", status=None))
    assert len(found) > 50 and sum(found.values()) >= 0.9 * len(found)
