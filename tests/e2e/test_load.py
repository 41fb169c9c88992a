"""trackctl load, against the daemon and against servers whose behaviour is known."""

import json
import os
import pty
import threading
import time

import numpy as np
import pytest

from daemon_process import PATIENCE_S
from mock_servers import echoed, refused
from trackctl_process import DETECTORS, simulate, trackctl

SMALL = ("--detector", DETECTORS / "trackml.json", "--pileup=2")


def load(server, *arguments, model="echo", status=0):
    """The JSON, and what was written for people."""
    options = (f"--server={server.url}", f"--timeout={PATIENCE_S}", "--json=-")
    done = trackctl("load", model, *options, *arguments, status=status)
    return json.loads(done.stdout), done.stderr


def test_a_mix_of_models(daemon):
    report, table = load(daemon, "--concurrency=8", "--count=400", *SMALL, model="seeds,echo:3")
    assert (report["sent"], report["ok"], report["failed"], report["failures"]) == (400, 400, 0, {})
    assert report["events_per_second"] == pytest.approx(400 / report["seconds"])
    assert 70 < report["models"]["seeds"]["ok"] < 130
    assert sum(report["batch_size"]["events"].values()) == 400
    latency = report["latency_ms"]
    assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["p99.9"] <= latency["max"]
    parts = [report[f"{part}_ms"]["mean"] for part in ("client", "network", "queue", "compute")]
    assert min(parts) > 0
    assert sum(parts) == pytest.approx(latency["mean"])
    assert table.splitlines()[2].split()[:4] == ["8", "clients", "400", "0"]


def test_events_are_made_up_for_networks_too(daemon):
    report, _ = load(daemon, "--concurrency=3", "--count=30", "--events=2", *SMALL, model="gnn_tracks,edge_scores")
    assert all(model["ok"] > 2 for model in report["models"].values())


def test_files_and_a_bad_one(daemon, tmp_path):
    good, bad = simulate(tmp_path, "--events=2", "--pileup=2")
    bad.write_text("hit_id,x,y,z,volume_id,layer_id\n1,30,0,0,99,2\n")
    report, text = load(daemon, good, bad, "--count=10", model="seeds", status=1)
    assert (report["ok"], report["failures"]) == (5, {"invalid_argument": 5})
    assert f"5 failed with invalid_argument, first: seeds: {bad}: line 2" in text
    assert "not be overwritten" in trackctl("load", "seeds", good, "--json", good, status=1).stderr


def test_a_closed_loop_keeps_its_clients_in_flight(start_mock):
    together = threading.Barrier(5)
    mock = start_mock(lambda event: (together.wait(PATIENCE_S), echoed(event))[1])
    assert load(mock, "--concurrency=5", "--count=20")[0]["ok"] == 20
    assert len({address for address, _ in mock.requests}) == 5


def test_arrivals_are_poisson_whatever_the_server_does(start_mock, daemon):
    sent = [load(daemon, "--rate=1000", "--duration=0.1", f"--seed={seed}")[0]["sent"] for seed in range(5)]
    assert abs(np.mean(sent) - 100) < 20
    assert 3 < np.std(sent) < 25
    slow = start_mock(echoed)
    assert load(slow, "--rate=1000", "--duration=0.1", "--seed=0", "--max-in-flight=1")[0]["sent"] == sent[0]


def test_a_stall_counts_against_every_event_that_was_due(mock):
    mock.answer = lambda event: (time.sleep(0.5 * (len(mock.events) == 1)), echoed(event))[1]
    report, _ = load(mock, "--rate=500", "--duration=0.2", "--max-in-flight=1")
    assert report["latency_ms"]["p50"] > 300
    assert report["client_ms"]["p50"] > 300


def test_events_that_cannot_be_sent_in_time_fail(mock):
    mock.answer = lambda event: (time.sleep(0.1), echoed(event))[1]
    report, _ = load(mock, "--rate=10000", "--count=200", "--max-in-flight=1", "--timeout=0.7", status=1)
    assert report["sent"] == report["ok"] + report["failed"] == 200
    assert report["failures"]["deadline_exceeded"] > 180 > len(mock.events)


