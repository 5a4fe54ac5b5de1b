"""The history file of cudcore-triage."""

import json
import os
import subprocess
import time

import pytest

from support.histories import DAY, NOON, Fleet, bugs_in, date_of, dump_at
from support.injection import each_failure
from support.rank_dumps import fault
from support.tools import SANITIZED, command, run


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def test_a_bug_is_new_once_and_keeps_its_history(fleet):
    night = fleet.crash("gather", 0, commit="a" * 40, host="node1")
    first = fleet.update(night, status=1)["gather"]
    fleet.crash("scan", 1)
    second = fleet.update(fleet.crash("gather", 1, commit="v2", host="node2"), status=1)
    assert (first["state"], second["gather"]["state"], second["scan"]["state"]) == (
        "new", "known", "new")
    assert second["gather"]["bug"] == first["bug"] and second["gather"]["count"] == 1
    assert second["gather"]["history"] == {
        "first_seen": "2023-11-15T02:00:01Z", "last_seen": "2023-11-16T02:00:03Z", "count": 2,
        "first_labels": {"commit": "a" * 40, "host": "node1"},
        "last_labels": {"commit": "v2", "host": "node2"},
        "hosts": ["node1", "node2"], "tests": [], "fixed": None, "absent_days": None}
    report = fleet.text(fleet.folder / "night1")
    assert ("first 2023-11-15 02:00 UTC at commit aaaaaaaaaaaa, "
            "last 2023-11-16 02:00 UTC at commit v2\n") in report
    assert "2 dumps in 2 nights, on node1, node2\n" in report
    assert "| 2023-11-14 `aaaaaaaaaaaa` to 2023-11-15 `v2` |" in fleet.text("--format=markdown")


def test_without_update_the_file_is_only_read(fleet):
    night = fleet.crash("gather")
    assert b"bugs.jsonl" in run("triage", night, "--known", fleet.file, status=2).stderr
    fleet.file.touch()
    fleet.bugs(night, status=1)
    assert fleet.file.read_text() == ""


