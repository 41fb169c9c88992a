"""HTTP/2 frame by frame: its limits, flow control, resets and GOAWAY."""

import contextlib
import json
import random
import signal
import time

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from tritonclient.grpc import service_pb2 as schema

from daemon_process import FailedToStart
from grpc_calls import frame, request_for
from http2_connection import Http2Connection
from scraping import Scrape, wait_for_metric
from small_events import graph, payload

pytestmark = pytest.mark.threads

HOLD = {"batch_delay_us": 60_000_000}
PATIENT = {"stall_timeout_ms": 86_400_000}
PENDING = "nv_inference_pending_request_count"
MIB = 1 << 20
OK = (0, "")
ANY_STREAM = 2**31 - 1


def echo(size, seed=0):
    return frame(request_for("echo", payload(size, seed)).SerializeToString())


def assert_echoed(answer, size, seed=0):
    assert answer.status == OK
    (message,) = answer.messages
    assert schema.ModelInferResponse.FromString(message).raw_output_contents == [payload(size, seed)["data"].tobytes()]


@pytest.fixture
def start(start_daemon, small_models):
    return lambda **config: start_daemon(models=small_models, config=config)


def test_rest_is_served_too(daemon):
    with Http2Connection(daemon) as connection:
        for verb, path, status in [("GET", "/v%32?a=b", "200"), ("HEAD", "/v2", "200"), ("PUT", "/v2", "405")]:
            fields = {":method": verb, ":path": path, "content-type": "text/plain"}
            answer = connection.answer(connection.open(headers=fields, ends=True))
            assert (answer.fields[":status"], answer.body) == (status, daemon.request(path, verb=verb).body)
        body, headers = daemon.encode(payload(3 * MIB))
        fields = {":path": "/v2/models/echo/infer", "content-type": "text/plain", **headers}
        assert connection.call(body, headers=fields).body.endswith(payload(3 * MIB)["data"].tobytes())


def test_a_request_may_come_a_byte_at_a_time(daemon):
    with Http2Connection(daemon) as connection:
        stream = connection.open()
        connection.h2.send_data(stream, echo(9), end_stream=True, pad_length=3)
        for byte in connection.h2.data_to_send():
            connection.socket.send(bytes([byte]))
            time.sleep(0.001)
        assert_echoed(connection.answer(stream), 9)


@pytest.mark.parametrize("seed", range(3))
def test_calls_may_be_cut_and_interleaved_anyhow(daemon, seed):
    chance = random.Random(seed)
    with Http2Connection(daemon) as connection:
        connection.h2.update_settings({SettingCodes.MAX_FRAME_SIZE: chance.choice([1 << 14, 1 << 20])})
        connection.h2.max_inbound_frame_size = 1 << 20
        connection.settle()
        connection.settle()  # a window may follow the answer to a ping
        sizes = {connection.open(): int(2 ** chance.uniform(0, 19.9)) for _ in range(24)}
        left = {stream: echo(size, stream) for stream, size in sizes.items()}
        while left:
            stream, size = chance.choice(list(left)), int(2 ** chance.uniform(0, 18))
            piece, left[stream] = left[stream][:size], left[stream][size:]
            connection.h2.send_data(stream, piece, not left[stream], chance.choice([None, None, None, 7]))
            connection.flush()
            if not left[stream]:
                del left[stream]
        for stream, size in sizes.items():
            assert_echoed(connection.answer(stream), size, stream)


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"", "cut short"), (echo(200_000)[:-1], "cut short"), (echo(200_000) * 2, "more followed")],
    ids=["nothing", "too little", "too much"],
)
def test_a_bad_body_fails_only_its_call(daemon, body, words):
    with Http2Connection(daemon) as connection:
        code, message = connection.call(body).status
        assert (code, words in message) == (3, True)
        assert_echoed(connection.call(echo(9)), 9)
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_nonsense_after_the_preface_ends_the_connection(daemon):
    with Http2Connection(daemon) as connection:
        connection.flush()
        connection.socket.sendall(bytes(9))  # DATA, on no stream
        connection.read_to_end()
        assert [code for _, code, _ in connection.goaways] == [ErrorCodes.PROTOCOL_ERROR]


