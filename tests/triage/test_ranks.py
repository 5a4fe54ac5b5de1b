"""cudcore-triage --job, and the same view of dumps that share a job label."""

import os
import re
import statistics
import subprocess

import pytest

from support.dump_builder import Block
from support.rank_dumps import Job, fault, idle, in_kernel, spinning, trap
from support.tools import SANITIZED, command, lines, validate
from support.waiting_dumps import built, dump_of, warp_at

NCCL = "ncclDevKernel_AllReduce"


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job")


def test_the_first_failure_comes_before_the_many_that_follow(job):
    job.add(idle(), [6]).add(in_kernel(NCCL), [4, 5]).add(trap(NCCL), [0, 1], second=30)
    job.add(trap(NCCL), [2], second=34).add(fault(), [3], second=4)
    assert job.roles() == [("first", [3]), ("failed", [0, 1, 2]), ("waiting", [4, 5]),
                           ("idle", [6])]
    first, later = job.lines()[:2]
    assert first["reason"].startswith("failed 26 s before any other rank;")
    assert later["reason"].startswith("trapped in a collective 26 to 30 s later;")


@pytest.mark.parametrize("seconds", [(0, 0, 5, 9), (9, 5, 0, 0), (5, 0, 9, 0), (9, 0, 0, 5)])
def test_one_bug_on_all_ranks_is_split_at_the_earliest_second(job, seconds):
    for rank, second in enumerate(seconds):
        job.add(fault(), [rank], second)
    first, later = job.lines("-T1")
    assert (first["role"], later["role"], first["order_proved"]) == ("first", "failed", False)
    assert [seconds[rank] for rank in first["ranks"]] == [0, 0]
    assert later["summary"]["labels"]["rank"] == str(seconds.index(5))
    assert first["reason"].startswith("2 ranks failed in the earliest second")


@pytest.mark.parametrize("hosts, second, doubt", [
    ("aa", 2, None), ("aa", 1, "whole seconds"), ("ab", 600, "clocks may differ"),
    (("a", None), 600, "whose clock"), ("aa", None, "no timestamp")])
def test_what_proves_the_order(job, hosts, second, doubt):
    job.add(fault("later", driver=580 if second else 550), [0], second or 0, host=hosts[1])
    job.add(fault(), [1], host=hosts[0])
    assert job.roles() == [("first", [1]), ("failed", [0])]
    for group in job.lines():
        assert group["order_proved"] == (doubt is None)
        assert re.search(f"not proved: .*{doubt}" if doubt else "^[^;]*$", group["reason"])
    assert ("not proved" in job.text("--job")) == bool(doubt)


def test_within_a_second_traps_and_collectives_follow(job):
    job.add(trap(NCCL), [0]).add(fault(NCCL), [1]).add(fault(), [2])
    assert job.roles() == [("first", [2]), ("failed", [1]), ("failed", [0])]
    job.add(fault("scatter"), [3])
    assert job.roles()[:3] == [("first", [2]), ("first", [3]), ("failed", [1])]
    assert not any(group["order_proved"] for group in job.lines())


def test_a_rank_is_not_its_own_rival(job):
    job.add(fault(), [0]).add(trap(), [0], second=1).add(in_kernel(NCCL), [1])
    first, again, _ = job.lines()
    assert first["order_proved"] and again["reason"] == "trapped again"
    assert re.search(r"repeated +rank 0 left several dumps", job.text("--job"))


def test_a_rank_that_is_elsewhere_in_the_same_kernel(job):
    code = built("sm_90")
    past_the_loop = warp_at(code, code.matching("equal", "STG")[0])
    for rank in 0, 1, 3:
        job.add(spinning(step=rank % 2, blocks=rank + 1), [rank])
    job.add(dump_of(code, "equal", [Block(warps=[past_the_loop])]), [2])
    odd, waiting = job.lines()
    assert (odd["role"], odd["ranks"], waiting["ranks"]) == ("odd", [2], [0, 1, 3])
    assert odd["signature"] == waiting["signature"] and odd["order_proved"] is None
    assert (odd["where"]["wait"], waiting["where"]["wait"]) == ("running", "spin")
    assert waiting["where"]["frames"][0]["line"] == 10
    assert odd["reason"] == "in the same kernel as 3 ranks, but at another place"


