"""cudcore-triage --job blames no rank that only waits, and keeps attempts and processes apart."""

import re
import struct

import pytest

from support.dump_builder import Block, Lane, Warp
from support.rank_dumps import Job, fault, idle, in_function, in_kernel, spinning, timed_out, trap
from support.tools import lines, validate
from support.waiting_dumps import FLAG, REPORTED, built, dump_of, warp_at

NCCL = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job")


@pytest.mark.parametrize("name, expected, reason", [
    ("timeout-trap", [("idle", "5"), ("waiting", "0123467")], "7 ranks having given up waiting"),
    ("grid-mismatch", [("odd", "2"), ("waiting", "013")],
     "launched <<<(4,1,1), (32,1,1)>>>, where 3 ranks launched <<<(8,1,1), (32,1,1)>>>"),
    ("pdl-blocked", [("idle", "1"), ("waiting", "0")], "see what its host code does"),
])
def test_the_jobs_of_public_reports(name, expected, reason):
    groups = lines("triage", "--job", "--json", REPORTED / name / "job", status=None)
    validate("job", *groups)
    assert [(group["role"], "".join(re.search(r"rank(\d)\.", path)[1] for path in group["dumps"]))
            for group in groups] == expected
    assert reason in groups[0]["reason"]


def test_ranks_that_gave_up_point_to_the_one_without_a_dump(job):
    (group,) = job.add(timed_out(), [0, 1, 3], world_size=4).lines()
    assert (group["role"], group["missing_ranks"]) == ("waiting", [[2, 2]])
    assert group["reason"].endswith("suspect a rank that left none")
    assert "gave up waiting on the flag at param:0+20" in job.text("--job", "--brief")


def test_a_rank_that_still_computes_comes_before_those_that_gave_up(job):
    job.add(timed_out(), [0]).add(in_kernel("gemm"), [1, 2])
    assert job.roles() == [("odd", [1, 2]), ("waiting", [0])]


def test_a_failure_comes_first_unless_it_follows_a_timeout(job):
    job.add(timed_out(), [0], second=5).add(idle(), [1]).add(trap(NCCL), [2], second=9)
    assert job.roles() == [("idle", [1]), ("failed", [2]), ("waiting", [0])]
    assert job.add(fault(), [3]).roles() == [
        ("first", [3]), ("failed", [2]), ("waiting", [0]), ("idle", [1])]


def test_launches_are_compared_among_ranks_that_gave_up(job):
    job.add(timed_out(blocks=2), [0, 2]).add(timed_out(), [1])
    assert job.roles() == [("odd", [1]), ("waiting", [0, 2])]


def test_launches_without_a_majority_blame_nobody(job):
    (group,) = job.add(spinning(blocks=2), [0, 1]).add(spinning(), [2, 3]).lines()
    assert group["role"] == "waiting" and group["reason"].endswith(
        "different sizes: <<<(2,1,1), (32,1,1)>>> and <<<(1,1,1), (32,1,1)>>>")


def test_a_place_within_a_collective_proves_nothing(job):
    at_barrier = Warp(lanes=[Lane()], barrier_scope=3)
    job.add(in_kernel(NCCL), [0, 1, 2]).add(in_kernel(NCCL, at_barrier, driver=590), [3])
    (group,) = job.lines()
    assert (group["role"], group["ranks"]) == ("waiting", [0, 1, 2, 3])
    assert re.fullmatch("all 4 ranks .* cannot tell which link .* flight recorder .* RAS may",
                        group["reason"])


def test_a_place_within_an_unknown_collective_proves_nothing_either(job):
    code, params = built("sm_90"), struct.pack("<QQ", FLAG, 0)
    other_flag = warp_at(code, code.loop("polled")[0], params)
    job.add(spinning(), [0, 1, 2])
    job.add(dump_of(code, "equal", [Block(warps=[other_flag])], params), [3])
    assert job.roles() == [("waiting", [3]), ("waiting", [0, 1, 2])]


def test_another_collective_in_the_same_kernel_stands_out(job):
    job.add(in_function(NCCL, "ncclDevFunc_AllReduce_Sum_bf16_RING_LL128"), [0, 2])
    job.add(in_function(NCCL, "ncclDevFunc_AllReduce_MinMax_bf16_RING_LL"), [1])
    assert job.roles() == [("odd", [1]), ("waiting", [0, 2])]


