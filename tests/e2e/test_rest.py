"""The /v2 routes."""

import json

import numpy as np
import pytest

from daemon_process import JSON_LENGTH, Refused, datatype_of, decode_reply, encode_binary
from small_events import assert_identical, hits, payload

ECHO = "/v2/models/echo/infer"
DATA = {"name": "data", "datatype": "UINT8", "shape": [2], "data": [1, 2]}


def as_json(inputs, **members):
    tensors = [
        {"name": name, "datatype": datatype_of(array), "shape": array.shape, "data": array.tolist()}
        for name, array in inputs.items()
    ]
    return json.dumps({"inputs": tensors, **members})


@pytest.mark.parametrize("path", ["health/live", "health/ready", "models/echo/ready", "models/echo/versions/1/ready"])
def test_health(daemon, path):
    assert daemon.request(f"/v2/{path}").status == 200
    assert daemon.request(f"/v2/{path}", verb="HEAD").status == 200


def test_metadata(daemon):
    metadata = json.loads(daemon.request("/v2/models/seeds").body)
    assert (metadata["name"], metadata["platform"], metadata["versions"]) == ("seeds", "seeds", ["1"])
    assert {"name": "beam_spot", "datatype": "FP32", "shape": [3]} in metadata["inputs"]
    assert metadata["outputs"][0] == {"name": "seeds", "datatype": "INT32", "shape": [-1, 3]}


def test_reply_parameters(daemon):
    parameters = daemon.infer("echo", payload(3)).parameters
    assert set(parameters) == {"batch_size", "queue_us", "compute_us", "device", "model_hash"}
    assert (parameters["batch_size"], parameters["device"]) == (1, "cpu")
    assert min(parameters["queue_us"], parameters["compute_us"]) >= 0
    assert f"'echo' (kind echo, hash {parameters['model_hash']})" in daemon.log


def test_a_request_may_pin_the_hash_and_give_a_priority(daemon):
    own = daemon.infer("echo", payload(1)).parameters["model_hash"]
    assert daemon.infer("echo", payload(1), parameters={"model_hash": own, "priority": 1, "note": "x" * 5000}).outputs
    for parameters, pattern in [
        ({"model_hash": own[:-1]}, f"400 failed_precondition: model 'echo' has the hash {own}"),
        ({"model_hash": 7}, "400 invalid_argument: the parameter 'model_hash' must be a string"),
        *(({"priority": bad}, "400 invalid_argument: the parameter 'priority'") for bad in (-1, 1.5, "1", True)),
    ]:
        with pytest.raises(Refused, match=pattern):
            daemon.infer("echo", payload(1), parameters=parameters)


def test_large_outputs_beside_small_ones(daemon):
    """Those of 64 KiB or more are sent from where they were computed."""
    event = hits(4000)
    reply = daemon.infer("seeds", event, outputs=["d0", "seeds", "quality"]).outputs
    assert reply["d0"].nbytes < 64 << 10 <= reply["seeds"].nbytes
    in_json = decode_reply(daemon.request("/v2/models/seeds/infer", *encode_binary(event))).outputs
    assert_identical(reply, {name: in_json[name] for name in reply})


def test_json_and_binary_give_the_same_bits(daemon):
    expected = daemon.infer("seeds", hits(20)).outputs
    assert len(expected["seeds"]) >= 20
    response = daemon.request("/v2/models/seeds/infer", as_json(hits(20), id='η\n"\\%s'))
    assert json.loads(response.body)["id"] == 'η\n"\\%s'
    assert_identical(decode_reply(response).outputs, expected)


@pytest.mark.parametrize("shift", range(8))
def test_binary_tensors_may_start_anywhere(daemon, shift):
    event = hits(3)
    event = {"beam_spot": np.zeros(3, np.float32), "module_id": np.arange(12, dtype=np.int64), **event}
    response = daemon.request("/v2/models/seeds/infer", *encode_binary(event, id="x" * shift))
    assert_identical(decode_reply(response).outputs, daemon.infer("seeds", hits(3)).outputs)


def test_outputs_come_as_requested(daemon):
    everything = daemon.infer("seeds", hits()).outputs
    outputs = [{"name": "quality"}, {"name": "d0", "parameters": {"binary_data": False}}, {"name": "seeds"}]
    body = as_json(hits(), outputs=outputs, parameters={"binary_data_output": True})
    response = daemon.request("/v2/models/seeds/infer", body)
    described = json.loads(response.body[: int(response.headers[JSON_LENGTH])])["outputs"]
    assert ["data" in output for output in described] == [False, True, False]
    assert_identical(decode_reply(response).outputs, {name: everything[name] for name in ("quality", "d0", "seeds")})


