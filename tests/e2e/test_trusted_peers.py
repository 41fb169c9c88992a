"""The ways in for clients that send no token. Loopback has many addresses, which stand for several hosts."""

import http.client

import pytest
import tritonclient.grpc as triton

from daemon_process import PATIENCE_S, FailedToStart
from grpc_calls import inputs_for, outputs_of, refusal, start_stream
from small_events import assert_identical, payload

TOKEN = {"authorization": "Bearer word"}


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "tokens").write_text("word")
    return f"--token-file={tmp_path / 'tokens'}"


def status_from(source, daemon, path="/v2", headers=None):
    daemon.connect = lambda: http.client.HTTPConnection(daemon.address, timeout=PATIENCE_S, source_address=(source, 0))
    return daemon.request(path, headers=headers).status


@pytest.mark.parametrize("has_tokens", [False, True])
def test_only_trusted_peers_need_no_token(start_daemon, token_file, has_tokens):
    daemon = start_daemon("--trusted-peers=127.0.1.0/24,::1", "--trusted-peers=127.0.0.7", *[token_file] * has_tokens)
    for source, status in {"127.0.1.0": 200, "127.0.1.255": 200, "127.0.0.7": 200, "127.0.2.0": 401}.items():
        assert status_from(source, daemon) == status_from(source, daemon, "/metrics") == status, source
    assert status_from("127.0.0.1", daemon, headers={"X-Forwarded-For": "127.0.0.7"}) == 401
    assert status_from("127.0.0.1", daemon, headers=TOKEN) == (200 if has_tokens else 401)
    assert status_from("127.0.0.1", daemon, "/v2/health/ready") == 200
    with triton.InferenceServerClient(daemon.address) as client:
        assert refusal(client.get_model_repository_index)[0] == "UNAUTHENTICATED"
        assert start_stream(client)().status() == "StatusCode.UNAUTHENTICATED"


def test_a_trusted_peer_over_grpc(start_daemon, token_file):
    daemon = start_daemon(token_file, config={"trusted_peers": ["127.0.0.1"]})
    with triton.InferenceServerClient(daemon.address) as client:
        assert client.is_model_ready("echo")
        assert_identical(outputs_of(client.infer("echo", inputs_for(payload(9)))), payload(9))


def test_an_empty_list_opens_nothing(start_daemon, token_file):
    assert start_daemon(token_file, "--trusted-peers=").request("/v2").status == 401
    with pytest.raises(FailedToStart, match="give --token-file or --trusted-peers"):
        start_daemon("--check", "--trusted-peers=,", "--listen=0.0.0.0:0")


def test_public_metrics_open_nothing_else(start_daemon, token_file):
    daemon = start_daemon(token_file, "--public-metrics")
    assert [daemon.request(path).status for path in ("/metrics", "/v2", "/v2/models/stats")] == [200, 401, 401]


def test_a_token_that_is_withdrawn_ends_its_stream(start_daemon, token_file, tmp_path):
    daemon = start_daemon(token_file)
    with triton.InferenceServerClient(daemon.address) as client:
        wait = start_stream(client, headers=TOKEN)
        client.async_stream_infer("echo", inputs_for(payload(9)))
        assert_identical(outputs_of(wait()), payload(9))
        (tmp_path / "tokens").write_text("other")
        daemon.reload()
        client.async_stream_infer("echo", inputs_for(payload(9)))
        assert wait().status() == "StatusCode.UNAUTHENTICATED"
