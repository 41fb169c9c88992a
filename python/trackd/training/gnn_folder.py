"""The files of a gnn_tracks model whose graphs come from an embedding or a module map. See docs/reference/gnn.md."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from trackd.training.errors import RefusalError
from trackd.training.folder import (
    SETTINGS_FILE,
    WEIGHTS_FILE,
    network_files,
    network_settings,
    settings_file,
    weights_file,
)
from trackd.training.folder_reader import read_settings
from trackd.training.network import Network

NETWORK_FOLDER = "network"
DETECTOR_FILE = "detector.json"
MAP_FILES = ("module_map.txt", "module_map.txt.gz")
OWN_FILES = frozenset(
    {DETECTOR_FILE, *MAP_FILES, NETWORK_FOLDER}
    | {f"{folder}{name}" for folder in ("", f"{NETWORK_FOLDER}/") for name in (SETTINGS_FILE, WEIGHTS_FILE)}
)

MAX_NEIGHBOURS = 2000
RADIUS_RANGE = (1e-6, 10.0)

# Enough for `trackctl graph`, and to train an edge network on what that writes.
UNTRAINED = {
    "format": 1,
    "kind": "edge_scores",
    "node_features": [
        {"name": name, "scale": scale}
        for name, scale in (("r", 100), ("phi", 3.141592653589793), ("z", 1000), ("eta", 2))
    ],
    "edge_features": ["dr", "dphi", "dz", "deta", "phislope", "rphislope"],
}


class Part(NamedTuple):
    """Settings, and the files that they name."""

    settings: dict[str, Any]
    files: dict[str, bytes]


@dataclass
class Embedding:
    network: Network
    radius: float
    neighbours: int
    two_heads: bool
    volumes: list[int] | None = None

    def part(self) -> Part:
        self.network.check()
        search = {"radius": self.radius, "neighbours": self.neighbours, "two_heads": self.two_heads}
        volumes = {"volumes": self.volumes} if self.volumes else {}
        settings = {"method": "metric_learning", **search, **volumes, **network_settings(self.network)}
        return Part(settings, {WEIGHTS_FILE: weights_file(self.network)})


def network_part(network: Network) -> Part:
    files = network_files(network)
    return Part(json.loads(files.pop(SETTINGS_FILE)), files)


def module_map_part(path: Path, tolerance: float) -> Part:
    contents = path.read_bytes()
    is_gzip = contents.startswith(b"\x1f\x8b")
    if not is_gzip and not re.match(rb"(\xef\xbb\xbf)?\s*[-+0-9]", contents):
        raise RefusalError(f"{path} is not a module map in acorn's text format")
    name = MAP_FILES[is_gzip]
    return Part({"method": "module_map", "map": name, "tolerance": tolerance}, {name: contents})


def _with_weights(folder: Path, settings: dict[str, Any]) -> Part:
    if not isinstance(settings.get("weights"), str):
        raise RefusalError(f"{folder / SETTINGS_FILE} names no 'weights'")
    return Part({**settings, "weights": WEIGHTS_FILE}, {WEIGHTS_FILE: (folder / settings["weights"]).read_bytes()})


def read_network_part(folder: Path) -> Part:
    return _with_weights(folder, read_settings(folder, "edge_scores"))


def read_embedding_part(folder: Path) -> tuple[Part, str]:
    """Also returns the model's detector."""
    settings = read_settings(folder, "gnn_tracks")
    graph = settings.get("graph")
    if not isinstance(graph, dict) or graph.get("method") != "metric_learning":
        raise RefusalError(f"{folder / SETTINGS_FILE} has no embedding: its graph's method is not metric_learning")
    return _with_weights(folder, graph), detector_of(folder, settings)


def detector_of(folder: Path, settings: dict[str, Any]) -> str:
    detector = str(settings.get("detector"))
    return detector if _is_installed(detector) else str(folder / detector)


def _is_installed(detector: str) -> bool:
    return not {"/", "."} & set(detector)


def detector_part(detector: str) -> Part:
    if _is_installed(detector):
        return Part({"detector": detector}, {})
    return Part({"detector": DETECTOR_FILE}, {DETECTOR_FILE: Path(detector).read_bytes()})


def gnn_tracks_files(detector: Part, graph: Part, network: Part | None) -> dict[str, bytes]:
    network = network or Part(UNTRAINED, {})
    # BatchNorm on an event's own statistics counts every hit, as it did in training.
    counts_every_hit = '"event_norm": true' in json.dumps(network.settings)
    settings = {
        "format": 1,
        "kind": "gnn_tracks",
        **detector.settings,
        "network": NETWORK_FOLDER,
        "graph": {**graph.settings, **({"keep_isolated_hits": True} if counts_every_hit else {})},
    }
    inner = {SETTINGS_FILE: settings_file(network.settings), **network.files}
    return {
        SETTINGS_FILE: settings_file(settings),
        **detector.files,
        **graph.files,
        **{f"{NETWORK_FOLDER}/{name}": contents for name, contents in inner.items()},
    }
