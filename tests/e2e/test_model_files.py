"""A model folder with a mistake stops the daemon, with a message that names it."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import DEFAULT_MODELS, FailedToStart
from small_events import NETWORK, graph, hits, write_network
from trackctl_process import DETECTORS

SEEDER = {
    **json.loads((DEFAULT_MODELS / "seeds" / "model.json").read_text()),
    "detector": str(DETECTORS / "trackml.json"),
}


def write_model(models, settings, name="model", **layout):
    write_network(models / name)
    (models / name / "model.json").write_text(json.dumps(settings, **layout))
    return models / name


def stage(*inputs, name="logit", mlp="head"):
    return {"name": name, "mlp": mlp, "inputs": inputs}


@pytest.mark.parametrize(
    ("settings", "pattern"),
    [
        ({**SEEDER, "format": 2}, "'format' must be 1"),
        ({**SEEDER, "kind": "seed"}, "'kind' is 'seed', but must be one of: echo, seeds"),
        ({"format": 1}, "'kind' must be given as one of: echo"),
        ({**SEEDER, "max_d0": 1}, "unknown key 'max_d0'"),
        ({**SEEDER, "triplets": {"min_pT": 1}}, "triplets: unknown key 'min_pT'"),
        ({**SEEDER, "triplets": {"min_pt": "1"}}, "'min_pt' must be a number from"),
        ({**SEEDER, "doublets": {"min_pt": 1}}, "'min_pt' must be a list of 2 numbers"),
        ({**SEEDER, "seeds_per_middle": 1.5}, "'seeds_per_middle' must be a whole number"),
        ({**SEEDER, "phi_bins": 53}, "'phi_bins' must be a power of two"),
        ({**SEEDER, "detector": "absent.json"}, "absent.json: No such file"),
        ({**SEEDER, "middle_layers": [{"volume_id": 8, "layer_ids": [5]}]}, "no layer 5 in volume 8"),
        ({**SEEDER, "middle_layers": [{"volume_id": 13}]}, "in 'middle_layers' but not in 'layers'"),
        ({**SEEDER, "middle_layers": []}, "one of them a middle layer"),
        ({**NETWORK, "precision": "int8"}, "must be one of: fp32, bf16, fp16"),
        ({**NETWORK, "gpu_precision": "fixed"}, "'gpu_precision' is 'fixed', but must be one of: fp32, bf16, fp16"),
        ({**NETWORK, "edge_features": ["deta"]}, "'deta' needs a node feature named 'eta'"),
        ({**NETWORK, "weights": "model.json"}, "is not a safetensors file"),
        ({**NETWORK, "mlps": {"head": [{"affine": True}]}}, "no tensor 'head.0.scale'"),
        ({**NETWORK, "mlps": {"head": [{"activation": "mish"}]}}, "layer 0 of 'head': 'activation' is 'mish'"),
        ({**NETWORK, "stages": [stage("source(x)")]}, r"stage 0: input 'source\(x\)': names no earlier stage"),
        ({**NETWORK, "stages": [stage("sum_in(node_features)")]}, "'sum_in' needs a value on edges"),
        ({**NETWORK, "stages": [stage("source(node_features)", "node_features")]}, "mixes rows of nodes and of edges"),
        ({**NETWORK, "stages": [stage("source(node_features)")]}, "'head.0.weight' must have 3 columns"),
        ({**NETWORK, "stages": [stage("node_features", "node_features")]}, "one value for each edge"),
        ({**NETWORK, "stages": 2 * NETWORK["stages"]}, "the name 'logit' is already taken"),
    ],
)
def test_the_mistake_is_named(start_daemon, tmp_path, settings, pattern):
    write_model(tmp_path, settings)
    with pytest.raises(FailedToStart, match=pattern):
        start_daemon(models=tmp_path)


def test_damaged_weights_are_named(start_daemon, tmp_path):
    weights = write_model(tmp_path, NETWORK) / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(FailedToStart, match="cut short"):
        start_daemon(models=tmp_path)
    save_file({"head.0.weight": np.full((1, 6), np.nan, "f4"), "head.0.bias": np.zeros(1, "f4")}, weights)
    with pytest.raises(FailedToStart, match=r"'head\.0\.weight' holds a NaN"):
        start_daemon(models=tmp_path)


def test_the_hash_follows_meaning_and_not_layout(start_daemon, tmp_path):
    write_model(tmp_path, SEEDER, "seeder")
    notepad = write_model(tmp_path, SEEDER, "saved_on_windows", indent=2, sort_keys=True) / "model.json"
    notepad.write_bytes(notepad.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    write_model(tmp_path, {**SEEDER, "max_eta": 3}, "other_cut")
    write_model(tmp_path, NETWORK, "network")
    other_weights = {"head.0.weight": np.ones((1, 6), "f4"), "head.0.bias": np.zeros(1, "f4")}
    save_file(other_weights, write_model(tmp_path, NETWORK, "other_weights") / "weights.safetensors")

    daemon = start_daemon(models=tmp_path)
    seeders = [
        daemon.infer(name, hits()).parameters["model_hash"] for name in ("seeder", "saved_on_windows", "other_cut")
    ]
    networks = [daemon.infer(name, graph()).parameters["model_hash"] for name in ("network", "other_weights")]
    assert seeders[0] == seeders[1] != seeders[2]
    assert networks[0] != networks[1]
