"""Reads an edge_scores model folder back into a network."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from trackd.training.checkpoint import Array
from trackd.training.errors import RefusalError
from trackd.training.folder import SETTINGS_FILE
from trackd.training.network import FIXED_POINT, GPU_PRECISIONS, PRECISIONS, Affine, Input, Layer, Network, Stage

ACTIVATIONS = ("identity", "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh")
LARGEST_SCALE = 1e30
LIMITS = ("max_nodes", "max_edges")
_INPUT = re.compile(
    r"(?:(source|target|product|abs_diff|ratio|(?:sum|mean|max|min|std)_(?:in|out|both))\((.+)\)|([^(]+))"
)
_WEIGHTED_INPUT = re.compile(r"(weighted_(?:in|out|both))\(([^,]+), *(.+)\)")


def read_settings(folder: Path, *kinds: str) -> dict[str, Any]:
    path = folder / SETTINGS_FILE
    try:
        settings = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RefusalError(f"{path} is not JSON: {error}") from None
    if not isinstance(settings, dict) or settings.get("kind") not in kinds:
        raise RefusalError(f"{path} is not a model of the kind {' or '.join(kinds)}")
    return settings


def _fields(settings: object, owner: str, required: Mapping[str, type], optional: Mapping[str, type]) -> dict[str, Any]:
    """Refuses an unknown key, as the engine does: to pass over one would change what the network computes."""
    if not isinstance(settings, dict):
        raise RefusalError(f"{owner} must be an object")
    for key in required.keys() - settings.keys():
        raise RefusalError(f"{owner} has no {key!r}")
    for key, value in settings.items():
        expected = {**required, **optional}.get(key)
        if expected is None:
            raise RefusalError(f"{owner} has the unknown key {key!r}")
        if type(value) is not expected and (type(value), expected) != (int, float):
            raise RefusalError(f"{key!r} of {owner} must be of type {expected.__name__}")
    return settings


def _choice(value: str, choices: tuple[str, ...], name: str) -> str:
    if value not in choices:
        raise RefusalError(f"{name} {value!r} is not one of {', '.join(choices)}")
    return value


def _read_tensors(path: Path) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a type that NumPy lacks
        raise RefusalError(f"{path} is not a safetensors file of F32 tensors: {error}") from None


def _layer(settings: object, name: str, tensors: dict[str, Array]) -> Layer:
    switches = dict.fromkeys(("layer_norm", "affine", "event_norm"), bool)
    fields = _fields(settings, f"layer {name!r}", {}, {**switches, "activation": str})

    def take(role: str) -> Array:
        tensor = tensors.get(f"{name}.{role}")
        if tensor is None:
            raise RefusalError(f"the weights have no tensor '{name}.{role}'")
        fits = tensor.ndim == 2 if role == "weight" else tensor.shape == take("weight").shape[:1]
        if tensor.dtype != np.float32 or not fits:
            raise RefusalError(f"tensor '{name}.{role}' must be F32, with a row or a value for each output")
        return tensor

    return Layer(
        take("weight"),
        take("bias"),
        fields.get("layer_norm", False),
        Affine(take("scale"), take("shift")) if fields.get("affine") else None,
        Affine(take("event_scale"), take("event_shift")) if fields.get("event_norm") else None,
        _choice(fields.get("activation", "identity"), ACTIVATIONS, "activation"),
    )


def _input(text: object, known: set[str]) -> Input:
    weighted = _WEIGHTED_INPUT.fullmatch(text) if isinstance(text, str) else None
    if weighted and {weighted[2], weighted[3]} <= known:
        return Input(weighted[2], weighted[1], weighted[3])
    match = _INPUT.fullmatch(text) if isinstance(text, str) else None
    if not match or (match[2] or match[3]) not in known:
        raise RefusalError(f"the input {text!r} is not an earlier value, or an operation on one")
    return Input(match[2] or match[3], match[1] or "")


def _add_stages(network: Network, stages: list[object], mlps: dict[str, object], tensors: dict[str, Array]) -> None:
    known = {"node_features", *(["edge_features"] if network.edge_features else [])}
    if not stages:
        raise RefusalError("'stages' is empty")
    for index, settings in enumerate(stages):
        required = {"name": str, "mlp": str, "inputs": list}
        fields = _fields(settings, f"stage {index}", required, {"activation": str, "residual": str})
        name, mlp, layers = fields["name"], fields["mlp"], mlps.get(fields["mlp"])
        if name in known:
            raise RefusalError(f"the name {name!r} is already taken")
        if not isinstance(layers, list):
            raise RefusalError(f"'mlps' must have {mlp!r}, as a list of layers")
        network.mlps[mlp] = [_layer(layer, f"{mlp}.{at}", tensors) for at, layer in enumerate(layers)]
        if "residual" in fields and fields["residual"] not in known:
            raise RefusalError(f"the residual {fields['residual']!r} is not an earlier value")
        inputs = [_input(text, known) for text in fields["inputs"]]
        activation = _choice(fields.get("activation", "identity"), ACTIVATIONS, "activation")
        network.stages.append(Stage(name, mlp, inputs, activation, fields.get("residual", "")))
        known.add(name)


def _network(folder: Path, settings: dict[str, Any]) -> Network:
    required = {"format": int, "kind": str, "weights": str, "node_features": list, "mlps": dict, "stages": list}
    optional = {"edge_features": list, "undirected": bool, "strip_endcap_overwrite": bool, "trained_field": float}
    arithmetic = {"precision": str, "gpu_precision": str, "fixed_point": dict}
    _fields(settings, "the model", required, {**optional, **arithmetic, **dict.fromkeys(LIMITS, int)})
    if settings["format"] != 1:
        raise RefusalError("'format' must be 1")
    features = [_fields(each, "a node feature", {"name": str}, {"scale": float}) for each in settings["node_features"]]
    if not all(0 < abs(feature.get("scale", 1)) <= LARGEST_SCALE for feature in features):
        raise RefusalError(f"a node feature's 'scale' must not be zero, nor beyond {LARGEST_SCALE:g}")
    network = Network(
        {feature["name"]: feature.get("scale", 1) for feature in features},
        [str(name) for name in settings.get("edge_features", [])],
        precision=_choice(settings.get("precision", "fp32"), PRECISIONS, "precision"),
        gpu_precision=_choice(settings.get("gpu_precision", "fp32"), GPU_PRECISIONS, "gpu_precision"),
        trained_field=settings.get("trained_field", 0),
        undirected=settings.get("undirected", False),
        strip_endcap_overwrite=settings.get("strip_endcap_overwrite", False),
        fixed_point=_fields(settings.get("fixed_point", {}), "'fixed_point'", {}, dict.fromkeys(FIXED_POINT, int)),
    )
    _add_stages(network, settings["stages"], settings["mlps"], _read_tensors(folder / settings["weights"]))
    network.check()
    return network


def read_network(folder: Path) -> Network:
    settings = read_settings(folder, "edge_scores")
    try:
        return _network(folder, settings)
    except RefusalError as error:
        raise RefusalError(f"{folder / SETTINGS_FILE}: {error}") from None
