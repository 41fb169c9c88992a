"""Nor does trackd-model replace an event's files, share a folder with another run, or print control characters."""

import json
import os

import pytest

from daemon_process import DEFAULT_MODELS
from extras import run_program, skip_without
from gnn_models import export, write_gnn
from trackctl_process import DETECTORS, beside, simulate
from trackd.training.cli import main

NETWORK = DEFAULT_MODELS / "edge_scores"
QUICK = ("--threads=1", "--device=cpu", "--steps=1")


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("events"), "--pileup=10", "--without=noise")[0]


@pytest.fixture(scope="module")
def graphs(hits):
    export(DEFAULT_MODELS / "gnn_tracks", hits, hits.parent / "graphs")
    return hits.parent / "graphs"


@pytest.fixture
def refusal(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 1
        return capsys.readouterr().err

    return run


def meanwhile(monkeypatch, module, name, action):
    """Calls `action` just before the first call of a module's function. Returns a list that gets its result."""
    function, results = getattr(module, name), []

    def call(*arguments, **options):
        monkeypatch.setattr(module, name, function)
        results.append(action())
        return function(*arguments, **options)

    monkeypatch.setattr(module, name, call)
    return results


def test_a_model_replaces_no_event_and_takes_no_file_suffix(hits, refusal, tmp_path):
    truth = beside(hits, "truth")
    before = truth.read_bytes()
    (tmp_path / "link").symlink_to(truth)
    for folder, words in [
        (truth, "will not be overwritten"),
        (tmp_path / "link", "will not be overwritten"),
        (hits.parent, "no part of a network"),
        (f"{truth}.gz", "writes a folder"),
        (tmp_path / "net.onnx", "writes a folder, and no .onnx file"),
    ]:
        assert words in refusal("convert", NETWORK, folder, "--force")
    assert truth.read_bytes() == before


def test_control_characters_are_escaped(refusal, tmp_path, capsys):
    name = os.fsdecode("a\033[2J\r\nb\x9bé".encode() + b"\xff")
    shown = r"a\x1b[2J\x0d\x0ab\xc2\x9b" + "é" + r"\xff"
    assert main(["convert", str(NETWORK), str(tmp_path / name), "--precision=fp32"]) == 0
    assert shown in capsys.readouterr().out
    assert shown in refusal("convert", NETWORK, tmp_path / name, "--precision=fp32")
    with pytest.raises(SystemExit):
        main(["convert", "a", "b", name])
    assert shown in capsys.readouterr().err


def test_output_that_is_lost_is_a_failure(tmp_path):
    with open("/dev/full", "w") as full:
        done = run_program("convert", NETWORK, tmp_path / "net", "--precision=fp32", stdout=full)
    assert done.returncode != 0 and "trackd-model: [Errno 28]" in done.stderr


def test_graphs_are_labelled_about_the_beam_of_their_detector(tmp_path):
    detector = json.loads((DETECTORS / "trackml.json").read_text()) | {"beam_spot": [3, 0, 0]}
    (tmp_path / "moved.json").write_text(json.dumps(detector))
    (event,) = simulate(tmp_path / "events", "--pileup=10", "--without=noise", detector=tmp_path / "moved")
    graph = export(write_gnn(tmp_path / "moved", detector=str(tmp_path / "moved.json")), event, tmp_path / "graphs")
    assert (graph["edge_labels"] == 1).sum() > 0.5 * graph["segments"].shape[1] > 100


@pytest.mark.slow
@skip_without("torch")
@pytest.mark.heavy
def test_a_second_pruning_run_is_refused(graphs, refusal, tmp_path, monkeypatch):
    from trackd.training.prune import command

    def prune(folder, *options):
        quick = (*QUICK, "--steps=0", "--importance=magnitude", "--distil=0", "--one-shot", "--floor=0")
        return ("prune", NETWORK, tmp_path / folder, graphs, *quick, *options)

    def try_others():
        others = [prune("a"), prune("a", "--work", tmp_path / "work"), prune("b", "--work", tmp_path / "a.pruning")]
        return [refusal(*other) for other in others]

    results = meanwhile(monkeypatch, command, "Tuner", try_others)
    assert main(list(map(str, prune("a")))) == 0
    assert ["another run is writing" in message for message in results[0]] == [True] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "a.pruning"]
    assert "from a run with other --seed" in refusal(*prune("b", "--work", tmp_path / "a.pruning", "--seed=2"))


@pytest.mark.slow
@skip_without("torch")
@pytest.mark.heavy
def test_pruning_that_nothing_would_stop_is_refused(graphs, refusal, tmp_path):
    assert "nothing would stop" in refusal("prune", NETWORK, tmp_path / "net", graphs, *QUICK, "--purity=0.001")


@pytest.mark.slow
@skip_without("torch")
@pytest.mark.heavy
@pytest.mark.parametrize("command", ["train", "train-embedding"])
def test_a_second_training_run_is_refused(command, hits, graphs, refusal, tmp_path, monkeypatch):
    from trackd.training.train import loop

    def train(folder, *options):
        return (command, tmp_path / folder, graphs, *QUICK, "--hidden=4", *options)

    def try_others():
        return [refusal(*other) for other in (train("a"), train("b", "--checkpoint", tmp_path / "a.checkpoint"))]

    results = meanwhile(monkeypatch, loop, "_resume", try_others)
    assert main(list(map(str, train("a")))) == 0
    assert ["another run is writing" in message for message in results[0]] == [True] * 2
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    (tmp_path / "link").symlink_to(hits)
    assert "cannot write .csv" in refusal(*train("b", "--checkpoint", hits))
    assert "is not a checkpoint" in refusal(*train("b", "--checkpoint", tmp_path / "link"))


@pytest.mark.slow
@skip_without("acts")
@pytest.mark.heavy
def test_a_second_replay_is_refused_and_so_is_one_with_no_hits(hits, refusal, tmp_path, monkeypatch):
    from trackd.training import fatras

    def replay(particles, folder):
        return ("replay", particles, "--detector", DETECTORS / "trackml.json", "-o", tmp_path / folder)

    command = replay(beside(hits, "particles"), "acts")
    results = meanwhile(monkeypatch, fatras, "_shuffle_collisions", lambda: refusal(*command))
    assert main(list(map(str, command))) == 0
    assert "another run is writing" in results[0]
    (tmp_path / "soft.csv").write_text("particle_id,vx,vy,vz,px,py,pz,q\n1,0,0,0,0.001,0,0,1\n")
    assert "left a pixel hit" in refusal(*replay(tmp_path / "soft.csv", "none"))
