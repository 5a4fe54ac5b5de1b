"""Mistakes whose outcome the source dictates, in built dumps of every architecture."""

import pytest

from support.listings import ARCHITECTURES
from support.planted_dumps import (STACK_POINTER, Circumstances, compiled, dump_of, error_pcs,
                                   number_of)
from support.planted_mistakes import PLANTED
from support.tools import lines, sweep

TARGETS = [f"sm_{number}" for number in (120, 80, 75, 86, 87, 88, 89, 90, 100, 103, 110, 121)]
BUILDS = [(program, target) for target in TARGETS for program in PLANTED]
BUILDS += [(program, f"sm_{number}-debug") for program in ("trials", "mistakes")
           for number in (80, 120)]

MMU_FAULT, UNKNOWN = 30, 0xFFFFFFFF
HOW = {
    "plain": Circumstances(),
    "ran-on": Circumstances(exception=MMU_FAULT, ran_on=True),
    "exited": Circumstances(exception=UNKNOWN, exited=True),
    "light": Circumstances(memory=False),
}


def summaries(program, target, how, folder):
    """For each mistake, a summary for each instruction that may be the one to fault."""
    paths = {}
    for name, planted in PLANTED[program].items():
        searchable = planted.alone and planted.address is not None
        if planted.since > number_of(target) or how.exited and not searchable:
            continue
        for at in error_pcs(compiled(program, target), planted):
            path = folder / f"{name}.{at.pc:x}"
            path.write_bytes(dump_of(planted, target, at, how))
            paths[path] = name
        assert name in paths.values(), name
    found = {name: [] for name in paths.values()}
    for name, summary in zip(paths.values(), lines("json", "--summary", *paths)):
        found[name].append(summary)
    return found


def is_the_address(summary, planted, target):
    beyond = int(summary["address"], 16) - planted.address
    if summary["address_space"] != planted.space:
        return False
    if planted.space == "local":  # the source does not say where in its frame the array lies
        return STACK_POINTER - 8192 < beyond < STACK_POINTER
    if planted.space == "shared":  # from sm_90, the first KiB is reserved
        return beyond == (0x400 if number_of(target) >= 90 else 0)
    return beyond in range(0, 4 * planted.parts if "debug" in target else 4, 4)


def judge(summary, planted, target):
    """For each claim: True if right, False if wrong, None if declined."""
    cause = summary["cause"] or {"base": None, "inputs": [], "verdict": None}
    y, x = divmod(planted.thread, planted.block_dim[0])
    named = summary["thread_basis"] in ("inferred", "recorded")
    place = (*summary["block"], *summary["thread"]) if named else None
    marks = {"thread": place and place == (*planted.block, x, y, 0),
             "verdict": cause["verdict"] and cause["verdict"] == planted.verdict}
    if planted.address is not None:
        marks["address"] = summary["address"] and is_the_address(summary, planted, target)
    if planted.base is not None:
        marks["base"] = cause["base"] and int(cause["base"]["value"], 16) == planted.base
    if planted.input:
        blamed = [(int(given["address"], 16), int(given["value"])) for given in cause["inputs"][:1]]
        marks["input"] = blamed == [planted.input] if blamed else None
    return marks


def best(marks):
    """Of the copies of an instruction, one that gets a wrong claim, or else the most right ones."""
    return max(marks, key=lambda m: (False in m.values(), [*m.values()].count(True)))


def marks_of(program, target, how, folder):
    judged = {name: best(judge(summary, PLANTED[program][name], target) for summary in copies)
              for name, copies in summaries(program, target, how, folder).items()}
    return {(name, claim): mark for name, marks in judged.items() for claim, mark in marks.items()}


def faults_outside_the_kernel(planted, target):
    code = compiled(planted.program, target)
    return error_pcs(code, planted)[0].section != code.matching(planted.kernel)[0].section


def may_decline(planted, claim, target, how):
    name = planted.kernel
    if not how.memory:  # nor are there registers, so only a pointer among the parameters is known
        return claim != "base" or name in ("batched", "callee", "walk")
    if how.exited and faults_outside_the_kernel(planted, target):  # nothing names the kernel
        return True
    if name == "local_load":  # with -G the address is generic, and so far out it is not local
        return "debug" in target
    # Where a uniform predicate guards a copy, the whole warp is at the instruction.
    return (name, claim) == ("bulk", "thread") and number_of(target) < 120


@pytest.mark.slow
def test_an_exited_warp_in_a_callee_says_that_its_kernel_is_unknown(tmp_path):
    (summary,) = summaries("trials", "sm_80-debug", HOW["exited"], tmp_path)["callee"]
    assert summary["kernel"] is None and "which kernel it ran" in summary["declined"]


def test_every_architecture_of_the_decoder_is_a_target():
    assert sorted(map(number_of, TARGETS)) == sorted(ARCHITECTURES)


@pytest.mark.parametrize("how", sweep(HOW, 1))
@pytest.mark.parametrize("build", sweep(BUILDS, 4), ids="-".join)
def test_the_cause_is_what_the_source_dictates(build, how, tmp_path):
    program, target = build
    marks = marks_of(program, target, HOW[how], tmp_path)
    assert [key for key, mark in marks.items() if mark is False] == []
    declined = [key for key, mark in marks.items() if mark is None]
    assert [(name, claim) for name, claim in declined
            if not may_decline(PLANTED[program][name], claim, target, HOW[how])] == []
