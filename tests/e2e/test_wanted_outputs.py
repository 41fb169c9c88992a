"""A request that names its outputs gets what it would have got among all of them, though the rest are not fetched."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, Refused
from default_events import NAMES, event_for, serve_only
from gnn_models import write_gnn
from small_events import assert_identical
from test_cells import as_inputs
from test_embeddings import DETECTOR, checkpoint, command
from test_gnn_tracks import import_network
from test_module_maps import assemble
from trackctl_process import DETECTORS, beside, read_csv, simulate, trackctl


def check_each_output(daemon, model, event):
    """Requests for different outputs share batches."""
    whole = daemon.infer(model, event).outputs
    assert all(array.size for array in whole.values()), {name: array.shape for name, array in whole.items()}
    waits = {name: daemon.submit(model, event, outputs=[name]) for name in whole}
    for name, wait in waits.items():
        assert_identical(wait().outputs, {name: whole[name]})


@pytest.mark.parametrize("model", NAMES)
def test_each_output_alone(start_daemon, model, tmp_path):
    daemon = start_daemon(models=serve_only(model, tmp_path / "models"), threads=1, config={"batch_delay_us": 5000})
    check_each_output(daemon, model, event_for(model, 0.02, 1, tmp_path))


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return event_for("pixel_tracks_cms", 0.04, 1, tmp_path_factory.mktemp("cells"))


def write_model(folder, settings):
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps({"format": 1, **settings}))
    return folder.parent


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_event_of_cells_outlives_a_batch_mate_that_drops_out(start_daemon, request, cells, device, tmp_path):
    env = request.getfixturevalue("gpus").env() if device == "cuda" else None
    models = serve_only("pixel_tracks_cms", tmp_path / "models")
    config = {"batch_delay_us": 60_000_000, "max_batch_events": 2}
    daemon = start_daemon(models=models, device=device, threads=1, env=env, config=config)
    unknown = {name: column[:1] for name, column in cells.items()} | {"module_id": np.array([1 << 30], "i4")}
    whole = start_daemon(models=models).infer("pixel_tracks_cms", cells).outputs
    wanted = ["track_hits", "track_params"]
    for mate in (cells, unknown):
        wait, wait_for_mate = (daemon.submit("pixel_tracks_cms", event, outputs=wanted) for event in (cells, mate))
        outputs, parameters = wait()
        assert parameters["batch_size"] == 2 and len(outputs["track_params"]) > 0
        assert_identical(outputs, {name: whole[name] for name in wanted})
    with pytest.raises(Refused, match="400"):
        wait_for_mate()


def test_a_hit_outside_its_layer_is_refused_even_if_no_hit_is_wanted(start_daemon, tmp_path):
    table = "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,rot_zv,rot_zw,"
    table += "module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v\n"
    table += "8,2,1,32,0,0,0,0,1,1,0,0,0,1,0,0.1,200,200,3,1,1\n"  # so wide that its edges leave the layer
    (tmp_path / "table.csv").write_text(table)
    settings = {"kind": "pixel_hits", "detector": str(DETECTORS / "trackml.json"), "modules": "../../table.csv"}
    daemon = start_daemon(models=write_model(tmp_path / "models" / "hits", settings))

    def cluster_of(row):
        cell = {"volume_id": 8, "layer_id": 2, "module_id": 1, "row": row, "column": 0}
        inputs = {name: np.array([value], "i4") for name, value in cell.items()}
        return daemon.infer("hits", inputs, outputs=["cell_cluster"]).outputs["cell_cluster"].tolist()

    assert cluster_of(200) == [0]
    with pytest.raises(Refused, match="far from its layer"):
        cluster_of(0)


def by_module_map(folder, hits):
    trackctl("learn-map", hits, "-o", hits.with_name("map.txt.gz"))
    assemble(folder, hits.with_name("map.txt.gz"), "--tolerance=1", "--network", DEFAULT_MODELS / "edge_scores")


def by_embedding(folder, hits):
    network = ("--network", DEFAULT_MODELS / "edge_scores")
    assert command("assemble", folder, "--embedding", checkpoint(hits.parent), *network, *DETECTOR) == 0


def with_widths_as_features(folder, hits):
    features = {"node_features": ["r", "phi", "z", "eta", "cluster_width"], "node_scales": [100, 3.14, 1000, 2, 1]}
    import_network(hits.with_name("network"), **features)
    write_gnn(folder, hits.with_name("network"))


@pytest.mark.parametrize("write", [by_module_map, by_embedding, with_widths_as_features])
def test_a_graph_that_reads_hits_on_the_host_still_gets_them(start_daemon, write, tmp_path):
    (hits,) = simulate(tmp_path / "events", "--cells", "--pileup=4", "--without=noise")
    path = tmp_path / "models" / "gnn" / "model.json"
    write(path.parent, hits)
    lenient = {"component_cut": 0, "min_score": 0, "min_weight": 0}
    any_fit = dict.fromkeys(("max_chi2_per_dof", "max_d0", "max_z0"), 1e30) | {"min_pt": 0}  # weights are random
    settings = {"cells": {"modules": str(hits.with_name("detectors.csv"))}, "tracks": lenient, "fit": any_fit}
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    fired = read_csv(beside(hits, "cells"))
    check_each_output(start_daemon(models=tmp_path / "models"), "gnn", as_inputs(fired, fired))
