"""Reads events and tracks from files: CSV by the engine's own reader, and Parquet and ROOT by their libraries."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _formats, _native
from ._columns import convert, refuse_repeats, to_numpy
from .errors import InvalidArgument
from .events import EVENT_COLUMNS, Event, Name
from .model import Model
from .results import COVARIANCES, PARAMETERS, Result

Columns = dict[str, Any]

PARTICLE_PREFIX = "particles_"  # of the particles' columns, in a file that has them beside the hits
_HIT_COLUMNS = ("x", "y", "z", "volume_id", "layer_id", "module_id", "cluster_width", "var_r", "var_z")
_PARTICLE_COLUMNS = ("particle_id", "vx", "vy", "vz", "px", "py", "pz", "q")
# The first of these that a file has shows its layout: a row is a whole event if that column holds lists.
_TELLING = ("x", "volume_id", "vx", "track_id", "d0", "energy")
# ColliderML's and ACTS's names, which serve where a file lacks ours.
_OTHER_NAMES = {
    "module_id": "surface_id",
    "hit_id": "measurement_id",
    "q": "charge",
    "q_over_p": "qop",
    "particle_type": "pdg_id",
}
_NAMES = (*EVENT_COLUMNS, *_HIT_COLUMNS, *_PARTICLE_COLUMNS, *PARAMETERS, *_OTHER_NAMES.values())
_KNOWN = {name.lower(): name for name in (*_NAMES, "hit_id", "geometry_id", "track_id", "energy")}


def _renamed(path: Path, chunk: list[tuple[str, Any]], rename: Mapping[str, str]) -> Columns:
    """As in CSV files, the case of a known name does not matter."""
    columns = {}
    for given, column in chunk:
        name = rename.get(given, _KNOWN.get(given.strip().lower().removeprefix("hits_"), given))
        if name in columns:
            raise InvalidArgument(f"{path} has several columns for '{name}'", name)
        columns[name] = column
    return columns


def _plain(name: str, column: Any) -> Any:
    """A column with nulls or text stays as it is, since that is a fault only if the column is used."""
    with contextlib.suppress(InvalidArgument):
        return to_numpy(name, column)
    return column


def _events_by_row(chunks: Iterator[Columns]) -> Iterator[tuple[Name, Columns]]:
    numbers = itertools.count()
    for chunk in chunks:
        ids = next((_formats.to_list(chunk[name]) for name in EVENT_COLUMNS if name in chunk), None)
        lists = {name: column for name, column in chunk.items() if _formats.is_list(column)}
        for row in range(len(next(iter(lists.values())))):
            number = next(numbers)
            columns = {name: _formats.row_of(column, row) for name, column in lists.items()}
            event = number if ids is None or isinstance(ids[row], list) else ids[row]
            yield event, {name: _plain(name, column) for name, column in columns.items() if column is not None}


def _events_by_id(path: Path, table: Columns) -> Iterator[tuple[Name, Columns]]:
    """In the order of their first rows. Of several columns that could name the events, that with the most does."""
    groupings: list[dict[Name, list[int]]] = []
    for name in (name for name in EVENT_COLUMNS if name in table and not _formats.is_list(table[name])):
        groupings.append({})
        for row, event in enumerate(_formats.to_list(table.pop(name))):
            if event is None or event != event:
                raise InvalidArgument(f"{path}: '{name}' in row {row} is null", name, row)
            groupings[-1].setdefault(event, []).append(row)
    if not groupings:
        yield None, {name: _plain(name, column) for name, column in table.items()}
    for event, rows in max(groupings, key=len, default={}).items():
        chosen = np.array(rows)
        yield event, {name: _plain(name, _formats.take(column, chosen)) for name, column in table.items()}


def _tables(path: Path, tree: str | None, rename: Mapping[str, str]) -> Iterator[tuple[Name, Columns]]:
    """The name and the columns of each event in a Parquet or ROOT file."""
    chunks = (_renamed(path, chunk, rename) for chunk in _formats.read_chunks(path, tree, whole=False))
    first = next(chunks)
    telling = [first[name] for name in _TELLING if name in first][:1] or first.values()
    if any(map(_formats.is_list, telling)):
        yield from _events_by_row(itertools.chain([first], chunks))
    else:
        yield from _events_by_id(path, _renamed(path, next(_formats.read_chunks(path, tree, whole=True)), rename))


def _with_own_names(columns: Columns, *names: str) -> Columns:
    others = {name: _OTHER_NAMES[name] for name in names}
    return {**{name: columns[other] for name, other in others.items() if other in columns}, **columns}


def _completed_hits(path: Path, columns: Columns, is_of_hits: bool) -> Columns:
    if is_of_hits and isinstance(columns.get("hit_id"), np.ndarray):
        try:
            refuse_repeats("hit_id", columns["hit_id"])
        except InvalidArgument as error:
            error.args = (f"{path}: {error}; several events need a column 'event_id'",)
            raise
    columns = _with_own_names(columns, "module_id", "hit_id")
    if "geometry_id" in columns and "volume_id" not in columns:
        ids = to_numpy("geometry_id", columns["geometry_id"])
        ids = ids.view("u8") if ids.dtype == "i8" else convert("geometry_id", ids, np.dtype("u8"))  # they are bits
        columns = {**_native.call("unpack_geometry", arrays={"geometry_id": ids}), **columns}
    missing = [name for name in _HIT_COLUMNS[:5] if name not in columns]
    if is_of_hits and missing:
        raise InvalidArgument(
            f"{path} has no column '{missing[0]}', only {', '.join(columns)}; rename= can supply it, "
            "and model= reads another sort of event",
            missing[0],
        )
    return {"hit_id": np.arange(len(columns["x"])), **columns} if is_of_hits and "hit_id" not in columns else columns


class _ParticleFile:
    """Finds each event's particles in a file, which is read no further than it must be."""

    def __init__(self, path: Path, rename: Mapping[str, str]) -> None:
        self.path, self.tables = path, _tables(path, None, rename)
        self.read: dict[Name, Columns] = {}

    def take(self, event: Name) -> Columns:
        while event not in self.read:
            name, columns = next(self.tables, (None, None))
            if columns is None:
                raise InvalidArgument(
                    f"{self.path} has no particles for the event {event}; truth=False reads only hits"
                )
            self.read[name] = columns
        return self.read.pop(event)


