"""Trains an embedding with two heads: the first puts a hit where the second puts its particle's next hit.

The loss pulls the ends of true segments within a radius, and pushes apart pairs of hits drawn at random. So few
random pairs are true that they need no labels, and the number that lie within the radius estimates the graph's size.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from trackd.training.engine import grammar
from trackd.training.errors import RefusalError
from trackd.training.gnn_folder import Embedding
from trackd.training.network import Input, Network, Stage
from trackd.training.train import loop
from trackd.training.train.graphs import GraphFiles
from trackd.training.train.module import Module, random_mlp

RADIUS = 0.03  # used in training; afterwards the model's radius is chosen to keep a share of the segments
SOFTNESS = 0.15  # the width over which the loss turns on at the radius, as a share of the radius
SIZE_WEIGHT = 0.5  # the weight in the loss of the logarithm of the graph's size
SEGMENTS_PER_STEP = 384
HITS_PER_STEP = 1280
MOST_NEAR_PAIRS = 8000  # pushed apart in one step; more are sampled
SAMPLE = 100_000  # segments that are measured to choose the radius
SAMPLE_HITS = 4000  # hits that are paired to estimate the number of edges


class Shape(NamedTuple):
    hidden: int
    layers: int
    dimensions: int


class Pool(NamedTuple):
    """The hits and segments of many events."""

    features: torch.Tensor
    segments: torch.Tensor
    hits_per_event: float


def _pool(events: Sequence[dict[str, torch.Tensor]], volumes: list[int] | None, device: torch.device) -> Pool:
    features, segments, hits = [], [], 0
    for event in events:
        used = torch.isin(event["volume_id"], torch.tensor(volumes or [], dtype=torch.int32), invert=not volumes)
        ends = event["segments"].long()
        features.append(event["hit_features"][used])
        segments.append((used.cumsum(0) - 1 + hits)[ends[:, used[ends].all(0)]])
        hits += len(features[-1])
    return Pool(torch.cat(features).to(device), torch.cat(segments, 1).to(device), hits / len(events))


def _draw(count: int, most: int, random: np.random.Generator) -> torch.Tensor:
    return torch.from_numpy(random.choice(count, min(count, most), replace=False))


def _points(module: Module, features: torch.Tensor) -> torch.Tensor:
    """Each hit's two points on the unit sphere, as [hit, head, dimension]."""
    nothing = features.new_empty(0)
    return functional.normalize(torch.unflatten(module.forward(features, nothing, nothing), 1, (2, -1)), dim=2)


def _lengths(module: Module, pool: Pool, most: int, random: np.random.Generator) -> torch.Tensor:
    """The distances, in the embedding, between the ends of up to `most` segments drawn at random."""
    ends = pool.segments[:, _draw(pool.segments.shape[1], most, random)]
    inner, outer = _points(module, pool.features[ends.flatten()]).chunk(2)
    return torch.pairwise_distance(inner[:, 0], outer[:, 1])


def _near_pairs(points: torch.Tensor, radius: float) -> torch.Tensor:
    with torch.no_grad():
        is_near = points[:, 0] @ points[:, 1].T > 1 - radius**2 / 2
        return is_near.fill_diagonal_(False).nonzero()


def _loss(module: Module, pool: Pool, random: np.random.Generator) -> torch.Tensor:
    pull = functional.softplus((_lengths(module, pool, SEGMENTS_PER_STEP, random) / RADIUS - 1) / SOFTNESS)
    points = _points(module, pool.features[_draw(len(pool.features), HITS_PER_STEP, random)])
    near = _near_pairs(points, RADIUS * (1 + 5 * SOFTNESS))
    first, second = near[_draw(len(near), MOST_NEAR_PAIRS, random)].T
    distances = torch.pairwise_distance(points[:, 0].index_select(0, first), points[:, 1].index_select(0, second))
    push = functional.softplus((1 - distances / RADIUS) / SOFTNESS).sum() * max(1, len(near) / MOST_NEAR_PAIRS)
    # The square root stops the few segments whose ends stay far apart from outweighing the rest.
    return (2 * (1 + pull).sqrt() - 2).mean() + SIZE_WEIGHT * (100 + push).log()


def _radius(module: Module, pool: Pool, keep: float) -> float:
    with torch.no_grad():
        lengths = _lengths(module, pool, SAMPLE, np.random.default_rng(0))
    return float(f"{np.clip(float(lengths.quantile(keep)), grammar().least_radius, grammar().most_radius):.4g}")


def _figures(module: Module, pool: Pool, radius: float) -> str:
    """A line of progress. Its figures ignore the limit on each hit's neighbours."""
    random = np.random.default_rng(1)
    kept = (_lengths(module, pool, SAMPLE, random) < radius).float().mean()
    points = _points(module, pool.features[_draw(len(pool.features), SAMPLE_HITS, random)])
    edges = len(_near_pairs(points, radius)) * (pool.hits_per_event / len(points)) ** 2
    return f"radius {radius:g} keeps {kept:.2%} of segments in about {edges:,.0f} edges"


def untrained(features: Network, shape: Shape, neighbours: int, volumes: list[int] | None, seed: int) -> Embedding:
    widths = [len(features.node_features), *[shape.hidden] * shape.layers, 2 * shape.dimensions]
    layers = random_mlp(widths, "silu", np.random.default_rng(seed), bare_end=True)
    for values in (layers[-1].weight, layers[-1].bias):  # the heads start alike, so that near hits start near
        values[shape.dimensions :] = values[: shape.dimensions]
    stage = Stage("point", "embedding", [Input("node_features")])
    network = Network(features.node_features, mlps={stage.mlp: layers}, stages=[stage])
    return Embedding(network, RADIUS, neighbours, two_heads=True, volumes=volumes)


def train(
    start: Embedding, files: GraphFiles, held_out: int, keep: float, device: torch.device, schedule: loop.Schedule
) -> Embedding:
    """The last `held_out` events are only for validation. The result's radius holds the share `keep` of segments."""
    pool = _pool(files.events[: len(files.events) - held_out], start.volumes, device)
    shown = _pool(files.events[-held_out:], start.volumes, device) if held_out else pool
    if not pool.segments.numel() or not shown.segments.numel():
        which = "validation" if pool.segments.numel() else "training"
        raise RefusalError(f"the {which} graphs hold no segment of a target{' in --volumes' if start.volumes else ''}")

    module = Module(start.network).to(device)

    def validate() -> str:
        return ("validation: " if held_out else "") + _figures(module, shown, _radius(module, pool, keep))

    loop.run(module, lambda random: _loss(module, pool, random), validate, schedule)
    return dataclasses.replace(start, network=module.trained(), radius=_radius(module, pool, keep))
