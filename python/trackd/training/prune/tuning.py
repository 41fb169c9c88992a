"""Fine-tunes a network that has been cut, and measures its edge efficiency at a fixed purity."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from trackd.training.errors import RefusalError
from trackd.training.network import Network
from trackd.training.terminal import note
from trackd.training.train import loop
from trackd.training.train.edges import weighted_loss
from trackd.training.train.examples import Example, draw_batch, logits_of, verdicts_of
from trackd.training.train.graphs import FALSE_EDGE, TARGET_SEGMENT
from trackd.training.train.module import Masks, Module

TEMPERATURE = 2.0  # distillation divides logits by this, so that scores near 0 or 1 still teach something


def efficiency_at(purity: float, logits: torch.Tensor, is_segment: torch.Tensor) -> float:
    """The highest efficiency of any cut on the score that has at least that purity."""
    _, places = torch.unique(-logits, return_inverse=True)  # no cut can part equal scores
    passed, found = places.bincount().cumsum(0), places.bincount(is_segment.double()).cumsum(0)
    return float((found * (found / passed >= purity)).max() / found[-1])


@torch.no_grad()
def judged_edges(
    module: Module, examples: Sequence[Example], masks: Masks | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits of the segments and the false edges, and which of them are segments."""
    logits = torch.cat([logits_of(module, example, masks) for example in examples])
    labels = torch.cat([example.labels for example in examples])
    if not logits.isfinite().all():
        raise RefusalError("the network overflows on the validation graphs")
    is_judged = (labels == TARGET_SEGMENT) | (labels == FALSE_EDGE)
    return logits[is_judged], labels[is_judged] == TARGET_SEGMENT


def _distillation_loss(logits: torch.Tensor, parent_logits: torch.Tensor) -> torch.Tensor:
    """How far the scores are from the unpruned network's. Masked edges count too, since track building reads them."""
    parent = parent_logits / TEMPERATURE
    ours, least = (
        functional.binary_cross_entropy_with_logits(of, parent.sigmoid()) for of in (logits / TEMPERATURE, parent)
    )
    return TEMPERATURE**2 * (ours - least)


@dataclass
class Tuner:
    parent: Network  # the unpruned network
    examples: Sequence[Example]
    device: torch.device
    false_weight: float
    distil: float  # the share of the loss that follows the parent's scores, and not the labels
    has_parent_logits: bool = False

    def module(self, network: Network) -> Module:
        return Module(network).to(self.device)

    @torch.no_grad()
    def _ask_parent(self) -> None:
        parent, distinct = self.module(self.parent), {id(example): example for example in self.examples}
        note(f"scoring {len(distinct)} graphs with the unpruned network")
        for example in distinct.values():
            example.parent_logits.copy_(logits_of(parent, example))
        self.has_parent_logits = True

    def tune(self, module: Module, schedule: loop.Schedule, masks: Masks | None = None) -> None:
        def loss_of(random: np.random.Generator) -> torch.Tensor:
            batch = draw_batch(self.examples, random)
            *gates, logits = verdicts_of(module, batch, masks)
            on_labels = weighted_loss(logits, batch.labels, self.false_weight)
            on_gates = sum(weighted_loss(gate, batch.labels, self.false_weight) for gate in gates)
            return on_labels.lerp(_distillation_loss(logits, batch.parent_logits), self.distil) + on_gates

        if schedule.steps and self.distil and not self.has_parent_logits:
            self._ask_parent()
        loop.run(module, loss_of, lambda: "fine-tuning", schedule)
