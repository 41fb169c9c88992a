"""Finds which rows and columns of a network's linear layers must go together, and removes them.

A channel is a neuron, the neurons that it is added to or that stand in for it in a shared MLP, and every column that
reads one of them. A group is the channels that have their rows and columns in the same layers.
"""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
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


class Group(NamedTuple):
    name: str
    is_latent: bool  # it is passed between stages, and so is stored for every node or edge
    members: list[tuple[Side, Indices]]  # where each channel is, on each side that it touches

    @property
    def width(self) -> int:
        return len(self.members[0][1])


Kept = Mapping[str, Indices]  # channels by group; a group that is not named keeps all of them
_Place = tuple[Side, int]


def _places(side: Side, count: int) -> list[_Place]:
    return [(side, index) for index in range(count)]


def _couplings(network: Network) -> Iterable[tuple[_Place, _Place]]:
    """Yields each pair of rows or columns that must stay or go together.

    Gathers and aggregations work on each column by itself, so a layer's columns pair with the rows that feed them.
    """
    values = {
        name: _places(Side(FIXED, name, 0), len(features))
        for name, features in (("node_features", network.node_features), ("edge_features", network.edge_features))
    }
    for stage in network.stages:
        given = [place for source in stage.inputs for place in values[source.value]]
        for index, layer in enumerate(network.mlps[stage.mlp]):
            yield from zip(given, _places(Side(COLUMNS, stage.mlp, index), len(given)))
            given = _places(Side(ROWS, stage.mlp, index), len(layer.weight))
        if stage.residual:
            yield from zip(given, values[stage.residual])
        for source in (source for source in stage.inputs if source.weight):
            yield values[source.weight][0], (Side(FIXED, "edge weight", 0), 0)
        values[stage.name] = given
    yield from zip(given, _places(Side(FIXED, "score", 0), len(given)))


def _channels(network: Network) -> list[list[_Place]]:
    """The connected components of the couplings, by union-find."""
    parents: dict[_Place, _Place] = {}

    def root(place: _Place) -> _Place:
        while parents.setdefault(place, place) != place:
            parents[place] = parents[parents[place]]
            place = parents[place]
        return place

    for first, second in _couplings(network):
        parents[root(second)] = root(first)
    channels = defaultdict(list)
    for place in list(parents):
        channels[root(place)].append(place)
    return [sorted(places) for places in channels.values()]


def find_groups(network: Network) -> list[Group]:
    """The groups that can be pruned, in the order of the stages. Each is named after a layer that computes it."""
    alike = defaultdict(list)
    for channel in _channels(network):
        sides, indices = zip(*channel)
        if sides[0].axis == ROWS:
            alike[sides].append(indices)
    groups, names = [], Counter[str]()
    for sides, channels in alike.items():
        name = f"{sides[0].mlp}.{sides[0].layer}"
        names[name] += 1
        is_latent = any(side.axis == ROWS and side.layer == len(network.mlps[side.mlp]) - 1 for side in sides)
        members = list(zip(sides, np.array(channels, np.intp).T))
        groups.append(Group(name if names[name] == 1 else f"{name}#{names[name]}", is_latent, members))
    return groups


def unread_node_features(network: Network) -> list[int]:
    """Columns of `node_features` whose weights are all zero: the network was kept blind to them."""

    def is_read(side: Side, index: int) -> bool:
        """A feature is read by a column that has a weight, or by a row that it is added to as a residual."""
        if side.axis != COLUMNS:
            return side.axis == ROWS
        return bool(network.mlps[side.mlp][side.layer].weight[:, index].any())

    return [
        index
        for channel in _channels(network)
        for side, index in channel
        if side == Side(FIXED, "node_features", 0) and not any(is_read(*place) for place in channel)
    ]


def masks(network: Network, groups: Iterable[Group], kept: Kept) -> dict[Side, NDArray[np.bool_]]:
    """Whether each row and column stays, for the sides that lose any."""
    stays: dict[Side, NDArray[np.bool_]] = {}
    for group in (group for group in groups if group.name in kept):
        for side, indices in group.members:
            size = network.mlps[side.mlp][side.layer].weight.shape[side.axis]
            stays.setdefault(side, np.ones(size, bool))[np.delete(indices, kept[group.name])] = False
    return stays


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
