"""The README and the pages under docs/ hold together."""

import re

from harness import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def links_in(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [f"{page.name}: {file.name}#{anchor}"
              for page in (README, *PAGES) for file, anchor in links_in(page)
              if not file.exists() or (anchor and anchor not in anchors_in(file))]
    assert broken == []


def test_readme_lists_every_page():
    assert PAGES and set(PAGES) <= {file for file, _ in links_in(README)}
