"""The rules that every tool follows."""

import os
import pty
import signal
import subprocess

import pytest

from support.tools import command, lines, run

TOOLS = ["split", "json", "pack", "run", "mem", "diff", "triage", "strip"]


@pytest.mark.parametrize("tool", TOOLS)
def test_help_version_and_mistakes(tool):
    help_text = run(tool, "--help").stdout.decode()
    assert help_text.startswith(f"Usage: cudcore-{tool} ") and "\nExamples:\n" in help_text
    assert max(map(len, help_text.splitlines())) <= 100
    assert run(tool, "--version").stdout.startswith(f"cudcore-{tool} (cudcore) ".encode())
    for mistake in [[], ["--bogus"], ["-T"], ["-T", "many", "x"]]:
        result = run(tool, *mistake, status=2)
        assert result.stderr.startswith(f"cudcore-{tool}: ".encode()) and not result.stdout


@pytest.mark.parametrize("words", [
    ["json", "--help"], ["json", "DUMP"], ["json", "--summary", "DUMP"], ["split", "-l", "DUMP"],
    ["pack", "DUMP", "-o", "-"], ["pack", "-d", "DUMP", "-o", "-"], ["triage", "DUMP"],
    ["mem", "DUMP", "param:0"], ["diff", "DUMP", "DUMP"],
    ["strip", "DUMP", "--drop", "global", "-o", "-"],
])
def test_a_failed_write_is_trouble_and_a_closed_pipe_is_silent(sample, words):
    words = [sample("scatter-run1") if word == "DUMP" else word for word in words]
    with open("/dev/full", "wb") as full:
        assert b"No space left" in run(*words, stdout=full, status=2).stderr
    reader, writer = os.pipe()
    os.close(reader)
    result = run(*words, stdout=writer, restore_signals=False, status=-signal.SIGPIPE)
    os.close(writer)
    assert not result.stderr


def test_binary_output_is_refused_on_a_terminal(sample):
    near, far = pty.openpty()
    result = subprocess.run(command("pack", sample("hang-idle"), "-o", "-"), stdout=far,
                            stderr=subprocess.PIPE)
    os.close(near)
    os.close(far)
    assert result.returncode == 2 and b"terminal" in result.stderr


@pytest.mark.parametrize("tool, words", [("triage", []), ("mem", ["param:1", "--type", "f32"])])
def test_json_is_short_for_the_format(sample, tool, words):
    words = [sample("scatter-run1"), *words]
    assert lines(tool, *words, "--json") == lines(tool, *words, "--format", "json") != []
