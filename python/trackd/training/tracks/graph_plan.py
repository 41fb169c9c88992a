"""Chooses the cuts of a geometric graph over all of a detector's layers, strips included."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import trackd
from trackd.training.tracks.draft import Draft
from trackd.training.tracks.tracker import Tracker
from trackd.training.tracks.zones import middle_zones, target_paths, widest_z0
from trackd.training.train.graphs import FALSE_EDGE, TARGET_SEGMENT

PT_SHARE = 0.9  # of the goal's least pT, at which the graph cuts. It leaves room for energy loss and for errors
# Limits on a triplet's quality, from loose to tight. They are logs of odds, so they suit any detector.
QUALITY_LIMITS = (10, 9, 8, 7, 6, 5, 4, 3)
FALSE_EDGES_FOR_EACH_TRUE = 2  # a graph with no more than this is small enough
LEAST_SHARE_KEPT = 0.995  # of the targets that the loosest graph has, however large that leaves the graph
OPEN = 100_000  # mm: a limit on length that never cuts, since the zones say which layers may be joined


def _fixed_cuts(tracker: Tracker, seed: int) -> dict[str, Any]:
    goal, paths = tracker.goal, target_paths(tracker, seed)
    min_pt, max_d0 = round(PT_SHARE * goal.min_pt, 4), 2 * goal.max_d0
    lengths = {"min_length": 1, "max_length": OPEN, "max_length_by_eta": [OPEN, 0, 0], "max_barrel_dr": [OPEN, OPEN]}
    return {
        "method": "geometric",
        "layers": [{"volume_id": volume} for volume in sorted({layer.volume_id for layer in tracker.layers})],
        "middle_zones": middle_zones(tracker, paths),
        "errors": "detector",
        "max_z0": goal.max_z0,
        "z0_margin": max(round(widest_z0(paths) - goal.max_z0), 5),
        "max_eta": goal.max_eta,
        "eta_margin": 0.05,
        "doublets": {**lengths, "min_pt": [min_pt, min_pt], "d0_allowance": max_d0},
        # "max_dtau" never cuts: "breaking_sigmas" limits the same angle by its own error.
        "triplets": {"min_pt": min_pt, "max_d0": max_d0, "max_dtau": 10, "breaking_sigmas": 3.5, "margin_sigmas": 2.5},
        "confirmation": {"votes": 0},
        "seeds_per_middle": 8,
        "phi_bins": 1024,
    }


def _quality_cuts(limit: int) -> dict[str, Any]:
    """Chaining only improves a true triplet's quality, so one that is far over the limit need not be chained."""
    quality = {"rank_by": "likelihood", "max_d0_penalty": 5, "pt_penalty": 0}
    return {
        "chaining": {"max_triplet_quality": limit + 2},
        "quality": {**quality, "max_confirmed": limit, "max_unconfirmed": limit + 1},
    }


def _count(draft: Draft, event: trackd.Event) -> tuple[int, int, int]:
    """The targets that can be found, since they have two segments in a row; the false edges; and the true ones."""
    graph = draft.graph(event, draft.tracker.goal.min_pt)
    labels = graph["edge_labels"]
    inner, outer = graph["edge_index"][:, labels == TARGET_SEGMENT]
    kept = len(np.unique(event["particle_id"][np.intersect1d(inner, outer)]))
    return kept, int(np.sum(labels == FALSE_EDGE)), int(np.sum(labels != FALSE_EDGE))


def plan_graph(draft: Draft, events: Sequence[trackd.Event], seed: int) -> None:
    """Sets the draft's "graph", by trials on simulated events."""
    fixed = _fixed_cuts(draft.tracker, seed)
    chosen, most_kept = fixed, 0
    for limit in QUALITY_LIMITS:
        settings = draft.settings["graph"] = {**fixed, **_quality_cuts(limit)}
        kept, false_edges, true_edges = np.sum([_count(draft, event) for event in events], 0)
        if kept < LEAST_SHARE_KEPT * most_kept:
            break
        chosen, most_kept = settings, max(kept, most_kept)
        if false_edges <= FALSE_EDGES_FOR_EACH_TRUE * true_edges:
            break
    draft.settings["graph"] = chosen
