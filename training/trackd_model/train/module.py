"""Runs a network's stages in PyTorch, as the engine does, so that what is trained is what is served."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from trackd_model.network import Input, Layer, Network

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "identity": lambda values: values,
    "relu": torch.relu,
    "silu": functional.silu,
    "tanh": torch.tanh,
}
END_OF_EDGE = {"source": 0, "target": 1, "sum_out": 0, "sum_in": 1}


def random_mlp(widths: Sequence[int], activation: str, random: np.random.Generator, *, bare_end: bool) -> list[Layer]:
    """Each layer has LayerNorm and the activation, but for the last if `bare_end`."""
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        weight, bias = (random.uniform(-1, 1, shape) / np.sqrt(inputs) for shape in ((outputs, inputs), outputs))
        layers.append(Layer(weight, bias, layer_norm=True, activation=activation))
    if bare_end:
        layers[-1] = Layer(layers[-1].weight, layers[-1].bias)
    return layers


class Module(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.mlps = torch.nn.ModuleDict()
        for name, layers in network.mlps.items():
            self.mlps[name] = linears = torch.nn.ModuleList()
            for layer in layers:
                linear = torch.nn.Linear(layer.weight.shape[1], len(layer.weight))
                linear.load_state_dict({role: torch.tensor(values) for role, values in layer.tensors().items()})
                linears.append(linear)

    def _linears(self, mlp: str) -> list[torch.nn.Linear]:
        return [child for child in self.mlps[mlp].children() if isinstance(child, torch.nn.Linear)]

    @staticmethod
    def _first_layer(
        linear: torch.nn.Linear, inputs: list[Input], values: dict[str, torch.Tensor], ends: torch.Tensor
    ) -> torch.Tensor:
        """Multiplies at the nodes before gathering to the edges, which are more."""
        weights = torch.split(linear.weight, [values[source.value].shape[1] for source in inputs], dim=1)
        total: torch.Tensor = linear.bias
        for source, weight in zip(inputs, weights):
            value = values[source.value]
            if source.operation in ("source", "target"):
                total = total + functional.linear(value, weight).index_select(0, ends[END_OF_EDGE[source.operation]])
                continue
            if source.operation:
                sums = value.new_zeros(len(values["node_features"]), value.shape[1])
                value = sums.index_add_(0, ends[END_OF_EDGE[source.operation]], value)
            total = torch.addmm(total, value, weight.T)
        return total

    def forward(self, node_features: torch.Tensor, edge_features: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
        values = {"node_features": node_features, "edge_features": edge_features}
        for stage in self.network.stages:
            linears = self._linears(stage.mlp)
            value = self._first_layer(linears[0], stage.inputs, values, ends)
            for index, layer in enumerate(self.network.mlps[stage.mlp]):
                value = linears[index](value) if index else value
                value = functional.layer_norm(value, value.shape[1:]) if layer.layer_norm else value
                value = ACTIVATIONS[layer.activation](value)
            values[stage.name] = value
        return value

    def trained(self) -> Network:
        """The network, with today's weights."""
        mlps = {
            name: [
                dataclasses.replace(
                    layer, **{role: values.cpu().numpy() for role, values in linear.state_dict().items()}
                )
                for layer, linear in zip(layers, self._linears(name))
            ]
            for name, layers in self.network.mlps.items()
        }
        return dataclasses.replace(self.network, mlps=mlps)
