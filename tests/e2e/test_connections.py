"""Bodies in transit, clients that leave or dawdle, and running out of connections or descriptors."""

import contextlib
import resource
import signal
import socket
import subprocess
import time

import numpy as np
import pytest

from daemon_process import BUILD, DEFAULT_MODELS, Endpoint, Refused, decode_reply, encode_binary
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, payload

ECHO = "/v2/models/echo/infer"
HOLD = {"batch_delay_us": 60_000_000}
MIB = 1 << 20
PATIENT = {"stall_timeout_ms": 86_400_000}
NO_TIMEOUTS = {"idle_timeout_s": 86400, "transfer_timeout_s": 86400}


def start_upload(daemon, size):
    """Declares a body, and sends only the start of it."""
    connection = daemon.connect()
    connection.request("POST", ECHO, b"{", {"Content-Length": str(size)})
    return contextlib.closing(connection)


def test_bodies_still_arriving_fill_the_queue(start_daemon):
    daemon = start_daemon(config={**PATIENT, "max_queue_mib": 4})
    with start_upload(daemon, 3 * MIB):
        wait_for_metric(daemon, "trackd_queue_bytes", 3 * MIB)
        assert daemon.infer("echo", payload(MIB // 2)).outputs
        with pytest.raises(Refused, match="503 unavailable: the queue is full"):
            daemon.infer("echo", payload(2 * MIB))
        assert daemon.request(ECHO, (bytes(MIB) for _ in range(9))).status == 503
        unsent = daemon.request(ECHO, b"", {"Content-Length": str(2 * MIB), "Expect": "100-continue"})
        assert (unsent.status, unsent.headers["grpc-status"]) == (503, "14")
        assert daemon.request("/v2/health/ready").status == 200
        wait_for_metric(daemon, "trackd_queue_bytes", 3 * MIB)
    wait_for_metric(daemon, "trackd_queue_bytes", 0)
    assert daemon.infer("echo", payload(2 * MIB)).outputs


def test_a_large_upload_is_charged_as_it_arrives(start_daemon):
    daemon = start_daemon(config=PATIENT)
    with contextlib.ExitStack() as stack:
        uploads = [stack.enter_context(start_upload(daemon, 128 * MIB)) for _ in range(7)]
        wait_for_metric(daemon, "trackd_queue_bytes", 7 * (16 * MIB + 1))
        uploads[0].send(bytes(MIB))
        wait_for_metric(daemon, "trackd_queue_bytes", 7 * (16 * MIB + 1) + MIB)


def test_a_large_upload_that_would_not_fit_is_refused_unsent(start_daemon):
    daemon = start_daemon(config={**PATIENT, "max_queue_mib": 32})
    with start_upload(daemon, MIB):
        wait_for_metric(daemon, "trackd_queue_bytes", MIB)
        assert daemon.request(ECHO, b"", {"Content-Length": str(32 * MIB), "Expect": "100-continue"}).status == 503


@pytest.mark.threads
def test_a_stalled_upload_gives_way_in_a_crowded_queue(start_daemon):
    daemon = start_daemon(config={**NO_TIMEOUTS, "max_queue_mib": 4, "stall_timeout_ms": 50})
    with start_upload(daemon, 4 * MIB) as stalled, pytest.raises(ConnectionError):
        stalled.getresponse()
    wait_for_metric(daemon, "trackd_queue_bytes", 0)
    with start_upload(daemon, MIB) as harmless:
        time.sleep(0.2)
        harmless.send(bytes(MIB - 1))
        assert harmless.getresponse().status == 400


def test_a_trickle_gives_way_but_a_steady_upload_does_not(start_daemon):
    daemon = start_daemon(config={"max_queue_mib": 4})
    with start_upload(daemon, 2 * MIB) as trickle, start_upload(daemon, 2 * MIB) as steady:
        pieces = 0
        with contextlib.suppress(ConnectionError):
            while pieces < 500:
                steady.send(bytes(4000))
                pieces += 1
                trickle.send(b" ")
                time.sleep(0.01)
        assert pieces < 500
        steady.send(bytes(2 * MIB - 1 - 4000 * pieces))
        assert steady.getresponse().status == 400


def leave_unread(daemon, mib):
    """Asks for an echo as JSON, which is four times as large, and reads only the headers."""
    connection = daemon.connect()
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.request("POST", ECHO, *encode_binary({"data": np.full(mib * MIB, 255, "u1")}))
    return connection.getresponse()


def test_replies_are_charged_as_they_are_encoded(start_daemon):
    daemon = start_daemon(config={**PATIENT, "max_queue_mib": 16})
    with leave_unread(daemon, 3) as unread:
        size = int(unread.headers["Content-Length"])
        assert Scrape(daemon)("trackd_queue_bytes") == size > 12 * MIB
        with leave_unread(daemon, 2) as overdrawn:
            assert overdrawn.status == 200
            with pytest.raises(Refused, match="the queue is full"):
                daemon.infer("echo", payload(1))
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_a_reply_past_twice_the_queue_is_refused(start_daemon):
    daemon = start_daemon(config={**PATIENT, "max_queue_mib": 4})
    with start_upload(daemon, MIB):
        wait_for_metric(daemon, "trackd_queue_bytes", MIB)
        assert leave_unread(daemon, 2).status == 503
        wait_for_metric(daemon, "trackd_queue_bytes", MIB)


def test_an_unread_reply_gives_way_in_a_crowded_queue(start_daemon):
    daemon = start_daemon(config={**NO_TIMEOUTS, "max_queue_mib": 4, "stall_timeout_ms": 300})
    with leave_unread(daemon, 3) as unread:
        assert unread.status == 200
        wait_for_metric(daemon, "trackd_queue_bytes", 0)


@pytest.mark.threads
def test_abandoned_uploads_give_their_bytes_back(start_daemon):
    """libmicrohttpd misses most closes that follow a partial upload at once."""
    daemon = start_daemon(config=NO_TIMEOUTS)
    for _ in range(100):
        with start_upload(daemon, MIB):
            pass
    wait_for_metric(daemon, "trackd_connections", 1)
    assert Scrape(daemon)("trackd_queue_bytes") == 0


@pytest.mark.threads
def test_an_event_whose_client_has_gone_is_not_run(start_daemon):
    daemon = start_daemon(config=HOLD)
    leaver = daemon.connect()
    leaver.request("POST", ECHO, *encode_binary(payload(1000)))
    staying = daemon.submit("echo", payload(9))
    wait_for_metric(daemon, "nv_inference_pending_request_count", 2)
    leaver.close()
    wait_for_metric(daemon, "trackd_requests", 1, model="echo", status="canceled")
    daemon.stop()
    assert staying().parameters["batch_size"] == 1


def test_slow_transfers_are_cut_off_but_waiting_in_the_queue_is_not(start_daemon):
    daemon = start_daemon(config={**HOLD, "max_batch_events": 2, "transfer_timeout_s": 1, "idle_timeout_s": 86400})
    deaf = daemon.connect()
    deaf.request("POST", ECHO, *encode_binary(payload(16 * MIB), parameters={"binary_data_output": True}))
    daemon.infer("echo", payload(1))
    waiting = daemon.submit("echo", payload(1))
    wait_for_metric(daemon, "nv_inference_pending_request_count", 1)
    with start_upload(daemon, MIB) as slow, pytest.raises(ConnectionError):
        slow.getresponse()
    daemon.infer("echo", payload(1))
    assert waiting().outputs
    wait_for_metric(daemon, "trackd_queue_bytes", 0)
    deaf.close()


def test_an_idle_connection_is_closed(start_daemon):
    with contextlib.ExitStack() as stack:
        assert start_daemon(config={"idle_timeout_s": 1}).connect_idle(stack, 1)[0].recv(1) == b""


def test_too_few_descriptors_for_the_clients(tmp_path):
    """Idle connections outnumber the descriptors, and yet events and reloads go through."""
    (tmp_path / "trackd.json").write_text('{"idle_timeout_s": 86400}')
    options = ["--listen=127.0.0.1:0", f"--models={DEFAULT_MODELS}", "--device=cpu", "--threads=1"]
    command = ["prlimit", "--nofile=100", BUILD / "trackd", *options, f"--config={tmp_path / 'trackd.json'}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        assert any("lowers max_connections to" in line for line in process.stderr)
        daemon = Endpoint()
        daemon.address = next(line for line in process.stderr if "listening" in line).split("//")[1].strip()
        daemon.connect_idle(stack, 100)
        assert_identical(daemon.infer("echo", payload(9)).outputs, payload(9))
        process.send_signal(signal.SIGHUP)
        wait_for_metric(daemon, "trackd_reloads", 1)
        assert Scrape(daemon)("trackd_reloads", result="ok") == 1
        process.terminate()
        assert process.wait(300) == 0, process.stderr.read()


def test_descriptors_that_run_out_and_come_back(start_daemon):
    daemon = start_daemon()
    open_before = daemon.connect()

    def echo():
        open_before.request("POST", ECHO, *encode_binary(payload(9)))
        response = open_before.getresponse()
        response.body = response.read()
        assert_identical(decode_reply(response).outputs, payload(9))

    echo()
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
    kept_out = daemon.submit("echo", payload(5))
    echo()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    assert_identical(kept_out().outputs, payload(5))
    open_before.close()


def test_more_clients_at_once_than_libmicrohttpds_default(start_daemon):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 2048:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    daemon = start_daemon()
    with contextlib.ExitStack() as stack:
        daemon.connect_idle(stack, 1100)
        wait_for_metric(daemon, "trackd_connections", 1101)
