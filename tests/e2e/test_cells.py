"""Fired cells: pixel_hits, hit models that take cells, and their files."""

import json

import numpy as np
import pytest

from daemon_process import BUILD, DEFAULT_MODELS, Refused
from trackctl_process import DETECTORS, beside, data_folder, evaluate, read_csv, simulate, trackctl

DETECTOR = str(DETECTORS / "trackml.json")
HIT_MODELS = ("seeds", "gnn_tracks", "ftf_tracks")
HIT_COLUMNS = ("x", "y", "z", "volume_id", "layer_id", "module_id", "cluster_width", "var_r", "var_z")


def write_models(folder, names, **cells):
    """`hits` is a pixel_hits model. A default model is there as it is, and as NAME_cells."""
    models = {"hits": {"format": 1, "kind": "pixel_hits", "detector": DETECTOR, **cells}}
    for name in names:
        models[name] = json.loads((DEFAULT_MODELS / name / "model.json").read_text()) | {"detector": DETECTOR}
        if "network" in models[name]:
            models[name]["network"] = str(DEFAULT_MODELS / name / models[name]["network"])
        models[f"{name}_cells"] = models[name] | {"cells": cells}
    for name, settings in models.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "model.json").write_text(json.dumps(settings))
    return folder


def as_inputs(cells, modules):
    columns = {name: modules[name] for name in ("volume_id", "layer_id", "module_id")}
    columns |= {"row": cells["ch0"], "column": cells["ch1"]}
    return {name: column.astype("i4") for name, column in columns.items()} | {"charge": cells["value"].astype("f4")}


def positions(hits, prefix=""):
    return np.stack([hits[prefix + axis] for axis in "xyz"], axis=1)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    (hits,) = simulate(tmp_path_factory.mktemp("cells"), "--cells", "--stereo", "--pileup=10", "--without=noise")
    return hits


@pytest.fixture(scope="module")
def served(simulated, start_module_daemon):
    table = str(simulated.parent / "detectors.csv")
    return start_module_daemon(models=write_models(simulated.parent / "m", HIT_MODELS, modules=table))


@pytest.fixture(scope="module")
def cells(simulated):
    return read_csv(beside(simulated, "cells"))


def test_simulated_pixels_and_stereo_strips_come_back_where_particles_crossed(simulated, served, cells):
    made, _ = served.infer("hits", as_inputs(cells, cells))
    truth = read_csv(beside(simulated, "truth"))
    source = np.zeros(len(cells), int)
    source[made["cell_cluster"]] = cells["hit_id"] - 1
    front, back = source[made["hit_clusters"]].T
    is_pixel = made["hit_clusters"][:, 1] < 0
    miss = positions(made) - positions(truth, "t")[front]
    assert np.array_equal(is_pixel, np.isin(made["volume_id"], (7, 8, 9)))
    assert np.quantile(np.linalg.norm(miss[is_pixel], axis=1), 0.97) < 0.05

    # Strips are up to 108 mm long. For stiff tracks, the pair gives the place along them to a few mm.
    is_stiff = np.hypot(truth["tpx"], truth["tpy"]) > 1
    is_true = ~is_pixel & (truth["particle_id"][front] == truth["particle_id"][back]) & is_stiff[front]
    in_barrel = np.isin(made["volume_id"], (13, 17))
    for chosen in (is_true & in_barrel, is_true & ~in_barrel):
        assert chosen.sum() > 30
        assert np.quantile(np.linalg.norm(miss[chosen], axis=1), 0.9) < 10
    assert 0.3 < np.std((miss[:, 2] / np.sqrt(made["var_z"] + 1e-12))[is_true & in_barrel]) < 1.5
    hits = read_csv(simulated)
    fronts = np.flatnonzero(is_stiff & (hits["volume_id"] > 9) & (hits["module_id"] % 2 == 1))
    assert np.isin(fronts, front[is_true]).mean() > 0.85


