"""The import command: what it writes, and what it refuses. tests/e2e checks the scores."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from attention_reference import random_checkpoint
from extras import run_program
from random_networks import hyper_parameters, state_dict
from torch_zip import Call, Global, save_checkpoint
from trackd.training.cli import main

TWELVE_FEATURES = {"node_features": [f"f{i}" for i in range(12)], "node_scales": [1] * 12}


class Importer:
    def __init__(self, tmp_path, capsys):
        self.checkpoint, self.folder, self.capsys = tmp_path / "model.ckpt", tmp_path / "models" / "net", capsys

    def run(self, settings, state=None, *options):
        save_checkpoint(self.checkpoint, settings, state or state_dict(settings))
        status = main(["import", str(self.checkpoint), str(self.folder), *options])
        self.out, self.err = self.capsys.readouterr()
        return status

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def model(self, settings, state=None, *options):
        assert self.run(settings, state, "--force", *options) == 0, self.err
        return json.loads(self.files()["model.json"]), load_file(self.folder / "weights.safetensors")

    def refusal(self, settings, state=None, *options):
        assert self.run(settings, state, *options) == 1
        assert not self.folder.parent.exists()
        return self.err


@pytest.fixture
def importer(tmp_path, capsys):
    return Importer(tmp_path, capsys)


def test_prints_the_inputs(importer):
    model, _ = importer.model(hyper_parameters(), None, "--precision", "bf16")
    assert model["precision"] == "bf16"
    assert "FP32 [N, 4], unscaled: r, phi, z, eta" in importer.out
    assert "region" not in importer.out
    assert not importer.err


def test_strip_endcap_overwrite(importer):
    settings = hyper_parameters(**TWELVE_FEATURES)
    assert "strip_endcap_overwrite" not in importer.model(settings)[0]
    assert "--strip-endcap-overwrite" in importer.err
    assert importer.model(settings, None, "--strip-endcap-overwrite")[0]["strip_endcap_overwrite"]
    assert "region" in importer.out


def test_dead_stages_are_left_out(importer):
    model, tensors = importer.model(hyper_parameters())
    assert [stage["name"] for stage in model["stages"]] == ["x0", "e0", "e1", "x1", "e2", "decoded", "logit"]
    assert "node_network.1" not in model["mlps"]
    assert not any(name.startswith("node_network.1") for name in tensors)


def test_pruned_neurons_are_removed(importer):
    _, tensors = importer.model(hyper_parameters("InteractionGNN2Pruning", hidden=9))
    assert [tensors[f"node_encoder.{layer}.weight"].shape for layer in (0, 1)] == [(6, 4), (9, 6)]


def test_zero_rows_stay_in_other_classes(importer):
    state = state_dict(hyper_parameters("InteractionGNN2Pruning"))
    assert importer.model(hyper_parameters(), state)[1]["node_encoder.0.weight"].shape == (8, 4)


def compiled(state):
    return {key.replace(".", "._orig_mod.", 1): tensor for key, tensor in state.items()}


def with_metrics(state):
    metrics = {"auc.tp": np.array([3]), "auc.preds": [], "loss.mean_value": np.array(0.5), "loss.weight": np.array(1.0)}
    return {**state, **metrics}


def masked(state):
    weight = state.pop("node_encoder.0.weight")
    mask = np.float32(weight != 0)
    return {**state, "node_encoder.0.weight_orig": np.where(mask, weight, 7), "node_encoder.0.weight_mask": mask}


@pytest.mark.parametrize("rewrite", [compiled, with_metrics, masked])
def test_other_forms_of_the_same_state(importer, rewrite):
    settings = hyper_parameters("InteractionGNN2Pruning")
    importer.model(settings)
    expected = importer.files()
    importer.model(settings, rewrite(state_dict(settings)))
    assert importer.files() == expected


def test_dropout_only_moves_positions(importer):
    importer.model(hyper_parameters())
    expected = importer.files()
    importer.model(hyper_parameters(hidden_dropout=0.1))
    assert importer.files() == expected


def test_defaults(importer):
    settings = hyper_parameters("InteractionGNN", node_net_recurrent=True, edge_net_recurrent=True)
    state = state_dict(settings)
    for key in ("node_net_recurrent", "edge_net_recurrent", "aggregation", "batchnorm", "node_scales", "undirected"):
        del settings[key]
    model, _ = importer.model(settings, state)
    assert model["stages"][2] == {"name": "x1", "mlp": "node_network", "inputs": ["x0", "sum_in(e0)", "sum_out(e0)"]}
    assert [feature["scale"] for feature in model["node_features"]] == [1, 1, 1, 1]


def test_a_forks_output_norm_is_found(importer):
    settings = hyper_parameters("IGNN3", affine_layer_norm=True, output_layer_norm=True)
    model, _ = importer.model({**settings, "output_layer_norm": False}, state_dict(settings))
    assert model["mlps"]["node_encoder"][-1] == {"layer_norm": True, "affine": True, "activation": "tanh"}


@pytest.mark.parametrize(
    ("model", "changes", "cause"),
    [
        ("InteractionGNN2", {"model": "HeteroInteractionGNN"}, "'model' is 'HeteroInteractionGNN'"),
        ("InteractionGNN2", {"hidden_activation": "Mish"}, "'hidden_activation' is 'Mish'"),
        ("InteractionGNN2", {"output_activation": "PReLU"}, "'output_activation' is 'PReLU'"),
        ("InteractionGNN2", {"concat": Call(Global("os", "getcwd"))}, "'concat' is <os.getcwd>"),
        ("InteractionGNN2", {"concat": True}, "'edge_network.0.0.weight' must have 48 columns"),
        ("InteractionGNN2", {"layernorm": False}, "next Linear is 'node_encoder.2'"),
        ("InteractionGNN2", {"n_graph_iters": 3}, "'edge_network.2.0.weight' is missing"),
        ("InteractionGNN2", {"n_graph_iters": 1}, "no place for 'edge_network.1.0.bias'"),
        ("InteractionGNN2", {"n_graph_iters": 101}, "from 1 to 100"),
        ("InteractionGNN2", {"n_edge_decoder_layers": 3}, "'edge_decoder' has weights for 2 layers"),
        ("InteractionGNN2", {"edge_features": ["edge_dx"]}, "'edge_features' is 'dx'"),
        ("InteractionGNN2", {"edge_features": ["deta"], "node_features": list("rabc")}, "node feature named 'eta'"),
        ("InteractionGNN2", {"node_features": ["r", "hit_r", "z", "phi"]}, "a feature twice"),
        ("InteractionGNN2", {"node_features": None}, "'node_features' is missing"),
        ("InteractionGNN2", {"node_features": ["r", "z", "phi", "\x1b[2J"]}, "a list of names"),
        ("InteractionGNN2", {"node_scales": [1, 1, 1]}, "'node_scales'"),
        ("InteractionGNN2", {"node_scales": [1, 1, 1, 0]}, "'node_scales'"),
        ("InteractionGNN2", {"node_scales": [1, 1, 1, float("nan")]}, "'node_scales'"),
        ("InteractionGNN", {"aggregation": ["sum", "median"]}, "aggregation 'median'"),
        ("IGNN3", {"aggr": "add"}, "'aggr' is 'add'"),
        ("IGNN3", {"src_dst_aggr": "outer"}, "'src_dst_aggr' is 'outer'"),
    ],
)
def test_refused_hyper_parameters(importer, model, changes, cause):
    settings = hyper_parameters(model)
    assert cause in importer.refusal({**settings, **changes}, state_dict(settings))


def test_missing_hyper_parameter(importer):
    settings = hyper_parameters()
    state = state_dict(settings)
    del settings["layernorm"]
    assert "'layernorm' is missing" in importer.refusal(settings, state)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"node_encoder.0.bias": None}, "'node_encoder.0.bias' is missing"),
        ({"node_encoder.2.running_mean": None}, "'node_encoder.2.running_mean' is missing"),
        ({"attention.weight": np.ones((2, 2))}, "no place for 'attention.weight'"),
        ({"temperature": np.array(2.0)}, "no place for 'temperature'"),
        ({"net.node_encoder.0.bias": np.ones(8)}, "appear twice"),
        ({"node_encoder.0.bias": np.ones(7)}, "has shape [7], not [8]"),
        ({"node_encoder.0.bias": np.ones(8, np.int64)}, "not floating-point"),
        ({"node_encoder.0.bias": np.full(8, np.nan)}, "'node_encoder.0.bias' holds a NaN"),
        ({"node_encoder.0.weight": np.full((8, 4), np.inf)}, "'node_encoder.0.weight' holds a NaN or an infinity"),
        ({"node_encoder.0.bias": np.full(8, 1e39)}, "'node_encoder.0.bias' holds a NaN or an infinite value"),
        ({"node_encoder.2.running_var": -np.ones(8)}, "negative variance"),
        (
            {"edge_output_transform.4.weight": np.ones((2, 8)), "edge_output_transform.4.bias": np.ones(2)},
            "the last stage must give one value for each edge",
        ),
    ],
)
def test_refused_tensors(importer, changes, cause):
    settings = hyper_parameters(batchnorm=True, track_running_stats=True)
    state = {key: tensor for key, tensor in {**state_dict(settings), **changes}.items() if tensor is not None}
    assert cause in importer.refusal(settings, state)


def test_an_attention_network_needs_no_name(importer):
    settings, state = random_checkpoint("summed")
    named = importer.model(settings, state)[0]
    assert "imported ResAGNN" in importer.out
    assert importer.model({**settings, "name": None}, state)[0] == named


@pytest.mark.parametrize(
    ("changes", "tensors", "options", "cause"),
    [
        ({"n_graph_iters": 81}, {}, (), "from 0 to 80"),
        ({"layernorm": False}, {}, (), "the next Linear is"),
        ({}, {"extra.weight": np.ones(2, "f4")}, (), "no place for 'extra.weight'"),
        (
            {},
            {"node_network.network.0.weight": np.ones((14, 5), "f4")},
            (),
            "'node_network.0.weight' must have 34 columns",
        ),
        ({}, {}, ("--word-bits=8",), "need --precision fixed"),
        ({}, {}, ("--precision=fixed", "--word-bits=4"), "6 'integer_bits' do not fit"),
    ],
)
def test_refused_attention_networks(importer, changes, tensors, options, cause):
    settings, state = random_checkpoint("summed")
    assert cause in importer.refusal({**settings, **changes}, {**state, **tensors}, *options)


def test_a_layer_pruned_away(importer):
    settings = hyper_parameters("InteractionGNN2Pruning")
    state = {**state_dict(settings), "edge_decoder.0.weight": np.zeros((8, 8))}
    assert "every neuron in layer 0 of 'edge_decoder'" in importer.refusal(settings, state)


@pytest.mark.parametrize(
    ("layer_norm", "column"), [(False, [70000] * 8), (True, [60000] + [-60000] * 7)], ids=["as stored", "once centred"]
)
def test_fp16_overflow(importer, layer_norm, column):
    settings = hyper_parameters(layernorm=layer_norm)
    state = state_dict(settings)
    state["node_encoder.0.weight"][:, 0] = column
    assert "layer 0 of 'node_encoder'" in importer.refusal(settings, state, "--precision", "fp16")
    assert "too large for the model's precision" in importer.err
    assert importer.run(settings, state, "--precision", "bf16") == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (hyper_parameters(node_features=[f"f{i}" for i in range(65)], node_scales=[1] * 65), "1 to 64 'node_features'"),
        (hyper_parameters(edge_features=["dr"] * 17), "at most 16 'edge_features'"),
        (hyper_parameters("InteractionGNN", aggregation=["sum"] * 8), "'inputs' must have 1 to 16"),
        (hyper_parameters("InteractionGNN2Pruning", n_node_net_layers=17), "a list of 1 to 16 layers"),
    ],
)
def test_limits(importer, settings, cause):
    assert cause in importer.refusal(settings)


def test_widest_layer(importer):
    def widened(width):
        shapes = {"0.weight": (width, 4), "0.bias": (width,), "3.weight": (8, width)}
        return {**state_dict(hyper_parameters()), **{f"node_encoder.{k}": np.ones(v) for k, v in shapes.items()}}

    assert "1 to 4096 rows" in importer.refusal(hyper_parameters(), widened(4097))
    assert importer.run(hyper_parameters(), widened(4096)) == 0


def test_overwrite_needs_twelve_features(importer):
    assert "needs 12 node features" in importer.refusal(hyper_parameters(), None, "--strip-endcap-overwrite")


def test_a_refusal_names_no_temporary_folder(importer):
    message = importer.refusal(hyper_parameters(edge_features=["dr"] * 17))
    assert message.startswith("trackd-model: trackd could not load the model: there must be")


def test_a_path_need_not_be_utf8(importer):
    importer.folder = importer.checkpoint.with_name(os.fsdecode(b"\xff")) / "net"
    importer.folder.parent.mkdir()
    assert importer.model(hyper_parameters())[0]["kind"] == "edge_scores"


def test_a_model_is_replaced_only_by_force(importer):
    importer.model(hyper_parameters())
    before = importer.files()
    assert importer.run(hyper_parameters(hidden=4)) == 1
    assert "--force" in importer.err
    assert importer.files() == before
    assert importer.model(hyper_parameters(hidden=4))[1]["node_encoder.0.bias"].shape == (4,)
    assert os.listdir(importer.folder.parent) == ["net"]


def test_other_files_are_never_replaced(importer):
    importer.folder.mkdir(parents=True)
    (importer.folder / "notes.txt").write_text("mine")
    assert importer.run(hyper_parameters(), None, "--force") == 1
    assert "'notes.txt'" in importer.err
    assert importer.files() == {"notes.txt": b"mine"}


@pytest.mark.parametrize("failing", ["write", "rename"])
def test_a_failure_leaves_the_old_model(importer, monkeypatch, failing):
    def fail(*_):
        raise OSError("no space left")

    importer.model(hyper_parameters())
    before, rename = importer.files(), Path.rename
    if failing == "write":
        monkeypatch.setattr(os, "fsync", fail)
    else:
        monkeypatch.setattr(Path, "rename", lambda path, to: fail() if path.name == "new" else rename(path, to))
    assert importer.run(hyper_parameters(hidden=4), None, "--force") == 1
    assert "no space left" in importer.err
    assert importer.files() == before
    assert os.listdir(importer.folder.parent) == ["net"]


def test_as_a_program(importer):
    def run():
        return run_program("import", importer.checkpoint, importer.folder, umask=0o022)

    missing = run()
    assert (missing.returncode, missing.stderr.count("\n")) == (1, 1)
    assert "model.ckpt" in missing.stderr
    save_checkpoint(importer.checkpoint, hyper_parameters(), state_dict(hyper_parameters()))
    assert run().returncode == 0
    # The daemon usually runs as another user.
    assert [path.stat().st_mode & 0o777 for path in (importer.folder, *importer.folder.iterdir())] == [
        0o755,
        0o644,
        0o644,
    ]
