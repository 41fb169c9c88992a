"""Runs a user's model once, and follows each channel from the layer that computes it to those that read it.

A tensor's channels lie along its last axis. torch.fx would not do, since it cannot trace a branch on a tensor's shape,
and models that use PyTorch Geometric are full of those.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from trackd.training.errors import RefusalError
from trackd.training.prune import pyg_layers as layers
from trackd.training.prune.groups import COLUMNS, FIXED, ROWS, Place, Side, channels_of, places_of
from trackd.training.prune.pyg_import import geometric

Couplings = list[tuple[Place, Place]]
ENDS = Side(FIXED, "inputs and outputs", 0)
# Functions by name, less any underscores at the ends.
QUERIES = {"get", "size", "dim", "numel", "len", "is_floating_point", "repr"}
ELEMENTWISE = {
    *("relu", "relu6", "leaky_relu", "elu", "selu", "celu", "gelu", "silu", "mish", "softplus", "hardtanh", "tanh"),
    *("sigmoid", "hardswish", "dropout", "alpha_dropout", "clamp", "abs", "neg", "exp", "maximum", "minimum"),
    *("add", "sub", "rsub", "mul", "div", "clone", "contiguous", "detach", "to", "type_as", "float", "double"),
    *("zeros_like", "expand_as"),
}
ALONG_AN_AXIS = {"cat", "concat", "sum", "mean", "amax", "max", "index_select", "scatter_add", "scatter_reduce"}
FROM_THE_FIRST = {"to", "type_as", "index_select"}  # their other tensors give only a type, or rows
BLANKS = {"new_zeros", "new_ones"}  # pooling scatters into these, and counts with them


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, (list, tuple, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield value


def _tensors(value: object) -> list[Tensor]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, Tensor)]


def _width(tensor: Tensor) -> int:
    return tensor.shape[-1] if tensor.dim() else 1


def _is_along_channels(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    axis = kwargs.get("dim", args[1] if len(args) > 1 else 0 if isinstance(args[0], (list, tuple)) else None)
    return not isinstance(axis, int) or axis in (-1, _tensors(args)[0].dim() - 1)


class _Tracer(TorchFunctionMode):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.parameter_names = {id(parameter): name for name, parameter in model.named_parameters()}
        self.couplings: Couplings = []
        self.places: dict[int, list[Place]] = {}  # by id, for the tensors whose channels are known
        self.lost_in: dict[int, str] = {}  # by id, the function that hid a tensor's channels
        self.obstacles: list[tuple[str, list[Place]]] = []  # such functions, and what went into them
        self.alive: list[Tensor] = []  # so that no id is used twice
        self.has_run: set[str] = set()
        self.depth = 0  # of layers; what they do inside is known, and not followed

    def channels(self, tensor: Tensor) -> list[Place]:
        return self.places.get(id(tensor)) or [(ENDS, 0)] * _width(tensor)

    def fix(self, places: list[Place]) -> None:
        self.couplings += [(place, (ENDS, 0)) for place in places]

    def _give(self, tensor: Tensor, places: list[Place]) -> None:
        self.alive.append(tensor)
        self.places[id(tensor)] = places

    def _merge(self, given: Sequence[Tensor], result: Tensor) -> None:
        """Channel i of the result comes from channel i of each tensor, or from one that is broadcast."""
        first, *others = [self.channels(tensor) for tensor in given if _width(tensor) == _width(result)]
        self.couplings += [pair for other in others for pair in zip(first, other)]
        self._give(result, first)

    def _join(self, given: Sequence[Tensor], result: Tensor) -> None:
        self._give(result, [place for tensor in given for place in self.channels(tensor)])

    def _lose(self, function: str, given: Sequence[Tensor], result: object) -> None:
        cause = next((self.lost_in[id(tensor)] for tensor in given if id(tensor) in self.lost_in), function)
        self.obstacles += [(cause, self.places[id(tensor)]) for tensor in given if id(tensor) in self.places]
        self.alive += _tensors(result)
        self.lost_in.update({id(tensor): cause for tensor in _tensors(result)})

    def _follow(self, function: str, args: Sequence[Any], kwargs: Mapping[str, Any], result: object) -> None:
        name, given, results = function.strip("_"), _tensors([args, kwargs]), _tensors(result)
        if name in QUERIES and not results:
            return
        given = given[:1] if name in FROM_THE_FIRST else given
        for tensor in given:
            if id(tensor) in self.parameter_names:
                raise RefusalError(f"cannot prune {self.parameter_names[id(tensor)]}: {name} uses it outside its layer")
        if not results or any(id(tensor) in self.lost_in for tensor in given):
            self._lose(name, given, result)
        elif not any(id(tensor) in self.places for tensor in given):
            return
        elif name in ("cat", "concat") and _is_along_channels(args, kwargs):
            self._join(given, results[0])
        elif name in ELEMENTWISE or (name in ALONG_AN_AXIS and not _is_along_channels(args, kwargs)):
            self._merge(given, results[0])
        elif name in BLANKS:
            if results[0].shape[1:] == (_width(given[0]),):
                self._merge(given, results[0])
        elif name == "getitem" and self._picks_rows(*args):
            self._merge(given[:1], results[0])
        else:
            self._lose(name, given, result)

    def _picks_rows(self, tensor: Tensor, index: object) -> bool:
        if isinstance(index, tuple) and len(index) == 2 and isinstance(index[1], slice) and index[1] == slice(None):
            index = index[0]
        return tensor.dim() == 2 and (index.dim() == 1 if isinstance(index, Tensor) else isinstance(index, slice))

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not self.depth:
            self._follow(func.__name__, args, kwargs or {}, result)
        return result

    def _read(self, name: str, tensor: Tensor) -> None:
        self.couplings += zip(self.channels(tensor), places_of(Side(COLUMNS, name, 0), _width(tensor)))

    def _convolve(self, name: str, convolution: geometric.MessagePassing, given: dict[str, Any], out: Tensor) -> None:
        nodes, edges = given.pop("x"), given.pop("edge_attr", None)
        if not isinstance(nodes, Tensor):
            raise RefusalError(f"cannot prune {layers.describe(name, convolution)}: it is given a bipartite graph")
        for inner in layers.linears(convolution, name):
            source = edges if inner.endswith(".lin_edge") else nodes
            if source is not None:
                self._read(inner, source.view(-1, 1) if source.dim() == 1 else source)
        # Each head is a side of its own, so that channels of different heads are never taken to be alike.
        width = convolution.out_channels
        heads = [places_of(Side(ROWS, name, head), width) for head in range(layers.heads_of(convolution))]
        neurons = [place for head in heads for place in head]
        for side in layers.projections(name, convolution):
            self.couplings += zip(neurons, places_of(side, len(neurons)))
        if layers.is_averaged(convolution):
            self.couplings += [pair for head in heads for pair in zip(heads[0], head)]
            neurons = heads[0]
        if getattr(convolution, "res", None) is not None:
            self.couplings += zip(neurons, places_of(Side(ROWS, f"{name}.res", 0), len(neurons)))
        self._give(out, neurons)

    def _run_layer(self, name: str, layer: nn.Module, args: Any, kwargs: Any, result: object) -> None:
        given, out = _tensors([args, kwargs]), _tensors(result)[0]
        for cause in (self.lost_in[id(tensor)] for tensor in given if id(tensor) in self.lost_in):
            raise RefusalError(f"cannot follow channels through {cause}, before {layers.describe(name, layer)}")
        if type(layer) in layers.CONVOLUTIONS:
            self._convolve(name, layer, inspect.signature(layer.forward).bind(*args, **kwargs).arguments, out)
        elif type(layer) in layers.LINEARS:
            self._read(name, given[0])
            self._give(out, places_of(Side(ROWS, name, 0), _width(out)))
        elif type(layer) is geometric.JumpingKnowledge:
            (self._join if layer.mode == "cat" else self._merge)(given, out)
        else:
            if layers.norm_width(layer) > 1:  # not a PReLU with one slope
                if given[0].shape[1:] != (layers.norm_width(layer),):
                    raise RefusalError(
                        f"cannot prune {layers.describe(name, layer)}: its input is not nodes x channels"
                    )
                self._read(name, given[0])
            self._give(out, self.channels(given[0]))

    def enter_layer(self, *_: object) -> None:
        self.depth += 1

    def leave_layer(self, name: str, layer: nn.Module, args: Any, kwargs: Any, result: object) -> None:
        self.has_run.add(name)
        if self.depth == 1:
            self._run_layer(name, layer, args, kwargs, result)
        self.depth -= 1

    def pass_obstacles(self, linears: Container[str]) -> None:
        """What goes into an unknown function keeps its width. That is right for the outputs, and refused elsewhere."""
        hidden = {
            place
            for channel in channels_of(self.couplings)
            if channel[0][0].axis == ROWS and any(side.axis == COLUMNS and side.mlp in linears for side, _ in channel)
            for place in channel
        }
        for function, places in self.obstacles:
            for side, _ in sorted(hidden.intersection(places)):
                raise RefusalError(f"cannot follow the channels of {side.mlp} through {function}")
            self.fix(places)


@torch.no_grad()
def trace(model: nn.Module, inputs: Sequence[object]) -> Couplings:
    """Each pair of rows or columns that must stay or go together. It leaves the model in evaluation mode."""
    known = (*layers.LINEARS, *layers.CONVOLUTIONS, *layers.NORMS, geometric.JumpingKnowledge)
    watched = {name: module for name, module in model.eval().named_modules() if type(module) in known}
    tracer = _Tracer(model)
    with ExitStack() as hooks, tracer:
        for name, layer in watched.items():
            hooks.enter_context(layer.register_forward_pre_hook(tracer.enter_layer))
            leave = partial(tracer.leave_layer, name)
            hooks.enter_context(layer.register_forward_hook(leave, with_kwargs=True, prepend=True))
        outputs = model(*inputs)
    for name, layer in watched.items():
        if name not in tracer.has_run and name.rpartition(".")[0] not in watched:
            raise RefusalError(f"cannot prune {layers.describe(name, layer)}: it does not run on the example's inputs")
    for output in _leaves(outputs):
        if isinstance(output, Tensor):
            tracer.fix(tracer.channels(output))
        elif output is not None:
            raise RefusalError(
                f"the model must return tensors, or tuples or dicts of them, not {type(output).__name__}"
            )
    tracer.pass_obstacles(layers.linears(model))
    return tracer.couplings
