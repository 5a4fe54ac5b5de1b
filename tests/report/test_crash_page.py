"""A crash on the page of cudcore-triage, as Chromium shows it."""

import re
import subprocess

import pytest

from support.buffer_files import BASE
from support.cubins import cubin, faulting_warp
from support.dump_builder import Region, build
from support.pages import assert_unharmed, page_of, samples
from support.tools import TESTDATA, lines


@pytest.mark.parametrize("scripts, width", [(True, 1280), (False, 1280), (False, 360)])
def test_a_crash_shows_its_cause_stack_and_lanes(show, morning, scripts, width):
    (summary,) = lines("json", "--summary", *samples("scatter-run1"))
    browser = show(morning, scripts=scripts, width=width)
    assert_unharmed(browser)
    assert bool(browser.each("input, button")) == scripts
    assert browser.each("tbody a", "!!document.querySelector(e.hash)") == [True] * 4
    assert summary["cause"]["text"] in browser.each(".crash:first-of-type .cause")[0]
    assert browser.each(".crash:first-of-type .stack li") == [
        "store scatter.cu:9 inlined", "place scatter.cu:14 inlined", "scatter scatter.cu:21"]
    assert len(browser.each(".crash:first-of-type .lanes li")) == 32
    assert browser.each(".crash:first-of-type .lanes .blamed.bad > *") == ["5", summary["address"]]


def test_each_lane_has_its_own_address_and_verdict(show):
    addresses = [BASE + 4 * lane for lane in range(20)]
    addresses[9] += 2**33
    warp = faulting_warp(cubin().matching("atomics", "REDG.E.ADD.F32")[0], addresses)
    dump = build([cubin().device("atomics", [warp])], [Region(BASE, bytes(4096))])
    browser = show(page_of("triage", "-", input=dump))
    assert browser.each(".lanes span") == [f"{at:#018x}" for at in addresses] + ["–"] * 12
    assert browser.each(".lanes .bad small") == browser.each(".lanes .blamed small") == ["9"]
    assert len(browser.each(".lanes .good")) == 19


@pytest.mark.slow
def test_the_lane_that_is_named_has_the_address_of_the_fault(tmp_path):
    subprocess.run(["tar", "-xf", TESTDATA / "trials.tar.zst", "-C", tmp_path], check=True)
    page = page_of("triage", tmp_path)
    named = re.findall(r"address</dt><dd>(0x\w+) in (\w+)(?:(?!</article>).)*?"
                       r'<li class="(\w*)[^"]*blamed">.*?<span>([\w:]+)<b>(\w+)', page, re.S)
    assert len(named) > 20 and any(lane[3].startswith("shared:") for lane in named)
    for address, space, verdict, common, own in named:
        # A generic address may have left the window of its space; the low word is then the offset.
        digits = 16 if space == "global" else 8
        assert (verdict, (common + own)[-digits:]) == ("bad", address[-digits:])
