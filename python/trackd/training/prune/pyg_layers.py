"""The layers of PyTorch and PyTorch Geometric that can be pruned, and how each is resized."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator

import torch
from torch import nn

from trackd.training.errors import RefusalError
from trackd.training.prune.groups import COLUMNS, ROWS, Group, Kept, Side, removed
from trackd.training.prune.pyg_import import geometric

# Types are matched exactly, since a subclass may compute anything.
LINEARS = (nn.Linear, geometric.Linear)
CONVOLUTIONS = (geometric.GCNConv, geometric.GATConv, geometric.GATv2Conv)
NORMS = (  # and PReLU, which also has a parameter for each channel
    *(nn.BatchNorm1d, nn.LayerNorm, nn.RMSNorm, nn.PReLU),
    *(geometric.BatchNorm, geometric.LayerNorm, geometric.GraphNorm, geometric.InstanceNorm),
)
AGGREGATIONS = ("add", "sum", "mean", "max", "min")


def copy_of(model: nn.Module) -> nn.Module:
    # deepcopy refuses a tensor that has a history, such as an embedding that forward() has stored.
    stored = [value for module in model.modules() for value in vars(module).values() if torch.is_tensor(value)]
    return copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in stored if tensor.grad_fn})


def describe(name: str, module: nn.Module) -> str:
    return f"{name or 'the model'} ({type(module).__name__})"


def check_layers(model: nn.Module) -> None:
    owners: dict[int, str] = {}
    for name, module in model.named_modules():
        refusal, own = f"cannot prune {describe(name, module)}", dict(module.named_parameters(recurse=False))
        if type(module) not in (*LINEARS, *CONVOLUTIONS, *NORMS):
            if isinstance(module, geometric.MessagePassing):
                raise RefusalError(f"{refusal}: the graph layers that can be are GCNConv, GATConv and GATv2Conv")
            if own:
                raise RefusalError(f"{refusal}: nothing says how to resize its parameter {next(iter(own))}")
        if type(module) in CONVOLUTIONS and module.aggr not in AGGREGATIONS:
            raise RefusalError(f"{refusal}: its aggregation is {module.aggr}, not one of {', '.join(AGGREGATIONS)}")
        if type(module) in LINEARS and "weight" not in own:
            raise RefusalError(f"{refusal}: its weight is computed by a hook; remove that first")
        for role, parameter in own.items():
            if isinstance(parameter, nn.UninitializedParameter):
                raise RefusalError(f"{refusal}: it is lazy, and has never been run")
            if owners.setdefault(id(parameter), name) != name:
                raise RefusalError(f"{refusal}: it shares its {role} with {owners[id(parameter)]}")


def linears(model: nn.Module, prefix: str = "") -> dict[str, nn.Linear]:
    """By name. Those inside convolutions are among them."""
    return {name: module for name, module in model.named_modules(prefix=prefix) if type(module) in LINEARS}


def projections(name: str, convolution: geometric.MessagePassing) -> Iterator[Side]:
    """The rows that hold a convolution's heads, one after another."""
    return (Side(ROWS, inner, 0) for inner in linears(convolution, name) if not inner.endswith(".res"))


def heads_of(convolution: geometric.MessagePassing) -> int:
    return getattr(convolution, "heads", 1)


def is_averaged(convolution: geometric.MessagePassing) -> bool:
    return not getattr(convolution, "concat", True)


def _replace(module: nn.Module, role: str, values: torch.Tensor) -> None:
    old = getattr(module, role)
    setattr(module, role, nn.Parameter(values, old.requires_grad) if isinstance(old, nn.Parameter) else values)


def _set_sizes(module: nn.Module, **sizes: object) -> None:
    """Sets those that the module has: each class has its own names for them."""
    for name in sizes.keys() & vars(module).keys():
        setattr(module, name, sizes[name])


def _resize_linear(linear: nn.Linear, rows: torch.Tensor, columns: torch.Tensor) -> None:
    _replace(linear, "weight", linear.weight[rows][:, columns])
    if linear.bias is not None:
        _replace(linear, "bias", linear.bias[rows])
    outputs, inputs = linear.weight.shape
    _set_sizes(linear, in_features=inputs, in_channels=inputs, out_features=outputs, out_channels=outputs)


def _resize_convolution(convolution: geometric.MessagePassing, rows: torch.Tensor) -> None:
    """Follows its linear layers, which are resized already."""
    grid = rows.view(heads_of(convolution), -1)
    heads, width = int(grid.any(1).sum()), int(grid.sum(1).max())
    for role, tensor in list(convolution.named_parameters(recurse=False)):
        if role == "bias":
            _replace(convolution, role, tensor[grid.any(0) if is_averaged(convolution) else rows])
        else:  # a vector of attention for each head
            _replace(convolution, role, tensor.flatten()[rows].view(1, heads, width))
    inputs = {name: linear.weight.shape[1] for name, linear in linears(convolution).items()}
    edge_dim = inputs.pop("lin_edge", None)
    _set_sizes(convolution, heads=heads, out_channels=width, in_channels=max(inputs.values()), edge_dim=edge_dim)


def _resize_norm(norm: nn.Module, gone: list[int], width: int) -> None:
    stays, left = _stays(width, gone), width - len(set(gone))
    for module in norm.modules():
        for role, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            if tensor.dim():  # not the count of batches
                _replace(module, role, tensor[stays])
        _set_sizes(module, num_features=left, in_channels=left, num_parameters=left, normalized_shape=(left,))


def norm_width(norm: nn.Module) -> int:
    sizes = vars(norm)
    name = next(name for name in ("in_channels", "num_features", "num_parameters", "normalized_shape") if name in sizes)
    return int(torch.tensor(sizes[name]).prod())


def _stays(size: int, gone: list[int]) -> torch.Tensor:
    return ~torch.isin(torch.arange(size), torch.tensor(gone, dtype=torch.long))


@torch.no_grad()
def resized(model: nn.Module, groups: Iterable[Group], kept: Kept) -> nn.Module:
    """A copy of the model that has only the kept channels."""
    smaller, gone, stays = copy_of(model), removed(groups, kept), {}
    for name, linear in linears(smaller).items():
        sides = Side(ROWS, name, 0), Side(COLUMNS, name, 0)
        stays.update({side: _stays(linear.weight.shape[side.axis], gone.get(side, [])) for side in sides})
        _resize_linear(linear, *(stays[side] for side in sides))
    for name, module in smaller.named_modules():
        if type(module) in CONVOLUTIONS:
            _resize_convolution(module, stays[next(projections(name, module))])
        elif type(module) in NORMS and Side(COLUMNS, name, 0) in gone:
            _resize_norm(module, gone[Side(COLUMNS, name, 0)], norm_width(module))
    return smaller