def _csv_events(path: Path, model: Model | None, truth: bool) -> Iterator[Event]:
    takes = "hits" if model is None else model.takes or "hits"
    inputs = model.inputs if model else {}
    more = {name: np.empty(0, spec.dtype) for name, spec in inputs.items() if spec.shape == (-1,)}
    if takes == "hits":
        more = {name: column for name, column in more.items() if name not in _HIT_COLUMNS}
    elif len(more) < len(inputs):  # a sort of event with no reader of its own is read only if it is a plain table
        more = {}
    _native.c_text(path)
    for event in _native.call("read_csv", {"path": path, "takes": takes, "truth": bool(truth)}, more)["events"]:
        name = event["name"] or path.name
        is_number = re.fullmatch("0|[1-9][0-9]{0,17}", name)  # so that it equals the same id in Parquet or ROOT
        yield Event(event["columns"], event.get("particles"), int(name) if is_number else name)


def read_events(
    path: str | os.PathLike[str],
    model: Model | None = None,
    *,
    truth: bool | str | os.PathLike[str] = True,
    tree: str | None = None,
    rename: Mapping[str, str] | None = None,
) -> Iterator[Event]:
    """Each event in a CSV, Parquet or ROOT file, or in a folder's hits.parquet: of hits, or what `model` takes.

    `truth` reads any truth that is in the file or beside it; or, for Parquet and ROOT, it is the particles' file.
    `tree` chooses among a ROOT file's trees, and `rename` maps a file's names for columns to trackd's.
    """
    if not (model is None or isinstance(model, Model)):
        raise TypeError(f"model must be what trackd.load or a client gives, not {type(model).__name__}")
    file = Path(path) / "hits.parquet" if os.path.isdir(path) else Path(path)
    if _formats.format_of(file) is None:
        if tree or rename or not isinstance(truth, bool):
            raise InvalidArgument(f"{file} is read as CSV, which takes no tree, rename or file of truth")
        yield from _csv_events(file, model, truth)
        return
    beside = file.with_name("particles".join(file.name.rsplit("hits", 1)))
    particle_file = None
    if not isinstance(truth, bool):
        particle_file = _ParticleFile(Path(truth), rename or {})
    elif truth and beside != file and beside.exists():
        particle_file = _ParticleFile(beside, rename or {})
    for name, columns in _tables(file, tree, rename or {}):
        own = [column for column in columns if column.startswith(PARTICLE_PREFIX)]
        particles = {column.removeprefix(PARTICLE_PREFIX): columns.pop(column) for column in own}
        if particle_file and not (particles and truth is True):
            particles = particle_file.take(name)
        if model and model.takes == "tracks":
            columns = _tracks_of(file, columns)
        hits = _completed_hits(file, columns, model is None or model.takes == "hits")
        listed = _with_own_names(particles, "q", "particle_type") if truth and particles else None
        yield Event(hits, listed, file.name if name is None else name)


