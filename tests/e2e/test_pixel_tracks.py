"""pixel_tracks through the daemon: real events, the CMS detector from its cells, and what it refuses."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart, Refused
from default_events import event_for, settings_of
from test_ftf_tracks import columns, helix, tracks
from trackctl_process import DETECTORS, LOCAL, beside, data_folder, evaluate, read_csv, served_score, simulate, trackctl

PAIR = {"inner": [8, 2], "outer": [8, 4]}


def assert_unit_pulls(figures):
    assert len(figures["pulls"]) == 5
    assert all(0.8 <= pull["width"] <= 1.3 for pull in figures["pulls"].values()), figures["pulls"]


def default_settings():
    settings = settings_of("pixel_tracks")
    return settings | {"detector": str(DEFAULT_MODELS / "pixel_tracks" / settings["detector"])}


def write_model(folder, settings):
    (folder / "own").mkdir(exist_ok=True)
    (folder / "own" / "model.json").write_text(json.dumps({"format": 1, "kind": "pixel_tracks"} | settings))
    return folder


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["event000001000", "event000021000"])
def test_real_events(daemon, name, tmp_path):
    event = data_folder("trackml/pixel") / f"{name}-hits.csv.gz"
    figures = served_score(daemon, "pixel_tracks", "tracks", event, tmp_path)
    assert figures["efficiency"] >= 0.97 and figures["completeness"] >= 0.99
    assert figures["fake"] <= 0.015 and figures["duplicate"] <= 0.002
    assert_unit_pulls(figures)

    hits, particles = read_csv(event), read_csv(beside(event, "particles"))
    inputs = {
        name: hits[name].astype("f4" if len(name) == 1 else "i4") for name in ("x", "y", "z", "volume_id", "layer_id")
    }
    signal = np.median(particles["vz"][particles["particle_id"] >> np.uint64(52) == 1])
    assert abs(daemon.infer("pixel_tracks", inputs).outputs["vertex_z"][0] - signal) < 0.2


def test_cms_from_cells_to_tracks(daemon, tmp_path):
    (hits,) = simulate(tmp_path, "--cells", "--seed=11", detector="cms")
    volumes = np.loadtxt(tmp_path / "detectors.csv", int, delimiter=",", skiprows=1, usecols=0)
    assert np.bincount(volumes).tolist() == [0, 1184, 336, 336]
    assert 13_000 < len(read_csv(hits)) < 17_000
    for place, result in (("--server", daemon.url), "remote.csv"), (LOCAL, "local.csv"):
        trackctl("run", "pixel_tracks_cms", beside(hits, "cells"), *place, "-o", tmp_path / result)
    assert (tmp_path / "remote.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    figures = evaluate("tracks", hits, tmp_path / "remote.csv")
    assert figures["efficiency"] >= 0.94 and figures["completeness"] >= 0.98
    assert figures["fake"] <= 0.03 and figures["duplicate"] <= 0.005
    assert_unit_pulls(figures)


def test_cms_vertices_are_where_the_collisions_were(daemon, tmp_path):
    found = daemon.infer("pixel_tracks_cms", event_for("pixel_tracks_cms", 0.2, 5, tmp_path)).outputs["vertex_z"]
    particles = read_csv(next(tmp_path.glob("*/*-particles.csv")))
    true = np.unique(particles["vz"][np.hypot(particles["vx"], particles["vy"]) < 1])
    assert len(true) == 10 and len(found) >= 7
    assert np.abs(found[:, None] - true).min(axis=1).max() < 0.3


def test_load_simulates_cells(daemon, tmp_path):
    arguments = ("--server", daemon.url, "--detector", DETECTORS / "cms.json", "--pileup=2", "--duration=0.2")
    trackctl("load", "pixel_tracks_cms", *arguments)
    arguments = ("--server", daemon.url, "--detector", DETECTORS / "trackml.json")
    assert "module_rings" in trackctl("load", "pixel_tracks_cms", *arguments, status=1).stderr


@pytest.mark.heavy
def test_a_detector_needs_no_layer_pairs(start_daemon, tmp_path):
    (event,) = simulate(tmp_path / "events", "--pileup=40", detector="odd")
    daemon = start_daemon(models=write_model(tmp_path / "events", {"detector": str(DETECTORS / "odd.json")}))
    figures = served_score(daemon, "own", "tracks", event, tmp_path)
    assert figures["efficiency"] >= 0.93 and figures["fake"] <= 0.02 and figures["duplicate"] <= 0.01


def test_degenerate_events(daemon):
    one = helix(3.141)[:4]
    assert tracks(daemon, "pixel_tracks", columns(one)) == [[0, 1, 2, 3]]
    assert tracks(daemon, "pixel_tracks", columns(one[:0])) == tracks(daemon, "pixel_tracks", columns(one[:2])) == []
    assert tracks(daemon, "pixel_tracks", columns(one, one)) == [[0, 4, 1, 5, 2, 6, 3, 7]]
    assert tracks(daemon, "pixel_tracks", columns(*[one] * 50)) == [[0, 1, 2, 3]]

    straight = np.array([(r, 0, 0, 8, layer) for r, layer in ((33, 2), (72, 4), (116, 6), (172, 8))])
    outputs = daemon.infer("pixel_tracks", columns(straight)).outputs
    assert outputs["track_params"][0] == pytest.approx([0, 0, 0, np.pi / 2, 0], abs=0.01)
    assert np.isfinite(outputs["track_cov"]).all() and outputs["track_vertex"].tolist() == [-1]


@pytest.mark.parametrize("layer", range(4))
def test_the_order_of_hits_in_one_row_of_a_sensor_does_not_matter(daemon, layer):
    hits = helix(1)[[0, 1, 2, 3, layer]]
    hits[4, 2] += 0.03
    first, second = (daemon.infer("pixel_tracks", columns(rows)).outputs for rows in (hits, hits[::-1]))
    assert len(first["track_hits"]) == 5 and np.array_equal(first["track_hits"], 4 - second["track_hits"])
    assert first["track_params"].tobytes() == second["track_params"].tobytes()


@pytest.mark.parametrize("device", ["cpu:baseline", "emulator", "gpu"])
def test_doublets_that_outgrow_their_pool_lose_no_track(serve, tmp_path):
    crowd = np.repeat(helix(-2)[:2], 400, axis=0)
    crowd[:, 2] += np.random.default_rng(1).uniform(-20, 20, len(crowd))
    daemon = serve(write_model(tmp_path, default_settings()))
    assert tracks(daemon, "own", columns(helix(1)[:4], crowd)) == [[0, 1, 2, 3]]


@pytest.mark.parametrize("copies", [1500, 30_000])
def test_a_crowd_is_refused_in_little_memory(start_daemon, copies, tmp_path):
    daemon = start_daemon(models=write_model(tmp_path, default_settings()))
    crowd = np.repeat(helix(0)[:4], copies, axis=0)
    crowd[:, 2] += np.random.default_rng(1).uniform(-20, 20, len(crowd))
    before = daemon.memory_mib()
    with pytest.raises(Refused, match="max_work") as refusal:
        daemon.infer("own", columns(crowd))
    assert refusal.value.status == 413
    assert daemon.is_sanitized() or daemon.memory_mib("VmHWM") - before < 250


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"layer_pairs": [PAIR | {"outer": [8, 5]}]}, "entry 0: outer: the detector has no layer 5 in volume 8"),
        ({"layer_pairs": [PAIR | {"inner": [8, 2.5]}]}, "no layer 2.5"),
        ({"layer_pairs": [PAIR | {"inner_z": [5, -5]}]}, "from low to high"),
        ({"layer_pairs": [PAIR | {"mirror": True}]}, "already a pair"),
        ({"layer_pairs": [PAIR, {"inner": [8, 4], "outer": [8, 2]}]}, "a loop"),
        ({"layer_pairs": [PAIR]}, "'min_layers' is 3, but no path"),
        ({"doublets": {"phi_bins": 100}}, "power of two"),
        ({"doublets": {"d0_allowance": [0, 0.1]}}, "must not be above the first"),
        ({"connections": {"sigma": 1}}, "connections: unknown key 'sigma'"),
        ({"vertices": {"eps": 1}}, "vertices: unknown key 'eps'"),
        ({"cells": {}}, "'modules' is missing"),
    ],
)
def test_bad_settings_are_named(start_daemon, changes, words, tmp_path):
    with pytest.raises(FailedToStart, match=words):
        start_daemon(models=write_model(tmp_path, default_settings() | changes))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"module_rings": [8] * 33}, "at most 32 rings"),
        ({"module_rings": [0]}, "'module_rings' must be"),
        ({"module_cells": [160.5, 416]}, "whole numbers"),
        ({"module_pitch": [100, 150]}, "longer than the layer"),
    ],
)
def test_bad_modules_are_named(changes, words, tmp_path):
    detector = json.loads((DETECTORS / "cms.json").read_text())
    detector["volumes"][1] |= changes
    (tmp_path / "bad.json").write_text(json.dumps(detector))
    assert words in trackctl("simulate", "--detector", tmp_path / "bad.json", "-o", tmp_path, status=1).stderr
