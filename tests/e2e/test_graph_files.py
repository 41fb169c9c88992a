"""trackctl graph: geometric graphs, their features and their labels."""

import itertools
import json
import shutil
from collections import defaultdict

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart
from gnn_models import export, polar, served_scores, write_gnn
from trackctl_process import beside, data_folder, evaluate, read_csv, simulate, trackctl

DEFAULT = DEFAULT_MODELS / "gnn_tracks"
FALSE, SEGMENT, OTHER, UNKNOWN = range(4)
HELIX_FEATURES = ["curvature", "z0", "inverse_chord", "phi_kink_in", "theta_kink_in", "phi_kink_out", "theta_kink_out"]


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("event"), "--pileup=40", "--without=secondaries")[0]


@pytest.fixture(scope="module")
def graph(event):
    return export(DEFAULT, event, event.parent)


def pairs(ends):
    return list(map(tuple, ends.T.tolist()))


def figures(*arguments):
    header, *rows = trackctl("graph", "gnn_tracks", "--models", DEFAULT_MODELS, *arguments).stdout.splitlines()
    return [dict(zip(header.split(), row.replace("%", "").split())) for row in rows]


@pytest.mark.heavy
def test_real_graphs_are_small_and_keep_the_segments():
    rows = figures(*data_folder("trackml/pixel").glob("*-hits.csv.gz"))
    assert len(rows) == 2 and all(int(row["edges"]) < 100_000 and float(row["kept"]) > 99.5 for row in rows)


def true_segments(event, graph):
    particles, crossings = read_csv(beside(event, "particles")), defaultdict(lambda: defaultdict(list))
    for row in np.argsort(polar(graph)["r"]).tolist():
        crossings[int(graph["particle_id"][row])][graph["volume_id"][row], graph["layer_id"][row]].append(row)
    hard = particles["particle_id"][np.hypot(particles["px"], particles["py"]) > 1].tolist()
    layers = [list(crossings[particle].values()) for particle in hard if len(crossings[particle]) >= 3]
    return {pair for each in layers for a, b in itertools.pairwise(each) for pair in itertools.product(a, b)}


def test_labels_follow_the_truth(event, graph):
    segments, edges, owner = true_segments(event, graph), pairs(graph["edge_index"]), graph["particle_id"]
    assert sorted(pairs(graph["segments"])) == sorted(segments)
    assert len(set(edges)) == len(edges)
    expected = [SEGMENT if (a, b) in segments else OTHER if owner[a] == owner[b] != 0 else FALSE for a, b in edges]
    assert graph["edge_labels"].tolist() == expected and set(expected) == {FALSE, SEGMENT, OTHER}
    (printed,) = figures(event)
    assert float(printed["kept"]) == pytest.approx(100 * expected.count(SEGMENT) / len(segments), abs=0.006)


def test_partial_truth_calls_no_true_edge_false(event, graph, tmp_path):
    for kind in ("hits", "particles"):
        shutil.copy(beside(event, kind), tmp_path)
    one_a_layer = {
        (graph["particle_id"][row], graph["volume_id"][row], graph["layer_id"][row]): row
        for row in graph["segments"].flat
    }
    lines = [f"{graph['hit_id'][row]},{graph['particle_id'][row]}\n" for row in one_a_layer.values()]
    (tmp_path / beside(event, "labels").name).write_text("".join(["hit_id,particle_id\n", *lines]))
    partial, whole = export(DEFAULT, tmp_path / event.name, tmp_path)["edge_labels"], graph["edge_labels"]
    assert set(partial) == {FALSE, SEGMENT, OTHER, UNKNOWN}
    assert (whole[partial == SEGMENT] == SEGMENT).all() and (whole[partial == FALSE] == FALSE).all()


