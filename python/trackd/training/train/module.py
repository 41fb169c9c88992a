"""Runs a network's stages in PyTorch, as the engine does, so that what is trained is what is served."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from trackd.training.acorn.mlp import BATCH_NORM_EPSILON
from trackd.training.network import Input, Layer, Network, Stage

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "identity": lambda values: values,
    "relu": torch.relu,
    "leaky_relu": functional.leaky_relu,
    "elu": functional.elu,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
PAIRINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "product": torch.mul,
    "abs_diff": lambda source, target: (source - target).abs(),
    "ratio": lambda source, target: source / (target + 1e-8),
}
END_OF_EDGE = {"source": 0, "target": 1}
ENDS_OF_SIDE = {"out": (0,), "in": (1,), "both": (1, 0)}
LEAST_VARIANCE = 1e-5  # at or below it, `std` is 0

# By MLP and layer, whether each neuron is kept. The others give 0, and have no part in LayerNorm.
Masks = Mapping[tuple[str, int], torch.Tensor]


def random_mlp(widths: Sequence[int], activation: str, random: np.random.Generator, *, bare_end: bool) -> list[Layer]:
    """Each layer has LayerNorm and the activation, but for the last if `bare_end`."""
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        weight, bias = (random.uniform(-1, 1, shape) / np.sqrt(inputs) for shape in ((outputs, inputs), outputs))
        layers.append(Layer(weight, bias, layer_norm=True, activation=activation))
    if bare_end:
        layers[-1] = Layer(layers[-1].weight, layers[-1].bias)
    return layers


def _reduce(operation: str, value: torch.Tensor, nodes: torch.Tensor, node_count: int) -> torch.Tensor:
    zeros = value.new_zeros(node_count, value.shape[1])
    if operation == "sum":
        return zeros.index_add_(0, nodes, value)
    if operation == "mean":
        return zeros.index_add_(0, nodes, value) / nodes.bincount(minlength=node_count).clamp(min=1)[:, None]
    if operation == "std":
        deviations = value - _reduce("mean", value, nodes, node_count).index_select(0, nodes)
        variance = _reduce("mean", deviations.square(), nodes, node_count)
        return variance.clamp(min=LEAST_VARIANCE).sqrt() * (variance > LEAST_VARIANCE)
    return zeros.scatter_reduce(0, nodes[:, None].expand_as(value), value, f"a{operation}", include_self=False)


def _term(source: Input, values: dict[str, torch.Tensor], ends: torch.Tensor) -> torch.Tensor:
    value = values[source.value]
    if not source.operation:
        return value
    if source.operation in PAIRINGS:
        return PAIRINGS[source.operation](value.index_select(0, ends[0]), value.index_select(0, ends[1]))
    operation, side = source.operation.split("_")

    def over_edges(end: int) -> torch.Tensor:
        if source.weight:
            return _reduce("sum", values[source.weight] * value.index_select(0, ends[1 - end]), ends[end], len(value))
        return _reduce(operation, value, ends[end], len(values["node_features"]))

    first, *second = map(over_edges, ENDS_OF_SIDE[side])
    return sum(second, first)


def _first_product(
    weight: torch.Tensor, bias: torch.Tensor, inputs: list[Input], values: dict[str, torch.Tensor], ends: torch.Tensor
) -> torch.Tensor:
    """The first layer's product. For source() and target() it multiplies once for each node, not for each edge."""
    total = bias
    for source, part in zip(inputs, torch.split(weight, [values[source.value].shape[1] for source in inputs], dim=1)):
        if source.operation in END_OF_EDGE:
            at_nodes = functional.linear(values[source.value], part)
            total = total + at_nodes.index_select(0, ends[END_OF_EDGE[source.operation]])
        else:
            total = torch.addmm(total, _term(source, values, ends), part.T)
    return total


