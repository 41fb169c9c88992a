"""A file with a column event_id gives what a file for each of its events gives, in every command."""

import json
import re

import numpy as np
import pytest

from daemon_process import BUILT_MODELS
from event_tables import change, copy_event, load, save, sibling, without
from trackctl_process import LOCAL, evaluate, simulate, trackctl

IDS = ("7", "3")  # in the order of their first rows


def join(paths, target, column="event_id"):
    """Their rows are mixed, but each event's keep their order."""
    tables = [load(path) for path in paths]
    turns = np.repeat(range(len(tables)), [len(table) - 1 for table in tables])
    order = [*range(len(tables)), *np.random.default_rng(1).permutation(turns)]
    rows = [iter(table) for table in tables]
    return save(target, [{column: IDS[i]} | next(rows[i]) for i in order])


def join_events(paths, kinds=("truth", "particles", "hits")):
    return [join([sibling(path, kind) for path in paths], paths[0].with_name(f"all-{kind}.csv")) for kind in kinds][-1]


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("events"), "-n2", "--pileup=8")


@pytest.fixture(scope="module")
def together(apart):
    return join_events(apart)


def run(model, *files, result):
    trackctl("run", model, *files, *LOCAL[:-1], "--models", BUILT_MODELS, "-o", result)
    return result


def expect_same_results(model, together, apart, folder):
    joined = load(run(model, together, result=folder / "together.csv"))
    alone = [load(run(model, path, result=folder / f"{label}.csv")) for label, path in zip(IDS, apart, strict=True)]
    assert min(map(len, alone)) > 0
    assert joined == [row | {"event": label} for label, rows in zip(IDS, alone, strict=True) for row in rows]


@pytest.mark.parametrize(("model", "kind"), [("seeds", "seeds"), ("ftf_tracks", "tracks")])
def test_they_are_run_apart_and_scored_together(together, apart, tmp_path, model, kind):
    expect_same_results(model, together, apart, tmp_path)
    whole = evaluate(kind, together, tmp_path / "together.csv")
    parts = [evaluate(kind, path, tmp_path / f"{label}.csv") for label, path in zip(IDS, apart, strict=True)]
    assert whole["events"] == 2 and whole["efficiency"] > 0.9
    for share, of in (("efficiency", "targets"), ("fake", "count"), ("duplicate", "count")):
        assert whole[of] == sum(part[of] for part in parts)
        assert whole[share] * whole[of] == pytest.approx(sum(part[share] * part[of] for part in parts))
    assert "to tell 2 events apart" in trackctl("eval", kind, together, tmp_path / "7.csv", status=1).stderr

    # With another file, an event's name has its file's too.
    run(model, together, apart[0], result=tmp_path / "more.csv")
    assert {row["event"] for row in load(tmp_path / "more.csv")} == {"all/7", "all/3", "event000000000"}
    assert evaluate(kind, together, tmp_path / "more.csv") == whole

    # An event in which nothing was found has no rows.
    change(tmp_path / "together.csv", lambda rows: [row for row in rows if row["event"] == IDS[0]])
    half = evaluate(kind, together, tmp_path / "together.csv")
    assert (half["count"], half["targets"]) == (parts[0]["count"], whole["targets"])


@pytest.mark.parametrize("column", ["event_id", "Event ID", "event", "event_nr"])
@pytest.mark.slow
def test_ids_that_run_on_from_one_event_to_the_next_do_not_merge_them(apart, tmp_path, column):
    later = change(
        copy_event(apart[1], tmp_path), lambda rows: [row | {"hit_id": int(row["hit_id"]) + 10**6} for row in rows]
    )
    expect_same_results("seeds", join([apart[0], later], tmp_path / "both.csv", column), [apart[0], later], tmp_path)


def test_cells_and_energies_too(tmp_path):
    hits = simulate(tmp_path, "-n2", "--pileup=2", "--cells", detector="cms")
    cells = [change(sibling(path, "cells"), lambda rows: without(rows, "module_id")) for path in hits]
    expect_same_results("pixel_tracks_cms", join_events(hits, ("hits", "cells")), cells, tmp_path)
    energies = [save(tmp_path / f"{i}-energies.csv", [{"energy": 1}] * 3) for i in range(2)]
    done = trackctl(
        "run", "topo_clusters", join(energies, tmp_path / "e.csv"), *LOCAL[:-1], "--models", BUILT_MODELS, status=1
    )
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [" event 7", " event 3"]


def test_an_event_that_the_model_refuses_leaves_the_others(together, tmp_path):
    rows = load(together)
    rows[0]["layer_id"] = 99
    done = trackctl("run", "seeds", save(tmp_path / "a.csv", rows), *LOCAL, "-o", tmp_path / "out.csv", status=1)
    assert "event 7" in done.stderr and "line 2" in done.stderr and "1 of 2 events" in done.stderr
    assert {row["event"] for row in load(tmp_path / "out.csv")} == {"3"}


