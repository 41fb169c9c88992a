"""Trains an embedding with two heads: the first puts a hit where the second puts its particle's next hit.

The loss pulls the ends of true segments within a radius, and pushes apart pairs of hits drawn at random. So few
of those are true that they need no labels, and their count estimates the size of the graph.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from trackd.training.errors import RefusalError
from trackd.training.gnn_folder import RADIUS_RANGE, Embedding
from trackd.training.network import Input, Network, Stage
from trackd.training.train import loop
from trackd.training.train.graphs import GraphFiles
from trackd.training.train.module import Module, random_mlp

RADIUS = 0.03  # while training; the model's is then set by the share of segments to keep
SOFTNESS = 0.15  # of the step in the loss at the radius, in radii
SIZE_WEIGHT = 0.5  # of the logarithm of the graph's size
SEGMENTS_PER_STEP = 384
HITS_PER_STEP = 1280
MOST_NEAR_PAIRS = 8000
SAMPLE = 100_000  # segments that set the radius
SAMPLE_HITS = 4000  # that estimate the number of edges


class Shape(NamedTuple):
    hidden: int
    layers: int
    dimensions: int


class Search(NamedTuple):
    keep: float
    neighbours: int
    volumes: list[int] | None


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
    """[hit, head, dimension]"""
    nothing = features.new_empty(0)
    return functional.normalize(torch.unflatten(module.forward(features, nothing, nothing), 1, (2, -1)), dim=2)


def _lengths(module: Module, pool: Pool, most: int, random: np.random.Generator) -> torch.Tensor:
    """Of some segments, in the embedding."""
    ends = pool.segments[:, _draw(pool.segments.shape[1], most, random)]
    inner, outer = _points(module, pool.features[ends.flatten()]).chunk(2)
    return torch.pairwise_distance(inner[:, 0], outer[:, 1])


def _near_pairs(points: torch.Tensor, radius: float) -> torch.Tensor:
    with torch.no_grad():
        is_near = points[:, 0] @ points[:, 1].T > 1 - radius**2 / 2
        return is_near.fill_diagonal_(False).nonzero()


def _loss(module: Module, pool: Pool, random: np.random.Generator) -> torch.Tensor:
    # The root keeps the few segments that cannot be had from outweighing the rest.
    pull = functional.softplus((_lengths(module, pool, SEGMENTS_PER_STEP, random) / RADIUS - 1) / SOFTNESS)
    points = _points(module, pool.features[_draw(len(pool.features), HITS_PER_STEP, random)])
    near = _near_pairs(points, RADIUS * (1 + 5 * SOFTNESS))
    first, second = near[_draw(len(near), MOST_NEAR_PAIRS, random)].T
    distances = torch.pairwise_distance(points[:, 0].index_select(0, first), points[:, 1].index_select(0, second))
    push = functional.softplus((1 - distances / RADIUS) / SOFTNESS).sum() * max(1, len(near) / MOST_NEAR_PAIRS)
    return (2 * (1 + pull).sqrt() - 2).mean() + SIZE_WEIGHT * (100 + push).log()


def _radius(module: Module, pool: Pool, keep: float) -> float:
    with torch.no_grad():
        lengths = _lengths(module, pool, SAMPLE, np.random.default_rng(0))
    return float(f"{np.clip(float(lengths.quantile(keep)), *RADIUS_RANGE):.4g}")


def _figures(module: Module, pool: Pool, radius: float) -> str:
    """Before any limit on neighbours."""
    random = np.random.default_rng(1)
    kept = (_lengths(module, pool, SAMPLE, random) < radius).float().mean()
    points = _points(module, pool.features[_draw(len(pool.features), SAMPLE_HITS, random)])
    edges = len(_near_pairs(points, radius)) * (pool.hits_per_event / len(points)) ** 2
    return f"radius {radius:g} keeps {kept:.2%} of segments in about {edges:,.0f} edges"


def train(
    files: GraphFiles, held_out: int, shape: Shape, search: Search, device: torch.device, schedule: loop.Schedule
) -> Embedding:
    """The last `held_out` events are only for validation."""
    pool = _pool(files.events[: len(files.events) - held_out], search.volumes, device)
    shown = _pool(files.events[-held_out:], search.volumes, device) if held_out else pool
    if not pool.segments.numel() or not shown.segments.numel():
        which = "validation" if pool.segments.numel() else "training"
        raise RefusalError(f"the {which} graphs hold no segment of a target{' in --volumes' if search.volumes else ''}")

    widths = [len(files.features.node_features), *[shape.hidden] * shape.layers, 2 * shape.dimensions]
    layers = random_mlp(widths, "silu", np.random.default_rng(schedule.seed), bare_end=True)
    for values in (layers[-1].weight, layers[-1].bias):  # the heads start alike, so that near hits start near
        values[shape.dimensions :] = values[: shape.dimensions]
    stage = Stage("point", "embedding", [Input("node_features")])
    network = Network(files.features.node_features, mlps={stage.mlp: layers}, stages=[stage], is_embedding=True)
    network.check()
    module = Module(network).to(device)

    def validate() -> str:
        return ("validation: " if held_out else "") + _figures(module, shown, _radius(module, pool, search.keep))

    loop.run(module, lambda random: _loss(module, pool, random), validate, schedule)
    return Embedding(module.trained(), _radius(module, pool, search.keep), search.neighbours, True, search.volumes)
