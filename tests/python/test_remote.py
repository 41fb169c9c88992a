"""What only a model on a server does."""

import os
import signal
import socket
import subprocess
import sys

import pytest

import trackd
from certificates import write_certificate
from daemon_process import BUILD, PATIENCE_S, SOURCE

DATA = {"data": b"abc"}


def test_a_client_lists_models_and_a_result_says_how_it_was_served(server):
    client = trackd.connect(server.url)
    assert client.is_ready()
    assert sorted(client.model_names()) == ["echo", "ftf_tracks", "seeds"]
    result = client.model("echo", priority=1).run(DATA)
    assert (result.server, result.timing["attempts"], result.timing["batch_size"]) == (server.url, 1, 1)


def test_an_unreachable_server_is_passed_over(server, unreachable):
    assert trackd.connect([unreachable, server.address]).model("echo").run(DATA).server == server.url
    assert not trackd.connect(unreachable).is_ready()
    with pytest.raises(ConnectionError) as caught:
        trackd.connect(unreachable).model("echo")
    assert caught.value.status == trackd.Status.UNAVAILABLE


def test_a_timeout_ends_a_call(server, silent):
    with pytest.raises(trackd.DeadlineExceeded):
        trackd.connect(silent, timeout=0.05).model("echo")
    model = trackd.connect(server.url).model("echo", timeout=0.05)
    with server.suspended(), pytest.raises(TimeoutError):
        model.run(DATA)


def test_an_event_leaves_a_server_that_does_not_answer(server, start_server):
    other = start_server(["echo"])
    model = trackd.connect([other.url, server.url], attempt_timeout=1, retry_for=0).model("echo")
    with other.suspended():
        assert {result.server for result in model.run_batch([DATA] * 4)} == {server.url}


def test_only_the_model_with_the_given_hash_answers(server):
    client, own = trackd.connect(server.url), trackd.load("echo", "cpu").model_hash
    assert client.model("echo", model_hash=own).run(DATA).model_hash == own
    with pytest.raises(trackd.FailedPrecondition):
        client.model("echo", model_hash="0" * len(own)).run(DATA)


def test_tokens_and_certificates(start_server, tmp_path, monkeypatch):
    write_certificate(tmp_path, "own")
    (tmp_path / "tokens").write_text("secret\n")
    files = {"token-file": "tokens", "tls-cert": "own.crt", "tls-key": "own.key"}
    url = start_server(["echo"], *(f"--{option}={tmp_path / name}" for option, name in files.items())).url
    client = trackd.connect(url, token="secret", ca_file=tmp_path / "own.crt")
    assert client.model("echo").run(DATA)["data"].tobytes() == b"abc"
    assert "secret" not in repr(client)
    with pytest.raises(trackd.Unauthenticated):
        trackd.connect(url, token="wrong", ca_file=tmp_path / "own.crt").model("echo")
    with pytest.raises(trackd.Error, match="certificate"):
        trackd.connect(url, token="secret").model("echo")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.crt"))
    assert trackd.connect(url, token="secret").model_names() == ["echo"]


@pytest.mark.parametrize(
    "setting", [{"timeout": 0}, {"timeout": 1e10}, {"retry_for": -1}, {"attempt_timeout": float("nan")}]
)
def test_a_wrong_time_is_named(server, setting):
    with pytest.raises(trackd.InvalidArgument, match=next(iter(setting))):
        trackd.connect(server.url, **setting)


def test_ctrl_c_ends_a_call_that_has_no_timeout():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_S)
        code = f"""
import signal, trackd
signal.signal(signal.SIGINT, signal.default_int_handler)
trackd.connect("127.0.0.1:{listener.getsockname()[1]}").model("echo")
"""
        env = {**os.environ, "PYTHONPATH": str(SOURCE / "python"), "TRACKD_BUILD": str(BUILD)}
        child = subprocess.Popen([sys.executable, "-c", code], env=env, stderr=subprocess.PIPE, text=True)
        with listener.accept()[0]:
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE_S)[1].endswith("KeyboardInterrupt\n")
