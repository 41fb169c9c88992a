"""The pinned memory that requests borrow when GPUs serve."""

import gzip

import pytest

from daemon_process import decode_reply, wait_until
from emulated_gpus import marked
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, graph
from test_protobuf import PROTO, SERVICE, outputs_of, request_for, schema

pytestmark = pytest.mark.threads

MIB = 1 << 20
USED, LIMIT = "trackd_pinned_bytes", "trackd_pinned_limit_bytes"
LARGE = graph(nodes=30_000)  # 360 kB, so two fit in a MiB
LARGE_BYTES = LARGE["node_features"].nbytes


def send_binary(daemon):
    wait = daemon.submit("net", LARGE)
    return lambda: wait().outputs


def send_gzipped(daemon):
    body, headers = daemon.encode(LARGE, headers={"Content-Encoding": "gzip"})
    receive = daemon.send("/v2/models/net/infer", gzip.compress(body), headers)
    return lambda: decode_reply(receive()).outputs


def send_protobuf(daemon):
    receive = daemon.send(SERVICE + "ModelInfer", request_for("net", LARGE).SerializeToString(), PROTO)
    return lambda: outputs_of(schema.ModelInferResponse.FromString(receive().body))


@pytest.fixture
def expected(start_on_gpus):
    daemon = start_on_gpus(config={"gpu_pinned_mib": 0})
    assert Scrape(daemon)(LIMIT) == 0
    return daemon.infer("net", LARGE).outputs


@pytest.mark.parametrize("send", [send_binary, send_gzipped, send_protobuf])
def test_tensors_wait_in_pinned_memory_and_give_it_back(start_on_gpus, gpus, expected, send):
    daemon = start_on_gpus()
    gpus.set("hang")
    wait = send(daemon)
    wait_until(lambda: Scrape(daemon)(USED) >= LARGE_BYTES)
    gpus.clear("hang")
    assert_identical(wait(), expected)
    wait_for_metric(daemon, USED, 0)


def test_requests_that_do_not_fit_are_answered_all_the_same(start_on_gpus, expected):
    count = 6
    daemon = start_on_gpus(config={"gpu_pinned_mib": 1, "batch_delay_us": 60_000_000, "max_batch_events": count})
    waits = [daemon.submit("net", LARGE) for _ in range(count - 1)]
    wait_for_metric(daemon, "nv_inference_pending_request_count", count - 1)
    assert 2 * LARGE_BYTES <= Scrape(daemon)(USED) <= MIB
    for wait in [*waits, daemon.submit("net", LARGE)]:
        assert_identical(wait().outputs, expected)
    wait_for_metric(daemon, USED, 0)


def test_its_size_follows_the_gpus_within_the_queues_limit(start_on_gpus):
    assert Scrape(start_on_gpus(2, device="cuda,cpu"))(LIMIT) == 512 * MIB
    assert Scrape(start_on_gpus(2, config={"max_queue_mib": 100}))(LIMIT) == 100 * MIB
    assert Scrape(start_on_gpus(device="cpu"))(LIMIT) == 0


def test_a_daemon_that_cannot_pin_says_so_and_serves(start_on_gpus, expected):
    daemon = start_on_gpus(memory=100)
    assert "256 MiB could not be pinned (gpu_pinned_mib): cuda:0: cannot pin memory: out of memory" in daemon.log
    assert_identical(daemon.infer("net", LARGE).outputs, expected)


def test_what_a_hung_gpu_may_yet_read_is_not_lent_again(start_on_gpus, gpus):
    daemon = start_on_gpus(device="cuda,cpu", config={"device_timeout_ms": 500})
    event = {**LARGE, "node_features": LARGE["node_features"].copy()}
    event["node_features"][0] = marked("HANG")["node_features"][0]
    outputs, parameters = daemon.infer("net", event)
    held = Scrape(daemon)(USED)
    assert parameters["device"] == "cpu" and held >= LARGE_BYTES
    assert_identical(daemon.infer("net", event).outputs, outputs)
    gpus.clear("hang")
    wait_for_metric(daemon, USED, held)
