"""An algorithm for the sequencer of ACTS's Python package, pyacts, which finds seeds or tracks with trackd."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ._columns import needed
from ._native import Array
from .errors import InvalidArgument
from .model import Model

_acts, _examples = needed("acts", "acts"), needed("acts.examples", "acts")

_SAMPLING = 256  # the layer of at least one space point in this many is read


def _layer_of(point: Any) -> tuple[int, int]:
    link = next(point.sourceLinks, None)
    if link is None:
        raise InvalidArgument(
            f"space point {point.index} has no source link to give its layer", "layer_id", point.index
        )
    geometry = _examples.IndexSourceLink.fromSourceLink(link).geometryId()
    return geometry.volume, geometry.layer


def layers_of(points: Any) -> Array:
    """Each space point's volume_id and layer_id, as two rows.

    Python takes longer to ask every point than trackd takes to find the tracks. ACTS makes the points layer by layer,
    so bisection finds where each layer starts. If that shows a layer in two places, every point is asked after all.
    """
    count = len(points)
    known = {row: _layer_of(points[row]) for row in (*range(0, count, _SAMPLING), count - 1) if count}
    rows = sorted(known)
    gaps = list(zip(rows, rows[1:]))
    while gaps:
        first, last = gaps.pop()
        if last - first > 1 and known[first] != known[last]:
            middle = (first + last) // 2
            known[middle] = _layer_of(points[middle])
            gaps += [(first, middle), (middle, last)]
    starts = [next(run) for _, run in itertools.groupby(sorted(known), known.__getitem__)]
    if len(starts) > len(set(known.values())):
        return np.array([_layer_of(point) for point in points], "i4").T
    layers = np.array([known[row] for row in starts], "i4").reshape(-1, 2)
    return np.repeat(layers.T, np.diff([*starts, count]), axis=1)


def hits_of(points: Any) -> dict[str, Array]:
    """The hit columns of an `acts.SpacePointContainer`, with its variances if it has them."""
    hits = {"x": points.x, "y": points.y, "z": points.z}
    hits["volume_id"], hits["layer_id"] = layers_of(points)
    for name, column in (("var_r", "varianceR"), ("var_z", "varianceZ")):
        if hasattr(points, column):
            hits[name] = getattr(points, column)
    return hits


def triplets_of(rows: Array, offsets: Array, r: Array, spacing: float) -> Array:
    """Three hits of each track: its first, and then each next one that is `spacing` further from the beam.

    ACTS estimates a momentum from these alone. Closer hits bend too little, and far ones have crossed other fields
    and material. A track that is too short for that gives its first, middle and last hit.
    """
    counts, first, last = np.diff(offsets), offsets[:-1], offsets[1:] - 1
    places, radii = [first], r[rows]
    for _ in range(2):
        before = np.repeat(np.minimum(places[-1], last), counts)
        is_far = (np.arange(len(rows)) > before) & (radii >= radii[before] + spacing)
        far = np.append(np.flatnonzero(is_far), len(rows))
        places.append(far[np.searchsorted(far, first)])
    return rows[np.where(places[-1] <= last, places, [first, first + counts // 2, last]).T]


def _container(points: Any, hits: dict[str, Array], groups: list[list[int]], triplets: Array, quality: Array) -> Any:
    """An `acts.SeedContainer` of some groups of rows. The best come first, since ACTS follows them in order."""
    r, z = np.hypot(hits["x"][triplets], hits["y"][triplets]), hits["z"][triplets]
    rise = r[:, 1] - r[:, 0]
    vertex_z = z[:, 0] - r[:, 0] * np.divide(z[:, 1] - z[:, 0], rise, out=np.zeros_like(rise), where=rise != 0)
    order = np.argsort(-quality, kind="stable")
    seeds = _acts.SeedContainer()
    seeds.assignSpacePointContainer(points)
    for group, worth, origin in zip(order.tolist(), quality[order].tolist(), vertex_z[order].tolist()):
        seed = seeds.createSeed()
        seed.assignSpacePointIndices(groups[group])
        seed.quality, seed.vertexZ = worth, origin
    return seeds


class FindingAlgorithm(_examples.IAlgorithm):  # type: ignore[name-defined,misc]
    """Runs a model, from `trackd.load` or a server, on each event's space points. Arguments are named as in ACTS.

    Both outputs are `acts.SeedContainer`s. `outputSeeds` has triplets, whose hits are `seedSpacing` mm apart if they
    are from tracks. `outputCandidates` has whole tracks. Further keywords, such as `beam_spot`, are inputs of the
    model. The sequencer's threads may share it. An event that the model refuses stops the sequencer.
    """

    def __init__(
        self,
        model: Model,
        *,
        inputSpacePoints: str = "spacepoints",
        outputSeeds: str | None = None,
        outputCandidates: str | None = None,
        seedSpacing: float = 40,
        level: Any = _acts.logging.INFO,
        **inputs: Any,
    ) -> None:
        super().__init__("TrackdFinding", level)
        if not isinstance(model, Model):
            raise TypeError(f"the model must be from trackd.load or a client's model(), not a {type(model).__name__}")
        if model.takes != "hits" or not {"seeds", "track_hits"} & model.outputs.keys():
            raise InvalidArgument(f"model '{model.name}' does not find seeds or tracks in hits")
        if not outputSeeds and not outputCandidates:
            raise InvalidArgument("name outputSeeds, outputCandidates or both")
        if outputCandidates and "track_hits" not in model.outputs:
            raise InvalidArgument(f"model '{model.name}' finds no tracks, so it has no outputCandidates")
        if unknown := sorted(inputs.keys() - model.inputs.keys()):
            raise InvalidArgument(f"'{unknown[0]}' is neither an argument nor an input of the model", unknown[0])
        self._model, self._inputs, self._spacing = model, inputs, seedSpacing
        self._points = self._handle(_examples.ReadDataHandle, _acts.SpacePointContainer, inputSpacePoints)
        self._seeds, self._candidates = (
            self._handle(_examples.WriteDataHandle, _acts.SeedContainer, key) if key else None
            for key in (outputSeeds, outputCandidates)
        )

    def _handle(self, direction: Any, container: Any, key: str) -> Any:
        handle = direction(self, container, key)
        handle.initialize(key)
        return handle

    def execute(self, context: Any) -> Any:
        points = self._points(context.eventStore)
        hits = hits_of(points)
        result = self._model.run(hits, **self._inputs)
        if "seeds" in result:
            triplets, quality = result["seeds"], -result["quality"]  # in ACTS, higher is better
        else:
            rows, offsets = result["track_hits"], result["track_offsets"]
            triplets = triplets_of(rows, offsets, np.hypot(hits["x"], hits["y"]), self._spacing)
            quality = np.diff(offsets)
            if self._candidates:
                tracks = [rows[first:end].tolist() for first, end in zip(offsets, offsets[1:])]
                self._candidates(context, _container(points, hits, tracks, triplets, quality))
        if self._seeds:
            self._seeds(context, _container(points, hits, triplets.tolist(), triplets, quality))
        return _examples.ProcessCode.SUCCESS
