"""What cudcore-triage takes for one bug, and what for a new one."""

import json
import os
import re
import struct
import subprocess

import pytest

from support import old_releases
from support.cubins import cubin, faulting_warp
from support.dump_builder import Block, Warp, build
from support.histories import Fleet, bugs_in, lacking_an_arrival
from support.pages import samples
from support.rank_dumps import in_function, in_kernel
from support.tools import TESTDATA, WILD, lines, run
from support.waiting_dumps import FLAG, built, dump_of, warp_at


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """dumps("managed stall-bytes") are those of testdata/, or of its archive of mistakes."""
    folder = tmp_path_factory.mktemp("bugs")
    subprocess.run(["tar", "-xf", TESTDATA / "mistakes.tar.zst", "-C", folder], check=True)
    mistakes = {path.name[:-len(".cudref")]: path for path in folder.glob("*/*.cudref")}
    return lambda names: [mistakes.get(name) or samples(name)[0] for name in names.split()]


def judged(tmp_path, known, tonight, status):
    """The bugs of `tonight`, given a history of `known`."""
    file = tmp_path / "bugs.jsonl"
    file.unlink(missing_ok=True)
    run("triage", *known, "--known", file, "--update", status=1)
    return bugs_in(*tonight, "--known", file, status=status)


def states(bugs):
    return {os.path.basename(path).split(".nvcudmp")[0].split(".cudref")[0]: bug["state"]
            for bug in bugs for path in bug["dumps"]}