def _masked(value: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    return value if mask is None else value * mask


def _layer_norm(value: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    if mask is None:
        return functional.layer_norm(value, value.shape[1:])
    kept = mask.nonzero()[:, 0]
    return torch.zeros_like(value).index_copy(1, kept, _layer_norm(value[:, kept], None))


class LayerModule(torch.nn.Module):
    """Its parameters have the names of the layer's tensors."""

    weight: torch.nn.Parameter
    bias: torch.nn.Parameter

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.layer = layer
        for role, values in layer.tensors().items():
            self.register_parameter(role, torch.nn.Parameter(torch.tensor(values, dtype=torch.float32)))

    def finish(self, value: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        """Applies the norms and the activation that follow the layer's matrix product."""
        if self.layer.layer_norm:
            value = _layer_norm(value, mask)
        if self.layer.affine:
            value = value * self.get_parameter("scale") + self.get_parameter("shift")
        if self.layer.event_norm:
            value = value - value.mean(0)
            gain = self.get_parameter("event_scale") * (value.square().mean(0) + BATCH_NORM_EPSILON).rsqrt()
            value = value * gain + self.get_parameter("event_shift")
        return _masked(ACTIVATIONS[self.layer.activation](value), mask)

    def trained(self) -> Layer:
        return self.layer.with_tensors(
            {role: values.cpu().numpy().copy() for role, values in self.state_dict().items()}
        )


class Module(torch.nn.Module):
    """A network to train. If it is undirected, the caller must add the reverse of each edge to the graph."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.layers = {name: [LayerModule(layer) for layer in layers] for name, layers in network.mlps.items()}
        # This registers the parameters. It is a list since MLPs' names may hold dots, which a ModuleDict refuses.
        self.mlps = torch.nn.ModuleList(torch.nn.ModuleList(layers) for layers in self.layers.values())

    def _apply_stage(
        self, stage: Stage, values: dict[str, torch.Tensor], ends: torch.Tensor, masks: Masks | None
    ) -> torch.Tensor:
        layers = self.layers[stage.mlp]
        value = _first_product(layers[0].weight, layers[0].bias, stage.inputs, values, ends)
        for index, layer in enumerate(layers):
            value = functional.linear(value, layer.weight, layer.bias) if index else value
            mask = masks.get((stage.mlp, index)) if masks else None
            value = layer.finish(value, mask)
        value = _masked(ACTIVATIONS[stage.activation](value), mask)
        return value + values[stage.residual] if stage.residual else value

    def verdicts(
        self, node_features: torch.Tensor, edge_features: torch.Tensor, ends: torch.Tensor, masks: Masks | None = None
    ) -> list[torch.Tensor]:
        """The result of each gate, and then that of the last stage. A dropped edge keeps its gate's logit."""
        values = {"node_features": node_features, "edge_features": edge_features}
        on_nodes, rows = {"node_features"}, torch.arange(len(edge_features), device=ends.device)
        verdicts: list[torch.Tensor] = []
        for stage in self.network.stages:
            value = values[stage.name] = self._apply_stage(stage, values, ends, masks)
            if stage.inputs[0].is_on_nodes(on_nodes):
                on_nodes.add(stage.name)
            if stage.drop_below or stage is self.network.stages[-1]:
                verdicts.append(verdicts[-1].index_copy(0, rows, value) if verdicts else value)
            if stage.drop_below:
                edges = (~(value[:, 0].sigmoid() < stage.drop_below)).nonzero()[:, 0]
                nodes, ends = torch.unique(ends[:, edges], return_inverse=True)
                values = {name: of.index_select(0, nodes if name in on_nodes else edges) for name, of in values.items()}
                rows = rows[edges]
        return verdicts

    def forward(
        self, node_features: torch.Tensor, edge_features: torch.Tensor, ends: torch.Tensor, masks: Masks | None = None
    ) -> torch.Tensor:
        return self.verdicts(node_features, edge_features, ends, masks)[-1]

    def trained(self) -> Network:
        """The network, with the weights as they are now."""
        mlps = {name: [layer.trained() for layer in layers] for name, layers in self.layers.items()}
        return dataclasses.replace(self.network, mlps=mlps)
