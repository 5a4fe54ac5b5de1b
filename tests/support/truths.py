"""Judges summaries by an expected.json, whose keys testdata/README.md explains."""

import json
import subprocess
from pathlib import Path
from typing import Any, Optional

from support.tools import TESTDATA, lines, validate

Marks = dict[str, Optional[bool]]


def number(text: str) -> int:
    return int(text, 16)


def judge(summary: Any, truth: Any) -> Marks:
    """For each claim that the truth covers: True if right, False if wrong, None if declined."""
    cause = summary["cause"] or {"base": None, "inputs": [], "verdict": None, "alternatives": [],
                                 "text": ""}
    marks = {"verdict": cause["verdict"] and cause["verdict"] in truth["verdict"]}
    if cause["alternatives"]:
        marks["alternatives"] = any(kind in truth["verdict"] for kind in cause["alternatives"])
    if "bad" in truth:
        first, end = map(number, truth["bad"])
        marks["address"] = summary["address"] and first <= number(summary["address"]) < end
        if summary["address_range"]:
            low, high = map(number, summary["address_range"])
            marks["range"] = low < end and first <= high
    if "base" in truth:
        first, last = map(number, truth["base"])
        marks["pointer"] = cause["base"] and first <= number(cause["base"]["value"]) <= last
    if "input" in truth:
        found = [truth["input"].items() <= given.items() for given in cause["inputs"]]
        marks["value"] = any(found) if found else None
    if "says" in truth:
        marks["text"] = truth["says"] in cause["text"] or None
    if "guilty" in truth and summary["thread_basis"] == "inferred":
        first, last = truth["guilty"]
        marks["thread"] = summary["block"] == truth["block"] and first <= summary["thread"] <= last
    return marks


def judge_folder(folder: Path, suffix: str = ".cudref") -> dict[str, Marks]:
    """Fails on any wrong claim, and on a fault that has neither a cause nor a reason."""
    truths = json.loads((folder / "expected.json").read_text())
    summaries = lines("json", "--summary", *(folder / f"{name}{suffix}" for name in truths))
    validate("summary", *summaries)
    marks = {name: judge(s, truths[name]) for name, s in zip(truths, summaries)}
    assert [(name, m) for name, m in marks.items() if False in m.values()] == []
    for fault in (s for s in summaries if s["kind"] == "fault"):
        assert bool(fault["address"]) != bool(fault["declined"])
        assert fault["cause"] or fault["declined"]
    return marks


def declines(marks: dict[str, Marks]) -> dict[str, list[str]]:
    return {name: sorted(claim for claim, mark in m.items() if mark is None)
            for name, m in marks.items() if None in m.values()}


def extracted(name: str, folder: Path) -> Path:
    """The archive in testdata/NAME.tar.zst."""
    subprocess.run(["tar", "-C", folder, "--zstd", "-xf", TESTDATA / f"{name}.tar.zst"], check=True)
    return folder / name
