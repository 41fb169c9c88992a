"""Damage that can be seen is refused with its cause, and what only looks like damage is not."""

import gzip
import shutil

import numpy as np
import pytest

from event_tables import change, copy_event, load, save, sibling, without
from trackctl_process import LOCAL, data_folder, evaluate, simulate, trackctl

MODELS = {"seeds": "seeds", "tracks": "ftf_tracks"}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """The one with fewer hits comes first. Their results lie beside them, as EVENT-MODEL.csv."""
    folder = tmp_path_factory.mktemp("events")
    paths = sorted(simulate(folder, "-n2", "--pileup=10"), key=lambda path: len(load(path)))
    for model in MODELS.values():
        trackctl("run", model, *paths, *LOCAL, "-o", folder)
    return paths


@pytest.fixture
def event(events, tmp_path):
    return copy_event(events[0], tmp_path)


def score(hits):
    return evaluate("tracks", hits, sibling(hits, "ftf_tracks"))


def refusal(hits, kind="tracks", result=None):
    done = trackctl("eval", kind, hits, result or sibling(hits, MODELS[kind]), status=1)
    assert done.stdout == ""
    return done.stderr


def round_ids(rows):
    """As a spreadsheet that is told to show every digit."""
    rounded = [round(int(row["particle_id"]), 15 - len(row["particle_id"])) for row in rows]
    return [row | {"particle_id": number} for row, number in zip(rows, rounded, strict=True)]


def shorten_ids(rows):
    return [row | {"particle_id": f"{int(row['particle_id']):.2G}"} for row in rows]


@pytest.mark.parametrize(
    ("kinds", "damage", "words"),
    [
        (["truth"], lambda rows: rows[: len(rows) // 2], "cut short"),
        (["truth"], lambda rows: rows[:-1], "has no row for 1 of the"),
        (["truth"], lambda rows: [*rows, rows[5]], "this hit_id is on line 7 too"),
        (["truth"], round_ids, "rounded to 15 digits"),
        (["particles"], round_ids, "rounded to 15 digits"),
        (["truth", "particles"], round_ids, "rounded to 15 digits"),
        (["truth", "particles"], shorten_ids, "spreadsheet"),
        (["truth"], lambda rows: [row | {"tz": float(row["tz"]) / 10} for row in rows], "not in mm"),
        (["particles"], lambda rows: rows[: len(rows) // 2], "lacks the particles of"),
        (["particles"], lambda rows: rows[::2], "lacks the particles of"),
        (["particles"], lambda rows: [*rows, rows[0]], "this particle_id is on line 2 too"),
        (["hits"], lambda rows: rows[: len(rows) // 2], "has only the first"),
        (["hits"], lambda rows: rows[len(rows) // 2 :], "are not in"),
    ],
)
def test_damage_is_named(event, kinds, damage, words):
    for kind in kinds:
        change(sibling(event, kind), damage)
    assert words in refusal(event)


def test_every_command_that_reads_truth_refuses_it(event, tmp_path):
    change(sibling(event, "truth"), lambda rows: rows[:-100])
    for command in (
        ("detector", event, "-o", tmp_path / "mine"),
        ("graph", "gnn_tracks", event, LOCAL[-1]),
        ("learn-map", event),
        ("plot", "efficiency", event, sibling(event, "ftf_tracks"), "-o", tmp_path / "a.svg"),
    ):
        assert "cut short" in trackctl(*command, status=1).stderr


@pytest.mark.parametrize("kind", ["hits", "truth", "particles"])
def test_a_file_cut_at_any_byte_is_refused(event, kind):
    path, random = sibling(event, kind), np.random.default_rng(1)
    whole = path.read_bytes()
    for content in (whole, gzip.compress(whole)):
        for size in random.integers(len(content) * 0.9, size=4):
            path.write_bytes(content[:size])
            assert path.name in refusal(event)


@pytest.mark.parametrize("kinds", [["truth"], ["particles"], ["truth", "particles"]], ids="+".join)
@pytest.mark.parametrize("dropped", [(), ("tx", "ty", "tz")], ids=["positions", "ids"])
def test_the_truth_of_another_event_is_refused(events, event, kinds, dropped):
    for kind in kinds:
        save(sibling(event, kind), without(load(sibling(events[1], kind)), *dropped))
    assert "another event" in refusal(event)


@pytest.mark.parametrize("kind", MODELS)
def test_the_result_of_another_event_is_refused(events, kind):
    assert "45 degrees" in refusal(events[1], kind, sibling(events[0], MODELS[kind]))
    assert "another event" in refusal(events[0], kind, sibling(events[1], MODELS[kind]))


def test_it_is_not_drawn_either(events, tmp_path):
    result = sibling(events[0], "ftf_tracks")
    assert "another event" in trackctl("plot", "event", events[1], result, "-o", tmp_path / "a.svg", status=1).stderr


def test_truth_may_leave_out_noise_if_the_particles_count_their_hits(event):
    expected = score(event)
    change(sibling(event, "truth"), lambda rows: [row for row in rows if row["particle_id"] != "0"])
    assert score(event) == expected
    change(sibling(event, "truth"), lambda rows: rows[:-1])
    assert "cut short" in refusal(event)


def test_truth_may_cover_more_than_the_hits_and_be_gzipped_when_they_are_not(event):
    change(event, lambda rows: [row for row in rows if int(row["volume_id"]) < 10])
    truth = sibling(event, "truth")
    truth.with_suffix(".csv.gz").write_bytes(gzip.compress(truth.read_bytes()))
    truth.unlink()
    assert evaluate("seeds", event, sibling(event, "seeds"))["efficiency"] > 0.9


def test_real_events_are_told_apart(tmp_path):
    folder = data_folder("trackml/pixel")
    hits, other = (folder / f"event{number:09}-hits.csv.gz" for number in (1000, 21000))
    trackctl("run", "seeds", hits, *LOCAL, "-o", tmp_path / "seeds.csv")
    assert "45 degrees" in refusal(other, "seeds", tmp_path / "seeds.csv")
    for kind in ("truth", "particles"):
        shutil.copy(folder / f"event000021000-{kind}.csv.gz", tmp_path / f"event000001000-{kind}.csv.gz")
    assert "point away" in refusal(shutil.copy(hits, tmp_path), "seeds", tmp_path / "seeds.csv")
