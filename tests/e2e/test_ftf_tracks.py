"""ftf_tracks through the daemon: whole events, and tracks drawn to try one rule each."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart
from trackctl_process import DETECTORS, data_folder, read_csv, served_score, simulate, trackctl

BARRELS = [
    (8, 2, 32.9),
    (8, 4, 72.5),
    (8, 6, 116.3),
    (8, 8, 172.2),
    (13, 2, 261),
    (13, 4, 361),
    (13, 6, 500),
    (13, 8, 660),
]
BEND_RADIUS = 3336.0  # mm, which is 2 GeV in 2 T


@pytest.mark.parametrize(
    ("event", "least_efficiency", "most_fakes"),
    [
        ("barrel-strips/event000001000", 0.99, 0.005),
        ("pixel/event000001000", 0.98, 0.01),
        ("pixel/event000021000", 0.98, 0.01),
        ("small/event000000001", 0.97, 0.01),
    ],
)
def test_real_events(daemon, event, least_efficiency, most_fakes, tmp_path):
    figures = served_score(daemon, "ftf_tracks", "tracks", data_folder("trackml") / f"{event}-hits.csv.gz", tmp_path)
    assert figures["efficiency"] >= least_efficiency and figures["completeness"] >= 0.98
    assert figures["fake"] <= most_fakes and figures["duplicate"] <= 0.002


@pytest.mark.parametrize(
    ("model", "detector", "least"), [("ftf_tracks", "trackml", 0.97), ("ftf_tracks_itk", "itk", 0.9)]
)
def test_simulated_events(daemon, model, detector, least, tmp_path):
    (event,) = simulate(tmp_path, "--seed=7", "--pileup=60", detector=detector)
    figures = served_score(daemon, model, "tracks", event, tmp_path)
    assert figures["efficiency"] >= least and figures["completeness"] >= 0.98
    assert figures["fake"] <= 0.01 and figures["duplicate"] <= 0.002


def helix(phi, tau=0.2, without=()):
    """Rows of x, y, z, volume and layer."""
    turns = [
        (np.arcsin(r / (2 * BEND_RADIUS)), r, ids) for index, (*ids, r) in enumerate(BARRELS) if index not in without
    ]
    return np.array(
        [(r * np.cos(phi + a), r * np.sin(phi + a), 2 * BEND_RADIUS * a * tau, *ids) for a, r, ids in turns]
    )


def columns(*parts):
    rows = np.vstack(parts).T
    return {
        **dict(zip("xyz", rows[:3].astype("f4"))),
        "volume_id": rows[3].astype("i4"),
        "layer_id": rows[4].astype("i4"),
    }


def tracks(daemon, model, inputs):
    outputs = daemon.infer(model, inputs).outputs
    return sorted(hits.tolist() for hits in np.split(outputs["track_hits"], outputs["track_offsets"][1:])[:-1])


def write_ftf(folder, dead=(), **sections):
    settings = json.loads((DEFAULT_MODELS / "ftf_tracks" / "model.json").read_text())
    detector = json.loads((DETECTORS / "trackml.json").read_text())
    folder.mkdir()
    (folder / "detector.json").write_text(json.dumps({**detector, "dead_modules": list(dead)}))
    (folder / "model.json").write_text(json.dumps({**settings, "detector": "detector.json", **sections}))


@pytest.fixture(scope="module")
def variants(start_module_daemon, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    write_ftf(models / "usual")
    write_ftf(models / "detailed", fit={"details": True})
    write_ftf(models / "greedy", following={"max_branches": 1})
    write_ftf(models / "despairing", following={"hopeless_weight": 1000})
    write_ftf(models / "no_holes", following={"max_holes": 0})
    write_ftf(models / "dead", [{"volume_id": 13, "layer_id": 4, "phi": [0, 0.2]}], following={"max_holes": 0})
    ranges = [
        {"max_eta": 0.3, "min_hits": 11, "max_holes": 0},
        {"max_eta": 0.5, "min_pixel_hits": 4},
        {"max_eta": 0.7, "min_pt": 2.2},
        {"max_eta": 0.9, "min_pt": 1.8, "max_z0": 5},
    ]
    write_ftf(models / "selective", fit={"strip_hit_worth": 2, "by_eta": ranges})
    return start_module_daemon(models=models)


def test_a_track_is_followed_across_the_seam_and_past_a_hole(variants):
    for phi in (0, np.pi - 0.04, -np.pi):
        assert tracks(variants, "usual", columns(helix(phi, without=[5]), helix(1))) == [[*range(7)], [*range(7, 15)]]


def test_details_tell_of_holes_weights_and_seeds(variants):
    event = columns(helix(0, without=[5]), helix(1))
    outputs = variants.infer("detailed", event).outputs
    holed, whole = np.argsort(np.diff(outputs["track_offsets"]))
    assert outputs["track_holes"][[holed, whole]].tolist() == [1, 0] and not outputs["track_shared_hits"].any()
    assert outputs["track_weight"][whole] > outputs["track_weight"][holed] > 0
    assert set(outputs["track_seed"][holed]) < {0, 1, 2, 3} and set(outputs["track_seed"][whole]) < {7, 8, 9, 10}
    assert outputs["hit_residual"].shape == (15, 2)
    for name, expected in outputs.items():
        assert np.array_equal(variants.infer("detailed", event, outputs=[name]).outputs[name], expected), name


def test_details_are_written_beside_their_tracks(variants, tmp_path):
    (event,) = simulate(tmp_path, "--pileup=3")
    trackctl("run", "--server", variants.url, "detailed", event, "-o", tmp_path / "tracks.csv")
    table = read_csv(tmp_path / "tracks.csv")
    assert len(table["hit_id"]) > 50 and np.isfinite(table["hit_residual_1"] / table["hit_residual_cov_2"]).all()
    for track in np.unique(table["track_id"]):
        own = table["track_id"] == track
        assert len(set(table["track_weight"][own])) == 1 and table["track_seed_1"][own][0] in table["hit_id"][own]


def test_holes_count_only_where_a_hit_could_have_been_read(variants):
    holed = helix(0, without=[5])
    assert tracks(variants, "no_holes", columns(holed, helix(1))) == [[*range(5)], [*range(7, 15)]]
    assert tracks(variants, "no_holes", columns(holed)) == [[*range(7)]]
    assert tracks(variants, "dead", columns(holed, helix(1)))[0] == [*range(7)]
    assert tracks(variants, "dead", columns(helix(2, without=[5]), helix(1)))[0] == [*range(5)]


def test_a_poor_hit_beyond_a_particle_s_end_is_left_off(variants):
    stopped = helix(0, without=[4, 5, 7])
    assert tracks(variants, "greedy", columns(stopped, helix(1)))[0] == [*range(5)]
    stopped[4, 2] += 4
    assert tracks(variants, "greedy", columns(stopped, helix(1)))[0] == [*range(4)]


def test_a_hopeless_track_is_followed_no_further(variants):
    assert [len(hits) for hits in tracks(variants, "despairing", columns(helix(0)))] == [3]


def test_overlap_hits_are_taken_in_order(variants):
    track = helix(0)
    beside = [
        np.r_[row[:3] + step * (row[:3] - track[i - 1, :3]), row[3:]]
        for i, step in ((2, -0.02), (6, 0.02))
        for row in [track[i]]
    ]
    assert tracks(variants, "usual", columns(track, *beside)) == [[0, 1, 8, 2, 3, 4, 5, 6, 9, 7]]


def test_a_branch_recovers_from_a_closer_wrong_hit(variants):
    track = helix(0)
    decoy = track[5] + [0, -0.4, 0, 0, 0]
    track[5:, 1] += 0.55 * (track[5:, 0] - track[4, 0]) / 100
    assert tracks(variants, "usual", columns(track, decoy)) == [[*range(8)]]
    assert all(5 not in hits for hits in tracks(variants, "greedy", columns(track, decoy)))


def test_hits_that_are_sent_twice_give_one_track(variants):
    ((*hits,),) = tracks(variants, "usual", columns(helix(0), helix(0)))
    assert [hit % 8 for hit in hits] == [*range(8)]


def test_a_hit_s_own_variance_is_used(variants):
    track = helix(0)
    track[7, 2] += 12
    assert tracks(variants, "usual", columns(track)) == [[*range(7)]]
    var_z = np.array([2e-4] * 4 + [0.07] * 3 + [100], "f4")
    assert tracks(variants, "usual", {**columns(track), "var_z": var_z}) == [[*range(8)]]


@pytest.mark.parametrize(
    ("eta", "without", "z0", "passes"),
    [
        (0.2, [0], 0, True),
        (0.2, [7], 0, False),
        (0.2, [3], 0, False),
        (-0.4, [5, 6, 7], 0, True),
        (-0.4, [0], 0, False),
        (0.6, [], 0, False),
        (0.8, [], 4, True),
        (0.8, [], -6, False),
        (1.0, [], 0, False),
    ],
)
def test_selection_by_eta(variants, eta, without, z0, passes):
    event = columns(helix(0, np.sinh(eta), without) + np.array([0, 0, z0, 0, 0]), helix(1))
    assert len(tracks(variants, "usual", event)) == 2
    assert len(tracks(variants, "selective", event)) == 1 + passes


def test_a_region_of_interest_gives_whole_tracks(variants):
    roi = np.array([-1, 1, 0.9, 1.02, -100, 100], "f4")
    assert tracks(variants, "usual", {**columns(helix(0), helix(1)), "roi": roi}) == [[*range(8, 16)]]


def test_an_empty_event_has_no_tracks(variants):
    assert tracks(variants, "usual", columns(np.zeros((0, 5)))) == []


@pytest.mark.parametrize(
    ("sections", "pattern"),
    [
        ({"seeding": {"colour": 1}}, "seeding: unknown key 'colour'"),
        ({"following": {"max_branches": 17}}, "following: .*'max_branches'"),
        ({"fit": {"by_eta": [{"max_eta": 2}, {"max_eta": 1}]}}, "by_eta: entry 1: 'max_eta' must be above"),
    ],
)
def test_a_wrong_setting_is_named(start_daemon, sections, pattern, tmp_path):
    write_ftf(tmp_path / "mine", **sections)
    with pytest.raises(FailedToStart, match=pattern):
        start_daemon(models=tmp_path)
