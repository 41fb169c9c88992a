"""belle2_trigger: its decisions, its settings, and what a batch of it asks of a GPU."""

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, DEVICES, FailedToStart, Refused
from default_events import HIT_COLUMNS, serve_only
from small_events import assert_identical
from trackctl_process import beside, evaluate, read_csv, trackctl
from trigger_events import (
    FIRST_COLLISION,
    MODEL,
    copy_trigger,
    graph_scores,
    in_fixed_point,
    prompt_tracks,
    run_trigger,
    simulate_belle2,
    track_figures,
)

EVENTS = 100


@pytest.fixture(scope="module")
def signal(tmp_path_factory):
    return simulate_belle2(tmp_path_factory.mktemp("belle2") / "signal", EVENTS, 11)


def hits_of(path):
    table = read_csv(path)
    return {name: table[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()}


def test_events_have_about_400_hits_and_most_are_background(signal):
    owners = np.concatenate([read_csv(beside(path, "truth"))["particle_id"] for path in signal[:20]])
    assert 380 < len(owners) / 20 < 460
    assert 0.05 < np.mean(owners // FIRST_COLLISION == 1) < 0.2 and 0.3 < np.mean(owners == 0) < 0.6
    assert set(hits_of(signal[0])["layer_id"]) == {1, 2, 3, 4, 5}


def test_signal_is_accepted_and_background_rejected(signal, tmp_path):
    found = run_trigger(DEFAULT_MODELS, signal)
    background = run_trigger(DEFAULT_MODELS, simulate_belle2(tmp_path / "background", EVENTS, 12, "--pileup=0"))
    assert len(found) == len(background) == EVENTS
    assert sum(rows["accept"][0] for rows in found) >= 97 and sum(rows["accept"][0] for rows in background) <= 3
    efficiency, fakes = track_figures(signal[:30], found[:30])
    assert efficiency > 0.98 and fakes < 0.02


def test_the_network_tells_true_edges_from_false(signal, tmp_path):
    scores, labels = graph_scores(DEFAULT_MODELS, signal[:30], tmp_path)
    assert np.mean(scores[labels > 0] > 0.5) > 0.95 and np.mean(scores[labels == 0] > 0.5) < 0.04


def test_tracks_must_come_from_the_beam_spot(start_daemon, tmp_path):
    """4 mm away, they are still found."""
    daemon = start_daemon(models=serve_only(MODEL, tmp_path / "models"))
    for path in simulate_belle2(tmp_path / "moved", 3, 13, "--beam-spot=0,0,4", "--without=noise"):
        astray = daemon.infer(MODEL, hits_of(path)).outputs
        told = daemon.infer(MODEL, {**hits_of(path), "beam_spot": np.float32([0, 0, 4])}).outputs
        assert len(astray["track_chi2"]) > 2 and astray["accept"].tolist() == [False]
        assert told["accept"].tolist() == [True]


def test_the_decision_follows_the_settings(start_daemon, signal, tmp_path):
    cuts = {"min_tracks": 4, "min_hits": 5, "min_pt": 0.4, "max_d0": 0.04, "max_z0": 0.3}
    daemon, decisions = start_daemon(models=copy_trigger(tmp_path, trigger=cuts)), set()
    for path in signal[:25]:
        answer = daemon.infer(MODEL, hits_of(path)).outputs
        d0, z0, _, theta, q_over_p = answer["track_params"].T
        is_hard = np.sin(theta) / abs(q_over_p) >= 0.4
        count = np.sum((np.diff(answer["track_offsets"]) >= 5) & is_hard & (abs(d0) <= 0.04) & (abs(z0) <= 0.3))
        assert answer["prompt_tracks"].tolist() == [count] and answer["accept"].tolist() == [count >= 4]
        decisions.add(count >= 4)
    assert decisions == {False, True}


def test_a_wrong_setting_is_named(start_daemon, tmp_path):
    with pytest.raises(FailedToStart) as failure:
        start_daemon(models=copy_trigger(tmp_path, trigger={"min_tracks": 0}))
    assert "trigger: " in failure.value.log and "min_tracks" in failure.value.log


def test_empty_repeated_and_oversize_events(start_daemon, signal, tmp_path):
    daemon, hits = start_daemon(models=serve_only(MODEL, tmp_path / "models")), hits_of(signal[0])
    for rows in ([], [0], [0] * 300):
        answer = daemon.infer(MODEL, {name: column[rows] for name, column in hits.items()}).outputs
        assert answer["accept"].tolist() == [False] and answer["prompt_tracks"].tolist() == [0]
    with pytest.raises(Refused, match="max_hits"):
        daemon.infer(MODEL, {name: np.tile(column, 30) for name, column in hits.items()})


def test_trackctl_loads_and_scores_it(start_daemon, signal, tmp_path):
    daemon, result = start_daemon(models=serve_only(MODEL, tmp_path / "models")), tmp_path / "tracks.csv"
    trackctl("load", MODEL, *signal[:8], "--server", daemon.url, "--concurrency=16", "--count=200")
    trackctl("run", MODEL, signal[0], "--server", daemon.url, "-o", result)
    assert evaluate("tracks", signal[0], result)["count"] > 2
    assert prompt_tracks(run_trigger(DEFAULT_MODELS, signal[:2]))[0] == int(
        result.read_text().split()[1].split(",")[-3]
    )


def test_an_event_with_no_tracks_has_a_row_that_eval_passes_over(signal, tmp_path):
    (empty,) = simulate_belle2(tmp_path / "empty", 1, 1, "--pileup=0", "--without=noise", "--first=500")
    rows = run_trigger(DEFAULT_MODELS, [empty, signal[0]])
    assert len(rows[0]) == 1 and rows[0]["accept"][0] == 0
    counts = [evaluate("tracks", path, empty.with_name("result.csv"))["count"] for path in (empty, signal[0])]
    assert counts == [0, rows[1]["track_id"].max() + 1]


@pytest.mark.parametrize("device", DEVICES[1:])
def test_in_fixed_point_every_device_gives_the_same_tracks(serve, start_daemon, signal, tmp_path):
    models, hits = in_fixed_point(tmp_path, 16, 6), hits_of(signal[0])
    expected = start_daemon(models=models, device=DEVICES[0]).infer(MODEL, hits).outputs
    assert expected["accept"][0]
    assert_identical(serve(models).infer(MODEL, hits).outputs, expected)


def test_a_batch_asks_no_more_of_a_gpu_than_one_event(start_daemon, gpus, signal, tmp_path):
    """Launches, copies and waits are what a tiny event costs there. A substep holds 256 rows a multiprocessor."""
    models, log, asked, answers = serve_only(MODEL, tmp_path / "models"), tmp_path / "waits", {}, {}
    for batch in (1, 4):
        config = {"batch_delay_us": 1_000_000, "max_batch_events": batch, "device_timeout_ms": 3_600_000}
        daemon = start_daemon(models=models, device="cuda", env=gpus.env(waits=log, multiprocessors=4), config=config)
        for _ in range(2):  # the first may grow a workspace
            log.write_text("")
            replies = [wait() for wait in [daemon.submit(MODEL, hits_of(path)) for path in signal[:batch]]]
        assert replies[0].parameters["batch_size"] == batch
        asked[batch], answers[batch] = log.read_text().split(), replies[0].outputs
    assert asked[4] == asked[1] and 0 < len(asked[1]) <= 5
    assert_identical(answers[4], answers[1])
