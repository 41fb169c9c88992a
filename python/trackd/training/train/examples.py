"""Labelled graphs, with the features that a network takes, and the batches that are drawn from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from trackd.training.errors import RefusalError
from trackd.training.network import Network
from trackd.training.train.features import event_features
from trackd.training.train.graphs import TARGET_SEGMENT, GraphFiles
from trackd.training.train.module import Masks, Module

SECTOR_EDGES = 3000  # a sector is a slice of an event in phi; a training step takes a few
SECTORS_PER_STEP = 3
BEARINGS = "edge_bearings"  # an event may give the phi by which each edge is sorted; by default it is its source's


class Example(NamedTuple):
    """A labelled graph. Its edges are sorted by phi, so consecutive edges form a sector."""

    node_features: torch.Tensor
    isolated: torch.Tensor  # the features of hits with no edge, if the network's statistics count them
    ends: torch.Tensor
    edge_features: torch.Tensor  # [E, ways, G]: an undirected network has those of the reverse edge too
    labels: torch.Tensor
    parent_logits: torch.Tensor  # the unpruned network's, which pruning fills in

    def sector(self, first: int, most_edges: int) -> Example:
        count = len(self.labels)
        edges = (torch.arange(min(count, most_edges), device=self.ends.device) + first) % count
        nodes, ends = torch.unique(self.ends[:, edges], return_inverse=True)
        sectors = max(1, count // most_edges)
        isolated = self.isolated[first % sectors :: sectors]
        return Example(self.node_features[nodes], isolated, ends, *(column[edges] for column in self[3:]))


def make_examples(
    network: Network, stored: Network, events: Sequence[dict[str, torch.Tensor]], blind: list[int], device: torch.device
) -> list[Example]:
    """`stored` has the features that the events' files hold. The columns `blind` of the node features become 0."""
    counts_every_hit = any(layer.event_norm for layers in network.mlps.values() for layer in layers)

    def make(event: dict[str, torch.Tensor]) -> Example:
        nodes, edges = event_features(network, stored, event)
        nodes = nodes.index_fill(1, torch.tensor(blind).long(), 0)
        hits, ends = torch.unique(event["edge_index"].long(), return_inverse=True)
        bearings = event[BEARINGS] if BEARINGS in event else torch.atan2(event["y"], event["x"])[hits[ends[0]]]
        order = bearings.argsort(stable=True)
        isolated = nodes[torch.full((len(nodes),), counts_every_hit).index_fill(0, hits, False)]
        by_edge = (edges, event["edge_labels"], torch.zeros(len(order)))
        parts = (nodes[hits], isolated, ends[:, order], *(column[order] for column in by_edge))
        return Example(*(part.to(device) for part in parts))

    # An event that is listed twice is held once.
    made = {key: make(event) for key, event in {id(event): event for event in events}.items()}
    return [made[id(event)] for event in events if len(event["edge_labels"])]


def split_examples(
    network: Network, files: GraphFiles, held_out: int, blind: list[int], device: torch.device
) -> tuple[list[Example], list[Example]]:
    """The examples for training, and those for validation, which come from the last `held_out` events."""
    count = len(files.events) - held_out
    training, validation = (
        make_examples(network, files.features, events, blind, device)
        for events in (files.events[:count], files.events[count:])
    )
    if not has_segments(training):
        raise RefusalError("the training graphs hold no segment of a target")
    return _join_small(training), validation


def has_segments(examples: Sequence[Example]) -> bool:
    return any((example.labels == TARGET_SEGMENT).any() for example in examples)


def _join(examples: Sequence[Example]) -> Example:
    first_nodes = np.cumsum([0, *(len(example.node_features) for example in examples)])
    moved = [example._replace(ends=example.ends + int(first)) for example, first in zip(examples, first_nodes)]
    return Example(*(torch.cat(parts, int(name == "ends")) for name, parts in zip(Example._fields, zip(*moved))))


def _join_small(examples: Sequence[Example]) -> list[Example]:
    """Joins small events into graphs of up to one sector, so that a step sees about as many edges as usual."""
    groups: list[list[Example]] = []
    for example in examples:
        if not groups or sum(len(member.labels) for member in (*groups[-1], example)) > SECTOR_EDGES:
            groups.append([])
        groups[-1].append(example)
    return [_join(group) if len(group) > 1 else group[0] for group in groups]


def draw_batch(examples: Sequence[Example], random: np.random.Generator, sectors: int = SECTORS_PER_STEP) -> Example:
    """A batch has the same size however many sectors it is drawn in."""
    drawn = [examples[index] for index in random.integers(len(examples), size=sectors)]
    edges = SECTOR_EDGES * SECTORS_PER_STEP // sectors
    return _join([example.sector(int(random.integers(len(example.labels))), edges) for example in drawn])


def verdicts_of(module: Module, example: Example, masks: Masks | None = None) -> list[torch.Tensor]:
    """Each edge's logit after each gate, and then at the end."""
    ways = example.edge_features.shape[1]
    nodes = torch.cat([example.node_features, example.isolated])
    ends = torch.cat([example.ends, example.ends.flip(0)][:ways], 1)
    verdicts = module.verdicts(nodes, example.edge_features.transpose(0, 1).flatten(0, 1), ends, masks)
    return [logits.view(ways, -1).mean(0) for logits in verdicts]


def logits_of(module: Module, example: Example, masks: Masks | None = None) -> torch.Tensor:
    return verdicts_of(module, example, masks)[-1]
