"""Checkpoints, imported and served on every device, against acorn's scores and the float64 reference."""

import functools
import itertools

import numpy as np
import pytest

import attention_reference
import random_networks
import stored_cases
from acorn_reference import Reference
from daemon_process import DEVICES
from random_networks import SWITCHES, hyper_parameters, state_dict
from stored_cases import request
from torch_zip import save_checkpoint
from trackctl_process import data_folder
from trackd.training.checkpoint import read_checkpoint
from trackd.training.cli import main
from trackd.training.folder import write_folder
from trackd.training.folder_reader import read_network
from trackd.training.network import Layer

SEEDS = range(10)  # enough to try every value of every switch
LEAST_SPREAD = 0.02
ITK_FEATURES = [f"{name}{suffix}" for suffix in ("", "_1", "_2") for name in random_networks.SCALES]

# The largest and the mean error of the random networks' scores.
TOLERANCES = {"fp32": (2e-4, 1e-5), "fp16": (3e-2, 1e-3), "bf16": (2e-1, 8e-3)}


def import_model(checkpoint, folder, *options):
    assert main(["import", str(checkpoint), str(folder), *options]) == 0


def lively_network(settings, seed, graph):
    """Scores that hardly differ between edges would agree with almost anything, so the weights grow until they do."""
    tried = []
    for gain in (1.2, 1.7, 2.4, 3.4, 5, 7):
        state = state_dict(settings, seed, gain)
        scores = Reference(settings, state).scores(*graph)
        if scores.std() > LEAST_SPREAD:
            return state, scores
        tried.append((state, scores))
    return tried[0]


@pytest.fixture(scope="module")
def random_models(tmp_path_factory):
    """For a class and a precision: a folder of models, and each one's request and true scores."""

    @functools.cache
    def make(model, precision):
        folder, graph, cases = tmp_path_factory.mktemp("random"), random_networks.graph(), {}
        for seed in SEEDS if precision == "fp32" else SEEDS[:3]:
            settings = hyper_parameters(model, seed)
            state, expected = lively_network(settings, seed, graph)
            checkpoint = save_checkpoint(folder / "model.ckpt", settings, state)
            import_model(checkpoint, folder / "models" / f"seed{seed}", "--precision", precision)
            cases[f"seed{seed}"] = request(settings, *graph), expected
        return folder / "models", cases

    return make


@pytest.mark.parametrize("model", SWITCHES)
@pytest.mark.slow
def test_random_networks_tell_edges_apart(random_models, model):
    """Not all can: a LayerNorm on the logit gives 0, and chains of sigmoids fade."""
    spreads = [expected.std() for _, expected in random_models(model, "fp32")[1].values()]
    assert np.median(spreads) > LEAST_SPREAD


def random_runs():
    for device, model in itertools.product(DEVICES, SWITCHES):
        heavy = device == "emulator" and model not in ("InteractionGNN2", "IGNN3")
        yield pytest.param(device, model, marks=[pytest.mark.heavy] if heavy else [])


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(("device", "model"), list(random_runs()))
@pytest.mark.slow
def test_random_networks(serve, random_models, model, precision):
    folder, cases = random_models(model, precision)
    daemon = serve(folder)
    largest, mean = TOLERANCES[precision]
    for name, (inputs, expected) in cases.items():
        errors = abs(daemon.infer(name, inputs).outputs["scores"] - expected)
        assert errors.max() < largest and errors.mean() < mean, name


@pytest.mark.parametrize("device", DEVICES)
def test_strip_endcap_overwrite(serve, tmp_path):
    hits, edges = random_networks.graph()
    rng = np.random.default_rng(2)
    hits.update({name: rng.permutation(hits[name.split("_")[0]]) for name in ITK_FEATURES[4:]})
    region = rng.integers(1, 7, len(hits["r"]), dtype=np.int32)
    scales = list(random_networks.SCALES.values()) * 3
    settings = hyper_parameters(node_features=ITK_FEATURES, node_scales=scales, edge_features=["dr", "dphi"])
    state = state_dict(settings)
    checkpoint = save_checkpoint(tmp_path / "model.ckpt", settings, state)
    import_model(checkpoint, tmp_path / "models" / "itk", "--strip-endcap-overwrite")

    reply = serve(tmp_path / "models").infer("itk", {**request(settings, hits, edges), "region": region})
    reference = Reference(settings, state)
    assert abs(reply.outputs["scores"] - reference.scores(hits, edges, region)).max() < TOLERANCES["fp32"][0]
    assert abs(reply.outputs["scores"] - reference.scores(hits, edges)).max() > 1e-2


