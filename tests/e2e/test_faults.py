"""GPUs that fail or hang, and shutdown while events run."""

import contextlib
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon_process import PATIENCE_S, FailedToStart, Refused, wait_until
from emulated_gpus import marked
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, graph, payload, write_network

pytestmark = pytest.mark.threads

QUICK_TIMEOUT = {"device_timeout_ms": 500}


def test_a_failed_gpu_leaves_and_its_events_run_elsewhere(start_on_gpus, gpus):
    daemon = start_on_gpus(2)
    events = [graph(edges=edges) for edges in range(1, 13)]
    gpus.set("hang")
    waits = [daemon.submit("net", event) for event in events]
    gpus.wait_until_hung()
    gpus.set("fail")
    gpus.clear("hang")
    for event, wait in zip(events, waits):
        outputs, parameters = wait()
        assert parameters["device"] == "cuda:1"
        assert_identical(outputs, daemon.infer("net", event).outputs)
    daemon.wait_for_log("cuda:0 has left the pool, which has 1 more: .*illegal memory access")
    assert [Scrape(daemon)("trackd_device_up", device=f"cuda:{gpu}") for gpu in (0, 1)] == [0, 1]
    assert daemon.request("/v2/health/ready").status == 200


def test_an_event_brings_down_two_gpus_and_no_more(start_on_gpus, gpus):
    daemon = start_on_gpus(4)

    def send(turn):
        if turn != 20:
            return daemon.infer("net", graph(edges=turn % 7)).outputs
        with pytest.raises(Refused, match=r"500 internal: the event brought down cuda:\d and then cuda:\d"):
            daemon.infer("net", marked("FAIL"))
        return None

    expected = [send(turn) for turn in range(7)]
    with ThreadPoolExecutor(16) as pool:
        for turn, outputs in enumerate(pool.map(send, range(100))):
            if turn != 20:
                assert_identical(outputs, expected[turn % 7])
    with pytest.raises(Refused, match="500 internal: this event has already brought down two devices"):
        daemon.infer("net", marked("FAIL"))
    assert (len(gpus.having("fail")), Scrape(daemon)("trackd_device_up")) == (2, 2)


@pytest.mark.parametrize("word", ["HANG", "FAIL"])
def test_copies_of_an_event_bring_down_two_gpus_between_them(start_on_gpus, gpus, small_models, word):
    write_network(small_models / "other", bias=1)
    daemon, event = start_on_gpus(4, config={"device_timeout_ms": 1000}), marked(word)
    narrow = {"edge_index": event["edge_index"].astype(np.int32), "node_features": event["node_features"]}
    for wait in [daemon.submit(model, copy) for model in ("net", "other") for copy in (event, narrow, event)]:
        with pytest.raises(Refused, match=r"500 internal: .*brought down"):
            wait()
    assert len(gpus.having(word.lower())) == 2


def test_a_gpu_that_returns_zeros_leaves_and_its_answer_is_not_sent(start_on_gpus, gpus):
    daemon = start_on_gpus(2)
    expected = [daemon.infer("net", graph(edges=edges)).outputs for edges in range(1, 7)]
    time.sleep(0.001)  # batches that come faster share a token
    gpus.set("hang")
    gpus.set("wrong")
    waits = [daemon.submit("net", graph(edges=edges)) for edges in range(1, 7)]
    gpus.wait_until_hung()
    gpus.clear("hang")
    for wait, outputs in zip(waits, expected):
        assert_identical(wait().outputs, outputs)
    daemon.wait_for_log("cuda:0 has left the pool, which has 1 more: cuda:0 gives wrong answers")


def test_an_idle_gpu_that_returns_zeros_leaves(start_on_gpus, gpus):
    daemon = start_on_gpus(2)
    gpus.set("wrong", 1)
    daemon.wait_for_log("cuda:1 has left the pool.*gives wrong answers")


