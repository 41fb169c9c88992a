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
    assert [event.name for event in read] == [9, 4]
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


@pytest.mark.parametrize("step", [1, 3, None])
def test_a_pandas_index_with_a_name_is_a_column(event, finder, step, tmp_path):
    """pandas keeps an evenly spaced one in a Parquet file's metadata."""
    size = len(event["x"])
    ids = pd.RangeIndex(7, 7 + size * step, step) if step else pd.Index(np.random.default_rng(1).permutation(size))
    expected = finder.run({**event, "hit_id": ids.to_numpy()}).to_table()
    frame = pd.DataFrame(event).drop(columns="hit_id").set_axis(ids.rename("hit_id"))
    trackd.write_events(tmp_path / "own.root", frame)
    files = write_flat(tmp_path / "flat.parquet", frame), tmp_path / "own.root"
    for table in frame, trackd.Event(frame), *map(trackd.read_event, files):
        assert_identical(finder.run(table).to_table(), expected)


def test_a_frame_of_lists_has_an_event_in_each_row(events, finder, tmp_path):
    frame = pd.DataFrame(map(dict, events), index=pd.RangeIndex(3, 23, name="event_id"))
    read = trackd.read_events(write_flat(tmp_path / "rows.parquet", frame))
    assert [event.name for event in read] == [event.name for event in events]
    assert_identical(finder.run(frame.iloc[1]), finder.run(events[1]))


@pytest.mark.parametrize("column", ["event_id", "eventNumber"])
def test_a_table_s_events_are_neither_merged_nor_renumbered(event, finder, column, tmp_path):
    frames = [pd.DataFrame(event).assign(**{column: number}) for number in (9, 4)]
    trackd.write_events(tmp_path / "apart.parquet", frames)
    assert [read.name for read in trackd.read_events(tmp_path / "apart.parquet")] == [9, 4]
    assert [result.name for result in finder.run_batch(frames)] == [9, 4]
    both = pd.concat(frames)
    for use in finder.run, lambda table: trackd.write_events(tmp_path / "merged.parquet", table):
        with pytest.raises(trackd.InvalidArgument, match=f"'{column}' in row {len(frames[0])} is 4"):
            use(both)
    with pytest.raises(trackd.InvalidArgument, match=r"'hit_id' .* an earlier row"):
        finder.run(both.drop(columns=column)).to_table()


def test_a_result_keeps_its_ids_when_the_event_s_array_is_used_again(event, finder):
    event["hit_id"] = event["hit_id"].copy()
    result = finder.run(event)
    expected = result.to_table()
    event["hit_id"] += 1
    assert_identical(result.to_table(), expected)


@pytest.mark.parametrize("layout", ["Parquet", "TTree", "RNTuple"])
def test_lists_of_records_are_read_by_their_fields(events, layout, tmp_path):
    def records(tables):
        lists = {name: [table[name] for table in tables] for name in tables[0]}
        return ak.zip({name: ak.unflatten(np.concatenate(c), list(map(len, c))) for name, c in lists.items()})

    columns = {"hits": records(events), "particles": records([event.particles for event in events])}
    path = tmp_path / ("records.parquet" if layout == "Parquet" else "records.root")
    if layout == "Parquet":
        ak.to_parquet(ak.Array(columns), path)
    else:
        with uproot.recreate(path) as file:
            (file.mktree if layout == "TTree" else file.mkrntuple)("events", columns)
    read = list(trackd.read_events(path))
    assert len(read) == len(events)
    for event, original in zip(read, events):
        assert_identical({name: event[name] for name in original}, original)
        assert_identical({name: event.particles[name] for name in original.particles}, original.particles)


