"""An event that a model cannot take is refused by name, and harms no other."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, Refused
from small_events import assert_identical, graph, hits, write_network

MAX_HITS = 5000


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A one-layer network, and the default seeder with low limits."""
    folder = tmp_path_factory.mktemp("models")
    seeder = json.loads((DEFAULT_MODELS / "seeds" / "model.json").read_text())
    seeder.update(detector=str(DEFAULT_MODELS / "seeds" / seeder["detector"]), max_hits=MAX_HITS, max_work=100_000)
    (folder / "seeds").mkdir()
    (folder / "seeds" / "model.json").write_text(json.dumps(seeder))
    write_network(folder / "network")
    return folder


@pytest.fixture(scope="module")
def daemon(start_module_daemon, models):
    return start_module_daemon(models=models)


def spoilt(event, name, at, value):
    event[name][at] = value
    return event


@pytest.mark.parametrize(
    ("model", "event", "pattern"),
    [
        ("tracks", hits(), "404 .*no model 'tracks'; this server has: network, seeds"),
        ("seeds", {}, "400 .*'x' is missing"),
        ("seeds", {**hits(), "charge": hits()["x"]}, "400 .*no input 'charge'"),
        ("seeds", {**hits(), "y": hits()["y"].astype("f8")}, "400 .*'y' is FP64, but must be FP32"),
        ("seeds", {**hits(), "z": hits()["z"][:-1]}, "400 .*'z' has 19 rows, but 'x' has 20"),
        ("seeds", {**hits(), "z": hits()["z"][:, None]}, r"400 .*'z' has shape \[20, 1\]"),
        ("seeds", spoilt(hits(), "y", 7, np.nan), "400 .*'y' has a NaN in row 7"),
        ("seeds", spoilt(hits(), "x", 0, -np.inf), "400 .*'x' has an infinite value in row 0"),
        ("seeds", hits(MAX_HITS // 4 + 1), "413 resource_exhausted: .*max_hits"),
        ("network", spoilt(graph(), "edge_index", (1, 4), 6), "400 .*edge 4 ends at node 6, outside"),
        ("network", spoilt(graph(), "edge_index", (0, 2), -1), "400 .*edge 2 starts at node -1"),
        ("network", spoilt(graph(), "node_features", (5, 1), np.nan), "400 .*NaN in row 5"),
        ("network", {**graph(), "edge_index": graph()["edge_index"].T}, r"400 .*shape \[9, 2\]"),
    ],
)
def test_the_cause_is_named(daemon, model, event, pattern):
    with pytest.raises(Refused, match=pattern):
        daemon.infer(model, event)


def test_empty_events_are_valid(daemon):
    outputs = daemon.infer("seeds", hits(0)).outputs
    assert (outputs["seeds"].shape, outputs["quality"].shape) == ((0, 3), (0,))
    for nodes in (0, 3):
        assert daemon.infer("network", graph(nodes, 0)).outputs["scores"].shape == (0,)


def test_the_largest_real_graph_is_within_the_default_limits(daemon):
    """With 12 features it is the wrong shape for this network, which is found only once it has all been read."""
    event = {"node_features": np.zeros((583_000, 12), "f4"), "edge_index": np.zeros((2, 3_200_000), "i8")}
    with pytest.raises(Refused, match=r"400 .*shape \[583000, 12\]"):
        daemon.infer("network", event)


def test_bad_events_leave_their_batch_mates_alone(daemon, start_daemon, models):
    batching = start_daemon(models=models, config={"max_batch_events": 4, "batch_delay_us": 60_000_000})
    good = [hits(7, seed=1), hits(0), hits(2, seed=2)]
    crowded = {name: np.tile(column, 200) for name, column in hits(1).items()}  # passes the check, and fails to run
    for _ in range(2):
        events = [good[0], spoilt(hits(), "z", 3, np.nan), crowded, *good[1:]]
        first, invalid, over_limit, *rest = (batching.submit("seeds", event) for event in events)
        with pytest.raises(Refused, match=r"400 .*NaN"):
            invalid()
        with pytest.raises(Refused, match=r"413 .*max_work"):
            over_limit()
        for event, reply in zip(good, [first(), *(wait() for wait in rest)]):
            assert reply.parameters["batch_size"] == 4
            assert_identical(reply.outputs, daemon.infer("seeds", event).outputs)
