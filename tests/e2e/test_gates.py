"""Gates: stages with `drop_below`, after which a network runs on the edges that are left."""

import dataclasses

import numpy as np
import pytest

from daemon_process import DEVICES
from trackd.training.errors import RefusalError
from trackd.training.folder import write_folder
from trackd.training.network import Affine, Input, Layer, Network, Stage

PRECISIONS = ("fp32", "bf16", "fixed")
WIDTH = 32  # which a GPU packs, in bf16
CUTS = {"first": 0.45, "second": 0.4}


def gated_network(precision="fp32", cuts=CUTS):
    """Nothing before the last gate looks beyond its own edge. So without gates, and given only the edges that they
    keep, it must give the same bits."""
    random = np.random.default_rng(8)

    def mlp(inputs, outputs):
        hidden = Layer(random.normal(0, inputs**-0.5, (WIDTH, inputs)), np.zeros(WIDTH), True, activation="tanh")
        return [hidden, Layer(random.normal(0, WIDTH**-0.5, (outputs, WIDTH)), np.zeros(outputs))]

    def ends(nodes):
        return [Input(nodes, "source"), Input(nodes, "target")]

    mlps = {
        "x0": mlp(3, WIDTH),
        "e0": mlp(2 * WIDTH, WIDTH),
        "first": mlp(WIDTH, 1),
        "e1": mlp(WIDTH + 7, WIDTH),
        "second": mlp(WIDTH, 1),
        "x1": mlp(3 * WIDTH, WIDTH),
        "logit": mlp(3 * WIDTH, 1),
    }
    inputs = {
        "x0": [Input("node_features")],
        "e0": ends("x0"),
        "first": [Input("e0")],
        "e1": [Input("e0"), Input("first"), *ends("node_features")],
        "second": [Input("e1")],
        "x1": [Input("e0", "sum_in"), Input("e1", "mean_out"), Input("x0")],
        "logit": [Input("e1"), *ends("x1")],
    }
    stages = [Stage(name, name, inputs[name], drop_below=cuts.get(name, 0)) for name in mlps]
    return Network(dict.fromkeys("abc", 1), [], mlps, stages, precision)


def up_to(network, name):
    stages = network.stages[: [stage.name for stage in network.stages].index(name) + 1]
    return dataclasses.replace(network, stages=stages, mlps={stage.mlp: network.mlps[stage.mlp] for stage in stages})


def random_graph(seed, nodes, edges):
    random = np.random.default_rng(seed)
    features = random.normal(0, 1, (nodes, 3)).astype("f4")
    return {"node_features": features, "edge_index": random.integers(nodes, size=(2, edges))}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gates")
    for precision in PRECISIONS:
        write_folder(gated_network(precision), folder / f"gated-{precision}")
        for last in (*CUTS, "logit"):
            write_folder(up_to(gated_network(precision, {}), last), folder / f"{last}-{precision}")
    write_folder(gated_network(cuts={"first": 1}), folder / "closed")
    return folder


@pytest.mark.parametrize("device", DEVICES)
def test_dropped_edges_keep_their_gates_score_and_are_seen_no_more(serve, models):
    daemon = serve(models)

    def scores(model, graph):
        return daemon.infer(model, graph).outputs["scores"]

    for precision in PRECISIONS:
        for seed, (nodes, edges) in enumerate([(150, 301), (7, 33), (3, 1), (5, 0)]):
            graph = random_graph(seed, nodes, edges)
            expected, kept = np.zeros(edges, "f4"), np.ones(edges, bool)
            for gate, cut in CUTS.items():
                expected[kept] = scores(f"{gate}-{precision}", graph)[kept]
                before, kept = kept.sum(), kept & (expected >= np.float32(cut))
                assert edges < 300 or 0 < kept.sum() < before
            expected[kept] = scores(f"logit-{precision}", graph | {"edge_index": graph["edge_index"][:, kept]})
            assert scores(f"gated-{precision}", graph).tobytes() == expected.tobytes(), (precision, edges)
    graph = random_graph(9, 20, 50)
    assert scores("closed", graph).tobytes() == scores("first-fp32", graph).tobytes()


def with_late_event_norm():
    network = gated_network()
    network.mlps["x1"][0].event_norm = Affine(np.ones(WIDTH), np.zeros(WIDTH))
    return network


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (gated_network(cuts={"x0": 0.1}), "must give one value for each edge"),
        (gated_network(cuts={"e0": 0.1}), "must give one value for each edge"),
        (gated_network(cuts={"logit": 0.1}), "not be the last"),
        (gated_network(cuts={"first": 1.5}), "'drop_below'"),
        (dataclasses.replace(gated_network(), undirected=True), "'undirected'"),
        (with_late_event_norm(), "before an 'event_norm'"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(tmp_path, network, cause):
    with pytest.raises(RefusalError, match=cause):
        write_folder(network, tmp_path / "network")