def helix_features(graph):
    """docs/reference/networks.md's formulas."""
    (source, target), (r, phi, z, _) = graph["edge_index"], polar(graph).values()
    chord = np.sqrt(abs(r[target] * np.exp(1j * phi[target]) - r[source] * np.exp(1j * phi[source])) ** 2 + 1e-4)
    k = 2 * np.sin(phi[target] - phi[source]) / chord
    tau = (z[target] - z[source]) / (chord * (1 + (k * chord) ** 2 / 24))
    z0 = z[source] - tau * r[source] * (1 + (k * r[source]) ** 2 / 24)
    kinks = np.full((len(k), 4), -1.0)
    for a in range(len(k)):
        for column, node, far in ((0, source[a], target), (2, target[a], source)):
            b = np.flatnonzero(far == node)[:64]
            variance = (1.25 * (k[a] + k[b])) ** 2 + (0.02 / chord[a] + 0.02 / chord[b]) ** 2
            angles = [(r[node] * (k[a] - k[b]) / 2) ** 2, (tau[a] - tau[b]) ** 2 / (1 + abs(tau[a] * tau[b]))]
            chi2 = np.stack(angles) / variance
            if len(b):
                least = chi2[:, chi2.sum(axis=0).argmin()]
                kinks[a, column : column + 2] = (least if least.sum() < 2e4 else np.full(2, 1e4)) ** 0.25
    return np.column_stack([np.column_stack([1000 * k, z0 / 100, 10 / chord]).clip(-10, 10), kinks])


def test_features_follow_their_formulas_and_need_no_weights(event, start_daemon, tmp_path):
    nodes = [{"name": "z", "scale": 500}, {"name": "r"}, {"name": "phi", "scale": 2}, {"name": "eta"}, {"name": "x"}]
    model = write_gnn(tmp_path / "models" / "mine", "features")
    (model / "features").mkdir()
    settings = {"format": 1, "kind": "edge_scores", "node_features": nodes, "edge_features": ["dz", *HELIX_FEATURES]}
    (model / "features" / "model.json").write_text(json.dumps(settings))
    graph = export(model, event, tmp_path)
    assert "scores" not in graph
    columns = {**polar(graph), "x": graph["x"]}
    expected = np.stack([columns[node["name"]] / node.get("scale", 1) for node in nodes], axis=1)
    np.testing.assert_allclose(graph["hit_features"], expected, rtol=1e-6, atol=1e-6)
    actual, expected = graph["edge_features"][:, 1:], helix_features(graph)
    np.testing.assert_allclose(actual[:, :3], expected[:, :3], atol=1e-3)
    # A root magnifies errors near zero, and a near tie may fall to the other neighbour.
    assert (abs(actual[:, 3:] - expected[:, 3:]) < 0.03).mean() > 0.995
    with pytest.raises(FailedToStart, match="must be trained first"):
        start_daemon(models=model.parent)


def test_the_default_network_gives_the_same_scores_alone(daemon, graph):
    errors = abs(served_scores(daemon, "edge_scores", graph) - graph["scores"])
    assert errors.mean() < 1e-3 and graph["scores"].std() > 0.05


def test_only_listed_layers_are_paired(event, graph, tmp_path):
    def layer(*ids):
        return {"volume_id": 8, "layer_ids": ids}

    listed = [{"inner": layer(2), "outer": layer(6)}, {"inner": layer(4, 6), "outer": layer(8)}]
    graph = export(write_gnn(tmp_path / "mine", graph={"layer_pairs": listed}), event, tmp_path)
    assert set(pairs(graph["layer_id"][graph["edge_index"]])) == {(2, 6), (6, 8)}
    assert (graph["volume_id"][graph["edge_index"]] == 8).all()


def test_the_csv_file_scores_as_printed(event, tmp_path):
    (printed,) = figures(event, "--csv", "--cut=0.9", "-o", tmp_path)
    scored = evaluate("edges", event, tmp_path / beside(event, "edges").name, "--cut=0.9")
    for name in ("efficiency", "purity"):
        assert 100 * scored[name] == pytest.approx(float(printed[name]), abs=0.006)


def test_an_event_without_truth_has_no_labels(event, graph, tmp_path):
    bare = export(DEFAULT, tmp_path / shutil.copy(event, tmp_path), tmp_path)
    assert set(graph) - set(bare) == {"particle_id", "segments", "edge_labels"}


def test_mistakes_are_named(event, tmp_path):
    models = ("--models", DEFAULT_MODELS)
    assert "only gnn_tracks builds graphs" in trackctl("graph", "seeds", event, *models, status=1).stderr
    assert "one graph file" in trackctl("graph", "gnn_tracks", event, event, *models, "-o", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