HANGS = {
    "outside": ([(NCCL, 3), ("gemm", 1)], ["odd 3", "waiting 0"]),
    "most are outside": ([(NCCL, 1), ("gemm", 3)], ["odd 1", "waiting 0"]),
    "one of two is outside": ([("gemm", 1), (NCCL, 1)], ["odd 0", "waiting 1"]),
    "most wait outside": ([(NCCL, 1), (spinning, 3)], ["odd 0", "waiting 1"]),
    "one of two runs": ([(spinning, 1), ("gemm", 1)], ["odd 1", "waiting 0"]),
    "one is idle": ([(NCCL, 3), (idle, 1)], ["idle 3", "waiting 0"]),
    "one of two is idle": ([(NCCL, 1), (idle, 1)], ["idle 1", "waiting 0"]),
    "one is not idle": ([(idle, 3), (spinning, 1)], ["odd 3", "idle 0"]),
    "all are idle": ([(idle, 2)], ["idle 0"]),
    "two collectives": ([(NCCL, 2), ("ncclDevKernel_Broadcast", 1), (idle, 1)],
                        ["idle 3", "odd 2", "waiting 0"]),
    "a tie": ([(NCCL, 2), ("ncclDevKernel_Broadcast", 2)], ["waiting 0", "waiting 2"]),
}


@pytest.mark.parametrize("name", HANGS)
def test_who_stands_out_in_a_hang(job, name):
    """Each place gets the next few ranks. A group is named by its role and its lowest rank."""
    places, expected = HANGS[name]
    for place, count in places:
        job.add(place() if callable(place) else in_kernel(place),
                range(job.count, job.count + count))
    assert [f"{role} {ranks[0]}" for role, ranks in job.roles()] == expected


def test_the_time_of_a_snapshot_does_not_count(job):
    job.add(in_kernel("a"), [0], second=9).add(in_kernel("b"), [1, 2])
    job.add(in_kernel("c"), [3], second=-9)
    assert job.roles() == [("odd", [0]), ("odd", [3]), ("waiting", [1, 2])]


def test_a_salvaged_snapshot_is_not_called_odd(job, sample):
    whole = sample("stall-named").read_bytes()
    job.add(spinning(), [0, 1]).add(whole[:-64], [2])
    assert job.roles() == [("waiting", [0, 1]), ("waiting", [2])]
    assert job.lines()[1]["reason"].startswith("not compared")
    assert job.add(whole, [3, 4, 5]).roles() == [("odd", [0, 1]), ("waiting", [2, 3, 4, 5])]


def test_several_dumps_of_a_rank_do_not_outvote_the_others(job):
    job.add(in_kernel("a"), [0] * 4).add(in_kernel("b"), [1, 2])
    assert job.roles() == [("odd", [0]), ("waiting", [1, 2])]


def test_ranks_that_left_no_dump(job):
    job.add(spinning(), [1, 2, 4])
    assert job.lines()[0]["missing_ranks"] == [[0, 0], [3, 3]]
    job.add(spinning(), [5], world_size=4_000_000_000)
    (group,) = job.lines()
    assert group["missing_ranks"] == [[0, 0], [3, 3], [6, 3_999_999_999]]
    assert group["reason"].endswith("suspect a rank that left none")
    text = job.text("--job")
    assert "ranks 0, 3, 6-3999999999 left no readable dump" in text
    assert "waiting: ranks 1-2, 4-5\n" in text


def test_dumps_without_a_rank(job):
    job.add(spinning(), [None, "-1", "x", 1 << 32], world_size=8).add(in_kernel("gemm"))
    odd, waiting = job.lines()
    assert (odd["role"], odd["count"], waiting["count"]) == ("odd", 1, 4)
    assert waiting["ranks"] == waiting["missing_ranks"] == []
    job.add(spinning(), [0])
    text = job.text("--job")
    assert "ranks 1-7 may be among the dumps without a rank" in text
    assert "waiting: rank 0, and 4 without a rank" in text


def test_a_cut_dump_is_no_culprit_and_leaves_the_order_open(job):
    job.add(spinning(), [0, 1]).add(spinning()[:200], [2])
    waiting, cut = job.lines()
    assert waiting["ranks"] == [0, 1] and cut["salvaged"] == cut["dumps"]
    assert "too little is left" in cut["reason"]
    first = job.add(fault(), [3]).lines()[0]
    assert not first["order_proved"] and "may have lost its fault" in first["reason"]


