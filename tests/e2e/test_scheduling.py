"""Batching, overload, deadlines and shutdown. A long batch delay holds events in the queue."""

import http.client
import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from daemon_process import Refused, encode_binary
from small_events import assert_identical, hits, payload

pytestmark = pytest.mark.threads

HOLD = {"batch_delay_us": 60_000_000}


def test_a_batch_has_one_model_and_each_client_gets_its_own_answer(daemon, start_daemon):
    batching = start_daemon(config={**HOLD, "max_batch_events": 3})
    events = [pair for i in range(6) for pair in (("echo", payload(i, seed=i)), ("seeds", hits(i, seed=i)))]
    waits = [batching.submit(model, event) for model, event in events]
    for (model, event), wait in zip(events, waits):
        outputs, parameters = wait()
        assert parameters["batch_size"] == 3
        assert_identical(outputs, daemon.infer(model, event).outputs)


def test_only_batches_of_tiny_events_make_the_http_thread_patient(start_daemon):
    daemon = start_daemon(config={**HOLD, "max_batch_events": 4, "http_threads": 1})

    def policies_after(size):
        for wait in [daemon.submit("echo", payload(size)) for _ in range(4)]:
            wait()
        return {int(task): os.sched_getscheduler(int(task)) for task in os.listdir(f"/proc/{daemon.process.pid}/task")}

    if os.sched_getscheduler(0) != os.SCHED_OTHER:
        pytest.skip("the tests run under another scheduling policy")
    (patient,) = (task for task, policy in policies_after(10).items() if policy == os.SCHED_BATCH)
    assert set(policies_after(100_000).values()) == {os.SCHED_OTHER}
    os.sched_setscheduler(patient, os.SCHED_BATCH, os.sched_param(0))  # as an operator might
    assert [policies_after(size)[patient] for size in (10, 100_000)] == [os.SCHED_BATCH] * 2


def test_many_clients_with_short_deadlines(daemon):
    expected = [daemon.infer("seeds", hits(30, seed)).outputs for seed in range(4)]

    def send(turn):
        timeout = turn if turn % 3 == 0 else 0
        try:
            reply = daemon.infer("seeds", hits(30, turn % 4), parameters={"timeout": timeout})
        except Refused as refused:
            assert (refused.status, timeout > 0) == (504, True)
        else:
            assert_identical(reply.outputs, expected[turn % 4])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, range(300)))


@pytest.mark.parametrize(
    "deadline",
    [
        {"headers": {"grpc-timeout": "20m"}},
        {"headers": {"grpc-timeout": "1n"}},
        {"headers": {"Connect-Timeout-Ms": "20", "grpc-timeout": "99999999H"}},
        {"parameters": {"timeout": 20_000}, "headers": {"Connect-Timeout-Ms": "9999999999"}},
    ],
)
def test_the_earliest_deadline_ends_a_queued_event(start_daemon, deadline):
    with pytest.raises(Refused, match="504 deadline_exceeded: the deadline passed"):
        start_daemon(config=HOLD).infer("echo", payload(1), **deadline)


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_a_full_queue_refuses_and_shutdown_answers_what_it_holds(start_daemon, stop_signal):
    daemon = start_daemon(config={**HOLD, "max_queue_mib": 1})
    events = [payload(100_000, seed) for seed in range(15)]  # ten fit
    with ThreadPoolExecutor(len(events)) as pool:
        sent = {pool.submit(daemon.infer, "echo", event): event for event in events}
        for refused in itertools.islice(as_completed(list(sent)), 5):
            assert "503 unavailable: the queue is full" in str(refused.exception())
            del sent[refused]
        daemon.stop(stop_signal)
    for answered, event in sent.items():
        assert_identical(answered.result().outputs, event)


def start_reading(connection):
    """Has more echoed than the sockets hold, and reads only the headers."""
    event = payload(32 << 20)
    connection.request("POST", "/v2/models/echo/infer", *encode_binary(event, parameters={"binary_data_output": True}))
    return event, connection.getresponse()


def test_the_drain_timeout_gives_up_on_a_client_that_never_reads(start_daemon):
    daemon = start_daemon(config={"drain_timeout_s": 0, "idle_timeout_s": 86400})
    connection = daemon.connect()
    _, response = start_reading(connection)
    daemon.stop()
    assert "drain_timeout_s passed with 1 events unanswered" in daemon.log
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    connection.close()


def test_draining_fails_readiness_and_waits_for_a_slow_reader(start_daemon):
    daemon = start_daemon()
    connection = daemon.connect()
    event, response = start_reading(connection)
    daemon.process.terminate()
    daemon.wait_for_log("draining")

    assert daemon.request("/v2/health/live").status == 200
    assert daemon.request("/v2/health/ready").status == 503
    ready = daemon.request("/inference.GRPCInferenceService/ServerReady", b"", {"Content-Type": "application/proto"})
    assert (ready.status, ready.body) == (200, b"")
    health = daemon.request("/grpc.health.v1.Health/Check", b"", {"Content-Type": "application/proto"})
    assert health.body == b"\x08\x02"  # NOT_SERVING
    with pytest.raises(Refused, match="503 unavailable: the server is shutting down"):
        daemon.infer("echo", payload(1))
    assert response.read().endswith(event["data"].tobytes())
    connection.close()


def test_clients_that_leave_or_stall_do_no_harm(start_daemon):
    daemon = start_daemon(config={**HOLD, "max_batch_events": 2})
    body, headers = encode_binary(payload(1000))
    leaver, staller = daemon.connect(), daemon.connect()
    staller.request("POST", "/v2/models/echo/infer", body[:500], {**headers, "Content-Length": str(len(body))})
    leaver.request("POST", "/v2/models/echo/infer", body, headers)
    leaver.close()
    assert_identical(daemon.infer("echo", payload(9)).outputs, payload(9))
    daemon.stop()
    assert "unanswered" not in daemon.log
    staller.close()
