"""Writes model folders. One appears whole or not at all, and only if the engine can read it."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from trackd.training.destinations import check_folder_name
from trackd.training.engine import check_model, grammar
from trackd.training.errors import RefusalError
from trackd.training.network import Layer, Network, Stage

SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
NETWORK_FILES = frozenset({SETTINGS_FILE, WEIGHTS_FILE})


def _layer_settings(layer: Layer) -> dict[str, object]:
    switches = {"layer_norm": layer.layer_norm, "affine": layer.affine, "event_norm": layer.event_norm}
    return {**{name: True for name, value in switches.items() if value}, "activation": layer.activation}


def _stage_settings(stage: Stage) -> dict[str, object]:
    optional = {
        "activation": stage.activation != "identity" and stage.activation,
        "residual": stage.residual,
        "drop_below": stage.drop_below,
    }
    inputs = [str(source) for source in stage.inputs]
    return {"name": stage.name, "mlp": stage.mlp, "inputs": inputs, **{k: v for k, v in optional.items() if v}}


def feature_settings(network: Network) -> dict[str, object]:
    nodes = [{"name": name, "scale": scale} for name, scale in network.node_features.items()]
    return {"node_features": nodes, "edge_features": network.edge_features}


def network_settings(network: Network) -> dict[str, object]:
    optional = {
        "fixed_point": network.fixed_point,
        "edge_features": network.edge_features,
        "trained_field": network.trained_field,
        "undirected": network.undirected,
        "strip_endcap_overwrite": network.strip_endcap_overwrite,
    }
    return {
        "weights": WEIGHTS_FILE,
        "precision": network.precision,
        **({} if network.gpu_precision == "fp32" else {"gpu_precision": network.gpu_precision}),
        **({} if network.cpu_precision == "fp32" else {"cpu_precision": network.cpu_precision}),
        "node_features": feature_settings(network)["node_features"],
        **{key: value for key, value in optional.items() if value},
        "mlps": {name: [_layer_settings(layer) for layer in layers] for name, layers in network.mlps.items()},
        "stages": [_stage_settings(stage) for stage in network.stages],
    }


def _layout(value: object, indent: str, *, flat: bool = False) -> str:
    """JSON with a line for each setting, feature, MLP and stage."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = (
            f"{inner}{json.dumps(k)}: {json.dumps(v) if flat else _layout(v, inner, flat=k == 'mlps')}"
            for k, v in value.items()
        )
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value)


def settings_file(settings: dict[str, object]) -> bytes:
    return f"{_layout(settings, '')}\n".encode()


def weights_file(network: Network) -> bytes:
    with np.errstate(over="ignore"):  # the engine refuses the infinity, and names its tensor
        tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in network.tensors().items()}
    return safetensors.numpy.save(tensors)


def model_settings(kind: str, settings: Mapping[str, object]) -> dict[str, object]:
    return {"format": grammar().format, "kind": kind, **settings}


def network_files(network: Network, limits: Mapping[str, int] | None = None) -> dict[str, bytes]:
    """The files of an edge_scores model, by name. `limits` are more settings for its model.json."""
    settings = model_settings("edge_scores", {**network_settings(network), **(limits or {})})
    return {SETTINGS_FILE: settings_file(settings), WEIGHTS_FILE: weights_file(network)}


def check_destination(folder: Path, replace: bool, own: Collection[str] = NETWORK_FILES, what: str = "") -> None:
    """Refuses a folder that holds any path that is not in `own`, or that holds a model and is not to be replaced.

    `what` names the contents, if they are not a model.
    """
    check_folder_name(folder)
    present = set(os.listdir(folder)) if folder.exists() else set()
    present |= {
        f"{name}/{inner}"
        for name in present & set(own)
        if (folder / name).is_dir()
        for inner in os.listdir(folder / name)
    }
    foreign = sorted(present - set(own))
    if foreign:
        whole = what or "a network"
        raise RefusalError(f"{folder} holds {foreign[0]!r}, which is no part of {whole}; name a new folder, DIR/NAME")
    if present and not replace:
        raise RefusalError(f"{folder} already holds {what or 'a model'}; --force replaces it")


def _swap_in(new: Path, folder: Path, old: Path) -> None:
    """Moves `folder` to `old` and `new` into its place. After a failure, `folder` is put back."""
    try:
        folder.rename(old)
        new.rename(folder)
    except BaseException:
        if old.exists() and new.exists():
            old.rename(folder)
        raise


def _write_draft(files: dict[str, bytes], draft: Path) -> None:
    """Writes the files in a temporary folder. If they are a model, it has the engine read them."""
    for name, contents in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        with (draft / name).open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
    if SETTINGS_FILE not in files:
        return
    try:
        check_model(draft)
    except RefusalError as error:
        cause = str(error).replace(f"{draft}/", "").removeprefix(f"{SETTINGS_FILE}: ")
        raise RefusalError(f"trackd could not load the model: {cause}") from None


def check_files(files: dict[str, bytes]) -> None:
    """Refuses what write_files would. It lets a long run fail before it starts."""
    with tempfile.TemporaryDirectory() as draft:
        _write_draft(files, Path(draft))


def write_files(files: dict[str, bytes], folder: Path, *, replace: bool, own: Collection[str] = NETWORK_FILES) -> None:
    check_destination(folder, replace, own)
    folder = folder.resolve()
    nearest = next(parent for parent in folder.parents if parent.exists())  # a refusal must leave no new folders
    with tempfile.TemporaryDirectory(prefix=".trackd-model-", dir=nearest) as staging:
        draft = Path(staging, "new")  # one level down, so that a daemon that serves `nearest` does not see it
        _write_draft(files, draft)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if replace and folder.exists():
            _swap_in(draft, folder, Path(staging, "old"))
        else:
            draft.rename(folder)


def write_folder(network: Network, folder: Path, *, replace: bool = False) -> None:
    write_files(network_files(network), folder, replace=replace)