def test_a_fix_holds_or_not(fleet):
    before = fleet.crash("gather")
    bug = fleet.update(before, status=1)["gather"]["bug"]
    assert "fixed: illegal address" in fleet.text("--bug", bug, "--fixed", "--note", "PR é\n")
    assert [fleet.bugs(before)["gather"][key] for key in ("state", "note")] == ["fixed", "PR é\n"]

    after = fleet.crash("gather", (int(time.time()) - NOON) // DAY + 2)
    assert fleet.update(after, status=1)["gather"]["state"] == "regressed"
    assert "0 new, 1 regressed\n\nREGRESSED: " in fleet.text(after, status=1)
    assert fleet.bugs()["gather"]["state"] == "regressed"
    fleet.text("--bug", bug, "--reopen", "--note", "")
    assert [fleet.bugs(after)["gather"][key] for key in ("state", "note")] == ["known", None]


def test_a_dump_without_a_time_may_be_later_than_a_fix(fleet, tmp_path):
    (tmp_path / "old").write_bytes(fault("gather", driver=550))
    bug = fleet.update(tmp_path / "old", status=1)["gather"]["bug"]
    fleet.update(tmp_path / "old")
    assert [fleet.records()[0][key] for key in ("nights", "counts")] == [[None], [1]]
    fleet.text("--bug", bug, "--fixed")
    assert "a dump without a time may be later" in fleet.text(tmp_path / "old", status=1)


@pytest.mark.parametrize("night, days", [(13, None), (14, 14)])
def test_back_after_a_long_absence(fleet, night, days):
    fleet.update(fleet.crash("gather"), status=1)
    assert fleet.update(fleet.crash("gather", night))["gather"]["history"]["absent_days"] == days
    assert ("known, back after 14 days: " in fleet.text()) == bool(days)
    later = fleet.crash("gather", night + 1)
    assert fleet.update(later)["gather"]["history"]["absent_days"] is None


def test_the_history_alone_and_one_bug(fleet):
    fleet.update(fleet.crash("gather", 0), status=1)
    fleet.crash("gather", 1)
    fleet.update(fleet.crash("scan", 1), status=1)
    bugs = fleet.bugs()
    assert {kernel: (bug["state"], bug["count"], bug["history"]["count"], bug["summary"])
            for kernel, bug in bugs.items()} == {"gather": ("known", 0, 2, None),
                                                 "scan": ("known", 0, 1, None)}
    assert fleet.text("--brief").splitlines()[:3] == [
        "history of 3 dumps, 2 bugs, 1 new on 2023-11-15",
        f"{bugs['scan']['bug']} 1x NEW on 2023-11-15: illegal address in scan",
        f"{bugs['gather']['bug']} 2x known: illegal address in gather"]

    fleet.crash("gather", 2)
    tonight = fleet.crash("reduce", 2)
    assert list(fleet.bugs(tonight, "--bug", bugs["gather"]["bug"])) == ["gather"]
    assert "none here" in fleet.text(tonight, "--bug", bugs["scan"]["bug"])
    (only,) = bugs_in(tonight, "--bug", bugs["gather"]["bug"])
    assert only["count"] == 1


@pytest.mark.parametrize("words, message", [
    ("--update night0", "name the one file"), ("--update night0 --known -", "name the one file"),
    ("--update night0 --known a --known b", "name the one file"),
    ("--update night0 --known /dev/null", "regular file"),
    ("--known bugs.jsonl --fixed", "need --bug"), ("--known bugs.jsonl --job", "needs dumps"),
    ("--known bugs.jsonl --bug 1 --fixed --reopen", "exclude"),
    ("--known bugs.jsonl --bug 1 --note x night0", "take no dumps"),
    ("--known bugs.jsonl --bug 1 --update night0", "excludes --bug"),
    ("--known bugs.jsonl --bug 1 --fixed", "no bug has the id '1'"),
    ("--known typo --bug 1 --fixed", "typo: cannot open")])
def test_mistaken_commands_change_nothing(fleet, words, message):
    fleet.update(fleet.crash("gather"), status=1)
    before = fleet.file.read_bytes(), sorted(os.listdir(fleet.folder))
    assert message in run("triage", *words.split(), cwd=fleet.folder, status=2).stderr.decode()
    assert before == (fleet.file.read_bytes(), sorted(os.listdir(fleet.folder)))


def test_nothing_is_counted_twice(fleet):
    fleet.crash("gather")
    night = fleet.crash("gather")
    (night / "copy").write_bytes((night / "d1").read_bytes())
    fleet.update(night, status=1)
    once = fleet.file.read_bytes()
    run("pack", night / "d2", "-o", fleet.folder / "packed", "--label=commit=1")
    for paths in [night], [night / "d1"]:
        fleet.update(*paths)
        assert fleet.file.read_bytes() == once
    assert fleet.update(fleet.folder / "packed")["gather"]["history"]["count"] == 3
    assert fleet.update(fleet.crash("gather", hour=1))["gather"]["history"]["count"] == 4


def test_old_nights_forget_their_dumps_and_still_count_none_twice(fleet):
    fleet.update(fleet.crash("gather"), status=1)
    (record,) = fleet.records()
    ids = " ".join(f"{n:012x}" for n in range(20000))
    fleet.rewrite([{**record, "nights": [date_of(0), date_of(1)], "counts": [1, 20000],
                    "counted": [*record["counted"], f"{date_of(1)} {ids}"]}])
    for _ in range(2):
        fleet.update(fleet.folder / "night0")
        (record,) = fleet.records()
        assert (record["counts"], len(record["counted"])) == ([1, 20000], 1)


def test_updates_at_once_lose_nothing(fleet):
    for number in range(12):
        fleet.crash(f"kernel{number % 4}")
    processes = [subprocess.Popen(command("triage", dump, "--known", fleet.file, "--update"),
                                  stdout=subprocess.DEVNULL)
                 for dump in (fleet.folder / "night0").iterdir()]
    assert sorted(process.wait() for process in processes) == [0] * 8 + [1] * 4
    assert [record["count"] for record in fleet.records()] == [3] * 4


@pytest.mark.parametrize("mode", ["kill", "write", pytest.param("alloc", marks=pytest.mark.slow)])
def test_a_failed_update_leaves_the_old_file_or_the_new(fleet, mode):
    fleet.update(fleet.crash("gather", host="a"), status=1)
    fleet.rewrite([{**fleet.records()[0], "owner": "me"}])
    fleet.crash("gather", 1)
    old, tonight = fleet.file.read_bytes(), fleet.crash("scan", 1)
    fleet.update(tonight, status=1)
    new = fleet.file.read_bytes()
    fleet.file.write_bytes(old)
    for result in each_failure(mode, "triage", "-T1", tonight, "--known", fleet.file, "--update",
                               step=5 if mode == "alloc" else 1):
        saved = fleet.file.read_bytes()
        assert saved == old or (saved == new and b"NEW: " in result.stdout), result
        assert result.returncode != 0
        fleet.file.write_bytes(old)


def test_a_link_and_a_mode_outlast_an_update(fleet):
    real = fleet.folder / "real"
    real.touch()
    real.chmod(0o664)
    fleet.file.symlink_to(real)
    fleet.update(fleet.crash("gather"), status=1, umask=0o077)
    assert fleet.file.is_symlink() and real.stat().st_mode & 0o777 == 0o664 and fleet.records()


@pytest.mark.parametrize("change, message", [
    ("<<<<<<< HEAD", "conflict marker"), ('{"bug": "x",', "invalid JSON"),
    ('{"lane": 3}', "expected a history"), ({"fixed": True}, '"fixed" must be a time'),
    ({"fixed": "2023-02-30"}, '"fixed" must be a time'), ({"note": 7}, '"note" must be a string'),
    ({"counts": []}, "arrays of one length"), ({"counts": [-1]}, "positive integers"),
    ({"nights": ["14/11/2023"]}, "'14/11/2023' is no date"), ({"bug": None}, '"bug" must be'),
    ({"traits": {}}, '"traits" must be'), ({"counted": ["2023-11-14 xyz"]}, '"counted" must be'),
    ({"hosts": "node1"}, '"hosts" must be'), ({"last_labels": {"a": 1}}, '"last_labels" must be')])
def test_a_bad_line_is_named_and_the_file_left_alone(fleet, change, message):
    night = fleet.crash("gather")
    fleet.update(night, status=1)
    good = fleet.file.read_text()
    bad = change if isinstance(change, str) else json.dumps({**json.loads(good), **change})
    fleet.file.write_text(f"{good}{bad}\n{good}")
    result = run("triage", night, "--known", fleet.file, "--update", status=2)
    assert "bugs.jsonl: line 2: " in result.stderr.decode() and message in result.stderr.decode()
    assert (fleet.file.read_text(), result.stdout) == (f"{good}{bad}\n{good}", b"")


@pytest.mark.parametrize("typed", ["2023-11-20", "2023-11-20T05:30:00+05:30",
                                   "2023-11-19 16:00:00-0800"])
def test_a_time_may_be_typed_in_any_zone(fleet, typed):
    fleet.update(fleet.crash("gather"), status=1)
    fleet.rewrite([{**fleet.records()[0], "fixed": typed}])
    assert fleet.bugs()["gather"]["history"]["fixed"] == "2023-11-20T00:00:00Z"


def test_both_sides_of_a_merge_may_be_kept(fleet):
    bug = fleet.update(fleet.crash("gather"), status=1)["gather"]["bug"]
    base, sides = fleet.file.read_bytes(), []
    for note, marks in ("ours", ["--fixed"]), ("theirs", []):
        fleet.file.write_bytes(base)
        fleet.update(fleet.crash("gather", 1, host=note) / f"d{fleet.count}")
        fleet.text("--bug", bug, "--note", note, *marks)
        sides.append({**fleet.records()[0], f"by {note}": {"team": [1.5, None]}})
    fleet.rewrite(sides)
    fleet.update()
    (record,) = fleet.records()
    assert (record["bug"], record["counts"], record["note"]) == (bug, [1, 2], "ours; theirs")
    assert record["fixed"] and record["hosts"] == ["ours", "theirs"]
    assert record["by ours"] == record["by theirs"] == {"team": [1.5, None]}


def test_reports_are_converted_with_their_ids_and_nights(fleet):
    nights = [fleet.crash("gather", night, commit=night) for night in (0, 0, 3)]
    fleet.file.write_bytes(b"".join(run("triage", "--json", night).stdout for night in nights))
    bug = bugs_in(nights[0])[0]["bug"]
    fleet.update(nights[2])
    (record,) = fleet.records()
    assert (record["bug"], record["nights"], record["counts"], record["last_labels"]) == (
        bug, [date_of(0), date_of(3)], [2, 1], {"commit": "3"})


def test_ten_years_of_40_bugs_a_night_fit(fleet):
    for number in range(40):
        night = fleet.crash(f"kernel{number}")
    fleet.update(night, status=1)
    fleet.age(3652)
    fleet.update(night)
    assert {record["count"] for record in fleet.records()} == {8 * 3652 + 1}
    # The ids of the latest 20,000 dumps come on top, and take at most 26 bytes each.
    assert fleet.file.stat().st_size + 20000 * 26 < 5_000_000


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="sanitizers have memory of their own")
def test_a_large_array_of_reports_takes_little_memory(fleet, tmp_path):
    (tmp_path / "dump").write_bytes(dump_at("gather", NOON))
    line = run("triage", "--json", tmp_path / "dump").stdout
    fleet.file.write_bytes(b"[" + b",".join([line] * ((30 << 20) // len(line))) + b"]")
    subprocess.run(["time", "-f", "%M", "-o", tmp_path / "peak",
                    *command("triage", tmp_path / "dump", "--known", fleet.file, "--update")],
                   stdout=subprocess.DEVNULL, check=True)
    assert int((tmp_path / "peak").read_text()) << 10 < 24 << 20
    assert [record["count"] for record in fleet.records()] == [1]
