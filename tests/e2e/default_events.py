"""Events of any size for each default model."""

import json
import math

import numpy as np

from daemon_process import BUILT_MODELS
from small_events import payload
from trackctl_process import beside, read_csv, simulate, trackctl

NAMES = sorted(path.parent.name for path in BUILT_MODELS.glob("*/model.json"))
HIT_COLUMNS = {"x": "f4", "y": "f4", "z": "f4", "volume_id": "i4", "layer_id": "i4"}
USUAL_PILEUP, USUAL_BYTES, USUAL_NODES, EDGES_PER_NODE = 200, 5_600_000, 33_600, 3
TRACKS_PER_VERTEX = 14
CMS_PILEUP = 50


def settings_of(model):
    return json.loads((BUILT_MODELS / model / "model.json").read_text())


def serve_only(model, folder):
    folder.mkdir(exist_ok=True)
    if not (folder / model).exists():
        (folder / model).symlink_to(BUILT_MODELS / model)
    return folder


def simulated_hits(detector, pileup, seed, folder):
    (path,) = simulate(
        folder / f"{detector}-{pileup}-{seed}", f"--pileup={pileup}", f"--seed={seed}", "--force", detector=detector
    )
    table = read_csv(path)
    return {name: table[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()}


def simulated_cells(detector, pileup, seed, folder):
    options = (f"--pileup={math.ceil(pileup)}", f"--seed={seed}", "--cells", "--force")
    (path,) = simulate(folder / f"{detector}-{pileup}-{seed}", *options, detector=detector)
    table = read_csv(beside(path, "cells"))
    cells = {name: table[name].astype("i4") for name in ("volume_id", "layer_id", "module_id")}
    cells |= {"row": table["ch0"].astype("i4"), "column": table["ch1"].astype("i4")}
    cells["charge"] = table["value"].astype("f4")
    return cells if pileup else {name: column[:0] for name, column in cells.items()}


def overlaid_hits(detector, count, seed, folder):
    """`count` events of one collision, each with its own background."""
    events = [simulated_hits(detector, 1, 1000 * seed + index, folder) for index in range(count)]
    return {
        name: np.concatenate([np.empty(0, dtype), *(event[name] for event in events)])
        for name, dtype in HIT_COLUMNS.items()
    }


def random_graph(features, nodes, seed):
    random = np.random.default_rng(seed)
    # As in a real graph, edges are in order and join hits that are near in phi.
    source = np.sort(random.integers(0, max(nodes, 1), nodes * EDGES_PER_NODE))
    target = (source + random.integers(0, nodes // 100 + 1, len(source))) % max(nodes, 1)
    scales = np.array([feature["scale"] for feature in features])
    return {
        "node_features": (random.uniform(0.2, 1, (nodes, len(scales))) * scales).astype("f4"),
        "edge_index": np.stack([source, target]),
    }


def tracks_from(z, errors, pt):
    """Tracks at right angles to the beam."""
    params, cov = np.zeros((len(z), 5), "f4"), np.zeros((len(z), 15), "f4")
    params[:, 1], params[:, 3], params[:, 4], cov[:, 5] = z, np.pi / 2, 1 / np.asarray(pt), np.square(errors)
    return {"track_params": params, "track_cov": cov}


def random_tracks(count, seed):
    random = np.random.default_rng(seed)
    vertices = random.normal(0, 55, math.ceil(count / TRACKS_PER_VERTEX)).repeat(TRACKS_PER_VERTEX)[:count]
    errors = random.uniform(0.03, 0.4, count)
    return tracks_from(random.normal(vertices, errors), errors, 0.6 + random.exponential(0.6, count))


def simulated_energies(pileup, seed, folder):
    calorimeter, folder = BUILT_MODELS.parent / "calorimeters" / "atlas.json", folder / f"atlas-{pileup}-{seed}"
    trackctl("simulate", "--calorimeter", calorimeter, f"--pileup={pileup}", f"--seed={seed}", "--force", "-o", folder)
    return {"energy": read_csv(folder / "event000000000-energies.csv")["energy"].astype("f4")}


def simulated_points(pileup, seed, folder):
    folder = folder / f"points-{pileup}-{seed}"
    trackctl("simulate", "--points", f"--pileup={max(pileup, 1)}", f"--seed={seed}", "--force", "-o", folder)
    table = read_csv(folder / "event000000000-points.csv")[: None if pileup else 0]
    return {name: table[name].astype("i4" if name == "layer" else "f4") for name in ("x", "y", "weight", "layer")}


def event_for(model, size, seed, folder):
    """`size` is a fraction of the usual event."""
    settings = settings_of(model)
    if settings["kind"] == "echo":
        return payload(round(USUAL_BYTES * size), seed)
    if settings["kind"] == "edge_scores":
        return random_graph(settings["node_features"], round(USUAL_NODES * size), seed)
    if settings["kind"] == "vertices":
        return random_tracks(math.ceil(USUAL_PILEUP * size) * TRACKS_PER_VERTEX, seed)
    if settings["kind"] == "topo_clusters":  # its events cannot be larger, only quieter
        return simulated_energies(math.ceil(USUAL_PILEUP * min(size, 1)), seed, folder)
    if settings["kind"] == "clue_clusters":
        return simulated_points(math.ceil(USUAL_PILEUP * size), seed, folder)
    detector = settings["detector"].split("/")[-1].removesuffix(".json")
    if detector == "cms":
        return simulated_cells(detector, CMS_PILEUP * size, seed, folder)
    if detector == "belle2":
        return overlaid_hits(detector, math.ceil(size), seed, folder)
    pileup = USUAL_PILEUP * size
    hits = simulated_hits(detector, math.ceil(pileup), seed, folder)
    if pileup >= 1:
        return hits
    in_wedge = np.abs(np.arctan2(hits["y"], hits["x"])) < np.pi * pileup
    return {name: column[in_wedge] for name, column in hits.items()}
