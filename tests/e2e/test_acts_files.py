"""The CSV files of ACTS: as pyacts writes them today, and as versions since 30 did."""

import gzip
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import acts_files
from daemon_process import BUILD, PATIENCE_S, SOURCE
from event_tables import change, copy_event, load, save, sibling, without
from extras import skip_without
from trackctl_process import DETECTORS, LOCAL, data_folder, evaluate, read_csv, trackctl

ID_BITS = {"pv": 52, "sv": 40, "part": 24, "gen": 16, "subpart": 0}
GLOBAL = ("global_x", "global_y", "global_z")
PITCHES = [{"volume_id": volume, "u": 0.05, "v": 0.05625} for volume in acts_files.PIXELS] + [
    {"volume_id": volume, "u": 0.08, "v": 1.2} for volume in acts_files.STRIPS
]


@pytest.fixture(scope="module", params=[pytest.param("pyacts", marks=[pytest.mark.slow, skip_without("acts")])])
def written(tmp_path_factory):
    """The one parameter passes its marks to every test that uses these files."""
    folder = tmp_path_factory.mktemp("acts")
    subprocess.run([sys.executable, acts_files.__file__, folder], check=True, timeout=PATIENCE_S)
    return folder


@pytest.fixture(scope="module")
def points(written):
    return written / "event000000000-spacepoint.csv"


@pytest.fixture(scope="module")
def tracks(points):
    return find_tracks(points, points.parent / "tracks.csv")


def find_tracks(hits, result):
    trackctl("run", "pixel_tracks", hits, *LOCAL, "-o", result)
    return result


def expect_found(hits, result):
    score = evaluate("tracks", hits, result)
    assert score["targets"] == acts_files.PIONS and score["efficiency"] > 0.9 and score["fake"] == 0
    return score


def join_ids(rows):
    joined = [sum(int(row[f"particle_id_{part}"]) << bits for part, bits in ID_BITS.items()) for row in rows]
    rest = without(rows, *(f"particle_id_{part}" for part in ID_BITS))
    return [{"particle_id": number} | row for number, row in zip(joined, rest, strict=True)]


def write_hits_model(folder, table, **settings):
    (folder / "hits").mkdir(exist_ok=True)
    model = {"format": 1, "kind": "pixel_hits", "detector": str(DETECTORS / "trackml.json"), "modules": str(table)}
    (folder / "hits/model.json").write_text(json.dumps(model | settings))
    return ("--local", "--device=cpu", "--threads=1", "--models", folder)


def test_space_points_and_measurements_are_the_same_hits(points, tracks, tmp_path):
    measurements = sibling(points, "measurements")
    found = find_tracks(measurements, tmp_path / "tracks.csv")
    expect_found(measurements, found)
    assert expect_found(measurements, tracks) == expect_found(points, tracks)
    assert "give EVENT-spacepoint.csv" in trackctl("run", "seeds", sibling(points, "hits"), *LOCAL, status=1).stderr


@pytest.mark.parametrize("has_map", [True, False])
def test_the_layouts_of_version_30_give_the_same_score(points, tracks, tmp_path, has_map):
    old = copy_event(points, tmp_path)
    kept = ("measurement_id_1", "geometry_id_1", "x", "y", "z", "var_r", "var_z")
    change(old, lambda rows: [{name.removesuffix("_1"): row[name] for name in kept} for row in rows])
    change(sibling(old, "hits"), join_ids)
    change(sibling(old, "particles_simulated"), join_ids).rename(sibling(old, "particles_initial"))
    sibling(old, "particles").unlink()
    if not has_map:
        sibling(old, "measurement-simhit-map").unlink()
    assert expect_found(old, tracks) == expect_found(points, tracks)

    # Those versions may write only the particles that pass a selection.
    change(sibling(old, "particles_initial"), lambda rows: rows[1::2])
    assert evaluate("tracks", old, tracks)["targets"] == acts_files.PIONS / 2
    save(sibling(old, "particles_initial"), join_ids(load(sibling(points, "particles")))[:-1])
    assert "cut short" in trackctl("eval", "tracks", old, tracks, status=1).stderr


