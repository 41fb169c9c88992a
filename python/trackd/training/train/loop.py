"""The training loop: a fixed number of steps, with progress, and checkpoints to resume from."""

from __future__ import annotations

import json
import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from trackd.training.errors import RefusalError
from trackd.training.terminal import note

WARM_UP = 0.02  # the share of the steps over which the learning rate rises to its peak
WEIGHT_DECAY = 0.02
LARGEST_GRADIENT = 1.0  # a gradient with a larger norm is scaled down to this


@dataclass
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    report_every: int  # steps between progress lines, and between checkpoints
    checkpoint: Path
    recipe: dict[str, object]  # all else that decides the result; a checkpoint of another recipe is refused


def choose_device(name: str, threads: int | None) -> torch.device:
    if threads:
        torch.set_num_threads(threads)
    if name == "cuda" and not torch.cuda.is_available():
        raise RefusalError("PyTorch finds no GPU; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _rate(schedule: Schedule, step: int) -> float:
    return schedule.learning_rate * min((step + 1) / (WARM_UP * schedule.steps), 1 - step / schedule.steps)


def _identity(schedule: Schedule) -> dict[str, object]:
    """What a checkpoint must share with this run to be resumed, in plain types."""
    settings = {"steps": schedule.steps, "learning rate": schedule.learning_rate, "seed": schedule.seed}
    return dict(json.loads(json.dumps({**settings, **schedule.recipe})))


def _resume(schedule: Schedule, module: torch.nn.Module, optimizers: list[torch.optim.Optimizer]) -> int:
    """Loads the checkpoint, if there is one. Returns the number of steps that are done."""
    path = schedule.checkpoint
    if not path.exists():
        return 0
    try:
        saved = torch.load(path, "cpu", weights_only=True)
        differing = [name for name, value in _identity(schedule).items() if saved["identity"].get(name) != value]
    except (RuntimeError, pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError):
        raise RefusalError(f"{path} is not a checkpoint of this command; name another with --checkpoint") from None
    if differing:
        raise RefusalError(
            f"{path} is from a run with other {differing[0]}; remove it, or name another with --checkpoint"
        )
    module.load_state_dict(saved["module"])
    for optimizer, state in zip(optimizers, saved["optimizers"]):
        optimizer.load_state_dict(state)
    note(f"resuming from step {saved['step']} in {path}")
    return int(saved["step"])


def _save(schedule: Schedule, module: torch.nn.Module, optimizers: list[torch.optim.Optimizer], step: int) -> None:
    draft = schedule.checkpoint.with_name(schedule.checkpoint.name + ".new")
    draft.parent.mkdir(parents=True, exist_ok=True)
    states = [optimizer.state_dict() for optimizer in optimizers]
    torch.save(
        {"identity": _identity(schedule), "step": step, "module": module.state_dict(), "optimizers": states}, draft
    )
    draft.replace(schedule.checkpoint)


def _optimizers(module: torch.nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the matrices: in the same number of steps, it reaches a loss a quarter below Adam's."""
    matrices = [values for values in module.parameters() if values.dim() == 2 and min(values.shape) > 1]
    others = [values for values in module.parameters() if values.dim() < 2 or min(values.shape) == 1]
    muon = [torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")] if matrices else []
    return [*muon, torch.optim.AdamW(others, weight_decay=0)]


def run(
    module: torch.nn.Module,
    loss_of: Callable[[np.random.Generator], torch.Tensor],
    validate: Callable[[], str],
    schedule: Schedule,
) -> None:
    """`loss_of` draws a batch. Each step has its own random numbers, so a resumed run gives the same weights."""
    optimizers = _optimizers(module)
    first = _resume(schedule, module, optimizers)
    started, losses = time.monotonic(), []
    for step in range(first, schedule.steps):
        loss = loss_of(np.random.default_rng([schedule.seed, step]))
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise RefusalError(f"the loss is not finite at step {step + 1}; try a lower --learning-rate")
        module.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(module.parameters(), LARGEST_GRADIENT)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _rate(schedule, step)
            optimizer.step()
        done = step + 1
        if done % schedule.report_every and done < schedule.steps:
            continue
        _save(schedule, module, optimizers, done)
        with torch.no_grad():
            figures = validate()
        minutes = (time.monotonic() - started) / (done - first) * (schedule.steps - done) / 60
        note(f"step {done}/{schedule.steps}  loss {np.mean(losses):.4f}  {figures}  {minutes:.0f} min left")
        losses.clear()
