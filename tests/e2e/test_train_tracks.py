"""trackd-model train-tracks, from a detector's folder to tracks over its pixels and strips."""

import json

import numpy as np
import pytest

import trackd
from extras import skip_without
from trackctl_process import DETECTORS, beside, simulate
from trackd.training.cli import main
from trackd.training.tracks.samples import STOPPING, Simulation, simulated_event
from trackd.training.tracks.tracker import read_tracker
from trackd.training.tracks.zones import middle_zones, target_paths

SMALL = ("--latent=8", "--hidden=16", "--iterations=1", "--threads=1", "--device=cpu", "--learning-rate=0.02")
RADII = {1: [35, 70, 120], 2: [250, 400, 600]}  # by volume: pixels, then strips
needs_torch = skip_without("torch")


def barrel(volume_id, **keys):
    layers = [{"layer_id": i, "r": [r - 1, r + 1]} for i, r in enumerate(RADII[volume_id])]
    return {"volume_id": volume_id, "shape": "barrel", "z": [-900, 900], "overlap": 0.2, "layers": layers, **keys}


@pytest.fixture
def measured(tmp_path):
    """A small detector with a reversed field and a beam that is off its axis."""
    volumes = [barrel(1), barrel(2, sensor="strip", resolution=[0.04, 1.5], material=0.05)]
    collisions = {"max_eta": 1, "pileup": 30}
    settings = {"field": [[0, -3]], "beam_spot": [1.5, -1, 10], "collisions": collisions, "volumes": volumes}
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "detector.json").write_text(json.dumps({"format": 1, **settings}))
    return tmp_path / "mine"


def train(*arguments):
    return main(["train-tracks", *map(str, arguments), *SMALL, "--simulated=1"])


@needs_torch
@pytest.mark.slow
def test_the_model_finds_whole_tracks_above_the_goals_pt(measured, tmp_path, capsys):
    detector = measured / "detector.json"
    given = simulate(tmp_path / "events", "-n2", "--pileup=60", "--seed=5", f"--detector={detector}")
    beside(given[1], "truth").unlink()
    beside(given[1], "particles").unlink()
    assert train(measured, *given, "--steps=60", "--min-pt=0.7") == 0
    printed = capsys.readouterr()
    assert "2 events, of which 1 have truth" in printed.err and "given events, trained on" in printed.out
    assert [path.name for path in (measured / "models").iterdir()] == ["gnn_tracks"]

    model = trackd.load(measured / "models" / "gnn_tracks", "cpu", 1)
    events = [trackd.simulate(detector, pileup=60, seed=9, number=number) for number in range(3)]
    results = [model.run(event) for event in events]
    figures = trackd.score(events, results, detector=detector, pt=0.7)
    assert figures["targets"] > 500 and figures["efficiency"] > 0.97 and figures["completeness"] > 0.95
    assert figures["fake"] < 0.02 and figures["duplicate"] < 0.02
    event, particles = events[0], events[0].particles
    is_target = (np.hypot(particles["px"], particles["py"]) > 1) & (np.hypot(particles["vx"], particles["vy"]) < 3)
    is_wanted = np.isin(event["particle_id"], particles["particle_id"][is_target]) & (event["volume_id"] == 2)
    # One strip hit in six is its track's second on that layer.
    assert np.isin(np.flatnonzero(is_wanted), results[0]["track_hits"]).mean() > 0.9

    assert train(measured) == 1
    assert "--force replaces it" in capsys.readouterr().err


@needs_torch
@pytest.mark.slow
def test_what_cannot_be_trained_on_is_refused_before_training(measured, tmp_path, capsys):
    (foreign,) = simulate(tmp_path / "events", "--pileup=1")
    assert train(measured, foreign) == 1
    assert foreign.name in capsys.readouterr().err
    settings = json.loads((measured / "detector.json").read_text())
    settings["volumes"] = [{**barrel(1), "layers": barrel(1)["layers"][:2]}]
    (measured / "detector.json").write_text(json.dumps(settings))
    assert train(measured) == 1
    assert "crosses three layers" in capsys.readouterr().err
    assert not list((measured / "models").iterdir())


def test_a_folder_with_no_detector_is_refused(tmp_path, capsys):
    assert train(tmp_path) == 1
    assert "has no detector.json" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_zones_join_neighbours_and_pass_one_hole_outwards(measured):
    tracker = read_tracker(measured / "detector.json", {"max_eta": 1})
    layers = [[layer.volume_id, layer.layer_id] for layer in tracker.layers]
    steps = {
        (layers.index(zone["layer"]), layers.index(partner) - layers.index(zone["layer"]))
        for zone in middle_zones(tracker, target_paths(tracker, 1))
        for partner in zone["inner"] + zone["outer"]
    }
    assert steps == {(middle, step) for middle in range(1, 5) for step in (-1, 1, 2)} - {(4, 2)}


@pytest.mark.parametrize("pileup", [10, 80])
def test_simulated_events_are_as_crowded_as_the_given_ones(pileup):
    tracker = read_tracker(DETECTORS / "odd.json", {})
    given = [trackd.simulate("odd", pileup=pileup, seed=7)]
    assert Simulation(tracker, given, 1).usual_hits == pytest.approx(len(given[0]["x"]), rel=0.1)


def test_particles_stop_early_and_noise_stays():
    tracker = read_tracker(DETECTORS / "odd.json", {})
    whole, cut = tracker.simulate(pileup=20, number=3), simulated_event(tracker, 20, 1, 3)
    is_lost, r, owner = ~np.isin(whole["hit_id"], cut["hit_id"]), np.hypot(whole["x"], whole["y"]), whole["particle_id"]
    assert STOPPING < is_lost.mean() < 10 * STOPPING and owner[is_lost].all()
    assert not any((~is_lost & (owner == owner[row]) & (r > r[row])).any() for row in np.flatnonzero(is_lost)[::10])
