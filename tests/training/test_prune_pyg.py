"""Pruning a user's own PyTorch Geometric model."""

import copy
import re
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

if not (find_spec("torch") and find_spec("torch_geometric")):
    pytest.skip("torch or torch_geometric, of tests/requirements-all.txt, is absent", allow_module_level=True)

import torch
from torch import nn
from torch.nn import functional

from trackd.training.prune import importance
from trackd.training.prune.groups import ROWS, removed
from trackd.training.prune.pyg import RefusalError, count_parameters, prune_gnn, score_linears
from trackd.training.prune.pyg_groups import find_groups, score_groups
from trackd.training.prune.pyg_import import geometric as pyg
from trackd.training.prune.pyg_layers import resized
from trackd.training.prune.pyg_trace import trace

pytestmark = pytest.mark.slow
NODES, FEATURES, CLASSES = 24, 5, 3


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.setattr(importance, "BATCHES", 1)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield torch.randn(NODES, FEATURES), torch.randint(NODES, (2, 70))


class Net(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x, edges):
        return self.function(self, x, edges)


def around(middle, width=8, **layers):
    """Two convolutions, with `middle` between them."""
    ends = {"a": pyg.GCNConv(FEATURES, 8), "b": pyg.GCNConv(width, CLASSES)}
    return Net(lambda m, x, e: m.b(middle(m, m.a(x, e)), e), **{**ends, **layers})


def skips(m, x, e):
    h = m.a(x, e).relu_()
    h += functional.dropout(functional.elu(m.norm(m.b(h, e))), 0.5, m.training)
    return m.out(torch.cat([x, h, m.c(h, e)], dim=1)).log_softmax(1)[:, :2]


def with_skips(a, b):
    return Net(skips, a=a, b=b, norm=pyg.BatchNorm(24), c=pyg.GCNConv(24, 6), out=nn.Linear(FEATURES + 30, CLASSES))


def pooled(m, x, e):
    h, batch = m.a(x, e).tanh(), torch.arange(len(x)) // 6
    pools = (pyg.global_mean_pool(h, batch), pyg.global_max_pool(h, batch), pyg.global_add_pool(h, batch))
    return m.out(torch.cat(pools, -1)).squeeze(-1)


def on_edges(m, x, e):
    h = m.a(x, e, m.encoder(x[e[0]] - x[e[1]]).relu())
    return {"edges": m.out(h[e[0]] * h[e[1], :])}


def sequential():
    convs = [(pyg.GCNConv(*ends), "x, e -> x") for ends in ((FEATURES, 8), (8, CLASSES))]
    return pyg.Sequential("x, e", [convs[0], nn.PReLU(8), nn.PReLU(), convs[1]])


GCN, GAT = (partial(kind, FEATURES, 12, 3, CLASSES) for kind in (pyg.GCN, pyg.GAT))
TWO_LAYERS = {"convs.0": 12, "convs.1": 12}
WITH_HEADS = {"convs.0": 4, "convs.1": 4, "convs.0.heads": 3, "convs.1.heads": 3, "convs.2.heads": 3}
MODELS = {  # how to build each, and the widths of its groups
    "gcn": (GCN, TWO_LAYERS),
    "gcn-jk-cat": (partial(GCN, jk="cat", norm="graph_norm"), {**TWO_LAYERS, "convs.2": 12}),
    "gcn-jk-max": (partial(GCN, jk="max", norm="instance_norm"), {"convs.0": 12}),
    "gat": (partial(GAT, heads=3, norm="batch_norm", dropout=0.5), WITH_HEADS),
    "gat-residual": (partial(GAT, heads=3, residual=True), WITH_HEADS),
    "gat-averaged": (partial(GAT, heads=3, concat=False, residual=True), {**WITH_HEADS, **TWO_LAYERS}),
    "gatv2": (partial(GAT, heads=3, v2=True, residual=True), WITH_HEADS),
    "gatv2-shared": (partial(GAT, heads=3, v2=True, share_weights=True, bias=False), WITH_HEADS),
    "unlike-heads": (
        lambda: with_skips(pyg.GATConv(FEATURES, 4, 6), pyg.GATv2Conv(24, 8, 3)),
        {"a": 4, "a.heads": 3, "c": 6},
    ),
    "joined-and-averaged": (
        lambda: with_skips(pyg.GATConv((FEATURES, FEATURES), 24, 4, concat=False), pyg.GATConv(24, 8, 3)),
        {"a": 8, "a.heads": 4, "b.heads": 3, "c": 6},
    ),
    "pooled": (lambda: Net(pooled, a=pyg.GCNConv(-1, 8), out=nn.Linear(24, 1)), {"a": 8}),
    "edges": (
        lambda: Net(
            on_edges, encoder=nn.Linear(FEATURES, 6), a=pyg.GATConv(FEATURES, 4, 2, edge_dim=6), out=nn.Linear(8, 1)
        ),
        {"encoder": 6, "a": 4, "a.heads": 2},
    ),
    "shared": (lambda: around(lambda m, h: m.mlp(m.mlp(h)), mlp=pyg.MLP([8, 6, 8])), {"a": 8, "mlp.lins.0": 6}),
    "sequential": (sequential, {"module_0": 8}),
}


