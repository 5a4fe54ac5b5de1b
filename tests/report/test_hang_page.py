"""Hangs and ranks on the page of cudcore-triage, as Chromium shows it."""

import re
import struct

from support.dump_builder import Block
from support.pages import page_of, samples
from support.rank_dumps import Job, fault, spinning
from support.waiting_dumps import FLAG, built, warp_at
from support.waiting_dumps import dump_of as waiting_dump


def test_a_hang_has_a_map_of_its_warps(show):
    browser = show(page_of("triage", *samples("stall-named")))
    assert browser.each(".groups .mark") == list("ABC")
    assert ["spin", "barrier 3", "barrier 0"] == [
        re.search(r"spin|barrier \d", text)[0] for text in browser.each(".groups div > p")]
    assert browser.each(".warps span") == list("BBAC")


def test_blocks_that_wait_alike_are_drawn_once_and_the_odd_one_is_never_left_out(show):
    code, params = built("sm_90"), struct.pack("<QiiQ", FLAG, 42, 0, 0)

    def block(number):
        at = code.matching("equal")[0] if number == 150 else code.loop("equal")[0]
        warp = warp_at(code, at, params, 41, range(3 if number < 10 else 1 + number % 2))
        return Block(index=(number, 0, 0), warps=[warp])

    dump = waiting_dump(code, "equal", [block(number) for number in range(200)], params)
    browser = show(page_of("triage", "-", input=dump))
    tiles = browser.each(".tiles p")
    assert tiles[:2] == ["(0,0,0) to (9,0,0) 10 blocks", "(10,0,0)"] and len(tiles) == 49
    assert browser.each(".tiles .apart p") == ["(150,0,0)"]
    assert "not drawn: 142." in browser.each(".tiles + .note")[0]


def test_ranks_stand_side_by_side(show, tmp_path):
    job = Job(tmp_path / "job").add(fault(), [2], job="train", world_size=6)
    job.add(spinning(), [0, 1, 4], second=60, job="train", world_size=6)
    browser = show(page_of("triage", job.folder))
    assert browser.each(".ranks li", "e.title.split(': ')[1]") == [
        "waiting", "waiting", "first", "missing", "waiting", "missing"]
    assert browser.each(".roles h3") == ["first rank 2", "waiting ranks 0-1, 4"]
    assert len(set(browser.each(".roles article", "e.offsetTop"))) == 1
