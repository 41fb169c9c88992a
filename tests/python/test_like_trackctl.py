"""The package simulates, reads, tabulates, scores and draws as trackctl does."""

import numpy as np
import pandas as pd
import pytest

import trackd
from daemon_process import BUILT_MODELS
from event_tables import change
from small_events import assert_identical
from trackctl_process import beside, evaluate, simulate, trackctl


def check_table(model, path, folder):
    """Returns the result, and the file in which trackctl has the same table."""
    written = folder / f"{model.name}.csv"
    trackctl("run", "--local", "--device=cpu", f"--models={BUILT_MODELS}", model.name, path, "-o", written)
    result = model.run(trackd.read_event(path, model))
    table, expected = result.to_pandas(), pd.read_csv(written)
    assert list(table) == list(expected) == result.to_arrow().column_names
    assert len(table) > 0
    for name, column in table.items():
        assert np.array_equal(column.to_numpy("f4", na_value=np.nan), expected[name].to_numpy("f4"), equal_nan=True), (
            name
        )
    return result, written


def test_simulated_events_are_trackctl_s(tmp_path):
    options = "--pileup=2", "--seed=7", "--first=3", "--beam-spot=0.1,0.2,3", "--without=noise,holes", "--cells"
    (path,) = simulate(tmp_path, *options, detector="odd")
    made = trackd.simulate(
        "odd", pileup=2, seed=7, number=3, beam_spot=(0.1, 0.2, 3), without=["noise", "holes"], cells=True
    )
    read = trackd.read_event(path)
    pd.testing.assert_frame_equal(
        pd.DataFrame(made), pd.DataFrame(read), check_like=True, check_dtype=False, rtol=0, atol=0
    )
    pd.testing.assert_frame_equal(pd.DataFrame(made.particles), pd.DataFrame(read.particles))
    assert made.cells["row"].tolist() == pd.read_csv(beside(path, "cells"))["ch0"].tolist()
    assert trackd.read_event(path, truth=False).particles is None


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"pileup": -1}, "pileup"),
        ({"pileup": 1.5}, "pileup"),
        ({"seed": -1}, "seed"),
        ({"without": ["nose"]}, "nose"),
        ({"beam_spot": [1, 2]}, "beam_spot"),
        ({"detector": "moon"}, "moon"),
    ],
)
def test_a_wrong_setting_of_the_simulation_is_named(setting, message):
    with pytest.raises(trackd.Error, match=message):
        trackd.simulate(**setting)


@pytest.mark.parametrize(("name", "sorts"), [("seeds", ["seeds"]), ("pixel_tracks", ["tracks", "vertices"])])
def test_tables_and_scores_are_trackctl_s(name, sorts, tmp_path):
    (path,) = simulate(tmp_path, "--pileup=10")
    result, written = check_table(trackd.load(name, "cpu"), path, tmp_path)
    event = trackd.read_event(path)
    assert trackd.score(event, result) == evaluate(sorts[0], path, written)
    assert trackd.score([event], [result], sorts[-1]) == evaluate(sorts[-1], path, written)
    if "vertices" in sorts:
        check_table(trackd.load("vertices", "cpu"), written, tmp_path)


def test_hits_that_are_made_from_cells_are_named_as_by_trackctl(tmp_path):
    (path,) = simulate(tmp_path, "--pileup=3", "--cells", detector="cms")
    check_table(trackd.load("pixel_hits_cms", "cpu"), beside(path, "cells"), tmp_path)
    result, written = check_table(trackd.load("pixel_tracks_cms", "cpu"), beside(path, "cells"), tmp_path)
    assert trackd.score(trackd.read_event(path), result) == evaluate("tracks", path, written)


def test_a_calorimeter_s_event_is_trackctl_s(tmp_path):
    trackctl(
        "simulate", "--calorimeter", trackd.data_folder() / "calorimeters" / "atlas.json", "--pileup=1", "-o", tmp_path
    )
    model, path = trackd.load("topo_clusters", "cpu"), tmp_path / "event000000000-energies.csv"
    assert_identical(check_table(model, path, tmp_path)[0], model.run(trackd.simulate_calorimeter(pileup=1)))


def test_a_table_of_a_model_s_columns_is_read_as_by_trackctl(tmp_path):
    trackctl("simulate", "--points", "--pileup=1", "-o", tmp_path)
    check_table(trackd.load("clue_clusters", "cpu"), tmp_path / "event000000000-points.csv", tmp_path)


def test_edges_are_scored_as_by_trackctl(tmp_path, finder):
    (path,) = simulate(tmp_path, "--pileup=3")
    event = trackd.read_event(path)
    rows = finder.run(event)["track_hits"]
    edges = {"edge_index": np.stack([rows[:-1], rows[1:]]), "scores": np.linspace(0, 1, len(rows) - 1, dtype="f4")}
    source, target = event["hit_id"][edges["edge_index"]]
    pd.DataFrame({"source": source, "target": target, "score": edges["scores"]}).to_csv(tmp_path / "edges.csv")
    assert trackd.score(event, edges, cut=0.3) == evaluate("edges", path, tmp_path / "edges.csv", "--cut=0.3")


