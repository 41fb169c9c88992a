"""trackd-model prune, from a model and graphs to a smaller model that the daemon serves."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors.numpy import load_file

import trackd
from daemon_process import DEFAULT_MODELS
from extras import skip_without
from gnn_models import export, hit_columns, served_scores, write_gnn
from random_networks import hyper_parameters, state_dict
from torch_zip import save_checkpoint
from trackctl_process import simulate
from trackd.training.cli import main
from trackd.training.folder_reader import read_network

pytestmark = [pytest.mark.heavy, pytest.mark.slow, skip_without("torch")]


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    events = simulate(folder, "-n2", "--pileup=20")
    for each in events:
        export(DEFAULT_MODELS / "gnn_tracks", each, folder / "graphs")
    return events[-1]  # the one that is held out


@pytest.fixture
def prune(event, monkeypatch):
    from trackd.training.prune import importance, timing
    from trackd.training.train import examples

    monkeypatch.setattr(examples, "SECTORS_PER_STEP", 1)
    monkeypatch.setattr(importance, "BATCHES", 2)
    monkeypatch.setattr(timing, "REPEATS", 1)

    def run(model, folder, *options):
        given = [model, folder, event.parent / "graphs", "--threads=1", "--device=cpu"]
        return main(["prune", *map(str, [*given, *options])])

    return run


@pytest.fixture
def checkpoint(tmp_path):
    """Undirected, with shared MLPs and BatchNorm, and with other features than the graphs."""
    switches = {"undirected": True, "batchnorm": True, "node_net_recurrent": True, "edge_net_recurrent": True}
    settings = hyper_parameters("InteractionGNN", hidden=16, nb_node_layer=1, **switches)
    save_checkpoint(tmp_path / "model.ckpt", settings, state_dict(settings))
    return tmp_path / "model.ckpt"


def table(folder, name="table.csv"):
    with (folder.with_name(f"{folder.name}.pruning") / name).open() as file:
        return list(csv.DictReader(file))


def efficiency_at(purity, scores, labels):
    is_segment = labels[labels < 2][np.argsort(-scores[labels < 2])] == 1
    found = is_segment.cumsum()
    return found[found / np.arange(1, len(found) + 1) >= purity].max() / found[-1]


def test_a_pipeline_is_pruned_to_its_target_and_served(prune, event, start_daemon, tmp_path):
    folder = tmp_path / "models" / "small"
    assert prune(DEFAULT_MODELS / "gnn_tracks", folder, "--target=0.5", "--floor=0.8", "--steps=8") == 0
    rows, network = table(folder), read_network(folder / "network")
    assert [row["chosen"] for row in rows] == ["0"] * (len(rows) - 1) + ["1"] and 0.45 < float(rows[-1]["share"]) <= 0.5
    assert int(rows[-1]["parameters"]) == sum(tensor.size for tensor in network.tensors().values())
    assert float(rows[-1]["efficiency"]) > float(rows[-2]["efficiency_after_cut"])
    assert all(float(row["engine_ms"]) > 0 for row in rows)
    assert {len(layer.weight) for layers in network.mlps.values() for layer in layers} == {1, 16, 32, 48}
    assert not network.mlps["node_network_0"][0].weight[:, -3].any()  # it stays blind to phi

    assert main(["convert", str(folder / "network"), str(folder / "network"), "--precision=fp32", "--force"]) == 0
    graph = export(folder, event, tmp_path)  # in FP32, as pruning measures it
    in_engine = efficiency_at(float(rows[-1]["purity"]), graph["scores"], graph["edge_labels"])
    assert in_engine == pytest.approx(float(rows[-1]["efficiency"]), abs=0.002)
    tracks = start_daemon(models=folder.parent).infer("small", hit_columns(graph)).outputs
    assert len(tracks["track_chi2"]) > 50
    plot = ElementTree.parse(folder.with_name("small.pruning") / "plot.svg")
    assert len(plot.findall(".//{*}circle")) == 2 * len(rows)


def test_it_stops_at_the_floor_and_keeps_the_round_before(prune, tmp_path, capsys):
    options = ("--steps=0", "--amount=0.25", "--align=8", "--keep-latent", "--importance=obd", "--target=0.1")
    assert prune("edge_scores", tmp_path / "net", *options, "--floor=0.9", "--trackd-device=abacus") == 0
    assert "fell below the floor" in capsys.readouterr().err
    *_, chosen, last = table(tmp_path / "net")
    assert chosen["chosen"] == "1" and float(chosen["efficiency"]) >= 0.9 > float(last["efficiency"])
    assert last["engine_ms"] == ""
    weights = load_file(tmp_path / "net" / "weights.safetensors")
    assert weights["edge_encoder.1.weight"].shape == (16, int(chosen["edge_encoder.0"]))

    assert prune(DEFAULT_MODELS / "edge_scores", tmp_path / "none", "--steps=0", "--one-shot", "--target=0.02") == 1
    assert "no pruned network reached the floor" in capsys.readouterr().err
    assert not (tmp_path / "none").exists() and len(table(tmp_path / "none")) == 2


def test_an_interrupted_run_resumes_to_the_same_weights(prune, checkpoint, tmp_path, monkeypatch, capsys):
    from trackd.training.prune import command, rounds
    from trackd.training.train import loop

    def save_and_stop(*arguments):
        save(*arguments)
        stop()

    def stop(*arguments):
        raise KeyboardInterrupt

    save, options = loop._save, ("--steps=2", "--final-steps=0", "--target=0.3", "--floor=0", "--amount=0.25")
    monkeypatch.setattr(rounds, "REPORT_EVERY", 1)
    assert prune(checkpoint, tmp_path / "whole", *options) == 0
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_save", save_and_stop)
        assert [prune(checkpoint, tmp_path / "resumed", *options) for _ in range(3)] == [130] * 3
    assert prune(checkpoint, tmp_path / "resumed", *options, "--norm=l1", "--force") == 1
    assert "with other --norm" in capsys.readouterr().err
    with monkeypatch.context() as patch:
        patch.setattr(command, "time_models", stop)
        assert prune(checkpoint, tmp_path / "resumed", *options) == 130
    assert "resuming from round 2" in capsys.readouterr().err
    assert prune(checkpoint, tmp_path / "resumed", *options) == 0
    whole, resumed = ((tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "resumed"))
    assert resumed == whole

    assert prune(checkpoint, tmp_path / "whole", *options[:-1], "--one-shot", "--criterion=threshold", "--force") == 0
    assert len(table(tmp_path / "whole")) == 2 and float(table(tmp_path / "whole")[1]["share"]) <= 0.3


def test_the_scan_finds_the_layer_that_can_be_spared(prune, tmp_path):
    """Nothing reads the last node network, once the weights from it are zero."""
    from trackd.training.folder import write_folder

    network = read_network(DEFAULT_MODELS / "edge_scores")
    network.mlps["edge_network_3"][0].weight[:, 64:] = 0
    write_folder(network, tmp_path / "source")
    options = ("--sensitivity", "--keep-latent", "--one-shot", "--align=1", "--amount=8", "--steps=0", "--purity=0.99")
    prune(tmp_path / "source", tmp_path / "net", *options)
    scan, widths = table(tmp_path / "net", "sensitivity.csv"), table(tmp_path / "net")[1]
    spared = {row["layer"]: int(row["eighths_spared"]) for row in scan}
    assert spared["node_network_3.0"] == 7 > spared["edge_encoder.0"]
    before = table(tmp_path / "net")[0]
    assert all(int(widths[row["layer"]]) == int(before[row["layer"]]) - int(8 * float(row["factor"])) for row in scan)


@pytest.mark.parametrize("source", ["checkpoint", "helices"])
def test_training_sees_what_the_engine_serves(source, checkpoint, event, start_daemon, tmp_path):
    """For undirected networks, whose features the graph files do not hold."""
    import torch

    from trackd.training.train.examples import logits_of, make_examples
    from trackd.training.train.graphs import list_files, read_graphs
    from trackd.training.train.module import Module

    folder = tmp_path / "models" / "net"
    if source == "checkpoint":
        assert main(["import", str(checkpoint), str(folder)]) == 0
    else:
        shutil.copytree(DEFAULT_MODELS / "edge_scores", folder)
        settings = json.loads((folder / "model.json").read_text())
        stages = [stage for stage in settings["stages"] if "drop_below" not in stage]
        changes = {"undirected": True, "stages": stages, "cpu_precision": "fp32"}
        (folder / "model.json").write_text(json.dumps(settings | changes))
    network, files = read_network(folder), read_graphs(list_files([event.parent / "graphs"])[-1:])
    (example,) = make_examples(network, files.features, files.events, [], torch.device("cpu"))
    ours = logits_of(Module(network), example).sigmoid().detach().numpy()
    graph = {name: tensor.numpy() for name, tensor in files.events[0].items()}
    served = served_scores(start_daemon(models=folder.parent), "net", graph)
    in_order_of_phi = np.argsort(np.arctan2(graph["y"], graph["x"])[graph["edge_index"][0]], kind="stable")
    assert served.std() > 0.02 and abs(ours - served[in_order_of_phi]).mean() < 1e-4


def test_mistakes_are_named_before_any_training(prune, tmp_path, capsys):
    (tmp_path / "notes.pruning").mkdir()
    (tmp_path / "notes.pruning" / "mine.txt").write_text("my notes")
    shutil.copytree(DEFAULT_MODELS / "edge_scores", tmp_path / "charged")
    path = tmp_path / "charged" / "model.json"
    path.write_text(path.read_text().replace('"eta"', '"charge"').replace('"deta"', '"dphi"'))
    default = DEFAULT_MODELS / "edge_scores"
    for model, folder, words in [
        (tmp_path / "absent", "new", "is not a model folder"),
        (DEFAULT_MODELS / "seeds", "new", "not a model of the kind edge_scores or gnn_tracks"),
        (write_gnn(tmp_path / "lost", "../absent"), "new", "No such file"),
        (tmp_path / "charged", "new", "the node feature 'charge', which the graphs lack"),
        (default, "charged", "already holds a model"),
        (default, "notes", "is not the work folder"),
    ]:
        assert prune(model, tmp_path / folder) == 1
        assert words in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["charged", "lost", "notes.pruning"]


def test_a_name_finds_a_model_of_the_daemons_installation(prune, event, tmp_path):
    """The model takes cells, so it names a table of modules, which the result must hold too."""
    daemon, mine = tmp_path / "bin" / "trackd", tmp_path / "share" / "trackd" / "models" / "mine"
    daemon.parent.mkdir()
    daemon.touch(0o755)
    simulate(tmp_path / "cells", "--pileup=1", "--cells")
    write_gnn(mine, cells={"modules": "../../../../cells/detectors.csv"})
    options = ("--steps=0", "--one-shot", "--floor=0", "--importance=magnitude")
    assert prune("mine", tmp_path / "small", *options) == 1
    assert prune("mine", tmp_path / "small", *options, "--trackd", daemon) == 0
    shutil.rmtree(tmp_path / "cells")
    assert trackd.load(tmp_path / "small", "cpu").takes == "cells"


def test_the_source_is_never_replaced(prune, tmp_path, capsys):
    pipeline = shutil.copytree(DEFAULT_MODELS / "belle2_trigger", tmp_path / "models" / "trigger")
    shutil.copytree(DEFAULT_MODELS.parent / "detectors", tmp_path / "detectors")
    earlier = shutil.copytree(pipeline / "network", tmp_path / "net.pruning" / "rounds" / "round-01")
    (tmp_path / "link").symlink_to(pipeline)
    for model, folder, words in [
        (pipeline, tmp_path / "link", "which is being pruned"),
        (pipeline, pipeline / "network", "which is being pruned"),
        (pipeline / "network", pipeline / "network", "which is being pruned"),
        (earlier, tmp_path / "net", "is in the work folder"),
    ]:
        assert prune(model, folder, "--force", "--steps=0", "--one-shot") == 1
        assert words in capsys.readouterr().err


@pytest.mark.parametrize("options", ["--threshold=0.2", "--amount=4 --criterion=threshold", "--scan-steps=5"])
def test_an_option_that_would_do_nothing_is_refused(prune, tmp_path, capsys, options):
    assert prune(DEFAULT_MODELS / "edge_scores", tmp_path / "net", *options.split(), "--steps=0", "--one-shot") == 1
    assert f"{options.split('=')[0]} needs --" in capsys.readouterr().err
