"""Each allocation in turn fails. The sanitized build also shows that nothing leaks."""

import contextlib
import itertools
import re

import numpy as np
import pytest
from h2.errors import ErrorCodes

from daemon_process import DEFAULT_MODELS, FailedToStart, Refused
from grpc_calls import frame, request_for
from http2_connection import Http2Connection
from scraping import wait_for_metric
from small_events import assert_identical, graph, hits, payload, write_network

PROTOBUF_ECHO = b"\x0a\x04echo\x2a\x10\x0a\x04data\x12\x05UINT8\x1a\x01\x03\x3a\x03abc"


class Allocator:
    def __init__(self, path):
        self.path = path
        self.countdown = np.memmap(path, np.int64, "w+", shape=1)

    def each_failure(self):
        """Yields until the body of the loop makes too few allocations to reach the one that would fail."""
        for turn, allocation in enumerate(itertools.count(1)):
            self.countdown[0] = allocation
            yield
            unreached, self.countdown[0] = self.countdown[0], 0
            if unreached > 0:
                assert turn > 3
                return


@pytest.fixture
def allocator(tmp_path):
    return Allocator(tmp_path / "countdown")


@pytest.fixture
def start(start_daemon, allocator, small_models):
    env = {"FAILING_COUNTDOWN": str(allocator.path)}
    return lambda: start_daemon(models=small_models, env=env, program="trackd-short-of-memory")


@pytest.mark.parametrize(("model", "event"), [("echo", payload(9)), ("net", graph()), ("seeds", hits())])
def test_a_request_is_answered_or_sent_elsewhere(start, allocator, small_models, model, event):
    (small_models / "seeds").symlink_to(DEFAULT_MODELS / "seeds")
    daemon = start()
    answers = []
    for _ in allocator.each_failure():
        try:
            answers.append(daemon.infer(model, event).outputs)
        except Refused as refused:
            assert refused.status == 503, refused
        except ConnectionError:
            pass
    for outputs in answers:
        assert_identical(outputs, daemon.infer(model, event).outputs)
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_so_is_one_in_protobuf(start, allocator):
    daemon = start()
    for _ in allocator.each_failure():
        try:
            response = daemon.request(
                "/inference.GRPCInferenceService/ModelInfer", PROTOBUF_ECHO, {"Content-Type": "application/proto"}
            )
        except ConnectionError:
            continue
        assert response.status == 503 or (response.status, response.body[-3:]) == (200, b"abc"), response


@pytest.mark.parametrize("method", ["ModelInfer", "ModelStreamInfer"])
def test_so_is_one_over_http2(start, allocator, method):
    daemon, event = start(), payload(200_000)
    for _ in allocator.each_failure():
        with Http2Connection(daemon) as connection, contextlib.suppress(ConnectionError):
            answer = connection.call(frame(request_for("echo", event).SerializeToString()), method)
            is_refused = answer.reset == ErrorCodes.REFUSED_STREAM or answer.status[0] == 14
            assert is_refused or b"unavailable: " in answer.body or answer.body.endswith(event["data"].tobytes())
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_a_reload_leaves_a_whole_model_serving(start, allocator, small_models):
    daemon = start()
    versions = {}
    for bias in (0, 1):
        write_network(small_models / "net", bias)
        daemon.reload()
        outputs, parameters = daemon.infer("net", graph())
        versions[parameters["model_hash"]] = outputs
    serving = 1

    for _ in allocator.each_failure():
        write_network(small_models / "net", 1 - serving)
        daemon.reload()
        left, allocator.countdown[0] = allocator.countdown[0], 0
        outputs, parameters = daemon.infer("net", graph())
        assert_identical(outputs, versions[parameters["model_hash"]])
        serving = list(versions).index(parameters["model_hash"])
        allocator.countdown[0] = left
    assert_identical(daemon.infer("echo", payload(2)).outputs, payload(2))


def test_a_start_fails_with_a_message(start, allocator):
    """From the last allocation backwards. Those before these load the models, as a reload does."""
    allocator.countdown[0] = 0
    daemon = start()
    total = -int(allocator.countdown[0])
    daemon.stop()
    failed = 0
    for allocation in range(total, total - 30, -1):
        allocator.countdown[0] = allocation
        try:
            start().stop()
        except FailedToStart as failure:
            assert failure.status == 1 and re.search("memory|cannot start", failure.log), failure.log
            failed += 1
    assert failed > 20
