"""Decides how wide each group of channels (see groups.py) is after a cut.

The criterion gives each group a "wish", the width that it would have with no alignment. Real widths go down by
"tiles", the steps between aligned widths, until their total is no more than that of the wishes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackd.training.checkpoint import Array
from trackd.training.prune.groups import Indices, Kept

Scores = Mapping[str, Array]  # the importance of each channel, by group
Widths = dict[str, int]
AMOUNT, THRESHOLD = 0.125, 0.1  # the defaults


def most_important(scores: Array, count: int) -> Indices:
    return np.sort(np.argsort(-scores, kind="stable")[:count])


def kept_at(widths: Widths, scores: Scores) -> Kept:
    return {group: most_important(scores[group], width) for group, width in widths.items()}


def least_width(align: int) -> int:
    """The narrowest that a group may be. It is at least 2, since LayerNorm turns a single value into 0."""
    return max(2, min(align, 4))


def next_width(width: int, align: int) -> int:
    """The next aligned width down: a multiple of `align`, or below that a power of two. `width` if there is none."""
    lower = (width - 1) // align * align if width > align else 1 << max((width - 1).bit_length() - 1, 0)
    return lower if lower >= least_width(align) else width


class Cut(NamedTuple):
    widths: Widths
    wishes: dict[str, float]  # what the criterion asked for, before alignment


@dataclass(frozen=True)
class Cutter:
    criterion: str
    amount: float  # for top-K: neurons, or if below 1 a share of the group's first width
    threshold: float
    align: int
    first_widths: Widths
    factors: Mapping[str, float]  # by group, from the sensitivity scan: they multiply the amount or the threshold

    def _top_k_wish(self, group: str, wish: float) -> float:
        """Lowers a wish by the amount, or by half of it once half the group has gone."""
        first = self.first_widths[group]
        amount = self.amount * self.factors.get(group, 1) / (1 if wish > first / 2 else 2)
        return wish - (amount * first if self.amount < 1 else max(1, math.floor(amount)))

    def _threshold_wish(self, group: str, scores: Array) -> float:
        """Counts the channels that reach the threshold. Scores are scaled to 0-1, so the least important never does."""
        normalised = (scores - scores.min()) / (np.ptp(scores) or 1)
        return int(np.count_nonzero(normalised >= self.threshold * self.factors.get(group, 1))) or len(scores) - 1

    def _lower_wishes(self, cut: Cut, scores: Scores) -> dict[str, float]:
        wishes = {}
        for group, width in cut.widths.items():
            if self.criterion == "top-k":
                wish = self._top_k_wish(group, cut.wishes[group])
            else:
                wish = self._threshold_wish(group, np.sort(scores[group])[-width:])
            wishes[group] = max(wish, min(width, least_width(self.align)))
        return wishes

    def _align(self, cut: Cut, scores: Scores, is_enough: Callable[[Widths], bool]) -> Cut:
        """Takes a tile at a time from the group that is furthest behind its wish, until the total is met."""
        widths = dict(cut.widths)

        def urgency(group: str) -> tuple[float, float]:
            width, ranked = widths[group], np.sort(scores[group])[::-1]
            lower = next_width(width, self.align)
            lost = ranked[lower:width].sum() / (ranked.sum() or 1)
            return round((width - cut.wishes[group]) / (width - lower), 6), -lost

        while sum(widths.values()) > sum(cut.wishes.values()) + 1e-6 and not is_enough(widths):
            group = max(self._open_groups(widths), key=urgency, default=None)
            if group is None:
                break
            widths[group] = next_width(widths[group], self.align)
        return Cut(widths, cut.wishes)

    def _open_groups(self, widths: Widths) -> list[str]:
        return [group for group, width in widths.items() if next_width(width, self.align) < width]

    def can_cut(self, widths: Widths) -> bool:
        return bool(self._open_groups(widths))

    def cut(self, last: Cut, scores: Scores, is_enough: Callable[[Widths], bool]) -> Cut:
        """Removes at least a tile, if there is one to spare, and stops as soon as the widths are small enough."""
        cut = last
        while cut.widths == last.widths and self.can_cut(cut.widths) and not is_enough(cut.widths):
            cut = self._align(Cut(cut.widths, self._lower_wishes(cut, scores)), scores, is_enough)
        return cut