def test_a_message_is_let_in_only_if_the_queue_has_room(start):
    daemon = start(**PATIENT, max_queue_mib=8)
    with Http2Connection(daemon) as connection:
        first, second, body = connection.open(), connection.open(), echo(6 * MIB)
        for stream in (first, second):
            connection.send(stream, body[:5], ends=False)
        assert connection.answer(second).status == (14, "the queue is full (max_queue_mib is 8)")
        assert connection.h2.local_flow_control_window(first) >= len(body)
        assert Scrape(daemon)("trackd_queue_bytes") == len(body) - 5
        assert_echoed(connection.answer(connection.send(first, body[5:])), 6 * MIB)
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_a_stream_is_held_back_while_the_queue_is_over_half_full(start):
    daemon = start(**HOLD, **PATIENT, max_queue_mib=4, max_batch_events=7)
    with Http2Connection(daemon) as connection:
        stream, left = connection.open("ModelStreamInfer"), b"".join(echo(MIB // 2, seed) for seed in range(28))
        connection.settle()
        while connection.h2.local_flow_control_window(stream):
            left = connection.send_what_fits(stream, left)
            connection.settle()
            connection.settle()  # a window may follow the answer to a ping
        assert len(left) > 10 * MIB
        assert Scrape(daemon)(PENDING) == 4
        assert Scrape(daemon)("trackd_queue_bytes") <= 4 * MIB
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_a_reset_cancels_its_event_alone(start):
    daemon = start(**HOLD, max_batch_events=3)
    with Http2Connection(daemon) as connection:
        leaving, staying = (connection.send(connection.open(), echo(size)) for size in (1, 2))
        wait_for_metric(daemon, PENDING, 2)
        connection.h2.reset_stream(leaving, ErrorCodes.CANCEL)
        connection.flush()
        wait_for_metric(daemon, "trackd_requests", 1, model="echo", status="canceled")
        for stream in [connection.send(connection.open(), echo(2)) for _ in range(2)] + [staying]:
            assert_echoed(connection.answer(stream), 2)
        connection.send(connection.open("ModelStreamInfer"), echo(1) * 2 + echo(MIB)[:99], ends=False)
        wait_for_metric(daemon, PENDING, 2)
    wait_for_metric(daemon, "trackd_requests", 4, status="canceled")
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


@pytest.mark.parametrize("key", ["max_streams", "max_calls"])
def test_a_call_too_many_is_refused_and_may_be_made_again(start, key):
    with Http2Connection(start(**{key: 2})) as connection:
        *allowed, surplus = (connection.open() for _ in range(3))
        assert connection.answer(surplus).reset == ErrorCodes.REFUSED_STREAM
        assert connection.h2.remote_settings.max_concurrent_streams == (2 if key == "max_streams" else 256)
        for stream in allowed:
            assert_echoed(connection.answer(connection.send(stream, echo(9))), 9)
        assert_echoed(connection.call(echo(9)), 9)


def test_large_headers_are_refused(daemon):
    with Http2Connection(daemon) as connection:
        assert_echoed(connection.call(echo(9), headers={"note": "a" * 31_000}), 9)
        answer = connection.call(echo(9), headers={"note": "a" * 33_000})
        assert answer.status == (8, "the headers are over the limit of 32 KiB (connection_kib)")
        assert_echoed(connection.call(echo(9)), 9)
        with contextlib.suppress(ConnectionError):
            stream = connection.open(headers={f"note{i}": "a" * 30_000 for i in range(5)})
            connection.flush()
            connection.read_to_end()
        assert not connection.answers[stream].fields


def test_too_many_resets_end_the_connection_after_its_calls(start):
    with Http2Connection(start(max_streams=4, max_resets_per_s=1)) as connection:
        waiting = connection.open()
        for _ in range(4):
            connection.h2.reset_stream(connection.open())
        connection.settle()
        assert connection.goaways == []
        for _ in range(100):
            connection.h2.reset_stream(connection.open())
        connection.read_until(lambda: connection.goaways)
        assert connection.goaways[0][1:] == (
            ErrorCodes.ENHANCE_YOUR_CALM,
            "too many calls were reset (max_resets_per_s)",
        )
        assert_echoed(connection.answer(connection.send(waiting, echo(9))), 9)
        connection.read_to_end()


def test_slow_transfers_are_cut_off_but_a_quiet_stream_is_not(start):
    daemon = start(transfer_timeout_s=1, idle_timeout_s=1)
    with Http2Connection(daemon, opens_windows=False) as connection, Http2Connection(daemon) as idle:
        idle.settle()
        quiet = connection.open("ModelStreamInfer")
        slow = connection.send(connection.open(), echo(MIB)[:99], ends=False)
        unread = connection.send(connection.open(), echo(100_000))
        assert connection.answer(slow).status == (14, "the request came too slowly (transfer_timeout_s)")
        assert connection.answer(unread).reset == ErrorCodes.CANCEL
        wait_for_metric(daemon, "trackd_queue_bytes", 0)
        idle.read_until(lambda: len(idle.goaways) == 2)
        idle.read_to_end()
        answer = connection.answer(connection.send(quiet, echo(9)))
        assert (answer.status, len(answer.messages)) == (OK, 1)


def test_a_stalled_upload_gives_way_in_a_crowded_queue(start):
    with Http2Connection(start(max_queue_mib=4, stall_timeout_ms=50, transfer_timeout_s=86400)) as connection:
        stalled = connection.send(connection.open(), echo(3 * MIB)[:99], ends=False)
        assert connection.answer(stalled).status == (14, "the request came too slowly (stall_timeout_ms)")


def test_draining_answers_the_calls_that_crossed_its_goaway(start):
    daemon = start(**HOLD)
    with Http2Connection(daemon) as connection:
        queued, arriving = connection.send(connection.open(), echo(1)), connection.open()
        streaming = connection.send(connection.open("ModelStreamInfer"), echo(2) * 3, ends=False)
        wait_for_metric(daemon, PENDING, 4)
        daemon.process.send_signal(signal.SIGTERM)
        while not connection.goaways:
            connection.read_frame()
        crossed = connection.send(connection.open(), echo(3))
        assert_echoed(connection.answer(connection.send(arriving, echo(4))), 4)
        assert_echoed(connection.answer(queued), 1)
        assert_echoed(connection.answer(crossed), 3)
        answer = connection.answer(streaming)
        assert (len(answer.messages), answer.status) == (3, (14, "the server is shutting down"))
        connection.read_to_end()
        assert connection.goaways == [(ANY_STREAM, 0, ""), (crossed, 0, "")]


@pytest.mark.parametrize("is_proxy", [False, True])
def test_while_draining_only_a_proxy_may_connect(start_on_gpus, gpus, is_proxy):
    daemon = start_on_gpus()
    headers = {"x-forwarded-for": "192.0.2.1"} if is_proxy else {}
    with Http2Connection(daemon) as earlier:
        gpus.set("hang")
        held = earlier.send(earlier.open(headers=headers), frame(request_for("net", graph()).SerializeToString()))
        gpus.wait_until_hung()
        daemon.process.send_signal(signal.SIGTERM)
        daemon.wait_for_log("draining")
        with Http2Connection(daemon) as later:
            if is_proxy:
                assert later.call(echo(9), headers=headers).fields[":status"] == "503"
            else:
                with pytest.raises(ConnectionError):
                    later.settle()
        gpus.clear("hang")
        assert earlier.answer(held).status == OK


def test_every_address_speaks_both_protocols(start_daemon):
    daemon = start_daemon("--listen=127.0.0.2:0", "--listen=127.0.0.3:0")
    for address in daemon.wait_for_log(r"listening on http://(\S+)\n.*" * 3).groups():
        daemon.address = address
        assert json.loads(daemon.request("/v2").body)["name"] == "trackd"
        with Http2Connection(daemon) as connection:
            assert_echoed(connection.call(echo(9)), 9)


def test_clients_that_leave_before_saying_anything_are_forgotten(start):
    daemon = start()
    with contextlib.ExitStack() as stack:
        for connection, greeting in zip(daemon.connect_idle(stack, 4), (b"", b"P", b"PRI", b"PRI * HTTP/2.0")):
            connection.sendall(greeting)
    wait_for_metric(daemon, "trackd_connections", 1)


def test_connections_make_room_for_those_that_wait(start):
    daemon = start(max_connections=256, idle_timeout_s=86400)
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(Http2Connection(daemon)).flush()
        assert daemon.infer("echo", payload(9)).outputs


def test_an_unread_echo_is_charged_for_the_request_that_it_keeps(start):
    daemon = start(**PATIENT)
    wide = frame(request_for("echo", {"data": payload(100_000)["data"].astype("i8")}).SerializeToString())
    with Http2Connection(daemon, opens_windows=False) as connection:
        stream = connection.send(connection.open(), wide)
        connection.read_until(lambda: connection.answers[stream].body)
        assert 900_000 < Scrape(daemon)("trackd_queue_bytes") < 910_000
        connection.h2.increment_flow_control_window(MIB, stream)
        assert_echoed(connection.answer(stream), 100_000)


def test_the_addresses_of_a_file_and_of_the_command_line(start_daemon, small_models):
    def count_addresses(*arguments, listen):
        daemon = start_daemon(*arguments, models=small_models, config={"listen": listen}, listen=None)
        daemon.stop()
        return daemon.log.count("listening on")

    any_port = "127.0.0.1:0"
    assert count_addresses(listen=any_port) == 1
    assert count_addresses(listen=[any_port] * 16) == 16
    assert count_addresses(*[f"--listen={any_port}"] * 2, listen=[any_port] * 3) == 2
    for listen, words in [([], "from 1 to 16"), ([any_port] * 17, "from 1 to 16"), ([80], "'listen' must be")]:
        with pytest.raises(FailedToStart, match=words):
            count_addresses(listen=listen)
    with pytest.raises(FailedToStart, match="is not a loopback address"):
        count_addresses("--check", listen=[any_port, "0.0.0.0:0"])