@pytest.mark.parametrize("kernel", [
    None, "vllm::cross_device_reduce_1stage", "deep_ep::intranode::notify_dispatch",
    "deep_ep::internode_ll::dispatch", "barrier_on_stream_kernel_threadgroup",
    "flashinfer::trtllm_mnnvl_allreduce::oneshotAllreduceFusionKernel"])
def test_five_in_another_all_reduce_are_not_blamed_by_three_in_nccl(job, kernel):
    job.add(in_kernel(kernel) if kernel else spinning(), range(5)).add(in_kernel(NCCL), [5, 6, 7])
    assert job.roles() == [("waiting", [5, 6, 7]), ("waiting", [0, 1, 2, 3, 4])]
    assert "do not all wait in the same call" in job.lines()[0]["reason"]


def test_ranks_that_wait_only_for_themselves_are_blamed_however_many(job):
    code = built("sm_90")
    at_mbarrier = dump_of(code, "phases", [Block(warps=[warp_at(code, code.loop("phases")[0])])])
    job.add(at_mbarrier, [0, 1, 2]).add(in_kernel(NCCL), [3])
    assert job.roles() == [("odd", [0, 1, 2]), ("waiting", [3])]


def test_workers_that_inherit_one_rank_are_ranks_of_their_own(job):
    for pid in range(100, 108):
        job.add(in_kernel("gemm") if pid == 103 else spinning(), [0], job=1, host="a", pid=pid,
                world_size=1)
    job.add(in_kernel("gemm"), [0], second=60, job=1, host="a", pid=103)
    assert [(group["role"], group["count"], group["ranks"], group["world_size"])
            for group in job.lines()] == [("odd", 2, [], None), ("waiting", 7, [], None)]
    text = job.text()
    assert "odd: pid 103 on a\n" in text and "waiting: 7 processes on a\n" in text
    assert "each process counts as a rank" in text
    assert "pid 103" in job.text("--job", "--format", "html")


def attempts(job):
    return [(group["attempt"], group["role"], group["ranks"]) for group in job.lines()]


@pytest.mark.parametrize("label", ["job_step", "job_restart", "job_requeue"])
def test_labels_keep_attempts_apart(job, label):
    job.add(fault(), [0], job=7, host="a", **{label: 0})
    job.add(fault("scatter"), [1], second=5, job=7, host="a", **{label: 1})
    job.add(trap(), [0], second=9, job=7, host="a", **{label: 1})
    assert attempts(job) == [(1, "first", [0]), (2, "first", [1]), (2, "failed", [0])]
    heading = f"job 7, attempt 2 of 2, {label.removeprefix('job_')} 1"
    assert f"{heading}: 2 dumps" in job.text() and heading in job.text("--format", "html")


def test_without_such_labels_a_crash_an_hour_later_is_another_attempt(job):
    job.add(fault(), [0], job=7, host="a").add(trap(NCCL), [1], second=1805, job=7, host="a")
    job.add(fault("scatter"), [2], second=5405, job=7, host="a")
    assert attempts(job) == [(1, "first", [0]), (1, "failed", [1]), (2, "first", [2])]
    assert "attempts are inferred" in job.text("--job")


def test_a_snapshot_may_be_taken_long_after_the_failure(job):
    job.add(fault(), [0], job=7).add(in_kernel(NCCL), [1], second=7200, job=7)
    assert attempts(job) == [(1, "first", [0]), (1, "waiting", [1])]


def test_a_rank_that_comes_back_as_another_process_was_restarted(job):
    for dump, rank, second, pid in [(fault(), 0, 0, 10), (trap(), 1, 4, 11),
                                    (fault(), 2, 120, 22), (trap(), 0, 124, 20)]:
        job.add(dump, [rank], second, job=7, host="a", pid=pid)
    assert attempts(job) == [(1, "first", [0]), (1, "failed", [1]),
                             (2, "first", [2]), (2, "failed", [0])]
    assert all(group["summary"]["dump"] == group["dumps"][0] for group in job.lines())


@pytest.mark.parametrize("second, labels", [
    (3600, [{"rank": 0}, {"rank": 1}]),
    (120, [{"rank": 3, "pid": pid, "job": 7, "world_size": 8} for pid in (10, 20)])])
