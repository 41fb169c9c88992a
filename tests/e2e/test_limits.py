"""Limits on the size of a request."""

import gzip
import json
import zlib

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import Refused, decode_reply, encode_binary
from small_events import NETWORK, assert_identical, payload

ECHO = "/v2/models/echo/infer"
MIB = 1 << 20


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    return start_module_daemon(config={"max_request_mib": 2, "max_json_mib": 1})


def test_the_limit_is_exact(daemon):
    body, _ = encode_binary(payload(2_000_000), outputs=[], parameters={"binary_data_output": True})
    room = 2 * MIB - (len(body) - 2_000_000)
    assert_identical(daemon.infer("echo", payload(room)).outputs, payload(room))
    with pytest.raises(Refused, match=r"413 resource_exhausted: .* 2 MiB \(max_request_mib\)"):
        daemon.infer("echo", payload(room + 1))


@pytest.mark.parametrize("chunked", [False, True])
def test_the_refusal_reaches_a_client_that_sends_everything_first(daemon, chunked):
    body = (bytes(MIB) for _ in range(20)) if chunked else bytes(20 * MIB)
    assert daemon.request(ECHO, body).status == 413


@pytest.mark.parametrize(
    "headers", [{"Content-Length": str(10**12)}, {"Content-Length": str(3 * MIB), "Expect": "100-continue"}]
)
def test_a_declared_size_is_refused_with_no_body_sent(daemon, headers):
    assert daemon.request(ECHO, b"", headers).status == 413


@pytest.mark.parametrize("body", [" " * MIB + "{}", json.dumps([[]] * (MIB // 5))], ids=["long", "costly"])
def test_json_has_its_own_limit(daemon, body):
    refused = Refused(daemon.request(ECHO, body))
    assert refused.status == 413
    assert "max_json_mib" in refused.message


@pytest.mark.parametrize("value", [b"1,", b"[],", b"{},", b'"",'])
def test_dense_json_is_refused_before_it_is_parsed(daemon, value):
    """Parsing would stop at the first byte, with 400."""
    refused = Refused(daemon.request(ECHO, b"?" + value * (MIB // 7)))
    assert (refused.status, "too many values" in refused.message) == (413, True)


def test_the_default_takes_as_many_json_values_as_a_real_event_has(start_daemon):
    data = payload(125_000 * 11)
    tensor = {"name": "data", "datatype": "UINT8", "shape": data["data"].shape, "data": data["data"].tolist()}
    body = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}})
    assert_identical(decode_reply(start_daemon().request(ECHO, body)).outputs, data)


@pytest.mark.parametrize("config", [{"max_request_mib": 2}, {"max_inflated_mib": 2}])
@pytest.mark.parametrize(("encoding", "compress"), [("deflate", zlib.compress), ("gzip", gzip.compress)])
def test_the_inflated_size_has_an_exact_limit(start_daemon, config, encoding, compress):
    daemon = start_daemon(config=config)

    def send(size):
        body, headers = encode_binary({"data": np.zeros(size, "u1")}, parameters={"binary_data_output": True})
        return len(body), daemon.request(ECHO, compress(body), {**headers, "Content-Encoding": encoding})

    room = 2 * MIB - (send(2_000_000)[0] - 2_000_000)
    assert send(room)[1].status == 200
    assert "413 resource_exhausted: the request is over the limit of 2 MiB (max_inflated_mib)" in str(
        Refused(send(room + 1)[1])
    )


def field(tag, content):
    size, head = len(content), bytearray([tag])
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


def nested(depth):
    message = b""
    for _ in range(depth):
        message = field(0x2A, message)
    return message


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (field(0x2A, field(0x2A, field(0x1A, bytes(MIB)))), 413, "max_decoded_mib is 2"),
        (b"\x78\x00" * 500_000, 413, "max_decoded_mib is 2"),
        (nested(50_000), 400, "is not supported"),
    ],
    ids=["varints that grow eightfold", "unknown fields", "deep nesting"],
)
def test_protobuf_that_costs_more_than_its_size(daemon, body, status, words):
    path = "/inference.GRPCInferenceService/ModelInfer"
    refused = Refused(daemon.request(path, body, {"Content-Type": "application/proto"}))
    assert (refused.status, words in refused.message) == (status, True), refused


def test_a_request_with_no_event_is_small(daemon):
    assert "no event may have 16 KiB" in Refused(daemon.request("/v2/health/live", bytes(MIB))).message


@pytest.mark.heavy
def test_the_defaults_take_the_largest_itk_graph(start_daemon, tmp_path):
    nodes, features, edges = 583_000, 12, 3_200_000
    (tmp_path / "net").mkdir()
    names = [{"name": f"f{i}", "scale": 1} for i in range(features)]
    (tmp_path / "net" / "model.json").write_text(json.dumps({**NETWORK, "node_features": names}))
    weights = {"head.0.weight": np.ones((1, 2 * features), "f4"), "head.0.bias": np.zeros(1, "f4")}
    save_file(weights, tmp_path / "net" / "weights.safetensors")
    event = {
        "node_features": np.zeros((nodes, features), "f4"),
        "edge_index": np.arange(2 * edges).reshape(2, -1) % nodes,
    }
    assert np.array_equal(start_daemon(models=tmp_path).infer("net", event).outputs["scores"], np.full(edges, 0.5))


def test_headers_must_fit_in_the_connections_buffer(start_daemon):
    padding = {"X-Padding": "x" * 40_000}
    assert start_daemon().request("/v2/health/live", headers=padding).status == 431
    assert start_daemon(config={"connection_kib": 128}).request("/v2/health/live", headers=padding).status == 200
