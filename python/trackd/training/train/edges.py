"""Trains an interaction or attention network to score edges."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from trackd.training.folder import check_files, network_files
from trackd.training.network import Input, Network, Stage
from trackd.training.train import loop
from trackd.training.train.attention import attention_network
from trackd.training.train.examples import SECTORS_PER_STEP, Example, draw_batch, logits_of, split_examples, verdicts_of
from trackd.training.train.graphs import FALSE_EDGE, TARGET_SEGMENT, GraphFiles
from trackd.training.train.module import Module, random_mlp

CUT = 0.5  # the score above which validation counts an edge as passed


class Shape(NamedTuple):
    latent: int
    hidden: int
    iterations: int
    architecture: str = "interaction"
    drop_below: float = 0  # the score below which an interaction network drops an edge after its first round


def interaction_network(features: Network, shape: Shape, seed: int) -> Network:
    """acorn's InteractionGNN2, with `concat` for the edges, and MLPs of two layers.

    With `drop_below`, the first round has half the width and ends in a gate, so most edges never meet a wide layer.
    """
    random = np.random.default_rng(seed)
    network = dataclasses.replace(features, mlps={}, stages=[])
    widths = {"node_features": len(features.node_features), "edge_features": len(features.edge_features)}
    own_features = [Input("edge_features")] if features.edge_features else []

    def add(name: str, mlp: str, inputs: list[Input], hidden: int = shape.hidden, width: int = shape.latent) -> None:
        layers = [sum(widths[source.value] for source in inputs), hidden, width]
        network.mlps[mlp] = random_mlp(layers, "relu", random, bare_end=name in ("gate", "logit"))
        network.stages.append(Stage(name, mlp, inputs, drop_below=shape.drop_below if name == "gate" else 0))
        widths[name] = width

    def ends(nodes: str) -> list[Input]:
        return [Input(nodes, "source"), Input(nodes, "target")]

    def around(edges: str, nodes: str) -> list[Input]:
        return [Input(edges, "sum_in"), Input(edges, "sum_out"), Input(nodes)]

    if shape.drop_below:
        hidden, latent = (max(width // 2, 2) for width in (shape.hidden, shape.latent))
        add("e0", "edge_encoder", [*own_features, *ends("node_features")], hidden, latent)
        add("x1", "node_network_0", around("e0", "node_features"), hidden, latent)
        add("gate", "gate", [Input("e0"), *ends("x1")], hidden, 1)
        add("e1", "edge_network_0", [*own_features, Input("e0"), *ends("x1")])
    else:
        add("x0", "node_encoder", [Input("node_features")])
        add("e0", "edge_encoder", [*own_features, *ends("x0")])
    first = int(shape.drop_below > 0)
    for step in range(first, shape.iterations):
        add(f"x{step + 1}", f"node_network_{step}", around(f"e{step}", f"x{step}"))
        edges = map(Input, dict.fromkeys([f"e{step}", f"e{first}"]))
        add(f"e{step + 1}", f"edge_network_{step}", [*edges, *ends(f"x{step + 1}")])
    add("logit", "head", [Input(f"e{shape.iterations}")], width=1)
    return network


def blind_network(network: Network, columns: list[int]) -> None:
    """Zeroes the weights that read those columns of the node features."""
    widths = {"node_features": len(network.node_features), "edge_features": len(network.edge_features)}
    for stage in network.stages:
        layers, first = network.mlps[stage.mlp], 0
        for source in stage.inputs:
            if source.value == "node_features":
                layers[0].weight[:, [first + column for column in columns]] = 0
            first += widths[source.value]
        widths[stage.name] = len(layers[-1].weight)


def edge_weights(labels: torch.Tensor, false_weight: float) -> torch.Tensor:
    """Each edge's weight in the loss. False edges weigh `false_weight` times the segments in all, and the rest 0."""
    is_target, is_false = (labels == TARGET_SEGMENT).float(), (labels == FALSE_EDGE).float()
    weights = is_target / is_target.sum().clamp(min=1) + false_weight * is_false / is_false.sum().clamp(min=1)
    return weights / (1 + false_weight)


def weighted_loss(logits: torch.Tensor, labels: torch.Tensor, false_weight: float) -> torch.Tensor:
    targets, weights = (labels == TARGET_SEGMENT).float(), edge_weights(labels, false_weight)
    return functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")


def _figures(module: Module, graphs: Sequence[Example], false_weight: float) -> str:
    if not graphs:
        return ""
    logits, labels = torch.cat([logits_of(module, graph) for graph in graphs]), torch.cat([g.labels for g in graphs])
    passed = labels[logits.sigmoid() > CUT]
    found, wrong = int((passed == TARGET_SEGMENT).sum()), int((passed == FALSE_EDGE).sum())
    return (
        f"validation: loss {weighted_loss(logits, labels, false_weight):.4f}, "
        f"efficiency {found / max(int((labels == TARGET_SEGMENT).sum()), 1):.2%}, "
        f"masked purity {found / max(found + wrong, 1):.2%}"
    )


def train(
    files: GraphFiles,
    held_out: int,
    shape: Shape,
    false_weight: float,
    device: torch.device,
    schedule: loop.Schedule,
    sectors: int = SECTORS_PER_STEP,
) -> Network:
    """The last `held_out` events are only for validation."""
    # A detector is much the same all round, so phi would only let the network learn the events by heart.
    has_edge_features = bool(files.features.edge_features)
    blind = [column for column, name in enumerate(files.features.node_features) if name == "phi" and has_edge_features]
    if shape.architecture == "attention":
        network = attention_network(files.features, shape.latent, shape.hidden, shape.iterations, schedule.seed)
    else:
        network = interaction_network(files.features, shape, schedule.seed)
    blind_network(network, blind)
    check_files(network_files(network))
    training, validation = split_examples(network, files, held_out, blind, device)
    module = Module(network).to(device)

    def loss_of(random: np.random.Generator) -> torch.Tensor:
        batch = draw_batch(training, random, sectors)
        # A gate is judged as the last stage is, so that its score too is a probability.
        losses = [weighted_loss(logits, batch.labels, false_weight) for logits in verdicts_of(module, batch)]
        return torch.stack(losses).sum()

    loop.run(module, loss_of, lambda: _figures(module, validation, false_weight), schedule)
    return module.trained()
