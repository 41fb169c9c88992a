"""A network as the engine runs it: named MLPs, and stages that apply them. See docs/reference/networks.md."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from trackd.training.checkpoint import Array
from trackd.training.errors import RefusalError

GPU_PRECISIONS = ("fp32", "bf16", "fp16")
PRECISIONS = (*GPU_PRECISIONS, "fixed")
MAX_NODE_FEATURES = 64
MAX_EDGE_FEATURES = 16
MAX_LAYERS = 16
MAX_STAGE_INPUTS = 16
MAX_WIDTH = 4096
STRIP_ENDCAP_FEATURES = 12

# The node features that each edge feature is computed from.
EDGE_FEATURES = {
    "dr": ("r",),
    "dphi": ("phi",),
    "dz": ("z",),
    "deta": ("eta",),
    "phislope": ("r", "phi"),
    "rphislope": ("r", "phi"),
    **dict.fromkeys(("curvature", "z0", "inverse_chord"), ("r", "phi", "z")),
    **dict.fromkeys(("phi_kink_in", "theta_kink_in", "phi_kink_out", "theta_kink_out"), ("r", "phi", "z")),
}

_LARGEST = {"fp32": float(np.finfo(np.float32).max), "bf16": 3.3895313892515355e38, "fp16": 65504.0}


class Setting(NamedTuple):
    default: int
    least: int
    most: int


FIXED_POINT = {"word_bits": Setting(16, 2, 24), "integer_bits": Setting(6, 1, 24), "table_bits": Setting(10, 4, 16)}


class Affine(NamedTuple):
    scale: Array
    shift: Array


@dataclass
class Layer:
    weight: Array  # [out, in]
    bias: Array
    layer_norm: bool = False
    affine: Affine | None = None
    event_norm: Affine | None = None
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
    value: str
    operation: str = ""
    weight: str = ""  # of each edge, for the operations weighted_in, weighted_out and weighted_both

    def __str__(self) -> str:
        arguments = f"{self.value}, {self.weight}" if self.weight else self.value
        return f"{self.operation}({arguments})" if self.operation else arguments


class Stage(NamedTuple):
    name: str
    mlp: str
    inputs: list[Input]
    activation: str = "identity"  # after the MLP
    residual: str = ""  # a value that is added last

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
    trained_field: float = 0  # tesla, if it is known
    undirected: bool = False
    strip_endcap_overwrite: bool = False
    is_embedding: bool = False  # it then ends in a point for each node
    fixed_point: dict[str, int] = field(default_factory=dict)  # any of FIXED_POINT, for the precision "fixed"

    def tensors(self) -> dict[str, Array]:
        return {
            f"{mlp}.{index}.{role}": tensor
            for mlp, layers in self.mlps.items()
            for index, layer in enumerate(layers)
            for role, tensor in layer.tensors().items()
        }

    def drop_dead_stages(self) -> None:
        """Leaves out the stages that cannot reach the score, and MLPs that only they use."""
        live = {self.stages[-1].name}
        for stage in reversed(self.stages):
            if stage.name in live:
                live.update(stage.reads())
        self.stages = [stage for stage in self.stages if stage.name in live]
        self.mlps = {stage.mlp: self.mlps[stage.mlp] for stage in self.stages}

    def check(self) -> None:
        """Refuses what the engine would not load."""
        self._check_features()
        narrowest = self.gpu_precision if self.precision == "fp32" else self.precision
        for name, layers in self.mlps.items():
            _check_count(f"MLP {name!r}", len(layers), "layers", MAX_LAYERS)
            for index, layer in enumerate(layers):
                _check_layer(f"layer {index} of {name!r}", layer, narrowest)
        self._check_stages()
        if self.precision == "fixed":
            self._check_fixed_point()
        elif self.fixed_point:
            raise RefusalError("'fixed_point' needs the precision 'fixed'")

    def _check_fixed_point(self) -> None:
        for key, value in self.fixed_point.items():
            _, least, most = FIXED_POINT[key]
            if not least <= value <= most:
                raise RefusalError(f"{key} is {value}; it must be from {least} to {most}")
        word, integer = (self.fixed_point.get(key, FIXED_POINT[key].default) for key in ("word_bits", "integer_bits"))
        if integer > word:
            raise RefusalError(f"{integer} integer bits do not fit in a word of {word}")
        if self.is_embedding:
            raise RefusalError("an embedding cannot have the precision 'fixed'")
        if any(layer.event_norm for layers in self.mlps.values() for layer in layers):
            raise RefusalError("the precision 'fixed' has no BatchNorm on an event's own statistics")
        if any(source.operation.startswith(("ratio", "std")) for stage in self.stages for source in stage.inputs):
            raise RefusalError("the precision 'fixed' has no 'ratio' or 'std'")

    def _check_features(self) -> None:
        _check_count("the network", len(self.node_features), "node features", MAX_NODE_FEATURES)
        if self.edge_features:
            _check_count("the network", len(self.edge_features), "edge features", MAX_EDGE_FEATURES)
        for feature in self.edge_features:
            if feature not in EDGE_FEATURES:
                raise RefusalError(f"edge feature {feature!r} is not supported; these are: {', '.join(EDGE_FEATURES)}")
            for needed in EDGE_FEATURES[feature]:
                if needed not in self.node_features:
                    raise RefusalError(f"edge feature {feature!r} needs the node feature {needed!r}")
        if self.strip_endcap_overwrite and len(self.node_features) < STRIP_ENDCAP_FEATURES:
            raise RefusalError(
                f"the strip-endcap overwrite needs {STRIP_ENDCAP_FEATURES} node features, "
                f"but the network has {len(self.node_features)}"
            )

    def _check_stages(self) -> None:
        widths = {"node_features": len(self.node_features), "edge_features": len(self.edge_features)}
        for stage in self.stages:
            _check_count(f"MLP {stage.mlp!r}", len(stage.inputs), "inputs", MAX_STAGE_INPUTS)
            width = sum(widths[source.value] for source in stage.inputs)
            for index, layer in enumerate(self.mlps[stage.mlp]):
                if layer.weight.shape[1] != width:
                    raise RefusalError(
                        f"layer {index} of {stage.mlp!r} takes {layer.weight.shape[1]} values, but is given {width}"
                    )
                width = len(layer.weight)
            if stage.residual and widths[stage.residual] != width:
                raise RefusalError(f"MLP {stage.mlp!r} gives {width} values to add to {widths[stage.residual]}")
            if any(source.weight and widths[source.weight] != 1 for source in stage.inputs):
                raise RefusalError(f"stage {stage.name!r} needs one weight for each edge")
            widths[stage.name] = width
        last = self.stages[-1]
        if widths[last.name] != 1 and not self.is_embedding:
            raise RefusalError(f"MLP {last.mlp!r} gives {widths[last.name]} values for each edge, not one logit")


def _check_count(owner: str, count: int, things: str, limit: int) -> None:
    if not 1 <= count <= limit:
        raise RefusalError(f"{owner} has {count} {things}; it must have 1 to {limit}")


def _check_layer(name: str, layer: Layer, precision: str) -> None:
    _check_count(name, len(layer.weight), "outputs", MAX_WIDTH)
    ranges = [(role, tensor, "fp32") for role, tensor in layer.tensors().items()]
    precision = "fp32" if precision == "fixed" else precision  # which saturates
    ranges.append(("weight", layer.weight, precision))
    if layer.layer_norm:  # the engine folds the mean into the weights before it rounds them
        ranges.append(("centred weight", layer.weight - layer.weight.mean(axis=0), precision))
    for role, tensor, number_format in ranges:
        largest = np.abs(tensor).max(initial=0)
        if not largest <= _LARGEST[number_format]:
            raise RefusalError(f"{name} has a {role} of {largest:g}, which overflows {number_format}")