def test_what_may_be_another_attempt_proves_no_order(job, second, labels):
    job.add(fault(), host="a", **labels[0]).add(trap(), second=second, host="a", **labels[1])
    for group in job.lines():
        assert not group["order_proved"] and "may be of different attempts" in group["reason"]


def test_an_idle_process_is_not_awaited_if_every_rank_is_there(job):
    job.add(spinning(), range(4), world_size=4).add(idle())
    assert job.roles() == [("waiting", [0, 1, 2, 3]), ("idle", [])]


def test_launchers_do_not_outvote_the_ranks(job):
    job.add(spinning(), [0], world_size=2).add(idle(), [1]).add(idle(), [None] * 3)
    assert job.roles() == [("idle", [1]), ("waiting", [0]), ("idle", [])]


@pytest.mark.parametrize("culprit, role", [(idle(), "idle"), (in_kernel("gemm"), "odd")],
                         ids=["idle", "computing"])
def test_idle_helpers_that_inherit_a_rank_are_not_ranks(job, culprit, role):
    for rank in range(3):
        job.add(culprit if rank == 1 else spinning(), [rank], host="a", pid=10 + rank, world_size=8)
        for pid in 20 + rank, 30 + rank:
            job.add(idle(), [rank], host="a", pid=pid)
    assert job.roles() == [(role, [1]), ("waiting", [0, 2]), ("idle", [])]
    assert "helper" in job.lines()[-1]["reason"]


def test_an_idle_worker_among_those_that_inherit_one_rank_is_awaited(job):
    job.add(spinning(), [0], host="a", pid=10).add(idle(), [0], host="a", pid=11)
    assert [(group["role"], group["summary"]["labels"]["pid"]) for group in job.lines()] == [
        ("idle", "11"), ("waiting", "10")]


@pytest.mark.parametrize("usual, other", [
    (in_kernel(NCCL), spinning()), (spinning(blocks=2), spinning()),
    (in_kernel(NCCL), in_kernel("ncclDevKernel_SendRecv"))], ids=["spin", "launch", "collective"])
def test_a_rank_that_waits_elsewhere_comes_after_those_that_do_not_wait(job, usual, other):
    job.add(other, [0]).add(usual, [1, 2, 3, 4]).add(idle(), [5])
    assert job.roles() == [("idle", [5]), ("odd", [0]), ("waiting", [1, 2, 3, 4])]
    assert job.add(in_kernel("gemm"), [6, 7]).roles()[0] == ("odd", [6, 7])
    roles = {rank: role for role, ranks in job.add(fault(), [8]).roles() for rank in ranks}
    assert (roles[8], roles[0]) == ("first", "waiting")


def test_a_rank_in_another_collective_may_wait_for_a_missing_rank(job):
    job.add(in_kernel(NCCL), [0, 1], world_size=4).add(in_kernel("ncclDevKernel_SendRecv"), [2])
    assert job.lines()[0]["reason"].endswith("it may only wait for a rank that left no dump")


def test_the_nodes_of_one_attempt_may_differ_in_their_count_of_restarts(job):
    job.add(fault(), [0], job=7, host="a", job_restart=0, world_size=4)
    job.add(trap(NCCL), [2], second=4, job=7, host="b", job_restart=0)
    job.add(in_kernel(NCCL), [0, 1], second=603, job=7, host="a", job_restart=1, world_size=4)
    job.add(in_kernel(NCCL), [2], second=600, job=7, host="b", job_restart=0)
    job.add(idle(), [3], second=601, job=7, host="b", job_restart=0)
    assert attempts(job) == [(1, "first", [0]), (1, "failed", [2]),
                             (2, "idle", [3]), (2, "waiting", [0, 1, 2])]
    assert job.lines()[-1]["missing_ranks"] == []


def test_a_rank_is_not_odd_because_its_dump_lacks_memory(job):
    code, params = built("sm_90", "peers"), struct.pack("<QiiQ", FLAG, 42, 0, 0)
    blocks = [Block(warps=[warp_at(code, code.loop("by_table")[0], params)])]
    job.add(dump_of(code, "by_table", blocks, params, struct.pack("<Qi", FLAG, 41)), [0, 1, 3])
    job.add(dump_of(code, "by_table", blocks, params), [2])
    assert [(group["role"], group["where"]["wait"]) for group in job.lines()] == [
        ("waiting", "running"), ("waiting", "spin")]
