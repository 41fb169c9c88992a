"""What trackd-model asks the engine: whether a folder is sound, and the features of a graph."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

import random_networks
import trackd
from extras import ENVIRONMENT
from test_module import imported
from trackd.training.engine import default_models, graph_features
from trackd.training.errors import RefusalError
from trackd.training.folder import WEIGHTS_FILE, feature_settings, network_files
from trackd.training.folder_reader import read_network
from trackd.training.network import Input, Network

FEATURES = feature_settings(Network(random_networks.SCALES, ["dz", "dr"]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"colour": 1}, "unknown key 'colour'"),
        ({"undirected": 1}, "'undirected' must be true or false"),
        ({"weights": "model.json"}, "not a safetensors file"),
        ({"stages": []}, "'stages' must have 1 to"),
        ({"mlps": {}}, "must have 'node_encoder'"),
        ({"mlps": {"node_encoder": [{"affine": True}]}}, "no tensor 'node_encoder.0.scale'"),
        ({"stages": [{"name": "x", "mlp": "node_encoder", "inputs": ["source(y)"]}]}, "names no earlier stage"),
        ({"node_features": [{"name": "r", "scale": 0}]}, "'scale' must not be zero"),
        ({"node_features": [{"name": "r"}]}, "'node_encoder.0.weight' must have 1 columns"),
        ({"node_features": [{"name": "r"}] * 4}, "two node features have the same name"),
    ],
)
def test_a_faulty_folder_is_refused(change, words, tmp_path):
    imported(tmp_path, "InteractionGNN", None)
    path = tmp_path / "model" / "model.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(RefusalError, match=words):
        read_network(path.parent)


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(RefusalError, match="not a model of the kind edge_scores"):
        read_network(default_models() / "seeds")


@pytest.mark.parametrize("name", ["edge_scores", "gnn_tracks_pruned/network", "belle2_trigger/network"])
def test_a_default_network_is_written_as_it_was_read(name):
    folder = default_models() / name
    files = network_files(read_network(folder))
    assert json.loads(files["model.json"]) == json.loads((folder / "model.json").read_bytes())
    assert files[WEIGHTS_FILE] == (folder / WEIGHTS_FILE).read_bytes()


def test_an_input_is_parsed_as_it_is_printed():
    draw = random.Random(1)
    for _ in range(200):
        value, weight = ("".join(draw.choices("xe0_.-", k=draw.randint(1, 6))) for _ in range(2))
        operation = draw.choice(["", "source", "abs_diff", "std_both", "weighted_in", "weighted_both"])
        given = Input(value, operation, weight if operation.startswith("weighted") else "")
        assert Input.parse(str(given)) == Input.parse(str(given).replace(" ", "")) == given


@pytest.mark.parametrize("edge_count", [0, 140])
def test_features_come_in_the_order_that_is_asked_for(edge_count):
    hits, edges = random_networks.graph()
    raw, (source, target) = np.stack(list(hits.values()), 1), edges[:, :edge_count].astype(np.int32)
    nodes, steps = graph_features(FEATURES, raw, np.stack([source, target]))
    scaled = raw / list(random_networks.SCALES.values())
    np.testing.assert_array_equal(nodes, scaled.astype(np.float32))
    np.testing.assert_array_equal(steps, (scaled[target] - scaled[source])[:, [2, 0]].astype(np.float32))


@pytest.mark.parametrize("node", [-1, 3])
def test_an_edge_outside_the_graph_is_refused(node):
    with pytest.raises(trackd.InvalidArgument, match=f"the node {node}, but the graph has 3"):
        graph_features(FEATURES, np.ones((3, 4), np.float32), np.array([[0], [node]], np.int32))


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train out graphs", "train"),
        ("train-embedding out graphs", "train"),
        ("prune gnn_tracks out graphs", "train"),
        ("replay particles.csv --detector trackml.json -o out", "replay"),
    ],
)
def test_only_a_command_that_needs_an_extra_imports_it(command, extra, tmp_path):
    """None in sys.modules makes the import of that module fail."""
    script = "import sys; sys.modules.update(torch=None, acts=None); import trackd.training.__main__"
    words = [sys.executable, "-c", script, *command.split()]
    done = subprocess.run(words, env=ENVIRONMENT, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and f"pip install '.[{extra}]'" in done.stderr
