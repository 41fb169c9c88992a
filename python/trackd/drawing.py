"""The pictures of `trackctl plot`, as matplotlib figures. Their lines and points come from the same C code."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._columns import Table, needed
from .errors import InvalidArgument
from .events import Event
from .scoring import NO_TRACKS, Outputs, Results, event_inputs, found_inputs, run_scorer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARGIN = 1.04  # of the view, beyond its outermost hit
_EFFICIENCY_AXES = {"eta": "η", "pt": "pT (GeV)", "d0": "|d0| (mm)"}


def _new_figure(width: float, height: float) -> Figure:
    """Not through pyplot, so it needs no display and is freed like any object."""
    figure: Figure = needed("matplotlib.figure", "plot").Figure((width, height), layout="constrained")
    return figure


def draw_event(
    event: Table, result: Outputs | None = None, *, min_pt: float = 0, fakes: bool = False, figure: Figure | None = None
) -> Figure:
    """An event's hits and tracks, from the end and from the side. With `fakes`, its truth marks fake tracks."""
    hits = event_inputs(event, with_truth=fakes)
    count, tracks = found_inputs("tracks", NO_TRACKS if result is None else result, event)
    if min_pt > 0 and count > 0 and "params" not in tracks:
        raise InvalidArgument("the result has no 'track_params', which min_pt needs", "track_params")
    if "beam_spot_used" in tracks:  # the perigees are measured from it
        hits["beam_spot"] = tracks["beam_spot_used"]
    traced = _native.call("trace_tracks", {"count": count, "min_pt": min_pt}, {**hits, **tracks})
    is_shown = traced["styles"] < len(traced["lines"])
    used = tracks["rows"][np.repeat(is_shown, np.diff(tracks["offsets"]))]
    x, y, z = (hits[name] for name in "xyz")
    r = np.hypot(x, y)

    figure = figure or _new_figure(14, 5.6)
    end, side = figure.subplots(1, 2, gridspec_kw={"width_ratios": (5, 8)})
    for axes, across, up in (end, x, y), (side, z, r):
        axes.plot(across, up, ".", color="#C8C8C8", markersize=1, label="hits", rasterized=True)
    for title, line in traced["lines"].items():
        if members := np.count_nonzero(traced["styles"] == line["style"]):
            points, look = line["points"].T, {"color": line["colour"], "linewidth": line["width"]}
            end.plot(points[0], points[1], label=f"{title} ({members})", **look)
            side.plot(points[2], np.hypot(points[0], points[1]), **look)
    for axes, across, up in (end, x, y), (side, z, r):
        axes.plot(across[used], up[used], ".", color="#1A2A3A", markersize=1, label="hits on tracks", rasterized=True)
    framed = used if len(used) else slice(None)
    max_r, max_z = (_MARGIN * np.abs(values[framed]).max(initial=1) for values in (r, z))
    end.set(xlabel="x (mm)", ylabel="y (mm)", xlim=(-max_r, max_r), ylim=(-max_r, max_r), aspect="equal")
    side.set(xlabel="z (mm)", ylabel="r (mm)", xlim=(-max_z, max_z), ylim=(0, max_r))
    key = figure.legend(*end.get_legend_handles_labels(), loc="outside lower center", ncols=7, markerscale=8)
    for sample in key.get_lines():
        sample.set_linewidth(3)
    figure.suptitle(f"{len(x)} hits, {np.count_nonzero(is_shown)} tracks")
    return figure


def draw_efficiency(
    events: Event | Iterable[Event],
    results: Results,
    *,
    detector: str | os.PathLike[str] | None = None,
    beam_spot: Sequence[float] | None = None,
    figure: Figure | None = None,
    **targets: Any,
) -> Figure:
    """The share of the targets that have a track, by eta, pT and perhaps d0. They are chosen as for `score`."""
    bins = run_scorer(events, results, "tracks", detector, beam_spot, targets, bins=True)
    found, particles = bins["found"], bins["particles"]
    if particles == 0:
        raise InvalidArgument(f"there are no {bins['words']} among the targets")
    figure = figure or _new_figure(11, 4.6)
    labels = {name: label for name, label in _EFFICIENCY_AXES.items() if name in bins}
    panels = figure.subplots(1, len(labels), sharey=True)
    for axes, (name, label) in zip(panels, labels.items()):
        middle, low, high, share, least, most = bins[name].T
        bars = 100 * np.abs([share - least, most - share])
        axes.errorbar(middle, 100 * share, bars, np.abs([middle - low, high - middle]), "o", color="#2B8AC2")
        axes.grid(color="#E0E0E0")
        axes.set(xlabel=label, xscale="linear" if name == "eta" else "log")
    panels[0].set(ylabel="efficiency (%)")
    figure.suptitle(f"{found} of {particles} {bins['words']} found ({found / particles:.1%})")
    return figure
