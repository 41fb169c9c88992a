"""Metric learning: importing acorn's embeddings, training one, and assembling a model."""

import json
import re

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS
from extras import skip_without
from gnn_models import export, hit_columns, polar
from random_networks import hyper_parameters, state_dict
from torch_zip import save_checkpoint
from trackctl_process import DETECTORS, simulate
from trackd.training.cli import main

DETECTOR = ("--detector", DETECTORS / "trackml.json")
SETTINGS = {
    "node_features": ["hit_r", "hit_phi", "hit_z"],
    "node_scales": [1000, 3.14, 1000],
    "nb_layer": 2,
    "activation": "Tanh",
    "r_infer": 0.1,
    "knn_infer": 9,
}
LAYERS = {
    "MetricLearning": {"network.0": (24, 3), "network.3": (24, 24), "network.6": (12, 24)},
    "DoubleMetricLearning": {"network.0": (24, 3), "network.3": (24, 24), "src_decoder.0": (12, 24)},
}


def command(*words):
    return main(list(map(str, words)))


def random_state(model):
    random = np.random.default_rng(1)
    state = {}
    for name, shape in LAYERS[model].items():
        state[f"{name}.weight"] = random.normal(size=shape).astype("f4")
        state[f"{name}.bias"] = random.normal(size=shape[0]).astype("f4")
    for name in [name for name in state if name.startswith("src")]:
        state[name.replace("src", "tgt")] = state[name] + random.normal(0, 0.03, state[name].shape).astype("f4")
    return state


def checkpoint(folder, model="MetricLearning", **changes):
    return save_checkpoint(folder / "embedding.ckpt", {**SETTINGS, "model": model, **changes}, random_state(model))


def acorn_edges(state, graph):
    """As pairs of rows, the inner hit first."""

    def linear(name, values):
        return values @ state[f"{name}.weight"].T + state[f"{name}.bias"]

    values = np.stack([polar(graph)[name] for name in ("r", "phi", "z")], axis=1) / SETTINGS["node_scales"]
    for name in ("network.0", "network.3"):
        values = linear(name, values)
        values = np.tanh((values - values.mean(1, keepdims=True)) / np.sqrt(values.var(1, keepdims=True) + 1e-5))
    heads = ("network.6",) * 2 if "network.6.bias" in state else ("src_decoder.0", "tgt_decoder.0")
    source, target = (
        point / np.linalg.norm(point, axis=1, keepdims=True) for point in (linear(h, values) for h in heads)
    )
    squares = 2 - 2 * source @ target.T
    np.fill_diagonal(squares, np.inf)
    out = np.hypot(polar(graph)["r"], graph["z"])
    return {
        (a, b) if out[a] < out[b] else (b, a)
        for a, nearest in enumerate(squares.argsort(1)[:, : SETTINGS["knn_infer"] - 1])
        for b in nearest[squares[a, nearest] < SETTINGS["r_infer"] ** 2]
    }


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("event"), "--pileup=4", "--without=noise")[0]


@pytest.mark.parametrize("model", LAYERS)
def test_an_imported_embedding_gives_acorns_graph(model, event, tmp_path):
    assert command("import", checkpoint(tmp_path, model), tmp_path / "learnt", *DETECTOR) == 0
    graph = export(tmp_path / "learnt", event, tmp_path)
    expected = acorn_edges(random_state(model), graph)
    assert len(expected) > 2000
    assert len(expected ^ set(map(tuple, graph["edge_index"].T))) < 0.002 * len(expected)