def randomised(model, graph):
    """Biases and norms start out uniform, which would hide a wrong slice."""
    model(*graph)
    for tensor in model.state_dict().values():
        if tensor.dim() == 1:
            tensor.uniform_(0.5, 1.5)
    return model.eval()


def groups_of(model, graph):
    return find_groups(model, trace(model, graph), partial(score_groups, score_linears(model, None), "l2"))


def masked(model, groups, kept):
    """The model at its full size, where the neurons that go are 0 and nothing reads them."""
    model = copy.deepcopy(model).requires_grad_(False)
    for side, gone in removed(groups, kept).items():
        layer = model.get_submodule(side.mlp)
        if isinstance(layer, (nn.Linear, pyg.Linear)):
            layer.weight.index_fill_(side.axis, torch.tensor(gone, dtype=torch.long), 0)
            if side.axis == ROWS and layer.bias is not None:
                layer.bias[gone] = 0
    for name, layer in model.named_modules():
        if not getattr(layer, "concat", True) and layer.heads > 1:  # the mean is over the heads that stay
            scale = layer.heads / len(kept[f"{name}.heads"])
            layer.register_aggregate_forward_hook(lambda _, __, out, scale=scale: out * scale)
    return model


@pytest.mark.parametrize("name", MODELS)
def test_the_resized_model_equals_the_masked_one(name, graph):
    build, widths = MODELS[name]
    graph = graph[0].double(), graph[1]
    model = randomised(build().double(), graph)
    groups = groups_of(model, graph)
    assert {group.name: group.width for group in groups} == widths
    for random in map(np.random.default_rng, range(3)):
        kept = {name: np.sort(random.permutation(n)[: random.integers(min(2, n - 1), n)]) for name, n in widths.items()}
        smaller = resized(model, groups, kept)
        torch.testing.assert_close(smaller(*graph), masked(model, groups, kept)(*graph))
        assert count_parameters(smaller) < count_parameters(model)
        left = {name: len(at) for name, at in kept.items() if len(at) > 1}
        assert {group.name: group.width for group in groups_of(smaller, graph)} == left


@pytest.mark.parametrize("norm", [nn.LayerNorm, nn.RMSNorm, pyg.LayerNorm, partial(pyg.LayerNorm, mode="node")])
def test_a_norm_across_channels_is_taken_over_those_that_stay(norm, graph):
    model, stay = randomised(around(lambda m, h: m.norm(h), norm=norm(8)), graph), np.array([1, 4, 6])
    narrow = norm(3)
    narrow.load_state_dict({role: tensor[stay] for role, tensor in model.norm.state_dict().items()})
    hidden = torch.zeros(NODES, 8)
    hidden[:, stay] = narrow(model.a(*graph)[:, stay])
    smaller = resized(model, groups_of(model, graph), {"a": stay})
    torch.testing.assert_close(smaller(*graph), model.b(hidden, graph[1]))


def closeness(model, graph):
    expected = model(*graph).detach()
    return lambda other: -(other(*graph) - expected).abs().max()


def test_each_head_loses_its_own_dead_channels_and_a_dead_head_goes(graph):
    model = around(lambda _, h: h, 12, a=pyg.GATConv(FEATURES, 4, 3))
    dead = [0, 1, 4, 5, 6, 7, 9, 11]
    model.a.lin.weight.data[dead] = model.b.lin.weight.data[:, dead] = 0
    smaller = prune_gnn(model, graph, evaluate=closeness(model, graph), floor=-1e-5).model
    assert (smaller.a.heads, smaller.a.out_channels, smaller.b.in_channels) == (2, 2, 4)


def test_the_gradient_finds_large_neurons_that_never_fire(graph):
    model = around(lambda _, h: h.relu())
    model.a.lin.weight.data[:4] *= 10
    model.a.bias.data[:4] = -1000
    prune = partial(prune_gnn, model, graph, evaluate=closeness(model, graph), floor=-1e-5)
    assert prune(loss=lambda each: each(*graph).square().mean()).model.a.out_channels == 4
    with pytest.warns(UserWarning, match="100.0% of the parameters remain: a smaller model fell below the floor"):
        assert prune().model.a.out_channels == 8


def test_the_scan_spares_a_sensitive_layer(graph):
    def evaluate(model):
        return model.convs[0].out_channels

    result = prune_gnn(GCN(), graph, evaluate=evaluate, target=0.5, scan_floor=9, amount=4)
    assert result.spared == {"convs.0": 2, "convs.1": 7}
    assert result.rounds[1].widths == {"convs.0": 11, "convs.1": 8}


