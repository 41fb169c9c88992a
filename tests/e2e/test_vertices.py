"""Vertices through the daemon and trackctl, from tracks and from hits."""

import csv
import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart, Refused
from default_events import random_tracks, settings_of, tracks_from
from trackctl_process import beside, data_folder, evaluate, read_csv, simulate, trackctl

FINDERS = ("ftf_tracks", "gnn_tracks")


def write_model(folder, name, **changes):
    settings = settings_of(name) | changes
    for key in settings.keys() & {"detector", "network"}:
        settings[key] = str(DEFAULT_MODELS / name / settings[key])
    (folder / name).mkdir()
    (folder / name / "model.json").write_text(json.dumps(settings))


@pytest.fixture(scope="module")
def daemon(start_module_daemon, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    write_model(models, "vertices", max_tracks=3000)
    for name in FINDERS:
        write_model(models, name, vertices={})
    return start_module_daemon(models=models)


def run(daemon, model, *arguments, **options):
    return trackctl("run", model, "--server", daemon.url, *arguments, **options)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def filled(rows, name, event=None):
    return [float(row[name]) for row in rows if row[name] and event in (None, row.get("event"))]


@pytest.fixture(scope="module")
def simulated(daemon, tmp_path_factory):
    """The hits files, and the tracks and vertices of all of them in one file."""
    folder = tmp_path_factory.mktemp("events")
    hits = simulate(folder, "--pileup=10", "--events=3")
    run(daemon, "ftf_tracks", *hits, "-o", folder / "tracks.csv")
    return hits, folder / "tracks.csv"


def test_the_collisions_of_simulated_events_are_found(simulated):
    hits, tracks = simulated
    score = evaluate("vertices", *hits, tracks)
    assert score["events"] == 3 and score["targets"] > 15
    assert score["efficiency"] > 0.8 and score["merged"] < 0.15 and score["fake"] < 0.1


def test_eval_counts_merged_missed_and_fake_vertices(simulated, tmp_path):
    hits = tmp_path / "a-hits.csv"
    for kind in ("hits", "truth"):
        beside(hits, kind).symlink_to(beside(simulated[0][0], kind))
    collisions = [(0, 3, 2), (0.3, 3, 2), (10, 3, 5), (20, 3, 2), (30, 2, 2)]  # z, particles, pT
    particles = [(z, pt) for z, count, pt in collisions for _ in range(count)]
    lines = [f"{i + 1},0,0,{z},{pt},0,0,1" for i, (z, pt) in enumerate(particles)]
    beside(hits, "particles").write_text("\n".join(["particle_id,vx,vy,vz,px,py,pz,q", *lines]))
    (tmp_path / "found.csv").write_text("vertex_z,other\n10.1,0\n0.1,0\n30,0\n40,0\n,0\n")
    score = evaluate("vertices", hits, tmp_path / "found.csv")
    assert score == {
        "events": 1,
        "count": 4,
        "targets": 4,
        "efficiency": 0.5,
        "merged": 0.25,
        "fake": 0.25,
        "hardest": 1,
    }
    assert "see --beam-spot" in trackctl("eval", "vertices", hits, tmp_path / "found.csv", "--beam-spot=2,0,0").stderr
    assert "tell 2 events apart" in trackctl("eval", "vertices", hits, hits, tmp_path / "found.csv", status=1).stderr


def test_a_file_of_tracks_gives_the_vertices_that_came_with_it(daemon, simulated, tmp_path):
    hits, tracks = simulated
    given = rows_of(tracks)
    assert "3 of 3 events" in run(daemon, "vertices", tracks, "-o", tmp_path / "again.csv").stderr
    run(daemon, "vertices", tracks, "-o", tmp_path)
    again = rows_of(tmp_path / "again.csv")
    assert again == rows_of(tmp_path / "tracks-vertices.csv")
    for event in (path.name.removesuffix("-hits.csv") for path in hits):
        assert filled(again, "vertex_z", event) == filled(given, "vertex_z", event) != []
        by_track = {row["track_id"]: float(row["track_vertex"]) for row in given if row["event"] == event}
        assert filled(again, "track_vertex", event) == list(by_track.values())
    assert "several events" in trackctl("load", "vertices", tracks, "--server", daemon.url, status=1).stderr


@pytest.mark.parametrize(
    ("header", "q_over_p"),
    [("d0,z0,phi,theta,qop,var_z0", 0.5), ("d0,z0,phi,theta,q/p,covZ0Z0", 0.0005)],
)
def test_the_files_of_acts_are_read_in_their_own_units(daemon, tmp_path, header, q_over_p):
    (tmp_path / "tracks.csv").write_text(f"{header}\n" + f"0,7,0,1.5707963,{q_over_p},0.04\n" * 4)
    run(daemon, "vertices", tmp_path / "tracks.csv", "-o", tmp_path / "out.csv")
    first = rows_of(tmp_path / "out.csv")[0]
    assert [float(cell) for cell in first.values()] == pytest.approx([7, 0.1, 16, 0])
    (tmp_path / "other.csv").write_text((tmp_path / "tracks.csv").read_text())
    refused = run(daemon, "vertices", "-o", tmp_path / "other.csv", tmp_path / "tracks.csv", status=1)
    assert "holds ACTS's tracks" in refused.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("hit_id,x,y,z\n1,2,3,4\n", "takes fitted tracks"),
        ("d0,z0,phi,theta,qop\n0,0,0,1,1\n", "no column 'cov_z0_z0'"),
    ],
)
def test_a_bad_file_of_tracks_is_named(daemon, tmp_path, text, words):
    (tmp_path / "tracks.csv").write_text(text)
    assert words in run(daemon, "vertices", tmp_path / "tracks.csv", status=1).stderr


