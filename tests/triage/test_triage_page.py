"""cudcore-triage --format html, as Chromium shows it."""

import os
import struct

import pytest

from support.histories import Fleet, date_of
from support.pages import HOSTILE, assert_unharmed, page_of, samples, sort_by
from support.rank_dumps import BUILDERS_TIME, Job, fault
from support.tools import run

HOUR, DAY = 3600, 86400
NOON = 1699963200 - BUILDERS_TIME  # of 2023-11-14, in seconds after a built dump's time


def test_crashes_are_sorted_and_filtered(show, morning):
    browser = show(morning)
    kernels = browser.each("tbody a")
    sort_by(browser, "Kernel")
    assert browser.each("tbody a") == sorted(kernels) != kernels
    sort_by(browser, "Dumps")
    assert browser.each("tbody td.number") == ["2", "1", "1", "1"]
    browser.find("input").send_keys("scatter.cu:14")  # only its card has this line
    assert browser.each("tbody a") == browser.each(".crash h3") == ["scatter"]
    browser.find("input").send_keys("\b" * 13)
    assert len(browser.each(".crash")) == 4


def test_nights_start_at_noon(show, tmp_path):
    job = Job(tmp_path / "dumps")
    for kernel, second in [("old", -1), ("old", 0), ("old", DAY - 1), ("new", 15 * HOUR),
                           ("new", 5 * DAY)]:
        job.add(fault(kernel), second=NOON + second)
    browser = show(page_of("triage", job.folder))
    assert browser.each(".nights li", "e.title") == [
        "2023-11-13: 1 first seen, 0 seen before", "2023-11-14: 1 first seen, 2 seen before",
        "2023-11-19: 0 first seen, 1 seen before"]
    assert browser.each(".strip", "[...e.children].map(i => i.title)") == [
        ["2023-11-13: 1 dump", "2023-11-14: 2 dumps", ""],
        ["", "2023-11-14: 1 dump", "2023-11-19: 1 dump"]]


def test_new_crashes_are_marked(show, tmp_path):
    known = tmp_path / "known"
    known.write_bytes(run("triage", "--json", *samples("scatter-run1")).stdout)
    browser = show(page_of("triage", "--known", known, "--brief",
                           *samples("scatter-run2", "fault-trap"), status=1))
    assert browser.each("tbody .badge") == ["NEW", "known"] and browser.each(".crash") == []
    assert "1 new" in browser.each("header li")


def filtered(browser, words):
    browser.find("input").clear()
    browser.find("input").send_keys(words)
    return browser.each("tbody a")


@pytest.mark.slow
def test_the_filter_finds_every_test_and_host_and_a_hang(show, tmp_path):
    fleet = Fleet(tmp_path)
    for number in range(7):
        fleet.crash("gather", test=f"test_{number}", host=f"node{number}")
    browser = show(page_of("triage", fleet.crash("scan"), *samples("stall-named")))
    assert "test_6" not in browser.each("body")[0]
    for words in "test_6", "NODE6 illegal", "host=node6":
        assert filtered(browser, words) == ["gather"]
    assert filtered(browser, "hang") == ["named"]


@pytest.fixture
def fleet(tmp_path):
    """A history of 30 nights, in which each kernel is named after its state on the next."""
    fleet = Fleet(tmp_path)
    for night in range(30):
        fleet.crash("known", night)
    for kernel, night in ("back", 2), ("fixed", 3), ("regressed", 4):
        fleet.crash(kernel, night, commit=f"c{night}")
    fleet.update(*tmp_path.glob("night*"), status=1)
    for kernel in "fixed", "regressed":
        fleet.mark_fixed(kernel, 5)
    for kernel in "known", "back", "regressed", "new":
        fleet.crash(kernel, 30)
    return fleet


@pytest.mark.slow
def test_with_a_history_the_page_has_every_night_and_bug(show, fleet):
    browser = show(page_of("triage", fleet.folder / "night30", "--known", fleet.file, "--update",
                           status=1))
    assert browser.each(".nights time", "e.dateTime") == [date_of(night) for night in range(31)]
    assert browser.each("tbody a") == ["regressed", "new", "known", "back", "fixed"]
    assert browser.each("tbody .badge") == [
        "REGRESSED", "NEW", "known", "known, back after 28 days", "fixed"]
    assert browser.each("[data-label=first]")[:2] == [f"{date_of(4)}\nc4", date_of(30)]
    assert browser.each("header li")[2:] == [
        "1 new", "1 regressed", "1 back", "1 more in the history"]

    # Dumps are written on the morning after their night's date, which must not match.
    assert filtered(browser, date_of(3)) == ["known", "fixed"]
    assert filtered(browser, date_of(31)) == []
    assert filtered(browser, "2023-12") == ["regressed", "new", "known", "back"]

    filtered(browser, " ")
    alone = show(page_of("triage", "--known", fleet.file))
    assert dict(zip(alone.each("tbody a"), alone.each("tbody .badge"))) == {
        "regressed": "REGRESSED", "new": f"NEW on {date_of(30)}", "known": "known",
        "back": "known, back after 28 days", "fixed": "fixed"}


