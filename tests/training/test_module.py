"""The network in PyTorch, read back from its folder, against the float64 reference."""

import numpy as np
import pytest

import random_networks
from acorn_reference import Reference
from extras import skip_without
from random_networks import hyper_parameters, state_dict
from torch_zip import save_checkpoint
from trackd.training.cli import main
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

    from trackd.training.train.features import computed_features

    hits, edges = random_networks.graph()
    raw, ends = torch.tensor(np.stack([hits[name] for name in network.node_features], 1)), torch.tensor(edges)
    nodes, by_way = computed_features(network, raw, ends)
    return nodes, by_way.transpose(0, 1).flatten(0, 1), torch.cat([ends, ends.flip(0)][: by_way.shape[1]], 1)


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
