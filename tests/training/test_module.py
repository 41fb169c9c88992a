"""The network in PyTorch, read back from its folder, against the float64 reference."""

import json

import numpy as np
import pytest

import random_networks
from acorn_reference import Reference
from extras import skip_without
from random_networks import hyper_parameters, state_dict
from torch_zip import save_checkpoint
from trackd.training.cli import main
from trackd.training.errors import RefusalError
from trackd.training.folder import network_files
from trackd.training.folder_reader import read_network

CASES = [(model, seed) for model in ("InteractionGNN", "InteractionGNN2", "IGNN3") for seed in range(8)]


def imported(folder, model, seed, **changes):
    settings = hyper_parameters(model, seed, **changes)
    state = state_dict(settings, seed or 0)
    save_checkpoint(folder / "model.ckpt", settings, state)
    assert main(["import", str(folder / "model.ckpt"), str(folder / "model")]) == 0
    return read_network(folder / "model"), Reference(settings, state)


def module_inputs(network):
    import torch

    from trackd.training.train.features import edge_features

    hits, edges = random_networks.graph()
    raw, ends = {name: torch.tensor(column).double() for name, column in hits.items()}, torch.tensor(edges)
    ends = torch.cat([ends, ends.flip(0)], 1) if network.undirected else ends
    nodes = torch.stack([raw[name] / scale for name, scale in network.node_features.items()], 1).float()
    return nodes, edge_features(network, raw, ends), ends


@pytest.mark.slow
@skip_without("torch")
@pytest.mark.parametrize(("model", "seed"), CASES)
def test_the_module_gives_the_references_scores(model, seed, tmp_path):
    from trackd.training.train.module import Module

    network, reference = imported(tmp_path, model, seed, hidden=12)
    module = Module(network)
    logits = module(*module_inputs(network)).view(1 + network.undirected, -1).mean(0)
    np.testing.assert_allclose(logits.sigmoid().detach(), reference.scores(*random_networks.graph()), atol=2e-4)
    logits.sum().backward()
    assert all(values.grad.isfinite().all() for values in module.parameters())
    assert network_files(module.trained()) == {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "seeds"}, "not a model of the kind edge_scores"),
        ({"colour": 1}, "unknown key 'colour'"),
        ({"undirected": 1}, "'undirected' of the model must be of type bool"),
        ({"weights": "model.json"}, "not a safetensors file"),
        ({"stages": []}, "'stages' is empty"),
        ({"mlps": {}}, "must have 'node_encoder'"),
        ({"mlps": {"node_encoder": [{"affine": True}]}}, "no tensor 'node_encoder.0.scale'"),
        ({"stages": [{"name": "x", "mlp": "node_encoder", "inputs": ["source(y)"]}]}, "not an earlier value"),
        ({"node_features": [{"name": "r", "scale": float("nan")}]}, "'scale' must not be zero, nor beyond"),
        ({"node_features": [{"name": "r"}]}, "takes 4 values, but is given 1"),
    ],
)
def test_a_faulty_folder_is_refused(change, words, tmp_path):
    imported(tmp_path, "InteractionGNN", None)
    path = tmp_path / "model" / "model.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(RefusalError, match=words):
        read_network(path.parent)
