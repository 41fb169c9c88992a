"""Files of tracks and edges: trackctl run, eval and plot."""

import os
import struct
from collections import Counter, defaultdict
from xml.etree import ElementTree as ET

import numpy as np
import pytest

from trackctl_process import beside, evaluate, read_csv, simulate, trackctl

PARAMETERS = ("d0", "z0", "phi", "theta", "q_over_p")


class Event:
    def __init__(self, path):
        self.path = path
        hits, truth, particles = (read_csv(beside(path, kind)) for kind in ("hits", "truth", "particles"))
        self.layer = dict(zip(hits["hit_id"].tolist(), hits[["volume_id", "layer_id"]].tolist(), strict=True))
        self.owner = dict(zip(truth["hit_id"].tolist(), truth["particle_id"].tolist(), strict=True))
        self.hits = defaultdict(list)
        for hit in hits["hit_id"][np.argsort(np.hypot(hits["x"], hits["y"]))].tolist():
            self.hits[self.owner[hit]].append(hit)
        hard = (np.hypot(particles["px"], particles["py"]) > 1) & (np.hypot(particles["vx"], particles["vy"]) < 1)
        self.targets = {
            int(particle["particle_id"]): particle
            for particle in particles[hard]
            if self.layers(self.hits[int(particle["particle_id"])]) >= 3
        }

    def layers(self, hits):
        return len({self.layer[hit] for hit in hits})

    def true_parameters(self, target):
        _, vx, vy, vz, px, py, pz, q, _ = self.targets[target]
        pt = np.hypot(px, py)
        z0 = vz - (vx * px + vy * py) * pz / pt**2
        return np.array([(vy * px - vx * py) / pt, z0, np.arctan2(py, px), np.arctan2(pt, pz), q / np.hypot(pt, pz)])

    def score(self, tracks):
        tracks = [set(track) for track in tracks if len(set(track)) >= 3]
        by_particle = defaultdict(list)
        for track in tracks:
            for particle, count in Counter(self.owner.get(hit, 0) for hit in track).items():
                if particle and count > len(track) / 2:
                    by_particle[particle].append(self.layers(track & set(self.hits[particle])))
        best = {target: max(by_particle.get(target, [0])) for target in self.targets}
        shares = [layers / self.layers(self.hits[target]) for target, layers in best.items() if layers >= 3]
        owned = sum(map(len, by_particle.values()))
        return {
            "count": len(tracks),
            "targets": len(best),
            "efficiency": len(shares) / len(best),
            "fake": 1 - owned / len(tracks),
            "duplicate": (owned - len(by_particle)) / len(tracks),
            "completeness": np.mean(shares),
        }


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return [Event(path) for path in simulate(tmp_path_factory.mktemp("events"), "-n2", "--pileup=10")]


