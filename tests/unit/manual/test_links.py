"""Every link in the manual leads to a file, and to a heading that the file has."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
parse = MarkdownIt("commonmark").enable("table").parse


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = parse(page.read_text("utf-8"))
    titles = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for token in parse(page.read_text("utf-8")):
        for child in token.children or ():
            link = urlsplit(child.attrGet("href") or child.attrGet("src") or "")
            if not link.scheme and (link.path or link.fragment):
                yield (page.parent / link.path if link.path else page), unquote(link.fragment)


def broken_links(page):
    return [
        f"{page.name} -> {target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_every_link_leads_somewhere():
    assert [link for page in PAGES for link in broken_links(page)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `x` rule\n[a](#the-x-rule) [b](#gone) ![c](c.png)\n```\n# gone\n```")
    assert broken_links(page) == ["a.md -> a.md#gone", "a.md -> c.png#"]
