"""Choosing the targets of trackctl eval and plot, and scoring by the double majority."""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from xml.etree import ElementTree as ET

import numpy as np
import pytest

from event_tables import change, copy_event, load, save, without
from trackctl_process import LOCAL, beside, data_folder, evaluate, trackctl

GROUPS = {
    "stiff": "--primaries --min-layers=4",
    "medium": "--primaries --min-layers=4 --pt=0.5,1",
    "soft": "--primaries --min-layers=4 --pt=0.15,0.5",
    "displaced": "--primaries --min-layers=5 --radius=1,300",
    "electrons": "--type=electron --min-layers=5 --radius=0,100",
}
TESLA, BEAM = -3, (0.3, -0.2)


def make_particle(number, rng):
    """A helix that is drawn by its perigee, and starts some way along. Returns its row, and its hits' rows."""
    pt, eta, phi, z0 = np.exp(rng.uniform(-1.2, 1.5)), rng.uniform(-4.5, 4.5), rng.uniform(-3, 3), rng.normal(0, 50)
    d0, start = (0, 0) if number % 3 else (rng.choice([-1, 1]) * np.exp(rng.uniform(0, 3)), rng.uniform(0, 80))
    pdg = int(rng.choice([11, -11, 211, -211, 1000010020, 1000010030]))
    q = rng.choice([-1, 1])
    k = -0.299792458e-3 * TESLA * q / pt

    def at(path):
        x = BEAM[0] - d0 * np.sin(phi) + (np.sin(phi + k * path) - np.sin(phi)) / k
        y = BEAM[1] + d0 * np.cos(phi) - (np.cos(phi + k * path) - np.cos(phi)) / k
        return x, y, z0 + path * np.sinh(eta)

    layers, turned = int(rng.integers(2, 9)), phi + k * start
    row = dict(zip(("vx", "vy", "vz"), at(start), strict=True))
    row |= {"particle_id": number, "px": pt * np.cos(turned), "py": pt * np.sin(turned), "pz": pt * np.sinh(eta)}
    row |= {"q": q, "particle_type": pdg, "primary": int(number % 5 > 0), "nhits": layers}
    row |= {"pt": pt, "eta": abs(eta), "radius": np.hypot(row["vx"] - BEAM[0], row["vy"] - BEAM[1])}
    row |= {"d0": d0, "z0": z0, "phi": phi, "theta": np.arctan2(1, np.sinh(eta)), "q_over_p": q / pt / np.cosh(eta)}
    hits = [
        dict(zip("xyz", at(start + 30 * (layer + 1)), strict=True))
        | {"hit_id": 10 * number + layer, "volume_id": 8, "layer_id": layer, "particle_id": number}
        for layer in range(layers)
    ]
    return row, hits


class Event:
    """Its odd-numbered particles have a track of their first three hits."""

    def __init__(self, folder):
        rng = np.random.default_rng(1)
        made = [make_particle(number, rng) for number in range(1, 900)]
        self.particles = [row for row, _ in made]
        hits = [hit for _, own in made for hit in own]
        self.path = save(folder / "event-hits.csv", without(hits, "particle_id"))
        save(beside(self.path, "truth"), without(hits, "x", "y", "z", "volume_id", "layer_id"))
        save(beside(self.path, "particles"), self.particles)
        fit = ("d0", "z0", "phi", "theta", "q_over_p")
        rows = [
            {"track_id": row["particle_id"], "hit_id": hit["hit_id"]} | {name: row[name] for name in fit}
            for row, own in made[::2]
            for hit in own[:3]
        ]
        self.tracks = save(folder / "tracks.csv", rows)

    def count(self, chosen):
        """The targets that have a track, and all of them."""
        ids = [row["particle_id"] for row in self.particles if row["nhits"] >= 3 and chosen(row)]
        return sum(number % 2 for number in ids), len(ids)


@pytest.fixture(scope="module")
def event(tmp_path_factory):
    return Event(tmp_path_factory.mktemp("event"))


def found_and_targets(figures):
    return round(figures["efficiency"] * figures["targets"]), figures["targets"]


def usual(row):
    return row["pt"] > 1 and row["eta"] < 4 and row["radius"] < 1


