"""Parquet and ROOT files, and CSV files of several events."""

import json

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import trackd
from small_events import assert_identical
from trackctl_process import data_folder

each_format = pytest.mark.parametrize("suffix", [".parquet", ".root"])


@pytest.fixture(scope="module")
def events():
    """More than are read at a time; one is empty."""
    return [trackd.simulate(pileup=int(number != 5), number=number, without="noise") for number in range(3, 23)]


def write_flat(path, frame):
    if path.suffix == ".root":
        with uproot.recreate(path) as file:
            file["hits"] = {name: column.to_numpy() for name, column in frame.items()}
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, index=False)
    return path


@each_format
def test_events_come_back_as_they_were_written(events, suffix, tmp_path):
    path = tmp_path / f"a:b{suffix}"
    trackd.write_events(path, events)
    read = list(trackd.read_events(path))
    assert [event.name for event in read] == [event.name for event in events]
    for event, original in zip(read, events):
        assert_identical(event, original)
        assert_identical(event.particles, original.particles)
    with pytest.raises(trackd.InvalidArgument, match="several events"):
        trackd.read_event(path)


@each_format
@pytest.mark.parametrize("name", ["ftf_tracks", "pixel_tracks"])
def test_tracks_come_back_with_the_same_score(events, name, suffix, tmp_path):
    results = trackd.load(name, "cpu").run_batch(events)
    trackd.write_results(tmp_path / f"tracks{suffix}", results)
    read = trackd.read_tracks(tmp_path / f"tracks{suffix}")
    assert list(read) == [result.name for result in results if len(result["track_hits"])]
    for event, result in zip(events, results):
        if event.name in read:
            assert trackd.score(event, read[event.name]) == trackd.score(event, result)


@pytest.mark.parametrize("suffix", [".parquet", ".root", ".csv"])
def test_a_row_for_each_hit_is_grouped_by_event(events, suffix, tmp_path):
    frames = [pd.DataFrame(event).assign(Event_ID=number) for number, event in zip((9, 4), events)]
    mixed = pd.concat(frames).sort_index(kind="stable").rename(columns={"x": "X"})
    read = list(trackd.read_events(write_flat(tmp_path / f"flat{suffix}", mixed)))
    assert [str(event.name) for event in read] == ["9", "4"]
    for event, original in zip(read, events):
        assert all(np.array_equal(event[name], original[name]) for name in ("hit_id", "x", "layer_id"))
    with pytest.raises(trackd.InvalidArgument, match=r"flat.*hit_id"):
        trackd.read_event(write_flat(tmp_path / f"flat{suffix}", mixed.drop(columns="Event_ID")))


@each_format
def test_acts_s_geometry_ids_and_other_names(event, suffix, tmp_path):
    volume, layer, module = (event[name].astype("u8") for name in ("volume_id", "layer_id", "module_id"))
    ids = volume << np.uint64(56) | layer << np.uint64(36) | module << np.uint64(8)
    frame = pd.DataFrame({"gx": event["x"], "y": event["y"], "z": event["z"], "geometry_id": ids})
    path = write_flat(tmp_path / f"points{suffix}", frame)
    with pytest.raises(trackd.InvalidArgument, match=r"no column 'x', only .*gx"):
        trackd.read_event(path)
    read = trackd.read_event(path, rename={"gx": "x"})
    assert all(np.array_equal(read[name], event[name]) for name in ("x", "volume_id", "layer_id", "module_id"))


def test_particles_are_found_by_their_event_in_colliderml_s_layout(events, finder, tmp_path):
    def write(name, tables, names):
        rows = [
            {"event_id": event.name, **{names.get(k, k): v.tolist() for k, v in table.items() if k != "hit_id"}}
            for event, table in tables
        ]
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / name)

    chosen = events[:2]
    write("hits.parquet", [(event, event) for event in chosen], {"module_id": "surface_id"})
    write("particles.parquet", [(event, event.particles) for event in chosen[::-1]], {"q": "charge"})
    read = list(trackd.read_events(tmp_path))
    assert trackd.score(read, finder.run_batch(read)) == trackd.score(chosen, finder.run_batch(chosen))
    write("some.parquet", [(chosen[0], chosen[0].particles)], {})
    with pytest.raises(trackd.InvalidArgument, match="no particles for the event 4"):
        list(trackd.read_events(tmp_path, truth=tmp_path / "some.parquet"))


