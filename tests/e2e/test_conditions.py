"""A field of either sign or none, a beam off the axis, and events that are sparse or read out in part."""

import gzip
import json
import shutil

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS
from default_events import HIT_COLUMNS
from trackctl_process import DETECTORS, LOCAL, beside, data_folder, evaluate, read_csv, simulate, trackctl

FINDERS = ["seeds", "ftf_tracks", "gnn_tracks", "pixel_tracks"]
FIRST = "event000000000-hits.csv.gz"


def models_for(folder, **keys):
    """The default TrackML models, for a detector with other keys."""
    detector = json.loads((DETECTORS / "trackml.json").read_text()) | keys
    if "field" in keys:
        del detector["field_map"]
    (folder / "detectors").mkdir(parents=True)
    (folder / "detectors/trackml.json").write_text(json.dumps(detector))
    for model in [*FINDERS, "edge_scores"]:
        shutil.copytree(DEFAULT_MODELS / model, folder / "models" / model)
    return folder / "models"


def find(model, hits, models, folder, *scoring):
    """The score, and the result's rows."""
    result = folder / f"{model}.csv"
    trackctl("run", model, hits, *LOCAL, f"--models={models}", "-o", result)
    kind = "seeds" if model.startswith("seeds") else "tracks"
    return evaluate(kind, hits, result, *scoring), np.genfromtxt(result, delimiter=",", names=True)


def true_charges(hits, hit_ids):
    truth, particles = read_csv(beside(hits, "truth")), read_csv(beside(hits, "particles"))
    charges = dict(zip(particles["particle_id"], particles["q"]))
    owners = dict(zip(truth["hit_id"], truth["particle_id"]))
    return np.array([charges.get(owners[int(hit)], 0) for hit in hit_ids])


def check_momenta(model, rows, hits, tesla):
    found = rows["q_over_pt" if model == "seeds" else "q_over_p"]
    if tesla == 0:
        assert not found.any() and not np.signbit(found).any()
        assert model == "seeds" or rows["cov_q_over_p_q_over_p"].min() > 1000
    else:
        assert np.mean(np.sign(found) == true_charges(hits, rows["middle" if model == "seeds" else "hit_id"])) > 0.9


def write_hits(path, table):
    formats = ["%d" if name.endswith("_id") else "%.6f" for name in table.dtype.names]
    with gzip.open(path, "wt", compresslevel=1) as file:
        np.savetxt(file, table, formats, ",", header=",".join(table.dtype.names), comments="")
    return path


@pytest.mark.parametrize("tesla", [-3, -2, 0, 0.2])
@pytest.mark.slow
def test_every_finder_works_in_any_field(tmp_path, tesla):
    models = models_for(tmp_path, field=[[0, tesla]])
    (hits,) = simulate(tmp_path / "events", "--pileup=25", detector=tmp_path / "detectors/trackml")
    for model in FINDERS:
        score, rows = find(model, hits, models, tmp_path)
        assert score["targets"] > 100 and score["efficiency"] >= 0.96 and score["fake"] <= 0.02, model
        if tesla != 0.2:  # which tells few charges
            check_momenta(model, rows, hits, tesla)


@pytest.mark.heavy
@pytest.mark.parametrize(("folder", "tesla"), [("minus-2T", -2), ("field-off", 0)])
@pytest.mark.slow
def test_the_field_of_acts_events_is_measured_and_their_tracks_found(tmp_path, folder, tesla):
    hits = data_folder("fatras") / folder / FIRST
    trackctl("detector", "-o", tmp_path / "mine", hits)
    assert json.loads((tmp_path / "mine/detector.json").read_text())["field"] == [[0, pytest.approx(tesla, rel=0.01)]]
    defaults = models_for(tmp_path, field=[[0, tesla]])
    for model, models in [(m, tmp_path / "mine/models") for m in FINDERS[:2]] + [(m, defaults) for m in FINDERS]:
        score, rows = find(model, hits, models, tmp_path)
        assert score["efficiency"] >= 0.98, model
        check_momenta(model, rows, hits, tesla)


