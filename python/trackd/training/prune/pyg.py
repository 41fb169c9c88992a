"""Prunes a user's own PyTorch Geometric GCN or GAT. See docs/reference/pruning-your-own.md."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import nn

from trackd.training.errors import RefusalError
from trackd.training.prune.cuts import AMOUNT, THRESHOLD, Cut, Cutter, Scores, Widths, kept_at
from trackd.training.prune.groups import Group, Kept
from trackd.training.prune.importance import ORDERS, WeightScores, magnitudes, score_by_loss
from trackd.training.prune.pyg_groups import find_groups, score_groups
from trackd.training.prune.pyg_layers import check_layers, copy_of, linears, resized
from trackd.training.prune.pyg_trace import trace
from trackd.training.prune.sensitivity import count_spared_parts, factors

__all__ = ["Pruned", "RefusalError", "Round", "prune_gnn"]
Loss = Callable[[nn.Module], torch.Tensor]


class Round(NamedTuple):
    model: nn.Module  # after fine-tuning, in evaluation mode
    parameters: int
    widths: Widths
    score: float  # what `evaluate` gave


class Pruned(NamedTuple):
    model: nn.Module  # that of the last round that reached the floor
    rounds: list[Round]  # round 0 is a copy of the unpruned model
    spared: dict[str, int]  # by group, the eighths that the sensitivity scan could remove


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


@torch.enable_grad()
def score_linears(model: nn.Module, loss: Loss | None) -> WeightScores:
    """|w x gradient| with a loss, and |w| without."""
    trained = copy_of(model).train().requires_grad_()  # a copy, since training mode moves BatchNorm's statistics
    weights = {(name, 0): linear.weight for name, linear in linears(trained).items()}
    return score_by_loss("gradient", weights, partial(loss, trained)) if loss else magnitudes(weights)


class _Survey(NamedTuple):
    """What can be cut from a model, and how much each part matters."""

    model: nn.Module
    groups: list[Group]
    scores: Scores

    def at(self, widths: Widths) -> nn.Module:
        return resized(self.model, self.groups, kept_at(widths, self.scores))

    def fits(self, most_parameters: float, widths: Widths) -> bool:
        return most_parameters > 0 and count_parameters(self.at(widths)) <= most_parameters


def _survey(model: nn.Module, inputs: tuple[object, ...], loss: Loss | None, norm: str) -> _Survey:
    couplings = trace(model, inputs)
    score = partial(score_groups, score_linears(model, loss), norm)
    groups = find_groups(model, couplings, score)
    return _Survey(model, groups, score(groups))


def _check(*conditions: tuple[bool, str]) -> None:
    for holds, complaint in conditions:
        if not holds:
            raise RefusalError(complaint)


def prune_gnn(
    model: nn.Module,
    inputs: tuple[object, ...],
    *,
    evaluate: Callable[[nn.Module], float],
    fine_tune: Callable[[nn.Module], object] | None = None,
    loss: Loss | None = None,
    target: float | None = None,
    floor: float | None = None,
    scan_floor: float | None = None,
    criterion: str = "top-k",
    amount: float = AMOUNT,
    threshold: float = THRESHOLD,
    norm: str = "l2",
) -> Pruned:
    """Removes channels and heads from a copy of `model`, round after round, until it reaches `target` or `floor`.

    inputs: an example of the arguments of the model's forward().
    evaluate: a model's score on validation data, higher being better. It runs in evaluation mode, without gradients.
    fine_tune: trains a model in place after each cut. Its parameters are new, so this must make a new optimiser.
    loss: a model's loss on a training batch. With it, weights are ranked by |w x gradient|, and without it by |w|.
    target: the share of the parameters to keep.
    floor: the least score to accept.
    scan_floor: if given, each group is first cut alone, and those that soon score below this are then cut more slowly.
    criterion: "top-k" cuts `amount` from each group in a round: a share of it, or from 1 up a count. "threshold" cuts
        what is below `threshold`, with importance scaled to 0-1 in each group.
    norm: "l1" or "l2", of the importances of a channel's weights.

    Raises RefusalError, naming the layer, function or option, for what it cannot do. Warns if it misses the target, or
    if no pruned model reaches the floor; the result is then as small as the floor allows.
    """
    _check(
        (isinstance(model, nn.Module), f"model must be a torch.nn.Module, not {type(model).__name__}"),
        (isinstance(inputs, tuple), "inputs must be a tuple of forward()'s arguments, such as (x, edge_index)"),
        (target is not None or floor is not None, "give a target or a floor, or nothing would stop the pruning"),
        (target is None or 0 < target < 1, f"target must be above 0 and below 1, not {target}"),
        (not math.isnan(floor or 0) and not math.isnan(scan_floor or 0), "a floor must be a number, not nan"),
        (criterion in ("top-k", "threshold"), f'criterion must be "top-k" or "threshold", not {criterion!r}'),
        (1e-3 <= amount < math.inf, f"amount must be at least 0.001, not {amount}"),
        (0 < threshold < 1, f"threshold must be above 0 and below 1, not {threshold}"),
        (norm in ORDERS, f'norm must be "l1" or "l2", not {norm!r}'),
    )
    check_layers(model)
    least_score, most_parameters = -math.inf if floor is None else floor, (target or 0) * count_parameters(model)

    @torch.no_grad()
    def score_of(candidate: nn.Module) -> float:
        score = float(evaluate(candidate.eval()))
        _check((not math.isnan(score), "evaluate returned nan"))
        return score

    def holds(kept: Kept) -> bool:
        return score_of(resized(survey.model, survey.groups, kept)) >= (scan_floor or 0)

    survey = _survey(copy_of(model), inputs, loss, norm)
    widths = {group.name: group.width for group in survey.groups}
    rounds = [Round(survey.model, count_parameters(model), widths, score_of(survey.model))]
    _check((rounds[0].score >= least_score, f"the model scores {rounds[0].score:g}, below the floor, before any cut"))
    scanned = [] if scan_floor is None else survey.groups
    spared = {group.name: count_spared_parts(group, survey.scores, holds) for group in scanned}
    cutter, cut = Cutter(criterion, amount, threshold, 1, widths, factors(spared)), Cut(widths, dict(widths))
    _check((cutter.can_cut(widths), "no layer of the model can be made narrower"))
    while rounds[-1].score >= least_score and rounds[-1].parameters > most_parameters and cutter.can_cut(cut.widths):
        if len(rounds) > 1:
            survey = _survey(rounds[-1].model, inputs, loss, norm)
        cut = cutter.cut(cut, survey.scores, partial(survey.fits, most_parameters))
        smaller = survey.at(cut.widths)
        _check_runs(smaller, inputs)
        if fine_tune:
            fine_tune(smaller.train())
        rounds.append(Round(smaller, count_parameters(smaller), cut.widths, score_of(smaller)))
    best = rounds[-1] if rounds[-1].score >= least_score else rounds[-2]
    if best is rounds[0] or (target and best.parameters > most_parameters):
        cause = "no layer can be narrower" if best is rounds[-1] else "a smaller model fell below the floor"
        warnings.warn(f"{best.parameters / rounds[0].parameters:.1%} of the parameters remain: {cause}", stacklevel=2)
    return Pruned(best.model, rounds, spared)


@torch.no_grad()
def _check_runs(model: nn.Module, inputs: tuple[object, ...]) -> None:
    try:
        model.eval()(*inputs)
    except (RuntimeError, AssertionError) as error:
        raise RefusalError(
            f"the resized model fails, as if a width were written into its forward(): {error}"
        ) from error