def test_an_awkward_array_has_a_record_for_each_track(finder, event):
    result = finder.run(event)
    tracks, rows = result.to_awkward(), result.to_pandas().groupby("track_id")
    assert tracks.hit_id.tolist() == [list(ids) for _, ids in rows["hit_id"]]
    assert tracks.cov_z0_phi.tolist() == rows["cov_z0_phi"].first().tolist()
    assert np.allclose(tracks.pt * np.cosh(tracks.eta), 1 / abs(tracks.q_over_p), rtol=1e-4)


def test_a_result_of_some_hits_is_scored_by_their_ids(finder, event):
    shuffled = pd.DataFrame(event).query("volume_id < 10").sample(frac=1, random_state=0)
    figures = trackd.score(event, finder.run(shuffled))
    assert figures["efficiency"] > 0.9 and figures["fake"] < 0.05


def test_what_cannot_be_scored_is_refused(finder, event):
    result, other = finder.run(event), trackd.simulate(pileup=6, number=1)
    twice = {name: np.tile(column, 2) for name, column in event.particles.items()}
    cases = [
        (other, result, "another event"),
        (dict(event), result, "no truth"),
        ([event, event], [result], "fewer results"),
        ([], [], "no events"),
        (event, [result], "a list of each"),
        (event, {"data": [1]}, "can be scored"),
        (event, {**result, "track_hits": result["track_hits"] + len(event["x"])}, "but the event has"),
        (event, {**result, "track_offsets": result["track_offsets"][::-1]}, "must rise"),
        (event, {**result, "track_params": result["track_params"][1:]}, "shape"),
        (trackd.Event({**event, "z": event["z"][1:]}, event.particles), result, "'z' has"),
        (trackd.Event(event, twice), result, "an earlier row"),
        (trackd.Event(event, {**event.particles, "vx": [0]}), result, "'vx' has 1"),
    ]
    for events, results, message in cases:
        with pytest.raises(trackd.InvalidArgument, match=message):
            trackd.score(events, results)


def test_a_picture_has_each_track_through_its_hits(finder, event):
    result = finder.run(event)
    is_hard = result.to_awkward().pt >= 1
    lines = trackd.draw_event(event, result, min_pt=1, fakes=True).axes[0].lines
    points = np.concatenate([line.get_xydata() for line in lines[1:-1]])
    assert 0 < np.isnan(points[:, 0]).sum() == sum(is_hard) < len(is_hard)
    rows = result["track_hits"][np.repeat(is_hard.to_numpy(), np.diff(result["track_offsets"]))]
    for x, y in zip(event["x"][rows], event["y"][rows]):
        assert np.nanmin(np.hypot(points[:, 0] - x, points[:, 1] - y)) < 1e-3
    assert len(trackd.draw_event(pd.DataFrame(event)).axes[0].lines[0].get_xdata()) == len(event["x"])


def test_the_efficiency_plot_counts_the_score_s_targets(finder):
    events = [trackd.simulate(pileup=5, number=number) for number in range(2)]
    results = finder.run_batch(events)
    figures = trackd.score(events, results)
    found = round(figures["efficiency"] * figures["targets"])
    assert trackd.draw_efficiency(events, results).get_suptitle().startswith(f"{found} of {figures['targets']} ")
    with pytest.raises(trackd.InvalidArgument, match="no particles above 1000 GeV"):
        trackd.draw_efficiency(events, results, pt=1000)


def test_targets_are_chosen_as_by_trackctl(finder, tmp_path):
    (path,) = simulate(tmp_path, "--pileup=10")
    change(beside(path, "particles"), lambda rows: [row | {"particle_type": 211 * int(row["q"])} for row in rows])
    result, written = check_table(finder, path, tmp_path)
    event = trackd.read_event(path)
    chosen = {"pt": (0.5, 2), "d0": (0, np.inf), "type": ["muon", 211], "primaries": True, "double_majority": True}
    options = "--pt=0.5,2", "--d0=0", "--type=muon,211", "--primaries", "--double-majority"
    figures, expected = trackd.score(event, result, **chosen), evaluate("tracks", path, written, *options)
    for name in ("targets", "efficiency", "challenge", "soft", "displaced"):
        assert figures[name] == pytest.approx(expected[name])
    assert 0 < figures["targets"] != trackd.score(event, result)["targets"]
    assert [axes.get_xlabel() for axes in trackd.draw_efficiency(event, result, **chosen).axes][2] == "|d0| (mm)"
    for wrong, message in ({"pt": (2, 1)}, "range of pT"), ({"momentum": 1}, "momentum"), ({"d0": "far"}, "d0"):
        with pytest.raises(trackd.InvalidArgument, match=message):
            trackd.score(event, result, **wrong)
