"""Reads and writes tables in Parquet, through pyarrow, and in ROOT, through uproot."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._columns import library_of, needed
from ._native import Array
from .errors import Error, FailedPrecondition, InvalidArgument, NotFound

SUFFIXES = {".parquet": "Parquet", ".pq": "Parquet", ".root": "ROOT"}
_EVENTS_AT_A_TIME = 16  # of a file with a row for each event, which may have a million hits


class Lists(NamedTuple):
    """A column to be written, whose rows are lists."""

    counts: Array
    values: Array


def format_of(path: Path) -> str | None:
    return SUFFIXES.get(path.suffix.lower())


def is_list(column: Any) -> bool:
    return hasattr(column, "value_lengths") if _is_arrow(column) else bool(column.ndim > 1)


def row_of(column: Any, row: int) -> Any:
    """A row of a column of lists; None if it is null."""
    return column[row].values if _is_arrow(column) else column[row]


def take(column: Any, rows: Array) -> Any:
    return column.take(rows) if _is_arrow(column) else column[rows]


def to_list(column: Any) -> list[Any]:
    return list(column.to_pylist() if _is_arrow(column) else column.tolist())


def _is_arrow(column: Any) -> bool:
    return library_of(column) == "pyarrow"


def _fields(name: str, column: Any) -> Iterator[tuple[str, Any]]:
    """A column of records, or of lists of them, gives one for each field: `hits_x`, as uproot names it in a TTree."""
    if not _is_arrow(column):
        fields = {field: column[field] for field in getattr(column, "fields", ())}
    elif hasattr(column, "offsets"):
        inner = {field: values for field, values in _fields("", column.values) if field}
        lists = needed("pyarrow", "parquet").LargeListArray
        fields = {field: lists.from_arrays(column.offsets, values) for field, values in inner.items()}
    else:
        is_record = hasattr(column, "field") and hasattr(column, "flatten")
        fields = dict(zip((field.name for field in column.type), column.flatten())) if is_record else {}
    if not fields:
        yield name, column
    for field, values in fields.items():
        yield from _fields(f"{name}_{field}" if name else field, values)


def _parquet_chunks(path: Path, step: int | None) -> Iterator[dict[str, Any]]:
    with needed("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        names = file.schema_arrow.names
        if len(set(names)) < len(names):
            raise InvalidArgument(f"{path} has several columns named '{max(names, key=names.count)}'")
        # pandas saves an evenly spaced index as a range in the metadata, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        ranges = {i["name"]: range(i["start"], i["stop"], i["step"]) for i in indexes if isinstance(i, dict)}
        ranges = {name: ids for name, ids in ranges.items() if name and len(ids) == file.metadata.num_rows}
        chunks: Iterable[list[Any]]
        if step is None or file.metadata.num_rows == 0:
            chunks = [[column.combine_chunks() for column in file.read().columns]]
        else:
            chunks = (batch.columns for batch in file.iter_batches(step))
        start = 0
        for columns in chunks:
            stop = start + max(map(len, columns), default=0)
            yield {**{name: np.array(ids[start:stop]) for name, ids in ranges.items()}, **dict(zip(names, columns))}
            start = stop


def _root_chunks(path: Path, step: int | None, tree: str | None) -> Iterator[dict[str, Any]]:
    # An open file, since uproot would take a colon in the path for the start of a tree's name.
    with path.open("rb") as stream, needed("uproot", "root").open(stream) as file:
        trees = file.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "*RNTuple"])
        if tree not in trees and (tree is not None or len(trees) != 1):
            raise InvalidArgument(f"{path} has the trees {trees}; name one with tree=")
        table = file[tree or trees[0]]
        step = step or max(table.num_entries, 1)
        for start in range(0, max(table.num_entries, 1), step):
            chunk = table.arrays(entry_start=start, entry_stop=start + step)
            yield {name: chunk[name] for name in chunk.fields}


def read_chunks(path: Path, tree: str | None, whole: bool) -> Iterator[list[tuple[str, Any]]]:
    """A file's named columns, as its library gives them: `whole`, or a few rows at a time. There is always a chunk."""
    if not path.exists():
        raise NotFound(f"{path}: there is no such file")
    step = None if whole else _EVENTS_AT_A_TIME
    if format_of(path) is None:
        raise InvalidArgument(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    try:
        for chunk in _root_chunks(path, step, tree) if format_of(path) == "ROOT" else _parquet_chunks(path, step):
            yield [field for name, column in chunk.items() for field in _fields(name, column)]
    except (Error, ImportError, MemoryError):
        raise
    except Exception as error:  # uproot raises many sorts for a damaged file
        raise InvalidArgument(f"{path} cannot be read as {format_of(path)}: {error}") from error


def _write_parquet(path: Path, columns: Mapping[str, Array | Lists]) -> None:
    pa = needed("pyarrow", "parquet")

    def array(column: Array | Lists) -> Any:
        if isinstance(column, Lists):
            return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(column.counts)]), column.values)
        return column

    has_lists = any(isinstance(column, Lists) for column in columns.values())
    table = pa.table({name: array(column) for name, column in columns.items()})
    group = _EVENTS_AT_A_TIME if has_lists else None
    needed("pyarrow.parquet", "parquet").write_table(table, path, row_group_size=group)


def _write_root(path: Path, columns: Mapping[str, Array | Lists], tree: str) -> None:
    ak = needed("awkward", "root")

    def array(column: Array | Lists) -> Any:
        if isinstance(column, Lists):
            return ak.unflatten(column.values, column.counts)
        if isinstance(column, np.ma.MaskedArray):  # a TTree has no nulls
            padded: Any = column.astype("i1") if column.dtype.kind == "b" else column  # or -1 would be True
            return ak.Array(padded.filled(np.nan if padded.dtype.kind == "f" else np.int8(-1).astype(padded.dtype)))
        return ak.Array(column)

    arrays = {name: array(column) for name, column in columns.items()}
    with path.open("w+b") as stream, needed("uproot", "root").recreate(stream) as file:
        made = file.mktree(tree, {name: column.type.content for name, column in arrays.items()})
        if any(len(column) for column in arrays.values()):
            made.extend(arrays)


def write_table(path: Path, columns: Mapping[str, Array | Lists], tree: str, replace: bool) -> None:
    """The file appears only once it is whole."""
    if format_of(path) is None:
        raise InvalidArgument(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    if path.exists() and not replace:
        raise FailedPrecondition(f"{path} exists; replace=True replaces it")
    target = path.resolve()
    if not target.parent.is_dir():
        raise NotFound(f"{path}: there is no such folder")
    with tempfile.TemporaryDirectory(prefix=".trackd-", dir=target.parent) as folder:
        partial = Path(folder) / "partial"
        if format_of(path) == "ROOT":
            _write_root(partial, columns, tree)
        else:
            _write_parquet(partial, columns)
        os.replace(partial, target)
