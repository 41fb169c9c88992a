"""Cuts and fine-tunes, round after round, until the network is small enough or falls below the floor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackd.training.errors import RefusalError
from trackd.training.folder import write_folder
from trackd.training.network import Network
from trackd.training.prune import importance, sensitivity
from trackd.training.prune.cuts import Cut, Cutter, Scores, Widths, kept_at
from trackd.training.prune.groups import Group, find_groups, resize
from trackd.training.prune.journal import Journal, Round
from trackd.training.prune.tuning import Tuner, efficiency_at, judged_edges
from trackd.training.terminal import note
from trackd.training.train.examples import Example
from trackd.training.train.loop import Schedule

HIGHEST_DEFAULT_PURITY = 0.99  # at a higher purity, a few false edges would decide the efficiency
DEFAULT_LOSS = 0.005  # how far the default floor is below the unpruned network's efficiency
REPORT_EVERY = 200  # steps


@dataclass(frozen=True)
class Recipe:
    """The command's options of the same names."""

    importance: str
    norm: str
    criterion: str
    amount: float
    threshold: float
    one_shot: bool
    target: float | None
    floor: float | None
    purity: float | None
    align: int
    keep_latent: bool
    sensitivity: bool
    scan_steps: int
    steps: int
    final_steps: int
    learning_rate: float
    distil: float
    false_weight: float
    all_particles: bool
    seed: int


