"""A bad track has no vertex, and leaves its event's vertices as they would be without it."""

import numpy as np
import pytest

from daemon_process import DEVICES
from default_events import random_tracks, serve_only, tracks_from
from trackctl_process import LOCAL, trackctl

D0, Z0, PHI, THETA, Q_OVER_P = range(5)
VARIANCES = (0, 5, 9, 12, 14)
PROMPT = 10

# What to change in a good track of 15 GeV: in its parameters, and in its covariance.
FAULTS = [
    *(({D0: d0}, {}) for d0 in (3, -50, 3e38)),
    *(({Z0: z0}, {}) for z0 in (-5000, 3e38)),
    *(({Q_OVER_P: q_over_p}, {}) for q_over_p in (1e-9, -1e-30, 1e30)),
    *(({column: value}, {}) for column in range(5) for value in (np.nan, np.inf, -np.inf)),
    *(({}, {column: np.nan}) for column in range(15)),
    *(({}, {column: -1e-3}) for column in VARIANCES),
    *(({}, {column: np.inf}) for column in range(14)),
    *(({}, {5: variance}) for variance in (0, 1e4, 3e38)),
    ({}, {0: 1e-4, 1: 1e-3}),
    ({}, {7: -1e-3, 12: 1e-6}),
]


def joined(*parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def collision(z, count, pt=1.5):
    return tracks_from(z + np.linspace(-0.05, 0.05, count), [0.05] * count, [pt] * count)


def spoilt(z, fault, count=1):
    tracks = tracks_from([z] * count, [0.05] * count, [15] * count)
    for name, changes in zip(("track_params", "track_cov"), fault):
        for column, value in changes.items():
            tracks[name][:, column] = value
    return tracks


def vertices(daemon, tracks):
    return {name: array.tolist() for name, array in daemon.infer("vertices", tracks).outputs.items()}


def test_hard_tracks_far_from_the_beam_make_no_vertex(daemon):
    far = tracks_from([-40, -40], [0.05] * 2, [6] * 2)
    assert vertices(daemon, joined(collision(3, PROMPT), far))["vertex_z"] == pytest.approx([-40, 3], abs=1e-4)
    far["track_params"][:, D0] = 50
    found = vertices(daemon, joined(collision(3, PROMPT), far))
    assert found["vertex_z"] == pytest.approx([3], abs=1e-4)
    assert found["track_vertex"] == [0] * PROMPT + [-1] * 2


@pytest.mark.parametrize("device", DEVICES)
def test_each_sort_of_bad_track_is_left_out(serve, tmp_path):
    daemon = serve(serve_only("vertices", tmp_path / "models"))
    good = joined(collision(3, PROMPT), collision(-40, 3))
    expected = vertices(daemon, good)
    assert vertices(daemon, joined(good, spoilt(-40, ({}, {}))))["vertex_z"] == pytest.approx([-40, 3], abs=1e-4)
    for fault in FAULTS:
        found = vertices(daemon, joined(good, spoilt(-40, fault), spoilt(90, fault, 2)))
        assert found == expected | {"track_vertex": expected["track_vertex"] + [-1] * 3}, fault


def test_bad_tracks_anywhere_in_any_event_change_nothing(daemon):
    random = np.random.default_rng(3)
    for seed in range(20):
        good = random_tracks(200, seed)
        places = random.choice(good["track_params"][:, Z0], 10)
        tracks = joined(good, *(spoilt(z, FAULTS[random.integers(len(FAULTS))]) for z in places))
        order = random.permutation(210)
        expected, found = vertices(daemon, good), vertices(daemon, {name: tracks[name][order] for name in tracks})
        assert found == expected | {"track_vertex": np.array(expected["track_vertex"] + [-1] * 10)[order].tolist()}


def test_a_track_that_claims_to_be_exact_weighs_no_more_than_a_precise_one(daemon):
    found = vertices(daemon, joined(collision(3, 40), tracks_from([3.03], [1e-15], [1])))
    assert found["vertex_z"] == pytest.approx([3], abs=0.015)
    assert found["vertex_z_error"] == pytest.approx([(40 / 0.05**2 + 1 / 0.01**2) ** -0.5], rel=1e-4)


def test_a_vague_hard_track_cannot_make_its_vertex_the_hardest(daemon):
    found = vertices(daemon, joined(collision(3, PROMPT), collision(-40, 3), tracks_from([-45], [8], [20])))
    assert found["vertex_z"] == pytest.approx([3, -40], abs=1e-3)


@pytest.mark.parametrize("variance", [0, 1, 1e6, 1e30, np.inf])
def test_with_no_field_the_vertex_with_most_tracks_comes_first(daemon, variance):
    tracks = joined(collision(-20, 4), collision(3, 9), collision(30, 6))
    tracks["track_params"][:, Q_OVER_P], tracks["track_cov"][:, 14] = 0, variance
    tracks["track_params"][4:13, THETA] = 0.3
    found = vertices(daemon, tracks)
    assert found["vertex_z"] == pytest.approx([3, 30, -20], abs=1e-4)
    assert found["track_vertex"] == [2] * 4 + [0] * 9 + [1] * 6


def test_a_bad_track_in_a_file_is_left_out_too(tmp_path):
    (tmp_path / "tracks.csv").write_text("d0,z0,phi,theta,qop,var_z0\n" + "0,3,0,1,1,0.01\n" * 2 + "0,3,0,1,1,-1\n")
    rows = trackctl("run", "vertices", tmp_path / "tracks.csv", *LOCAL).stdout.splitlines()[1:]
    assert [row.split(",")[-1] for row in rows] == ["0", "0", "-1"]


@pytest.mark.parametrize("d0", [1, -1.5, 2.4])
def test_hard_tracks_a_little_off_the_beam_do_not_make_the_first_vertex(daemon, d0):
    decay = tracks_from([-40, -40], [0.05] * 2, [6] * 2)
    decay["track_params"][:, D0], decay["track_cov"][:, 0] = d0, 0.05**2
    assert vertices(daemon, joined(collision(3, PROMPT), decay))["vertex_z"][0] == pytest.approx(3, abs=0.01)
