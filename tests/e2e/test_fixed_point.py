"""The precision `fixed`, on every device, against an integer reference written from its documentation."""

import json
import re
import shutil

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, DEVICES, FailedToStart
from fixed_reference import FixedReference
from trackd.training.cli import main
from trackd.training.folder import write_folder
from trackd.training.network import Affine, Input, Layer, Network, Stage
from trigger_events import MODEL, export_graphs, graph_scores, in_fixed_point, simulate_belle2

NODES, EDGES, WIDTH = 40, 110, 9
# Word, integer and table bits: the default, the widest, one that saturates often, and the extremes.
FORMATS = ((16, 6, 10), (24, 8, 16), (9, 2, 7), (6, 6, 4), (7, 1, 10), (2, 1, 4), (24, 1, 10), (24, 24, 10))


def every_operation(undirected=False):
    random = np.random.default_rng(3)

    def layer(inputs, outputs, activation="identity", norm=False):
        affine = Affine(random.uniform(0.5, 1.5, outputs), random.normal(0, 0.3, outputs)) if norm else None
        weight = random.normal(0, 1.3 * inputs**-0.5, (outputs, inputs))
        return Layer(weight, random.normal(0, 0.3, outputs), norm, affine, activation=activation)

    pairs = [Input("x0", name) for name in ("source", "target", "product", "abs_diff", "source")]
    sums = [Input("e", name) for name in ("sum_in", "mean_out", "mean_both", "max_both", "min_in")]
    sums += [Input("x0", f"weighted_{side}", "w") for side in ("in", "out", "both")]
    ends = [Input("x1", "source"), Input("x1", "target"), Input("e")]
    mlps = {
        "input": [layer(3, 20, "elu"), layer(20, WIDTH, "tanh", norm=True)],
        "edge": [layer(5 * WIDTH, 17, "gelu", norm=True), layer(17, WIDTH, "leaky_relu")],
        "weight": [layer(WIDTH, 1)],
        "node": [layer(8 * WIDTH, 12, "silu"), layer(12, WIDTH, "relu")],
        "head": [layer(3 * WIDTH, 1)],
    }
    stages = [
        Stage("x0", "input", [Input("node_features")]),
        Stage("e", "edge", pairs),
        Stage("w", "weight", [Input("e")], activation="sigmoid"),
        Stage("x1", "node", sums, residual="x0"),
        Stage("logit", "head", ends),
    ]
    return Network({"a": 1, "b": 0.5, "c": 4}, [], mlps, stages, undirected=undirected)


def random_event():
    random = np.random.default_rng(4)
    features = random.normal(0, 0.7, (NODES, 3)).astype("f4")
    features[:2] = [[3e38, -3e38, 1e-40], [2.0**-11, -(2.0**-12), 2.0**-9]]  # far out of range, and halves of a step
    return {"node_features": features, "edge_index": random.integers(0, NODES - 3, (2, EDGES))}


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    """A folder of models, and the reference's scores by name."""
    folder, event, expected = tmp_path_factory.mktemp("fixed"), random_event(), {}
    for index, bits in enumerate(FORMATS):
        network, name = every_operation(undirected=index % 3 == 2), "-".join(map(str, bits))
        network.precision = "fixed"
        network.fixed_point = dict(zip(("word_bits", "integer_bits", "table_bits"), bits))
        write_folder(network, folder / name)
        ends = event["edge_index"]
        ends = np.stack([ends, ends[::-1]], 2).reshape(2, -1) if network.undirected else ends
        reference = FixedReference(folder / name)
        expected[name] = reference.scores(event["node_features"] / [1, 0.5, 4], ends)
        assert reference.saturations > 0
    assert len(np.unique(expected["16-6-10"])) > EDGES / 2
    return folder, expected


@pytest.mark.parametrize("device", DEVICES)
def test_every_device_gives_the_references_bits(serve, formats):
    folder, expected = formats
    daemon = serve(folder)
    for name, scores in expected.items():
        assert daemon.infer(name, random_event()).outputs["scores"].tobytes() == scores.tobytes(), name