SELECTIONS = {
    "": usual,
    "--pt=0.4,0.9": lambda row: 0.4 < row["pt"] <= 0.9 and row["eta"] < 4 and row["radius"] < 1,
    "--eta=2.5 --pt=0": lambda row: row["eta"] >= 2.5 and row["radius"] < 1,
    "--d0=2,10 --pt=0": lambda row: 2 <= abs(row["d0"]) < 10 and row["eta"] < 4,
    "--d0=2,inf --radius=0,40": lambda row: abs(row["d0"]) >= 2 and row["radius"] < 40 and usual(row | {"radius": 0}),
    "--type=electron": lambda row: usual(row) and abs(row["particle_type"]) == 11,
    "--type=-211,1000010020": lambda row: usual(row) and row["particle_type"] in (-211, 1000010020),
    "--min-layers=6 --primaries": lambda row: usual(row) and row["nhits"] >= 6 and row["primary"],
}


@pytest.mark.parametrize("options", SELECTIONS)
def test_every_score_counts_the_chosen_targets(event, options, tmp_path):
    found, targets = event.count(SELECTIONS[options])
    assert 0 < found < targets
    assert found_and_targets(evaluate("tracks", event.path, event.tracks, *options.split())) == (found, targets)
    odd = [row["particle_id"] for row in event.particles[::2] if row["nhits"] >= 3]
    seeds = save(tmp_path / "s.csv", [{"inner": 10 * n, "middle": 10 * n + 1, "outer": 10 * n + 2} for n in odd])
    assert found_and_targets(evaluate("seeds", event.path, seeds, *options.split())) == (found, targets)
    edges = save(tmp_path / "e.csv", [{"source": 10 * n, "target": 10 * n + 1} for n in odd])
    segments = sum(row["nhits"] - 1 for row in event.particles if row["nhits"] >= 3 and SELECTIONS[options](row))
    assert evaluate("edges", event.path, edges, *options.split())["segments"] == segments

    trackctl("plot", "efficiency", event.path, event.tracks, *options.split(), "-o", tmp_path / "a.svg")
    words = ["".join(text.itertext()).strip() for text in ET.parse(tmp_path / "a.svg").iterfind(".//{*}text")]
    assert any(text.startswith(f"event: {found} of {targets} ") for text in words)
    assert ("|d0| (mm)" in words) == ("--d0" in options)


def test_a_displaced_track_is_compared_at_its_true_perigee(event):
    figures = evaluate("tracks", event.path, event.tracks, "--radius=20", "--pt=0", "--beam-spot=0.3,-0.2,0")
    assert all(figures["resolutions"][name]["width"] < 1e-3 for name in ("d0", "z0", "phi"))


def test_particles_from_a_data_frame_are_chosen_alike(event, tmp_path):
    """It writes truth values as words, and a column with a gap as reals."""
    options = "--primaries", "--type=pion"
    hits = copy_event(event.path, tmp_path)

    def as_frame(row):
        pdg = "" if row["particle_type"] == "11" else f"{row['particle_type']}.0"
        return row | {"primary": str(row["primary"] == "1"), "particle_type": pdg}

    change(beside(hits, "particles"), lambda rows: list(map(as_frame, rows)))
    assert evaluate("tracks", hits, event.tracks, *options) == evaluate("tracks", event.path, event.tracks, *options)
    change(beside(hits, "particles"), lambda rows: without(rows, "particle_type"))
    assert "no column 'particle_type'" in trackctl("eval", "tracks", hits, event.tracks, *options, status=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval tracks --pt=2,1", "range of pT"),
        ("eval tracks --d0=-1,1", "range of |d0|"),
        ("eval tracks --eta=1,", "--eta needs"),
        ("eval tracks --radius=nan", "--radius needs"),
        ("eval tracks --type=pion,gluon", "'gluon'"),
        ("eval tracks --type=", "PDG number"),
        ("eval tracks --min-layers=2", "--min-layers"),
        ("eval seeds --double-majority", "only for tracks"),
        ("eval vertices --pt=2", "--pt is not for vertices"),
        ("plot event --pt=2 -o a.svg", "only for 'plot efficiency'"),
        ("plot efficiency --pt=2 --min-pt=1 -o a.svg", "not both"),
    ],
)
def test_a_wrong_choice_is_named(line, message):
    assert message in trackctl(*line.split(), "a-hits.csv", "b.csv", status=2).stderr


