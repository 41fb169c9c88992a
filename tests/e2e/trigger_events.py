"""Simulated Belle II events, and what a trigger makes of them."""

import json
import shutil

import numpy as np
from safetensors.numpy import load_file

from daemon_process import DEFAULT_MODELS
from trackctl_process import DETECTORS, beside, read_csv, trackctl

MODEL = "belle2_trigger"
FIRST_COLLISION = 1 << 52  # the bits of a particle's id that number its collision
FINDABLE_PT, FINDABLE_HITS = 0.1, 4


def simulate_belle2(folder, count, seed, *options, particles=None):
    """The hits files. `particles` replaces the mean number that a collision makes."""
    detector = json.loads((DETECTORS / "belle2.json").read_text())
    detector["collisions"]["particles"] = particles or detector["collisions"]["particles"]
    folder.mkdir(parents=True)
    (folder / "belle2.json").write_text(json.dumps(detector))
    trackctl("simulate", "--detector", folder / "belle2.json", "-n", count, "--seed", seed, "-o", folder, *options)
    return sorted(folder.glob("*-hits.csv"))


def copy_trigger(models, network=(), **changes):
    """Returns `models`. A change to a section is merged into it; `network` has changes to the network."""
    folder = shutil.copytree(DEFAULT_MODELS / MODEL, models / MODEL)
    changes["detector"] = str(DETECTORS / "belle2.json")
    for path, own in ((folder / "model.json", changes), (folder / "network" / "model.json", dict(network))):
        settings = json.loads(path.read_text())
        for key, value in own.items():
            settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
        path.write_text(json.dumps(settings))
    return models


def in_fixed_point(models, word_bits, integer_bits):
    fixed_point = {"word_bits": word_bits, "integer_bits": integer_bits}
    return copy_trigger(models, {"precision": "fixed", "fixed_point": fixed_point})


def export_graphs(models, files, folder):
    trackctl("graph", MODEL, *files, "--models", models, "-o", folder)
    return [load_file(path) for path in sorted(folder.iterdir())]


def graph_scores(models, files, folder):
    """The scores and the labels of all the events' edges."""
    graphs = export_graphs(models, files, folder)
    return (np.concatenate([graph[name] for graph in graphs]) for name in ("scores", "edge_labels"))


def run_trigger(models, files, model=MODEL):
    """For each of several events, its rows of the result."""
    result = files[0].with_name("result.csv")
    trackctl("run", model, *files, "--local", "--device=cpu", "--threads=1", f"--models={models}", "-o", result)
    columns = ("track_id", "hit_id", "accept", "prompt_tracks", "event")
    rows = np.genfromtxt(result, delimiter=",", names=True, usecols=columns, dtype="i8,i8,i8,i8,U20", ndmin=1)
    return np.split(rows, np.flatnonzero(rows["event"][1:] != rows["event"][:-1]) + 1)


def prompt_tracks(results):
    return np.array([rows["prompt_tracks"][0] for rows in results])


def findable(hits_file):
    """The ids of the collision's particles that a trigger could find."""
    particles = read_csv(beside(hits_file, "particles"))
    is_primary = (particles["particle_id"] // FIRST_COLLISION == 1) & (np.hypot(particles["vx"], particles["vy"]) < 1)
    is_hard = np.hypot(particles["px"], particles["py"]) > FINDABLE_PT
    return set(particles["particle_id"][is_primary & is_hard & (particles["nhits"] >= FINDABLE_HITS)].tolist())


def track_figures(files, results):
    """The efficiency for findable particles, and the share of fakes. A track is the particle's that has most of it."""
    wanted = found = tracks = fakes = 0
    for path, rows in zip(files, results, strict=True):
        truth, owners = read_csv(beside(path, "truth"))["particle_id"], []
        for track in set(rows["track_id"]) - {-1}:
            ids, counts = np.unique(truth[rows["hit_id"][rows["track_id"] == track] - 1], return_counts=True)
            owners.append(int(ids[counts.argmax()]) if 2 * counts.max() > counts.sum() else 0)
        targets = findable(path)
        wanted, found = wanted + len(targets), found + len(targets & set(owners))
        tracks, fakes = tracks + len(owners), fakes + owners.count(0)
    return found / wanted, fakes / tracks
