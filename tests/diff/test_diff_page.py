"""cudcore-diff --format html, as Chromium shows it."""

import json
import re

import numpy as np
import pytest

from support.buffer_files import BASE, dump_of
from support.dump_builder import Region, build
from support.pages import HOSTILE, assert_unharmed, page_of, samples, sort_by
from support.tools import run


def diff_of(folder, a, b, views):
    dumps = [dump_of(folder / f"{name}.nvcudmp", memory, views(memory))
             for name, memory in (("a", a), ("b", b))]
    return page_of("diff", *dumps, status=1)


@pytest.fixture
def tensors(tmp_path):
    def views(memory):
        return {"bias": memory[:2000], "weight": memory[4096:8192].reshape(64, 64),
                "same": memory[8192:9000], "ragged": memory[9000:13225].reshape(65, 65)}

    a, b = np.ones((2, 16384), "<f4")
    changed = views(b)
    changed["bias"][:1200] = 9
    changed["weight"][2:4, 4:6] = 1.5
    changed["weight"][63, 63] = np.nan
    changed["ragged"][63:, 63:] = 11
    return diff_of(tmp_path, a, b, views)


def heat(browser, figure):
    """The cells that are not cold, by their number."""
    cells = browser.each(f"{figure} .heat i", "+e.className.slice(-1)")
    return len(cells), {number: cell for number, cell in enumerate(cells) if cell}


@pytest.mark.parametrize("scripts", [True, False])
def test_tensors_come_by_how_much_they_changed_with_a_map(show, tensors, scripts):
    browser = show(tensors, scripts=scripts)
    assert browser.each("#tensors tbody tr", "[...e.cells].map(c => c.innerText)") == [
        ["weight", "f32[64,64]", "5", "0.122%", "0.5", "1", ""],
        ["ragged", "f32[65,65]", "4", "<0.1%", "10", "", ""],
        ["bias", "f32[2000]", "1,200", "60%", "8", "", ""]]
    assert heat(browser, "#tensor-1") == (32 * 32, {32 + 2: 4, 32 * 32 - 1: 5})
    assert heat(browser, "#tensor-2") == (22 * 22, {22 * 22 - 1: 4})  # a smaller cell, all changed
    assert heat(browser, "#tensor-3") == (32, {**dict.fromkeys(range(19), 4), 19: 2})
    assert bool(browser.each("input, button")) == scripts


def test_tensors_are_sorted_and_filtered(show, tensors):
    browser = show(tensors)
    for heading, order in [("Changed", "bias weight ragged"), ("Changed", "ragged weight bias"),
                           ("Largest difference", "ragged bias weight"),
                           ("Name", "bias ragged weight")]:
        sort_by(browser, heading)
        assert browser.each("#tensors td.lead") == order.split()
    browser.find("#tensors input").send_keys("F32[6 EIGHT")
    assert browser.each("#tensors td.lead") == browser.each("#tensors h3") == ["weight"]
    assert browser.each("#tensors output") == ["1 of 3"]


def test_regions_have_maps_where_there_are_no_buffers(show, tmp_path):
    a, b = np.ones((2, 1 << 16), "<f4")
    b[128 * 35:128 * 37 + 2] = 3
    for name, memory in (("a", a), ("b", b)):
        (tmp_path / name).write_bytes(build(regions=[Region(BASE, memory.tobytes())]))
    browser = show(page_of("diff", tmp_path / "a", tmp_path / "b", "--type", "f32", status=1))
    assert heat(browser, "#region-1") == (512, {35: 4, 36: 4, 37: 2})
    assert browser.each("#region-1 li") == [f"{BASE + 512 * 35:#018x} 1 → 3 run of 258"]


def test_other_differences_are_those_of_json(show):
    dumps = samples("fault-trap", "fault-shared")
    output = run("diff", "--format", "json", *dumps, status=1).stdout
    assert output == run("diff", "--json", *dumps, status=1).stdout
    facts = [[line["aspect"], line["item"], line["value_a"], line["value_b"]]
             for line in map(json.loads, output.splitlines()) if "value_a" in line]
    browser = show(page_of("diff", *dumps, status=1))
    assert facts and facts == browser.each("#facts tbody tr", "[...e.cells].map(c => c.innerText)")


def test_equal_dumps_say_so(show):
    dumps = samples("scatter-run1", "scatter-run2")
    assert show(page_of("diff", *dumps)).each("header li") == ["same"]
    assert run("diff", "-q", "--format", "html", *dumps).stdout == b""


@pytest.mark.parametrize("width", [360, 1280])
def test_hostile_buffer_names_stay_text(show, tmp_path, width):
    page = diff_of(tmp_path, np.zeros(64, "<f4"), np.ones(64, "<f4"), lambda memory: {
        name: memory[8 * n:8 * n + 8] for n, name in enumerate([*HOSTILE, "a\u202eb\x1b"])})
    browser = show(page, width=width)
    assert_unharmed(browser)
    assert browser.each("#tensors td.lead", "e.dataset.sort") == browser.each("#tensors h3") == [
        *HOSTILE, r"a\xe2\x80\xaeb\x1b"]


def test_a_page_forbids_the_network(show, tensors, tmp_path):
    assert not re.search(r"https?:|url\(|src=|href=\"[^#]|@import", tensors)
    (tmp_path / "other.js").write_text("document.title = 'loaded'")
    browser = show(tensors.replace("</body>", "<script src=other.js></script></body>"))
    assert browser.driver.title.startswith("GPU ")
    assert "Content Security Policy" in browser.complaints()[0]


def test_light_and_dark_differ(show, tensors):
    def brightness(dark):
        (colours,) = show(tensors, dark=dark).each(
            "body", "[getComputedStyle(e).backgroundColor, getComputedStyle(e).color]")
        return [sum(map(int, re.findall(r"\d+", colour))) / 3 for colour in colours]

    (paper, ink), (dark_paper, dark_ink) = brightness(False), brightness(True)
    assert min(paper, dark_ink) > 200 and max(ink, dark_paper) < 50


def test_many_tensors_are_counted_and_the_most_changed_are_kept(tmp_path):
    page = diff_of(tmp_path, np.zeros(1000, "<f4"), np.arange(1, 1001, dtype="<f4"),
                   lambda memory: {f"t{n}": memory[n:n + 1] for n in range(1000)})
    assert re.findall(r'data-sort="t(\d+)"', page) == [str(n) for n in range(999, 799, -1)]
    assert page.count("<figure") == 24 and "not listed: 800." in page


def test_a_page_stays_within_its_size_whatever_the_names(tmp_path):
    page = diff_of(tmp_path, np.zeros(200, "<f4"), np.ones(200, "<f4"),
                   lambda memory: {f"{n}é" + "<é&" * 2000: memory[n:n + 1] for n in range(200)})
    assert "greatest size" in page and "…" in page
