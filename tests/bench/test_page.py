"""The writer of the tables in docs/performance.md."""

import pytest

from daemon_process import SOURCE
from page import MixedSetups, begin_partial_run, begin_whole_run, markdown, read_tables, write_tables


def table(*cells):
    return markdown(("name", "ms"), [cells] if cells else [])


def text_of(**tables):
    return "".join(f"On {name}.\n\n<!-- bench: {name} -->\n\n{text}\n<!-- end -->\n" for name, text in tables.items())


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "page.md"
    path.write_text(text_of(setup=table("one CPU"), first=table("a", "1"), second=table("b", "2")))
    return path


def test_a_short_row_is_filled():
    assert table("not run") == "| name | ms |\n| --- | --- |\n| not run | |\n"


def test_one_part_replaces_only_its_table(page):
    begin_partial_run(page, table("one CPU"))
    write_tables(page, {"first": table(r"\1", "3")})
    assert page.read_text() == text_of(setup=table("one CPU"), first=table(r"\1", "3"), second=table("b", "2"))


def test_one_part_is_refused_on_another_cpu(page):
    before = page.read_text()
    with pytest.raises(MixedSetups, match=r"(?s)one CPU.*another CPU"):
        begin_partial_run(page, table("another CPU"))
    assert page.read_text() == before


def test_one_part_may_begin_an_empty_page(page):
    begin_whole_run(page, table())
    begin_partial_run(page, table("another CPU"))
    assert "another CPU" in read_tables(page)["setup"]


def test_a_whole_run_keeps_no_older_figures(page):
    begin_whole_run(page, table("another CPU"))
    assert page.read_text() == text_of(setup=table("another CPU"), first=table(), second=table())


def test_a_table_without_markers_is_refused(page):
    with pytest.raises(LookupError, match="third"):
        write_tables(page, {"third": table()})


def test_the_manual_has_a_table_for_each_part():
    from write_page import PARTS

    tables = read_tables(SOURCE / "docs" / "performance.md")
    assert tables.keys() == {"setup", *PARTS}
    assert [name for name, (heading, _) in PARTS.items() if not tables[name].startswith(markdown(heading, []))] == []
