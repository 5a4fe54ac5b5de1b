"""What the tests of HTML pages share. The fixture `show` of conftest.py opens a page."""

from pathlib import Path
from typing import Any

from support.browser import Browser
from support.tools import TESTDATA, Argument, run

HOSTILE = [
    "<script>document.title='owned'</script>",
    "\"><img src=x onerror=\"document.title='owned'\">",
    "' onmouseover='x' </style></title><!-- &lt; {{>page.js}} {{/row}}",
    "wide" * 200,
]
PAGE_SIZE = 4 << 20


def samples(*names: str) -> list[Path]:
    return [TESTDATA / f"{name}.nvcudmp.zst" for name in names]


def page_of(tool: str, *arguments: Argument, **options: Any) -> str:
    page = run(tool, "--format", "html", *arguments, **options).stdout.decode()
    assert page.startswith("<!DOCTYPE html>") and page.endswith("</html>\n")
    assert len(page.encode()) <= PAGE_SIZE
    return page


def assert_unharmed(browser: Browser) -> None:
    assert browser.driver.title.startswith("GPU ")
    assert len(browser.driver.find_elements("css selector", "script, style, img, [onerror]")) == 2
    assert browser.each("[onmouseover]") == []
    assert browser.each("html", "e.scrollWidth <= innerWidth") == [True]


def sort_by(browser: Browser, heading: str) -> None:
    browser.driver.find_element("xpath", f"//th/button[.='{heading}']").click()
