"""Limits on the size of a request."""

import json

import pytest

from daemon_process import Refused, encode_binary
from small_events import assert_identical, payload

ECHO = "/v2/models/echo/infer"
MIB = 1 << 20


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    return start_module_daemon(config={"max_request_mib": 2, "max_json_mib": 1})


def test_the_limit_is_exact(daemon):
    body, _ = encode_binary(payload(2_000_000), outputs=[], parameters={"binary_data_output": True})
    room = 2 * MIB - (len(body) - 2_000_000)
    assert_identical(daemon.infer("echo", payload(room)).outputs, payload(room))
    with pytest.raises(Refused, match=r"413 resource_exhausted: .* 2 MiB \(max_request_mib\)"):
        daemon.infer("echo", payload(room + 1))


@pytest.mark.parametrize("chunked", [False, True])
def test_the_refusal_reaches_a_client_that_sends_everything_first(daemon, chunked):
    body = (bytes(MIB) for _ in range(20)) if chunked else bytes(20 * MIB)
    assert daemon.request(ECHO, body).status == 413


@pytest.mark.parametrize(
    "headers", [{"Content-Length": str(10**12)}, {"Content-Length": str(3 * MIB), "Expect": "100-continue"}]
)
def test_a_declared_size_is_refused_with_no_body_sent(daemon, headers):
    assert daemon.request(ECHO, b"", headers).status == 413


@pytest.mark.parametrize("body", [" " * MIB + "{}", json.dumps([[]] * (MIB // 5))], ids=["long", "costly"])
def test_json_has_its_own_limit(daemon, body):
    refused = Refused(daemon.request(ECHO, body))
    assert refused.status == 413
    assert "max_json_mib" in refused.message
