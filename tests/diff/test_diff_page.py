"""cudcore-diff --format html, as Chromium shows it."""

import json
import re

import numpy as np
import pytest

from support.buffer_files import BASE, dump_of
from support.diff_inputs import placed, written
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
        ["weight", "f32[64,64]", "5", "0.122%", "[2,4]", "0.5", "1\nfirst at [63,63]", "0"],
        ["ragged", "f32[65,65]", "4", "<0.1%", "[63,63]", "10", "0", "0"],
        ["bias", "f32[2000]", "1,200", "60%", "[0]", "8", "0", "0"]]
    assert browser.each("#tensor-1 .axis li") == ["0", "16", "32", "48"] * 2
    assert browser.each("#tensor-3 .axis li") == ["0", "504", "1008", "1512"]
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
    assert browser.each("#region-1 .paths li") == [
        f"{BASE + 512 * 35:#018x} 1, 1, 1, ... → 3, 3, 3, ... 258 values in a row"]
    assert browser.each("#region-1 .down li") == ["0x0", "0x10000", "0x20000", "0x30000"]


def regions_page(folder, a, b, *options):
    return page_of("diff", *written(folder, placed([a]), placed([b])), *options, status=1)


def test_a_nan_shows_after_other_changes_and_within_a_run(show, tmp_path):
    a, b = np.ones((2, 1 << 16), "<f4")
    b[[0, 2, 4, 6, 1000]] = 2
    b[[1001, 60000]] = np.nan, np.inf
    browser = show(regions_page(tmp_path, a, b, "--type", "f32"))
    assert heat(browser, "#region-1")[1] == {0: 2, 1001 // 128: 5, 60000 // 128: 5}
    assert browser.each("#region-1 .paths .alarm") == [
        f"{BASE + 4004:#018x} 1 → nan new NaN", f"{BASE + 240000:#018x} 1 → inf new infinity"]


def test_a_run_shows_each_of_its_first_values(show):
    browser = show(page_of("diff", *samples("scatter-run1", "scatter-changed"), status=1))
    assert browser.each("#region-1 .paths li")[::2] == [
        "param:1+400 50 → nan new NaN", "param:1+400 50, 50.5 → nan, 2.5 2 values in a row"]


def test_counts_that_are_unknown_or_lower_bounds_say_so(show, tmp_path):
    a = np.append(np.random.default_rng(1).normal(size=128), np.zeros(128)).astype("<f4")
    b = a.copy()
    b[[5, 200]] = np.nan, 1e-44
    assert show(regions_page(tmp_path, a, b)).each("#regions td", "e.firstChild?.data")[-3:] == [
        "unknown", "at least 1", "unknown"]
    browser = show(regions_page(tmp_path, a, b, "--type", "x32"))
    assert browser.each("#regions td")[-3:] == ["unknown"] * 3


def test_tensors_without_a_map_have_indexes_and_names_sort_by_number(show, tmp_path):
    a, b = np.zeros((2, 30, 8), "<f4")
    b[:, 3], b[:, 6] = 1, np.nan
    browser = show(diff_of(tmp_path, a.ravel(), b.ravel(), lambda memory: {
        f"layer.{n}": memory[8 * n:8 * n + 8] for n in reversed(range(30))}))
    assert browser.each("#tensors tr:last-child td")[-4:] == ["[3]", "1", "1\nfirst at [6]", "0"]
    sort_by(browser, "Name")
    assert browser.each("#tensors td.lead") == [f"layer.{n}" for n in range(30)]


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
