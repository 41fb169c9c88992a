"""The settings that fit a model to an experiment's client: feature_names, integer_outputs and optional_inputs."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from athena_features import DEFAULT_NAMES, features_of, tracks_in, tracks_in_labels, write_variant
from daemon_process import BUILT_MODELS, DEFAULT_MODELS, Refused
from default_events import event_for, simulated_hits
from gnn_models import write_gnn
from small_events import assert_identical, hits
from test_library import use
from trackctl_process import DETECTORS, read_csv, simulate, trackctl

FINDERS = ("ftf_tracks", "gnn_tracks", "pixel_tracks")
WIDENED = ("seeds", "pixel_tracks", "belle2_trigger", "pixel_tracks_cms", "topo_clusters", "vertices")
COLUMNS = ["layer_id", "z", "unused", "y", "var_z", "x", "volume_id"]
REQUIRED = ["x", "y", "z", "volume_id", "layer_id"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in {*FINDERS, *WIDENED, "ftf_tracks_itk"}:
        (folder / name).symlink_to(BUILT_MODELS / name)
    for name in (*FINDERS, "ftf_tracks_itk"):
        write_variant(folder / f"{name}_athena", name, feature_names="athena")
    for name in WIDENED:
        write_variant(folder / f"{name}_wide", name, integer_outputs="INT64")
    write_variant(folder / "columns", "ftf_tracks", feature_names=", ".join(COLUMNS), integer_outputs="INT64")
    for name in ("seeds", "pixel_tracks"):
        write_variant(folder / f"{name}_xyz", name, feature_names="x,y,z")
    write_variant(folder / "sonic", "seeds", optional_inputs=["beam_spot"])
    return folder


@pytest.fixture(scope="module")
def daemon(start_module_daemon, models):
    return start_module_daemon(models=models)


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    return simulated_hits("trackml", 3, 1, tmp_path_factory.mktemp("event"))


def listed(daemon, model, side):
    return {tensor["name"]: tensor for tensor in json.loads(daemon.request(f"/v2/models/{model}").body)[side]}


def refusal(daemon, model, inputs):
    response = daemon.request(f"/v2/models/{model}/infer", *daemon.encode(inputs))
    assert response.status == 400
    return Refused(response).message, response.headers["trackd-tensor"], response.headers["trackd-row"]


@pytest.mark.parametrize("model", [*FINDERS, "ftf_tracks_itk"])
def test_athenas_features_give_the_tracks_that_columns_do(daemon, model, tmp_path):
    event = simulated_hits("itk" if model.endswith("itk") else "trackml", 5, 2, tmp_path)
    expected = tracks_in(daemon.infer(model, event).outputs)
    outputs = daemon.infer(f"{model}_athena", {"FEATURES": features_of(event)}).outputs
    found = tracks_in_labels(outputs["LABELS"].tobytes())
    assert found == tracks_in(outputs)
    assert len(expected) > 10
    assert len({*map(tuple, found)} ^ {*map(tuple, expected)}) <= 2  # x and y are rounded by way of r and phi


def test_features_may_be_any_of_the_columns_in_any_order(daemon, event):
    event = {**event, "var_z": np.full(len(event["x"]), 0.01, "f4")}
    extras = {"beam_spot": np.array([0.01, 0, 0], "f4"), "module_id": np.ones(len(event["x"]), "i2")}
    expected = daemon.infer("columns", event | extras).outputs
    assert_identical(daemon.infer("columns", {"FEATURES": features_of(event, COLUMNS), **extras}).outputs, expected)
    assert len(tracks_in(expected)) > 10
    assert expected["beam_spot_used"][0] == extras["beam_spot"][0]
    del event["var_z"]
    assert daemon.infer("columns", event | extras).outputs["track_chi2"].tobytes() != expected["track_chi2"].tobytes()


@pytest.mark.parametrize("seed", range(3))
def test_layers_are_found_from_positions_in_any_order(daemon, event, seed):
    order = np.random.default_rng(seed).permutation(len(event["x"]))
    event = {name: column[order] for name, column in event.items()}
    outputs = daemon.infer("seeds_xyz", {"FEATURES": features_of(event, "xyz")}).outputs
    assert_identical(outputs, daemon.infer("seeds", event).outputs)
    assert len(outputs["seeds"]) > 10


def test_labels_may_be_the_only_output_wanted_or_not_wanted(daemon, event):
    inputs = {"FEATURES": features_of(event, COLUMNS)}
    inputs["FEATURES"][:, COLUMNS.index("var_z")] = 0
    whole = daemon.infer("columns", inputs).outputs
    for name in ("LABELS", "track_chi2", "track_hits"):
        assert_identical(daemon.infer("columns", inputs, outputs=[name]).outputs, {name: whole[name]})


def test_empty_and_blank_inputs(daemon, event):
    model, nothing = "ftf_tracks_athena", np.zeros((0, len(DEFAULT_NAMES)), "f4")
    assert daemon.infer(model, {"FEATURES": nothing}).outputs["LABELS"].shape == (0,)
    assert_identical(daemon.infer(model, {**event, "FEATURES": nothing}).outputs, daemon.infer(model, event).outputs)
    features, blanks = {"FEATURES": features_of(event)}, {name: column[:0] for name, column in event.items()}
    assert_identical(daemon.infer(model, blanks | features).outputs, daemon.infer(model, features).outputs)


@pytest.mark.parametrize(
    ("model", "feature", "value", "words"),
    [
        ("ftf_tracks_athena", "phi", np.inf, "has a 'phi' in row 2 that is not finite"),
        ("ftf_tracks_athena", "z", np.nan, "has a 'z' in row 2 that is not finite"),
        ("ftf_tracks_athena", "r", 3e38, "far from every layer"),
        ("ftf_tracks_athena", "r", 3.2, "far from every layer; lengths must be in mm"),
        ("columns", "layer_id", 2.5, "has a 'layer_id' in row 2 that is no whole number"),
        ("columns", "layer_id", 2**24, "no whole number that FP32 holds exactly"),
        ("columns", "layer_id", 3, "no such layer"),
        ("columns", "var_z", -1, "'var_z' is negative in row 2"),
    ],
)
def test_a_bad_feature_is_named_with_its_row(daemon, model, feature, value, words):
    names = COLUMNS if model == "columns" else DEFAULT_NAMES
    features = features_of({**hits(), "var_z": np.ones(20)}, names)
    features[2, names.index(feature)] = value
    message, *place = refusal(daemon, model, {"FEATURES": features})
    assert words in message
    assert place == ["FEATURES", "2"]


def test_features_of_the_wrong_form_are_refused(daemon):
    features = features_of(hits())
    for wrong in (features[:, :3].copy(), features.ravel(), features.astype("f8")):
        assert "FP32 of shape [N, 44]" in refusal(daemon, "ftf_tracks_athena", {"FEATURES": wrong})[0]
    assert "'x' is given beside" in refusal(daemon, "ftf_tracks_athena", {"FEATURES": features, **hits()})[0]
    assert "no input 'colour'" in refusal(daemon, "ftf_tracks_athena", {"FEATURES": features, "colour": features})[0]
    assert "no input 'FEATURES'" in refusal(daemon, "ftf_tracks", {"FEATURES": features})[0]


@pytest.mark.parametrize("model", WIDENED)
def test_integer_outputs_as_int64(daemon, model, tmp_path):
    event = event_for(model, 0.02, 1, tmp_path)
    native = daemon.infer(model, event).outputs
    sent = {name: column.astype("f4" if column.dtype.kind == "f" else "i8") for name, column in event.items()}
    wide = daemon.infer(f"{model}_wide", sent).outputs
    assert_identical(wide, {name: a if a.dtype.kind == "f" else a.astype("i8") for name, a in native.items()})
    assert any(array.dtype == "i8" and array.any() for array in wide.values())
    assert {tensor["datatype"] for tensor in listed(daemon, f"{model}_wide", "outputs").values()} == {"FP32", "INT64"}


@pytest.mark.parametrize("device", ["emulator", "gpu"])
def test_a_gpu_passes_its_start_up_check_and_gives_labels(serve, tmp_path):
    write_gnn(tmp_path / "gnn", feature_names="r,phi,z", integer_outputs="INT64")
    outputs = serve(tmp_path).infer("gnn", {"FEATURES": features_of(hits(), ["r", "phi", "z"])}).outputs
    assert outputs["track_hits"].dtype == "i8"
    assert tracks_in_labels(outputs["LABELS"].tobytes()) == tracks_in(outputs) != []


def test_hidden_inputs_are_not_listed_but_are_still_read(daemon, models, event):
    assert list(listed(daemon, "sonic", "inputs")) == [*REQUIRED, "beam_spot"]
    config = json.loads(daemon.request("/v2/models/sonic/config").body)
    assert [tensor["name"] for tensor in config["input"] if tensor.get("optional")] == ["beam_spot"]
    assert trackctl("pbtxt", "sonic", "--models", models).stdout.count("input {") == len(REQUIRED) + 1
    region = {**event, "roi": np.array([0, 4, -3, 3, -200, 200], "f4")}
    outputs = daemon.infer("sonic", region).outputs
    assert_identical(outputs, daemon.infer("seeds", region).outputs)
    assert 0 < len(outputs["seeds"]) < len(daemon.infer("sonic", event).outputs["seeds"])


@pytest.mark.parametrize(("model", "variant"), [("ftf_tracks", "columns"), ("seeds", "seeds_wide"), ("seeds", "sonic")])
def test_trackctl_writes_the_usual_files(daemon, models, model, variant, tmp_path):
    (path,) = simulate(tmp_path, "--pileup=2")
    expected = trackctl("run", model, path, "--server", daemon.url).stdout
    assert expected.count("\n") > 10
    for place in (("--server", daemon.url), ("--local", "--device=cpu", "--models", models)):
        assert trackctl("run", variant, path, *place).stdout == expected


def test_trackctl_sends_features_from_a_file_and_simulates_columns(daemon, event, tmp_path):
    inputs = {"FEATURES": features_of(event)}
    save_file(inputs, tmp_path / "event.safetensors")
    server = ("--server", daemon.url)
    trackctl("run", "ftf_tracks_athena", tmp_path / "event.safetensors", *server, "-o", tmp_path / "tracks.csv")
    expected = daemon.infer("ftf_tracks_athena", inputs).outputs["track_hits"]
    assert read_csv(tmp_path / "tracks.csv")["hit_id"].tolist() == expected.tolist()
    trackctl("load", "ftf_tracks_athena", *server, "--pileup=1", "--count=2", "--detector", DETECTORS / "trackml.json")


def test_libtrackds_typed_columns_are_the_same(daemon):
    (expected,) = use(daemon.url, "track", model="pixel_tracks")
    assert expected == "0 0 1 2 3"
    assert use(daemon.url, "track", model="pixel_tracks_wide") == [expected]
    assert use(daemon.url, "track-of-features", model="pixel_tracks_xyz") == [expected]


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("seeds", {"feature_names": "r,z"}, "include x, y and z, or r, phi and z"),
        ("seeds", {"feature_names": ""}, 'must be "athena", or names'),
        ("seeds", {"feature_names": "z," * 257}, "has more than 256 names"),
        ("seeds", {"feature_names": ["x", "y", "z"]}, "'feature_names' must be a string"),
        ("pixel_tracks_cms", {"feature_names": "athena"}, "takes cells"),
        ("vertices", {"feature_names": "athena"}, "unknown key 'feature_names'"),
        ("seeds", {"integer_outputs": "int64"}, "must be one of: native, INT64"),
        ("seeds", {"optional_inputs": ["beam"]}, "names 'beam', but the model has no such input"),
        ("seeds", {"optional_inputs": [1]}, "must be a list of names"),
    ],
)
def test_bad_settings_are_named(model, settings, words, tmp_path):
    write_variant(tmp_path / "bad", model, **settings)
    assert words in trackctl("pbtxt", "bad", "--models", tmp_path, status=1).stderr


def test_a_networks_own_feature_must_be_sent_and_is_used(start_daemon, event, tmp_path):
    network = shutil.copytree(DEFAULT_MODELS / "edge_scores", tmp_path / "network")
    settings = json.loads((network / "model.json").read_text())
    settings["node_features"].append({"name": "cluster_eta_1", "scale": 1})
    del settings["node_features"][3]
    settings["edge_features"] = ["dz" if name == "deta" else name for name in settings["edge_features"]]
    (network / "model.json").write_text(json.dumps(settings))
    write_gnn(tmp_path / "lacking" / "gnn", network, feature_names="r,phi,z")
    refused = trackctl("pbtxt", "gnn", "--models", tmp_path / "lacking", status=1)
    assert "lacks 'cluster_eta_1', which the model needs" in refused.stderr
    names = ["cluster_eta_1", "x", "y", "z"]
    write_gnn(tmp_path / "models" / "gnn", network, feature_names=",".join(names))
    daemon = start_daemon(models=tmp_path / "models")
    event = {**event, "cluster_eta_1": np.arcsinh(event["z"] / np.hypot(event["x"], event["y"])) / 2}
    expected = daemon.infer("gnn", event).outputs
    assert_identical(daemon.infer("gnn", {"FEATURES": features_of(event, names)}).outputs, expected)
    assert len(tracks_in(expected)) > 0
