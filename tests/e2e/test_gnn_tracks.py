"""Hits in, tracks out, through the daemon."""

import shutil

import numpy as np
import pytest

import random_networks
from daemon_process import DEFAULT_MODELS, FailedToStart, Refused
from default_events import settings_of
from gnn_models import export, hit_columns, served_scores, write_gnn
from small_events import assert_identical, hits
from torch_zip import save_checkpoint
from trackctl_process import DETECTORS, data_folder, served_score, simulate
from trackd.training.cli import main
from trackd.training.folder_reader import read_network


def assert_within_half_a_point(pruned, whole):
    assert pruned["efficiency"] >= whole["efficiency"] - 0.005 and pruned["fake"] <= whole["fake"] + 0.005


@pytest.mark.heavy
@pytest.mark.parametrize("event", ["event000001000", "event000021000"])
def test_real_events(daemon, event, tmp_path):
    hits = data_folder("trackml/pixel") / f"{event}-hits.csv.gz"
    figures = served_score(daemon, "gnn_tracks", "tracks", hits, tmp_path)
    assert figures["efficiency"] >= 0.98 and figures["completeness"] >= 0.99
    assert figures["fake"] <= 0.01 and figures["duplicate"] <= 0.01
    for pull in figures["pulls"].values():
        assert abs(pull["median"]) < 0.2 and 0.8 <= pull["width"] <= 1.3
    pruned = served_score(daemon, "gnn_tracks_pruned", "tracks", hits, tmp_path)
    assert_within_half_a_point(pruned, figures)


@pytest.mark.parametrize("pileup", [20, 200])
def test_simulated_events(daemon, pileup, tmp_path):
    (event,) = simulate(tmp_path, "--seed=7", f"--pileup={pileup}")
    figures = served_score(daemon, "gnn_tracks", "tracks", event, tmp_path)
    assert figures["efficiency"] >= 0.96 and figures["fake"] <= 0.02 and figures["duplicate"] <= 0.01
    if pileup == 200:  # with fewer, one track is half a point
        assert_within_half_a_point(served_score(daemon, "gnn_tracks_pruned", "tracks", event, tmp_path), figures)


def test_the_pruned_model_differs_only_in_its_smaller_network():
    whole, pruned = settings_of("gnn_tracks"), settings_of("gnn_tracks_pruned")
    assert pruned == {**whole, "network": "network"}
    whole_size, pruned_size = (
        sum(tensor.size for tensor in read_network(DEFAULT_MODELS / folder).tensors().values())
        for folder in ("edge_scores", "gnn_tracks_pruned/network")
    )
    assert pruned_size <= 0.45 * whole_size


def test_clean_tracks_come_back_whole_and_fitted(daemon):
    outputs = daemon.infer("gnn_tracks", hits(20)).outputs
    assert outputs["track_offsets"].tolist() == list(range(0, 81, 4))
    assert sorted(outputs["track_hits"].reshape(-1, 4).tolist()) == np.arange(80).reshape(-1, 4).tolist()
    d0, z0, _, theta, q_over_p = outputs["track_params"].T
    assert abs(d0).max() < 0.01 and abs(z0).max() < 0.01
    np.testing.assert_allclose(np.sin(theta) / q_over_p, -1.8, rtol=0.01)


def test_strip_hits_and_a_moved_beam_change_no_track(daemon):
    expected = daemon.infer("gnn_tracks", hits(20)).outputs
    strip = {"x": 260, "y": 0, "z": 5, "volume_id": 13, "layer_id": 2}
    with_strip = {name: np.insert(column, len(column), strip[name]) for name, column in hits(20).items()}
    assert_identical(daemon.infer("gnn_tracks", with_strip).outputs, expected)
    beam = np.array([3, -2, 100], "f4")
    moved = {**hits(20), **{axis: hits(20)[axis] + shift for axis, shift in zip("xyz", beam)}, "beam_spot": beam}
    assert_identical({"": daemon.infer("gnn_tracks", moved).outputs["track_hits"]}, {"": expected["track_hits"]})


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_hits_give_empty_columns(daemon, count):
    outputs = daemon.infer("gnn_tracks", {name: column[:count] for name, column in hits().items()}).outputs
    assert [column.shape for column in outputs.values()] == [(1,), (0,), (0, 5), (0, 15), (0,), (3,)]
    assert outputs["track_offsets"].tolist() == [0]


def test_hits_that_are_sent_twice_change_no_track(daemon, tmp_path):
    (event,) = simulate(tmp_path, "--pileup=60")
    once = hit_columns(export(DEFAULT_MODELS / "gnn_tracks", event, tmp_path))
    twice = {name: np.concatenate([column, column[::20]]) for name, column in once.items()}
    expected, actual = (
        {*daemon.infer("gnn_tracks", inputs).outputs["track_chi2"].tolist()} for inputs in (once, twice)
    )
    assert len(expected ^ actual) <= 0.01 * len(expected)  # copies can crowd a middle hit's 16 triplets