def test_assembled_models_stand_alone(event, start_daemon, tmp_path):
    embedding, models = checkpoint(tmp_path), tmp_path / "models"
    settings = hyper_parameters()
    network = save_checkpoint(tmp_path / "network.ckpt", settings, state_dict(settings))
    assert command("assemble", models / "one", "--embedding", embedding, "--network", network, *DETECTOR) == 0
    assert command("import", embedding, models / "two", "--neighbours=3", *DETECTOR) == 0
    again = ("assemble", models / "two", "--embedding", models / "two", "--network", DEFAULT_MODELS / "edge_scores")
    assert command(*again) == 1
    assert command(*again, "--radius=0.2", "--force") == 0
    graph = json.loads((models / "two" / "model.json").read_text())["graph"]
    assert (graph["radius"], graph["neighbours"]) == (0.2, 3)

    (models / "two" / "network" / "notes.txt").write_text("mine")
    assert command(*again, "--force") == 1
    moved = models.rename(tmp_path / "moved")
    daemon, hits = start_daemon(models=moved), hit_columns(export(moved / "one", event, tmp_path))
    for name in ("one", "two"):
        assert "track_params" in daemon.infer(name, hits).outputs


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"r_infer": None}, "'r_train' is missing"),
        ({"knn_infer": 5000}, "'knn_infer' is 5000"),
        ({"nb_layer": 3}, "has weights for 3 layers"),
        ({"node_features": ["r", "z"], "node_scales": [1, 1]}, "'embedding.0.weight' must have 2 columns"),
    ],
)
def test_a_bad_embedding_is_refused(changes, words, tmp_path, capsys):
    assert command("import", checkpoint(tmp_path, **changes), tmp_path / "learnt") == 1
    assert words in capsys.readouterr().err
    assert not (tmp_path / "learnt").exists()


def test_a_detector_is_checked_and_brings_its_module_table(tmp_path, capsys):
    embedding, own = checkpoint(tmp_path), tmp_path / "own"
    assert command("import", embedding, tmp_path / "learnt", "--detector=trakml") == 1
    assert "trakml.json" in capsys.readouterr().err
    own.mkdir()
    for text in ("{", "[1]", '{"module_table": 1}'):
        (own / "mine.json").write_text(text)
        assert command("import", embedding, tmp_path / "learnt", "--detector", own / "mine.json") == 1
        assert "detector.json" in capsys.readouterr().err

    simulate(own, "--pileup=1", "--cells")
    table = own / "detectors.csv"
    detector = json.loads((DETECTORS / "trackml.json").read_text()) | {"module_table": table.name}
    (own / "mine.json").write_text(json.dumps(detector))
    for _ in range(2):
        assert command("import", embedding, tmp_path / "learnt", "--detector", own / "mine.json", "--force") == 0
    copy = json.loads((tmp_path / "learnt" / "detector.json").read_text())["module_table"]
    assert (tmp_path / "learnt" / copy).read_bytes() == table.read_bytes()


@pytest.mark.heavy
@pytest.mark.slow
@skip_without("torch")
def test_a_trained_embedding_resumes_and_keeps_what_it_reports(tmp_path, monkeypatch, capsys):
    from trackd.training.train import embedding

    def interrupt(*_):
        raise KeyboardInterrupt

    (hits,) = simulate(tmp_path, "--pileup=20")
    export(DEFAULT_MODELS / "gnn_tracks", hits, tmp_path / "graphs")
    small = ("--hidden=24", "--layers=2", "--threads=1", "--device=cpu", "--volumes=7,8,9", "--neighbours=2000")
    options = (tmp_path / "graphs", *DETECTOR, *small, "--steps=60", "--report-every=30", "--learning-rate=0.03")
    with monkeypatch.context() as patch:
        patch.setattr(embedding, "_figures", interrupt)
        assert command("train-embedding", tmp_path / "resumed", *options, "--volumes=7,99") == 1  # before it trains
        assert "'volumes' has 99" in capsys.readouterr().err
        assert command("train-embedding", tmp_path / "resumed", *options) == 130
    for name in ("resumed", "whole"):
        assert command("train-embedding", tmp_path / name, *options) == 0
    resumed, whole = ((tmp_path / name / "weights.safetensors").read_bytes() for name in ("resumed", "whole"))
    progress = capsys.readouterr().err
    assert resumed == whole and "resuming from step 30" in progress

    graph = export(tmp_path / "whole", hits, tmp_path)
    in_pixels = graph["volume_id"] <= 9
    kept = np.count_nonzero(graph["edge_labels"] == 1) / in_pixels[graph["segments"]].all(0).sum()
    assert kept == pytest.approx(float(re.findall(r"keeps ([\d.]+)%", progress)[-1]) / 100, abs=0.015)
    assert kept > 0.97 and len(graph["edge_labels"]) < 0.05 * in_pixels.sum() ** 2 / 2
