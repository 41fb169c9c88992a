"""Reads the torch Sequential that acorn's make_mlp builds.

Every module takes a position in the keys, but activations, dropout and plain LayerNorm leave no tensors:
the hyper-parameters say which are there, and the positions of the Linear modules must bear them out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trackd.training.acorn.state import State
from trackd.training.checkpoint import Array
from trackd.training.errors import RefusalError
from trackd.training.network import Affine, Layer

BATCH_NORM_EPSILON = 6e-5

_ACTIVATE: dict[str, Callable[[float], float]] = {
    "identity": lambda x: x,
    "relu": lambda x: max(x, 0.0),
    "leaky_relu": lambda x: max(x, 0.01 * x),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x * (1 + math.tanh(x / 2)) / 2,
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "tanh": math.tanh,
}


@dataclass(frozen=True)
class Tail:
    """What follows a Linear. Without an activation there are no norms either."""

    activation: str | None = None
    layer_norm: bool = False
    batch_norm: bool = False


@dataclass(frozen=True)
class Recipe:
    """How the hyper-parameters say that an MLP was built."""

    hidden: Tail
    output: Tail
    running_statistics: bool
    dropout: bool


def _take_affine(state: State, module: str, width: int) -> Affine:
    return Affine(state.take(f"{module}.weight", (width,)), state.take(f"{module}.bias", (width,)))


def _add_batch_norm(state: State, module: str, layer: Layer, running_statistics: bool) -> None:
    width = len(layer.bias)
    norm = _take_affine(state, module, width)
    if not running_statistics and not state.has(f"{module}.running_mean"):
        layer.event_norm = norm
        return
    mean, variance = state.take(f"{module}.running_mean", (width,)), state.take(f"{module}.running_var", (width,))
    if (variance < 0).any():
        raise RefusalError(f"tensor '{module}.running_var' holds a negative variance")
    gain = norm.scale / np.sqrt(variance + BATCH_NORM_EPSILON)
    before = layer.affine or Affine(np.ones(width), np.zeros(width))
    layer.affine = Affine(before.scale * gain, (before.shift - mean) * gain + norm.shift)


def _read_layer(state: State, mlp: str, position: int, tail: Tail, running_statistics: bool) -> Layer:
    weight = state.take(f"{mlp}.{position}.weight")
    layer = Layer(weight, state.take(f"{mlp}.{position}.bias", weight.shape[:1]))
    if tail.activation is None:
        return layer
    layer.activation, layer.layer_norm = tail.activation, tail.layer_norm
    if tail.layer_norm and state.has(f"{mlp}.{position + 1}.weight"):
        layer.affine = _take_affine(state, f"{mlp}.{position + 1}", len(weight))
    if tail.batch_norm:
        _add_batch_norm(state, f"{mlp}.{position + 1 + tail.layer_norm}", layer, running_statistics)
    return layer


def _output_tail(state: State, mlp: str, position: int, recipe: Recipe) -> Tail:
    """What follows the last Linear. Some forks of acorn add the hidden layers' norms there, which tensors reveal."""
    hidden, output = recipe.hidden, recipe.output
    first, second = (state.has(f"{mlp}.{position + step}.weight") for step in (1, 2))
    layer_norm = output.layer_norm or (hidden.layer_norm and (second or (first and not output.batch_norm)))
    batch_norm = output.batch_norm or (hidden.batch_norm and (second if layer_norm else first))
    return Tail(output.activation, layer_norm, batch_norm)


def _check_positions(mlp: str, positions: list[int], recipe: Recipe, depth: int | None) -> None:
    if not positions:
        raise RefusalError(f"tensor '{mlp}.0.weight' is missing")
    if depth is not None and len(positions) != depth:
        raise RefusalError(f"MLP {mlp!r} has weights for {len(positions)} layers, but the hyper-parameters say {depth}")
    modules = 2 + recipe.hidden.layer_norm + recipe.hidden.batch_norm
    expected = 0
    for position in positions:
        if not expected <= position <= expected + recipe.dropout:
            raise RefusalError(
                f"by the hyper-parameters 'layernorm' and 'batchnorm' the next Linear is '{mlp}.{expected}', "
                f"but the checkpoint has '{mlp}.{position}'"
            )
        expected = position + modules


def read_mlp(state: State, mlp: str, recipe: Recipe, depth: int | None) -> list[Layer]:
    """Widths come from the tensors, and so does the depth if it is None."""
    positions = state.matrix_positions(mlp)
    _check_positions(mlp, positions, recipe, depth)
    tails = [recipe.hidden] * (len(positions) - 1) + [_output_tail(state, mlp, positions[-1], recipe)]
    return [_read_layer(state, mlp, at, tail, recipe.running_statistics) for at, tail in zip(positions, tails)]


def _pruned_outputs(layer: Layer) -> Array:
    """What each neuron gives if its weights are all zero. InteractionGNN2Pruning's LayerNorm sets those to 0."""
    values = np.zeros_like(layer.bias) if layer.layer_norm else layer.bias
    if layer.affine:
        values = values * layer.affine.scale + layer.affine.shift
    if layer.event_norm:
        values = layer.event_norm.shift
    return np.array([_ACTIVATE[layer.activation](value) for value in values])


def drop_pruned_neurons(mlp: str, layers: list[Layer]) -> None:
    """Removes hidden neurons whose weights are all zero. Their constant outputs join the next bias."""
    # Found first, since losing columns can leave a live neuron with only zeros.
    live_neurons = [np.asarray(layer.weight.any(axis=1)) for layer in layers]
    for index, (layer, following, live) in enumerate(zip(layers, layers[1:], live_neurons)):
        if not live.any():
            raise RefusalError(f"every neuron in layer {index} of {mlp!r} is pruned")
        if following.weight.shape[1] != len(live):
            raise RefusalError(f"layers {index} and {index + 1} of {mlp!r} do not fit together")
        following.bias = following.bias + following.weight[:, ~live] @ _pruned_outputs(layer)[~live]
        following.weight = following.weight[:, live]
        layer.weight, layer.bias = layer.weight[live], layer.bias[live]
        layer.affine = layer.affine and Affine(*(vector[live] for vector in layer.affine))
        layer.event_norm = layer.event_norm and Affine(*(vector[live] for vector in layer.event_norm))