@pytest.mark.parametrize("name", HIT_MODELS)
def test_a_model_that_takes_cells_answers_as_it_does_on_their_hits(served, cells, name):
    beam = {"beam_spot": np.array([0, 0, 1], "f4")}
    made, _ = served.infer("hits", as_inputs(cells, cells) | beam)
    expected, _ = served.infer(name, {column: made[column] for column in HIT_COLUMNS} | beam)
    answer, _ = served.infer(f"{name}_cells", as_inputs(cells, cells) | beam)
    assert min(len(column) for key, column in expected.items() if key != "beam_spot_used") > 10
    assert answer.keys() == expected.keys() | made.keys()
    assert all(np.array_equal(answer[key], column) for key, column in (expected | made).items())
    first = next(iter(expected))  # with no hit columns wanted, they stay on the device
    alone, _ = served.infer(f"{name}_cells", as_inputs(cells, cells) | beam, outputs=[first])
    assert np.array_equal(alone[first], expected[first])


def test_the_emulated_gpu_passes_its_start_up_check_and_makes_the_same_bits(simulated, served, cells, start_daemon):
    module = BUILD / ".libs" / "cuda_emulator.so"
    if not module.exists():
        pytest.skip("the CUDA emulator is not built")
    models = write_models(simulated.parent / "gpu", [], modules=str(simulated.parent / "detectors.csv"))
    gpu = start_daemon(models=models, device="cuda:0", env={"TRACKD_CUDA_MODULE": str(module)})
    inputs = as_inputs(cells[::5], cells[::5])
    (expected, _), (answer, parameters) = served.infer("hits", inputs), gpu.infer("hits", inputs)
    assert parameters["device"] == "cuda:0"
    assert all(answer[name].tobytes() == column.tobytes() for name, column in expected.items())


def test_a_whole_noisy_module_is_one_hit_and_a_negative_charge_is_refused(served):
    row, column = np.indices((200, 1000), "i4").reshape(2, -1)
    ids = {name: np.full_like(row, value) for name, value in {"volume_id": 8, "layer_id": 4, "module_id": 1}.items()}
    made, _ = served.infer("hits", ids | {"row": row, "column": column})
    assert made["cluster_width"] == pytest.approx([56.25])
    with pytest.raises(Refused, match="'charge' is negative in row 0"):
        served.infer("hits", ids | {"row": row, "column": column, "charge": np.full(len(row), -1, "f4")})


def test_cell_files_of_trackml_and_acts_give_results_that_can_be_scored(simulated, served, cells, tmp_path):
    packed = cells["volume_id"] << 56 | cells["layer_id"] << 36 | cells["module_id"] << 8
    rows = list(zip(packed, cells["hit_id"], cells["ch0"], cells["ch1"], cells["value"], strict=True))
    (tmp_path / "acts-cells.csv").write_text(
        "geometry_id,measurement_id,channel0,channel1,timestamp,value\n"
        + "".join(f"{module},{hit},{row:.0f},{column:.0f},0,{charge}\n" for module, hit, row, column, charge in rows)
    )
    (tmp_path / "ml-cells.csv").write_text(
        "hit_id,ch0,ch1,value\n" + "".join(f"{hit},{row:.0f},{column:.0f},{q}\n" for _, hit, row, column, q in rows)
    )
    run = ("run", "gnn_tracks_cells", "--server", served.url)
    assert "takes its modules from its hits" in trackctl(*run, tmp_path / "ml-cells.csv", status=1).stderr
    (tmp_path / "ml-hits.csv").symlink_to(simulated)
    trackctl(*run, tmp_path / "acts-cells.csv", tmp_path / "ml-cells.csv", "-o", tmp_path)
    result = tmp_path / "ml-gnn_tracks_cells.csv"
    assert result.read_text() == (tmp_path / "acts-gnn_tracks_cells.csv").read_text()
    assert evaluate("tracks", simulated, result)["efficiency"] > 0.8
    made = read_csv(tmp_path / "ml-gnn_tracks_cells-hits.csv")
    assert np.isin(read_csv(result)["hit_id"], made["source_id"]).all()
    refused = trackctl(*run, tmp_path / "ml-cells.csv", "-o", tmp_path / "acts-cells.csv", status=1)
    assert "holds cells, and will not be overwritten" in refused.stderr


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("0,0.1,-1", "needs a 'pitch_u'"),
        ("1e-9,0.1,-1", "more than 32768 rows"),
        ("0.1,0.1,2", "does not name it in return"),
        ("0.1,0.1,1", "no stereo angle"),
    ],
)
def test_a_bad_module_table_is_refused(simulated, tmp_path, ending, words):
    header = (simulated.parent / "detectors.csv").read_text().partition("\n")[0]
    (tmp_path / "table.csv").write_text(f"{header}\n8,2,1,32,0,0,0,0,1,1,0,0,0,1,0,0.1,1,1,3,{ending}\n")
    models = write_models(tmp_path / "m", [], modules="../../table.csv")
    local = ("--local", "--device=cpu", "--threads=1", f"--models={models}")
    assert words in trackctl("run", "hits", beside(simulated, "cells"), *local, status=1).stderr


