"""What a model does alike in this process and on a server."""

import gc
import multiprocessing
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trackd
from small_events import assert_identical, payload

FORMS = {
    "lists": lambda columns: {name: column.tolist() for name, column in columns.items()},
    "records": lambda columns: np.rec.fromarrays(columns.values(), names=list(columns)),
    "big-endian": lambda columns: {name: c.astype(c.dtype.newbyteorder(">")) for name, c in columns.items()},
    "doubles": lambda columns: {name: column.astype("f8") for name, column in columns.items()},
    "pandas": lambda columns: pd.DataFrame(columns, index=np.arange(len(columns["x"]))[::-1]),
    "nullable pandas": lambda columns: pd.DataFrame(columns).astype({"x": "Float32", "layer_id": "Int64"}),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "categories": lambda columns: pd.DataFrame(columns).astype({"volume_id": "category"}),
    "objects": lambda columns: pd.DataFrame(columns).astype(object),
    "Arrow": pa.table,
    "Arrow batch": pa.RecordBatch.from_pydict,
    "Arrow chunks": lambda columns: pa.concat_tables([pa.table(columns)[:7], pa.table(columns)[7:]]),
    "Arrow dictionary": lambda columns: {**columns, "layer_id": pa.array(columns["layer_id"]).dictionary_encode()},
    "Awkward array": ak.Array,
    "Awkward record": ak.Record,
}


def test_every_form_of_table_gives_the_daemon_s_own_answer(open_model, server, event):
    model = open_model("ftf_tracks")
    expected = server.infer("ftf_tracks", {name: event[name] for name in model.inputs if name in event})
    assert len(expected.outputs["track_chi2"]) > 5
    ids = event["hit_id"][expected.outputs["track_hits"]]
    for form, make in FORMS.items():
        result = model.run(make(dict(event)))
        assert_identical(result, expected.outputs)
        assert (result.device, result.model_hash) == ("cpu", expected.parameters["model_hash"])
        assert result.to_table()["hit_id"].tolist() == ids.tolist(), form


def test_a_model_says_what_it_takes_and_gives(open_model):
    model = open_model("ftf_tracks")
    assert (model.name, model.kind, model.takes, model.detector) == ("ftf_tracks", "ftf_tracks", "hits", "trackml")
    assert model.inputs["beam_spot"] == trackd.TensorSpec(np.dtype("f4"), (3,))
    assert model.outputs["track_params"] == trackd.TensorSpec(np.dtype("f4"), (-1, 5))


def test_other_columns_are_ignored_but_other_keywords_are_not(open_model, event):
    model = open_model("seeds")
    assert_identical(model.run({**event, "notes": ["?", None]}), model.run(event))
    narrow = model.run(pd.DataFrame(event), roi=[0, 1, -3, 3, -200, 200])
    assert 0 < len(narrow["seeds"]) < len(model.run(event)["seeds"])
    with pytest.raises(trackd.InvalidArgument, match="no input 'rio'"):
        model.run(event, rio=[0, 1, -3, 3, -200, 200])


def replaced(column, value, dtype=None):
    column = column.astype(dtype or column.dtype)
    column[5] = value
    return column


def test_a_bad_value_is_named_with_its_tensor_and_row(open_model, event):
    model, is_fifth = open_model("seeds"), np.arange(len(event["x"])) == 5
    cases = [
        ("x", replaced(event["x"], np.nan), "row 5"),
        ("x", replaced(event["x"], 1e300, "f8"), "does not fit in float32"),
        ("y", np.ma.masked_array(event["y"], is_fifth), "null"),
        ("y", pa.array(event["y"], mask=is_fifth), "null"),
        ("y", ak.mask(event["y"], ~is_fifth), "null"),
        ("y", replaced(event["y"], None, object), "null"),
        ("layer_id", pd.Series(event["layer_id"], dtype="Int32").mask(is_fifth), "null"),
        ("layer_id", replaced(event["layer_id"], np.nan, "f8"), "null"),
        ("layer_id", replaced(event["layer_id"], 2.5, "f8"), "no whole number"),
        ("layer_id", replaced(event["layer_id"], 2**32 + 2, "i8"), "does not fit INT32"),
        ("module_id", replaced(event["module_id"], 2**24 + 1, "f4"), "too large for float32"),
        ("module_id", replaced(event["module_id"], 2**63, "u8"), "does not fit INT64"),
    ]
    for name, column, message in cases:
        with pytest.raises(trackd.InvalidArgument, match=message) as caught:
            model.run({**event, name: column})
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (copy.status, copy.tensor, copy.row) == (trackd.Status.INVALID_ARGUMENT, name, 5)


