"""Writes events and results as Parquet or ROOT, by the ending of the file's name."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._columns import Table, library_of, to_numpy
from ._formats import Lists, write_table
from ._native import Array
from .errors import InvalidArgument
from .events import EVENT_COLUMNS, Event, Name, columns_of, name_of
from .reading import PARTICLE_PREFIX
from .results import Result


def _names(names: Sequence[Name]) -> Array:
    """The events' names as a column, or all of their places if some have none."""
    if None in names:
        return np.arange(len(names))
    if len(set(names)) < len(names):
        repeated = max(names, key=names.count)
        raise InvalidArgument(f"several events have the name {repeated}; give each its own `name`, or None")
    return np.array(names)


def _joined(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    if not tables:
        raise InvalidArgument("there is nothing to write")
    for place, table in enumerate(tables):
        if odd := sorted(table.keys() ^ tables[0].keys()):
            raise InvalidArgument(f"only one of the events 0 and {place} has the column '{odd[0]}'", odd[0])
    columns = {}
    for name in tables[0]:
        parts = [table[name] for table in tables]
        if any(part.ndim != 1 for part in parts):
            raise InvalidArgument(f"'{name}' is not a column of single numbers", name)
        parts = [part for part in parts if len(part)] or parts[:1]
        join: Any = np.ma.concatenate if any(isinstance(part, np.ma.MaskedArray) for part in parts) else np.concatenate
        columns[name] = join(parts)
        if columns[name].dtype.kind == "f" and any(part.dtype.kind != "f" for part in parts):
            raise InvalidArgument(f"'{name}' has types in different events that no one type holds exactly", name)
    return columns


def _is_one_event(events: Any) -> bool:
    if library_of(events) == "awkward":
        return all(events[name].ndim == 1 for name in events.fields)
    return isinstance(events, (Mapping, np.ndarray)) or bool(library_of(events))


def write_events(
    path: str | os.PathLike[str], events: Table | Iterable[Table], *, tree: str = "events", replace: bool = False
) -> None:
    """Writes a row for each event: its `event_id`, a list for each column, and lists of any particles."""
    items = [events] if _is_one_event(events) else list(events)
    names, tables = _names([name_of(event) for event in items]), []
    for event in items:
        particles = event.particles or {} if isinstance(event, Event) else {}
        columns = {**columns_of(event), **{PARTICLE_PREFIX + name: column for name, column in particles.items()}}
        tables.append({name: to_numpy(name, column) for name, column in columns.items() if name not in EVENT_COLUMNS})
    lists = {name: Lists(np.array([len(t[name]) for t in tables]), values) for name, values in _joined(tables).items()}
    write_table(Path(path), {"event_id": names, **lists}, tree, replace)


def write_results(
    path: str | os.PathLike[str], results: Result | Iterable[Result], *, tree: str = "results", replace: bool = False
) -> None:
    """Writes the results' tables end to end, with a last column `event`, as trackctl writes its result files."""
    items = [results] if isinstance(results, Result) else list(results)
    if not all(isinstance(item, Result) for item in items):
        raise TypeError(f"write_results takes a Result or a list of them, not this {type(results).__name__}")
    tables = [result.to_table() for result in items]
    columns = _joined(tables)
    rows = [max(map(len, table.values()), default=0) for table in tables]
    names = _names([result.name for result in items])
    write_table(Path(path), {**columns, "event": np.repeat(names, rows)}, tree, replace)