def test_a_small_crowded_event_gets_a_small_share_of_the_work(daemon):
    with pytest.raises(Refused, match=r"413 .*max_work_per_hit allow it: 10000000000 "):
        daemon.infer("gnn_tracks", {name: np.tile(column, 1000) for name, column in hits(1).items()})


def test_a_dense_jet_is_untangled(daemon):
    found = daemon.infer("gnn_tracks", hits(50, cone=0.03)).outputs
    tracks = np.split(found["track_hits"] // 4, found["track_offsets"][1:-1])
    assert sum(len(track) == 4 and len(set(track)) == 1 for track in tracks) >= 45


def test_centimetres_are_refused(daemon):
    with pytest.raises(Refused, match=r"400 .*row 0"):
        daemon.infer("gnn_tracks", {**hits(), **{axis: hits()[axis] / 10 for axis in "xyz"}})


def import_network(folder, *options, **changes):
    settings = random_networks.hyper_parameters(**changes)
    folder.parent.mkdir(exist_ok=True)
    save_checkpoint(folder.with_suffix(".ckpt"), settings, random_networks.state_dict(settings, 1, 2.4))
    assert main(["import", str(folder.with_suffix(".ckpt")), str(folder), *options]) == 0
    return settings


@pytest.mark.parametrize("changes", [{}, {"model": "InteractionGNN", "undirected": True}])
def test_an_imported_network_scores_the_graph_as_it_does_alone(start_daemon, changes, tmp_path):
    models = tmp_path / "models"
    names = import_network(models / "imported", **changes)["node_features"]
    (event,) = simulate(tmp_path, "--pileup=10")
    graph = export(write_gnn(models / "mine", "../imported"), event, tmp_path)
    daemon = start_daemon(models=models)
    assert graph["scores"].std() > 0.005
    np.testing.assert_allclose(graph["scores"], served_scores(daemon, "imported", graph, names), atol=2e-3)
    assert "track_hits" in daemon.infer("mine", hit_columns(graph)).outputs


def test_a_network_may_name_further_columns(start_daemon, tmp_path):
    models = tmp_path / "models"
    names = [f"{name}{suffix}" for suffix in ("", "_1", "_2") for name in random_networks.SCALES]
    scales = list(random_networks.SCALES.values()) * 3
    import_network(models / "itk", "--strip-endcap-overwrite", node_features=names, node_scales=scales)
    write_gnn(models / "mine", "../itk", tracks={"component_cut": 0, "min_score": 0, "min_weight": 0})
    daemon = start_daemon(models=models)
    columns = {**hits(), **{name: np.ones(20, "f4") for name in names[4:]}, "region": np.ones(20, "i4")}
    assert len(daemon.infer("mine", columns).outputs["track_chi2"]) == 5
    with pytest.raises(Refused, match=r"400 .*'z_2'"):
        daemon.infer("mine", {name: column for name, column in columns.items() if name != "z_2"})
    huge = {**columns, "z_2": np.full(20, 3e38, "f4")}
    with pytest.raises(Refused, match=r"400 .*overflowed"):
        daemon.infer("mine", huge)
    assert len(daemon.infer("mine", {**huge, "region": np.full(20, 2, "i4")}).outputs["track_chi2"]) == 5


def test_the_hash_covers_the_weights(start_daemon, tmp_path):
    for name in "ab":
        shutil.copytree(DEFAULT_MODELS / "edge_scores", write_gnn(tmp_path / name, "network") / "network")
    weights = tmp_path / "b" / "network" / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    daemon = start_daemon(models=tmp_path)
    assert len({daemon.infer(name, hits()).parameters["model_hash"] for name in "ab"}) == 2


PAIR = {"inner": {"volume_id": 8}, "outer": {"volume_id": 13}}


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"graph": {"method": "guess"}}, "graph: .*'method'.*geometric"),
        ({"graph": {"colour": 1}}, "graph: unknown key 'colour'"),
        ({"graph": {"layer_pairs": [PAIR]}}, "layer_pairs: entry 0: layer 2 of volume 13 is not in 'layers'"),
        ({"tracks": {"min_score": 2}}, "tracks: .*'min_score'"),
        ({"fit": {"colour": 1}}, "fit: unknown key 'colour'"),
        ({"network": "nowhere"}, "nowhere/model.json"),
        ({"network": DEFAULT_MODELS / "seeds"}, "seeds/model.json: .*'kind'.*edge_scores"),
        ({"detector": str(DETECTORS / "odd.json")}, "graph: .*the detector has no"),
    ],
)
def test_a_wrong_setting_is_named(start_daemon, changes, pattern, tmp_path):
    write_gnn(tmp_path / "mine", **changes)
    with pytest.raises(FailedToStart, match=pattern):
        start_daemon(models=tmp_path)
