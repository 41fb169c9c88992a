"""A gnn_tracks model while it is being made."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import trackd
from trackd._native import Array
from trackd.training.engine import labelled_graph
from trackd.training.folder import SETTINGS_FILE, feature_settings, model_settings, network_files, settings_file
from trackd.training.gnn_folder import NETWORK_FOLDER, Part, detector_part, with_network
from trackd.training.network import Network
from trackd.training.tracks.tracker import Tracker

HELIX_FEATURES = ("curvature", "z0", "inverse_chord", "phi_kink_in", "theta_kink_in", "phi_kink_out", "theta_kink_out")
SPARSE_SHARE = 0.1  # of the usual hits. The network has seen no event with fewer


def _features(tracker: Tracker) -> Network:
    """The scales make each feature of order 1. A network that knows its field can be used in another."""
    radius = round(max(layer.outer_radius for layer in tracker.layers))
    nodes = {"r": radius / 4, "phi": math.pi, "z": radius, "eta": 2}
    return Network(nodes, ["dr", "dz", "deta", *HELIX_FEATURES], trained_field=tracker.trained_field)


def _overlap_cuts(tracker: Tracker) -> dict[str, Any]:
    """The walk's usual reach, or more if hits are coarse. Errors along strips have a cut of their own."""
    sigmas, usual_reach, reach_per_mm = 3, 0.08, 0.03
    worst = max(max(layer.resolution) if layer.is_pixel else layer.resolution[0] for layer in tracker.layers)
    reach = max(round(sigmas * math.sqrt(2) * worst, 3), usual_reach)
    return {"overlap_reach": [reach, reach_per_mm], "strip_sigmas": sigmas}


class Draft:
    """Its `settings` and `network` may be changed at any time. `scratch` is a folder for the engine to read it from."""

    def __init__(self, tracker: Tracker, scratch: Path, usual_hits: int, threads: int) -> None:
        self.tracker, self.scratch, self.threads = tracker, scratch, threads
        self.network = _features(tracker)
        goal = tracker.goal
        self.settings: dict[str, Any] = {
            "network": NETWORK_FOLDER,
            "tracks": {"sparse_hits": round(SPARSE_SHARE * usual_hits), **_overlap_cuts(tracker)},
            # These are wide, since a short track is measured poorly.
            "fit": {"min_pt": goal.min_pt / 2, "max_d0": 2 * goal.max_d0 + 2, "max_z0": goal.max_z0 + 50},
            "graph": {},
        }

    def files(self) -> dict[str, bytes]:
        """Those of a folder that stands alone."""
        detector = detector_part(str(self.tracker.path))
        pipeline = Part(model_settings("gnn_tracks", {**detector.settings, **self.settings}), detector.files)
        if self.network.stages:
            return with_network(pipeline, network_files(self.network))
        features = model_settings("edge_scores", feature_settings(self.network))
        return with_network(pipeline, {SETTINGS_FILE: settings_file(features)})

    def _written(self) -> Path:
        for name, contents in self.files().items():
            (self.scratch / name).parent.mkdir(exist_ok=True)
            (self.scratch / name).write_bytes(contents)
        return self.scratch

    def graph(self, event: trackd.Event, min_pt: float) -> dict[str, Array]:
        """Its labels take the particles above `min_pt` for targets."""
        return labelled_graph(self._written(), event, min_pt, self.tracker.goal.max_eta, self.threads)

    def load(self) -> trackd.Model:
        return trackd.load(self._written(), "cpu", self.threads)
