"""The manual's links and paths, and the mentions of its pages elsewhere, lead somewhere."""

import re
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
PAGES = [*sorted(SOURCE.glob("*.md")), *sorted((SOURCE / "docs").rglob("*.md"))]
CODE_FOLDERS = (".ci", "client", "common", "deploy", "kernels", "m4", "proto", "python", "server", "src", "tests")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them, which numbers a heading that is repeated."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)
    return {f"{name}-{repeat}" if repeat else name for name, count in counts.items() for repeat in range(count)}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def broken_links(page):
    def works(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(page) if not works(link)]


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b_c`: d\n```\n# e\n```\n[1](#a-b_c-d) [2](page.md) [3](page.md#e) [4](gone.md)")
    assert broken_links(page) == ["page.md#e", "gone.md"]


def test_links_and_anchors_exist():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_the_pages_that_code_mentions_exist():
    files = [SOURCE / "run", SOURCE / "Makefile.am", SOURCE / "configure.ac", *PAGES]
    files += [file for folder in CODE_FOLDERS for file in (SOURCE / folder).rglob("*")]
    mentions = {
        (file.name, page.decode())
        for file in files
        if file.is_file() and file.suffix not in (".pyc", ".o", ".a")
        for page in re.findall(rb"\bdocs/[\w/-]+\.md", file.read_bytes())
    }
    assert mentions
    assert sorted(mention for mention in mentions if not (SOURCE / mention[1]).exists()) == []


def test_the_source_files_that_pages_name_exist():
    pattern = rf"`((?:{'|'.join(CODE_FOLDERS)})/[a-z0-9_/-]+\.\w+)`"
    named = {(page.name, path) for page in PAGES for path in re.findall(pattern, prose(page))}
    assert named
    assert sorted(mention for mention in named if not (SOURCE / mention[1]).exists()) == []
