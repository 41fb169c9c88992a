"""Tokens and TLS, as libtrackd and trackctl use them."""

import os

import pytest

from test_library_calls import one, scenario
from test_security import keys  # noqa: F401
from trackctl_process import simulate, trackctl


@pytest.fixture(scope="module")
def secure(start_module_daemon, keys):  # noqa: F811
    (keys / "tokens").write_bytes(b"# the farm\r\n\r\nfirst\r\nsecond\r\n")
    files = {"token-file": "tokens", "tls-cert": "own.crt", "tls-key": "own.key"}
    daemon = start_module_daemon(*(f"--{option}={keys / name}" for option, name in files.items()))
    daemon.keys, daemon.env = keys, {"TEST_TOKEN": "second", "TEST_CA_FILE": str(keys / "own.crt")}
    return daemon


def test_a_fork_leaves_the_parent_s_sessions_whole(secure):
    scenario("forking", secure.url, env=secure.env)


def test_a_wrong_token_or_an_untrusted_server_fails_at_once(secure):
    assert one(secure.url, env=secure.env) == "0 attempts=1"
    assert one(secure.url, env=secure.env | {"TEST_TOKEN": "third"}).startswith("16 ")
    for url, env in [
        (secure.url, {"TEST_TOKEN": "first"}),
        (secure.url, secure.env | {"TEST_CA_FILE": str(secure.keys / "other.crt")}),
        (secure.url.replace("127.0.0.1", "localhost"), secure.env),
    ]:
        line = one(url, env=env)
        assert line.startswith("14 ")
        assert "certificate" in line


def test_every_command_takes_them(secure, tmp_path):
    (hits,) = simulate(tmp_path, "--pileup=1")
    server = [f"--server={secure.url}", f"--ca-file={secure.keys / 'own.crt'}", "--timeout=0"]
    for command in (["status"], ["run", "seeds", hits], ["load", "echo", "--count=3", "--bytes=3000000"]):
        trackctl(*command, *server, f"--token-file={secure.keys / 'tokens'}")
        trackctl(*command, *server, env=os.environ | {"TRACKD_TOKEN": "second"})
        refused = trackctl(*command, *server, status=1, env=os.environ | {"TRACKD_TOKEN": ""})
        assert "Bearer" in refused.stdout + refused.stderr


@pytest.mark.parametrize("content", [b"", b"# only this\n", b"a secret\n", b"secret\0\n"])
def test_a_bad_token_file_is_named_and_not_shown(mock, tmp_path, content):
    (tmp_path / "tokens").write_bytes(content)
    message = trackctl("status", f"--server={mock.url}", f"--token-file={tmp_path / 'tokens'}", status=1).stderr
    assert str(tmp_path / "tokens") in message
    assert "secret" not in message.replace(str(tmp_path), "")
    assert mock.requests == []
