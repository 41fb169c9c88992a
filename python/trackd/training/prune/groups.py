"""Finds which rows and columns of a network's linear layers must go together, and removes them.

A channel is a neuron, the neurons that it is added to or that stand in for it in a shared MLP, and every column that
reads one of them. A group is the channels that have their rows and columns in the same layers.
"""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trackd.training.network import Network

Indices = NDArray[np.intp]
ROWS, COLUMNS = 0, 1  # axes of a weight matrix
FIXED = -1  # in place of an axis, for what cannot be pruned: the features, the weights of edges and the score


class Side(NamedTuple):
    """The rows or the columns of one layer."""

    axis: int
    mlp: str
    layer: int


Members = list[tuple[Side, Indices]]  # where each channel is, on each side that it touches


class Group(NamedTuple):
    name: str
    is_latent: bool  # it is passed between stages, and so is stored for every node or edge
    members: Members

    @property
    def width(self) -> int:
        return len(self.members[0][1])


Kept = Mapping[str, Indices]  # channels by group; a group that is not named keeps all of them
Place = tuple[Side, int]


def places_of(side: Side, count: int) -> list[Place]:
    return [(side, index) for index in range(count)]


def _couplings(network: Network) -> Iterable[tuple[Place, Place]]:
    """Yields each pair of rows or columns that must stay or go together.

    Gathers and aggregations work on each column by itself, so a layer's columns pair with the rows that feed them.
    """
    values = {
        name: places_of(Side(FIXED, name, 0), len(features))
        for name, features in (("node_features", network.node_features), ("edge_features", network.edge_features))
    }
    for stage in network.stages:
        given = [place for source in stage.inputs for place in values[source.value]]
        for index, layer in enumerate(network.mlps[stage.mlp]):
            yield from zip(given, places_of(Side(COLUMNS, stage.mlp, index), len(given)))
            given = places_of(Side(ROWS, stage.mlp, index), len(layer.weight))
        if stage.residual:
            yield from zip(given, values[stage.residual])
        for source in (source for source in stage.inputs if source.weight):
            yield values[source.weight][0], (Side(FIXED, "edge weight", 0), 0)
        if stage.drop_below or stage is network.stages[-1]:
            yield from zip(given, places_of(Side(FIXED, "score", 0), len(given)))
        values[stage.name] = given


def channels_of(couplings: Iterable[tuple[Place, Place]]) -> list[list[Place]]:
    """The connected components of the couplings, by union-find."""
    parents: dict[Place, Place] = {}

    def root(place: Place) -> Place:
        while parents.setdefault(place, place) != place:
            parents[place] = parents[parents[place]]
            place = parents[place]
        return place

    for first, second in couplings:
        parents[root(second)] = root(first)
    channels = defaultdict(list)
    for place in list(parents):
        channels[root(place)].append(place)
    return [sorted(places) for places in channels.values()]


def gather_alike(channels: Iterable[list[Place]], name_of: Callable[[Sequence[Side]], str]) -> dict[str, Members]:
    """Gathers the channels that can be pruned by the sides that they touch, and names each lot after those."""
    alike = defaultdict(list)
    for channel in channels:
        sides, indices = zip(*channel)
        if sides[0].axis == ROWS:
            alike[sides].append(indices)
    gathered, names = {}, Counter[str]()
    for sides, places in alike.items():
        name = name_of(sides)
        names[name] += 1
        gathered[name if names[name] == 1 else f"{name}#{names[name]}"] = list(zip(sides, np.array(places, np.intp).T))
    return gathered


def find_groups(network: Network) -> list[Group]:
    """The groups that can be pruned, in the order of the stages. Each is named after a layer that computes it."""

    def is_latent(members: Members) -> bool:
        return any(side.axis == ROWS and side.layer == len(network.mlps[side.mlp]) - 1 for side, _ in members)

    gathered = gather_alike(channels_of(_couplings(network)), lambda sides: f"{sides[0].mlp}.{sides[0].layer}")
    return [Group(name, is_latent(members), members) for name, members in gathered.items()]


def unread_node_features(network: Network) -> list[int]:
    """Columns of `node_features` whose weights are all zero: the network was kept blind to them."""

    def is_read(side: Side, index: int) -> bool:
        """A feature is read by a column that has a weight, or by a row that it is added to as a residual."""
        if side.axis != COLUMNS:
            return side.axis == ROWS
        return bool(network.mlps[side.mlp][side.layer].weight[:, index].any())

    return [
        index
        for channel in channels_of(_couplings(network))
        for side, index in channel
        if side == Side(FIXED, "node_features", 0) and not any(is_read(*place) for place in channel)
    ]


def removed(groups: Iterable[Group], kept: Kept) -> dict[Side, list[int]]:
    """The rows and columns that go, on each side of the groups that `kept` names."""
    gone: dict[Side, list[int]] = {}
    for group in (group for group in groups if group.name in kept):
        for side, indices in group.members:
            gone.setdefault(side, []).extend(np.delete(indices, kept[group.name]))
    return gone


def masks(network: Network, groups: Iterable[Group], kept: Kept) -> dict[Side, NDArray[np.bool_]]:
    """Whether each row and column stays, for the sides that lose any."""
    return {
        side: np.isin(np.arange(network.mlps[side.mlp][side.layer].weight.shape[side.axis]), gone, invert=True)
        for side, gone in removed(groups, kept).items()
    }


def resize(network: Network, groups: Iterable[Group], kept: Kept) -> Network:
    mlps = {name: list(layers) for name, layers in network.mlps.items()}
    for side, stays in masks(network, groups, kept).items():
        layer = mlps[side.mlp][side.layer]
        tensors = {
            role: tensor.compress(stays, side.axis) if side.axis < tensor.ndim else tensor
            for role, tensor in layer.tensors().items()
        }
        mlps[side.mlp][side.layer] = layer.with_tensors(tensors)
    return dataclasses.replace(network, mlps=mlps)