@pytest.mark.slow
def test_links_go_by_bug_and_keep_in_step_with_the_filter(show, fleet):
    ids = {record["kernel"]: record["bug"] for record in fleet.records()}
    browser = show(page_of("triage", fleet.folder / "night30", "--known", fleet.file, status=1))

    def state():
        return browser.find("input").get_property("value"), len(browser.each("tbody a"))

    for kernel in "back", "fixed":  # which has a card, and which has only a row
        assert filtered(browser, ids["regressed"]) == ["regressed"]
        browser.driver.execute_async_script(
            "addEventListener('hashchange', () => arguments[1](), {once: true});"
            "location.hash = arguments[0]", f"#crash-{ids[kernel]}")
        assert state() == ("", 5) and browser.each(":target :is(h3, .lead a)") == [kernel]
        browser.driver.back()
        assert state() == (ids["regressed"], 1)
    browser.driver.refresh()
    assert state() == (ids["regressed"], 1)


def test_badges_belong_to_the_row(show, tmp_path):
    (tmp_path / "known").write_bytes(run("triage", "--json", *samples("stall-bytes")).stdout)
    browser = show(page_of("triage", "--known", tmp_path / "known",
                           *samples("stall-bytes", "stall-arrivals"), status=1))
    assert browser.each("tbody .badge") == ["NEW", "known"]


def test_a_night_is_calm_only_if_all_was_read(tmp_path):
    assert "nothing new" in page_of("triage", tmp_path, "--known", os.devnull)
    (tmp_path / "lost.nvcudmp").touch()
    assert "nothing new" not in page_of("triage", tmp_path, "--known", os.devnull, status=2)


def test_a_phone_has_large_sort_buttons_or_none(show, morning):
    sizes = show(morning, width=360).each("th button", "Math.min(e.offsetWidth, e.offsetHeight)")
    assert len(sizes) == 7 and min(sizes) >= 44
    assert show(morning, width=360, scripts=False).each("th, input") == []


@pytest.mark.slow
def test_ten_years_fit_the_page(fleet):
    fleet.age(3650)
    page = page_of("triage", "--known", fleet.file)
    assert page.count("<time") == 3680 and "greatest size" not in page


@pytest.mark.parametrize("width", [360, 1280])
def test_hostile_kernel_names_labels_and_paths_stay_text(show, tmp_path, width):
    job = Job(tmp_path / "<img src=x onerror=\"document.title='owned'\">")
    for rank, text in enumerate(HOSTILE):
        job.add(fault(text), [rank], job=HOSTILE[0], test=text, host=text, note=text)
    job.add(fault("not\udcffUTF-8\u202e"))
    (job.folder / "<script>").write_bytes(b"\x89CUDPAK")
    browser = show(page_of("triage", job.folder, job.folder / "<script>", status=2), width=width)
    assert_unharmed(browser)
    (text,) = browser.each("body", "e.textContent")
    assert all(f"note={hostile}" in text for hostile in HOSTILE[:3])
    assert HOSTILE[0] in browser.each(".job h2")[0] and str(job.folder) in text
    assert r"not\xffUTF-8\xe2\x80\xae" in browser.each("tbody a")
    assert "<script>" in browser.each("#unreadable li")[0]


def test_no_dumps_make_a_page_too(show, tmp_path):
    (tmp_path / "empty").mkdir()
    assert show(page_of("triage", tmp_path / "empty")).each("header li")[0] == "0 dumps"


def test_many_crashes_and_nights_are_counted(tmp_path):
    for n in range(600):
        (tmp_path / f"d{n}").write_bytes(fault(f"kernel{n}").replace(
            struct.pack("<I", BUILDERS_TIME), struct.pack("<I", BUILDERS_TIME + n * 7 % 30 * DAY)))
    page = page_of("triage", tmp_path)
    assert (page.count("<tr"), page.count("<article"), page.count("<time")) == (501, 100, 30)
    assert "or searched: 100." in page and "in detail: 500." in page
    assert len(page) < 1 << 20