def written(folder, **files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


@pytest.mark.parametrize("known, other", [("stall-bytes", "stall-arrivals"),
                                          ("stall-bytes-light", "stall-arrivals"),
                                          ("stall-arrivals", "stall-bytes-light"),
                                          ("managed", "built-lookup-sm80"),
                                          ("managed.light", "built-lookup-sm80")])
def test_another_bug_with_a_known_signature_is_new(dumps, tmp_path, known, other):
    (bug,) = judged(tmp_path, dumps(known), dumps(other), status=1)
    report = run("triage", "--json", *dumps(known)).stdout
    assert bug["state"] == "new" and bug["summary"]["signature"] == json.loads(report)["signature"]
    printed = run("triage", *dumps(other), "--known", "-", input=report, status=1).stdout.decode()
    assert f"like {json.loads(report)['variants'][0]['bug']} but for its" in printed


@pytest.mark.parametrize("one, other", [
    ("scatter-run1", "scatter-run2"), ("scatter-run1", "scatter-light"),
    ("scatter-light", "scatter-bare"), ("stall-bytes", "stall-bytes-light"),
    ("advect.light", "advect-debug"), ("calls-opt", "calls-debug"),
    ("null-call", "null-call.light")])
def test_reruns_light_twins_and_other_builds_are_known(dumps, tmp_path, one, other):
    for known, tonight in (one, other), (other, one):
        (bug,) = judged(tmp_path, dumps(known), dumps(tonight), status=0)
        assert (bug["state"], bug["bug"]) == ("known", Fleet(tmp_path).records()[0]["bug"])


def test_a_debug_build_that_faults_in_a_callee_is_known(tmp_path):
    def crash(code, instruction, returns=()):
        warp = faulting_warp(instruction, [0])
        warp.lanes[0].returns = list(returns)
        return build([code.device("asserts", [warp])])

    debug = cubin("kernels-debug")
    callee = next(i for i in debug.instructions if "LD.E" in i.text and "leaf" in i.section)
    caller = debug.matching("asserts", "CALL.*leaf")[0]
    files = written(tmp_path, optimised=crash(cubin(), cubin().matching("asserts", "LDG")[0]),
                    debug=crash(debug, callee, [caller.pc + 16]))
    assert len({summary["signature"] for summary in lines("json", "--summary", *files)}) == 2
    for known, tonight in files, files[::-1]:
        judged(tmp_path, [known], [tonight], status=0)
    assert run("triage", *files).stdout.startswith(b"2 dumps, 1 bug\n")


def test_a_known_summary_tells_two_hangs_of_one_kernel_apart(sample):
    known = run("json", "--summary", sample("stall-bytes")).stdout
    for name, status in ("stall-bytes", 0), ("stall-bytes-light", 0), ("stall-arrivals", 1):
        run("triage", sample(name), "--known", "-", input=known, status=status)


def test_a_report_without_waits_knows_only_a_hang_that_was_launched_alike(sample):
    (summary,) = lines("json", "--summary", sample("stall-bytes"))
    known = json.dumps({key: summary[key] for key in summary.keys() - {"hang", "waits"}}).encode()
    for name, status in ("stall-bytes", 0), ("stall-bytes-light", 0), ("stall-arrivals", 1):
        run("triage", sample(name), "--known", "-", input=known, status=status)


def test_ranks_at_different_places_of_one_collective_are_one_bug(tmp_path):
    def rank(barrier_scope):
        warp = Warp()
        warp.barrier_scope = barrier_scope
        return in_kernel("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", warp, driver=590)

    known, tonight = written(tmp_path, a=rank(3), b=rank(4))
    assert len({row["wait"] for row in lines("json", "--table", "waits", known, tonight)}) == 2
    judged(tmp_path, [known], [tonight], status=0)


def test_a_hang_is_known_in_a_debug_build(tmp_path):
    def hang(code):
        params = struct.pack("<QiiQ", FLAG, 42, 0, 0)
        warp = warp_at(code, code.loop("equal")[0], params, 41)
        return dump_of(code, "equal", [Block(warps=[warp])], params)

    known, tonight = written(tmp_path, a=hang(built("sm_90")), b=hang(built("sm_90-debug")))
    (bug,) = judged(tmp_path, [known], [tonight], status=0)
    assert bug["traits"]["waits"] == "spin"


def test_another_collective_in_one_kernel_of_nccl_is_new(tmp_path):
    known, tonight = written(tmp_path, **{
        name: in_function("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", f"ncclDevFunc_{name}")
        for name in ("AllReduce_Sum_bf16_RING_LL128", "AllReduce_MinMax_bf16_RING_LL")})
    (bug,) = judged(tmp_path, [known], [tonight], status=1)
    assert bug["kernel"] == bug["traits"]["collective"] == tonight.name


def test_other_lines_tests_and_commands_are_the_same_bug(tmp_path):
    loads = {i.lines[0]: i for i in cubin().matching("deep", "LDG")}
    for name, load in zip("ab", loads.values()):
        run("pack", "-", "-o", tmp_path / name, f"--label=test={name}", f"--label=command={name}",
            input=build([cubin().device("deep", [faulting_warp(load, [0])])]))
    judged(tmp_path, [tmp_path / "a"], [tmp_path / "b"], status=0)
    one, other = bugs_in(tmp_path / "a", tmp_path / "b")
    assert one["bug"] == other["bug"]
    report = run("triage", tmp_path / "a", tmp_path / "b").stdout.decode()
    assert re.findall(r"(?:at |also at +)kernels.cu:(\d+)", report) == [*map(str, loads)][:2]


def test_programs_without_lines_are_told_apart_by_their_parameters(sample, tmp_path):
    judged(tmp_path, [sample("scatter-bare")], [sample("scatter-bare")], status=0)
    fleet = Fleet(tmp_path)
    (record,) = fleet.records()
    assert (record["traits"]["file"], record["traits"]["parameters"]) == (None, "8,8,8,4")
    fleet.rewrite([{**record, "traits": {**record["traits"], "parameters": "8,4"}}])
    assert fleet.bugs(sample("scatter-bare"), status=1)["scatter"]["state"] == "new"


def test_a_light_dump_vouches_for_one_bug_only(sample, tmp_path):
    both = [sample("stall-bytes"),
            *written(tmp_path, other=lacking_an_arrival(sample("stall-bytes")))]
    bugs = judged(tmp_path, [sample("stall-bytes-light")], both, 1)
    assert sorted(states(bugs).values()) == ["known", "new"]
    fleet = Fleet(tmp_path)
    fleet.update(both[0])
    fleet.update(both[1], status=1)


def test_a_light_hang_joins_the_full_one_whose_blocks_have_its_size(dumps):
    bugs = bugs_in(*dumps("stall-arrivals stall-bytes stall-bytes-light"))
    assert [(bug["count"], bug["traits"]["mbarrier"]) for bug in bugs] == [
        (2, "bytes"), (1, "arrivals")]
    report = run("triage", *dumps("stall-arrivals stall-bytes-light")).stdout
    assert report.startswith(b"2 dumps, 2 bugs")


@pytest.mark.parametrize("shown, differs", [
    ({"alternatives": ["bad_pointer", "overrun"]}, "cause"),
    ({"alternatives": ["bad_index", "overrun"]}, None),
    ({"circumstances": ["load"]}, "kind of access"),
    ({"circumstances": ["load", "store"]}, None),
    ({"circumstances": ["load"], "verdict": "bad_index"}, None)])
def test_a_fault_without_a_verdict_vouches_for_what_it_may_be(sample, tmp_path, shown, differs):
    fleet, dump = Fleet(tmp_path), sample("scatter-run1")
    fleet.update(dump, status=1)
    (record,) = fleet.records()
    assert (record["traits"]["verdict"], record["traits"]["circumstances"]) == (
        "bad_index", ["store"])
    fleet.rewrite([{**record, "traits": {**record["traits"], "verdict": None, **shown}}])
    report = fleet.text(dump, status=1 if differs else 0)
    assert re.findall("but for its (.*)", report) == ([differs] if differs else [])


def test_a_dump_that_may_be_either_of_two_bugs_says_so(sample, tmp_path):
    both = [sample("stall-bytes"),
            *written(tmp_path, other=lacking_an_arrival(sample("stall-bytes")))]
    light = [sample("stall-bytes-light")]
    (bug,) = judged(tmp_path, both, light, status=0)
    fleet = Fleet(tmp_path)
    first, second = (record["bug"] for record in fleet.records())
    assert bug["undecided"] and bug["bug"] not in (first, second)
    assert f"too little to tell it from {first}, {second}" in fleet.text(*light, "--update")

    # It has regressed only if both have been fixed.
    for index, status in (0, 0), (1, 1):
        records = fleet.records()
        records[index]["fixed"] = "2020-01-01"
        fleet.rewrite(records)
        fleet.text(*light, status=status)

    # Its record does not vouch for a third bug.
    fleet.rewrite([record for record in fleet.records() if record["bug"] != first])
    assert fleet.bugs(both[0], status=1)["pipeline"]["state"] == "new"


def test_an_idle_dump_is_no_bug(dumps, tmp_path):
    fleet = Fleet(tmp_path)
    assert fleet.text(*dumps("hang-idle"), "--update").startswith("1 dump, 0 bugs, 0 new; 1 idle")
    (bug,) = fleet.bugs(*dumps("hang-idle")).values()
    assert (bug["bug"], bug["state"], fleet.records()) == (None, "known", [])


def test_an_unidentified_crash_stays_new(sample, tmp_path):
    (cut,) = written(tmp_path, cut=sample("scatter-light").read_bytes()[:5000])
    (bug,) = judged(tmp_path, [cut], [cut], status=1)
    assert (bug["state"], bug["traits"]["identified"]) == ("new", False)


def test_ranks_are_marked_by_their_bugs(dumps, tmp_path):
    known = run("triage", "--json", *dumps("managed")).stdout
    groups = lines("triage", "--job", "--json", *dumps("managed built-lookup-sm80"), "--known", "-",
                   input=known, status=1)
    assert all(group["new"] == any("built" in path for path in group["dumps"]) for group in groups)


def test_a_new_signature_in_a_known_family(dumps):
    known = run("json", "--summary", *dumps("built-lookup-sm80")).stdout
    entries = lines("triage", "--json", *dumps("built-lookup-sm120 list"), "--known", "-",
                    input=known, status=1)
    assert {entry["summary"]["kernel"]: (entry["new"], entry["family_known"])
            for entry in entries} == {"lookup": (True, True), "walk": (True, False)}


def test_brief_is_a_line_for_each_bug(dumps):
    report = run("triage", "--brief", *dumps("scatter-run1 scatter-light fault-assert")).stdout
    totals, scatter, failed, remark = report.decode().splitlines()
    assert (totals, remark) == ("3 dumps, 2 bugs", "(causes are inferred)")
    assert re.match("[0-9a-f]{8} 2x illegal address in scatter at scatter.cu:9 - bad ind", scatter)
    assert failed.endswith('ids[threadIdx.x] < limit && "token id out of range"')
    assert b"exclude" in run("triage", "--brief", "--full", "-", status=2).stderr


@pytest.mark.parametrize("release", old_releases.COMMITS)
@pytest.mark.parametrize("words", ["cudcore-triage --format json", "cudcore-json --summary"])
@pytest.mark.slow
@pytest.mark.needs("releases")
def test_what_earlier_releases_printed_is_read_and_converted(sample, tmp_path, release, words):
    names = ["scatter-run1", "scatter-run2", "fault-assert", "calls-debug", "hang-stuck"]
    tool, *options = words.split()
    printed = subprocess.check_output(
        [old_releases.tools_of(release) / tool, *options, *map(sample, [*names, "hang-idle"])])
    fleet = Fleet(tmp_path)
    fleet.file.write_bytes(printed * 2)
    before = fleet.bugs(*map(sample, [*names, "scatter-light", "calls-opt"]))
    fleet.bugs(sample("fault-trap"), status=1)
    after = fleet.update(*map(sample, names))
    assert all(bug["bug"] == before[kernel]["bug"] for kernel, bug in after.items())
    assert sorted(record["count"] for record in fleet.records()) == [1, 1, 1, 2]


@pytest.mark.slow
@pytest.mark.needs("releases")
def test_a_report_of_release_1_1_tells_bugs_apart(dumps):
    hangs = dumps("stall-bytes stall-arrivals stall-bytes-light")
    printed = subprocess.check_output([old_releases.tools_of("1.1") / "cudcore-triage", "--json",
                                       *hangs, *dumps("managed")])
    bugs = bugs_in(*hangs, *dumps("managed.light built-lookup-sm80"), "--known", "-",
                   input=printed * 2, status=1)
    assert [name for name, state in states(bugs).items() if state != "known"] == [
        "built-lookup-sm80"]


@pytest.mark.needs("corpus")
def test_every_full_dump_of_wild_knows_its_light_twin_and_the_reverse(tmp_path):
    # The full dump of fft-freed ends before its fault.
    names = [path.name.split(".")[0] for path in sorted(WILD.glob("*.light.cudref"))]
    names = [name for name in names if name != "fft-freed" and (WILD / f"{name}.cudref").exists()]
    full, light = ([WILD / f"{name}{suffix}" for name in names]
                   for suffix in (".cudref", ".light.cudref"))
    for known, tonight in (full, light), (light, full):
        bugs = judged(tmp_path, known, tonight, status=0)
        assert len({bug["bug"] for bug in bugs}) == len(Fleet(tmp_path).records()) == len(names)
    assert any(record["traits"]["alternatives"] == ["bad_pointer", "overrun"]
               for record in Fleet(tmp_path).records())
    judged(tmp_path, [WILD / "thrust-gather.cudref"], [WILD / "thrust-gather-debug.cudref"], 0)


@pytest.mark.needs("corpus")
def test_each_message_of_assert_async_is_a_bug_of_its_own(tmp_path):
    message = "probability tensor contains either `inf`, `nan` or element < 0"
    light, other = WILD / "sampling-assert.light.cudref", tmp_path / "other"
    run("pack", "-d", light, "-o", other)
    other.write_bytes(other.read_bytes().replace(message.encode(), message.upper().encode()))
    assert lines("json", "--summary", light)[0]["assert"]["expression"] == message
    (bug,) = judged(tmp_path, [WILD / "sampling-assert.cudref"], [other], status=1)
    assert (bug["traits"]["assert"], bug["place"]) == (message.upper(), "TensorCompare.cu:109")
    other.unlink()
