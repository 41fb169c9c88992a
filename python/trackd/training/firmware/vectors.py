"""The test bench's events. The engine computes their features and their scores."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors

import trackd
from trackd._native import Array
from trackd.training.engine import graph_features
from trackd.training.errors import RefusalError
from trackd.training.firmware.words import INDEX_BITS, Capacity, Format
from trackd.training.folder import feature_settings, write_folder
from trackd.training.network import Network

FILES = ("nodes.txt", "edges.txt", "scores.txt")
RANDOM_GRAPHS = 8


class Graph(NamedTuple):
    node_features: Array  # before scaling
    edge_index: Array


class Vector(NamedTuple):
    """An event as the network sees it, with the fields of a graph file."""

    hit_features: Array
    edge_index: Array
    edge_features: Array
    scores: Array

    def fits(self, capacity: Capacity) -> bool:
        return len(self.hit_features) <= capacity.nodes and len(self.edge_features) <= capacity.edges


def _scales(network: Network) -> Array:
    return np.array(list(network.node_features.values()), np.float64)


def random_graph(network: Network, nodes: int, edges: int, random: np.random.Generator) -> Graph:
    least = [0.1 if name == "r" else -1 for name in network.node_features]  # a radius is positive
    features = random.uniform(least, 1, (nodes, len(least))) * _scales(network)
    return Graph(features.astype(np.float32), random.integers(0, nodes, (2, edges), np.int32))


def random_graphs(network: Network, capacity: Capacity) -> list[Graph]:
    """One that fills the design, one past each of its limits, and some smaller ones."""
    random, (nodes, edges, _) = np.random.default_rng(0), capacity
    sizes = [(nodes, edges), (nodes + 1, edges), (nodes, edges + 1)]
    sizes += random.integers(1, [nodes, edges], (RANDOM_GRAPHS - len(sizes), 2), endpoint=True).tolist()
    return [random_graph(network, *size, random) for size in sizes]


def read_graph(network: Network, path: Path) -> Graph:
    """The graph in a file from `trackctl graph`, less the hits that have no edge. They change no score."""
    try:
        with safetensors.safe_open(path, "np") as file:
            named = json.loads((file.metadata() or {})["features"])["node_features"]
            scales = {feature["name"]: feature.get("scale", 1) for feature in named}
            hits, edge_index = file.get_tensor("hit_features"), file.get_tensor("edge_index")
        columns = dict(zip(scales, (hits * list(scales.values())).T))
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise RefusalError(f"{path} is not a file from `trackctl graph`: {error}") from None
    for name in network.node_features:
        if name not in columns:
            raise RefusalError(f"{path} lacks the node feature {name!r}")
    kept, ends = np.unique(edge_index, return_inverse=True)
    if edge_index.shape[:-1] != (2,) or edge_index.dtype.kind != "i" or ((kept < 0) | (kept >= len(hits))).any():
        raise RefusalError(f"{path}: 'edge_index' must be two rows of the numbers of its {len(hits)} hits")
    features = np.stack([columns[name][kept] for name in network.node_features], 1)
    return Graph(features.astype(np.float32), ends.reshape(edge_index.shape).astype(np.int32))


def scored(network: Network, graphs: Iterable[Graph]) -> list[Vector]:
    vectors = []
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(network, Path(scratch, "network"))
        model = trackd.load(Path(scratch, "network"), "cpu", threads=1)
        for graph in graphs:
            scores = model.run(graph._asdict())["scores"].copy()
            nodes, edges = graph_features(feature_settings(network), *graph)
            vectors.append(Vector(nodes, graph.edge_index, edges, scores))
    return vectors


def _packed(words: Array, bits: int) -> list[int]:
    """Each row as one number, with its first word lowest."""
    return [sum(word % (1 << bits) << at * bits for at, word in enumerate(row)) for row in words.tolist()]


def _event(items: list[int], flags: str = "") -> str:
    return "".join([f"{len(items)} {flags}".rstrip(), *(f"\n{item:x}" for item in items), "\n"])


def vector_files(vectors: Sequence[Vector], format: Format, capacity: Capacity) -> dict[str, str]:
    nodes, edges, scores = [], [], []
    for vector in vectors:
        nodes.append(_event(_packed(format.words(vector.hit_features), format.word_bits)))
        ends = _packed(vector.edge_index.T, INDEX_BITS)
        features = _packed(format.words(vector.edge_features), format.word_bits)
        edges.append(_event([pair | own << 2 * INDEX_BITS for pair, own in zip(ends, features)]))
        if not vector.fits(capacity):
            scores.append(_event([], flags="10"))
        elif (vector.edge_index >= len(vector.hit_features)).any():
            scores.append(_event([], flags="01"))
        else:
            scores.append(_event(format.words(vector.scores).tolist(), flags="00"))
    return dict(zip(FILES, map("".join, (nodes, edges, scores))))
