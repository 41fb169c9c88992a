"""The parts of pruning: couplings, resizing, importance, the choice of widths, and the measure of accuracy."""

from importlib.util import find_spec

import numpy as np
import pytest

if not find_spec("torch"):
    pytest.skip("torch, of tests/requirements-all.txt, is absent", allow_module_level=True)

import torch

import attention_reference
from test_module import CASES, imported, module_inputs
from trackd.training.acorn.attention import lower_attention
from trackd.training.checkpoint import Checkpoint
from trackd.training.folder import check_files, network_files
from trackd.training.network import Input, Layer, Network, Stage
from trackd.training.prune import importance
from trackd.training.prune.cuts import Cut, Cutter, next_width
from trackd.training.prune.groups import find_groups, resize
from trackd.training.prune.sensitivity import factors, neuron_masks
from trackd.training.prune.tuning import Tuner, efficiency_at
from trackd.training.train.edges import edge_weights
from trackd.training.train.examples import Example, draw_batch, logits_of
from trackd.training.train.module import Module, random_mlp

pytestmark = pytest.mark.slow


def assert_resized_equals_masked(network, inputs):
    random, groups = np.random.default_rng(0), find_groups(network)
    kept = {group.name: np.sort(random.permutation(group.width)[: group.width * 2 // 3]) for group in groups}
    smaller = resize(network, groups, kept)
    check_files(network_files(smaller))
    assert {group.name: group.width for group in find_groups(smaller)} == {name: len(at) for name, at in kept.items()}
    assert smaller.count_parameters() < 0.7 * network.count_parameters()
    inputs = (inputs[0].double(), inputs[1].double(), inputs[2])
    with torch.no_grad():
        masked = Module(network).double()(*inputs, neuron_masks(network, groups, kept, torch.device("cpu")))
        np.testing.assert_allclose(Module(smaller).double()(*inputs), masked, atol=1e-7)


@pytest.mark.parametrize(("model", "seed"), CASES)
def test_resizing_gives_the_masked_scores(model, seed, tmp_path):
    network, _ = imported(tmp_path, model, seed, hidden=12)
    assert_resized_equals_masked(network, module_inputs(network))


@pytest.mark.parametrize("form", attention_reference.FORMS)
def test_resizing_follows_residuals_and_attention(form):
    network = lower_attention(Checkpoint(*attention_reference.random_checkpoint(form), []))
    latent = [group for group in find_groups(network) if group.is_latent]
    assert [{side.mlp for side, _ in group.members if side.axis == 0} for group in latent] == [
        {"input_network", "node_network"}
    ]
    nodes, ends = map(torch.tensor, attention_reference.random_graph())
    assert_resized_equals_masked(network, (nodes, torch.zeros(ends.shape[1], 0), ends))


def test_a_shared_mlp_may_split_its_inputs_differently_each_time():
    """The first 3 columns of `wide` stand where the features do, so only its last 9 can go."""
    random = np.random.default_rng(0)
    shapes = {"narrow": [3, 9], "wide": [3, 12], "shared": [12, 12], "head": [24, 1]}
    mlps = {name: random_mlp(widths, "tanh", random, bare_end=name != "wide") for name, widths in shapes.items()}
    stages = [
        Stage("narrow", "narrow", [Input("node_features")], activation="sigmoid"),
        Stage("wide", "wide", [Input("node_features")]),
        Stage("a", "shared", [Input("node_features"), Input("narrow")]),
        Stage("b", "shared", [Input("wide")]),
        Stage("logit", "head", [Input("a", "source"), Input("b", "target")]),
    ]
    network = Network(dict.fromkeys("xyz", 1), [], mlps, stages)
    assert [(group.name, group.width) for group in find_groups(network)] == [("narrow.0", 9), ("shared.0", 12)]
    nodes, ends = map(torch.tensor, attention_reference.random_graph())
    assert_resized_equals_masked(network, (nodes, torch.zeros(ends.shape[1], 0), ends))


@pytest.fixture
def tuner():
    """Of a network on one edge feature. Neuron 0 is large but never fires, and neuron 1 is small but does."""
    hidden = Layer(np.array([[-5.0], [0.5], [1]]), np.zeros(3), activation="relu")
    mlps = {"mlp": [hidden, Layer(np.array([[4.0, -0.5, 2]]), np.zeros(1))]}
    network = Network({"r": 1}, ["dr"], mlps, [Stage("logit", "mlp", [Input("edge_features")])])
    features, labels = torch.linspace(0.1, 2, 40).view(-1, 1, 1), torch.arange(40) % 3
    example = Example(torch.zeros(1, 1), torch.zeros(0, 1), torch.zeros(2, 40).long(), features, labels, labels * 0.0)
    return Tuner(network, [example], torch.device("cpu"), false_weight=2, distil=0)


def weight_scores(method, tuner):
    return importance.score_weights(method, Module(tuner.parent), tuner, np.random.default_rng(0))


def test_the_scores_follow_their_definitions(tuner, monkeypatch):
    batch = draw_batch(tuner.examples, np.random.default_rng(0))
    feature, weights = batch.edge_features.flatten().numpy(), edge_weights(batch.labels, 2).numpy()
    score = logits_of(Module(tuner.parent), batch).sigmoid().detach().numpy()
    shares = np.outer([0, -0.25, 2], feature)  # of the logit: w dlogit/dw, in either layer
    gradient = abs(shares @ (weights * (score - (batch.labels == 1).numpy())))
    np.testing.assert_allclose(weight_scores("gradient", tuner)["mlp", 0][:, 0], gradient, rtol=1e-4)
    np.testing.assert_allclose(weight_scores("magnitude", tuner)["mlp", 1], [[4, 0.5, 2]])
    monkeypatch.setattr(importance, "BATCHES", 300)
    saliency = shares**2 @ (weights * score * (1 - score)) / 2
    np.testing.assert_allclose(weight_scores("obd", tuner)["mlp", 1][0], saliency, rtol=0.2)


@pytest.mark.parametrize(("norm", "expected"), [("l1", [9, 1, 3]), ("l2", np.sqrt([41, 0.5, 5]))])
def test_a_neuron_is_scored_by_its_row_and_its_column(tuner, norm, expected):
    scores = importance.score_channels(weight_scores("magnitude", tuner), find_groups(tuner.parent), norm)
    np.testing.assert_allclose(scores["mlp.0"], expected)


def widths_by_round(first, criterion="top-k", amount=0.125, align=1, scaled=None):
    cutter, cuts = Cutter(criterion, amount, 0.3, align, first, scaled or {}), [Cut(first, dict(first))]
    while cutter.can_cut(cuts[-1].widths):
        scores = {name: np.arange(width) + 5.0 for name, width in cuts[-1].widths.items()}
        cuts.append(cutter.cut(cuts[-1], scores, lambda _: False))
    return [list(cut.widths.values()) for cut in cuts[1:]]


def test_top_k_takes_smaller_steps_past_the_half():
    expected = [[width] for width in (28, 24, 20, 16, 14, 12, 10, 8, 6, 4, 2)]
    assert widths_by_round({"a": 32}) == widths_by_round({"a": 32}, amount=4) == expected


def test_the_threshold_is_on_normalised_scores():
    assert widths_by_round({"a": 32, "b": 12}, "threshold")[:2] == [[22, 8], [15, 5]]


def test_sensitive_groups_lose_less():
    scaled = factors({"hardy": 7, "middling": 4, "frail": 0})
    assert widths_by_round(dict.fromkeys(scaled, 32), amount=4, scaled=scaled)[0] == [28, 30, 31]


def test_aligned_groups_take_turns():
    assert widths_by_round(dict.fromkeys("abcd", 32), align=16)[:4] == [[16] * n + [32] * (4 - n) for n in range(1, 5)]
    assert [next_width(width, 16) for width in (100, 48, 17, 16, 9, 8, 4, 1)] == [96, 32, 16, 8, 8, 4, 4, 1]


@pytest.mark.parametrize("seed", range(20))
def test_every_round_is_smaller_and_aligned(seed):
    random = np.random.default_rng(seed)
    first = dict(zip("abcde", random.integers(1, 130, 5).tolist()))
    scaled, align = dict(zip(first, random.uniform(0.2, 1, 5))), (1, 4, 16, 32)[seed % 4]
    criterion, amount = random.choice(["top-k", "threshold"]), random.choice([0.01, 0.3, 1, 200])
    rounds = np.array([list(first.values()), *widths_by_round(first, criterion, amount, align, scaled)])
    assert (np.diff(rounds, axis=0) <= 0).all() and (np.diff(rounds.sum(1)) < 0).all() and rounds[-1].max() <= 4
    assert all(width % align == 0 or width in (4, 8, 16) for width in rounds[rounds < rounds[0]])


@pytest.mark.parametrize("purity", [0, 0.6, 0.8, 1])
def test_efficiency_is_that_of_the_best_cut(purity):
    random = np.random.default_rng(3)
    is_segment = random.random(300) < 0.4
    logits = np.round(2 * (random.normal(size=300) + 1.5 * is_segment))  # with many ties
    passed = [is_segment[logits >= cut] for cut in logits]
    expected = max((edges.sum() for edges in passed if edges.mean() >= purity), default=0) / is_segment.sum()
    assert efficiency_at(purity, torch.tensor(logits), torch.tensor(is_segment)) == pytest.approx(expected)
