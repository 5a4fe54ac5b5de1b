"""cudcore-triage --format html, as Chromium shows it."""

import struct

import pytest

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
    assert (page.count("<tr>"), page.count("<article"), page.count("<time")) == (501, 100, 21)
    assert "not listed: 100." in page and "in detail: 500." in page and "nights: 180." in page
    assert len(page) < 1 << 20