def test_the_challenge_weighs_hits_by_their_place_and_momentum(event, tmp_path):
    """Five hits weigh 10, 6, 3, 3 and 6, and a particle from 0.2 at 0.5 GeV to 1 at 3 GeV."""
    hits = copy_event(event.path, tmp_path)
    first, second = [row for row in event.particles if row["nhits"] == 5 and row["primary"] and 1 < row["pt"] < 3][:2]
    ids = [row["particle_id"] for row in (first, second)]
    change(hits, lambda rows: [row for row in rows if int(row["hit_id"]) // 10 in ids])
    tracks = save(tmp_path / "t.csv", [{"track_id": 0, "hit_id": 10 * ids[0] + place} for place in (0, 2, 4)])
    weights = [0.2 + 0.8 * (row["pt"] - 0.5) / 2.5 for row in (first, second)]
    figures = evaluate("tracks", hits, tracks, "--double-majority")
    assert figures["challenge"] == pytest.approx(weights[0] * 19 / 28 / sum(weights))


def test_the_double_majority_gives_each_hit_to_its_first_track(event, tmp_path):
    rng = np.random.default_rng(2)
    tracks = [
        [10 * row["particle_id"] + place for place in range(row["nhits"]) if rng.random() < 0.6]
        + [10 * int(rng.integers(1, 900)) for _ in range(rng.integers(3))]
        + [99999] * (rng.random() < 0.1)
        for row in rng.choice(event.particles, 1200)
    ]
    result = save(tmp_path / "t.csv", [{"track_id": n, "hit_id": hit} for n, own in enumerate(tracks) for hit in own])
    taken, owners, most = {99999}, [], defaultdict(int)
    for track in filter(None, (set(own) - taken for own in tracks)):
        taken |= track
        particle, shared = Counter(hit // 10 for hit in track).most_common(1)[0]
        particle *= 2 * shared > len(track)
        most[particle] = max(most[particle], shared)
        owners += [particle] * (len(track) >= 3)
    targets = [row for row in event.particles if usual(row) and row["nhits"] >= 3]

    options = "--double-majority", "--skip-unknown-hits"
    figures = evaluate("tracks", event.path, result, *options)
    found = sum(2 * most[row["particle_id"]] > row["nhits"] for row in targets)
    assert found_and_targets(figures) == (found, len(targets))
    assert (figures["count"], figures["fake"]) == (len(owners), owners.count(0) / len(owners))
    for group, choice in GROUPS.items():
        chosen = evaluate("tracks", event.path, result, *options, *choice.split())
        assert figures[group] == list(found_and_targets(chosen))
        assert chosen["targets"] > 0
    assert "not in" in trackctl("eval", "tracks", event.path, result, options[0], status=1).stderr


@pytest.mark.slow
@pytest.mark.heavy
@pytest.mark.parametrize(
    ("searched", "scored"),
    [
        ("fatras/displaced/event000000000", None),
        ("fatras/electrons/event000000000", None),
        ("trackml/full/event000021000", "trackml/pixel/event000021000"),
        ("odd/event000000000", None),
    ],
)
def test_the_figures_are_the_reference_scorer_s(searched, scored, tmp_path):
    """The scorer is a program that is kept beside the data."""
    scorer, tracks = data_folder("../score_all.py"), tmp_path / "tracks.csv"
    hits = data_folder(f"{scored or searched}-hits.csv.gz")
    if searched.startswith("odd"):  # no default model is for it; these tracks join the truth's neighbours
        truth = load(beside(hits, "truth"))
        save(tracks, [{"track_id": int(row["particle_id"]) * 2 // 3, "hit_id": row["hit_id"]} for row in truth])
    else:
        trackctl("run", *LOCAL, "ftf_tracks", data_folder(f"{searched}-hits.csv.gz"), "-o", tracks)
    expected = json.loads(subprocess.check_output([sys.executable, "-B", scorer, hits, tracks]))
    figures = evaluate("tracks", hits, tracks, "--double-majority", "--skip-unknown-hits")
    assert expected["challenge"] > 0.1
    for name, value in expected.items():
        assert figures[name] == pytest.approx(value, abs=1e-6), name