@pytest.mark.parametrize("zeros", [{}, dict.fromkeys(GLOBAL, 0)], ids=["absent", "zero"])
def test_local_measurements_are_placed_by_the_module_table(points, tmp_path, zeros):
    whole = sibling(points, "measurements")
    local = save(tmp_path / whole.name, [row | zeros for row in without(load(whole), *GLOBAL)])
    assert "needs ACTS's detectors.csv" in trackctl("run", "seeds", local, *LOCAL, status=1).stderr
    (tmp_path / "detectors.csv").symlink_to(points.parent / "detectors.csv")
    trackctl("graph", "gnn_tracks", local, LOCAL[-1], "-o", tmp_path)
    graph = load_file(tmp_path / "event000000000.safetensors")
    for axis in "xyz":
        assert graph[axis] == pytest.approx([float(row[f"global_{axis}"]) for row in load(whole)], abs=1e-3)


def test_ids_too_large_for_their_old_bits_stay_apart(points, tracks, tmp_path):
    copy = copy_event(points, tmp_path)
    for kind in ("hits", "particles_simulated"):
        change(
            sibling(copy, kind),
            lambda rows: [row | {"particle_id_part": int(row["particle_id_part"]) << 16} for row in rows],
        )
    assert evaluate("tracks", copy, tracks) == evaluate("tracks", points, tracks)


def test_a_strip_may_be_in_several_space_points_and_ghosts_are_noise(points, tmp_path):
    copy, rows = copy_event(points, tmp_path), load(points)
    owners = [row["particle_id_part"] for row in load(sibling(points, "hits"))]
    a, c, d = [i for i, owner in enumerate(owners) if owner == owners[0]][:3]
    stranger = next(i for i, owner in enumerate(owners) if owner != owners[0])
    rows[c]["measurement_id_2"] = d
    save(copy, [*rows, rows[c] | {"measurement_id_2": stranger}])
    for second, fake in ((d, 0), (stranger, 1)):
        ids = [a, second * 10**9 + c, stranger]  # the space point decides whose track it is
        result = save(tmp_path / "tracks.csv", [{"track_id": 0, "hit_id": hit} for hit in ids])
        assert evaluate("tracks", copy, result)["fake"] == fake
    save(copy, [*rows, rows[c]])
    assert "is on line" in trackctl("run", "seeds", copy, *LOCAL, status=1).stderr


@pytest.mark.parametrize(
    ("kind", "has_map"),
    [("hits", True), ("hits", False), ("particles_simulated", True), ("measurement-simhit-map", True)],
)
@pytest.mark.parametrize("damage", ["cut short", "another event"])
def test_damaged_truth_is_refused(points, tracks, tmp_path, has_map, kind, damage):
    copy = copy_event(points, tmp_path)
    if damage == "cut short":
        change(sibling(copy, kind), lambda rows: rows[:-3])
    else:
        save(sibling(copy, kind), load(points.with_name(f"event000000001-{kind}.csv")))
    if not has_map:
        sibling(copy, "measurement-simhit-map").unlink()
    assert damage in trackctl("eval", "tracks", copy, tracks, status=1).stderr


def test_space_points_may_end_with_a_layer_but_not_within_one(points, tracks, tmp_path):
    copy = change(
        copy_event(points, tmp_path), lambda rows: [row for row in rows if int(row["geometry_id_1"]) >> 56 < 10]
    )
    expect_found(copy, tracks)
    change(copy, lambda rows: rows[:100])
    assert "lacks the later measurements" in trackctl("eval", "tracks", copy, tracks, status=1).stderr


