"""Scores each weight, and each channel by the weights that would go with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import torch

from trackd.training.checkpoint import Array
from trackd.training.errors import RefusalError
from trackd.training.prune.groups import Group
from trackd.training.prune.tuning import Tuner
from trackd.training.train.edges import edge_weights, weighted_loss
from trackd.training.train.examples import Example, draw_batch, logits_of
from trackd.training.train.module import Module

BATCHES = 16  # over which gradients are averaged
ORDERS = {"l1": 1, "l2": 2}
Weights = Mapping[tuple[str, int], torch.Tensor]  # by MLP and layer
WeightScores = dict[tuple[str, int], Array]


def _probe(logits: torch.Tensor, batch: Example, false_weight: float, random: np.random.Generator) -> torch.Tensor:
    """A random sum of logits whose squared gradient is, on average, the diagonal of the loss's Gauss-Newton Hessian."""
    curvature = edge_weights(batch.labels, false_weight) * logits.sigmoid() * (-logits).sigmoid()
    signs = logits.new_tensor(random.choice([-1.0, 1.0], len(logits)))
    return (signs * curvature.detach().sqrt() * logits).sum()


def magnitudes(weights: Weights) -> WeightScores:
    return {key: weight.detach().abs().double().cpu().numpy() for key, weight in weights.items()}


def score_by_loss(method: str, weights: Weights, draw_loss: Callable[[], torch.Tensor]) -> WeightScores:
    """`draw_loss` gives the loss on a new batch, or for "obd" a probe."""
    scores = {key: np.zeros(weight.shape) for key, weight in weights.items()}
    for _ in range(BATCHES):
        gradients = torch.autograd.grad(draw_loss(), list(weights.values()), materialize_grads=True)
        for (key, weight), gradient in zip(weights.items(), gradients):
            product = (weight.detach() * gradient).double().cpu().numpy()
            # Magnitudes are averaged, since near a minimum of the loss the batches' signed gradients cancel.
            scores[key] += (product**2 / 2 if method == "obd" else abs(product)) / BATCHES
    if not all(np.isfinite(values).all() for values in scores.values()):
        raise RefusalError("the network overflows on the training graphs")
    return scores


def score_weights(method: str, module: Module, tuner: Tuner, random: np.random.Generator) -> WeightScores:
    def draw_loss() -> torch.Tensor:
        batch = draw_batch(tuner.examples, random)
        logits = logits_of(module, batch)
        if method == "obd":
            return _probe(logits, batch, tuner.false_weight, random)
        return weighted_loss(logits, batch.labels, tuner.false_weight)

    weights = {(mlp, at): layer.weight for mlp, layers in module.layers.items() for at, layer in enumerate(layers)}
    return magnitudes(weights) if method == "magnitude" else score_by_loss(method, weights, draw_loss)


def score_channels(scores: WeightScores, groups: Iterable[Group], norm: str) -> dict[str, Array]:
    order = ORDERS[norm]
    return {
        group.name: np.sum(
            [(scores[side.mlp, side.layer] ** order).sum(1 - side.axis)[at] for side, at in group.members], axis=0
        )
        ** (1 / order)
        for group in groups
    }