@pytest.mark.parametrize("criterion", ["top-k", "threshold"])
def test_rounds_reach_the_target_and_leave_the_original_alone(criterion, graph):
    def loss(model):
        model.stored = model(*graph)  # which deepcopy cannot copy
        return model.stored.square().mean()

    def fine_tune(model):
        assert model.training
        loss(model).backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
        tuned.append(model)

    model, tuned = GAT(heads=3, norm="batch_norm"), []
    loss(model)
    before = copy.deepcopy(model.state_dict())
    options = {"fine_tune": fine_tune, "loss": loss, "criterion": criterion, "target": 0.4}
    result = prune_gnn(model, graph, evaluate=lambda each: each.training, **options)
    sizes = [count_parameters(each.model) for each in result.rounds]
    assert sizes == sorted(set(sizes), reverse=True) and sizes[-1] <= 0.4 * count_parameters(model) < sizes[-2]
    assert tuned == [each.model for each in result.rounds[1:]] and result.model is tuned[-1]
    assert not any(each.score for each in result.rounds)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.training and all(parameter.grad is None for parameter in model.parameters())


def test_a_target_out_of_reach_is_warned_of(graph):
    with pytest.warns(UserWarning, match="no layer can be narrower"):
        assert prune_gnn(GCN(), graph, evaluate=lambda _: 1, target=0.01).model.convs[1].out_channels == 2


def tied():
    model = around(lambda m, h: m.d(m.c(h)), c=nn.Linear(8, 8), d=nn.Linear(8, 8))
    model.d.weight = model.c.weight
    return model


def overwrite(_, h):
    h[:, 0] = 0
    return h


REFUSED = {
    "a (SAGEConv)": lambda: around(lambda _, h: h, a=pyg.SAGEConv(FEATURES, 8)),
    "a (Mine)": lambda: around(lambda _, h: h, a=type("Mine", (pyg.GCNConv,), {})(FEATURES, 8)),
    "jk.lstm (LSTM)": partial(GCN, jk="lstm"),
    "its aggregation is std": partial(GCN, aggr="std"),
    "its parameter scale": lambda: around(lambda m, h: m.scale * h, scale=nn.Parameter(torch.ones(8))),
    "lazy": lambda: around(lambda _, h: h, a=pyg.GCNConv(-1, 8)),
    "d (Linear): it shares its weight with c": tied,
    "a.bias: add uses it outside": lambda: around(lambda m, h: h + m.a.bias),
    "spare (Linear): it does not run": lambda: around(lambda _, h: h, spare=nn.Linear(8, 8)),
    "through view, before b (GCNConv)": lambda: around(lambda _, h: h.view(-1, 2, 4).mean(1).relu(), 4),
    "through softmax": lambda: around(lambda _, h: h.softmax(1)),
    "through sum": lambda: around(lambda _, h: h / h.sum(-1, keepdim=True)),
    "through getitem": lambda: around(lambda _, h: h[:, torch.arange(8).flip(0)]),
    "channels of a through setitem": lambda: around(overwrite),
    "bipartite": lambda: Net(lambda m, x, e: m.a((x, x), e), a=pyg.GATConv(FEATURES, 4)),
    "not set": lambda: Net(lambda m, x, e: {m.a(x, e)}, a=pyg.GCNConv(FEATURES, 4)),
    "no layer of the model can be made narrower": lambda: around(lambda _, h: h * torch.arange(8)),
    "a width were written": lambda: around(lambda _, h: h + h.new_zeros(NODES, 8)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_pruned_is_refused_by_name(cause, graph):
    with pytest.raises(RefusalError, match=re.escape(cause)):
        prune_gnn(REFUSED[cause](), graph, evaluate=lambda _: 1, target=0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": None}, "a target or a floor"),
        ({"target": 50}, "target must"),
        ({"floor": 2}, "scores 1, below the floor"),
        ({"floor": np.nan}, "floor must"),
        ({"amount": 0}, "amount must"),
        ({"threshold": 1}, "threshold must"),
        ({"criterion": "topk"}, "criterion must"),
        ({"norm": "l3"}, "norm must"),
        ({"model": {}}, "not dict"),
        ({"inputs": torch.zeros(2)}, "inputs must"),
        ({"evaluate": lambda _: np.nan}, "evaluate returned nan"),
    ],
)
def test_bad_options_are_refused(options, cause, graph):
    with pytest.raises(RefusalError, match=cause):
        prune_gnn(**{"model": GCN(), "inputs": graph, "evaluate": lambda _: 1, "target": 0.5, **options})


def test_the_manuals_example_runs(graph, tmp_path, monkeypatch):
    page = Path(__file__).parents[2] / "docs/reference/pruning-your-own.md"
    everyone, model = torch.ones(NODES, dtype=torch.bool), GCN()
    names = {"model": model, "x": graph[0], "edge_index": graph[1], "train": everyone, "validation": everyone}
    names["labels"] = model(*graph).argmax(1)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[1], names)
    saved = torch.load("pruned.pt", weights_only=False)
    assert count_parameters(saved) < count_parameters(model) and names["accuracy"](saved) >= 0.75
