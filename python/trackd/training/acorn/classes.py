"""Rewrites ("lowers") each of acorn's edge classifiers as a network of stages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from trackd.training.acorn.hyper_parameters import HyperParameters
from trackd.training.acorn.mlp import Recipe, Tail, drop_pruned_neurons, read_mlp
from trackd.training.acorn.state import State
from trackd.training.checkpoint import Checkpoint
from trackd.training.errors import RefusalError
from trackd.training.network import Input, Network, Stage

MAX_STEPS = 100

_PAIRINGS = {
    "concat": ("source", "target"),
    "inner_product_and_diff": ("product", "abs_diff"),
    "inner_divide_and_diff": ("ratio", "abs_diff"),
}
_AGGREGATIONS = {"sum": "sum", "add": "sum", "mean": "mean", "max": "max", "min": "min", "std": "std"}


class _Builder:
    """Adds stages to a network, reading each MLP when it is first used."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.settings = HyperParameters(checkpoint.hyper_parameters)
        self.state = State(checkpoint)
        self.network = Network(read_node_features(self.settings))
        self.pruned = False

    def depth(self, key: str, extra: int = 0) -> int | None:
        """The number of layers that a hyper-parameter gives an MLP, or None if the tensors alone must tell.

        InteractionGNN2Pruning ignores these hyper-parameters: its `mlp_sizes` lists the layers, as the tensors do.
        """
        if self.pruned or self.settings.get(key, None) is None:
            return None
        return self.settings.count(key, 1 - extra) + extra

    def recipe(self, *, batch_norm: bool, output: Tail) -> Recipe:
        settings = self.settings
        hidden = Tail(settings.activation("hidden_activation"), settings.flag("layernorm"), batch_norm)
        return Recipe(hidden, output, settings.flag("track_running_stats", False), settings.has_dropout())

    def add(self, name: str, mlp: str, inputs: list[Input], recipe: Recipe, depth: int | None) -> Input:
        if mlp not in self.network.mlps:
            self.network.mlps[mlp] = read_mlp(self.state, mlp, recipe, depth)
            if self.pruned:
                drop_pruned_neurons(mlp, self.network.mlps[mlp])
        self.network.stages.append(Stage(name, mlp, inputs))
        return Input(name)

    def edge_encoder_inputs(self, nodes: Input, pairing: str) -> list[Input]:
        self.network.edge_features = [name.removeprefix("edge_") for name in self.settings.names("edge_features")]
        return [Input("edge_features")] if self.network.edge_features else _pair([nodes], pairing)


def read_node_features(settings: HyperParameters) -> dict[str, float]:
    names = [name.removeprefix("hit_") for name in settings.names("node_features")]
    if not names:
        raise RefusalError("hyper-parameter 'node_features' is missing")
    features = dict(zip(names, settings.scales("node_scales", len(names))))
    if len(features) != len(names):
        raise RefusalError("hyper-parameter 'node_features' names a feature twice")
    return features


def _pair(nodes: list[Input], pairing: str = "concat") -> list[Input]:
    return [Input(value.value, operation) for operation in _PAIRINGS[pairing] for value in nodes]


def _aggregate(edges: Input, operations: list[str], sides: tuple[str, ...] = ("in", "out")) -> list[Input]:
    return [Input(edges.value, f"{operation}_{side}") for side in sides for operation in operations]


def _interaction_gnn(builder: _Builder) -> None:
    """Each step updates the nodes, then the edges."""
    settings = builder.settings
    output = Tail(settings.optional_activation("output_activation"))
    recipe = builder.recipe(batch_norm=settings.flag("batchnorm", False), output=output)
    node_depth, edge_depth = builder.depth("nb_node_layer"), builder.depth("nb_edge_layer")
    operations = []
    for name in settings.names("aggregation") or ["sum"]:
        if name.lower() not in _AGGREGATIONS:
            raise RefusalError(f"aggregation {name!r} is not supported; these are: {', '.join(_AGGREGATIONS)}")
        operations.append(_AGGREGATIONS[name.lower()])
    builder.network.undirected = settings.flag("undirected", False)

    x = builder.add("x0", "node_encoder", [Input("node_features")], recipe, node_depth)
    e = builder.add("e0", "edge_encoder", _pair([x]), recipe, edge_depth)
    for step in range(settings.count("n_graph_iters", 0, MAX_STEPS)):
        node_mlp = "node_network" if settings.flag("node_net_recurrent", True) else f"node_networks.{step}"
        edge_mlp = "edge_network" if settings.flag("edge_net_recurrent", True) else f"edge_networks.{step}"
        x = builder.add(f"x{step + 1}", node_mlp, [x, *_aggregate(e, operations)], recipe, node_depth)
        e = builder.add(f"e{step + 1}", edge_mlp, [*_pair([x]), e], recipe, edge_depth)
    head = replace(recipe, output=Tail())
    builder.add("logit", "output_edge_classifier", [*_pair([x]), e], head, builder.depth("nb_edge_layer", extra=1))


@dataclass(frozen=True)
class _Steps:
    """How the classes that update the edges first differ from one another."""

    count: int
    aggregation: str
    concat: bool = False
    shared_edge_mlp: bool = False
    shared_node_mlp: bool = False
    pairing: str = "concat"


