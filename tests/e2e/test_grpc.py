"""gRPC clients that we did not write, straight to a daemon and through deploy/haproxy.cfg in front of three."""

import contextlib
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from google.protobuf import text_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tritonclient.grpc import model_config_pb2

from daemon_process import BUILD, DEFAULT_MODELS, wait_until
from grpc_calls import inputs_for, outputs_of, refusal, start_call
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, graph, hits, payload, write_network

HOLD = {"batch_delay_us": 60_000_000}
PENDING = "nv_inference_pending_request_count"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ("echo", "seeds"):
        (folder / name).symlink_to(DEFAULT_MODELS / name)
    write_network(folder / 'net "2"')
    return folder


@pytest.fixture(scope="module")
def farm(start_module_daemon, models):
    return [start_module_daemon(models=models, threads=1, config={"max_request_mib": 8}) for _ in range(3)]


@pytest.fixture(scope="module", params=[pytest.param("straight", marks=pytest.mark.threads), "haproxy"])
def address(request, start_module_haproxy, farm):
    return start_module_haproxy(farm).grpc if request.param == "haproxy" else farm[0].address


@pytest.fixture(scope="module")
def client(address):
    with triton.InferenceServerClient(address) as connected:
        yield connected


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize(
    ("model", "event"),
    [
        ("echo", payload(0)),
        ("echo", {"data": np.arange(5_600_000).astype("u1")}),
        ("seeds", hits(0)),
        ("seeds", hits(500)),
    ],
    ids=["nothing", "5.6 MB", "no hits", "hits"],
)
def test_infer(farm, client, model, event, compression):
    result = client.infer(model, inputs_for(event), request_id="7", priority=1, compression_algorithm=compression)
    assert_identical(outputs_of(result), farm[0].infer(model, event).outputs)
    assert result.get_response().id == "7"


def test_errors(client):
    one = inputs_for(payload(1))
    assert refusal(client.infer, "seeds", inputs_for(hits())[1:]) == ("INVALID_ARGUMENT", "input 'x' is missing")
    assert refusal(client.infer, "η 100%\r\n", one) == (
        "NOT_FOUND",
        """there is no model 'η 100%??'; this server has: echo, net "2", seeds""",
    )
    assert refusal(client.infer, "echo", one, parameters={"model_hash": "0"})[0] == "FAILED_PRECONDITION"
    assert refusal(client.get_model_config, "echo", "2")[0] == "NOT_FOUND"
    assert refusal(client.load_model, "echo")[0] == "UNIMPLEMENTED"


def test_an_early_refusal_is_not_lost_while_the_client_sends(client):
    large = inputs_for({"data": np.zeros(10 << 20, "u1")})
    for _ in range(10):
        assert refusal(client.infer, "echo", large) == (
            "RESOURCE_EXHAUSTED",
            "the request is over the limit of 8 MiB (max_request_mib)",
        )
    assert "max_inflated_mib" in refusal(client.infer, "echo", large, compression_algorithm="gzip")[1]


def test_an_unknown_stream_is_refused_while_it_is_still_open(farm):
    over = threading.Event()
    with grpc.insecure_channel(farm[0].address) as channel, contextlib.ExitStack() as stack:
        stack.callback(over.set)
        for path in ("inference.GRPCInferenceService/Absent", "grpc.health.v1.Health/Watch"):
            with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
                next(channel.stream_stream(f"/{path}")(iter(over.wait, True)))