def stored_runs():
    for device, (case, precision) in itertools.product(DEVICES, stored_cases.RUNS):
        heavy = case == "atlas-d128" or (device == "emulator" and case != "batchnorm-recurrent")
        yield pytest.param(device, case, precision, marks=[pytest.mark.heavy] if heavy else [])


@pytest.mark.parametrize(("device", "case", "precision"), list(stored_runs()))
@pytest.mark.slow
def test_stored_cases(serve, tmp_path, case, precision):
    import_model(stored_cases.checkpoint(case), tmp_path / case, "--precision", precision)
    settings = read_checkpoint(stored_cases.checkpoint(case)).hyper_parameters
    scores = serve(tmp_path).infer(case, request(settings, *stored_cases.graph())).outputs["scores"]
    expected = stored_cases.scores(case)
    errors, changed = abs(scores - expected), np.count_nonzero((scores > 0.5) != (expected > 0.5))
    print(f"largest error {errors.max():.2g}, mean {errors.mean():.2g}; {changed} edges change side")
    if precision == "fp32":
        assert errors.max() < 2e-3 and errors.mean() < 1e-4
    else:
        assert np.isfinite(scores).all() and changed <= 0.002 * len(expected)


@pytest.mark.parametrize("device", DEVICES)
def test_attention_networks(serve, tmp_path):
    features, ends = attention_reference.random_graph()
    cases = {
        "summed": ("ReLU", True, "fp32"),
        "two_sided": ("Tanh", False, "fp32"),
        "flat": ("ReLU", True, "fp16"),  # which a GPU fuses
    }
    expected = {}
    for form, (activation, layer_norm, precision) in cases.items():
        settings, state = attention_reference.random_checkpoint(form, activation, layer_norm)
        checkpoint = save_checkpoint(tmp_path / "model.ckpt", settings, state)
        import_model(checkpoint, tmp_path / "models" / form, "--precision", precision)
        expected[form] = attention_reference.scores(form, settings, state, features, ends)
    daemon = serve(tmp_path / "models")
    for form, (*_, precision) in cases.items():
        errors = abs(
            daemon.infer(form, {"node_features": features, "edge_index": ends}).outputs["scores"] - expected[form]
        )
        assert expected[form].std() > LEAST_SPREAD
        assert errors.max() < TOLERANCES[precision][0] and errors.mean() < TOLERANCES[precision][1], form


@pytest.mark.parametrize(
    "device", [pytest.param(name, marks=[pytest.mark.heavy] if name == "emulator" else []) for name in DEVICES]
)
def test_exatrkx_checkpoint_gives_its_authors_logits(serve, tmp_path):
    folder = data_folder("exatrkx")
    nodes, edges, logits = (np.loadtxt(folder / f"{name}.csv", delimiter=",") for name in ("nodes", "edges", "logits"))
    import_model(folder / "resagnn.ckpt", tmp_path / "resagnn")
    # An FP32 score near 1 hides the last digits of its logit, so a copy gives the sigmoid of an eighth of it.
    network = read_network(tmp_path / "resagnn")
    *hidden, last = network.mlps["edge_network"]
    network.mlps["head"] = [*hidden, Layer(last.weight / 8, last.bias / 8)]
    network.stages[-1] = network.stages[-1]._replace(mlp="head")
    write_folder(network, tmp_path / "eighth")

    daemon, inputs = serve(tmp_path), {"node_features": nodes.astype("f4"), "edge_index": edges.astype("i8")}
    scores, eighths = (daemon.infer(name, inputs).outputs["scores"].astype("f8") for name in ("resagnn", "eighth"))
    errors = abs(8 * np.log(eighths / (1 - eighths)) - logits)
    assert errors.max() < 1e-3
    assert abs(np.log(scores / (1 - scores)) - logits).max() < 1e-3
    assert abs(scores - 1 / (1 + np.exp(-logits))).max() < 1e-4
