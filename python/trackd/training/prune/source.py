"""The model to be pruned: a checkpoint, or a folder. The result is a folder of the same kind."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trackd.training import gnn_folder
from trackd.training.acorn.attention import is_attention, lower_attention
from trackd.training.acorn.classes import lower
from trackd.training.acorn.embedding import is_embedding
from trackd.training.checkpoint import read_checkpoint
from trackd.training.errors import RefusalError, naming
from trackd.training.folder import SETTINGS_FILE, WEIGHTS_FILE, settings_file
from trackd.training.folder_reader import LIMITS, read_network, read_settings
from trackd.training.gnn_folder import NETWORK_FOLDER, Part
from trackd.training.network import Network


@dataclass
class Source:
    network: Network
    paths: list[Path]  # what it was read from
    limits: dict[str, int] = field(default_factory=dict)
    pipeline: Part | None = None  # all of a gnn_tracks model but its network

    def files(self, network: Network) -> dict[str, bytes]:
        """Of the same model with another network. They need nothing from the source's folder."""
        part = gnn_folder.network_part(network)
        files = {**part.files, SETTINGS_FILE: settings_file({**part.settings, **self.limits})}
        if not self.pipeline:
            return files
        inner = {f"{NETWORK_FOLDER}/{name}": contents for name, contents in files.items()}
        return {SETTINGS_FILE: settings_file(self.pipeline.settings), **self.pipeline.files, **inner}


def _path(folder: Path, settings: dict[str, Any], key: str) -> Path:
    if not isinstance(settings.get(key), str):
        raise RefusalError(f"{folder / SETTINGS_FILE} names no {key!r}")
    return folder / str(settings[key])


def _pipeline(folder: Path, settings: dict[str, Any]) -> Part:
    detector, graph = gnn_folder.detector_part(gnn_folder.detector_of(folder, settings)), settings.get("graph")
    if not isinstance(graph, dict):
        raise RefusalError(f"{folder / SETTINGS_FILE} has no 'graph'")
    files = detector.files
    if "map" in graph:
        module_map = gnn_folder.module_map_part(_path(folder, graph, "map"), 0)
        graph, files = {**graph, "map": module_map.settings["map"]}, {**files, **module_map.files}
    if "weights" in graph:
        files = {**files, WEIGHTS_FILE: _path(folder, graph, "weights").read_bytes()}
        graph = {**graph, "weights": WEIGHTS_FILE}
    return Part({**settings, **detector.settings, "network": NETWORK_FOLDER, "graph": graph}, files)


def _installed(name: Path, trackd: str) -> Path:
    program = shutil.which(trackd)
    if program and len(name.parts) == 1:
        folder = Path(program).resolve().parent.parent / "share" / "trackd" / "models" / name
        if folder.is_dir():
            return folder
    raise RefusalError(f"{name} is not a model folder, a checkpoint or an installed model")


def read_source(path: Path, trackd: str) -> Source:
    path = path if path.exists() else _installed(path, trackd)
    if not path.is_dir():
        with naming(path):
            checkpoint = read_checkpoint(path)
            if is_embedding(checkpoint):
                raise RefusalError("this is an embedding; only networks that score edges can be pruned")
            network = (lower_attention if is_attention(checkpoint) else lower)(checkpoint)
            network.check()
        return Source(network, [path])
    settings, pipeline, outer = read_settings(path, "edge_scores", "gnn_tracks"), None, path
    if settings["kind"] == "gnn_tracks":
        pipeline, path = _pipeline(path, settings), _path(path, settings, "network")
        settings = read_settings(path, "edge_scores")
    limits = {key: settings[key] for key in LIMITS if key in settings}
    network = read_network(path)
    network.trained_field = 0  # it is about to be tuned on graphs whose field is not known
    return Source(network, [outer, path, path / settings["weights"]], limits, pipeline)