def test_health(address):
    with grpc.insecure_channel(address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        for service in ("", "inference.GRPCInferenceService"):
            assert (
                check(health_pb2.HealthCheckRequest(service=service)).status == health_pb2.HealthCheckResponse.SERVING
            )
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            check(health_pb2.HealthCheckRequest(service="other"))


def local_config(models, name):
    command = [BUILD / "trackctl", "pbtxt", name, f"--models={models}"]
    return text_format.Parse(subprocess.check_output(command), model_config_pb2.ModelConfig())


def test_the_calls_of_cms_sonic(farm, client, models):
    name = 'net "2"'
    assert name in [model.name for model in client.get_model_repository_index().models]
    assert client.get_server_metadata().name == "trackd"
    local, remote = local_config(models, name), client.get_model_config(name).config
    assert local == remote
    assert local.max_batch_size == 0
    metadata = client.get_model_metadata(name)
    assert [tensor.name for tensor in metadata.inputs] == list(graph())

    ragged = [graph(6, edges) for edges in (9, 0, 30)]
    wanted = [triton.InferRequestedOutput(metadata.outputs[0].name)]
    for event in ragged:
        result = client.infer(name, inputs_for(event), outputs=wanted, timeout=10**9, client_timeout=300)
        expected, parameters = farm[0].infer("net%20%222%22", event)
        assert_identical(outputs_of(result), expected)
    (agent,) = remote.model_repository_agents.agents
    assert (agent.name, dict(agent.parameters)) == (
        "checksum",
        dict.fromkeys(("1/model_hash", "/model_hash"), parameters["model_hash"]),
    )

    def has_only_successes():
        """HAProxy may ask a daemon that has had no events."""
        counts = client.get_inference_statistics(name).model_stats[0].inference_stats
        assert counts.fail.count == 0
        return counts.success.count > 0

    wait_until(has_only_successes)
    assert client.is_server_ready()


def test_the_calls_of_atlas(farm, client):
    assert (client.is_server_live(), client.is_server_ready(), client.is_model_ready('net "2"')) == (True, True, True)
    events = [graph(20, edges) for edges in range(1, 9)]
    waits = [start_call(client, 'net "2"', event)[1] for event in events[1:]]
    results = [client.infer('net "2"', inputs_for(events[0])), *(wait() for wait in waits)]
    for event, result in zip(events, results):
        assert_identical(outputs_of(result), farm[0].infer("net%20%222%22", event).outputs)


def test_the_configuration_marks_optional_inputs(client, models):
    config = client.get_model_config("seeds").config
    assert config == local_config(models, "seeds")
    assert [tensor.name for tensor in config.input if not tensor.optional] == list(hits())
    assert (config.output[0].data_type, config.output[0].dims) == (model_config_pb2.TYPE_INT32, [-1, 3])


def test_balancing_cancelling_and_deadlines(start_daemon, start_haproxy, models):
    farm = [start_daemon(models=models, threads=1, config=HOLD) for _ in range(3)]
    with triton.InferenceServerClient(start_haproxy(farm).grpc) as client:
        calls = []
        for count in range(1, 7):  # one at a time, since HAProxy's threads can choose at once
            calls.append(start_call(client, "echo", payload(count))[0])
            while sum(Scrape(daemon)(PENDING) for daemon in farm) < count:
                pass
        assert [Scrape(daemon)(PENDING) for daemon in farm] == [2, 2, 2]
        for call in calls:
            call.cancel()
        for daemon in farm:
            wait_for_metric(daemon, "trackd_requests", 2, status="canceled")
        for deadline in ({"timeout": 1000}, {"client_timeout": 0.05}):
            assert refusal(client.infer, "echo", inputs_for(payload(1)), **deadline)[0] == "DEADLINE_EXCEEDED"
        for daemon in farm:
            wait_for_metric(daemon, PENDING, 0)


def test_tokens_a_full_queue_and_shutdown(start_daemon, start_haproxy, models, tmp_path):
    (tmp_path / "tokens").write_text("word")
    daemon = start_daemon(f"--token-file={tmp_path / 'tokens'}", models=models, config={**HOLD, "max_queue_mib": 1})
    token = {"authorization": "Bearer word"}
    with triton.InferenceServerClient(start_haproxy([daemon]).grpc) as client, ThreadPoolExecutor(20) as pool:
        assert client.is_server_ready()
        assert refusal(client.get_server_metadata)[0] == "UNAUTHENTICATED"
        calls = [pool.submit(client.infer, "echo", inputs_for(payload(9, i)), headers=token) for i in range(20)]
        while Scrape(daemon, token)(PENDING) < len(calls):
            pass
        status, message = refusal(client.infer, "echo", inputs_for(payload(2 << 20)), headers=token)
        assert (status, "the queue is full" in message) == ("UNAVAILABLE", True)
        daemon.stop()
        for i, call in enumerate(calls):
            assert_identical(outputs_of(call.result()), payload(9, i))
        assert refusal(client.is_server_ready)[0] == "UNAVAILABLE"


def test_a_small_event_is_tried_on_another_daemon(start_daemon, start_haproxy, farm, models):
    limits = {"max_queue_events": 1, "max_queue_mib": 1, "stall_timeout_ms": 86_400_000}
    full = start_daemon(models=models, config={**HOLD, **limits})
    blocker = full.connect()
    blocker.request("POST", "/v2/models/echo/infer", b"{", {"Content-Length": str(1 << 20)})
    wait_for_metric(full, "trackd_queue_bytes", 1 << 20)
    with triton.InferenceServerClient(start_haproxy([full, farm[0]]).grpc) as client:
        for _ in range(4):
            assert_identical(outputs_of(client.infer("echo", inputs_for(payload(9)))), payload(9))
    assert Scrape(full)("trackd_requests", status="unavailable") > 0
    blocker.close()


def test_reloading_haproxy_under_load(start_haproxy, farm):
    """Its GOAWAY once broke SONIC's retries."""
    proxy = start_haproxy(farm)
    reloaded = threading.Event()

    def keep_sending(client):
        after = 0
        while after < 20:
            assert_identical(outputs_of(client.infer("echo", inputs_for(payload(1000)))), payload(1000))
            after += reloaded.is_set()

    with triton.InferenceServerClient(proxy.grpc) as client, ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(keep_sending, client) for _ in range(4)]
        try:
            proxy.reload()
        finally:
            reloaded.set()
        for sender in senders:
            sender.result()


