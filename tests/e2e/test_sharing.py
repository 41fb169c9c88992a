"""How devices, their memory and the queue are shared. A hung GPU holds events in the queue."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon_process import Refused
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, graph, payload

pytestmark = pytest.mark.threads

MIB = 1 << 20
WAITING = "nv_inference_pending_request_count"


def padded_graph(kib):
    """Much to upload, which is what an emulated GPU's delay counts, and little to compute."""
    return graph(nodes=kib * 1024 // 12, edges=5)


def test_four_gpus_of_unequal_speed(start_on_gpus):
    daemon = start_on_gpus(4, delay="32000,16000,8000,4000")
    event = padded_graph(2)
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda _: daemon.infer("net", event), range(200)))
    for reply in replies:
        assert_identical(reply.outputs, replies[0].outputs)
    counts = Counter(reply.parameters["device"] for reply in replies)
    assert 0 < counts["cuda:0"] < counts["cuda:2"]
    assert 0 < counts["cuda:1"] < counts["cuda:3"]


def test_cpu_workers_take_over_from_a_gpu_that_is_slower(start_on_gpus):
    daemon = start_on_gpus(device="cuda:0,cpu", delay=10_000)
    devices = [daemon.infer("net", padded_graph(8)).parameters["device"] for _ in range(20)]
    assert devices[0] == "cuda:0"
    assert devices.count("cpu") >= 15


@pytest.fixture
def stall(start_on_gpus, gpus):
    """Starts a daemon whose three lanes are blocked until the hang is cleared."""
    waits = []

    def start(**config):
        daemon = start_on_gpus(config={"max_batch_events": 1, "device_timeout_ms": 3_600_000, **config})
        gpus.set("hang")
        waits.extend(daemon.submit("net", graph()) for _ in range(4))
        wait_for_metric(daemon, WAITING, 1)
        return daemon

    yield start
    gpus.clear("hang")
    for wait in waits:
        wait()


def test_a_deadline_passes_while_every_lane_is_blocked(stall):
    with pytest.raises(Refused, match="504 deadline_exceeded: the deadline passed"):
        stall().infer("net", graph(), parameters={"timeout": 100_000})


def test_an_event_whose_client_has_gone_is_not_run(stall, gpus):
    daemon = stall()
    leaver = daemon.connect()
    leaver.request("POST", "/v2/models/net/infer", *daemon.encode(graph()))
    wait_for_metric(daemon, WAITING, 2)
    leaver.close()
    wait_for_metric(daemon, "trackd_requests_total", 1, status="canceled")
    gpus.clear("hang")
    wait_for_metric(daemon, "trackd_requests_total", 4, status="ok")
    assert Scrape(daemon)("trackd_device_events_total") == 4


@pytest.mark.parametrize(
    ("model", "options"),
    [("net", {"parameters": {"priority": 1}}), ("net", {"headers": {"X-Forwarded-For": "127.0.0.2"}}), ("echo", {})],
    ids=["priority", "client", "model"],
)
def test_a_flood_neither_shuts_out_nor_delays_the_others(stall, gpus, model, options):
    daemon = stall(max_queue_events=40)
    flood = [daemon.submit("net", graph()) for _ in range(39)]
    wait_for_metric(daemon, WAITING, 40)
    with pytest.raises(Refused, match="503 unavailable: the queue is full"):
        daemon.infer("net", graph())
    other = daemon.submit(model, graph() if model == "net" else payload(1), **options)
    wait_for_metric(daemon, "trackd_requests_total", 2, status="unavailable")
    gpus.clear("hang")

    waited, refusals = [], []
    for wait in flood:
        try:
            waited.append(wait().parameters["queue_us"])
        except Refused as refused:
            refusals.append(refused.message)
    assert len(refusals) == 1 and "held the most" in refusals[0]
    assert other().parameters["queue_us"] < np.median(waited)  # though it came last


def test_a_stalled_gpu_does_not_make_memory_grow(stall, gpus):
    daemon = stall(max_queue_mib=4)
    event = padded_graph(500)
    waits = [daemon.submit("net", event) for _ in range(8)]
    wait_for_metric(daemon, WAITING, 9)
    before = daemon.memory_mib()
    for _ in range(100):
        with pytest.raises(Refused, match="503 unavailable: the queue is full"):
            daemon.infer("net", event)
    assert Scrape(daemon)("trackd_queue_bytes") <= 4.5 * MIB
    assert daemon.is_sanitized() or daemon.memory_mib() < before + 8
    gpus.clear("hang")
    for wait in waits:
        wait()


