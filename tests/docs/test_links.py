"""Every link in the docs, and every page that the code names, leads somewhere."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE_FOLDERS = "posvc rules workflow_scripts profiles envs tools benchmarks tests"
SOURCE_SUFFIXES = {".py", ".smk", ".yaml", ".sh", ".txt", ".html", ".js"}


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    found = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    return [link for link in found if link and "://" not in link]


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    titles = [parsed[n + 1].content for n, each in enumerate(parsed) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(link, origin):
    path, _, anchor = link.partition("#")
    target = origin.parent / path if path else origin
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_exists():
    found = {(page, link) for page in PAGES for link in links(page)}
    assert {(page.name, link) for page, link in found if not leads_somewhere(link, page)} == set()


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(ROOT / "README.md")}
    assert set(PAGES[1:]) - listed == set()


def test_every_page_that_the_source_names_exists():
    files = [ROOT / name for name in ("config.yaml", "Snakefile", "Makefile", "pyproject.toml")]
    for folder in SOURCE_FOLDERS.split():
        files += [file for file in (ROOT / folder).rglob("*") if file.suffix in SOURCE_SUFFIXES]
    named = {
        (str(file.relative_to(ROOT)), page)
        for file in files
        for page in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    }
    assert ("config.yaml", "docs/reference.md") in named
    assert {each for each in named if not leads_somewhere(each[1], ROOT / "README.md")} == set()