@pytest.mark.heavy
@pytest.mark.slow
def test_graphs_maps_and_pictures(together, apart, tmp_path):
    for name, files in (("together", [together]), ("apart", apart)):
        trackctl("graph", "gnn_tracks", *files, LOCAL[-1], "--csv", "-o", tmp_path / name)
    edges = [tmp_path / f"together/all-{label}-edges.csv" for label in IDS]
    assert [load(path) for path in edges] == [load(path) for path in sorted((tmp_path / "apart").iterdir())]
    parts = [evaluate("edges", *files) for files in zip(apart, edges, strict=True)]
    whole = evaluate("edges", together, join(edges, tmp_path / "edges.csv"))
    assert whole["kept"] * whole["segments"] == pytest.approx(sum(part["kept"] * part["segments"] for part in parts))
    assert trackctl("learn-map", together).stdout == trackctl("learn-map", *apart).stdout != ""

    tracks, picture = run("ftf_tracks", together, result=tmp_path / "tracks.csv"), tmp_path / "a.svg"
    trackctl("plot", "efficiency", together, tracks, "-o", picture)
    assert "2 events" in picture.read_text()
    assert "--event 7" in trackctl("plot", "event", together, tracks, "-o", picture, status=1).stderr
    assert "no event_id 4" in trackctl("plot", "event", together, "--event=4", "-o", picture, status=1).stderr
    trackctl("plot", "event", together, tracks, "--event=3", "--truth", "--title=a", "-o", picture)
    alone = run("ftf_tracks", apart[1], result=tmp_path / "alone.csv")
    trackctl("plot", "event", apart[1], alone, "--truth", "--title=a", "-o", tmp_path / "b.svg")
    assert picture.read_text() == (tmp_path / "b.svg").read_text()


def test_load_sends_each(together, daemon, tmp_path):
    rows = load(together)
    rows[1]["layer_id"] = 99
    arguments = ("--server", daemon.url, "--count=6", "--json=-")
    report = json.loads(trackctl("load", "seeds", save(tmp_path / "a.csv", rows), *arguments, status=1).stdout)
    assert (report["ok"], report["failed"]) == (3, 3)


@pytest.mark.heavy
@pytest.mark.slow
def test_a_detector_is_measured_and_planned_from_each(together, tmp_path):
    targets = evaluate("seeds", together, run("seeds", together, result=tmp_path / "seeds.csv"))["targets"]
    assert re.search(
        rf"seeds: efficiency \S+ of {targets} targets", trackctl("detector", "-o", tmp_path / "mine", together).stdout
    )
    hits = copy_event(together, tmp_path)
    change(sibling(hits, "truth"), lambda rows: [rows[0], *rows[2:]])
    assert "event 3: " in trackctl("plan", tmp_path / "mine/models/seeds", hits, status=1).stderr


def test_truth_must_name_its_events_as_the_hits_do(together, apart, tmp_path):
    hits, seeds = copy_event(together, tmp_path), run("seeds", together, result=tmp_path / "seeds.csv")
    save(sibling(hits, "truth"), load(sibling(apart[0], "truth")))
    assert "to tell 2 events apart" in trackctl("eval", "seeds", hits, seeds, status=1).stderr
    copy_event(together, tmp_path)
    change(hits, lambda rows: [row for row in rows if row["event_id"] == "3"])
    assert evaluate("seeds", hits, seeds) == evaluate(
        "seeds", apart[1], run("seeds", apart[1], result=tmp_path / "a.csv")
    )
    change(hits, lambda rows: [row | {"event_id": 4} for row in rows])
    assert "of another event" in trackctl("eval", "seeds", hits, seeds, status=1).stderr
    change(hits, lambda rows: without(rows, "event_id"))
    assert "holds 2 events" in trackctl("eval", "seeds", hits, seeds, status=1).stderr


def test_tracks_give_their_vertices_with_a_row_for_each_hit_or_for_each_track(together, tmp_path):
    tracks = run("ftf_tracks", together, result=tmp_path / "tracks.csv")
    rows = load(tracks)
    once = list({(row["event"], row["track_id"]): row for row in rows}.values())

    def vertices(table):
        result = run("vertices", save(tmp_path / "given.csv", table), result=tmp_path / "vertices.csv")
        return evaluate("vertices", together, result)

    expected = vertices(rows)
    assert expected["events"] == 2 and expected["efficiency"] > 0.8
    assert vertices(without(rows, "hit_id")) == expected
    assert vertices(once) == vertices(without(once, "hit_id", "track_id"))
    assert vertices(once)["efficiency"] >= expected["efficiency"]
    merged = save(tmp_path / "merged.csv", without(once, "event"))
    assert "need a column 'event_id'" in trackctl("run", "vertices", merged, *LOCAL, status=1).stderr
