"""Checkpoints that acorn itself ran, with its scores. They live in $TRACKD_DATA/acorn."""

import os
from pathlib import Path

import numpy as np
import pytest

CASES = ("trained-d32", "atlas-d128", "batchnorm-recurrent", "pruned", "example3", "example3-undirected")
RUNS = [*((case, "fp32") for case in CASES), ("trained-d32", "bf16"), ("trained-d32", "fp16")]


def folder():
    if not os.environ.get("TRACKD_DATA"):
        pytest.skip("TRACKD_DATA is not set")
    return Path(os.environ["TRACKD_DATA"]) / "acorn"


def graph():
    table = np.genfromtxt(folder() / "hits.csv", delimiter=",", names=True)
    r = np.hypot(table["x"], table["y"])
    hits = {"r": r, "phi": np.arctan2(table["y"], table["x"]), "z": table["z"], "eta": np.arcsinh(table["z"] / r)}
    return hits, np.load(folder() / "edges.npy")


def checkpoint(case):
    return folder() / case / "model.ckpt"


def scores(case):
    return np.load(folder() / case / "scores.npy")


def request(settings, hits, edges):
    columns = [hits[name.removeprefix("hit_")] for name in settings["node_features"]]
    return {"node_features": np.stack(columns, axis=1).astype(np.float32), "edge_index": edges}
