"""Writes a network as a model folder, which appears whole or not at all."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

from trackd_model.errors import RefusalError
from trackd_model.network import Layer, Network

SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


def _layer_settings(layer: Layer) -> dict[str, object]:
    switches = {"layer_norm": layer.layer_norm, "affine": layer.affine, "event_norm": layer.event_norm}
    return {**{name: True for name, value in switches.items() if value}, "activation": layer.activation}


def _settings(network: Network) -> dict[str, object]:
    optional = {
        "edge_features": network.edge_features,
        "undirected": network.undirected,
        "strip_endcap_overwrite": network.strip_endcap_overwrite,
    }
    return {
        "format": 1,
        "kind": "edge_scores",
        "weights": WEIGHTS_FILE,
        "precision": network.precision,
        "node_features": [{"name": name, "scale": scale} for name, scale in network.node_features.items()],
        **{key: value for key, value in optional.items() if value},
        "mlps": {name: [_layer_settings(layer) for layer in layers] for name, layers in network.mlps.items()},
        "stages": [
            {"name": stage.name, "mlp": stage.mlp, "inputs": [str(source) for source in stage.inputs]}
            for stage in network.stages
        ],
    }


def _layout(value: object) -> str:
    """JSON with a line for each feature, MLP and stage."""
    if isinstance(value, dict):
        return "{\n" + ",\n".join(f"    {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items()) + "\n  }"
    if isinstance(value, list) and isinstance(value[0], dict):
        return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
    return json.dumps(value)


def _files(network: Network) -> dict[str, bytes]:
    lines = ",\n".join(f'  "{key}": {_layout(value)}' for key, value in _settings(network).items())
    tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in network.tensors().items()}
    return {SETTINGS_FILE: f"{{\n{lines}\n}}\n".encode(), WEIGHTS_FILE: safetensors.numpy.save(tensors)}


def check_destination(folder: Path, replace: bool) -> None:
    present = set(os.listdir(folder)) if folder.exists() else set()
    foreign = sorted(present - {SETTINGS_FILE, WEIGHTS_FILE})
    if foreign:
        raise RefusalError(f"{folder} holds {foreign[0]!r}, which is no part of a network; name a new folder, DIR/NAME")
    if present and not replace:
        raise RefusalError(f"{folder} already holds a model; --force replaces it")


def _swap_in(new: Path, folder: Path, old: Path) -> None:
    try:
        folder.rename(old)
        new.rename(folder)
    except BaseException:
        if old.exists() and new.exists():
            old.rename(folder)
        raise


def write_folder(network: Network, folder: Path, *, replace: bool = False) -> None:
    network.check()
    check_destination(folder, replace)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The draft is one level too deep for a daemon that serves the parent to take it for a model.
    with tempfile.TemporaryDirectory(prefix=".trackd-model-", dir=folder.parent) as staging:
        draft = Path(staging, "new")
        draft.mkdir()
        for name, contents in _files(network).items():
            with (draft / name).open("wb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file.fileno())
        if replace and folder.exists():
            _swap_in(draft, folder, Path(staging, "old"))
        else:
            draft.rename(folder)
