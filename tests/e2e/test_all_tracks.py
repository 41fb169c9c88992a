"""The kind all_tracks: its default models, its limits, and planning its passes."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, Refused
from default_events import simulated_hits
from event_tables import load
from small_events import assert_identical
from trackctl_process import (
    DETECTORS,
    LOCAL,
    data_folder,
    evaluate,
    odd_pixels,
    served_score,
    simulate,
    trackctl,
)

BARRELS = [(8, 2, 32.9), (8, 4, 72.5), (8, 6, 116.3), (8, 8, 172.2), (13, 2, 261), (13, 4, 361), (13, 6, 500)]
BARRELS += [(13, 8, 660), (17, 2, 820), (17, 4, 1020)]
SOFT = ("--double-majority", "--primaries", "--min-layers=4", "--pt=0.15,0.5")
DISPLACED = ("--double-majority", "--primaries", "--min-layers=5", "--radius=1,300")
PLAN = json.loads((DEFAULT_MODELS / "all_tracks" / "plan.json").read_text())["settings"]


def helix(pt, d0=0, phi=1, start=0, turn=np.pi, tau=0.1):
    """Rows of x, y, z, volume and layer, wherever a track that loses no energy crosses a barrel beyond `start`."""
    radius = pt / (2 * 0.299792458e-3)
    turns = np.linspace(0, turn, 400_001)
    points = np.exp(1j * phi) * (1j * d0 + radius * (np.sin(turns) + 1j * (1 - np.cos(turns))))
    depths = np.abs(points) - 2 * (turns > np.pi)  # on its way back it meets other modules
    steps = [(at, ids) for *ids, r in BARRELS if r > start for at in np.flatnonzero(np.diff(depths > r))]
    return np.array([(points[at].real, points[at].imag, tau * radius * turns[at], *ids) for at, ids in sorted(steps)])


def columns(*parts):
    x, y, z, volume_id, layer_id = np.vstack(parts).T
    ids = {"volume_id": volume_id.astype("i4"), "layer_id": layer_id.astype("i4")}
    return {"x": x.astype("f4"), "y": y.astype("f4"), "z": z.astype("f4"), **ids}


def tracks(outputs):
    return [hits.tolist() for hits in np.split(outputs["track_hits"], outputs["track_offsets"][1:])[:-1]]


def write_model(folder, **settings):
    folder.mkdir(parents=True)
    usual = {"format": 1, "kind": "all_tracks", "detector": str(DETECTORS / "trackml.json")}
    (folder / "model.json").write_text(json.dumps(usual | settings))
    return folder


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    return simulated_hits("trackml", 20, 1, tmp_path_factory.mktemp("hits"))


@pytest.fixture(scope="module")
def variants(start_module_daemon, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    write_model(models / "detailed", **PLAN | {"fit": PLAN["fit"] | {"details": True}})
    write_model(models / "no_loops", **PLAN, following={"loop_radius": 0})
    write_model(models / "sparing", **PLAN, seeding={"max_work": 1000})
    return start_module_daemon(models=models)


def test_a_hit_is_on_one_track_and_each_track_names_its_pass(variants, hits):
    outputs = variants.infer("detailed", hits).outputs
    passes, params = outputs["track_pass"], outputs["track_params"]
    assert len(np.unique(outputs["track_hits"])) == len(outputs["track_hits"]) > 5000
    assert not outputs["track_shared_hits"].any()
    assert (np.diff(passes) >= 0).all() and set(range(6)) <= set(passes.tolist()) <= set(range(len(PLAN["passes"])))
    pt = np.sin(params[:, 3]) / np.abs(params[:, 4])
    assert (np.diff([np.median(pt[passes == number]) for number in range(6)]) < 0).all()
    own = [len(set(seed) & set(track)) >= 2 for seed, track in zip(outputs["track_seed"].tolist(), tracks(outputs))]
    assert np.mean(own) > 0.99


def test_a_hit_s_own_variance_reaches_a_late_pass(daemon):
    stiff, soft = helix(2, phi=-1), helix(0.3)[:8]
    soft[5, 2] += 30
    event = columns(stiff, soft)
    assert 15 not in daemon.infer("all_tracks", event).outputs["track_hits"]
    var_z = np.where(np.arange(18) == 15, 900, 0).astype("f4")
    assert tracks(daemon.infer("all_tracks", event | {"var_z": var_z}).outputs) == [[*range(10)], [*range(10, 18)]]


def test_a_track_that_curls_round_is_followed_back(daemon, variants):
    looper = helix(0.17, turn=5.4)
    assert looper[:, 4].tolist() == [2, 4, 6, 8, 2, 4, 6, 6, 4, 2]
    outputs = daemon.infer("all_tracks", columns(looper)).outputs
    assert tracks(outputs) == [[*range(10)]]
    theta, q_over_p = outputs["track_params"][0, 3:]
    assert 0.17 < np.sin(theta) / abs(q_over_p) < 0.19  # the fit gives back energy that this one never lost
    assert tracks(variants.infer("no_loops", columns(looper)).outputs)[0] == [*range(7)]


@pytest.mark.parametrize(("d0", "start"), [(40, 0), (-100, 0), (45, 200), (-150, 200)])
def test_only_the_displaced_model_finds_a_track_from_far_out(daemon, d0, start):
    event = columns(helix(2, d0, start=start, turn=1))
    outputs = daemon.infer("displaced_tracks", event).outputs
    assert tracks(outputs) == [[*range(len(event["x"]))]] and outputs["track_pass"][0] >= len(PLAN["passes"])
    assert outputs["track_params"][0, 0] == pytest.approx(d0, abs=2)
    assert tracks(daemon.infer("all_tracks", event).outputs) == []


def test_a_heap_of_hits_is_refused_and_the_next_event_is_not(daemon, hits):
    expected = daemon.infer("all_tracks", hits).outputs
    random = np.random.default_rng(1)
    phi, tau = random.uniform(-1e-3, 1e-3, (2, 2000))
    heaps = [np.c_[r * np.cos(phi), r * np.sin(phi), r * tau, np.tile(ids, (2000, 1))] for *ids, r in BARRELS[:4]]
    with pytest.raises(Refused, match="its passes need more than the model's max_work") as refusal:
        daemon.infer("all_tracks", columns(*heaps))
    assert refusal.value.status == 413
    assert_identical(daemon.infer("all_tracks", hits).outputs, expected)


def test_a_refusal_by_a_pass_s_own_limit_names_that(variants, hits):
    with pytest.raises(Refused, match="seeding needs more"):
        variants.infer("sparing", hits)


def test_simulated_events(daemon, tmp_path):
    (event,) = simulate(tmp_path, "--seed=7", "--pileup=40")
    figures = served_score(daemon, "all_tracks", "tracks", event, tmp_path, "--pt=0.15")
    assert figures["efficiency"] >= 0.99 and figures["completeness"] >= 0.97
    assert figures["fake"] <= 0.01 and figures["duplicate"] <= 0.002
    assert "track_pass" in load(tmp_path / "tracks.csv")[0]


@pytest.mark.parametrize(
    ("given", "scored", "least"),
    [("full/event000021000", "pixel/event000021000", 0.967), ("small/event000000001", "small/event000000001", 0.95)],
)
def test_the_challenge_s_score_on_real_events(daemon, given, scored, least, tmp_path):
    given, scored = (data_folder("trackml") / f"{name}-hits.csv.gz" for name in (given, scored))
    trackctl("run", "all_tracks", given, "--server", daemon.url, "-o", tmp_path / "tracks.csv")
    figures = evaluate("tracks", scored, tmp_path / "tracks.csv", "--double-majority", "--skip-unknown-hits")
    assert figures["challenge"] >= least and figures["fake"] <= 0.015


@pytest.mark.slow
@pytest.mark.heavy
def test_a_measured_detector_gets_soft_and_displaced_tracks(start_daemon, tmp_path):
    event = data_folder("fatras") / "displaced" / "event000000000-hits.csv.gz"
    trackctl("detector", "-o", tmp_path / "mine", event)
    daemon = start_daemon(models=tmp_path / "mine/models")
    figures = served_score(daemon, "all_tracks", "tracks", event, tmp_path, *SOFT)
    assert figures["efficiency"] >= 0.98 and figures["fake"] <= 0.02
    figures = served_score(daemon, "displaced_tracks", "tracks", event, tmp_path, *DISPLACED)
    assert figures["efficiency"] >= 0.95 and figures["fake"] <= 0.03


def test_the_passes_follow_from_the_goal(tmp_path):
    detector = odd_pixels()
    detector["collisions"] = detector.get("collisions", {}) | {"pileup": 20}
    (tmp_path / "quiet.json").write_text(json.dumps(detector))
    goal = {"min_pt": 0.5, "max_d0": 0.3, "efficiency": 0.9}
    folder = write_model(tmp_path / "models/half", detector="../../quiet.json", goal=goal)
    assert "in 4 passes" in trackctl("plan", folder).stdout
    passes = json.loads((folder / "plan.json").read_text())["settings"]["passes"]
    assert [one["seeding"]["triplets"]["min_pt"] for one in passes] == pytest.approx([0.94, 0.67, 0.47, 0.47], abs=0.01)
    (event,) = simulate(tmp_path / "events", "--seed=5", detector=tmp_path / "quiet")
    trackctl("run", "half", event, *LOCAL, "--models", folder.parent, "-o", tmp_path / "tracks.csv")
    figures = evaluate("tracks", event, tmp_path / "tracks.csv", "--pt=0.5")
    assert figures["efficiency"] >= 0.97 and figures["fake"] <= 0.03


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "from 1 to 32 'passes'"),
        ({"passes": [{}] * 33}, "from 1 to 32 'passes'"),
        ({"passes": [{}, 3]}, "passes: entry 1: it must be an object"),
        ({"passes": [{"seeding": {"max_z": 1}}]}, "passes: entry 0: seeding"),
        ({"passes": [{}], "following": {"max_shared": 0.6}}, "'max_shared' must not be above 0.5"),
    ],
)
def test_bad_passes_are_refused(settings, words, tmp_path):
    write_model(tmp_path / "bad", **settings)
    assert words in trackctl("pbtxt", "bad", "--models", tmp_path, status=1).stderr
