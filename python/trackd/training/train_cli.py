"""The commands that need PyTorch or ACTS, which they import only when they run."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from trackd.training.destinations import check_checkpoint_name, holding_name
from trackd.training.errors import RefusalError
from trackd.training.folder import NETWORK_FILES, check_destination, write_folder
from trackd.training.options import AddCommand, add_device_options, at_least
from trackd.training.terminal import say

if TYPE_CHECKING:
    from trackd.training.train.graphs import GraphFiles
    from trackd.training.train.loop import Schedule


def add_training_options(parser: argparse.ArgumentParser, steps: int, learning_rate: float) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR/NAME", type=Path, help="where the model goes")
    add("graphs", metavar="GRAPHS", type=Path, nargs="+", help="files from `trackctl graph`, or folders of them")
    add("--validate", metavar="GRAPHS", type=Path, nargs="+", default=[], help="graphs to report on as it goes")
    add_schedule_options(parser, steps, learning_rate)


def add_schedule_options(parser: argparse.ArgumentParser, steps: int, learning_rate: float) -> None:
    add = parser.add_argument
    add("--steps", type=at_least(1), default=steps, help="(default: %(default)s)")
    add("--learning-rate", type=at_least(1e-9), default=learning_rate, help="at its peak (default: %(default)s)")
    add("--seed", type=at_least(0), default=1, help="(default: %(default)s)")
    add("--report-every", type=at_least(1), default=500, help="steps between checkpoints (default: %(default)s)")
    add("--checkpoint", type=Path, help="resumed if it exists, and removed at the end (default: DIR/NAME.checkpoint)")
    add_device_options(parser)
    add("--force", action="store_true", help="replace the model that is already in DIR/NAME")


def add_width_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--latent", type=at_least(2), default=32, help="width of a node's or an edge's state (default: %(default)s)")
    add("--hidden", type=at_least(2), default=64, help="width inside an MLP (default: %(default)s)")
    add("--iterations", type=at_least(1), default=4, help="rounds of message passing (default: %(default)s)")
    dropping = "drop edges that score below this, such as 0.02, after the first round (default: none)"
    add("--drop-below", metavar="SCORE", type=at_least(0.0), default=0, help=dropping)


@contextmanager
def holding_run(options: argparse.Namespace, own: Collection[str]) -> Iterator[Path]:
    """Checks and locks the run's folder, and yields its checkpoint, which is removed if the block succeeds."""
    folder = options.folder.resolve()
    checkpoint = options.checkpoint or folder.parent / f"{folder.name}.checkpoint"
    check_checkpoint_name(checkpoint)
    check_destination(options.folder, options.force, own)
    if checkpoint.resolve().is_relative_to(folder):
        raise RefusalError("the checkpoint must not be in the model's folder; name another with --checkpoint")
    with holding_name(options.folder), holding_name(checkpoint):
        yield checkpoint
        checkpoint.unlink()


@contextmanager
def training_run(
    options: argparse.Namespace, recipe: dict[str, object], own: Collection[str] = NETWORK_FILES
) -> Iterator[tuple[GraphFiles, int, Schedule]]:
    """Locks the run's files, and yields the events, how many at their end are for validation, and the schedule.

    The caller writes the model inside the block, after which the checkpoint is removed.
    """
    from trackd.training.train.graphs import list_files, read_graphs
    from trackd.training.train.loop import Schedule

    with holding_run(options, own) as checkpoint:
        training, validation = list_files(options.graphs), list_files(options.validate)
        files = read_graphs(training + validation)
        graphs = [[path.name, path.stat().st_size] for path in training]
        features = [files.features.node_features, files.features.edge_features]
        recipe = {**recipe, "graphs": graphs, "features": features}
        rate, every = options.learning_rate, options.report_every
        yield files, len(validation), Schedule(options.steps, rate, options.seed, every, checkpoint, recipe)


def _train(options: argparse.Namespace) -> None:
    from trackd.training.train import edges, loop

    if options.drop_below and options.architecture != "interaction":
        raise RefusalError("--drop-below needs --architecture interaction")
    device = loop.choose_device(options.device, options.threads)
    shape = edges.Shape(options.latent, options.hidden, options.iterations, options.architecture, options.drop_below)
    recipe = {"widths": shape, "weights": options.false_weight, "targets": options.all_particles}
    with training_run(options, recipe) as (files, held_out, schedule):
        if options.all_particles:
            files.target_all_true_edges()
        network = edges.train(files, held_out, shape, options.false_weight, device, schedule)
        write_folder(network, options.folder, replace=options.force)
    say(f"wrote {options.folder}: {network.count_parameters():,} parameters")


def _replay(options: argparse.Namespace) -> None:
    from trackd.training.fatras import replay

    replay(
        options.particles,
        options.soft,
        options.detector,
        options.output,
        options.events,
        options.beam_length,
        options.jets,
        options.seed,
    )
    say(f"wrote {options.events} events to {options.output}")


def add_commands(add_command: AddCommand) -> None:
    parser = add_command("train", "train an edge_scores model on graphs with truth", _train)
    add_training_options(parser, steps=12000, learning_rate=0.004)
    add = parser.add_argument
    add("--architecture", choices=("interaction", "attention"), default="interaction", help="(default: %(default)s)")
    add("--all-particles", action="store_true", help="learn every true edge, not only those of primaries above 1 GeV")
    add_width_options(parser)
    add("--false-weight", type=at_least(1e-9), default=1.0, help="of false edges in the loss (default: %(default)s)")

    add = add_command(
        "replay", "make training events: TrackML's collisions, simulated anew by ACTS", _replay
    ).add_argument
    add("particles", metavar="PARTICLES", type=Path, nargs="+", help="EVENT-particles.csv files, used in turn")
    add("--soft", metavar="PARTICLES", type=Path, help="add this file's particles below 1 GeV to every event")
    add("--detector", type=Path, required=True, help="trackd's trackml.json, for its field")
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="a new or empty folder")
    add("-n", "--events", type=at_least(1), default=1, help="(default: %(default)s)")
    add("--jets", type=at_least(0), default=0, help="dense jets to add to each event (default: %(default)s)")
    add("--beam-length", metavar="MM", type=at_least(0.0), default=55.0, help="sigma in z (default: %(default)s)")
    add("--seed", type=at_least(0), default=1, help="(default: %(default)s)")
