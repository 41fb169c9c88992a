"""The steps of `trackd-model train-tracks`. docs/reference/trackd-model.md describes them."""

from __future__ import annotations

import argparse
import hashlib
import itertools
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import trackd
from trackd.training.folder import write_files
from trackd.training.gnn_folder import OWN_FILES
from trackd.training.terminal import note, say
from trackd.training.tracks.draft import Draft
from trackd.training.tracks.graph_plan import PT_SHARE, plan_graph
from trackd.training.tracks.samples import Simulation, read_given
from trackd.training.tracks.tracker import Tracker
from trackd.training.train import edges, loop
from trackd.training.train.examples import BEARINGS
from trackd.training.train.graphs import GraphFiles

PILEUP_SHARES = (1, 0.5, 1, 1.25)  # of the usual pile-up, which bunches of simulated events take in turn
GIVEN_SHARE = 0.25  # the least share of the training steps that use the given events, if they have truth
MIN_WEIGHTS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5)  # that the walk is tried with
MOST_FAKES = 0.01


def _training_graph(draft: Draft, event: trackd.Event) -> dict[str, torch.Tensor]:
    """Targets reach down to the graph's cut on pT, so that the network is sure of those at the goal's."""
    graph = draft.graph(event, PT_SHARE * draft.tracker.goal.min_pt)
    # Sectors go by the phi at which an edge's helix leaves the beam, which keeps a track that turns far in one.
    # Inversion about the beam makes that helix a line.
    beam = draft.tracker.beam_spot
    inner, outer = (1 / np.conj(graph["x"] - beam[0] + 1j * (graph["y"] - beam[1])))[graph["edge_index"]]
    return {name: torch.tensor(array) for name, array in {**graph, BEARINGS: np.angle(inner - outer)}.items()}


def _training_graphs(
    draft: Draft, simulation: Simulation, bunches: int, given: Sequence[trackd.Event]
) -> list[dict[str, torch.Tensor]]:
    """A graph that is listed twice is drawn twice as often."""
    shares = itertools.islice(itertools.cycle(PILEUP_SHARES), bunches)
    graphs = [_training_graph(draft, event) for share in shares for event in simulation.bunch(share)]
    repeats = math.ceil(len(graphs) * GIVEN_SHARE / (1 - GIVEN_SHARE) / max(len(given), 1))
    return graphs + [_training_graph(draft, event) for event in given] * repeats


def _figures(draft: Draft, events: Sequence[trackd.Event]) -> dict[str, Any]:
    model, tracker = draft.load(), draft.tracker
    results, goal = [model.run(event) for event in events], tracker.goal
    return trackd.score(events, results, "tracks", detector=tracker.path, pt=goal.min_pt, eta=(0, goal.max_eta))


def _choose_min_weight(draft: Draft, trials: Sequence[trackd.Event]) -> dict[str, Any]:
    """Sets the walk's least weight to the lowest that leaves few fakes. Returns the figures with it."""
    for weight in MIN_WEIGHTS:
        draft.settings["tracks"]["min_weight"] = weight
        figures = _figures(draft, trials)
        if figures["fake"] <= MOST_FAKES:
            break
    return figures


def _describe(figures: dict[str, Any], events: str) -> str:
    return (
        f"  efficiency {figures['efficiency']:.4f} of {figures['targets']} targets, completeness "
        f"{figures['completeness']:.4f}, fakes {figures['fake']:.4f} of {figures['count']}: {events}"
    )


def _recipe(options: argparse.Namespace, graphs: Sequence[dict[str, torch.Tensor]]) -> dict[str, object]:
    digest = hashlib.sha256()
    for graph in graphs:
        digest.update(graph["edge_index"].numpy().tobytes())
    return {
        "widths": [options.latent, options.hidden, options.iterations, options.drop_below],
        "events": digest.hexdigest(),
    }


def train_tracks(options: argparse.Namespace, tracker: Tracker, checkpoint: Path) -> None:
    device = loop.choose_device(options.device, options.threads)
    given = read_given(options.events, tracker)
    with_truth = [event for event in given if event.particles is not None]
    simulation = Simulation(tracker, given, options.seed)
    note(f"given {len(given)} events, of which {len(with_truth)} have truth")
    note(f"simulating events of {simulation.usual_hits:,} hits, at a pile-up of {simulation.pileup}")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Draft(tracker, Path(scratch), simulation.usual_hits, options.threads or 0)
        trials = list(simulation.bunch())
        plan_graph(draft, trials, options.seed)
        validation = [_training_graph(draft, event) for event in trials]
        note(
            f"building graphs of about {sum(len(graph['edge_labels']) for graph in validation) // len(trials):,} edges"
        )
        graphs = _training_graphs(draft, simulation, options.simulated, with_truth)

        rate, every = options.learning_rate, options.report_every
        schedule = loop.Schedule(options.steps, rate, options.seed, every, checkpoint, _recipe(options, graphs))
        shape = edges.Shape(options.latent, options.hidden, options.iterations, drop_below=options.drop_below)
        files = GraphFiles(draft.network, graphs + validation)
        draft.network = edges.train(files, len(validation), shape, 1, device, schedule, sectors=1)

        trials += simulation.bunch()
        lines = [_describe(_choose_min_weight(draft, trials), "simulated events, not trained on")]
        if with_truth:
            lines.append(_describe(_figures(draft, with_truth), "given events, trained on"))
        write_files(draft.files(), options.folder, replace=options.force, own=OWN_FILES)
    say(f"wrote {options.folder}: {draft.network.count_parameters():,} parameters", *lines)