def test_retries_are_not_counted_as_events(mock):
    mock.answer = lambda event: refused(503, 14, "full") if len(mock.events) % 2 else echoed(event)
    report, _ = load(mock, "--count=10")
    assert (report["sent"], report["ok"], report["retried"], len(mock.events)) == (10, 10, 10, 20)


def test_warm_up_is_not_measured_but_its_failures_count(mock):
    mock.answer = lambda event: refused(500, 13, "cold") if len(mock.events) == 1 else echoed(event)
    report, _ = load(mock, "--warmup=0.1", "--rate=300", "--count=10", "--max-in-flight=1", status=1)
    assert (report["ok"], report["failed"]) == (10, 0)
    assert report["warmup"] == {"sent": len(mock.events) - 10, "failed": 1}


def test_repeats_must_agree_unless_the_model_changed(mock):
    mock.answer = lambda event: echoed(event, b"wrong" if len(mock.events) == 7 else None, model_hash="a")
    assert load(mock, "--count=12", status=1)[0]["failures"] == {"different_answer": 1}
    mock.events.clear()
    load(mock, "--count=12", "--no-check")
    mock.answer = lambda event: echoed(event, bytes(len(mock.events)), model_hash=str(len(mock.events)))
    load(mock, "--count=12")


def test_no_latency_is_given_when_all_fail(start_mock):
    report, _ = load(start_mock(lambda _: refused(413, 8, "too large")), "--count=3", status=1)
    assert (report["events_per_second"], report["latency_ms"]["p99"]) == (0, None)


def test_a_sweep_and_its_plot(daemon, tmp_path):
    report, _ = load(daemon, "--concurrency=1,4,16", "--count=50", "--plot", tmp_path / "plot.svg")
    assert [(step["concurrency"], step["ok"]) for step in report["steps"]] == [(1, 50), (4, 50), (16, 50)]
    assert report["sent"] == 150
    assert all(label in (tmp_path / "plot.svg").read_text() for label in ("p99", "events/s"))


def test_the_search_stops_between_a_pass_and_a_failure(mock):
    """Two steps pass, and every later one has an event that is too slow."""
    mock.answer = lambda event: echoed(event) if len(mock.events) <= 10 else refused(504, 4, "slow")
    report, text = load(mock, "--max-latency=100000", "--rate=200", "--count=5", status=1)
    assert report["highest_rate"] == 400
    rates = [step["rate"] for step in report["steps"]]
    assert rates[:3] == [200, 400, 800]
    assert 400 < rates[-1] < 420
    assert "highest rate with p99 within 100000 ms: 400 events/s" in text


def test_a_search_that_finds_nothing_fails(daemon):
    report, _ = load(daemon, "--max-latency=0.001", "--duration=0.05", "--rate=1000", status=1)
    assert (report["failed"], report["highest_rate"]) == (0, None)


def test_a_terminal_shows_progress(daemon):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen:
        trackctl("load", "echo", f"--server={daemon.url}", "--rate=100", "--duration=0.8", stderr=theirs)
        os.close(theirs)
        assert b" in flight, " in screen.read(4096)


@pytest.mark.parametrize(
    "arguments",
    ["", "echo --rate=0", "echo --rate=1 --concurrency=1", "echo --concurrency=1,", "echo:0", "echo --duration=nan"],
)
def test_wrong_command_lines(unreachable, arguments):
    trackctl("load", f"--server={unreachable}", *arguments.split(), status=2)


def test_nothing_is_sent_if_the_test_cannot_be_finished(daemon, mock, unreachable, tmp_path):
    missing = tmp_path / "missing" / "report.json"
    assert "cannot write" in trackctl("load", "echo", f"--server={mock.url}", "--json", missing, status=1).stderr
    assert mock.requests == []
    assert unreachable in trackctl("load", "echo", f"--server={unreachable}", status=1).stderr
    assert "no model 'other'" in trackctl("load", "echo,other", f"--server={daemon.url}", status=1).stderr
