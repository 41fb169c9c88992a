"""Servers that misbehave to order. conftest.py offers the fixtures."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tritonclient.grpc import service_pb2 as schema

PROTO = {"Content-Type": "application/proto"}


@pytest.fixture
def unreachable():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def silent():
    """A port that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def answered(model, outputs, **parameters):
    """A reply to an event. `outputs` are (name, datatype, shape, bytes)."""
    reply = schema.ModelInferResponse(
        model_name=model,
        outputs=[{"name": name, "datatype": datatype, "shape": shape} for name, datatype, shape, _ in outputs],
        raw_output_contents=[output[3] for output in outputs],
        parameters={
            name: {"string_param" if isinstance(value, str) else "int64_param": value}
            for name, value in parameters.items()
        },
    )
    return 200, PROTO, reply.SerializeToString()


def echoed(request, data=None, **parameters):
    data = request.raw_input_contents[0] if data is None else data
    outputs = [("data", "UINT8", [len(data)], data)]
    return answered(request.model_name, outputs, **{"batch_size": 1, "device": "cpu", **parameters})


def refused(http_status, grpc_status, message):
    return http_status, {"grpc-status": grpc_status, "grpc-message": message}, b""


def described(name, properties):
    """A model's metadata. Triton's schema lacks KServe's field 6, a map of strings, so that is encoded here."""

    def field(number, value):
        return bytes([number << 3 | 2, len(value)]) + value

    entries = (field(6, field(1, key.encode()) + field(2, value.encode())) for key, value in properties.items())
    return 200, PROTO, schema.ModelMetadataResponse(name=name, platform="echo").SerializeToString() + b"".join(entries)


class MockHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, body):
        if not callable(self.server.answer):
            return self.server.answer
        if self.path.endswith("ModelMetadata"):
            return described(schema.ModelMetadataRequest.FromString(body).name, self.server.properties)
        event = schema.ModelInferRequest.FromString(body)
        self.server.events.append(event)
        return self.server.answer(event)

    def do_GET(self):
        self.server.health_checks += 1
        self.send_response(200)
        self.send_header("Content-Length", 0)
        self.end_headers()

    def do_POST(self):
        self.server.requests.append((self.client_address, self.headers))
        if self.server.answer is None:
            self.close_connection = True
            return
        status, headers, body = self.answer(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self.end_headers()
            self.wfile.write(body)
        self.close_connection |= not self.server.keeps_connections

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """Gives its `answer` (status, headers, body) to everything. With none, it hangs up before reading the body.
    If `answer` is a function, it is called for each event, and every model is said to be of the kind echo,
    with the server's `properties`."""

    request_queue_size = 512
    health_checks = 0
    keeps_connections = True  # if not, it closes them unannounced

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.url, self.answer = f"http://127.0.0.1:{self.server_port}", answer
        self.requests, self.events = [], []
        self.properties = {"takes": "bytes"}
        threading.Thread(target=self.serve_forever, args=[0.01]).start()


@pytest.fixture
def start_mock():
    with contextlib.ExitStack() as running:

        def start(answer=None):
            server = running.enter_context(MockServer(answer))
            running.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def mock(start_mock):
    return start_mock()
