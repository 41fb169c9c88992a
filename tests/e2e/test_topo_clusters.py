"""Calorimeter clustering through the daemon and trackctl: the default model, and small calorimeters."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from daemon_process import BUILT_MODELS, SOURCE, FailedToStart, Refused
from small_events import assert_identical
from trackctl_process import read_csv, trackctl

ATLAS = SOURCE / "deploy" / "calorimeters" / "atlas.json"
FINE = [
    {"max_eta": 0.5, "eta_cells": 10, "phi_cells": 8, "noise": 0.05},
    {"max_eta": 1, "eta_cells": 3, "phi_cells": 6, "noise": 0.1},
]
COARSE = [{"max_eta": 1.5, "eta_cells": 6, "phi_cells": 16, "noise": 0.1}]
SHOWERS = {"photon_share": 0.5, "hadron_share": 0.5, "photon_width": 0.05, "hadron_width": 0.1}
SMALL = {"format": 1, "layers": [SHOWERS | {"regions": FINE}, SHOWERS | {"regions": COARSE}]}
SMALL_CELLS = 2 * (80 + 18 + 96)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A folder with the calorimeter's file, its model and two events."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "small.json").write_text(json.dumps(SMALL))
    common = ("simulate", "--calorimeter", folder / "small.json", "-o", folder)
    trackctl(*common, "--geometry")
    trackctl(*common, "--events=2", "--pileup=1")
    return folder


@pytest.fixture(scope="module")
def daemon(start_module_daemon, small):
    (small / "atlas").symlink_to(BUILT_MODELS / "topo_clusters")
    return start_module_daemon(models=small, threads=3)


def run(daemon, *arguments, **options):
    return trackctl("run", "topo_clusters", "--server", daemon.url, *arguments, **options)


def test_the_default_model_finds_the_showers_of_a_usual_event(daemon, tmp_path):
    trackctl("simulate", "--calorimeter", ATLAS, "-o", tmp_path)
    event = {"energy": read_csv(tmp_path / "event000000000-energies.csv")["energy"].astype("f4")}
    outputs = daemon.infer("atlas", event).outputs
    labels = outputs["cell_cluster"]
    assert 186_000 < len(labels) < 188_000 and 1100 < len(outputs["cluster_et"]) < 1350
    sums = np.bincount(labels[labels >= 0], event["energy"][labels >= 0])
    assert outputs["cluster_energy"] == pytest.approx(sums, rel=1e-6) and sums.min() < 0
    for _ in range(5):  # its threads race differently each time
        assert_identical(daemon.infer("atlas", event).outputs, outputs)


def test_neighbours_touch_in_a_layer_or_overlap_in_the_next(small):
    cells = read_csv(small / "topo_clusters" / "cells.csv")
    regions = [FINE[1], FINE[0], FINE[0], FINE[1], COARSE[0], COARSE[0]]
    counts = [region["eta_cells"] * region["phi_cells"] for region in regions]
    layer, height = np.repeat([0, 0, 0, 0, 1, 1], counts), np.repeat([0.5 / 3, 0.05, 0.05, 0.5 / 3, 0.25, 0.25], counts)
    width = np.repeat([2 * np.pi / region["phi_cells"] for region in regions], counts)
    eta_gap = np.abs(cells["eta"][:, None] - cells["eta"]) - (height[:, None] + height) / 2
    phi_gap = (
        np.abs((cells["phi"][:, None] - cells["phi"] + np.pi) % (2 * np.pi) - np.pi) - (width[:, None] + width) / 2
    )
    near = np.maximum(eta_gap, phi_gap) < np.where(layer[:, None] == layer, 1e-4, -1e-4)
    pairs = read_csv(small / "topo_clusters" / "neighbours.csv")
    assert sorted(pairs.tolist()) == [tuple(pair) for pair in np.argwhere(np.triu(near, 1)).tolist()]


def test_noise_has_the_width_in_the_geometry_and_can_be_left_out(small, tmp_path):
    common = ("simulate", "--calorimeter", small / "small.json", "--pileup=1", "-o", tmp_path)
    trackctl(*common, "--without=noise")
    showers, noisy = (read_csv(folder / "event000000000-energies.csv")["energy"] for folder in (tmp_path, small))
    assert showers.min() == 0 and showers.sum() > 1
    assert np.std((noisy - showers) / read_csv(small / "topo_clusters" / "cells.csv")["noise"]) == pytest.approx(
        1, abs=0.12
    )
    assert "--force" in trackctl(*common, status=1).stderr
    assert "--force" in trackctl(*common[:3], "--geometry", "-o", small, status=1).stderr


def test_results_are_the_same_here_and_on_a_server_and_can_be_drawn(daemon, small, tmp_path):
    events, result = sorted(small.glob("*-energies.csv")), tmp_path / "clusters.csv"
    run(daemon, *events, "-o", result)
    local = trackctl("run", "topo_clusters", "--local", "--device=cpu", "--models", small, *events)
    assert local.stdout == result.read_text()
    rows = [row for row in csv.DictReader(local.stdout.splitlines()) if row["event"] == "event000000001"]
    count = sum(bool(row["cluster_et"]) for row in rows)
    assert len(rows) == SMALL_CELLS and count == max(int(row["cell_cluster"]) for row in rows) + 1 > 0
    assert "several events" in trackctl("plot", "clusters", result, "-o", tmp_path / "a.svg", status=1).stderr
    assert "holds energies" in run(daemon, events[0], "-o", events[1], status=1).stderr
    (tmp_path / "event.safetensors").touch()
    assert "holds tensors" in run(daemon, events[0], "-o", tmp_path / "event.safetensors", status=1).stderr
    if not shutil.which("gnuplot"):
        pytest.skip("gnuplot is not installed")
    trackctl("plot", "clusters", events[1], result, "-o", tmp_path / "a.svg")
    assert f"event000000001: {count} clusters" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())


def test_load_takes_files_or_simulates_its_own(daemon, small):
    common = ("load", "topo_clusters", "--server", daemon.url, "--count=6")
    trackctl(*common, *small.glob("*-energies.csv"))
    trackctl(*common, "--detector", small / "small.json", "--pileup=2")


def test_an_event_needs_every_cell_in_order(daemon, tmp_path):
    with pytest.raises(Refused, match=rf"'energy' has shape \[0\], but must be \[{SMALL_CELLS}\]"):
        daemon.infer("topo_clusters", {"energy": np.zeros(0, "f4")})
    (tmp_path / "event.csv").write_text("cell_id,energy\n0,1\n2,1\n")
    assert "line 3: every cell needs a row" in run(daemon, tmp_path / "event.csv", status=1).stderr


def test_a_cluster_that_overflows_is_refused(daemon):
    with pytest.raises(Refused, match="a cluster's sum does not fit in FP32") as refused:
        daemon.infer("topo_clusters", {"energy": np.full(SMALL_CELLS, 3e38, "f4")})
    assert refused.value.status == 400


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("simulate", "--calorimeter", ATLAS, "--geometry", "--gzip"), "writes no events"),
        (("simulate", "--calorimeter", ATLAS, "--without=noise,smearing"), "only noise"),
        (("plot", "clusters", "clusters.csv", "--truth"), "not for clusters"),
        (("plot", "clusters", "clusters.csv", "--beam-spot=0,0,1"), "not for clusters"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, arguments, words):
    assert words in trackctl(*arguments, "-o", tmp_path / "a.svg", status=2).stderr


@pytest.mark.parametrize(
    ("cell", "pair", "thresholds", "words"),
    [
        ("2,0,0,1", "0,1", [4, 2, 0], "cells.csv: line 3: 'cell_id'"),
        ("1,0,0,0", "0,1", [4, 2, 0], "line 3: 'noise'"),
        ("1,0,90,1", "0,1", [4, 2, 0], "line 3: 'phi' must be in radians"),
        ("1,0,0,1", "0,2", [4, 2, 0], "pairs.csv: line 2: a pair must be two different cells, from 0 to 1"),
        ("1,0,0,1", "-1,1", [4, 2, 0], "a pair must be"),
        ("1,0,0,1", "0,1", [2, 4, 0], "must not rise"),
    ],
)
def test_a_bad_geometry_is_named(start_daemon, tmp_path, cell, pair, thresholds, words):
    folder = tmp_path / "bad"
    folder.mkdir()
    (folder / "cells.csv").write_text(f"cell_id,eta,phi,noise\n0,0,0,1\n{cell}\n")
    (folder / "pairs.csv").write_text(f"cell_a,cell_b\n{pair}\n")
    files = {"cells": "cells.csv", "neighbours": "pairs.csv", "thresholds": thresholds}
    (folder / "model.json").write_text(json.dumps({"format": 1, "kind": "topo_clusters", **files}))
    with pytest.raises(FailedToStart, match=words):
        start_daemon(models=tmp_path)
