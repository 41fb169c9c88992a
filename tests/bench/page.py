"""The tables of docs/performance.md, each of which lies between two markers."""

import re

SETUP = "setup"  # the table that says what all the others were measured with
BLOCK = re.compile(r"(?<=<!-- bench: )([\w-]+) -->\n(.*?)(?=<!-- end -->)", re.DOTALL)
HEADING_LINES = 2


class MixedSetups(Exception):
    pass


def markdown(heading, rows):
    """A short row is filled with empty cells."""
    lines = [heading, ["---"] * len(heading), *([*row, *[""] * (len(heading) - len(row))] for row in rows)]
    return "".join("|" + "".join(f" {cell} |" if cell else " |" for cell in line) + "\n" for line in lines)


def read_tables(page):
    return {name: table.lstrip("\n") for name, table in BLOCK.findall(page.read_text())}


def write_tables(page, tables):
    present = read_tables(page)
    if missing := tables.keys() - present.keys():
        raise LookupError(f"{page} has no markers for {', '.join(sorted(missing))}")
    # Without the empty lines, some renderers take a marker for a row.
    blocks = {name: f"{name} -->\n\n{table.strip()}\n\n" for name, table in (present | tables).items()}
    page.write_text(BLOCK.sub(lambda block: blocks[block[1]], page.read_text()))


def begin_whole_run(page, setup):
    """Empties every table, so that a run that stops early leaves no older figures under its setup."""
    headings = {name: "\n".join(table.splitlines()[:HEADING_LINES]) for name, table in read_tables(page).items()}
    write_tables(page, headings | {SETUP: setup})


def begin_partial_run(page, setup):
    stated = read_tables(page)[SETUP].strip()
    if len(stated.splitlines()) > HEADING_LINES and stated != setup.strip():
        raise MixedSetups(f"{page} was measured with\n{stated}\nbut this is\n{setup}Run the whole of `make bench`.")
    write_tables(page, {SETUP: setup})