@pytest.mark.heavy
@pytest.mark.parametrize("offset", [(1, 0), (-1.2, 1.6)])
@pytest.mark.slow
def test_a_real_event_shows_where_its_beam_is(daemon, tmp_path, offset):
    real = data_folder("trackml/pixel") / "event000021000-hits.csv.gz"
    table = read_csv(real)
    table["x"] += offset[0]
    table["y"] += offset[1]
    moved = write_hits(tmp_path / real.name, table)
    for model in FINDERS:
        result = tmp_path / f"{model}.csv"
        trackctl("run", model, moved, "--server", daemon.url, "-o", result)
        assert (
            evaluate("seeds" if model == "seeds" else "tracks", real, result, "--beam-spot=0,0,0")["efficiency"] >= 0.98
        )
        last = result.read_text().splitlines()[1].split(",")[-2:]
        assert list(map(float, last)) == pytest.approx(offset, abs=0.03)
    reply = daemon.infer("pixel_tracks", {name: table[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()})
    assert reply.outputs["beam_spot_used"] == pytest.approx([*offset, 0], abs=0.03)
    assert f"the beam at x = {reply.outputs['beam_spot_used'][0]:g}," in reply.parameters["notice"]


@pytest.mark.heavy
@pytest.mark.parametrize(("model", "least"), [("seeds_itk", 0.98), ("seeds_atlas", 0.92)])
def test_the_itks_seeders_find_their_beam(tmp_path, model, least):
    (hits,) = simulate(tmp_path, "--pileup=60", "--beam-spot=1.4,-1.4,0", detector="itk")
    score, rows = find(
        model, hits, DEFAULT_MODELS, tmp_path, "--beam-spot=1.4,-1.4,0", "--detector", DETECTORS / "itk.json"
    )
    assert score["efficiency"] >= least
    assert [rows["beam_x"][0], rows["beam_y"][0]] == pytest.approx([1.4, -1.4], abs=0.1)


def test_rough_tracks_show_the_beam_too(tmp_path):
    detector = json.loads((DETECTORS / "cms.json").read_text())
    for volume in detector["volumes"]:
        volume["resolution"] = [0.06, 0.25]
    (tmp_path / "rough.json").write_text(json.dumps(detector))
    (tmp_path / "tracks").mkdir()
    (tmp_path / "tracks/model.json").write_text('{"format": 1, "kind": "pixel_tracks", "detector": "../rough.json"}')
    (hits,) = simulate(tmp_path / "events", "--pileup=40", "--beam-spot=0.72,0.42,0", detector=tmp_path / "rough")
    _, rows = find("tracks", hits, tmp_path, tmp_path)
    assert [rows["beam_x"][0], rows["beam_y"][0]] == pytest.approx([0.72, 0.42], abs=0.2)


def test_the_beam_is_found_from_cells(tmp_path):
    (hits,) = simulate(tmp_path, "--pileup=20", "--cells", "--beam-spot=0.6,-0.6,0", detector="cms")
    trackctl("run", "pixel_tracks_cms", beside(hits, "cells"), *LOCAL, "-o", tmp_path / "tracks.csv")
    header, first = (line.split(",") for line in (tmp_path / "tracks.csv").read_text().splitlines()[:2])
    assert header[-2:] == ["beam_x", "beam_y"] and list(map(float, first[-2:])) == pytest.approx([0.6, -0.6], abs=0.05)


def test_the_detectors_beam_spot_is_the_default(tmp_path):
    models = models_for(tmp_path, beam_spot=[6, -4, 40])  # too far off for an event to show
    (hits,) = simulate(tmp_path / "events", "--pileup=20", detector=tmp_path / "detectors/trackml")
    for model in FINDERS:
        score, rows = find(model, hits, models, tmp_path, "--beam-spot=6,-4,40")
        assert score["targets"] > 50 and score["efficiency"] >= 0.96, model
        assert (rows["beam_x"][0], rows["beam_y"][0]) == (6, -4)


@pytest.mark.heavy
@pytest.mark.slow
def test_a_measured_detector_knows_its_beam(tmp_path):
    given, other = simulate(tmp_path / "events", "--events=2", "--beam-spot=3,0,0")
    trackctl("detector", "-o", tmp_path / "mine", given)
    for model in FINDERS[:2]:
        score, _ = find(model, other, tmp_path / "mine/models", tmp_path, "--beam-spot=3,0,0")
        assert score["efficiency"] >= 0.99, model


@pytest.mark.heavy
@pytest.mark.slow
def test_one_collision_does_not_say_where_the_next_will_be(tmp_path):
    (hits,) = simulate(tmp_path / "events", "--pileup=1", "--beam-spot=0,0,60", detector="cms")
    trackctl("detector", "-o", tmp_path / "mine", hits)
    detector = json.loads((tmp_path / "mine/detector.json").read_text())
    assert detector["beam_spot"][2] == 0 and detector["beam_size"][2] >= 50


@pytest.mark.parametrize("model", FINDERS)
def test_a_lone_pion_with_three_pixel_hits_is_found(model):
    hits = data_folder("acts/v48") / "lone-pion-spacepoint.csv"
    _, *rows = trackctl("run", model, hits, *LOCAL).stdout.splitlines()
    assert len(rows) >= {"seeds": 1, "ftf_tracks": 8}.get(model, 3)
    assert len({row.split(",")[0] for row in rows}) == 1


def test_a_stray_hit_in_a_layer_that_was_not_read_out_costs_no_track(daemon, tmp_path):
    (path,) = simulate(tmp_path, "--pileup=150")
    table = read_csv(path)
    pixels, strips = table[table["volume_id"] <= 9], table[table["volume_id"] > 9]
    strays = strips[np.unique(strips[["volume_id", "layer_id"]], return_index=True)[1]]
    clean, noisy = (
        daemon.infer("ftf_tracks", {name: rows[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()}).outputs
        for rows in (pixels, np.concatenate([pixels, strays]))
    )
    assert len(np.setdiff1d(clean["track_hits"], noisy["track_hits"])) <= 10


@pytest.mark.parametrize("model", FINDERS)
def test_hits_that_are_all_passed_over_get_a_notice(daemon, tmp_path, model):
    (whole,) = simulate(tmp_path / "events", "--pileup=3")
    table = read_csv(whole)
    strips = write_hits(tmp_path / FIRST, table[table["volume_id"] > 9])
    for where in (LOCAL, ("--server", daemon.url)):
        assert (
            f"{strips}: nothing was found, since all or nearly all hits are in layers"
            in trackctl("run", model, strips, *where).stderr
        )
        assert trackctl("run", model, whole, *where).stderr == ""


@pytest.mark.parametrize(("beam_axis", "offset"), [("x", 0), ("y", 0), ("z", 0), ("z", 30)])
def test_a_telescope_is_refused_for_what_it_is(tmp_path, beam_axis, offset):
    table = np.zeros(600, [(name, "f8") for name in ("hit_id", *HIT_COLUMNS)])
    table["hit_id"], table["volume_id"], table["layer_id"] = np.arange(600), 1, np.arange(600) % 6
    for axis, spread in zip("xyz", np.random.default_rng(1).normal(0, 4, (3, 600))):
        table[axis] = 30 * (table["layer_id"] + 1) if axis == beam_axis else spread + offset
    done = trackctl("detector", "-o", tmp_path / "mine", write_hits(tmp_path / FIRST, table), status=1)
    assert "barrels and discs about a beam" in done.stderr


def test_metres_are_refused_for_what_they_are(tmp_path):
    table = read_csv(*simulate(tmp_path / "events", "--pileup=2"))
    for axis in "xyz":
        table[axis] /= 1000
    assert (
        "in mm" in trackctl("detector", "-o", tmp_path / "mine", write_hits(tmp_path / FIRST, table), status=1).stderr
    )


def test_a_detector_that_gets_no_models_is_a_failure(tmp_path):
    (hits,) = simulate(tmp_path / "events", "--pileup=5")
    done = trackctl("detector", "-o", tmp_path / "mine", hits, "--strips=7,8,9,12,13,14,16,17,18", status=1)
    assert "no models" in done.stderr and [path.name for path in (tmp_path / "mine").iterdir()] == ["detector.json"]
