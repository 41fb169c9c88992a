"""Works out which layers an edge may join, and where, from the paths of simulated targets."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from trackd._native import Array
from trackd.training.errors import RefusalError
from trackd.training.tracks.tracker import Tracker

COLLISIONS, PARTICLES = 2000, 30  # that are simulated; and the particles in each
RARE = 0.002  # the share of a partner's samples, at each end of its range, that is left out
MARGIN = 0.02  # of a layer's length, added to both ends of each range


class Paths(NamedTuple):
    """The hits of targets, by particle and then from the beam outwards."""

    particle: Array
    layer: Array  # an index in the tracker's layers
    r: Array
    z: Array  # from the beam spot
    along: Array  # z in a barrel, or r on a disc


def target_paths(tracker: Tracker, seed: int) -> Paths:
    goal = tracker.goal
    # About half of these particles have less than 1.4 times the least pT, since soft ones stray furthest.
    spectrum = {"min_pt": goal.min_pt, "pt_scale": 0.01, "pt_exponent": 4, "max_eta": goal.max_eta}
    changes = {"collisions": {**spectrum, "particles": PARTICLES}, "beam_size": [0, 0, goal.max_z0 / 3]}
    without = ("holes", "overlaps", "noise", "secondaries")
    event = tracker.simulate(changes, pileup=COLLISIONS, seed=seed, without=without)
    keys = [layer.volume_id << 16 | layer.layer_id for layer in tracker.layers]
    layer = np.searchsorted(keys, event["volume_id"] << 16 | event["layer_id"])
    r = np.hypot(event["x"] - tracker.beam_spot[0], event["y"] - tracker.beam_spot[1])
    along = np.where(np.array([own.is_barrel for own in tracker.layers])[layer], event["z"], r)
    order = np.lexsort((r, event["particle_id"]))
    columns = (event["particle_id"], layer, r, event["z"] - tracker.beam_spot[2], along)
    return Paths(*(column[order] for column in columns))


def _steps(paths: Paths, step: int) -> tuple[Array, Array]:
    """The rows of the pairs of hits that are `step` apart on one path: the inner ones, and the outer."""
    inner = np.flatnonzero(paths.particle[:-step] == paths.particle[step:])
    return inner, inner + step


def _partner_ranges(paths: Paths) -> dict[int, list[tuple[str, int, float, float]]]:
    """By middle layer: each side and layer of a partner, and the range of `along` over which it is one."""
    inner, outer = _steps(paths, 1)
    # An outer partner may lie beyond a hole. If an inner one might too, the search would take twice as long.
    outwards = np.concatenate([(inner, outer), _steps(paths, 2)], 1)
    ranges = defaultdict(list)
    for side, (middle, partner) in (("inner", (outer, inner)), ("outer", outwards)):
        for own in np.unique(paths.layer[middle]).tolist():
            is_own = paths.layer[middle] == own
            along, others = paths.along[middle[is_own]], paths.layer[partner[is_own]]
            margin = MARGIN * np.ptp(along)
            for other in np.setdiff1d(others, own).tolist():
                low, high = np.quantile(along[others == other], [RARE, 1 - RARE])
                ranges[own].append((side, other, math.floor(low - margin), math.floor(high + margin) + 1))
    return ranges


def middle_zones(tracker: Tracker, paths: Paths) -> list[dict[str, Any]]:
    """The seeder's setting. The zones of a middle hit add up, so each names one partner."""
    ids = [[layer.volume_id, layer.layer_id] for layer in tracker.layers]
    zones = [
        {"layer": ids[own], "along": [low, high], "inner": [], "outer": [], side: [ids[other]]}
        for own, partners in sorted(_partner_ranges(paths).items())
        if len({side for side, *_ in partners}) == 2
        for side, other, low, high in partners
    ]
    if not zones:
        raise RefusalError(f"no track above {tracker.goal.min_pt:g} GeV from the beam crosses three layers")
    return zones


def widest_z0(paths: Paths) -> float:
    """How far from the beam spot the line through two hits of a target, in r and z, may meet the beam line.

    That is further than the targets start, since a track that turns is not straight in r and z.
    """
    inner, outer = _steps(paths, 1)
    rise = np.maximum(paths.r[outer] - paths.r[inner], 1e-3)
    z0 = paths.z[inner] - paths.r[inner] * (paths.z[outer] - paths.z[inner]) / rise
    return float(np.quantile(np.abs(z0), 1 - RARE))
