"""Compares pruning's three importance scores on the default network, with new simulated events."""

import argparse
import contextlib
import csv
import io
import tempfile
from pathlib import Path

import numpy as np

from daemon_process import DEFAULT_MODELS
from gnn_models import export
from trackctl_process import simulate
from trackd.training.cli import main as trackd_model

SCORES = ("magnitude", "gradient", "obd")
# As in the thesis: hidden layers only, by small steps, and on the labels alone.
RECIPE = ("--keep-latent", "--align=4", "--distil=0", "--final-steps=0", "--target=0.27", "--floor=0", "--purity=0.99")
TRAINING_EVENTS, VALIDATION_EVENTS = 6, 2


def make_graphs(folder):
    events = simulate(folder / "events", f"-n{TRAINING_EVENTS + VALIDATION_EVENTS}", "--seed=77")
    for index, event in enumerate(events):
        export(DEFAULT_MODELS / "gnn_tracks", event, folder / ("training" if index < TRAINING_EVENTS else "validation"))


def prune(folder, score, seed, steps):
    """By round: the share of parameters, and the efficiency before and after fine-tuning, in percent."""
    name = folder / f"{score}-{seed}"
    command = ["prune", DEFAULT_MODELS / "edge_scores", name, folder / "training", "--validate", folder / "validation"]
    command += [*RECIPE, f"--importance={score}", f"--seed={seed}", f"--steps={steps}", "--threads=1"]
    with contextlib.redirect_stdout(io.StringIO()) as log, contextlib.redirect_stderr(log):
        status = trackd_model(list(map(str, command)))
    assert status == 0, log.getvalue()
    with Path(f"{name}.pruning/table.csv").open() as file:
        columns = ("share", "efficiency_after_cut", "efficiency")
        return [[100 * float(row[column]) for column in columns] for row in csv.DictReader(file)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_graphs(folder)
        seeds = range(1, options.seeds + 1)
        runs = np.array([[prune(folder, score, seed, options.steps) for seed in seeds] for score in SCORES])
    means, errors = runs.mean(1), runs.std(1, ddof=1) / np.sqrt(options.seeds)
    for column, when in ((1, "before"), (2, "after")):
        print(f"\nefficiency at 99% purity {when} fine-tuning: mean and its error, in percent")
        print(f"{'parameters':>10}{''.join(f'{score:>18}' for score in SCORES)}")
        for at in range(means.shape[1]):
            pairs = zip(means[:, at, column], errors[:, at, column])
            print(f"{means[0, at, 0]:9.1f}%{''.join(f'{mean:10.2f} +-{error:5.2f}' for mean, error in pairs)}")


if __name__ == "__main__":
    main()