def write(path, header, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def score(kind, event, result, *arguments):
    return evaluate(kind, event.path, result, *arguments)


def write_true_tracks(path, event, change=lambda _: 0, errors=(1,) * 5):
    header = ["track_id", "hit_id", *PARAMETERS, *(f"cov_{name}_{name}" for name in PARAMETERS)]
    rows = [
        [number, hit, *(event.true_parameters(target) + change(number)), *np.square(errors)]
        for number, target in enumerate(event.targets)
        for hit in event.hits[target]
    ]
    return write(path, header, rows)


def test_run_writes_a_row_for_each_hit_of_each_track(daemon, events, tmp_path):
    trackctl("run", "gnn_tracks", *(event.path for event in events), "--server", daemon.url, "-o", tmp_path / "all.csv")
    written, hits = read_csv(tmp_path / "all.csv"), read_csv(events[1].path)
    covariances = [f"cov_{a}_{b}" for i, a in enumerate(PARAMETERS) for b in PARAMETERS[i:]]
    assert written.dtype.names == ("track_id", "hit_id", *PARAMETERS, "chi2", *covariances, "beam_x", "beam_y", "event")
    columns = {name: hits[name].astype("i4" if name.endswith("_id") else "f4") for name in hits.dtype.names[1:6]}
    outputs = daemon.infer("gnn_tracks", columns).outputs
    rows = written[written["event"] == "event000000001"]
    tracks = np.repeat(np.arange(len(outputs["track_chi2"])), np.diff(outputs["track_offsets"]))
    assert np.array_equal(rows["track_id"], tracks)
    assert np.array_equal(rows["hit_id"], hits["hit_id"][outputs["track_hits"]])
    fits = np.column_stack([outputs[f"track_{name}"] for name in ("params", "chi2", "cov")])
    assert np.array_equal(np.array(rows[[*PARAMETERS, "chi2", *covariances]].tolist(), "f4"), fits[tracks])
    found = score("tracks", events[1], tmp_path / "all.csv")
    assert found["efficiency"] > 0.8
    assert all(0.5 < found["pulls"][name]["width"] < 2 for name in PARAMETERS)


@pytest.mark.parametrize("seed", range(3))
def test_tracks_are_scored_by_the_definitions(events, tmp_path, seed):
    event, random = events[0], np.random.default_rng(seed)
    owners, anything = [*event.targets, *list(event.hits)[:40]], [*event.owner]
    tracks = [
        [*random.choice(event.hits[owner], random.integers(9)), *random.choice(anything, random.integers(4))]
        for owner in random.choice(np.array(owners, np.uint64), 150).tolist()
    ]
    rows = [(hit, f"t{number}") for number, track in enumerate(tracks) for hit in track]
    result = write(tmp_path / "tracks.csv", ["hit_id", "track_id"], [rows[i] for i in random.permutation(len(rows))])
    expected = event.score(tracks)
    assert all(0 < expected[name] < 1 for name in ("efficiency", "fake", "duplicate", "completeness"))
    assert score("tracks", event, result) == pytest.approx(expected, abs=1e-12)


def test_no_tracks_score_nothing(events, tmp_path):
    found = score("tracks", events[0], write(tmp_path / "none.csv", ["track_id", "hit_id"], []))
    assert found.pop("targets") == len(events[0].targets)
    assert set(found.values()) == {0}


def test_resolutions_and_pulls(events, tmp_path):
    errors = np.array([0.05, 0.2, 2e-3, 1e-3, 0.01])
    pulls = np.random.default_rng(1).normal(0.5, 2, (len(events[0].targets), 5))
    turn = np.array([0, 0, -2 * np.pi, 0, 0])
    result = write_true_tracks(tmp_path / "tracks.csv", events[0], lambda i: pulls[i] * errors + turn, errors)
    found = score("tracks", events[0], result)
    for name, error, (low, median, high) in zip(
        PARAMETERS, errors, np.quantile(pulls, [0.16, 0.5, 0.84], axis=0).T, strict=True
    ):
        expected = {"median": median, "width": (high - low) / 2}
        assert found["pulls"][name] == pytest.approx(expected, abs=0.01)
        assert {key: value / error for key, value in found["resolutions"][name].items()} == pytest.approx(
            expected, abs=0.01
        )

    true_q = [events[0].true_parameters(target)[4] for target in events[0].targets]
    write_true_tracks(result, events[0], lambda i: np.array([0, 0, 0, 0, 0.1 * true_q[i]]))
    relative = score("tracks", events[0], result)["resolutions"]["relative_pt"]
    assert relative == pytest.approx({"median": 0.1, "width": 0}, abs=1e-3)


def test_edges_are_scored_by_the_definitions(tmp_path):
    (path,) = simulate(tmp_path, "--pileup=5", "--without=overlaps,secondaries,noise")
    event = Event(path)
    a, b = [event.hits[target] for target in event.targets if len(event.hits[target]) > 4][:2]
    segments = sum(len(event.hits[target]) - 1 for target in event.targets)
    rows = [
        (a[0], a[1], 0.1),
        (a[1], a[0], 0.9),
        (a[1], a[2], 0.8),
        (b[0], b[1], 0.3),
        (a[0], a[2], 0.7),
        (a[0], b[1], 0.6),
    ]
    result = write(tmp_path / "edges.csv", ["source", "target", "score"], rows)
    graph = {"count": 5, "segments": segments, "kept": 3 / segments}
    assert score("edges", event, result) == graph | {"efficiency": 2 / 3, "purity": 3 / 4, "masked_purity": 2 / 3}
    assert score("edges", event, result, "--cut=0.85") == graph | {"efficiency": 1 / 3, "purity": 1, "masked_purity": 1}
    write(result, ["source", "target"], [row[:2] for row in rows])
    assert score("edges", event, result) == graph | {"efficiency": 1, "purity": 4 / 5, "masked_purity": 3 / 4}
    write(result, ["source", "target"], [(a[0], 10**9)])
    assert "1 hit ids" in trackctl("eval", "edges", path, result, status=1).stderr


def words_in(picture):
    texts = ET.parse(picture).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).strip() for text in texts]