def test_offsets_leave_out_triplets_and_are_checked(daemon):
    tracks = tracks_from([1, 1, 1], [0.1] * 3, [1] * 3)
    answer = daemon.infer("vertices", tracks | {"track_offsets": np.array([0, 4, 7, 12], "i4")})
    assert answer.outputs["track_vertex"].tolist() == [0, -1, 0]
    for offsets, words in (([0, 4, 8], "need one more"), ([0, 4, 3, 9], "falls in row 2")):
        with pytest.raises(Refused, match=words):
            daemon.infer("vertices", tracks | {"track_offsets": np.array(offsets, "i4")})
    with pytest.raises(Refused, match="max_tracks is 3000") as refused:
        daemon.infer("vertices", random_tracks(3001, 1))
    assert refused.value.status == 413


def test_load_makes_its_own_tracks(daemon):
    trackctl("load", "vertices", "--server", daemon.url, "--events=1", "--count=3")


def test_an_unknown_setting_is_named(start_daemon, tmp_path):
    write_model(tmp_path, "ftf_tracks", vertices={"max_z": 1})
    with pytest.raises(FailedToStart, match=r"vertices: .*max_z"):
        start_daemon(models=tmp_path)


def test_the_vertices_of_acts_are_found(daemon, tmp_path):
    folder = data_folder("acts/vertexing")
    run(daemon, "vertices", folder / "vertexing_event_mu20_tracks.csv", "-o", tmp_path / "out.csv")
    ours = np.array(filled(rows_of(tmp_path / "out.csv"), "vertex_z"))
    theirs = rows_of(folder / "vertexing_event_mu20_vertices_AMVF.csv")
    distances = [np.abs(ours - float(row["posZ"])).min() for row in theirs if int(row["nTracks"]) >= 5]
    assert len(ours) <= 30 and np.mean(np.less(distances, 0.5)) >= 0.95


@pytest.mark.heavy
@pytest.mark.parametrize(("model", "event"), list(zip(FINDERS, (21000, 1000))))
def test_the_hardest_vertex_of_a_real_event(daemon, model, event, tmp_path):
    hits = data_folder("trackml/pixel") / f"event{event:09}-hits.csv.gz"
    run(daemon, model, hits, "-o", tmp_path / "out.csv")
    signal = read_csv(beside(hits, "particles"))["vz"][0]
    assert filled(rows_of(tmp_path / "out.csv"), "vertex_z")[0] == pytest.approx(signal, abs=0.05)
