"""Reads the graph files that `trackctl graph` writes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors
import torch

from trackd.training.errors import RefusalError
from trackd.training.folder_reader import features_of
from trackd.training.network import Network

# Values of `edge_labels`. A segment joins successive hits of a particle that is to be found, a target. The loss
# and the efficiency count only segments and false edges; other edges are "masked".
FALSE_EDGE, TARGET_SEGMENT, OTHER_TRUE_EDGE = 0, 1, 2


@dataclass
class GraphFiles:
    features: Network  # names the features that the files hold, and has no stages
    events: list[dict[str, torch.Tensor]]

    def target_all_true_edges(self) -> None:
        for event in self.events:
            event["edge_labels"][event["edge_labels"] == OTHER_TRUE_EDGE] = TARGET_SEGMENT


def _read(path: Path) -> tuple[str, dict[str, torch.Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            features = (file.metadata() or {}).get("features")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise RefusalError(f"{path} is not a file from `trackctl graph`: {error}") from None
    if features is None:
        raise RefusalError(f"{path} is not a file from `trackctl graph`: it names no features")
    if "edge_labels" not in tensors:
        raise RefusalError(f"{path} has no labels, because its event had no truth beside it")
    return features, tensors


def list_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its graph files. A file that is listed twice is used twice as often."""
    files = []
    for path in paths:
        found = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
        if not found:
            raise RefusalError(f"{path} holds no .safetensors file")
        files += found
    return files


def read_graphs(files: Sequence[Path]) -> GraphFiles:
    read = {path: _read(path) for path in dict.fromkeys(files)}
    named = json.loads(read[files[0]][0])
    for path, (features, _) in read.items():
        if json.loads(features) != named:
            raise RefusalError(f"{path} has other features than {files[0]}")
    return GraphFiles(features_of(named), [read[path][1] for path in files])