def test_chunked_body(daemon):
    event = payload(300_000)
    body, headers = encode_binary(event, parameters={"binary_data_output": True})
    chunks = (body[at : at + 7001] for at in range(0, len(body), 7001))
    assert_identical(decode_reply(daemon.request(ECHO, chunks, headers)).outputs, event)


def test_a_connection_outlives_errors(daemon):
    connection = daemon.connect()
    connection.connect()
    first_socket = connection.sock
    good = json.dumps({"inputs": [DATA]})
    for path, body, status in [(ECHO, "{", 400), ("/nowhere", good, 404), (ECHO, good, 200), (ECHO, good, 200)]:
        connection.request("POST", path, body)
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (status, True)
        assert connection.sock is first_socket
    connection.close()


def changed(**members):
    return json.dumps({"inputs": [{key: value for key, value in {**DATA, **members}.items() if value is not None}]})


def with_members(**members):
    return json.dumps({"inputs": [DATA], **members})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "not valid JSON"),
        ("[" * 5000, "not valid JSON"),
        (b'{"inputs": "\xff"}', "not valid JSON"),
        ('{"inputs": [], "inputs": []}', "duplicate"),
        (changed(data=[1, float("nan")]), "NaN"),
        (changed(name="data\0"), "not valid JSON"),
        ("[]", "a list 'inputs'"),
        ('{"inputs": [3]}', "'name' must be a string"),
        (changed(name="é" * 80), "no input 'éé"),
        (changed(name="a" + "é" * 80), "no input 'aéé"),
        (changed(name="a\r\nSet-Cookie: b"), "no input 'a??Set-Cookie: b'"),
        (changed(datatype="BYTES"), "input 'data': the datatype 'BYTES'"),
        (changed(shape=None), "'shape' must be a list"),
        (changed(shape=[2.5]), "'shape' must be a list"),
        (changed(shape=[-1]), "negative"),
        (changed(shape=[2**62, 2**62]), "impossibly large"),
        (changed(shape=[1, 1, 1, 1, 2]), "5 dimensions"),
        (changed(shape=[10**12]), "has 2 values, but its shape needs 1000000000000"),
        (changed(data=None), "needs a list 'data'"),
        (changed(data=[1, 256]), "value 1 is 256, which does not fit UINT8"),
        (changed(data=[1, None]), "value 1 is not a number"),
        (changed(parameters={"binary_data_size": 2}), "both"),
        (changed(data=None, parameters={"binary_data_size": 2}), "only 0 bytes are left"),
        (with_members(id=5), "'id' must be a string"),
        (with_members(outputs={}), "'outputs' must be a list"),
        (with_members(outputs=[{"name": "tracks"}]), "no output 'tracks'"),
        (with_members(outputs=[{"name": "data"}] * 2), "requested twice"),
        (with_members(parameters={"timeout": "soon"}), "'timeout'"),
        (with_members(parameters={"binary_data_output": 1}), "true or false"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_malformed_requests(daemon, body, words):
    response = daemon.request(ECHO, body)
    refused = Refused(response)
    assert (refused.status, refused.code, response.headers["grpc-status"]) == (400, "invalid_argument", "3")
    assert words in refused.message
    assert "Set-Cookie" not in response.headers


@pytest.mark.parametrize(
    ("extra", "headers", "status", "words"),
    [
        (b"!", {}, 400, "1 bytes after the JSON belong to no input"),
        (b"", {JSON_LENGTH: "9999"}, 400, "the body has only"),
        (b"", {JSON_LENGTH: "-1"}, 400, "must be a whole number"),
        (b"", {"grpc-timeout": "5"}, 400, "grpc-timeout must be"),
        (b"", {"Connect-Timeout-Ms": "1.5"}, 400, "Connect-Timeout-Ms must be"),
        (b"", {"Content-Encoding": "br"}, 415, "'br' is not supported"),
    ],
)
def test_bad_framing(daemon, extra, headers, status, words):
    body, length = encode_binary(payload(4))
    refused = Refused(daemon.request(ECHO, body + extra, {**length, **headers}))
    assert refused.status == status
    assert words in refused.message


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/", 404, "there is nothing at '/'"),
        ("/v2/models/tracks", 404, "no model 'tracks'; this server has: all_tracks, belle2_trigger, "),
        ("/v2/models/tracks/ready", 404, "no model 'tracks'"),
        ("/v2/models/echo%00x", 404, "no model 'echo%00x'"),
        ("/v2/models/%FF", 400, "not UTF-8"),
        ("/v2/models/echo/versions/2", 404, "no version '2'"),
        ("/v2/models/echo/ready/now", 404, "there is nothing"),
        (ECHO, 405, "takes POST, not GET"),
    ],
)
def test_bad_paths(daemon, path, status, words):
    refused = Refused(daemon.request(path))
    assert refused.status == status
    assert words in refused.message