@pytest.fixture(params=["cpu", "cuda"])
def start_with_room(request, start_daemon, small_models):
    """Starts a daemon with about this much working memory."""

    def start(mib, **config):
        if request.param == "cpu":
            return start_daemon(models=small_models, config={"cpu_memory_mib": mib + 1, **config})
        return request.getfixturevalue("start_on_gpus")(config={"gpu_memory_mib": mib + 13, **config})

    return start


def test_an_event_that_fits_nowhere_is_told_what_it_needs(start_with_room):
    event = graph(nodes=100_000, edges=7)
    daemon = start_with_room(8)
    with pytest.raises(Refused, match=r"413 resource_exhausted: .* no device has more than 8 MiB") as refused:
        daemon.infer("net", event)
    needed = int(re.search(r"needs at least (\d+) MiB", refused.value.message)[1])
    assert needed > event["node_features"].nbytes / MIB
    daemon.infer("net", graph())
    start_with_room(needed * 5 // 4 + 4).infer("net", event)


@pytest.mark.slow
def test_events_that_fit_only_alone_are_all_answered(start_with_room):
    events = [graph(nodes=40_000, edges=edges) for edges in range(1, 7)]
    daemon = start_with_room(12, batch_delay_us=60_000_000, max_batch_events=3)
    waits = [daemon.submit("net", event) for event in events]
    roomy = start_with_room(100)
    for event, wait in zip(events, waits):
        assert_identical(wait().outputs, roomy.infer("net", event).outputs)
    assert Scrape(daemon)("trackd_device_memory_bytes") <= Scrape(daemon)("trackd_device_memory_limit_bytes")


def test_an_event_too_large_for_the_gpus_goes_to_the_cpu(start_on_gpus):
    daemon = start_on_gpus(2, device="cuda,cpu", config={"gpu_memory_mib": 20})
    assert daemon.infer("net", graph(nodes=150_000)).parameters["device"] == "cpu"
    assert Scrape(daemon)("trackd_device_up") == 3


def test_gpu_lanes_sets_how_many_a_gpu_has(start_on_gpus):
    """Each holds 32 MiB for cuBLAS."""
    one, five = (start_on_gpus(config={"gpu_lanes": lanes}, sm=90) for lanes in (1, 5))
    assert Scrape(five)("trackd_device_memory_bytes") - Scrape(one)("trackd_device_memory_bytes") == 4 * (32 << 20)
    assert_identical(one.infer("net", graph()).outputs, five.infer("net", graph()).outputs)


def test_memory_that_something_else_has_taken_is_worth_a_retry(start_on_gpus):
    daemon = start_on_gpus(memory=24, config={"gpu_memory_mib": 1000})
    with pytest.raises(Refused, match="503 unavailable: no device has the memory for this event at present"):
        daemon.infer("net", graph(nodes=200_000))
    daemon.infer("net", graph())


def test_an_idle_lane_frees_its_memory(start_daemon, small_models):
    daemon = start_daemon(models=small_models, config={"idle_release_s": 1})
    resting = Scrape(daemon)("trackd_device_memory_bytes")
    daemon.infer("net", graph(nodes=400_000))
    wait_for_metric(daemon, "trackd_device_memory_bytes", resting)
    assert daemon.is_sanitized() or daemon.memory_mib() < daemon.memory_mib("VmHWM") - 20


def test_a_busy_lane_shrinks_after_one_large_event(start_daemon, small_models):
    daemon = start_daemon(models=small_models, threads=1, config={"idle_release_s": 0})
    for event in (graph(nodes=400_000), graph()):
        daemon.infer("net", event)
    assert Scrape(daemon)("trackd_device_memory_bytes") > 20 * MIB
    request, connection = daemon.encode(graph()), daemon.connect()
    for _ in range(512):
        connection.request("POST", "/v2/models/net/infer", *request)
        connection.getresponse().read()
    connection.close()
    assert Scrape(daemon)("trackd_device_memory_bytes") < 3 * MIB