def test_a_stereo_pair_cannot_have_a_negative_id(simulated, tmp_path):
    """Its partner would name it as -1, which means no partner."""
    header = (simulated.parent / "detectors.csv").read_text().partition("\n")[0]
    rows = "8,2,-1,32,0,0,0,0,1,1,0,0,0,1,0,0.1,1,1,3,0.1,0.1,2", "8,2,2,33,0,0,0,0,1,0,-1,0,1,0,0,0.1,1,1,3,0.1,0.1,-1"
    (tmp_path / "table.csv").write_text("\n".join([header, *rows, ""]))
    models = write_models(tmp_path / "m", [], modules="../../table.csv")
    local = ("--local", "--device=cpu", "--threads=1", f"--models={models}")
    assert "does not name it in return" in trackctl("run", "hits", beside(simulated, "cells"), *local, status=1).stderr


def test_real_hits_whose_cells_touch_no_others_are_found_within_a_pitch(start_daemon, tmp_path):
    data = data_folder("trackml")
    hits, cells = (read_csv(data / f"pixel/event000021000-{part}.csv.gz") for part in ("hits", "cells"))
    owner = np.searchsorted(hits["hit_id"], cells["hit_id"])
    table, shifts = str(data / "detectors-throughput.csv.gz"), [{"volume_id": 8, "u": 0.0181}]
    daemon = start_daemon(models=write_models(tmp_path, [], modules=table, lorentz_shifts=shifts))
    inputs = as_inputs(cells, hits[owner])
    made, _ = daemon.infer("hits", inputs)

    keys = np.zeros(len(cells), "i8")
    for name in ("volume_id", "layer_id", "module_id", "row", "column"):
        keys = keys * 4096 + inputs[name]
    order = np.argsort(keys)
    keys, owners, is_alone = keys[order], owner[order], np.zeros(len(hits), bool)
    is_alone[owner] = True
    for step in (0, 1, 4095, 4096, 4097):
        for at in (np.searchsorted(keys, keys + step) % len(keys), np.searchsorted(keys, keys + step, "right") - 1):
            touches = (keys[at] == keys + step) & (owners[at] != owners)
            is_alone[owners[touches]] = is_alone[owners[at][touches]] = False
    found = np.zeros(len(hits), int)
    found[owner] = made["cell_cluster"]
    miss = np.linalg.norm(positions(made)[found] - positions(hits), axis=1)[is_alone]
    print(f"{len(made['x'])} hits; {len(miss)} alone, {np.mean(miss < 0.05):.3%} found, worst {miss.max():.4f} mm")
    assert len(miss) > 0.95 * len(hits)
    assert np.mean(miss < 0.05) >= 0.99
    assert np.median(miss) < 0.001
