"""Rewrites the attention GNN of Exa.TrkX, acorn's forerunner, as a network of stages.

ResAGNN's state is [h, x], for the raw features x, and each step adds [node_network(...), x] to it. Here the two parts
are separate values, and an identity MLP named "skip" does the adding of x.
"""

from __future__ import annotations

import numpy as np

from trackd.training.acorn.classes import read_node_features
from trackd.training.acorn.hyper_parameters import HyperParameters
from trackd.training.acorn.mlp import Recipe, Tail, read_mlp
from trackd.training.acorn.state import State
from trackd.training.checkpoint import Checkpoint
from trackd.training.engine import grammar
from trackd.training.errors import RefusalError
from trackd.training.network import Input, Layer, Network, Stage

CLASS = "ResAGNN"
MAX_STEPS = 80  # a step takes three stages, and the engine limits those


def is_attention(checkpoint: Checkpoint) -> bool:
    """Exa.TrkX records the class as `name`, or not at all."""
    settings = HyperParameters(checkpoint.hyper_parameters)
    named = settings.get("model", None) or settings.get("name", None)
    return named == CLASS or (named is None and "input_network.0.weight" in checkpoint.tensors)


def _node_features(settings: HyperParameters, count: int) -> dict[str, float]:
    """Exa.TrkX scales its features beforehand, and does not name them."""
    most = grammar().max_node_features
    if count > most:  # refused here, since the "skip" MLP would take memory for count x count weights
        raise RefusalError(f"the network has {count} node features; it must have 1 to {most}")
    if settings.names("node_features"):
        return read_node_features(settings)
    return {f"feature_{column}": 1.0 for column in range(count)}


def _read_mlps(settings: HyperParameters, state: State, is_flat: bool) -> dict[str, list[Layer]]:
    norm = settings.flag("layernorm" if settings.get("layer_norm", None) is None else "layer_norm")
    hidden = Tail(settings.activation("hidden_activation"), norm)
    encoder, bare = (Recipe(hidden, output, False, False) for output in (hidden, Tail()))
    inner = "" if is_flat else ".network"
    return {
        "input_network": read_mlp(state, "node_encoder" if is_flat else "input_network", encoder, None),
        "edge_network": read_mlp(state, f"edge_network{inner}", bare, None),
        "node_network": read_mlp(state, f"node_network{inner}", bare, None),
    }


def lower_attention(checkpoint: Checkpoint) -> Network:
    settings, state = HyperParameters(checkpoint.hyper_parameters), State(checkpoint)
    is_flat = state.has("node_encoder.0.weight")  # a later form, whose node network takes its own state first
    mlps = _read_mlps(settings, state, is_flat)
    state.check_all_taken()
    count = mlps["input_network"][0].weight.shape[1]
    network = Network(_node_features(settings, count), mlps={**mlps, "skip": [Layer(np.eye(count), np.zeros(count))]})
    state_width = len(mlps["input_network"][-1].weight) + count
    sides = ("in", "out") if mlps["node_network"][0].weight.shape[1] == 3 * state_width else ("both",)

    def ends(values: list[str]) -> list[Input]:
        return [Input(value, end) for end in ("source", "target") for value in values]

    network.stages.append(Stage("h0", "input_network", [Input("node_features")]))
    parts = ["h0", "node_features"]
    for step in range(1, settings.count("n_graph_iters", 0, MAX_STEPS) + 1):
        own = [Input(part) for part in parts]
        messages = [Input(part, f"weighted_{side}", f"w{step}") for side in sides for part in parts]
        network.stages += [
            Stage(f"w{step}", "edge_network", ends(parts), activation="sigmoid"),
            Stage(f"h{step}", "node_network", own + messages if is_flat else messages + own, residual=parts[0]),
            Stage(f"x{step}", "skip", [Input("node_features")], residual=parts[1]),
        ]
        parts = [f"h{step}", f"x{step}"]
    network.stages.append(Stage("logit", "edge_network", ends(parts)))
    network.drop_dead_stages()
    return network
