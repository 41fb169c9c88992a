"""The features of docs/reference/networks.md, for a network that is not the one whose features a graph file holds."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch

from trackd.training.errors import RefusalError
from trackd.training.network import STRIP_ENDCAP_FEATURES, Network

MOST_NEIGHBOURS = 64
LARGEST_CHI2 = 1e4


class _Helices(NamedTuple):
    curvature: torch.Tensor
    tau: torch.Tensor
    z0: torch.Tensor
    inverse_chord: torch.Tensor


def _wrapped(angle: torch.Tensor, half_turn: float) -> torch.Tensor:
    return angle - 2 * half_turn * angle.sign() * (angle.abs() > half_turn)


def _acorn_feature(name: str, scaled: dict[str, torch.Tensor], ends: torch.Tensor) -> torch.Tensor:
    if name == "rphislope":
        return _acorn_feature("phislope", scaled, ends) * scaled["r"][ends].mean(0)
    if name == "phislope":
        slope = _acorn_feature("dphi", scaled, ends) / _acorn_feature("dr", scaled, ends)
        return slope.nan_to_num().clamp(-100, 100)
    source, target = scaled[name.removeprefix("d")][ends]
    return _wrapped(target - source, 1) if name == "dphi" else target - source


def _helices(raw: dict[str, torch.Tensor], ends: torch.Tensor) -> _Helices:
    (r1, r2), (phi1, phi2), (z1, z2) = (raw[name][ends] for name in ("r", "phi", "z"))
    turn = _wrapped(phi2 - phi1, math.pi)
    chord = ((r2 - r1).square() + 4 * (r1 * r2).abs() * (turn / 2).sin().square() + 0.01**2).sqrt()
    curvature = 2 * turn.sin() / chord
    over_chord, over_radius = (length * (1 + (length * curvature).clamp(-2, 2).square() / 24) for length in (chord, r1))
    tau = (z2 - z1) / over_chord
    return _Helices(curvature, tau, z1 - tau * over_radius, 1 / chord)


def _least_kinks(own: _Helices, r: torch.Tensor, joints: torch.Tensor, far_ends: torch.Tensor) -> torch.Tensor:
    """In phi and in theta, between each edge and those whose far end is its joint."""
    by_node, counts = far_ends.argsort(stable=True), far_ends.bincount(minlength=len(r))
    first, count = (counts.cumsum(0) - counts)[joints], counts[joints]
    best = r.new_full((2, len(joints)), LARGEST_CHI2)
    for place in range(min(int(counts.max()) if len(r) else 0, MOST_NEIGHBOURS)):
        edges = (count > place).nonzero()[:, 0]
        a, b = (_Helices(*(column[rows] for column in own)) for rows in (edges, by_node[first[edges] + place]))
        variance = (1.25 * (a.curvature + b.curvature)).square() + (0.02 * (a.inverse_chord + b.inverse_chord)).square()
        in_phi = (r[joints[edges]] * (a.curvature - b.curvature) / 2).square()
        chi2 = torch.stack([in_phi, (a.tau - b.tau).square() / (1 + (a.tau * b.tau).abs())]) / variance
        best[:, edges] = torch.where(chi2.sum(0) < best[:, edges].sum(0), chi2, best[:, edges])
    return torch.where(count > 0, best**0.25, -1)


def _helix_features(raw: dict[str, torch.Tensor], ends: torch.Tensor) -> dict[str, torch.Tensor]:
    helices = _helices(raw, ends)
    features = {
        "curvature": (1000 * helices.curvature).clamp(-10, 10),
        "z0": (helices.z0 / 100).clamp(-10, 10),
        "inverse_chord": (10 * helices.inverse_chord).clamp(-10, 10),
    }
    for side, (joints, far_ends) in (("in", ends), ("out", ends.flip(0))):
        features[f"phi_kink_{side}"], features[f"theta_kink_{side}"] = _least_kinks(helices, raw["r"], joints, far_ends)
    return features


def edge_features(network: Network, raw: dict[str, torch.Tensor], ends: torch.Tensor) -> torch.Tensor:
    """`raw` is the node features before scaling, in double precision."""
    scaled = {name: raw[name] / scale for name, scale in network.node_features.items()}
    is_acorns = [name.startswith("d") or name.endswith("slope") for name in network.edge_features]
    of_helices = {} if all(is_acorns) else _helix_features(raw, ends)
    columns = [of_helices[n] if n in of_helices else _acorn_feature(n, scaled, ends) for n in network.edge_features]
    return torch.stack(columns, 1).float() if columns else torch.zeros(ends.shape[1], 0)


def raw_node_features(network: Network, held: Network, event: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """From the hits' positions, or else from the event's own features, which are those of `held`."""
    x, y, z = (event[axis].double() for axis in "xyz")
    r = torch.hypot(x, y)
    raw = {
        name: column.double() * scale
        for (name, scale), column in zip(held.node_features.items(), event["hit_features"].T)
    }
    raw.update(x=x, y=y, z=z, r=r, phi=torch.atan2(y, x), eta=torch.asinh(z / r))
    missing = [name for name in network.node_features if name not in raw]
    if missing:
        raise RefusalError(
            f"the network takes the node feature {missing[0]!r}, which the graphs lack; "
            "make them with a gnn_tracks model that names this network"
        )
    return {name: raw[name].float().double() for name in network.node_features}  # FP32, as on the wire


def node_features(network: Network, held: Network, event: dict[str, torch.Tensor]) -> torch.Tensor:
    if list(network.node_features.items()) == list(held.node_features.items()):
        return event["hit_features"]
    if network.strip_endcap_overwrite:
        raise RefusalError(
            f"the network overwrites {STRIP_ENDCAP_FEATURES} features by region, which the graphs do not record; "
            "make them with a gnn_tracks model that names this network"
        )
    raw = raw_node_features(network, held, event)
    return torch.stack([raw[name] / scale for name, scale in network.node_features.items()], 1).float()
