"""Trains an interaction network to score edges."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from trackd_model.errors import RefusalError
from trackd_model.network import Input, Network, Stage
from trackd_model.train import loop
from trackd_model.train.graphs import FALSE_EDGE, TARGET_SEGMENT, GraphFiles
from trackd_model.train.module import Module, random_mlp

SECTOR_EDGES = 3000
SECTORS_PER_STEP = 3
CUT = 0.5


class Shape(NamedTuple):
    latent: int
    hidden: int
    iterations: int


class Graph(NamedTuple):
    node_features: torch.Tensor
    edge_features: torch.Tensor
    ends: torch.Tensor
    labels: torch.Tensor


def interaction_network(features: Network, shape: Shape, seed: int) -> Network:
    """acorn's InteractionGNN2, with `concat` for the edges, and MLPs of two layers."""
    random = np.random.default_rng(seed)
    network = dataclasses.replace(features, mlps={}, stages=[])
    widths = {"node_features": len(features.node_features), "edge_features": len(features.edge_features)}

    def add(name: str, mlp: str, inputs: list[Input], width: int = shape.latent) -> None:
        layers = [sum(widths[source.value] for source in inputs), shape.hidden, width]
        network.mlps[mlp] = random_mlp(layers, "relu", random, bare_end=name == "logit")
        network.stages.append(Stage(name, mlp, inputs))
        widths[name] = width

    def ends(step: int) -> list[Input]:
        return [Input(f"x{step}", "source"), Input(f"x{step}", "target")]

    add("x0", "node_encoder", [Input("node_features")])
    add("e0", "edge_encoder", [*([Input("edge_features")] if features.edge_features else []), *ends(0)])
    for step in range(shape.iterations):
        edges = f"e{step}"
        add(
            f"x{step + 1}", f"node_network_{step}", [Input(edges, "sum_in"), Input(edges, "sum_out"), Input(f"x{step}")]
        )
        add(f"e{step + 1}", f"edge_network_{step}", [*map(Input, dict.fromkeys([edges, "e0"])), *ends(step + 1)])
    add("logit", "head", [Input(f"e{shape.iterations}")], 1)
    return network


def _graph(event: dict[str, torch.Tensor], blind: list[int], device: torch.device) -> Graph:
    """With its edges in order of phi, so that any run of them is a sector."""
    ends = event["edge_index"].long()
    order = torch.atan2(event["y"], event["x"])[ends[0]].argsort(stable=True)
    nodes = event["hit_features"].index_fill(1, torch.tensor(blind, dtype=torch.long), 0)
    parts = (nodes, event["edge_features"][order], ends[:, order], event["edge_labels"][order])
    return Graph(*(part.to(device) for part in parts))


def _draw_sectors(graphs: Sequence[Graph], random: np.random.Generator) -> Graph:
    sectors, node_count = [], 0
    for index in random.integers(len(graphs), size=SECTORS_PER_STEP):
        graph = graphs[index]
        count = len(graph.labels)
        edges = (torch.arange(min(count, SECTOR_EDGES), device=graph.ends.device) + int(random.integers(count))) % count
        nodes, ends = graph.ends[:, edges].unique(return_inverse=True)
        sectors.append(
            Graph(graph.node_features[nodes], graph.edge_features[edges], ends + node_count, graph.labels[edges])
        )
        node_count += len(nodes)
    return Graph(*(torch.cat(parts, int(name == "ends")) for name, parts in zip(Graph._fields, zip(*sectors))))


def weighted_loss(logits: torch.Tensor, labels: torch.Tensor, false_weight: float) -> torch.Tensor:
    """The mean cross-entropy of target segments, balanced against that of false edges. All others are masked."""
    is_target, is_false = (labels == TARGET_SEGMENT).float(), (labels == FALSE_EDGE).float()
    weights = is_target / is_target.sum().clamp(min=1) + false_weight * is_false / is_false.sum().clamp(min=1)
    return functional.binary_cross_entropy_with_logits(logits, is_target, weights, reduction="sum") / (1 + false_weight)


def _logits(module: Module, graph: Graph) -> torch.Tensor:
    return module.forward(graph.node_features, graph.edge_features, graph.ends)[:, 0]


def _figures(module: Module, graphs: Sequence[Graph], false_weight: float) -> str:
    if not graphs:
        return ""
    logits, labels = torch.cat([_logits(module, graph) for graph in graphs]), torch.cat([g.labels for g in graphs])
    passed = labels[logits.sigmoid() > CUT]
    found, wrong = int((passed == TARGET_SEGMENT).sum()), int((passed == FALSE_EDGE).sum())
    return (
        f"validation: loss {weighted_loss(logits, labels, false_weight):.4f}, "
        f"efficiency {found / max(int((labels == TARGET_SEGMENT).sum()), 1):.2%}, "
        f"masked purity {found / max(found + wrong, 1):.2%}"
    )


def train(
    files: GraphFiles, held_out: int, shape: Shape, false_weight: float, device: torch.device, schedule: loop.Schedule
) -> Network:
    """The last `held_out` events are only for validation."""
    # A detector is much the same all round, so phi would only let the network learn the events by heart.
    blind = [column for column, name in enumerate(files.features.node_features) if name == "phi"]
    graphs = [_graph(event, blind if files.features.edge_features else [], device) for event in files.events]
    training = [graph for graph in graphs[: len(graphs) - held_out] if len(graph.labels)]
    if not any((graph.labels == TARGET_SEGMENT).any() for graph in training):
        raise RefusalError("the training graphs hold no segment of a target")
    network = interaction_network(files.features, shape, schedule.seed)
    if files.features.edge_features:
        network.mlps["node_encoder"][0].weight[:, blind] = 0
    network.check()
    module = Module(network).to(device)

    def loss_of(random: np.random.Generator) -> torch.Tensor:
        batch = _draw_sectors(training, random)
        return weighted_loss(_logits(module, batch), batch.labels, false_weight)

    loop.run(module, loss_of, lambda: _figures(module, graphs[len(graphs) - held_out :], false_weight), schedule)
    return module.trained()