def test_a_bad_column_is_named(open_model, event):
    model = open_model("seeds")
    for column in None, event["z"][1:], event["z"].astype(str), event["z"] * 1j, [[1], [1, 2]], np.zeros((1,) * 5):
        with pytest.raises(trackd.InvalidArgument) as caught:
            model.run({**event, "z": column})
        assert (caught.value.tensor, caught.value.row) == ("z", None)
    with pytest.raises(trackd.InvalidArgument, match="one event at a time"):
        model.run(ak.Array([{"x": [1, 2]}, {"x": [3]}]))
    with pytest.raises(TypeError, match="not str"):
        model.run("hits.csv")


def test_an_empty_event_has_empty_outputs(open_model, event):
    result = open_model("ftf_tracks").run({name: [] for name in event})
    assert result["track_params"].shape == (0, 5)
    assert len(result.to_pandas()) == len(result.to_arrow()) == len(result.to_awkward()) == 0


def test_each_event_of_a_batch_gets_its_own_result_or_error(open_model, event):
    model = open_model("seeds")
    events = [trackd.simulate(pileup=1, number=number) for number in range(40)]
    for result, own in zip(model.run_batch(iter(events)), events):
        assert_identical(result, model.run(own))
        assert result.name == own.name
    mixed = [event, {**event, "x": ["a"]}, {**event, "x": replaced(event["x"], np.inf)}, event]
    first, text, infinite, last = model.run_batch(mixed, return_errors=True)
    assert_identical(first, last)
    assert (text.tensor, infinite.row) == ("x", 5)
    with pytest.raises(trackd.InvalidArgument, match=r"^event 1: "):
        model.run_batch(mixed)
    assert model.run_batch([]) == []


def test_a_notice_is_a_warning(open_model):
    model = open_model("ftf_tracks")
    with pytest.warns(trackd.Notice, match="beam") as caught:
        result = model.run(trackd.simulate(pileup=20, beam_spot=(3, 0, 0)))
    assert (str(caught[0].message), caught[0].filename) == (result.notice, __file__)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.run(trackd.simulate(pileup=20, beam_spot=(3, 0, 0)), beam_spot=(3, 0, 0)).notice is None


def test_a_missing_model_is_not_found(open_model):
    with pytest.raises(trackd.NotFound, match="nothing"):
        open_model("nothing")
    with pytest.raises(trackd.InvalidArgument, match="NUL"):
        open_model("echo\0more")


def test_an_output_views_memory_that_outlives_its_model(open_model):
    sent = payload(1 << 20)["data"]
    part = open_model("echo").run({"data": sent.tobytes()})["data"][10:]
    gc.collect()
    for seed in range(1, 4):  # which would reuse the memory, if it had been freed
        open_model("echo").run(payload(1 << 20, seed))
    assert not part.base.flags.owndata
    assert np.array_equal(part, sent[10:])


def test_threads_share_a_model(open_model):
    model = open_model("ftf_tracks")
    events = [trackd.simulate(pileup=2, number=number) for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        for result, event in zip(pool.map(model.run, events), events):
            assert_identical(result, model.run(event))


def send_result(model, event, pipe):
    pipe.send(model.run(event))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_a_child_process_uses_its_parent_s_model(open_model, event, method):
    model, context = open_model("ftf_tracks"), multiprocessing.get_context(method)
    expected = model.run(event)
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=send_result, args=(model, event, sending), daemon=True)
    child.start()
    sending.close()
    result = receiving.recv()
    child.join()
    assert child.exitcode == 0
    assert_identical(result.to_table(), expected.to_table())
    assert_identical(model.run(event), expected)


def test_a_finalizer_in_a_cycle_may_still_use_its_model(open_model):
    seen = []

    class Holder:
        def __del__(self):
            seen.extend([self.model.run({"data": b"new"})["data"].tobytes(), self.result["data"].tobytes()])

    holder = Holder()
    holder.cycle, holder.model = holder, pickle.loads(pickle.dumps(open_model("echo")))
    holder.result = holder.model.run({"data": b"old"})
    del holder
    gc.collect()
    assert seen == [b"new", b"old"]


@pytest.mark.parametrize("change", [-1, 1])
def test_ids_that_are_not_one_for_each_hit_are_refused(finder, change):
    event = trackd.simulate(pileup=1)
    with pytest.raises(trackd.InvalidArgument, match=r"'hit_id' has \d+ rows"):
        finder.run({**event, "hit_id": np.arange(len(event["x"]) + change)})
