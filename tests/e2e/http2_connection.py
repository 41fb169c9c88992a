"""An HTTP/2 client that a test drives frame by frame, to do what gRPC's libraries would not."""

import socket
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events

from daemon_process import PATIENCE_S
from grpc_calls import SERVICE

GOAWAY, FRAME_HEAD_BYTES = 7, 9


@dataclass
class Answer:
    fields: dict = field(default_factory=dict)  # the headers and the trailers
    body: bytearray = field(default_factory=bytearray)
    reset: object = None  # the code of its RST_STREAM
    is_over: bool = False

    @property
    def status(self):
        return int(self.fields["grpc-status"]), unquote(self.fields.get("grpc-message", ""))

    @property
    def messages(self):
        found, at = [], 0
        while (end := at + 5 + int.from_bytes(self.body[at + 1 : at + 5], "big")) <= len(self.body):
            found.append(bytes(self.body[at + 5 : end]))
            at = end
        return found


class Http2Connection:
    def __init__(self, daemon, tls=None, opens_windows=True):
        host, port = daemon.address.split(":")
        self.socket = socket.create_connection((host, int(port)), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if tls:
            tls.set_alpn_protocols(["h2", "http/1.1"])
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.reader, self.opens_windows = self.socket.makefile("rb"), opens_windows
        self.answers, self.goaways, self.pongs = defaultdict(Answer), [], 0
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="ascii"))
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()

    def flush(self):
        if data := self.h2.data_to_send():
            self.socket.sendall(data)

    def read_frame(self):
        """Returns False at the connection's end. h2 takes nothing after a GOAWAY, so it is shown none."""
        if not (head := self.reader.read(FRAME_HEAD_BYTES)):
            return False
        content = self.reader.read(int.from_bytes(head[:3], "big"))
        if head[3] == GOAWAY:
            self.goaways.append((int.from_bytes(content[:4], "big"), content[7], content[8:].decode()))
            return True
        for event in self.h2.receive_data(head + content):
            self.note(event)
        return True

    def note(self, event):
        if isinstance(event, (h2.events.ResponseReceived, h2.events.TrailersReceived)):
            self.answers[event.stream_id].fields.update(event.headers)
        elif isinstance(event, h2.events.DataReceived):
            self.answers[event.stream_id].body += event.data
            if self.opens_windows:
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamReset):
            self.answers[event.stream_id].reset = event.error_code
        elif isinstance(event, h2.events.PingAckReceived):
            self.pongs += 1
        if isinstance(event, (h2.events.StreamEnded, h2.events.StreamReset)):
            self.answers[event.stream_id].is_over = True

    def read_until(self, condition):
        while not condition():
            self.flush()
            if not self.read_frame():
                raise ConnectionError("the daemon closed the connection")

    def read_to_end(self):
        while self.read_frame():
            pass

    def settle(self):
        """Returns once the daemon has acted on all that was sent."""
        earlier = self.pongs
        self.h2.ping(bytes(8))
        self.read_until(lambda: self.pongs > earlier)

    def open(self, method="ModelInfer", headers=None, ends=False):
        """Starts a gRPC call, unless `headers` say otherwise, and returns its stream's id."""
        stream = self.h2.get_next_available_stream_id()
        fields = {":method": "POST", ":scheme": "http", ":authority": "trackd", ":path": SERVICE + method}
        self.h2.send_headers(stream, (fields | {"content-type": "application/grpc"} | (headers or {})).items(), ends)
        return stream

    def send_what_fits(self, stream, body):
        """Returns the rest."""
        body = memoryview(body)
        while size := min(len(body), self.h2.local_flow_control_window(stream), self.h2.max_outbound_frame_size):
            self.h2.send_data(stream, body[:size])
            body = body[size:]
        self.flush()
        return body

    def send(self, stream, body, ends=True):
        """Gives up if the call is answered first."""
        while body := self.send_what_fits(stream, body):
            self.read_until(lambda: self.answers[stream].is_over or self.h2.local_flow_control_window(stream))
            if self.answers[stream].is_over:
                return stream
        if ends:
            self.h2.end_stream(stream)
            self.flush()
        return stream

    def answer(self, stream):
        self.read_until(lambda: self.answers[stream].is_over)
        return self.answers[stream]

    def call(self, body, method="ModelInfer", headers=None):
        return self.answer(self.send(self.open(method, headers), body))