@each_format
def test_a_trigger_s_row_for_an_event_without_tracks_is_no_track(suffix, tmp_path):
    events = [trackd.simulate("belle2", pileup=pileup, number=pileup, without="noise") for pileup in (0, 2)]
    results = trackd.load("belle2_trigger", "cpu").run_batch(events)
    trackd.write_results(tmp_path / f"tracks{suffix}", results)
    read = trackd.read_tracks(tmp_path / f"tracks{suffix}")
    assert read[0]["track_offsets"].tolist() == [0]
    path = tmp_path / f"tracks{suffix}"
    written = uproot.open(path)["results"].arrays() if suffix == ".root" else ak.from_parquet(path)
    decisions = [decision for decision in written["accept"].tolist() if decision not in (None, -1)]
    assert decisions == [result["accept"][0] for result in results]
    assert results[1].to_pandas()["accept"].dtype == "boolean"
    assert trackd.score(events, read) == trackd.score(events, results)


@each_format
def test_tracks_that_are_read_back_give_scores_and_vertices(events, finder, suffix, tmp_path):
    path, chosen = tmp_path / f"tracks{suffix}", events[:2]
    results = [finder.run({name: column[:0] for name, column in chosen[0].items()}), finder.run(chosen[1])]
    results[0].name = chosen[0].name
    trackd.write_results(path, results)
    figures = trackd.score(chosen, trackd.read_tracks(path))
    assert figures == trackd.score(chosen, results) and figures["efficiency"] < 1
    with pytest.raises(trackd.InvalidArgument, match="event 4, but no event has that name"):
        trackd.score(chosen[:1], trackd.read_tracks(path))
    vertices = trackd.load("vertices", "cpu")
    assert_identical(vertices.run(trackd.read_event(path, vertices)), vertices.run(results[1]))


def test_particle_ids_may_use_the_sign_bit(event, finder):
    def signed(table):
        ids = table["particle_id"]
        return {**table, "particle_id": np.where(ids == 0, ids, ids | np.uint64(2**63)).view("i8")}

    result, other = finder.run(event), trackd.Event(signed(event), signed(event.particles))
    assert trackd.score(other, result) == trackd.score(event, result)
    other["particle_id"][other["particle_id"] == 0] = -1
    with pytest.raises(trackd.InvalidArgument, match="noise must be 0"):
        trackd.score(other, result)


def test_a_wrong_sort_of_argument_is_explained(event, finder, tmp_path):
    frame, result = pd.DataFrame(event), finder.run(event)
    cases = {
        "read_event reads a file": lambda: finder.run(tmp_path),
        "takes a list of events": lambda: finder.run_batch(frame),
        "not str": lambda: trackd.read_event(tmp_path, "ftf_tracks"),
        "not this DataFrame": lambda: trackd.write_results(tmp_path / "a.root", result.to_pandas()),
        "no truth": lambda: trackd.score(frame, result),
        "the result itself": lambda: trackd.score(event, result.to_pandas()),
        "not a result of hit_id": lambda: trackd.score(result, event),
        "only track_offsets": lambda: trackd.draw_event(result),
    }
    for message, mistake in cases.items():
        with pytest.raises((TypeError, trackd.InvalidArgument), match=message):
            mistake()


@pytest.mark.parametrize("is_flat", [True, False])
def test_an_unused_column_may_be_of_any_type(event, finder, is_flat, tmp_path):
    table = pa.table(dict(event)) if is_flat else pa.Table.from_pylist([dict(event)])
    others = {
        "labels": pa.scalar([("a", 1)], pa.map_(pa.string(), pa.int8())),
        "run": pa.scalar({"fill": 1, "magnet": {"on": True}}),
        "jets": pa.scalar([{"pt": 1.0, "tags": ["b"]}, None]),
        "none": pa.scalar(None, pa.list_(pa.struct({"pt": pa.float32()}))),
        "time": pa.scalar(1, pa.timestamp("ms")),
    }
    for name, value in others.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    pq.write_table(table, tmp_path / "more.parquet")
    assert_identical(finder.run(trackd.read_event(tmp_path / "more.parquet")), finder.run(event))


def test_a_table_of_tracks_that_names_no_event_is_scored_against_one(event, finder, tmp_path):
    result = finder.run(event)
    read = trackd.read_tracks(write_flat(tmp_path / "tracks.parquet", result.to_pandas()))
    assert trackd.score(event, read) == trackd.score(event, result)
