"""The manual's links lead somewhere, and every page can be reached."""

import re

from support.tools import ROOT

PAGES = [ROOT / "README.md", ROOT / "testdata/README.md", *(ROOT / "doc").rglob("*.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))]


def test_every_link_leads_to_a_file_and_a_heading():
    assert [(page.name, target.name, anchor) for page in PAGES for target, anchor in links(page)
            if not target.exists() or anchor and anchor not in anchors(target)] == []


def test_every_page_is_listed_in_the_readme_or_the_architecture():
    indexes = ROOT / "README.md", ROOT / "doc/internals/architecture.md"
    listed = {target for index in indexes for target, _ in links(index)}
    assert [page.name for page in PAGES[2:] if page not in listed] == []