class Pruner:
    def __init__(self, recipe: Recipe, tuner: Tuner, validation: Sequence[Example], journal: Journal) -> None:
        self.recipe, self.tuner, self.validation, self.journal = recipe, tuner, validation, journal
        self.first_widths = {group.name: group.width for group in self._groups(tuner.parent)}
        self.most_parameters = (recipe.target or 0) * tuner.parent.count_parameters()

    def _groups(self, network: Network) -> list[Group]:
        return [group for group in find_groups(network) if not (group.is_latent and self.recipe.keep_latent)]

    def _cutter(self) -> Cutter:
        recipe, factors = self.recipe, sensitivity.factors(self.journal.spared)
        return Cutter(recipe.criterion, recipe.amount, recipe.threshold, recipe.align, self.first_widths, factors)

    def _efficiency(self, network: Network) -> float:
        return efficiency_at(self.journal.purity, *judged_edges(self.tuner.module(network), self.validation))

    def _scores(self, network: Network, groups: list[Group]) -> Scores:
        random = np.random.default_rng([len(self.journal.rounds), self.recipe.seed, 1])
        scores = importance.score_weights(self.recipe.importance, self.tuner.module(network), self.tuner, random)
        return importance.score_channels(scores, groups, self.recipe.norm)

    def _schedule(self, steps: int, name: object) -> Schedule:
        seed = self.recipe.seed << 16 | len(self.journal.rounds)  # each round draws other sectors
        return Schedule(steps, self.recipe.learning_rate, seed, REPORT_EVERY, self.journal.checkpoint(name), {})

    def _begin(self) -> None:
        journal, parent = self.journal, self.tuner.parent
        logits, is_segment = judged_edges(self.tuner.module(parent), self.validation)
        own_purity = int(is_segment[logits > 0].sum()) / max(int((logits > 0).sum()), 1)
        journal.purity = min(own_purity, HIGHEST_DEFAULT_PURITY) if self.recipe.purity is None else self.recipe.purity
        efficiency = efficiency_at(journal.purity, logits, is_segment)
        journal.floor = max(efficiency - DEFAULT_LOSS, 0) if self.recipe.floor is None else self.recipe.floor
        if is_segment.double().mean() >= journal.purity:
            if self.recipe.floor is None and not (self.recipe.target or self.recipe.one_shot):
                raise RefusalError(
                    f"passing every edge already gives a purity of {journal.purity:.2%}, so nothing would stop the "
                    "pruning; give a higher --purity, or a --target"
                )
            note("note: passing every edge is pure enough, so no floor can stop this; raise --purity")
        journal.save()
        widths = self.first_widths
        journal.add(Round(parent.count_parameters(), widths, dict(widths), 0, efficiency, efficiency), parent)

    def _scan(self) -> None:
        journal, parent = self.journal, self.tuner.parent
        groups = [group for group in self._groups(parent) if group.name not in journal.spared]
        if not groups:
            return
        allowed_loss = max(journal.rounds[0].efficiency_after_cut - journal.floor, 0)
        scan = sensitivity.Scan(self.tuner, self.validation, journal.purity, allowed_loss)
        scores, schedule = self._scores(parent, groups), self._schedule(self.recipe.scan_steps, "scan")
        for group in groups:
            journal.spared[group.name] = scan.spared_parts(group, scores, schedule)
            journal.save()

    def _cut(self) -> None:
        last, network = self.journal.rounds[-1], self.journal.network(len(self.journal.rounds) - 1)
        groups, cutter = self._groups(network), self._cutter()
        scores = self._scores(network, groups)

        def resized(widths: Widths) -> Network:
            return resize(network, groups, kept_at(widths, scores))

        def is_enough(widths: Widths) -> bool:
            return bool(self.most_parameters) and resized(widths).count_parameters() <= self.most_parameters

        cut = cutter.cut(Cut(last.widths, last.wishes), scores, is_enough)
        while self.recipe.one_shot and self.recipe.target and cutter.can_cut(cut.widths) and not is_enough(cut.widths):
            cut = cutter.cut(cut, scores, is_enough)
        smaller = resized(cut.widths)
        self.journal.add(Round(smaller.count_parameters(), *cut, self.recipe.steps, self._efficiency(smaller)), smaller)

    def _tune(self) -> None:
        """Fine-tunes the last round."""
        journal, number = self.journal, len(self.journal.rounds) - 1
        record, module = journal.rounds[number], self.tuner.module(journal.network(number))
        share = record.parameters / journal.rounds[0].parameters
        note(
            f"round {number}: {record.parameters:,} parameters ({share:.1%}), "
            f"efficiency {record.efficiency_after_cut:.2%} before fine-tuning"
        )
        self.tuner.tune(module, self._schedule(record.steps, number))
        tuned = module.trained()
        write_folder(tuned, journal.model_folder(number), replace=True)
        record.efficiency = self._efficiency(tuned) if record.steps else record.efficiency_after_cut
        journal.save()
        journal.checkpoint(number).unlink(missing_ok=True)
        verdict = "" if journal.passes(number) else ", below the floor"
        note(f"round {number}: efficiency {record.efficiency:.2%}{verdict}")

    def _is_at_the_goal(self) -> bool:
        last = self.journal.rounds[-1]
        is_small_enough = last.parameters <= self.most_parameters
        return self.recipe.one_shot or is_small_enough or not self._cutter().can_cut(last.widths)

    def _add_final_round(self) -> None:
        """Adds a round that only fine-tunes the network to be kept.

        That is the best round so far. But if the last one reached the goal, or none passed, it is the last one, which
        may then climb back over the floor.
        """
        journal = self.journal
        number = len(journal.rounds) - 1 if self._is_at_the_goal() or not journal.best() else journal.best()
        origin = journal.rounds[number]
        record = replace(origin, steps=self.recipe.final_steps, efficiency_after_cut=origin.efficiency or 0)
        journal.add(replace(record, efficiency=None, final_of=number), journal.network(number))

    def run(self) -> None:
        journal = self.journal
        if not self._cutter().can_cut(self.first_widths):
            raise RefusalError(f"no layer of the network can be made narrower at --align {self.recipe.align}")
        if not journal.rounds:
            self._begin()
        note(
            f"unpruned: {journal.rounds[0].parameters:,} parameters, efficiency {journal.rounds[0].efficiency:.2%} "
            f"at purity {journal.purity:.2%}; the floor is {journal.floor:.2%}"
        )
        if self.recipe.sensitivity:
            self._scan()
        while True:
            last, number = journal.rounds[-1], len(journal.rounds) - 1
            if last.efficiency is None:
                self._tune()
            elif last.final_of is not None:
                return
            elif number == 0 or (journal.passes(number) and not self._is_at_the_goal()):
                self._cut()
            elif self.recipe.final_steps:
                self._add_final_round()
            else:
                return
