"""Variants of the default gnn_tracks model, and their graphs."""

import json

import numpy as np
from safetensors.numpy import load_file

from daemon_process import DEFAULT_MODELS
from trackctl_process import DETECTORS, trackctl


def write_gnn(folder, network=DEFAULT_MODELS / "edge_scores", **changes):
    """A change to a section is merged into it."""
    settings = json.loads((DEFAULT_MODELS / "gnn_tracks" / "model.json").read_text())
    settings.update(detector=str(DETECTORS / "trackml.json"), network=str(network))
    for key, value in changes.items():
        settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(settings))
    return folder


def export(model, event, folder):
    """The tensors of the event's graph file."""
    trackctl("graph", model.name, event, "--models", model.parent, "-o", folder)
    return load_file(folder / (event.name.split("-")[0] + ".safetensors"))


def hit_columns(graph):
    return {name: graph[name] for name in ("x", "y", "z", "volume_id", "layer_id")}


def polar(graph):
    x, y, z = (graph[axis].astype(float) for axis in "xyz")
    r = np.hypot(x, y)
    return {"r": r, "phi": np.arctan2(y, x), "z": z, "eta": np.arcsinh(z / r)}


def served_scores(daemon, model, graph, names=("r", "phi", "z", "eta")):
    features = np.stack([polar(graph)[name] for name in names], axis=1).astype("f4")
    return daemon.infer(model, {"node_features": features, "edge_index": graph["edge_index"]}).outputs["scores"]
