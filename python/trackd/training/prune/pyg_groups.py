"""The groups (see groups.py) of a user's model, where attention's heads must all stay equally wide.

So a layer with heads is in two groups. A unit of "conv" is one channel from each head, and a unit of "conv.heads" is a
whole head. A neuron stays if both of its units do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from torch import nn

from trackd.training.prune import importance
from trackd.training.prune import pyg_layers as layers
from trackd.training.prune.cuts import Scores
from trackd.training.prune.groups import ROWS, Group, Place, Side, channels_of, gather_alike, places_of
from trackd.training.prune.pyg_import import geometric
from trackd.training.prune.pyg_trace import Couplings


def _gather(channels: list[list[Place]], name_of: Callable[[Sequence[Side]], str]) -> list[Group]:
    return [Group(name, False, members) for name, members in gather_alike(channels, name_of).items()]


def _channel_groups(couplings: Couplings) -> list[Group]:
    return _gather(channels_of(couplings), lambda sides: sides[0].mlp)


def _by_rank(groups: list[Group], scores: Scores) -> dict[Place, Place]:
    """Maps the nth place of each group, on each side, to its nth most important."""
    return {
        (side, index): (side, ranked)
        for group in groups
        for side, at in group.members
        for index, ranked in zip(at.tolist(), at[np.argsort(-scores[group.name], kind="stable")].tolist())
    }


def _averaged_heads(name: str, convolution: geometric.MessagePassing) -> Group:
    """No other layer sees these heads, so they are coupled to nothing."""
    rows = np.arange(convolution.heads * convolution.out_channels).reshape(convolution.heads, -1)
    return Group(
        f"{name}.heads", False, [(side, at) for side in layers.projections(name, convolution) for at in rows.T]
    )


def find_groups(model: nn.Module, couplings: Couplings, score: Callable[[list[Group]], Scores]) -> list[Group]:
    with_heads = {
        name: module
        for name, module in model.named_modules()
        if type(module) in layers.CONVOLUTIONS and layers.heads_of(module) > 1
    }
    free = _channel_groups(couplings)
    ranked = _by_rank(free, score(free))  # so that each head loses its own least important channel
    across: Couplings = []
    within: Couplings = []
    for name, convolution in with_heads.items():
        if not layers.is_averaged(convolution):
            heads = [places_of(Side(ROWS, name, head), convolution.out_channels) for head in range(convolution.heads)]
            across += [(ranked.get(a, a), ranked.get(b, b)) for head in heads for a, b in zip(heads[0], head)]
            within += [(head[0], place) for head in heads for place in head]
    head_sides = {side for (side, _), _ in within}
    whole_heads = [  # less their numbers, so that they are alike
        sorted((side._replace(layer=0), index) for side, index in channel)
        for channel in channels_of(couplings + within)
        if head_sides & {side for side, _ in channel}
    ]
    return [
        *_channel_groups(couplings + across),
        *_gather(whole_heads, lambda sides: f"{min(head_sides.intersection(sides)).mlp}.heads"),
        *(_averaged_heads(name, module) for name, module in with_heads.items() if layers.is_averaged(module)),
    ]


def score_groups(weight_scores: importance.WeightScores, norm: str, groups: list[Group]) -> Scores:
    """Only the weights of linear layers count, and not biases, norms or vectors of attention."""
    weighted = [
        group._replace(members=[(side, at) for side, at in group.members if (side.mlp, 0) in weight_scores])
        for group in groups
    ]
    return importance.score_channels(weight_scores, weighted, norm)
