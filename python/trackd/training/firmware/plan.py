"""Reads a network's stages as the steps of an attention GNN, and refuses whatever else it holds."""

from __future__ import annotations

from typing import NamedTuple

from trackd.training.errors import RefusalError
from trackd.training.network import Input, Network, Stage

WEIGHTED = ("weighted_in", "weighted_out", "weighted_both")
OPERATIONS = ("", "source", "target", *WEIGHTED)
MOST_WEIGHTS = 16384  # in one layer; each takes some 40 LUTs, so this is past most FPGAs already


class Kernel(NamedTuple):
    """What a stage computes, without the names of its values. Stages with equal kernels share their logic."""

    mlp: str
    inputs: tuple[str, ...]  # each an operation on the state, "state" itself, or "edge_features"
    state_words: int
    activations: tuple[str, ...]  # after the MLP
    residual: bool


class Plan(NamedTuple):
    """The kernels by step. There is one more on edges than on nodes, and it gives the scores."""

    input: Kernel
    on_edges: list[Kernel]
    on_nodes: list[Kernel]


def _refuse(stage: Stage, what: str) -> RefusalError:
    return RefusalError(f"stage {stage.name!r}: the firmware cannot build {what}")


def _check_operations(network: Network, stage: Stage) -> None:
    for source in stage.inputs:
        if source.operation not in OPERATIONS:
            raise _refuse(stage, repr(source.operation))
    if stage.drop_below:
        raise _refuse(stage, "'drop_below'")
    for layer in network.mlps[stage.mlp]:
        for norm in ("layer_norm", "event_norm"):
            if getattr(layer, norm):
                raise _refuse(stage, repr(norm))
        if layer.weight.size > MOST_WEIGHTS:
            raise _refuse(stage, f"a layer of {layer.weight.size:,} weights; the most is {MOST_WEIGHTS:,}")


def _kernel(stage: Stage, readable: dict[Input, str], state: str, state_words: int) -> Kernel:
    for source in stage.inputs:
        if source not in readable:
            choices = ", ".join(map(str, readable))
            raise _refuse(stage, f"the input {source}; here an attention network reads only {choices}")
    if stage.residual and Input(stage.residual) != Input(state):
        raise _refuse(stage, f"the residual {stage.residual!r}; only a node's last state can be added")
    activations = () if stage.activation == "identity" else (stage.activation,)
    inputs = tuple(readable[source] for source in stage.inputs)
    return Kernel(stage.mlp, inputs, state_words, activations, bool(stage.residual))


def plan_of(network: Network) -> Plan:
    """The stages must be one on nodes, and then one on edges and one on nodes in turn."""
    for setting in ("undirected", "strip_endcap_overwrite"):
        if getattr(network, setting):
            raise RefusalError(f"the firmware cannot build a network with {setting!r}")
    for stage in network.stages:
        _check_operations(network, stage)

    kernels, state, state_words = [], "node_features", len(network.node_features)
    for index, stage in enumerate(network.stages):
        is_on_edges = index % 2 == 1
        if is_on_edges:
            readable = {Input(state, end): end for end in ("source", "target")}
            readable[Input("edge_features")] = "edge_features"
        else:
            readable = {Input(state, side, network.stages[index - 1].name): side for side in WEIGHTED if index}
            readable[Input(state)] = "state"
        kernels.append(_kernel(stage, readable, state, state_words))
        outputs = len(network.mlps[stage.mlp][-1].weight)
        if not is_on_edges:
            state, state_words = stage.name, outputs
        elif outputs != 1:
            raise _refuse(stage, f"a value of {outputs} columns on edges; an attention weight has one")
    kernels[-1] = kernels[-1]._replace(activations=(*kernels[-1].activations, "sigmoid"))
    return Plan(kernels[0], kernels[1::2], kernels[2::2])