@pytest.mark.heavy
@pytest.mark.slow
def test_a_gpu_that_spoils_only_long_answers_leaves(start_on_gpus, gpus):
    daemon = start_on_gpus()
    daemon.exit_status = 1
    gpus.set("garbled")
    with pytest.raises(Refused, match="503 unavailable: device lost"):
        wait_until(lambda: not daemon.infer("net", graph()))
    daemon.wait_for_log("cuda:0 no longer passes the start-up check of model 'net': its answer differs")
    assert daemon.process.wait(PATIENCE_S) == 1


@pytest.mark.parametrize("blocked", ["batch", "probe"])
@pytest.mark.slow
def test_time_spent_suspended_is_no_hang(start_on_gpus, gpus, blocked):
    daemon = start_on_gpus(config={"device_timeout_ms": 2000})
    gpus.set("hang")
    wait = daemon.submit("net", graph()) if blocked == "batch" else lambda: daemon.infer("net", graph())
    gpus.wait_until_hung()
    with daemon.suspended():
        time.sleep(2.1)
    time.sleep(0.05)  # so that its timers wake first
    gpus.clear("hang")
    assert wait().parameters["device"] == "cuda:0"
    assert Scrape(daemon)("trackd_device_up") == 1


def test_time_spent_suspended_is_not_held_against_an_upload(start_daemon):
    daemon = start_daemon(config={"transfer_timeout_s": 2})
    body, headers = daemon.encode(payload(1000))
    with contextlib.closing(daemon.connect()) as connection:
        connection.request("POST", "/v2/models/echo/infer", body[:500], {**headers, "Content-Length": len(body)})
        wait_until(lambda: Scrape(daemon)("trackd_queue_bytes"))
        with daemon.suspended():
            time.sleep(2.1)
        time.sleep(0.05)
        connection.send(body[500:])
        assert connection.getresponse().status == 200


@pytest.mark.parametrize("word", ["HANG", "EXIT"])
def test_a_hung_gpu_or_a_dead_worker_is_noticed(start_on_gpus, gpus, word):
    daemon = start_on_gpus(device="cuda,cpu", config=QUICK_TIMEOUT)
    outputs, parameters = daemon.infer("net", marked(word))
    assert parameters["device"] == "cpu"
    daemon.wait_for_log(r"cuda:0 has left the pool.*within 500 ms \(device_timeout_ms\)")
    if word == "HANG":  # its worker wakes, long after its request has been freed
        gpus.clear("hang")
    for _ in range(20):
        assert_identical(daemon.infer("net", marked(word)).outputs, outputs)


def test_an_event_that_hangs_two_gpus_is_refused(start_on_gpus):
    daemon = start_on_gpus(2, device="cuda,cpu", config=QUICK_TIMEOUT)
    with pytest.raises(Refused, match=r"500 internal: the event brought down .* did not finish"):
        daemon.infer("net", marked("HANG"))
    assert daemon.infer("net", graph()).parameters["device"] == "cpu"


@pytest.mark.parametrize(("word", "config"), [("FAIL", None), ("HANG", QUICK_TIMEOUT), ("EXIT", QUICK_TIMEOUT)])
def test_with_no_device_left_the_daemon_exits(start_on_gpus, word, config):
    daemon = start_on_gpus(config=config)
    daemon.exit_status = 1
    with pytest.raises(Refused, match="503 unavailable: device lost: cuda:0 failed while running the event"):
        daemon.infer("net", marked(word))
    assert daemon.process.wait(PATIENCE_S) == 1
    assert "stopped, because every device has failed" in daemon.log


def test_gpus_that_die_while_idle_are_noticed(start_on_gpus, gpus):
    daemon = start_on_gpus(2, config=QUICK_TIMEOUT)
    daemon.exit_status = 1
    gpus.set("fail", 0)
    gpus.set("hang", 1)
    assert daemon.process.wait(PATIENCE_S) == 1
    assert "stopped, because every device has failed" in daemon.log


