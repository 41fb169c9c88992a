"""Puts together the files of a gnn_tracks model that needs nothing outside its folder. See docs/reference/gnn.md."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from trackd.training.errors import RefusalError
from trackd.training.folder import (
    NETWORK_FILES,
    SETTINGS_FILE,
    WEIGHTS_FILE,
    feature_settings,
    model_settings,
    network_settings,
    settings_file,
    weights_file,
)
from trackd.training.folder_reader import read_settings
from trackd.training.network import Network

NETWORK_FOLDER = "network"
DETECTOR_FILE = "detector.json"
# The names that copied tables take, with ".gz" added if they are gzipped.
MAP_FILE, DETECTOR_MODULES_FILE, CELL_MODULES_FILE = "module_map.txt", "detector_modules.csv", "cell_modules.csv"
OWN_FILES = frozenset(
    {DETECTOR_FILE, NETWORK_FOLDER, *NETWORK_FILES}
    | {f"{NETWORK_FOLDER}/{name}" for name in NETWORK_FILES}
    | {name + suffix for name in (MAP_FILE, DETECTOR_MODULES_FILE, CELL_MODULES_FILE) for suffix in ("", ".gz")}
)

# The network of a model that is given none. With only features, `trackctl graph` can make the graphs to train one on.
UNTRAINED = Network(
    {"r": 100, "phi": math.pi, "z": 1000, "eta": 2}, ["dr", "dphi", "dz", "deta", "phislope", "rphislope"]
)


class Part(NamedTuple):
    """Some settings of a model, and the contents of the files that they name."""

    settings: dict[str, Any]
    files: dict[str, bytes]

    def with_file(self, key: str, folder: Path, name: str) -> Part:
        """If the settings have `key`, takes in the file of `folder` that it names, and calls the copy `name`."""
        if key not in self.settings:
            return self
        contents = (folder / self.settings[key]).read_bytes()
        name += ".gz" if contents.startswith(b"\x1f\x8b") and name != WEIGHTS_FILE else ""
        return Part({**self.settings, key: name}, {**self.files, name: contents})


@dataclass
class Embedding:
    """A network that places each hit in a space where its neighbours become its edges, and how to search there."""

    network: Network
    radius: float
    neighbours: int
    two_heads: bool
    volumes: list[int] | None = None

    def part(self) -> Part:
        search = {"radius": self.radius, "neighbours": self.neighbours, "two_heads": self.two_heads}
        volumes = {"volumes": self.volumes} if self.volumes else {}
        settings = {"method": "metric_learning", **search, **volumes, **network_settings(self.network)}
        return Part(settings, {WEIGHTS_FILE: weights_file(self.network)})


def network_part(network: Network) -> Part:
    return Part(model_settings("edge_scores", network_settings(network)), {WEIGHTS_FILE: weights_file(network)})


def module_map_part(path: Path, tolerance: float) -> Part:
    part = Part({"method": "module_map", "map": path.name, "tolerance": tolerance}, {})
    return part.with_file("map", path.parent, MAP_FILE)


def read_network_part(folder: Path) -> Part:
    return Part(read_settings(folder, "edge_scores"), {}).with_file("weights", folder, WEIGHTS_FILE)


def read_embedding_part(folder: Path) -> tuple[Part, str]:
    """The "graph" settings and the weights of a model's embedding, and the model's detector."""
    settings = read_settings(folder, "gnn_tracks")
    if settings["graph"].get("method") != "metric_learning":
        raise RefusalError(f"{folder / SETTINGS_FILE} has no embedding: its graph's method is not metric_learning")
    return _graph_part(folder, settings), _detector_of(folder, settings)


def _graph_part(folder: Path, settings: dict[str, Any]) -> Part:
    return Part(settings["graph"], {}).with_file("map", folder, MAP_FILE).with_file("weights", folder, WEIGHTS_FILE)


def _detector_of(folder: Path, settings: dict[str, Any]) -> str:
    detector: str = settings["detector"]
    return detector if _is_installed(detector) else str(folder / detector)


def _is_installed(detector: str) -> bool:
    return not {"/", "."} & set(detector)


def detector_part(detector: str) -> Part:
    """An installed detector is only named. A file is copied, along with any table of modules that it names."""
    if _is_installed(detector):
        return Part({"detector": detector}, {})
    path = Path(detector)
    files = {DETECTOR_FILE: path.read_bytes()}
    with suppress(ValueError, TypeError, RecursionError):  # the engine says what is wrong with such a file
        own = Part(json.loads(files[DETECTOR_FILE]), {}).with_file("module_table", path.parent, DETECTOR_MODULES_FILE)
        if own.files:
            files = {DETECTOR_FILE: settings_file(own.settings), **own.files}
    return Part({"detector": DETECTOR_FILE}, files)


def pipeline_part(folder: Path, settings: dict[str, Any]) -> Part:
    """All of a gnn_tracks model but its network, with a copy of every file that it names."""
    detector, graph = detector_part(_detector_of(folder, settings)), _graph_part(folder, settings)
    cells = Part(settings.get("cells", {}), {}).with_file("modules", folder, CELL_MODULES_FILE)
    changed = {**detector.settings, "network": NETWORK_FOLDER, "graph": graph.settings}
    if cells.files:
        changed["cells"] = cells.settings
    return Part({**settings, **changed}, {**detector.files, **graph.files, **cells.files})


def with_network(pipeline: Part, network_files: dict[str, bytes]) -> dict[str, bytes]:
    """The files of a whole gnn_tracks model, by their paths in its folder."""
    inner = {f"{NETWORK_FOLDER}/{name}": contents for name, contents in network_files.items()}
    return {SETTINGS_FILE: settings_file(pipeline.settings), **pipeline.files, **inner}


def gnn_tracks_files(detector: Part, graph: Part, network: Part | None) -> dict[str, bytes]:
    network = network or Part(model_settings("edge_scores", feature_settings(UNTRAINED)), {})
    # BatchNorm on an event's own statistics saw every hit in training, so it must see those with no edge here too.
    counts_every_hit = '"event_norm": true' in json.dumps(network.settings)
    own = {
        "network": NETWORK_FOLDER,
        "graph": {**graph.settings, **({"keep_isolated_hits": True} if counts_every_hit else {})},
    }
    pipeline = Part(model_settings("gnn_tracks", {**detector.settings, **own}), {**detector.files, **graph.files})
    return with_network(pipeline, {SETTINGS_FILE: settings_file(network.settings), **network.files})
