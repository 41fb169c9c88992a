"""trackctl simulate, and how its events compare with real ones."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from trackctl_process import DETECTORS, beside, data_folder, evaluate, read_csv, simulate, trackctl


@pytest.fixture(scope="module")
def full_event(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("full"))[0]


@pytest.fixture
def no_seeds(tmp_path):
    (tmp_path / "none.csv").write_text("inner,middle,outer\n")
    return tmp_path / "none.csv"


def test_files_agree_with_each_other(tmp_path):
    (path,) = simulate(tmp_path / "a" / "b", "--pileup=10", "--gzip", "--first=7")
    assert path.name == "event000000007-hits.csv.gz"
    hits, truth, particles = (read_csv(beside(path, kind)) for kind in ("hits", "truth", "particles"))
    assert hits.dtype.names == ("hit_id", "x", "y", "z", "volume_id", "layer_id", "module_id")
    assert np.array_equal(hits["hit_id"], truth["hit_id"])
    assert 0 < np.abs(hits["z"] - truth["tz"])[hits["volume_id"] == 8].max() < 0.1
    assert truth["weight"].sum() == pytest.approx(1, abs=1e-4)
    counts = Counter(truth["particle_id"].tolist())
    assert [counts.pop(particle, 0) for particle in particles["particle_id"].tolist()] == list(particles["nhits"])
    assert list(counts) == [0]


def test_an_event_depends_on_its_seed_and_number_alone(tmp_path):
    def events(name, *arguments):
        return [path.read_bytes() for path in simulate(tmp_path / name, "--pileup=2", *arguments, detector="odd")]

    first, second = events("both", "-n2")
    assert first != second
    assert events("second", "--first=1") == [second]
    assert events("other", "--seed=2") != [first]


def test_existing_files_are_replaced_only_by_force(tmp_path):
    precious = tmp_path / "event000000001-truth.csv"
    precious.write_text("mine")
    arguments = ("simulate", "--detector", DETECTORS / "odd.json", "--pileup=1", "-n2", "-o", tmp_path)
    assert "--force" in trackctl(*arguments, status=1).stderr
    assert list(tmp_path.iterdir()) == [precious]
    trackctl(*arguments, "--force")
    assert precious.read_text().startswith("hit_id,particle_id,")


@pytest.mark.parametrize("detector", ["itk", "odd"])
def test_targets_follow_a_displaced_beam(tmp_path, detector, no_seeds):
    beam = "--beam-spot=2,-1.5,10"
    (hits,) = simulate(tmp_path, "--pileup=10", beam, "--without=noise,secondaries", detector=detector)
    particles = read_csv(beside(hits, "particles"))
    assert np.allclose(particles["vx"], 2, atol=0.1)
    assert np.all(read_csv(beside(hits, "truth"))["particle_id"] != 0)
    hard = np.count_nonzero(np.hypot(particles["px"], particles["py"]) > 1)
    score = evaluate("seeds", hits, no_seeds, beam)
    assert 0.85 * hard < score["targets"] <= hard
    assert evaluate("seeds", hits, no_seeds, beam, "--detector", DETECTORS / f"{detector}.json") == score
    assert evaluate("seeds", hits, no_seeds) == score
    assert evaluate("seeds", hits, no_seeds, "--beam-spot=0,0,0")["targets"] == 0


def test_hits_per_layer_are_within_20_percent_of_real_events(full_event):
    with (data_folder("trackml") / "layers.csv").open() as file:
        real = {
            (int(row["volume_id"]), int(row["layer_id"])): float(row["hits_per_event"]) for row in csv.DictReader(file)
        }
    hits = read_csv(full_event)
    assert Counter(hits[["volume_id", "layer_id"]].tolist()) == pytest.approx(real, rel=0.2)


def test_targets_are_as_many_as_in_real_events(full_event, no_seeds):
    real = [
        evaluate("seeds", hits, no_seeds)["targets"]
        for hits in sorted(data_folder("trackml/pixel").glob("*-hits.csv.gz"))
    ]
    assert real == [1170, 1221]
    assert evaluate("seeds", full_event, no_seeds)["targets"] == pytest.approx(np.mean(real), rel=0.15)


def kinks(path, volume_id):
    """For primaries above 1 GeV: |change of polar angle| x momentum at pixel layers, in mrad GeV."""
    hits, truth, particles = (read_csv(beside(path, kind)) for kind in ("hits", "truth", "particles"))
    assert np.array_equal(hits["hit_id"], truth["hit_id"])
    found = []
    for particle in particles[np.hypot(particles["vx"], particles["vy"]) < 1]:
        pt = np.hypot(particle["px"], particle["py"])
        if pt < 1:
            continue
        own = hits[(truth["particle_id"] == particle["particle_id"]) & (hits["volume_id"] == volume_id)]
        own = own[np.unique(own["layer_id"], return_index=True)[1]]
        diameter = 2 * pt / 0.6e-3
        arcs = diameter * np.arcsin(np.hypot(np.diff(own["x"]), np.diff(own["y"])) / diameter)
        found += list(np.abs(np.diff(np.arctan2(arcs, np.diff(own["z"])))) * np.hypot(pt, particle["pz"]) * 1e3)
    return np.quantile(found, [0.68, 0.95])


@pytest.mark.parametrize("volume_id", [8, 9], ids=["barrel", "discs"])
@pytest.mark.slow
def test_tracks_kink_like_real_ones(full_event, volume_id):
    real = kinks(data_folder("trackml/pixel") / "event000021000-hits.csv.gz", volume_id)
    assert kinks(full_event, volume_id) == pytest.approx(real, rel=0.4)


def test_real_hits_fit_the_shipped_detectors(tmp_path):
    files = {
        "trackml": sorted(data_folder("trackml").glob("*/*-hits.csv.gz")),
        "odd": [*data_folder("acts/odd").glob("*-spacepoint.csv"), *data_folder("odd").glob("*-hits.csv.gz")],
    }
    for name, volume_id in (("trackml", 8), ("odd", 17)):
        model = {"format": 1, "kind": "seeds", "detector": str(DETECTORS / f"{name}.json")}
        model["middle_layers"] = [{"volume_id": volume_id, "layer_ids": [2]}]  # nothing lies inside: no work
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.json").write_text(json.dumps(model))
        done = trackctl("run", name, *files[name], "--local", "--device=cpu", "--models", tmp_path, "-o", "/dev/null")
        assert f"{len(files[name])} of {len(files[name])} events" in done.stderr