def test_replay_takes_acts_particles_and_several_events(written, tmp_path):
    from trackd.training.errors import RefusalError
    from trackd.training.fatras import read_events

    rows = load(written / "event000000000-particles.csv")
    rows = [row | {"particle_id_pv": 1 + i % 3, "event_id": 5 - i % 2} for i, row in enumerate(rows)]
    for table in (rows, join_ids(rows)):
        events = read_events(save(tmp_path / "particles.csv", table))
        for event, own in zip(events, (rows[::2], rows[1::2]), strict=True):
            assert event["collision"].tolist() == [row["particle_id_pv"] for row in own]
            assert event["px"].tolist() == [float(row["px"]) for row in own]
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((tmp_path / "particles.csv").read_bytes())[:-20])
    for path, words in ((tmp_path / "cut.csv.gz", "cut short"), (save(tmp_path / "twice.csv", rows * 2), "twice")):
        with pytest.raises(RefusalError, match=words):
            read_events(path)


def test_cells_become_the_hits_that_acts_measured(points, tmp_path):
    table, cells = points.parent / "detectors.csv", sibling(points, "cells")
    assert "'pitches'" in trackctl("run", "hits", cells, *write_hits_model(tmp_path, table), status=1).stderr
    local = write_hits_model(tmp_path, table, pitches=PITCHES)
    trackctl("run", "hits", cells, *local, "-o", tmp_path / "made.csv")
    made, measured = read_csv(tmp_path / "made.csv"), load(sibling(points, "measurements"))
    assert len(made) == len({row["measurement_id"] for row in load(cells)})
    expected = np.array([[float(measured[source][name]) for name in GLOBAL] for source in made["source_id"]])
    assert np.abs(np.column_stack([made[axis] for axis in "xyz"]) - expected).max() < 0.005

    unused = write_hits_model(tmp_path, table, pitches=[*PITCHES, {"volume_id": 8, "layer_id": 3, "u": 1, "v": 1}])
    assert "pitches[9]: there is no module" in trackctl("run", "hits", cells, *unused, status=1).stderr


def test_the_module_table_serves_a_part_of_its_detector(written, tmp_path):
    detector = json.loads((DETECTORS / "trackml.json").read_text())
    detector["volumes"] = [volume for volume in detector["volumes"] if volume["volume_id"] in (8, 14)]
    (tmp_path / "part.json").write_text(json.dumps(detector))
    table = written / "detectors.csv"
    trackctl("simulate", "--detector", tmp_path / "part.json", "--modules", table, "--pileup=5", "-o", tmp_path)
    hits = read_csv(tmp_path / "event000000000-hits.csv")
    assert set(hits["volume_id"]) == {8, 12, 14} and hits["module_id"].min() > 0


@pytest.mark.parametrize("kind", ["spacepoint", "measurements"])
def test_the_other_commands_read_them(written, tracks, daemon, tmp_path, kind):
    events = sorted(written.glob(f"event*-{kind}.csv"))
    assert re.search(r"event000000001 +\d+ +\d+ +[1-9]", trackctl("graph", "gnn_tracks", *events, LOCAL[-1]).stdout)
    trackctl("learn-map", *events, "-o", tmp_path / "map.txt")
    assert len((tmp_path / "map.txt").read_text().splitlines()) > 10 * acts_files.PIONS
    trackctl("plot", "efficiency", events[0], tracks, "-o", tmp_path / "efficiency.svg")
    trackctl("load", "seeds", *events, "--count=2", "--server", daemon.url)


def manual_block(heading):
    section = (SOURCE / "docs/models.md").read_text().partition(f"## {heading}\n")[2]
    return re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]


