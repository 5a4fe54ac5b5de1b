"""What cudcore-triage says of the labels of all of a bug's dumps, and of GPUs that bugs keep to."""

import pytest

from support.histories import Fleet, bugs_in
from support.rank_dumps import fault
from support.tools import run


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def report(*arguments):
    return run("triage", *arguments).stdout.decode()


def test_each_value_has_its_count(fleet):
    for rank, test in (5, "b"), (0, "a"), (1, "b"), (2, "b"):
        host = "node9" if rank == 5 else "node7"
        night = fleet.crash("gather", host=host, rank=rank, test=f'test_"{test}', job=1)
    (bug,) = bugs_in(night)
    assert bug["labels"] == {"host": {"node7": 3, "node9": 1}, "job": {"1": 4},
                             "rank": dict.fromkeys("0125", 1), "test": {'test_"b': 3, 'test_"a': 1}}
    assert (bug["tests"], bug["ranks"]) == (['test_"b', 'test_"a'], [0, 1, 2, 5])
    assert bug["first_seen"] < bug["last_seen"]
    for form in "text", "markdown", "html":
        assert "host=node7 (3), node9 (1)" in report(night, "--format", form)
    assert 'tests test_"b (3 dumps) test_"a ranks 0-2, 5' in " ".join(report(night).split())
    assert '| `test_"b` and 1 more<br>`node7 (3), node9 (1)`<br>ranks 0-2, 5 |' in report(
        night, "--format", "markdown")


@pytest.mark.parametrize("name, host, pid, time", [
    ("cuda_coredump_node7.4242.1798176000", "node7", "4242", "2026-12-25T05:20:00Z"),
    ("cuda_coredump_gpu-1.rack.2.org.17.1798176000.zst", "gpu-1.rack.2.org", "17",
     "2026-12-25T05:20:00Z"),
    ("core_1798176000_gpu_01_99.nvcudmp", "gpu_01", "99", "2026-12-25T05:20:00Z"),
    ("core_dgx_7_99.nvcudmp.gz", "dgx_7", "99", None),
    ("core_node7_99.cudref", "node7", "99", None),
    ("core_1798176000_99.nvcudmp", None, None, None), ("core_node7.nvcudmp", None, None, None),
    ("cuda_coredump_node7.4242", None, None, None), ("core_my run_1.nvcudmp", None, None, None),
    ("core_node7_1798176000.nvcudmp", None, None, None)])
def test_the_usual_names_give_host_pid_and_time(tmp_path, name, host, pid, time):
    (tmp_path / name).write_bytes(fault(driver=550))
    summary = bugs_in(tmp_path)[0]["summary"]
    assert summary["labels"] == ({"host": host, "pid": pid} if host else {})
    assert summary["time"] == time


def test_what_a_dump_says_itself_outranks_its_name(tmp_path):
    run("pack", "-", "--label=host=a", "-o", tmp_path / "core_1798176000_b_9.cudpack",
        input=fault())
    summary = bugs_in(tmp_path)[0]["summary"]
    assert (summary["labels"], summary["time"][:4]) == ({"host": "a", "pid": "9"}, "2023")


SPREAD = "common:a:1 common:b:1 common:c:2"


@pytest.mark.parametrize("crashes, suspects", [
    (f"x:a:1 y:a:1 z:a:1 {SPREAD}", "xyz"),
    (f"x:a:1 y:a:2 z:a:3 {SPREAD}", ""),  # one host, but not one GPU
    (f"x:a:1 y:b:1 z:c:1 {SPREAD}", ""),  # one address, and one SM, but not one host
    (f"x:a:1 x:a:1 x:a:1 {SPREAD}", ""),  # one bug
    ("x:a:1 y:a:1 z:a:1", ""),  # no other GPU is known
    ("x:a:1 y:a:1 z:a:1 u:b:1 v:b:1", ""),  # each GPU has bugs of its own
    (f"x:a:1 y:a:1 y:a:1 x::1 {SPREAD}", "")])  # x may have been elsewhere
def test_different_bugs_that_keep_to_one_gpu(fleet, crashes, suspects):
    for crash in crashes.split():
        kernel, host, bus = crash.split(":")
        night = fleet.crash(kernel, bus=int(bus), host=host)
    assert {bug["kernel"]: bug["suspect_gpu"] for bug in bugs_in(night) if bug["suspect_gpu"]} == (
        dict.fromkeys(suspects, "a 01:06"))
    for form in "text", "markdown", "html":
        assert ("3 different bugs" in report(night, "--format", form)) == bool(suspects)


def test_a_gpu_becomes_suspect_over_several_nights(fleet):
    fleet.crash("common", host="b")
    fleet.update(fleet.crash("common", host="c"), status=1)
    for night, kernel in enumerate("xyz", 1):
        bug = fleet.update(fleet.crash(kernel, night, host="a"), status=1)[kernel]
        assert bug["suspect_gpu"] == ("a 00:06" if kernel == "z" else None)
    assert "suspect GPU" not in fleet.text(fleet.crash("w", 40, host="a"), status=1)
