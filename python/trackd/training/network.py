"""A network in memory: named MLPs, and stages that apply them. See docs/reference/networks.md.

Fields have the names of their keys in model.json. Nothing here checks a network: the engine does, as it is written.
"""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trackd.training.checkpoint import Array


class Affine(NamedTuple):
    scale: Array
    shift: Array


@dataclass
class Layer:
    weight: Array  # [out, in]
    bias: Array
    layer_norm: bool = False
    affine: Affine | None = None
    event_norm: Affine | None = None  # BatchNorm on each event's own mean and variance
    activation: str = "identity"

    def tensors(self) -> dict[str, Array]:
        tensors = {"weight": self.weight, "bias": self.bias}
        if self.affine:
            tensors.update(scale=self.affine.scale, shift=self.affine.shift)
        if self.event_norm:
            tensors.update(event_scale=self.event_norm.scale, event_shift=self.event_norm.shift)
        return tensors

    def with_tensors(self, tensors: Mapping[str, Array]) -> Layer:
        """The same sort of layer, with other values under the names that tensors() gives."""
        affine = self.affine and Affine(tensors["scale"], tensors["shift"])
        event_norm = self.event_norm and Affine(tensors["event_scale"], tensors["event_shift"])
        return replace(self, weight=tensors["weight"], bias=tensors["bias"], affine=affine, event_norm=event_norm)


class Input(NamedTuple):
    """One input of a stage, such as "x0", "source(x0)" or "weighted_in(x0, w1)"."""

    value: str  # the name of an earlier stage, or of the features
    operation: str = ""
    weight: str = ""  # for the operations weighted_*: the value that has each edge's weight

    def __str__(self) -> str:
        arguments = f"{self.value}, {self.weight}" if self.weight else self.value
        return f"{self.operation}({arguments})" if self.operation else arguments

    def is_on_nodes(self, node_values: Container[str]) -> bool:
        """Whether a stage that takes it has a row for each node, and not for each edge."""
        return self.operation.endswith(("_in", "_out", "_both")) if self.operation else self.value in node_values

    @staticmethod
    def parse(text: str) -> Input:
        """The inverse of str(), for text that the engine has accepted."""
        call = re.fullmatch(r"(weighted_\w+)\(([^,]+), *(.+)\)|(\w+)\((.+)\)", text)
        if not call:
            return Input(text)
        return Input(call[2], call[1], call[3]) if call[1] else Input(call[5], call[4])


class Stage(NamedTuple):
    name: str
    mlp: str
    inputs: list[Input]
    activation: str = "identity"  # after the MLP
    residual: str = ""  # a value that is added last
    drop_below: float = 0  # if set, the stage is a gate: it scores the edges, and later stages see none below this

    def reads(self) -> set[str]:
        return {self.residual, *(name for source in self.inputs for name in (source.value, source.weight))} - {""}


@dataclass
class Network:
    node_features: dict[str, float]  # name to scale, in column order
    edge_features: list[str] = field(default_factory=list)
    mlps: dict[str, list[Layer]] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=list)
    precision: str = "fp32"
    gpu_precision: str = "fp32"  # what a GPU uses in place of a precision of "fp32"
    cpu_precision: str = "fp32"  # likewise, a CPU that has instructions for it
    trained_field: float = 0  # tesla, if it is known
    undirected: bool = False
    strip_endcap_overwrite: bool = False
    fixed_point: dict[str, int] = field(default_factory=dict)  # the number format, if the precision is "fixed"

    def tensors(self) -> dict[str, Array]:
        return {
            f"{mlp}.{index}.{role}": tensor
            for mlp, layers in self.mlps.items()
            for index, layer in enumerate(layers)
            for role, tensor in layer.tensors().items()
        }

    def count_parameters(self) -> int:
        return sum(tensor.size for tensor in self.tensors().values())

    def drop_dead_stages(self) -> None:
        """Leaves out the stages that cannot reach the score, and MLPs that only they use."""
        live = {self.stages[-1].name}
        for stage in reversed(self.stages):
            if stage.name in live or stage.drop_below:
                live.update({stage.name, *stage.reads()})
        self.stages = [stage for stage in self.stages if stage.name in live]
        self.mlps = {stage.mlp: self.mlps[stage.mlp] for stage in self.stages}
