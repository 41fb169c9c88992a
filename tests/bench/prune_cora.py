"""Accuracy against the share pruned, for a GCN and a GAT on Cora. See docs/reference/pruning-your-own.md."""

import argparse
import copy
import json
import math
import tempfile
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from trackd.training.prune.pyg import count_parameters, prune_gnn, score_linears
from trackd.training.prune.pyg_import import geometric
from trackd.training.prune.pyg_layers import linears

FLOOR, TUNING_EPOCHS = 0.75, 10  # as in the thesis
EPOCHS, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 200, 0.01, 5e-4, 0.5  # as Kipf and Welling train on Cora
AMOUNT = 1 / 16
SHARES = (0, 0.25, 0.5, 0.75, 0.81, 0.84, 0.87, 0.9, 0.93, 0.96, 0.98, 0.99)
# Top-K's steps, which halve at the half, and then some that no whole channel is small enough for.
UNSTRUCTURED_SHARES = (*np.arange(AMOUNT, 0.5, AMOUNT), *np.arange(0.5, 0.97, AMOUNT / 2), 0.98, 0.99, 0.995, 0.998)


class Point(NamedTuple):
    share: float  # of the parameters, that have gone
    validation: float  # accuracy
    test: float


class Classifier(nn.Module):
    def __init__(self, *convs):
        super().__init__()
        self.convs = nn.ModuleList(convs)

    def forward(self, words, edge_index):
        # Only 1.3% of the features are not 0, so they stay sparse, even through dropout.
        values = functional.dropout(words.values(), DROPOUT, self.training)
        x = torch.sparse_coo_tensor(words.indices(), values, words.shape, is_coalesced=True, check_invariants=False)
        for conv in self.convs[:-1]:
            x = functional.dropout(conv(x, edge_index).relu(), DROPOUT, self.training)
        return self.convs[-1](x, edge_index)


def gcn(features, classes):
    return Classifier(*(geometric.GCNConv(*ends, cached=True) for ends in ((features, 32), (32, 32), (32, classes))))


def gat(features, classes):
    conv = partial(geometric.GATConv, heads=4)
    return Classifier(conv(features, 16), conv(64, 16), conv(64, classes, concat=False))


class Cora:
    def __init__(self, path):
        with np.load(path) as file:
            self.arrays = {name: torch.tensor(file[name].astype(np.int64)) for name in file}
        words = functional.normalize(self.arrays["features"].float(), p=1)
        self.inputs, self.labels = (words.to_sparse(), self.arrays["edge_index"]), self.arrays["labels"]

    def loss(self, model):
        nodes = self.arrays["train"]
        return functional.cross_entropy(model(*self.inputs)[nodes], self.labels[nodes])

    @torch.no_grad()
    def accuracy(self, model, split="validation"):
        is_right = model.eval()(*self.inputs).argmax(1) == self.labels
        return float(is_right[self.arrays[split]].double().mean())

    def train(self, model, epochs=TUNING_EPOCHS):
        """Keeps the epoch that does best on the validation nodes."""
        optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        best = self.accuracy(model), copy.deepcopy(model.state_dict())
        for _ in range(epochs):
            optimiser.zero_grad()
            self.loss(model.train()).backward()
            optimiser.step()
            if (accuracy := self.accuracy(model)) >= best[0]:
                best = accuracy, copy.deepcopy(model.state_dict())
        model.load_state_dict(best[1])

    def point(self, model, share):
        return Point(share, self.accuracy(model), self.accuracy(model, "test"))


def structured(cora, model, scan_floor):
    """Goes on past the floor, to the narrowest model."""
    callbacks = {"evaluate": cora.accuracy, "fine_tune": cora.train, "loss": cora.loss}
    rounds = prune_gnn(model, cora.inputs, **callbacks, floor=0, scan_floor=scan_floor, amount=AMOUNT).rounds
    return [cora.point(each.model, 1 - each.parameters / rounds[0].parameters) for each in rounds]


def unstructured(cora, model):
    """Zeroes single weights, ranked over all layers. No tensor shrinks, so this is only a yardstick."""
    model, points = copy.deepcopy(model), [cora.point(model, 0)]
    weights, total = {(name, 0): layer.weight for name, layer in linears(model).items()}, count_parameters(model)
    for weight in weights.values():
        weight.register_hook(lambda gradient, weight=weight: gradient * (weight != 0))  # so a 0 stays 0
    for share in UNSTRUCTURED_SHARES:
        scores = score_linears(model, cora.loss)
        ranked = torch.cat([torch.tensor(scores[key]).where(each != 0, -1).flatten() for key, each in weights.items()])
        values = parameters_to_vector(weights.values()).detach()
        values[ranked.argsort(stable=True)[: math.ceil(share * total)]] = 0
        vector_to_parameters(values, weights.values())
        cora.train(model)
        points.append(cora.point(model, sum(int((each == 0).sum()) for each in weights.values()) / total))
    return points


METHODS = {
    "structured": partial(structured, scan_floor=None),
    "sensitivity": partial(structured, scan_floor=FLOOR),
    "unstructured": unstructured,
}


def run(cora, build, seed):
    """By method, the points of its curve."""
    torch.manual_seed(seed)
    model = build(cora.inputs[0].shape[1], int(cora.labels.max()) + 1)
    cora.train(model, EPOCHS)
    return {name: method(cora, model) for name, method in METHODS.items()}


def last_above_the_floor(curve):
    """The round that prune_gnn's floor would keep: it is chosen on the validation nodes."""
    return [curve[0], *takewhile(lambda point: point.validation >= FLOOR, curve[1:])][-1]


def report(name, runs):
    def row(label, measure, style=".3f"):
        columns = [[measure([Point(*point) for point in each[method]]) for each in runs] for method in METHODS]
        cells = [
            "" if None in values else f"{np.mean(values):{style}} ± {np.std(values, ddof=1):{style}}"
            for values in columns
        ]
        print(f"| {label} | {' | '.join(cells)} |")

    def accuracy_at(share, curve):
        return next((point.test for point in curve if point.share >= share), None)

    print(f"\n{name}: test accuracy, mean and standard deviation over {len(runs)} seeds\n")
    print(f"| pruned, at least | {' | '.join(METHODS)} |\n|{' --- |' * (1 + len(METHODS))}")
    for share in SHARES:
        row(f"{share:.0%}", partial(accuracy_at, share))
    row(f"pruned before validation falls below {FLOOR}", lambda curve: last_above_the_floor(curve).share, ".1%")
    row("test accuracy there", lambda curve: last_above_the_floor(curve).test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="", help="the folder that holds cora/cora.npz")
    parser.add_argument("--seeds", type=int, choices=range(2, 101), metavar="N", default=5)
    parser.add_argument("--work", type=Path, help="a folder that keeps each seed's curves, so that a run can resume")
    options = parser.parse_args()
    path = Path(options.data) / "cora" / "cora.npz"
    if not path.exists():
        print("\npruning on Cora: not run, since TRACKD_DATA has no cora/cora.npz")
        return
    torch.set_num_threads(1)
    cora = Cora(path)
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for build in (gcn, gat):
            files = {seed: work / f"{build.__name__}-{seed}.json" for seed in range(1, options.seeds + 1)}
            for seed, file in files.items():
                if not file.exists():
                    file.write_text(json.dumps(run(cora, build, seed)))
            report(build.__name__.upper(), [json.loads(file.read_text()) for file in files.values()])


if __name__ == "__main__":
    main()