def test_an_unreadable_dump_is_trouble(job):
    job.add(spinning(), [0, 2])
    (job.folder / "rank1.nvcudmp").touch()
    assert job.lines(status=2)[0]["missing_ranks"] == [[1, 1]]
    assert "rank1.nvcudmp" in job.text("--job", status=2)


def test_a_shared_label_gives_the_view_to_people_only(job):
    job.add(fault(), [0], job="10").add(trap(), [1, 2], second=9, job="10")
    job.add(spinning(), [0], job="9").add(idle(), [1], job="9")
    job.add(fault(), [0, 0], job="one rank").add(fault(), [5])
    for form in "text", "markdown":
        text = job.text("--format", form)
        headings = re.findall(r"^#* ?(job \S+|\w+): (?:rank|\d+ dumps)", text, re.M)
        assert headings == ["job 9", "idle", "waiting", "job 10", "first", "failed"]
        assert text.index("first: ") < text.rindex("stack ")
    entries = lines("triage", "--json", job.folder)
    validate("triage", *entries)
    assert [entry["count"] for entry in entries] == [4, 2, 1, 1]
    assert job.lines()[0]["job"] is None and "their labels name several" in job.text("--job")


def test_the_brief_view_says_where_each_group_waits(job, sample):
    job.add(sample("stall-named").read_bytes(), [0, 1], job=1)
    job.add(sample("stall-peer").read_bytes(), [2], job=1)
    odd, waiting = (part for part in job.text().split("\n\n") if re.match("odd|waiting", part))
    assert "holds 41, awaiting 42" in odd and "from exchange at stalls.cu:66" in odd
    assert "wait_for_flag at stalls.cu:12, from named at stalls.cu:55" in waiting


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_brief_keeps_the_roles_and_leaves_out_the_details(job, form):
    job.add(fault(), [0]).add(spinning(), [1, 2])
    brief = job.text("--job", "--brief", "--format", form)
    assert "first: rank 0" in brief and "waiting: ranks 1-2" in brief
    assert "launch" not in brief and "launch" in job.text("--job", "--format", form)


def test_known(job, tmp_path):
    known = tmp_path / "known"
    known.write_text(job.add(fault(), [0]).add(spinning(), [1]).text("--job", "--json"))
    assert [group["new"] for group in job.lines("--known", known)] == [False, False]
    job.add(trap(), [2], second=9)
    assert [group["new"] for group in job.lines("--known", known, status=1)] == [False, True, False]
    text = job.text("--job", "--known", known, status=1)
    assert "first: rank 0 (known)" in text and "failed: rank 2 (NEW)" in text


@pytest.mark.parametrize("label", ["\x1b[2J\n| <b>`" * 60, "é" * 500])
def test_labels_are_text_and_lines_are_short(job, label):
    job.add(fault("k" * 300), range(0, 4_000_000_000, 499_999_999), job=label, host=label)
    text = job.text().split("\n\n")
    view = "\n".join(part for part in text if part.startswith(("job", "first")))
    assert "and 5 more on " in view and "\x1b" not in view
    assert max(map(len, view.splitlines())) <= 160
    markdown = job.text("--job", "--format", "markdown")
    assert not re.search(r"\x1b|^\| <b>|[^\\]<b>", markdown, re.M)


def test_markdown_is_bounded(job):
    for number in range(10):
        job.add(fault(f"kernel{number}"), [0, 1], second=number, job=number)
    unasked, asked = job.text("--format", "markdown"), job.text("--job", "--format", "markdown")
    assert unasked.count("## job ") == 8 and "More jobs, not shown: 2." in unasked
    assert asked.count("\n### ") == 8 and "not shown: 2." in asked


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")
def test_1024_ranks_take_the_memory_of_64(job, tmp_path):
    def peak():
        subprocess.run(["time", "-f", "%M", "-o", tmp_path / "peak",
                        *command("triage", "-T2", "--job", job.folder)],
                       stdout=subprocess.DEVNULL, check=True)
        return int((tmp_path / "peak").read_text()) << 10

    job.add(spinning(blocks=8), job=1, host="node").add(fault(), [0])
    peaks = []
    for size in 64, 1024:
        for number in range(job.count, size):
            os.link(job.folder / f"d{number % 2}", job.folder / f"d{number}")
        job.count = size
        peaks.append(statistics.median(peak() for _ in range(5)))  # It varies with scheduling.
    assert peaks[1] < peaks[0] + (1 << 20)
    assert [group["count"] for group in job.lines()] == [512, 512]
