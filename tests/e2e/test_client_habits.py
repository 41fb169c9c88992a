"""What stock clients send: inputs that they lack, their own integer types, and Triton's extensions."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import BUILT_MODELS, JSON_LENGTH, Refused, datatype_of, decode_reply, dtype_of
from default_events import NAMES, event_for, tracks_from
from small_events import assert_identical, graph, hits
from test_protobuf import infer as infer_protobuf
from test_protobuf import outputs_of, request_for
from trackctl_process import LOCAL, trackctl

INTEGERS = [np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)]
WITH_OPTIONAL_INPUTS = [name for name in NAMES if name not in ("echo", "edge_scores", "topo_clusters", "clue_clusters")]


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    return start_module_daemon(models=BUILT_MODELS)


def post_json(daemon, model, inputs, **members):
    body = json.dumps({"inputs": inputs, **members})
    return decode_reply(daemon.request(f"/v2/models/{model}/infer", body)).outputs


def as_json(event):
    return [
        {"name": name, "datatype": datatype_of(array), "shape": array.shape, "data": array.ravel().tolist()}
        for name, array in event.items()
    ]


def over_json(daemon, model, event):
    return post_json(daemon, model, as_json(event))


def over_binary(daemon, model, event):
    return daemon.infer(model, event).outputs


def over_protobuf(daemon, model, event):
    return outputs_of(infer_protobuf(daemon, request_for(model, event)))


TRANSPORTS = (over_json, over_binary, over_protobuf)


def optional_inputs(daemon, model):
    inputs = json.loads(daemon.request(f"/v2/models/{model}/config").body)["input"]
    return {
        each["name"]: (dtype_of(each["data_type"].removeprefix("TYPE_")), each["dims"])
        for each in inputs
        if each.get("optional")
    }


@pytest.mark.parametrize("model", WITH_OPTIONAL_INPUTS)
@pytest.mark.slow
def test_zeros_and_empty_tensors_are_as_if_absent(daemon, model, tmp_path):
    optional = optional_inputs(daemon, model)
    event = {name: array for name, array in event_for(model, 0.01, 1, tmp_path).items() if name not in optional}
    rows = len(next(iter(event.values()))) + (model == "vertices")
    expected = over_binary(daemon, model, event)
    assert optional and all(array.size for array in expected.values())
    zeros = {name: np.zeros([rows if size < 0 else size for size in dims], t) for name, (t, dims) in optional.items()}
    blanks = [zeros, {name: -array for name, array in zeros.items()}]
    blanks += [{name: np.zeros(shape, zeros[name].dtype) for name in zeros} for shape in (0, (0, 3), (3, 0), 1)]
    blanks += [dict.fromkeys(zeros, np.array([]))]  # FP64, as NumPy makes it
    for index, blank in enumerate(blanks):
        for send in TRANSPORTS if index in (0, 2) else TRANSPORTS[1:]:
            assert_identical(send(daemon, model, event | blank), expected)


def test_one_value_anywhere_makes_an_input_given(daemon):
    event = hits(5)
    event = {name: column[:-1] for name, column in event.items()}  # an odd number of rows
    for row in range(len(event["x"])):
        width = np.zeros_like(event["x"])
        width[row] = -1
        with pytest.raises(Refused, match=f"'cluster_width' is negative in row {row}$"):
            daemon.infer("seeds", event | {"cluster_width": width})


def test_zeros_in_a_required_input_are_values(daemon):
    assert daemon.infer("echo", {"data": np.zeros(3, "u1")}).outputs["data"].tolist() == [0, 0, 0]
    event = {"node_features": np.ones((1, 4), "f4"), "edge_index": np.zeros((2, 2), "u1")}
    assert daemon.infer("edge_scores", event).outputs["scores"].shape == (2,)
    with pytest.raises(Refused, match="'volume_id' has 0 rows"):
        daemon.infer("seeds", hits() | {"volume_id": np.zeros(0, "i4")})


@pytest.mark.parametrize("send", TRANSPORTS)
def test_ids_may_be_of_any_integer_type(daemon, send):
    event = hits(40)
    expected = over_binary(daemon, "seeds", event)
    assert len(expected["seeds"]) >= 40
    for dtype in INTEGERS:
        ids = {name: event[name].astype(dtype) for name in ("volume_id", "layer_id")}
        assert_identical(send(daemon, "seeds", event | ids | {"module_id": ids["layer_id"]}), expected)


def test_cells_edges_and_offsets_may_be_too(daemon, tmp_path):
    events = {
        "pixel_tracks_cms": event_for("pixel_tracks_cms", 0.02, 1, tmp_path),
        "edge_scores": graph(100, 300)
        | {"node_features": np.random.default_rng(1).uniform(1, 2, (100, 4)).astype("f4")},
        "vertices": tracks_from([1, 1, 1], [0.1] * 3, [1] * 3) | {"track_offsets": np.array([0, 4, 7, 12], "i4")},
    }
    for model, event in events.items():
        expected = over_binary(daemon, model, event)
        for dtype in INTEGERS:
            fitting = [
                name for name in event if event[name].dtype.kind == "i" and event[name].max() <= np.iinfo(dtype).max
            ]
            assert fitting
            assert_identical(over_binary(daemon, model, event | {n: event[n].astype(dtype) for n in fitting}), expected)


def test_any_integers_are_kept_or_their_row_is_named(daemon):
    random = np.random.default_rng(15)
    for dtype in INTEGERS * 6:
        limits = np.iinfo(dtype)
        data = random.integers(0, min(limits.max, 255), random.integers(1, 200), dtype, endpoint=True)
        assert daemon.infer("echo", {"data": data}).outputs["data"].tolist() == data.tolist()
        if misfits := [
            value for value in (limits.min, -1, 256, limits.max) if limits.min <= value <= limits.max and value >> 8
        ]:
            row = random.integers(len(data))
            data[row:] = misfits[random.integers(len(misfits))]
            with pytest.raises(Refused, match=f"400 .*'data' has a value in row {row} that does not fit UINT8"):
                daemon.infer("echo", {"data": data})


@pytest.mark.parametrize(
    ("name", "dtype", "value", "words"),
    [
        ("layer_id", "i8", 2 + (1 << 32), "in row 7 that does not fit INT32"),
        ("layer_id", "i8", -1 - (1 << 31), "in row 7 that does not fit INT32"),
        ("layer_id", "u4", 1 << 31, "in row 7 that does not fit INT32"),
        ("layer_id", "u8", (1 << 64) - 1, "in row 7 that does not fit INT32"),
        ("module_id", "u8", 1 << 63, "in row 7 that does not fit INT64"),
        ("layer_id", "f4", 2, "is FP32, but must be INT32 or another integer type"),
        ("x", "i4", 2, "is INT32, but must be FP32$"),
    ],
)
def test_an_id_is_never_cut_down(daemon, name, dtype, value, words):
    ids = hits()["layer_id"].astype(dtype)
    ids[7] = value
    with pytest.raises(Refused, match=f"400 .*'{name}' .*{words}"):
        daemon.infer("seeds", hits() | {name: ids})


def test_widened_inputs_count_against_the_limit_on_memory(start_daemon, small_models):
    limited = start_daemon(models=small_models, config={"max_request_mib": 8, "max_decoded_mib": 8})
    event = graph(6, 0) | {"edge_index": np.ones((2, 3_000_000), "u1")}
    with pytest.raises(Refused, match=r"413 .*too large once decoded"):
        limited.infer("net", event)


def test_converted_inputs_outlive_a_gpu_that_fails(start_on_gpus, gpus):
    served, event = start_on_gpus(2), graph(100, 300)
    gpus.set("hang")
    wait = served.submit("net", event | {"edge_index": event["edge_index"].astype("u1")})
    gpus.wait_until_hung()
    gpus.set("fail")
    gpus.clear("hang")
    outputs, parameters = wait()
    assert parameters["device"] == "cuda:1"
    assert_identical(outputs, served.infer("net", event).outputs)


def test_a_local_run_reads_them_alike(tmp_path):
    event = hits(20)
    save_file(event, tmp_path / "plain.safetensors")
    blanks = {"cluster_width": np.zeros(80, "f4"), "roi": np.zeros(6, "f4"), "var_r": np.zeros(0, "f4")}
    ids = {"volume_id": event["volume_id"].astype("i8"), "layer_id": event["layer_id"].astype("u1")}
    save_file(event | blanks | ids, tmp_path / "full.safetensors")
    plain, full = (trackctl("run", "seeds", tmp_path / f"{name}.safetensors", *LOCAL) for name in ("plain", "full"))
    assert full.stdout == plain.stdout and plain.stdout.count("\n") > 20


@pytest.mark.parametrize(
    "empty",
    [
        {"data": None, "parameters": {"binary_data_size": 0}},
        {"data": [], "parameters": {"binary_data_size": 0}},
        {"data": [], "parameters": {"binary_data_size": None}},
        {"data": None, "parameters": None},
        {},
    ],
)
def test_an_empty_tensor_needs_no_data(daemon, empty):
    tensor = {"name": "data", "datatype": "UINT8", "shape": [0], **empty}
    assert post_json(daemon, "echo", [tensor])["data"].shape == (0,)
    with pytest.raises(Refused, match=r"400 .*'data'"):
        post_json(daemon, "echo", [tensor | {"shape": [1]}])


def test_null_data_may_stand_beside_binary_data(daemon):
    tensor = {"name": "data", "datatype": "UINT8", "shape": [2], "data": None, "parameters": {"binary_data_size": 2}}
    text = json.dumps({"inputs": [tensor]}).encode()
    reply = decode_reply(daemon.request("/v2/models/echo/infer", text + b"\7\11", {JSON_LENGTH: len(text)}))
    assert reply.outputs["data"].tolist() == [7, 9]


def test_empty_tensors_may_have_no_raw_contents(daemon):
    request = request_for("seeds", {"roi": np.zeros(0, "f4")} | hits())
    del request.raw_input_contents[0]
    assert_identical(outputs_of(infer_protobuf(daemon, request)), over_binary(daemon, "seeds", hits()))


@pytest.mark.parametrize(
    ("role", "key", "value", "words"),
    [
        ("output", "classification", 2, "classification"),
        ("output", "shared_memory_region", "mine", "shared memory"),
        ("output", "shared_memory_byte_size", 8, "shared memory"),
        ("input", "shared_memory_region", "mine", "shared memory"),
    ],
)
def test_classification_and_shared_memory_are_refused_by_name(daemon, role, key, value, words):
    event, pattern = {"data": np.ones(2, "u1")}, f"400 .*{role} 'data' has the parameter '{key}', but {words} is not"
    tensors = {"input": as_json(event), "output": [{"name": "data"}]}
    tensors[role][0]["parameters"] = {key: value}
    with pytest.raises(Refused, match=pattern):
        post_json(daemon, "echo", tensors["input"], outputs=tensors["output"])

    request = request_for("echo", event)
    request.outputs.add(name="data")
    parameter = getattr(request, f"{role}s")[0].parameters[key]
    setattr(parameter, "string_param" if isinstance(value, str) else "int64_param", value)
    with pytest.raises(Refused, match=pattern):
        infer_protobuf(daemon, request)


def test_no_classes_are_no_classification(daemon):
    outputs = [{"name": "data", "parameters": {"classification": 0, "shared_memory_region": None}}]
    assert post_json(daemon, "echo", as_json({"data": np.ones(1, "u1")}), outputs=outputs)["data"].tolist() == [1]


@pytest.mark.parametrize(
    "path", ["systemsharedmemory/region/a/register", "cudasharedmemory/status", "repository/models/echo/load"]
)
def test_the_routes_of_other_extensions_are_unimplemented(daemon, path):
    with pytest.raises(Refused, match="501 unimplemented"):
        decode_reply(daemon.request(f"/v2/{path}", "{}"))