def walk_through(events, folder, commands):
    """The figures that the last command prints."""
    (folder / "events").symlink_to(events)
    environment = os.environ | {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    shell = ["/bin/sh", "-ec", commands]
    done = subprocess.run(
        shell, cwd=folder, env=environment, text=True, capture_output=True, timeout=PATIENCE_S, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout[done.stdout.index('{"count"') :])


@pytest.mark.heavy
def test_the_walk_through_runs_on_what_pyacts_writes(written, tmp_path):
    score = walk_through(written, tmp_path, manual_block("Your own detector"))
    assert score["targets"] == acts_files.PIONS and score["efficiency"] > 0.95 and score["fake"] == 0
    planned = trackctl("plan", tmp_path / "mine/models/seeds", *written.glob("*-measurements.csv")).stdout
    assert f"of {acts_files.EVENTS * acts_files.PIONS} targets of the given events" in planned


@pytest.mark.heavy
@pytest.mark.parametrize("is_gzipped", [True, False])
@pytest.mark.slow
def test_the_walk_through_runs_on_stored_files_of_version_48(tmp_path, is_gzipped):
    events, commands = data_folder("acts/v48"), manual_block("Your own detector")
    if not is_gzipped:  # and in the words of release 0.1
        stored, events = events, tmp_path / "plain"
        events.mkdir()
        for path in stored.iterdir():
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            (events / path.name.removesuffix(".gz")).write_bytes(content)
        commands = commands.replace("/event*-", "/*-").replace(".csv*", ".csv")
    score = walk_through(events, tmp_path, commands)
    assert score["targets"] == 59 and score["efficiency"] > 0.98 and score["fake"] == 0
    # It crosses a disc on which the measured event has one hit.
    lone = trackctl(
        "run", "ftf_tracks", events / "lone-pion-spacepoint.csv", "--local", "--models", tmp_path / "mine/models"
    )
    assert [row.split(",")[0] for row in lone.stdout.splitlines()[1:]] == ["0"] * 10


def test_the_stored_measurements_and_module_table_of_version_48_are_read(tmp_path):
    stored = data_folder("acts/v48")
    measurements = stored / "event000000000-measurements.csv.gz"
    score = evaluate("tracks", measurements, find_tracks(measurements, tmp_path / "tracks.csv"))
    assert score["targets"] == 59 and score["efficiency"] > 0.9
    pixels = [row for row in load(measurements) if int(row["geometry_id"]) >> 56 in acts_files.PIXELS]
    cells = [
        {
            "geometry_id": row["geometry_id"],
            "channel0": int((float(row["local0"]) + 8.4) / 0.05),
            "channel1": int((float(row["local1"]) + 36) / 0.05625),
            "measurement_id": number,
        }
        for number, row in enumerate(pixels)
    ]
    local = write_hits_model(tmp_path, stored / "detectors.csv.gz", pitches=PITCHES)
    trackctl("run", "hits", save(tmp_path / "cells.csv", cells), *local, "-o", tmp_path / "made.csv")
    made = read_csv(tmp_path / "made.csv")
    assert len(made) == len(pixels)
    for axis in "xyz":
        assert made[axis] == pytest.approx([float(pixels[i][f"global_{axis}"]) for i in made["source_id"]], abs=0.04)


@pytest.mark.parametrize(
    ("event", "least_found", "most_fakes"),
    [("odd/event000000001-hits.csv.gz", 0.975, 0.045), ("acts/odd/event000000000-spacepoint.csv", 1, 0)],
)
def test_the_manuals_model_finds_tracks_in_the_whole_open_data_detector(tmp_path, event, least_found, most_fakes):
    hits, model = data_folder(event), json.loads(re.search(r"'(\{.*\})'", manual_block("Changing a model"))[1])
    (tmp_path / "odd_tracks").mkdir()
    model["detector"] = str(DETECTORS / f"{model['detector']}.json")
    (tmp_path / "odd_tracks/model.json").write_text(json.dumps(model))
    trackctl("run", "odd_tracks", hits, "--local", "--device=cpu", "--models", tmp_path, "-o", tmp_path / "tracks.csv")
    score = evaluate("tracks", hits, tmp_path / "tracks.csv")
    assert score["efficiency"] >= least_found and score["fake"] <= most_fakes and score["completeness"] > 0.98
    seeds = tmp_path / "seeds.csv"
    seeds.write_text("inner,middle,outer\n")
    assert evaluate("seeds", hits, seeds) == evaluate("seeds", hits, seeds, "--detector", model["detector"])
