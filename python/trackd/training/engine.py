"""What trackd-model asks the engine, which alone knows what a model folder may hold and how features are computed."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import trackd
from trackd._native import Array, call
from trackd.scoring import event_inputs
from trackd.training.errors import RefusalError


class Grammar(NamedTuple):
    """The defaults, choices and limits of model.json that the commands need before there is a folder to check."""

    format: int
    precisions: list[str]
    gpu_precisions: list[str]
    cpu_precisions: list[str]
    fixed_point: dict[str, int]  # the default of each setting
    max_node_features: int
    strip_endcap_features: int  # how many node features that overwrite needs
    max_volume_id: int
    # Of the search for a hit's neighbours in an embedding.
    max_neighbours: int
    least_radius: float
    most_radius: float


@functools.cache
def grammar() -> Grammar:
    return Grammar(**call("grammar"))


def default_models() -> Path:
    """The folder of the models that come with the package."""
    return Path(call("data_folder")["path"], "models")


def _folder_input(folder: Path) -> dict[str, Array]:
    return {"folder": np.frombuffer(os.fsencode(folder), np.uint8)}


def check_model(folder: Path) -> str:
    """Refuses a folder that the engine cannot read. Returns the model's kind."""
    try:
        return str(call("check_model", arrays=_folder_input(folder))["kind"])
    except trackd.Error as error:
        raise RefusalError(str(error)) from None


def labelled_graph(folder: Path, event: trackd.Event, min_pt: float, max_eta: float, threads: int) -> dict[str, Array]:
    """The graph that a gnn_tracks model builds for an event with truth, as the tensors of a graph file."""
    inputs = event_inputs(event, with_truth=True)
    settings = {"min_pt": min_pt, "max_eta": max_eta, "threads": threads}
    graph = call("labelled_graph", settings, {**inputs, **_folder_input(folder)})
    return {**graph, **{axis: inputs[axis] for axis in "xyz"}}


def graph_features(
    settings: Mapping[str, Any], raw: NDArray[np.float32], edge_index: NDArray[np.int32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The node features and the edge features that a network reads, with a row for each node or edge.

    `settings` has "node_features" and "edge_features", as in model.json. `raw` is the node features before scaling.
    """
    sizes = {"nodes": len(raw), "edges": edge_index.shape[1]}
    features = call("graph_features", {**settings, **sizes}, {"raw": raw, "edge_index": edge_index})
    return features["nodes"], features["edges"]