def test_an_event_is_drawn_with_its_tracks(events, tmp_path):
    event, picture = events[0], tmp_path / "event.svg"
    result = write_true_tracks(tmp_path / "tracks.csv", event)
    with result.open("a") as file:
        file.writelines(f"fake,{hit}{',0.1' * 10}\n" for hit in event.hits[0][:3])
    hard = sum(np.hypot(particle["px"], particle["py"]) > 2 for particle in event.targets.values())
    trackctl("plot", "event", event.path, result, "--truth", "-o", picture)
    heading = f"event000000000: {len(event.owner)} hits, "
    assert {f"{heading}{len(event.targets) + 1} tracks", f"pT > 2 GeV ({hard})", "fake (1)", "x (mm)", "r (mm)"} <= set(
        words_in(picture)
    )
    trackctl("plot", "event", event.path, result, "--min-pt=2", "-o", picture)
    assert f"{heading}{hard} tracks" in words_in(picture)
    trackctl("plot", "event", event.path, "-o", tmp_path / "hits.PNG")
    assert struct.unpack(">x3s12xII", (tmp_path / "hits.PNG").read_bytes()[:24]) == (b"PNG", 1400, 560)


def test_efficiency_is_drawn_over_several_events(events, tmp_path):
    rows = [
        (target, hit, f"event00000000{number}")
        for number, event in enumerate(events)
        for target in list(event.targets)[5:]
        for hit in event.hits[target]
    ]
    result, picture = write(tmp_path / "tracks.csv", ["track_id", "hit_id", "event"], rows), tmp_path / "found.svg"
    line = ("plot", "efficiency", *(event.path for event in events), result, "-o", picture)
    trackctl(*line)
    total = sum(len(event.targets) for event in events)
    heading = f"2 events: {total - 10} of {total} particles above 1 GeV found ({1 - 10 / total:.1%})"
    assert {heading, "η", "pT (GeV)"} <= set(words_in(picture))
    assert "no particles above 1000 GeV" in trackctl(*line, "--min-pt=1000", status=1).stderr
    write(result, ["track_id", "hit_id"], [row[:2] for row in rows])
    assert "no column 'event'" in trackctl(*line, status=1).stderr
    assert heading in words_in(picture)


def test_a_title_stays_text(tmp_path):
    title = "`echo b` \"a_1\" 'x^2' \\n @m <&> %s η"
    empty = write(tmp_path / "empty.csv", ["hit_id", "x", "y", "z", "volume_id", "layer_id"], [])
    trackctl("plot", "event", empty, "--title", title + "\n", "-o", tmp_path / "it's `a`.svg")
    assert f"{title}?: 0 hits, 0 tracks" in words_in(tmp_path / "it's `a`.svg")


def test_a_failed_plot_leaves_the_old_picture(events, tmp_path):
    picture = tmp_path / "old.svg"
    picture.write_text("mine")
    line = ("plot", "event", events[0].path, "-o", picture)
    without = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    (tmp_path / "gnuplot").write_text("#!/bin/sh\necho half; echo no such terminal >&2; exit 1\n")
    (tmp_path / "gnuplot").chmod(0o755)
    assert "gnuplot failed: no such terminal" in trackctl(*line, env=without, status=1).stderr
    assert ".svg or .png" in trackctl(*line[:-1], events[0].path, status=1).stderr
    assert picture.read_text() == "mine"


@pytest.mark.parametrize(("beam", "options"), [("0.3,0,0", ["--beam-spot=0.3,0,0"]), ("0.9,-0.8,0", [])])
def test_d0_is_compared_about_the_line_that_it_was_fitted_about(daemon, tmp_path, beam, options):
    (hits,) = simulate(tmp_path, "--pileup=20", f"--beam-spot={beam}")
    trackctl("run", "ftf_tracks", hits, "--server", daemon.url, *options, "-o", tmp_path / "tracks.csv")
    found = evaluate("tracks", hits, tmp_path / "tracks.csv")
    assert found["targets"] > 50 and found["resolutions"]["d0"]["width"] < 0.08
