"""trackd-model train and replay, from simulated events to a served model."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import DEFAULT_MODELS
from extras import skip_without
from gnn_models import export, served_scores, write_gnn
from trackctl_process import DETECTORS, beside, read_csv, simulate
from trackd.training.cli import main
from trackd.training.folder_reader import read_network
from trigger_events import MODEL, copy_trigger, export_graphs, graph_scores, simulate_belle2

pytestmark = [pytest.mark.heavy, pytest.mark.slow, skip_without("torch")]
SMALL = ("--latent=8", "--hidden=16", "--iterations=1", "--threads=1", "--device=cpu", "--learning-rate=0.02")


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    *training, held_out = simulate(folder, "-n3", "--pileup=150")
    for event in training:
        export(DEFAULT_MODELS / "gnn_tracks", event, folder / "graphs")
    return folder / "graphs", held_out


def train(folder, graphs, *options):
    return main(["train", str(folder), str(graphs), *SMALL, *map(str, options)])


@pytest.mark.parametrize("cut", [0, 0.1])
def test_the_engine_serves_what_was_learnt(events, start_daemon, tmp_path, capsys, cut):
    graphs, held_out = events
    models = tmp_path / "models"
    export(DEFAULT_MODELS / "gnn_tracks", held_out, tmp_path / "validation")
    assert (
        train(models / "mine", graphs, "--steps=100", f"--drop-below={cut}", "--validate", tmp_path / "validation") == 0
    )
    assert [path.name for path in models.iterdir()] == ["mine"]
    graph = export(write_gnn(models / "tracks", "../mine"), held_out, tmp_path)
    passed = graph["scores"] > 0.5
    efficiency, accepted_false = (passed[graph["edge_labels"] == label].mean() for label in (1, 0))
    assert efficiency > 0.9 and accepted_false < 0.1
    assert f"efficiency {efficiency:.2%}" in capsys.readouterr().err
    daemon = start_daemon(models=models)
    assert abs(served_scores(daemon, "mine", graph) - graph["scores"]).mean() < 1e-3
    turned = {**graph, "x": -graph["x"], "y": -graph["y"]}  # it is blind to phi
    assert abs(served_scores(daemon, "mine", turned) - graph["scores"]).mean() < 1e-3
    assert [stage.drop_below for stage in read_network(models / "mine").stages if stage.drop_below] == [cut] * (cut > 0)


def test_an_attention_network_learns_from_tiny_events(tmp_path, capsys):
    files, models = simulate_belle2(tmp_path / "events", 40, 1), copy_trigger(tmp_path / "models")
    export_graphs(models, files[:30], tmp_path / "graphs")
    export_graphs(models, files[30:], tmp_path / "validation")
    options = ("--architecture=attention", "--all-particles", "--steps=80", "--validate", tmp_path / "validation")
    assert train(models / MODEL / "network", tmp_path / "graphs", *options, "--force") == 0
    scores, labels = graph_scores(models, files[30:], tmp_path / "scored")
    efficiency = np.mean(scores[labels > 0] > 0.5)
    assert efficiency > 0.8 and np.mean(scores[labels == 0] > 0.5) < 0.2
    assert f"efficiency {efficiency:.2%}" in capsys.readouterr().err


def test_an_interrupted_run_resumes_to_the_same_weights(events, tmp_path, monkeypatch, capsys):
    from trackd.training.train import edges

    def interrupt(*_):
        raise KeyboardInterrupt

    options = (events[0], "--steps=6", "--report-every=2")
    with monkeypatch.context() as patch:
        patch.setattr(edges, "_figures", interrupt)
        assert train(tmp_path / "resumed", *options) == 130
    assert train(tmp_path / "resumed", *options, "--seed=2") == 1
    assert "with other seed" in capsys.readouterr().err
    assert train(tmp_path / "resumed", *options) == 0
    assert "resuming from step 2" in capsys.readouterr().err
    assert train(tmp_path / "whole", *options) == train(tmp_path / "other", *options, "--seed=2") == 0
    resumed, whole, other = (
        (tmp_path / name / "weights.safetensors").read_bytes() for name in ("resumed", "whole", "other")
    )
    assert resumed == whole != other


def test_the_loss_balances_the_classes_and_masks_the_rest():
    import torch

    from trackd.training.train.edges import weighted_loss

    logits, labels = torch.tensor([0.5, -1, 2, 9, -9], requires_grad=True), torch.tensor([1, 0, 0, 2, 3])
    loss = weighted_loss(logits, labels, 3)
    assert loss.item() == pytest.approx((np.logaddexp(0, -0.5) + 3 * np.logaddexp(0, [-1, 2]).mean()) / 4)
    loss.backward()
    assert logits.grad.ne(0).tolist() == [True, True, True, False, False]


def test_mistakes_are_named_before_any_training(events, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.safetensors").write_text("hit_id,x\n")
    save_file({"x": np.zeros(1)}, tmp_path / "bare.safetensors", {"features": "{}"})
    (tmp_path / "notes.checkpoint").write_text("my notes")
    for folder, graphs, words in [
        ("new", tmp_path / "empty", "holds no .safetensors"),
        ("new", tmp_path / "text.safetensors", "not a file from `trackctl graph`"),
        ("new", tmp_path / "bare.safetensors", "has no labels"),
        (".", events[0], "no part of a network"),
        ("notes", events[0], "is not a checkpoint"),
    ]:
        assert train(tmp_path / folder, graphs) == 1
        assert words in capsys.readouterr().err
    assert (tmp_path / "notes.checkpoint").read_text() == "my notes"


@skip_without("acts")
def test_replayed_collisions_make_tracks_that_the_graph_keeps(tmp_path, capsys):
    (source,) = simulate(tmp_path, "--pileup=20", "--without=secondaries")
    command = ["replay", beside(source, "particles"), "--detector", DETECTORS / "trackml.json", "-o", tmp_path / "acts"]
    assert main(list(map(str, command))) == 0
    event = tmp_path / "acts" / source.name
    before, after = (read_csv(beside(path, "particles")) for path in (source, event))
    np.testing.assert_allclose(np.hypot(after["px"], after["py"]), np.hypot(before["px"], before["py"]), rtol=1e-6)
    assert not np.allclose(after["px"], before["px"])
    graph = export(DEFAULT_MODELS / "gnn_tracks", event, tmp_path)
    assert np.count_nonzero(graph["edge_labels"] == 1) > 0.98 * graph["segments"].shape[1] > 300
    assert main(list(map(str, command))) == 1
    assert "is not empty" in capsys.readouterr().err


@skip_without("acts")
def test_acts_is_given_the_field_of_the_detector_file(tmp_path):
    import acts

    from trackd.training.fatras import field_map

    field = field_map(DETECTORS / "trackml.json", tmp_path)
    cache = field.makeCache(acts.MagneticFieldContext())
    for r, z, tesla in ((0, 0, 2.001), (100, -500, 1.9685), (900, 1100, 1.847)):
        assert field.getField(acts.Vector3(r, 0, z), cache)[2] / acts.UnitConstants.T == pytest.approx(tesla, abs=1e-3)