def test_dead_gpus_are_not_blamed_on_the_next_event(start_on_gpus, gpus):
    daemon = start_on_gpus(3, device="cuda,cpu")
    gpus.set("hang", 0)
    wait = daemon.submit("net", graph())
    gpus.wait_until_hung()
    for gpu in range(3):
        gpus.set("fail", gpu)
    gpus.clear("hang", 0)
    assert wait().parameters["device"] == "cpu"


def test_readiness_fails_and_waiting_events_are_sent_away(start_on_gpus, gpus):
    daemon = start_on_gpus(config={"max_batch_events": 1})
    daemon.exit_status = 1
    reader = daemon.connect()  # keeps the daemon draining
    reader.request("POST", "/v2/models/echo/infer", *daemon.encode({"data": np.zeros(32 << 20, np.uint8)}))
    unread = reader.getresponse()
    gpus.set("hang")
    waits = [daemon.submit("net", graph()) for _ in range(8)]
    wait_for_metric(daemon, "nv_inference_pending_request_count", 5)
    gpus.set("fail")
    gpus.clear("hang")

    suspects = 0
    for wait in waits:
        with pytest.raises(Refused, match="503 unavailable") as refused:
            wait()
        suspects += refused.value.message.startswith("device lost: ")
    assert suspects == 3
    assert daemon.request("/v2/health/ready").status == 503
    unread.read()
    reader.close()
    assert daemon.process.wait(PATIENCE_S) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [("fail", "illegal memory access"), ("wrong", "differs from the CPU's"), ("hang", "the start-up check hung")],
)
def test_the_start_up_check(start_on_gpus, gpus, fault, words):
    gpus.set(fault)
    config = {"device_timeout_ms": 20} if fault == "hang" else None
    with pytest.raises(FailedToStart, match=words) as failure:
        start_on_gpus(config=config)
    assert failure.value.status == 1
    daemon = start_on_gpus(device="auto", config=config)
    assert re.search(f"device auto: left out a GPU: .*{words}", daemon.log)
    assert daemon.infer("net", graph()).parameters["device"] == "cpu"


def test_shutdown_answers_twenty_slow_calls(start_on_gpus, gpus):
    daemon = start_on_gpus(config={"max_batch_events": 1})
    expected = [daemon.infer("net", graph(edges=edges)).outputs for edges in range(20)]
    gpus.set("hang")
    waits = [daemon.submit("net", graph(edges=edges)) for edges in range(20)]
    wait_for_metric(daemon, "nv_inference_pending_request_count", 17)
    daemon.process.terminate()
    daemon.wait_for_log("draining")
    assert daemon.request("/v2/health/ready").status == 503
    gpus.clear("hang")
    for wait, outputs in zip(waits, expected):
        assert_identical(wait().outputs, outputs)
    assert daemon.process.wait(PATIENCE_S) == 0


def test_the_drain_timeout_does_not_wait_for_a_hung_gpu(start_on_gpus, gpus):
    daemon = start_on_gpus(config={"max_batch_events": 1, "drain_timeout_s": 0, "device_timeout_ms": 3_600_000})
    gpus.set("hang")
    waits = [daemon.submit("net", graph()) for _ in range(5)]
    wait_for_metric(daemon, "nv_inference_pending_request_count", 2)
    daemon.stop()
    for wait in waits:
        with pytest.raises(Refused, match="503 unavailable: the server is shutting down"):
            wait()


def test_systemd_is_told_of_each_state(start_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"trackd-test-{id(systemd)}-{hash(tmp_path)}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(PATIENCE_S)
        daemon = start_daemon(env={"NOTIFY_SOCKET": f"@{name}"})
        assert systemd.recv(99) == b"READY=1"
        daemon.process.send_signal(signal.SIGUSR1)  # which means nothing from outside
        daemon.process.send_signal(signal.SIGHUP)
        assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", systemd.recv(99))
        assert systemd.recv(99) == b"READY=1"
        assert daemon.request("/v2/health/ready").status == 200
        daemon.stop()
        assert systemd.recv(99) == b"STOPPING=1"