def _edge_first_steps(builder: _Builder, steps: _Steps, recipe: Recipe, x0: Input, e0: Input) -> Input:
    sides = ("in", "out") if builder.settings.flag("in_out_diff_agg", True) else ("both",)
    node_depth, edge_depth = builder.depth("n_node_net_layers"), builder.depth("n_edge_net_layers")
    x, e = x0, e0
    for step in range(steps.count):
        nodes, edges = ([x, x0], [e, e0]) if steps.concat else ([x], [e])
        edge_mlp = "edge_network" if steps.shared_edge_mlp else f"edge_network.{step}"
        node_mlp = "node_network" if steps.shared_node_mlp else f"node_network.{step}"
        e = builder.add(f"e{step + 1}", edge_mlp, edges + _pair(nodes, steps.pairing), recipe, edge_depth)
        x = builder.add(f"x{step + 1}", node_mlp, _aggregate(e, [steps.aggregation], sides) + nodes, recipe, node_depth)
    return e


def _second_generation(builder: _Builder, steps: _Steps) -> None:
    settings = builder.settings
    output = Tail(settings.optional_activation("output_activation"), False, settings.flag("output_batch_norm", False))
    recipe = builder.recipe(batch_norm=settings.flag("batchnorm", False), output=output)
    final = Tail(
        settings.optional_activation("edge_output_transform_final_activation"),
        batch_norm=settings.flag("edge_output_transform_final_batch_norm", False),
    )
    x = builder.add("x0", "node_encoder", [Input("node_features")], recipe, builder.depth("n_node_net_layers"))
    inputs = builder.edge_encoder_inputs(x, "concat")
    e = builder.add("e0", "edge_encoder", inputs, recipe, builder.depth("n_edge_net_layers"))
    e = _edge_first_steps(builder, steps, recipe, x, e)
    e = builder.add("decoded", "edge_decoder", [e], recipe, builder.depth("n_edge_decoder_layers"))
    builder.add("logit", "edge_output_transform", [e], replace(recipe, output=final), None)


def _interaction_gnn2(builder: _Builder, *, pruned: bool = False) -> None:
    settings = builder.settings
    builder.pruned = pruned
    steps = _Steps(
        settings.count("n_graph_iters", 1, MAX_STEPS),
        "sum" if settings.get("aggr", "sum") == "sum" else "mean",  # acorn takes even "add" for the mean
        concat=settings.flag("concat"),
        shared_edge_mlp=settings.flag("edge_net_recurrent"),
        shared_node_mlp=settings.flag("node_net_recurrent"),
    )
    _second_generation(builder, steps)


def _scriptable_gnn2(builder: _Builder, *, shared: bool) -> None:
    count = builder.settings.count("n_graph_iters", 1, MAX_STEPS, default=8)
    concat = builder.settings.flag("concat", True)
    _second_generation(builder, _Steps(count, "sum", concat, shared_edge_mlp=shared, shared_node_mlp=shared))


def _ignn3(builder: _Builder) -> None:
    settings = builder.settings
    output = Tail(settings.optional_activation("output_activation"), settings.flag("output_layer_norm", False))
    recipe = builder.recipe(batch_norm=False, output=output)
    final = Tail(
        settings.optional_activation("edge_output_transform_final_activation"),
        settings.flag("edge_output_transform_final_layer_norm", False),
    )
    steps = _Steps(
        settings.count("n_graph_iters", 0, MAX_STEPS, default=8),
        settings.choice("aggr", ("sum", "mean"), "sum"),
        pairing=settings.choice("src_dst_aggr", _PAIRINGS, "concat"),
    )
    x = builder.add("x0", "node_encoder", [Input("node_features")], recipe, builder.depth("n_node_encoder_layers"))
    inputs = builder.edge_encoder_inputs(x, settings.choice("edge_attr", _PAIRINGS, "concat"))
    depth = builder.depth("n_edge_encoder_layers" if builder.network.edge_features else "n_edge_net_layers")
    e = _edge_first_steps(builder, steps, recipe, x, builder.add("e0", "edge_encoder", inputs, recipe, depth))
    depth = builder.depth("n_edge_decoder_layers", extra=1)
    builder.add("logit", "output_edge_classifier", [e], replace(recipe, output=final), depth)


_CLASSES: dict[str, Callable[[_Builder], None]] = {
    "InteractionGNN": _interaction_gnn,
    "InteractionGNN2": _interaction_gnn2,
    "RecurrentInteractionGNN2": partial(_scriptable_gnn2, shared=True),
    "ChainedInteractionGNN2": partial(_scriptable_gnn2, shared=False),
    "InteractionGNN2Pruning": partial(_interaction_gnn2, pruned=True),
    "IGNN3": _ignn3,
    "InteractionGNNNew": _ignn3,
}


def lower(checkpoint: Checkpoint) -> Network:
    add_stages = _CLASSES[HyperParameters(checkpoint.hyper_parameters).choice("model", _CLASSES)]
    builder = _Builder(checkpoint)
    add_stages(builder)
    builder.state.check_all_taken()
    builder.network.drop_dead_stages()
    return builder.network
