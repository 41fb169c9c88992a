"""Reads model folders. The engine checks each one first, so the code here takes its contents on trust."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import safetensors.numpy

from trackd.training.checkpoint import Array
from trackd.training.engine import check_model
from trackd.training.errors import RefusalError
from trackd.training.folder import SETTINGS_FILE
from trackd.training.network import Affine, Input, Layer, Network, Stage


def read_settings(folder: Path, *kinds: str) -> dict[str, Any]:
    """The model.json of a sound model that is of one of the kinds."""
    if check_model(folder) not in kinds:
        raise RefusalError(f"{folder / SETTINGS_FILE} is not a model of the kind {' or '.join(kinds)}")
    return dict(json.loads((folder / SETTINGS_FILE).read_bytes()))


def limits_of(settings: dict[str, Any]) -> dict[str, int]:
    """The settings that limit the size of a request. They belong to the model, and not to its network."""
    return {key: settings[key] for key in ("max_nodes", "max_edges") if key in settings}


def features_of(settings: dict[str, Any]) -> Network:
    """A network that has only the features that the settings name, and no stages yet."""
    scales = {feature["name"]: feature.get("scale", 1) for feature in settings["node_features"]}
    if len(scales) < len(settings["node_features"]):
        raise RefusalError("two node features have the same name")
    return Network(scales, settings.get("edge_features", []))


def _read_tensors(path: Path) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a type that NumPy lacks
        raise RefusalError(f"{path} is not a safetensors file of F32 tensors: {error}") from None


def _layer(settings: dict[str, Any], name: str, tensors: dict[str, Array]) -> Layer:
    fields = dict(settings)
    for switch, prefix in (("affine", ""), ("event_norm", "event_")):
        if fields.pop(switch, False):
            fields[switch] = Affine(tensors[f"{name}.{prefix}scale"], tensors[f"{name}.{prefix}shift"])
    return Layer(tensors[f"{name}.weight"], tensors[f"{name}.bias"], **fields)


def read_network(folder: Path) -> Network:
    settings = read_settings(folder, "edge_scores")
    network, tensors = features_of(settings), _read_tensors(folder / settings["weights"])
    for key in settings.keys() & vars(network).keys() - {"node_features", "mlps", "stages"}:
        setattr(network, key, settings[key])
    for stage in settings["stages"]:
        mlp = stage["mlp"]
        network.stages.append(Stage(**{**stage, "inputs": [Input.parse(text) for text in stage["inputs"]]}))
        network.mlps[mlp] = [_layer(layer, f"{mlp}.{at}", tensors) for at, layer in enumerate(settings["mlps"][mlp])]
    return network