@pytest.mark.threads
def test_many_calls_share_a_connection_and_a_batch(start_daemon, models):
    daemon = start_daemon(models=models, config={**HOLD, "max_batch_events": 50})
    with triton.InferenceServerClient(daemon.address) as client:
        waits = [start_call(client, "echo", payload(size))[1] for size in range(49)]
        wait_for_metric(daemon, PENDING, 49)
        wait_for_metric(daemon, "trackd_connections", 2)  # with the scrape's
        assert daemon.infer("echo", payload(1)).parameters["batch_size"] == 50
        for size, wait in enumerate(waits):
            assert_identical(outputs_of(wait()), payload(size))


@pytest.mark.threads
def test_a_client_of_two_daemons_loses_nothing_when_one_drains(start_daemon, models):
    """The client retries nothing that a daemon has taken, so any refusal would be raised."""
    leaving, staying = farm = [start_daemon(models=models) for _ in range(2)]
    target, stopped = "ipv4:" + ",".join(daemon.address for daemon in farm), threading.Event()

    def keep_sending(client):
        while not stopped.is_set():
            assert_identical(outputs_of(client.infer("echo", inputs_for(payload(100_000)))), payload(100_000))

    with (
        triton.InferenceServerClient(target, channel_args=[("grpc.lb_policy_name", "round_robin")]) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        senders = [pool.submit(keep_sending, client) for _ in range(4)]
        try:
            wait_until(lambda: min(Scrape(daemon)("nv_inference_count") for daemon in farm) > 20)
            leaving.stop()
        finally:
            stopped.set()
        for sender in senders:
            sender.result()
    assert Scrape(staying)("trackd_requests") == Scrape(staying)("trackd_requests", status="ok")
