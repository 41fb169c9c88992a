"""Rewrites acorn's metric-learning models as embeddings."""

from __future__ import annotations

import numpy as np

from trackd.training.acorn.classes import read_node_features
from trackd.training.acorn.hyper_parameters import HyperParameters
from trackd.training.acorn.mlp import Recipe, Tail, read_mlp
from trackd.training.acorn.state import State
from trackd.training.checkpoint import Checkpoint
from trackd.training.engine import grammar
from trackd.training.errors import RefusalError
from trackd.training.gnn_folder import Embedding
from trackd.training.network import Input, Layer, Network, Stage

CLASSES = ("MetricLearning", "DoubleMetricLearning")
DEFAULT_KNN = 500


def is_embedding(checkpoint: Checkpoint) -> bool:
    return checkpoint.hyper_parameters.get("model") in CLASSES


def _both_heads(state: State, recipe: Recipe) -> Layer:
    (source,), (target,) = (read_mlp(state, name, recipe, 1) for name in ("src_decoder", "tgt_decoder"))
    if source.weight.shape != target.weight.shape:
        raise RefusalError("'src_decoder' and 'tgt_decoder' have different shapes")
    return Layer(np.concatenate([source.weight, target.weight]), np.concatenate([source.bias, target.bias]))


def lower_embedding(checkpoint: Checkpoint, radius: float | None, neighbours: int | None) -> Embedding:
    """`radius` and `neighbours` replace the checkpoint's own."""
    settings, state = HyperParameters(checkpoint.hyper_parameters), State(checkpoint)
    two_heads = settings.choice("model", CLASSES) == "DoubleMetricLearning"
    hidden = Tail(settings.activation("activation"), layer_norm=True)
    depth = settings.count("nb_layer", int(two_heads))
    bare = Recipe(hidden, Tail(), running_statistics=False, dropout=False)
    if two_heads:
        trunk = read_mlp(state, "network", Recipe(hidden, hidden, running_statistics=False, dropout=False), depth)
        layers = [*trunk, _both_heads(state, bare)]
    else:
        layers = read_mlp(state, "network", bare, depth + 1)
    state.check_all_taken()

    stage = Stage("point", "embedding", [Input("node_features")])
    network = Network(read_node_features(settings), mlps={stage.mlp: layers}, stages=[stage])
    if radius is None:  # acorn's r_infer is often only in the configuration for inference
        key = "r_train" if settings.get("r_infer", None) is None else "r_infer"
        radius = settings.number(key, grammar().least_radius, grammar().most_radius)
    if neighbours is None:  # acorn's count includes the hit itself
        neighbours = settings.count("knn_infer", 2, grammar().max_neighbours + 1, DEFAULT_KNN) - 1
    return Embedding(network, radius, neighbours, two_heads)