def read_event(
    path: str | os.PathLike[str],
    model: Model | None = None,
    *,
    truth: bool | str | os.PathLike[str] = True,
    tree: str | None = None,
    rename: Mapping[str, str] | None = None,
) -> Event:
    """As `read_events`, for a file that must hold one event."""
    events = list(itertools.islice(read_events(path, model, truth=truth, tree=tree, rename=rename), 2))
    if len(events) != 1:
        raise InvalidArgument(f"{os.fspath(path)} holds {'several events; use read_events' if events else 'no event'}")
    return events[0]


def _tracks_of(path: Path, columns: Columns) -> Result:
    columns = _with_own_names(columns, "q_over_p")
    if "hit_ids" in columns:  # a row for each track
        hits = _formats.to_list(columns["hit_ids"])
        counts = np.array([len(track or ()) for track in hits], "i8")
        ids: Any = [hit for track in hits for hit in track or ()]
        firsts = np.arange(len(hits))
    elif "track_id" in columns and "hit_id" in columns:  # a row for each hit of each track
        # A null or -1 marks a hit of no track, or a row that only a longer output fills.
        kept = np.flatnonzero([track is not None and track != -1 for track in _formats.to_list(columns["track_id"])])
        size = len(columns["track_id"])
        columns = {name: _formats.take(column, kept) for name, column in columns.items() if len(column) == size}
        tracks = to_numpy("track_id", columns["track_id"])
        order = np.argsort(tracks, kind="stable")
        _, firsts, counts = np.unique(tracks, return_index=True, return_counts=True)
        ids = to_numpy("hit_id", columns["hit_id"])[order]
    else:
        raise InvalidArgument(f"{path} needs the columns 'track_id' and 'hit_id', or lists of 'hit_ids'")

    def gathered(names: tuple[str, ...]) -> Any:
        return np.stack([convert(name, columns[name], np.dtype("f4"))[firsts] for name in names], axis=1)

    ids, rows = np.unique(convert("hit_id", ids, np.dtype("i8")), return_inverse=True)
    result = Result(track_offsets=np.concatenate([[0], np.cumsum(counts)]).astype("i4"), track_hits=rows.astype("i4"))
    result._hit_id = ids
    for output, names in {"track_params": PARAMETERS, "track_cov": COVARIANCES}.items():
        if all(name in columns for name in names):
            result[output] = gathered(names)
    if "chi2" in columns:
        result["track_chi2"] = gathered(("chi2",))[:, 0]
    if "beam_x" in columns and "beam_y" in columns and len(firsts):
        result["beam_spot_used"] = np.append(gathered(("beam_x", "beam_y"))[0], np.float32(0))
    return result


def read_tracks(
    path: str | os.PathLike[str], *, tree: str | None = None, rename: Mapping[str, str] | None = None
) -> dict[Name, Result]:
    """The tracks in a Parquet or ROOT file, by their events' names: as `write_results` or ColliderML lays them out."""
    results = {}
    for name, columns in _tables(Path(path), tree, rename or {}):
        if name in results:
            raise InvalidArgument(f"{os.fspath(path)} has the event {name} twice")
        results[name] = _tracks_of(Path(path), columns)
        results[name].name = name
    return results
