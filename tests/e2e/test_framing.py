"""gRPC frames and compressed bodies, sent straight to the daemon over HTTP/1.1."""

import contextlib
import gzip
import itertools
import zlib

import pytest
from tritonclient.grpc import service_pb2 as schema

from daemon_process import decode_reply, encode_binary
from grpc_calls import frame
from small_events import assert_identical, hits

INFER = "/inference.GRPCInferenceService/ModelInfer"
GRPC = {"Content-Type": "application/grpc"}
DATA = {"name": "data", "datatype": "UINT8", "shape": [3]}
MESSAGE = schema.ModelInferRequest(model_name="echo", inputs=[DATA], raw_input_contents=[b"abc"]).SerializeToString()


def test_a_frame_may_come_a_byte_at_a_time(daemon):
    response = daemon.request(INFER, (bytes([byte]) for byte in frame(MESSAGE)), GRPC)
    assert response.body == frame(response.body[5:])
    assert schema.ModelInferResponse.FromString(response.body[5:]).raw_output_contents == [b"abc"]


@pytest.mark.parametrize("is_crowded", [False, True])
def test_success_has_its_status_in_the_trailers_with_any_libmicrohttpd(start_daemon, small_models, is_crowded):
    """At the limit of connections, other responses get `Connection: close`."""
    daemon = start_daemon(models=small_models, config={"max_connections": 256}, program="trackd-old-microhttpd")
    request = "POST /inference.GRPCInferenceService/ServerLive HTTP/1.1\r\nHost: x\r\n"
    request += "Content-Type: application/grpc+proto\r\nContent-Length: 5\r\n\r\n"
    with contextlib.ExitStack() as stack:
        connection = daemon.connect_idle(stack, 256 if is_crowded else 1)[-1]
        connection.sendall(request.encode() + frame(b""))
        reader = stack.enter_context(connection.makefile("rb"))
        headers = b"".join(itertools.takewhile(bytes.strip, reader))
        assert b"Transfer-Encoding: chunked" in headers and b"grpc-status" not in headers
        body = b"7\r\n" + frame(b"\x08\x01") + b"\r\n0\r\ngrpc-status: 0\r\n\r\n"
        assert reader.read(len(body)) == body


@pytest.mark.parametrize(
    ("body", "encoding", "status", "words"),
    [
        (b"", "identity", 3, "missing or cut short"),
        (frame(MESSAGE)[:3], "identity", 3, "missing or cut short"),
        (frame(MESSAGE)[:-1], "identity", 3, "missing or cut short"),
        (frame(MESSAGE) * 2, "identity", 3, "more followed"),
        (frame(MESSAGE, flag=2), "gzip", 3, "does not start with a gRPC frame"),
        (frame(b"", length=2**32 - 1), "identity", 8, "max_request_mib"),
        (frame(gzip.compress(MESSAGE), 1), "identity", 3, "does not say how"),
        (frame(gzip.compress(MESSAGE), 1), "deflate", 3, "damaged"),
        (frame(gzip.compress(MESSAGE)[:-1], 1), "gzip", 3, "cut short"),
        (frame(zlib.compress(MESSAGE) + b"x", 1), "deflate", 3, "damaged"),
        (frame(gzip.compress(MESSAGE) + b"x", 1), "gzip", 3, "damaged"),
        (frame(MESSAGE, 1), "snappy", 12, "'snappy' is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_frames(daemon, body, encoding, status, words):
    response = daemon.request(INFER, body, {**GRPC, "grpc-encoding": encoding})
    assert (response.status, response.body, response.headers["grpc-status"]) == (200, b"", str(status))
    assert words in response.headers["grpc-message"]
    assert "gzip" in response.headers["grpc-accept-encoding"]


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("GZIP", lambda b: gzip.compress(b[:99]) + gzip.compress(b[99:])),
        ("deflate", zlib.compress),
    ],
)
def test_compressed_rest(daemon, encoding, compress):
    body, headers = encode_binary(hits(1000), id="odd")
    response = daemon.request("/v2/models/seeds/infer", compress(body), {**headers, "Content-Encoding": encoding})
    assert_identical(decode_reply(response).outputs, daemon.infer("seeds", hits(1000)).outputs)