def test_wide_words_approach_fp32(start_daemon, tmp_path):
    write_folder(every_operation(), tmp_path / "exact")
    options = ["--word-bits=24", "--table-bits=16"]
    assert main(["convert", str(tmp_path / "exact"), str(tmp_path / "wide"), *options]) == 0
    daemon, event = start_daemon(models=tmp_path), random_event()
    event["node_features"][0] = 0
    exact, wide = (daemon.infer(name, event).outputs["scores"] for name in ("exact", "wide"))
    assert exact.std() > 0.1 and 0 < abs(wide - exact).max() < 2e-3


def test_converting_there_and_back_in_place_loses_nothing(tmp_path):
    folder = shutil.copytree(DEFAULT_MODELS / MODEL / "network", tmp_path / "network")
    path = folder / "model.json"
    settings, weights = {**json.loads(path.read_text()), "max_edges": 77}, (folder / "weights.safetensors").read_bytes()
    path.write_text(json.dumps(settings))
    assert main(["convert", str(folder), str(folder)]) == 1
    assert main(["convert", str(folder), str(folder), "--force", "--integer-bits=5"]) == 0
    assert json.loads(path.read_text())["fixed_point"] == {"word_bits": 16, "integer_bits": 5, "table_bits": 10}
    assert main(["convert", str(folder), str(folder), "--force", "--precision=fp32"]) == 0
    assert json.loads(path.read_text()) == settings and (folder / "weights.safetensors").read_bytes() == weights


def test_the_trigger_at_16_bits(tmp_path):
    files, models = simulate_belle2(tmp_path / "events", 40, 7), in_fixed_point(tmp_path / "models", 16, 6)
    graphs = export_graphs(models, files, tmp_path / "fixed")
    reference = FixedReference(models / MODEL / "network")
    for graph in graphs[:3]:
        expected = reference.scores(graph["hit_features"], graph["edge_index"], graph["edge_features"])
        assert np.array_equal(graph["scores"], expected)
    exact, _ = graph_scores(DEFAULT_MODELS, files, tmp_path / "exact")
    errors = abs(np.concatenate([graph["scores"] for graph in graphs]) - exact)
    assert len(errors) > 4000 and np.mean(errors <= 0.02) >= 0.99


def with_stage(index, **changes):
    return lambda model: model["stages"][index].update(changes)


def fixed(**fixed_point):
    return lambda model: model.update(precision="fixed", fixed_point=fixed_point)


def fixed_with_ratio(model):
    model["precision"] = "fixed"
    model["stages"][1]["inputs"][2] = "ratio(x0)"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (fixed(word_bits=25), "word_bits"),
        (fixed(word_bits=8, integer_bits=9), "do not fit"),
        (fixed(bits=8), "bits"),
        (lambda model: model.update(fixed_point={"word_bits": 8}), "needs the precision 'fixed'"),
        (fixed_with_ratio, "has no 'ratio'"),
        (with_stage(3, residual="node_features"), "to add to|'residual' must name"),
        (with_stage(3, residual="logit"), "residual"),
        (with_stage(3, inputs=["weighted_in(x0, e)"] * 8), "one (value|weight) for each edge"),
        (with_stage(3, inputs=["weighted_in(x0)"] * 8), r"weighted_in\(x0\)"),
    ],
)
def test_the_engine_and_the_tool_refuse_alike(start_daemon, tmp_path, capsys, change, cause):
    path = tmp_path / "models" / "bad" / "model.json"
    write_folder(every_operation(), path.parent)
    model = json.loads(path.read_text())
    change(model)
    path.write_text(json.dumps(model))
    with pytest.raises(FailedToStart) as failure:
        start_daemon(models=tmp_path / "models")
    assert re.search(cause, failure.value.log)
    assert main(["convert", str(path.parent), str(tmp_path / "copy")]) == 1
    assert re.search(cause, capsys.readouterr().err) and not (tmp_path / "copy").exists()
