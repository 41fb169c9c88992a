"""Gives a network its features from a graph file, which may hold those of another network."""

from __future__ import annotations

import torch

from trackd.training.engine import graph_features
from trackd.training.errors import RefusalError
from trackd.training.folder import feature_settings
from trackd.training.network import Network

ADVICE = "make them with a gnn_tracks model that names this network"


def computed_features(network: Network, raw: torch.Tensor, ends: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The engine's node features [N, F] and edge features [E, ways, G], from node features that are not yet scaled.

    An undirected network has two ways, the edge and its reverse. Any other has one.
    """
    ways = 1 + network.undirected
    every_way = torch.stack([ends, ends.flip(0)][:ways], 2).flatten(1)  # as in the engine, a reverse follows its edge
    nodes, edges = graph_features(feature_settings(network), raw.float().numpy(), every_way.int().numpy())
    return torch.from_numpy(nodes), torch.from_numpy(edges).view(ends.shape[1], ways, len(network.edge_features))


def _unscaled(network: Network, stored: Network, event: dict[str, torch.Tensor]) -> torch.Tensor:
    """The network's node features before scaling: from the hits' positions, or else from the file's own features."""
    x, y, z = (event[axis].double() for axis in "xyz")
    r = torch.hypot(x, y)
    columns = {
        name: column.double() * scale
        for (name, scale), column in zip(stored.node_features.items(), event["hit_features"].T)
    }
    columns.update(x=x, y=y, z=z, r=r, phi=torch.atan2(y, x), eta=torch.asinh(z / r))
    missing = [name for name in network.node_features if name not in columns]
    if missing:
        raise RefusalError(f"the network takes the node feature {missing[0]!r}, which the graphs lack; {ADVICE}")
    return torch.stack([columns[name] for name in network.node_features], 1)


def event_features(
    network: Network, stored: Network, event: dict[str, torch.Tensor]
) -> tuple[torch.Tensor, torch.Tensor]:
    """As computed_features, for a graph file that holds the features of `stored`. It uses those where they fit."""
    has_nodes = list(network.node_features.items()) == list(stored.node_features.items())
    if network.strip_endcap_overwrite and not has_nodes:
        raise RefusalError(f"the network overwrites features by region, which the graphs do not record; {ADVICE}")
    has_edges = (network.node_features, network.edge_features) == (stored.node_features, stored.edge_features)
    has_edges = has_edges and not network.undirected
    nodes, edges = event["hit_features"], event["edge_features"][:, None]
    if has_nodes and has_edges:
        return nodes, edges
    new_nodes, new_edges = computed_features(network, _unscaled(network, stored, event), event["edge_index"])
    return nodes if has_nodes else new_nodes, edges if has_edges else new_edges
