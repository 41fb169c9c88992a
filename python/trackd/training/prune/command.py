"""trackd-model prune, from its options to the model and the report."""

from __future__ import annotations

import argparse
import dataclasses
import hashlib
from pathlib import Path

import torch

import trackd
from trackd.training.destinations import holding_folder, holding_name
from trackd.training.errors import RefusalError
from trackd.training.folder import NETWORK_FILES, check_destination, network_files, write_files
from trackd.training.gnn_folder import OWN_FILES
from trackd.training.network import Network
from trackd.training.prune.groups import unread_node_features
from trackd.training.prune.journal import PLOT_FILE, TABLE_FILE, Journal, open_journal
from trackd.training.prune.report import write_report
from trackd.training.prune.rounds import Pruner, Recipe
from trackd.training.prune.source import Source, read_source
from trackd.training.prune.timing import time_models
from trackd.training.prune.tuning import Tuner
from trackd.training.terminal import note, say
from trackd.training.train.examples import Example, has_segments, split_examples
from trackd.training.train.graphs import list_files, read_graphs
from trackd.training.train.loop import choose_device

MOST_HELD_OUT_BYTES = 40_000_000  # five events at pile-up 200: each round scores them all twice


def _split(options: argparse.Namespace) -> tuple[list[Path], list[Path]]:
    """The files for training, and for validation: unless those are named, a tenth, evenly spaced."""
    files = [path.resolve() for path in list_files(options.graphs)]
    distinct = list(dict.fromkeys(files))
    one_in = max(10, sum(path.stat().st_size for path in distinct) // MOST_HELD_OUT_BYTES)
    spacing = min(one_in, len(distinct))
    validation = [path.resolve() for path in list_files(options.validate)] or distinct[spacing - 1 :: spacing]
    held_out = set(validation)
    training = [path for path in files if path not in held_out]
    if not training:
        note("note: no graph is left to hold out, so efficiencies are on the training graphs")
    return training or files, validation


def _examples(
    network: Network, split: tuple[list[Path], list[Path]], all_particles: bool, device: torch.device
) -> tuple[list[Example], list[Example]]:
    files = read_graphs([*split[0], *split[1]])
    if all_particles:
        files.target_all_true_edges()
    training, validation = split_examples(network, files, len(split[1]), unread_node_features(network), device)
    if not has_segments(validation):
        raise RefusalError("the validation graphs hold no segment of a target")
    return training, validation


def _work_folder(options: argparse.Namespace, source: Source) -> Path:
    """The folder for the rounds. Neither it nor the result may overwrite the source, which a second run reads again."""
    folder = options.folder.resolve()
    work: Path = options.work or folder.with_name(folder.name + ".pruning")
    if work.resolve().is_relative_to(folder) or folder.is_relative_to(work.resolve()):
        raise RefusalError("the work folder and the model's folder must not hold one another")
    for path in source.paths:
        if path.resolve().is_relative_to(folder):
            raise RefusalError(f"the result would replace {path}, which is being pruned; name a new folder, DIR/NAME")
        if path.resolve().is_relative_to(work.resolve()):
            raise RefusalError(f"{path} is in the work folder; name another with --work")
    return work


def _identity(recipe: Recipe, network: Network, training: list[Path], validation: list[Path]) -> dict[str, object]:
    return {
        "weights": hashlib.sha256(b"".join(network_files(network).values())).hexdigest(),
        "graphs": [[[path.name, path.stat().st_size] for path in files] for files in (training, validation)],
        **{f"--{name.replace('_', '-')}": value for name, value in dataclasses.asdict(recipe).items()},
    }


def _times(options: argparse.Namespace, journal: Journal, network: Network, example: Example) -> list[float]:
    """Each round's time in the engine. If that fails there are none, but the user keeps the finished run."""
    folders = [journal.model_folder(number) for number in range(len(journal.rounds))]
    try:
        return time_models(options.trackd_device, folders, network, example)
    except trackd.Error as error:
        note(f"note: no times ({error}); to add them, run this again with --force and another --trackd-device")
        return []


def _conclude(options: argparse.Namespace, journal: Journal) -> None:
    best = journal.best()
    if not best:
        raise RefusalError(
            f"no pruned network reached the floor of {journal.floor:.2%}, so none was written; "
            "try --force with more --steps, a smaller --amount or a lower --floor"
        )
    share = journal.rounds[best].parameters / journal.rounds[0].parameters
    say(f"wrote {options.folder}: {journal.rounds[best].parameters:,} parameters, {share:.1%} of {options.model}")
    if options.target and share > options.target:
        all_pass = all(map(journal.passes, range(1, len(journal.rounds))))
        cause = "no layer can be narrower" if all_pass else "smaller networks fell below the floor"
        note(f"note: the target of {options.target:.1%} was not reached: {cause}")


def prune(options: argparse.Namespace) -> None:
    recipe = Recipe(**{field.name: getattr(options, field.name) for field in dataclasses.fields(Recipe)})
    source, device = read_source(options.model, options.trackd), choose_device(options.device, options.threads)
    work, own = _work_folder(options, source), OWN_FILES if source.pipeline else NETWORK_FILES
    check_destination(options.folder, options.force, own)
    split = _split(options)
    training, validation = _examples(source.network, split, recipe.all_particles, device)
    with holding_name(options.folder), holding_folder(work):
        journal = open_journal(work, _identity(recipe, source.network, *split), replace=options.force)
        tuner = Tuner(source.network, training, device, recipe.false_weight, recipe.distil)
        Pruner(recipe, tuner, validation, journal).run()
        say(*write_report(journal, _times(options, journal, source.network, validation[0])).splitlines())
        say(f"wrote {journal.folder / TABLE_FILE} and {journal.folder / PLOT_FILE}")
        if journal.best():  # the model comes last: once it is there, the command cannot be repeated to resume
            write_files(source.files(journal.network(journal.best())), options.folder, replace=options.force, own=own)
        journal.is_finished = True
        journal.save()
    _conclude(options, journal)
