"""The options of trackd-model prune, which imports PyTorch only when it runs."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from trackd.training.errors import RefusalError
from trackd.training.options import AddCommand, add_device_options, at_least
from trackd.training.prune.cuts import AMOUNT, THRESHOLD

DEFAULT = "(default: %(default)s)"


def _share(*, ends: bool) -> Callable[[str], float]:
    def share(text: str) -> float:
        value = float(text)
        if not (0 <= value <= 1 if ends else 0 < value < 1):
            raise argparse.ArgumentTypeError("must be from 0 to 1" if ends else "must be above 0 and below 1")
        return value

    return share


def _fill_in(options: argparse.Namespace) -> None:
    """Gives the options that depend on others their defaults, and refuses one that would have no effect."""
    for name, default, applies, need in (
        ("amount", AMOUNT, options.criterion == "top-k", "--criterion top-k"),
        ("threshold", THRESHOLD, options.criterion == "threshold", "--criterion threshold"),
        ("scan_steps", 0, options.sensitivity, "--sensitivity"),
    ):
        if getattr(options, name) is None:
            setattr(options, name, default)
        elif not applies:
            raise RefusalError(f"--{name.replace('_', '-')} needs {need}")
    if options.final_steps is None:
        options.final_steps = 4 * options.steps


def _prune(options: argparse.Namespace) -> None:
    _fill_in(options)
    from trackd.training.prune.command import prune

    prune(options)


def _add_cutting_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to cut").add_argument
    scores = ("magnitude", "gradient", "obd")
    add(
        "--importance",
        choices=scores,
        default="gradient",
        help=f"|w|, |w x gradient|, or optimal brain damage {DEFAULT}",
    )
    add("--norm", choices=("l1", "l2"), default="l2", help=f"of a neuron's weights' importances {DEFAULT}")
    add("--criterion", choices=("top-k", "threshold"), default="top-k", help=DEFAULT)
    add(
        "--amount",
        type=at_least(1e-3),
        help=f"top-k: a share of each layer, or from 1 up, neurons (default: {AMOUNT})",
    )
    add(
        "--threshold",
        type=_share(ends=False),
        help=f"threshold: on importance, scaled to 0-1 in each layer (default: {THRESHOLD})",
    )
    add("--one-shot", action="store_true", help="cut once, straight to --target if there is one")
    add(
        "--align", type=at_least(1), default=16, help=f"widths are multiples of this, or powers of 2 below it {DEFAULT}"
    )
    add("--keep-latent", action="store_true", help="prune only inside MLPs, and not the states between them")
    add("--sensitivity", action="store_true", help="scan each layer first, and cut less from the sensitive ones")
    add("--scan-steps", type=at_least(0), help="of fine-tuning at each point of the scan (default: 0)")

    add = parser.add_argument_group("when to stop").add_argument
    add(
        "--target",
        type=_share(ends=False),
        help="the share of the parameters to keep (default: as few as the floor allows)",
    )
    add("--floor", type=_share(ends=True), help="the least edge efficiency (default: the model's own, less 0.005)")
    add("--purity", type=_share(ends=True), help="at which that is measured (default: the model's own, 0.99 at most)")


def add_commands(add_command: AddCommand) -> None:
    parser = add_command("prune", "make a network smaller and faster, by removing neurons and fine-tuning", _prune)
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        type=Path,
        help="an edge_scores or gnn_tracks folder, an installed one's name, or a checkpoint",
    )
    add("folder", metavar="DIR/NAME", type=Path, help="where the pruned model goes")
    add("graphs", metavar="GRAPHS", type=Path, nargs="+", help="files from `trackctl graph`, or folders of them")
    add(
        "--validate",
        metavar="GRAPHS",
        type=Path,
        nargs="+",
        default=[],
        help="to measure on (default: a tenth, held out)",
    )
    add(
        "--work",
        metavar="DIR",
        type=Path,
        help="for the rounds and the report; resumed if it exists (default: DIR/NAME.pruning)",
    )
    add("--trackd", metavar="PATH", default="trackd", help=f"whose installed models MODEL may name {DEFAULT}")
    add("--trackd-device", metavar="DEVICE", default="cpu", help=f"where the engine times each round {DEFAULT}")
    add("--force", action="store_true", help="replace the model that is already in DIR/NAME, and a finished run's work")
    _add_cutting_options(parser)

    add = parser.add_argument_group("fine-tuning").add_argument
    add("--steps", type=at_least(0), default=300, help=f"after each cut {DEFAULT}")
    add("--final-steps", type=at_least(0), help="more, for the network that is kept (default: 4 times --steps)")
    add("--learning-rate", type=at_least(1e-9), default=0.002, help=f"at its peak {DEFAULT}")
    add(
        "--distil",
        type=_share(ends=True),
        default=0.5,
        help=f"the share of the loss that follows the unpruned scores {DEFAULT}",
    )
    add("--false-weight", type=at_least(1e-9), default=1.0, help=f"of false edges in the loss {DEFAULT}")
    add("--all-particles", action="store_true", help="count every true edge, for a network that was trained so")
    add("--seed", type=at_least(0), default=1, help=DEFAULT)
    add_device_options(parser)