def test_a_null_matters_only_in_a_column_that_is_used(event, finder, tmp_path):
    frame = pd.DataFrame(event).assign(note=None, tag="a")
    assert_identical(finder.run(trackd.read_event(write_flat(tmp_path / "a.parquet", frame))), finder.run(event))
    frame.loc[2, "y"] = None
    with pytest.raises(trackd.InvalidArgument, match="'y' in row 2 is null"):
        finder.run(trackd.read_event(write_flat(tmp_path / "a.parquet", frame)))


@pytest.mark.parametrize("suffix", [".parquet", ".root", ".csv"])
def test_a_missing_or_damaged_file_is_named(event, suffix, tmp_path):
    path = tmp_path / f"damaged{suffix}"
    with pytest.raises(trackd.NotFound, match=path.name):
        trackd.read_event(path)
    whole = write_flat(path, pd.DataFrame(event)).read_bytes()
    for content in b"", b"words\n", whole[: len(whole) // 2].rpartition(b".")[0]:
        path.write_bytes(content)
        with pytest.raises(trackd.InvalidArgument, match=path.name):
            trackd.read_event(path)


def test_one_of_several_trees_must_be_chosen(event, tmp_path):
    with uproot.recreate(tmp_path / "two.root") as file:
        file.mktree("first", {"a": "f4"})
        file["second"] = dict(event)
    with pytest.raises(trackd.InvalidArgument, match="'first', 'second'"):
        trackd.read_event(tmp_path / "two.root")
    assert_identical(
        dict(sorted(trackd.read_event(tmp_path / "two.root", tree="second").items())), dict(sorted(event.items()))
    )


@each_format
def test_writing_loses_nothing(event, suffix, tmp_path):
    path = tmp_path / f"kept{suffix}"
    trackd.write_events(path, event)
    kept = path.read_bytes()
    with pytest.raises(trackd.FailedPrecondition, match="exists"):
        trackd.write_events(path, event)
    signed = {**event, "particle_id": event["particle_id"].astype("i8")}
    cases = {
        "the name 0": [event, event],
        "only one": [dict(event), {"x": [1]}],
        "no one type": [dict(event), signed],
        "nothing": [],
    }
    for message, items in cases.items():
        with pytest.raises(trackd.InvalidArgument, match=message):
            trackd.write_events(path, items, replace=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == kept
    few = pd.DataFrame(event)[:3]
    for table in few, pa.table(few), ak.Array(few.to_dict("list")), ak.Array([few.to_dict("list")]):
        trackd.write_events(path, table, replace=True)
        assert trackd.read_event(path)["x"].tolist() == few["x"].tolist()


@each_format
def test_an_event_s_name_may_be_text(event, finder, suffix, tmp_path):
    event.name = "first-hits.csv"
    trackd.write_events(tmp_path / f"events{suffix}", event)
    trackd.write_results(tmp_path / f"tracks{suffix}", finder.run(trackd.read_event(tmp_path / f"events{suffix}")))
    assert list(trackd.read_tracks(tmp_path / f"tracks{suffix}")) == [event.name]


def test_tracks_are_found_in_colliderml():
    folder = data_folder("colliderml")
    events, theirs = list(trackd.read_events(folder)), trackd.read_tracks(folder / "tracks.parquet")
    detector = json.loads((trackd.data_folder() / "detectors" / "odd.json").read_text()) | {"field": [[0, 3]]}
    figures = trackd.score(events, trackd.load({"kind": "ftf_tracks", "detector": detector}, "cpu").run_batch(events))
    assert figures["efficiency"] > 0.98 and figures["fake"] < 0.01
    assert abs(figures["resolutions"]["relative_pt"]["median"]) < 0.01
    assert trackd.score(events, [theirs[event.name] for event in events])["completeness"] > 0.95
