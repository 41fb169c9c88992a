"""Scores results against truth, by the code of `trackctl eval`."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Union, cast

import numpy as np

from . import _native
from ._columns import Table, beam_spot_input, column_of, convert, library_of, names_of, refuse, refuse_repeats, to_numpy
from ._native import Array
from .errors import InvalidArgument
from .events import Event, Name, columns_of, name_of
from .results import COVARIANCES, PARAMETERS, Result

Sort = Literal["seeds", "edges", "tracks", "vertices"]
Outputs = Mapping[str, Any]  # a Result, or arrays with the names of a model's outputs
Results = Union[Outputs, Iterable[Outputs], Mapping[Name, Result]]  # one, several, or what read_tracks gives

NO_TRACKS = {"track_offsets": [0], "track_hits": []}
_SORTS: tuple[Sort, ...] = ("seeds", "edges", "tracks", "vertices")  # as td_found_sort
# The output that shows each sort, in the order of preference.
_SHOWN_BY: dict[Sort, str] = {"tracks": "track_hits", "seeds": "seeds", "vertices": "vertex_z", "edges": "edge_index"}
_VARIANCES = [COVARIANCES.index(f"cov_{name}_{name}") for name in PARAMETERS]


def _column(table: Table, name: str, dtype: str, *shape: int) -> Array:
    """A column of finite numbers. A size of -1 allows any."""
    if name not in names_of(table):
        raise InvalidArgument(f"'{name}' is missing; there is only {', '.join(map(str, names_of(table)))}", name)
    array = convert(name, column_of(table, name), np.dtype(dtype))
    if len(shape) != array.ndim or any(size not in (-1, own) for size, own in zip(shape, array.shape)):
        raise InvalidArgument(f"'{name}' has shape {array.shape}, but must have {shape}, where -1 is any size", name)
    if array.dtype.kind == "f":
        refuse(name, ~np.isfinite(array), "not finite")
    return array


def _particle_ids(table: Table, listed: Array | None = None) -> Array:
    """An id that needs all 64 bits is negative in a signed column. One that is not `listed` may be meant as noise."""
    given = to_numpy("particle_id", table["particle_id"]) if "particle_id" in table else None
    if given is None or given.dtype != "i8":
        return _column(table, "particle_id", "u8", -1)
    ids = _column(table, "particle_id", "i8", -1).view("u8")
    if listed is not None:
        refuse("particle_id", (given < 0) & ~np.isin(ids, listed), "which no particle has; noise must be 0", given)
    return ids


def event_inputs(event: Table, with_truth: bool) -> dict[str, Array]:
    """An event, as td_python_view_event takes it."""
    arrays = {name: _column(event, name, "f4", -1) for name in "xyz"}
    arrays.update({name: _column(event, name, "i4", -1) for name in ("volume_id", "layer_id")})
    if not with_truth:
        return arrays
    if not isinstance(event, Event) or event.particles is None:
        raise InvalidArgument("the event has no truth; read it with its particles, or make an Event(hits, particles)")
    particles = columns_of(event.particles)
    arrays["listed_id"] = ids = _particle_ids(particles)
    refuse_repeats("particle_id", ids)
    arrays["particle_id"] = _particle_ids(event, ids)
    arrays.update({name: _column(particles, name, "f8", -1) for name in ("vx", "vy", "vz", "px", "py", "pz")})
    known = (name for name in ("q", "nhits", "particle_type", "primary") if name in particles)
    arrays.update({name: convert(name, to_numpy(name, particles[name]) * 1.0, np.dtype("f8")) for name in known})
    return arrays


def _event_rows(name: str, rows: Array, result: Outputs, event: Table) -> Array:
    """The event's rows for a result's. They differ if it was made from some of the hits, or from their cells."""
    hit_count = len(event["x"])
    ids = result.hit_id if isinstance(result, Result) else None
    if "hit_clusters" in result and (ids is None or "hit_id" not in names_of(event)):
        raise InvalidArgument("to score hits that were made from cells, the cells and the event need 'hit_id'")
    limit = hit_count if ids is None else len(ids)
    refuse(name, (rows < 0) | (rows >= limit), f"but the event has {limit} hits", rows)
    if ids is None:
        return rows
    known = _column(event, "hit_id", "i8", hit_count) if "hit_id" in names_of(event) else np.arange(hit_count)
    refuse_repeats("hit_id", known)
    wanted = convert("hit_id", ids, np.dtype("i8"))[rows]
    refuse(name, ~np.isin(wanted, known), "an id that the event lacks; the result is of another event", wanted)
    order = np.argsort(known)
    return np.asarray(order[np.searchsorted(known, wanted, sorter=order)], "i4")


def _track_inputs(result: Outputs, event: Table) -> tuple[int, dict[str, Array]]:
    offsets, rows = _column(result, "track_offsets", "i4", -1), _column(result, "track_hits", "i4", -1)
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != len(rows) or (offsets[1:] < offsets[:-1]).any():
        raise InvalidArgument("'track_offsets' must rise from 0 to the length of 'track_hits'", "track_offsets")
    count = len(offsets) - 1
    arrays = {"offsets": offsets, "rows": _event_rows("track_hits", rows, result, event)}
    if "track_params" in result:
        arrays["params"] = _column(result, "track_params", "f4", count, len(PARAMETERS))
    if "track_cov" in result:
        with np.errstate(invalid="ignore"):  # a negative variance gives no pull
            arrays["errors"] = np.sqrt(_column(result, "track_cov", "f4", count, len(COVARIANCES))[:, _VARIANCES])
    if "beam_spot_used" in result:
        arrays["beam_spot_used"] = _column(result, "beam_spot_used", "f4", 3)
    return count, arrays


def found_inputs(sort: Sort, result: Outputs, event: Table) -> tuple[int, dict[str, Array]]:
    """How many things a result has, and the arrays of a td_found. C trusts their sizes and rows."""
    if sort == "tracks":
        return _track_inputs(result, event)
    if sort == "vertices":
        z = _column(result, "vertex_z", "f4", -1)
        return len(z), {"values": z}
    rows = _column(result, "seeds", "i4", -1, 3) if sort == "seeds" else _column(result, "edge_index", "i4", 2, -1).T
    arrays = {"rows": _event_rows(_SHOWN_BY[sort], rows, result, event)}
    if sort == "edges" and "scores" in result:
        arrays["values"] = _column(result, "scores", "f4", len(rows))
    return len(rows), arrays


def _pairs_by_name(events: Iterable[Table], results: Mapping[Any, Outputs]) -> Iterator[tuple[Table, Outputs]]:
    """An event that `results` lacks had no tracks, so its particles count as missed."""
    unused = dict(results)
    for event in events:
        unused.pop(name := name_of(event), None)
        yield event, results.get(name, NO_TRACKS)
    if unused:
        raise InvalidArgument(f"there are tracks for the event {next(iter(unused))!r}, but no event has that name")


def _pairs(events: Table | Iterable[Table], results: Results) -> Iterator[tuple[Table, Outputs]]:
    if library_of(results):
        raise InvalidArgument("give the result itself, and not a table that was made of it")
    is_one = isinstance(events, Mapping) or bool(library_of(events))
    if is_one and isinstance(results, Mapping) and list(results) == [None]:  # from a file that names no event
        yield events, next(iter(results.values()))
    elif isinstance(results, Mapping) and all(isinstance(result, Result) for result in results.values()):
        yield from _pairs_by_name([events] if is_one else events, results)
    elif is_one != isinstance(results, Mapping):
        raise InvalidArgument("give one Event and one result, or a list of each")
    else:
        for event, result in [(events, results)] if is_one else itertools.zip_longest(events, results):
            if event is None or result is None:
                fewer = "events than results" if event is None else "results than events"
                raise InvalidArgument(f"there are fewer {fewer}")
            yield event, cast(Outputs, result)


def _selection(targets: Mapping[str, Any], sort: Sort) -> dict[str, Any]:
    """The keywords that choose the targets, as td_python_scorer_new takes them."""
    given = {name: np.asarray(value).tolist() for name, value in targets.items() if value is not None}
    if given and sort == "vertices":
        raise InvalidArgument(f"'{next(iter(given))}' is not for vertices")
    if given.get("double_majority") and sort != "tracks":
        raise InvalidArgument("'double_majority' is only for tracks")
    for name in given.keys() & {"pt", "eta", "d0", "radius"}:
        ends = np.atleast_1d(given[name]).tolist()
        given[name] = ends[:1] if ends[1:] == [np.inf] else ends
    if "type" in given:
        given["type"] = ",".join(map(str, np.atleast_1d(given["type"])))
    return given


def run_scorer(
    events: Event | Iterable[Event],
    results: Results,
    sort: Sort | None,
    detector: str | os.PathLike[str] | None,
    beam_spot: Sequence[float] | None,
    targets: Mapping[str, Any],
    **settings: Any,
) -> Any:
    """What td_python_scorer_figures gives for the events."""
    pairs = _pairs(events, results)
    first = next(pairs, None)
    if first is None:
        raise InvalidArgument("there are no events to score")
    sort = sort or next((sort for sort, output in _SHOWN_BY.items() if output in first[1]), None)
    if sort is None or sort not in _SORTS:
        given = sort or f"a result of {', '.join(first[1])}"
        raise InvalidArgument(f"only {', '.join(_SORTS)} can be scored, not {given}")
    if detector is not None:
        settings["detector"] = _native.name_or_path(detector)
    scorer = _native.call("scorer_new", {"sort": _SORTS.index(sort), "targets": _selection(targets, sort), **settings})
    try:
        for event, result in itertools.chain([first], pairs):
            arrays = {**event_inputs(event, with_truth=True), **beam_spot_input(beam_spot)}
            count, found = found_inputs(sort, result, event)
            _native.call("scorer_add", {**scorer, "count": count}, {**arrays, **found})
        return _native.call("scorer_figures", scorer)
    finally:
        _native.call("scorer_free", scorer)


def score(
    events: Event | Iterable[Event],
    results: Results,
    sort: Sort | None = None,
    *,
    detector: str | os.PathLike[str] | None = None,
    beam_spot: Sequence[float] | None = None,
    cut: float = 0.5,
    **targets: Any,
) -> dict[str, Any]:
    """The figures of `trackctl eval`, for one event and its result or summed over many.

    `sort` is by default the first that the result has of tracks, seeds, vertices and edges. `detector` says
    which layers are pixels, for seeds. `cut` is the score that an edge must pass. The other keywords are
    those options of `eval` that choose the targets: `pt`, `eta`, `d0` and `radius`, each a least value or a pair;
    `type`, `min_layers`, `primaries` and `double_majority`.
    """
    return dict(json.loads(run_scorer(events, results, sort, detector, beam_spot, targets, cut=cut)["text"]))
