"""Prunes each group alone, to learn how much of it the network can spare."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import torch

from trackd.training.network import Network
from trackd.training.prune.cuts import Scores, most_important
from trackd.training.prune.groups import ROWS, Group, Kept, masks
from trackd.training.prune.tuning import Tuner, efficiency_at, judged_edges
from trackd.training.terminal import note
from trackd.training.train.examples import SECTOR_EDGES, Example, has_segments
from trackd.training.train.loop import Schedule
from trackd.training.train.module import Masks

PARTS = 8  # a group is scanned by eighths
HALVING = 3  # a group that spares this many eighths fewer than the best group is cut half as fast
SAMPLE_EDGES = 60_000  # of the validation graphs, on which the scan measures efficiency


def neuron_masks(network: Network, groups: Iterable[Group], kept: Kept, device: torch.device) -> Masks:
    return {
        (side.mlp, side.layer): torch.tensor(stays, device=device)
        for side, stays in masks(network, groups, kept).items()
        if side.axis == ROWS
    }


def factors(spared: Mapping[str, int]) -> dict[str, float]:
    """What each group's amount is multiplied by, in (0, 1]."""
    return {group: 2 ** ((parts - max(spared.values())) / HALVING) for group, parts in spared.items()}


def count_spared_parts(group: Group, scores: Scores, holds: Callable[[Kept], bool]) -> int:
    """How many eighths of the group can go, the least important first, before `holds` fails on what is kept."""
    for parts in range(1, PARTS):
        if not holds({group.name: most_important(scores[group.name], max(1, group.width * (PARTS - parts) // PARTS))}):
            return parts - 1
    return PARTS - 1


class Scan:
    def __init__(self, tuner: Tuner, validation: Sequence[Example], purity: float, allowed_loss: float) -> None:
        self.tuner, self.purity = tuner, purity
        sample = [example.sector(0, max(SAMPLE_EDGES // len(validation), SECTOR_EDGES)) for example in validation]
        self.sample = sample if has_segments(sample) else validation
        self.floor = efficiency_at(purity, *judged_edges(tuner.module(tuner.parent), self.sample)) - allowed_loss

    def spared_parts(self, group: Group, scores: Scores, schedule: Schedule) -> int:
        """How many eighths of the group can go before the efficiency falls below the floor."""
        module = self.tuner.module(self.tuner.parent)

        def holds(kept: Kept) -> bool:
            masked = neuron_masks(self.tuner.parent, [group], kept, self.tuner.device)
            schedule.checkpoint.unlink(missing_ok=True)
            self.tuner.tune(module, schedule, masked)
            return efficiency_at(self.purity, *judged_edges(module, self.sample, masked)) >= self.floor

        spared = count_spared_parts(group, scores, holds)
        schedule.checkpoint.unlink(missing_ok=True)
        note(f"sensitivity: {group.name} can spare {spared}/{PARTS} of its {group.width} neurons")
        return spared
