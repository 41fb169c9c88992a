"""Tokens, TLS, and --check."""

import contextlib
import http.client
import json
import re
import shutil
import socket
import ssl
import subprocess

import pytest
import tritonclient.grpc as triton

from certificates import write_certificate
from daemon_process import BUILD, DEFAULT_MODELS, FailedToStart, Refused
from grpc_calls import SERVICE, frame, inputs_for, outputs_of, refusal
from http2_connection import Http2Connection
from scraping import Scrape
from small_events import assert_identical, payload

FIRST, SECOND = "first-token-0123456789", "s" * 512
PROTO = {"Content-Type": "application/proto"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(start_module_daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "tokens"
    path.write_bytes(f"\ufeff{FIRST}\r\n\n# the test farm\n  {SECOND}\t".encode())
    return start_module_daemon(f"--token-file={path}")


@pytest.mark.parametrize("authorization", [f"Bearer {FIRST}", f"bearer  {SECOND}"], ids=["first", "second"])
def test_each_token_is_accepted(guarded, authorization):
    assert guarded.infer("echo", payload(3), headers={"Authorization": authorization}).outputs


@pytest.mark.parametrize(
    "authorization",
    ["", "Bearer", "Bearer ", FIRST, f"Basic {FIRST}", "Bearer # the test farm"]
    + [f"Bearer {token}" for token in (FIRST[:-1], FIRST + "9", FIRST.upper(), SECOND + "s", SECOND[1:] + "t")],
    ids=lambda text: text[:32],
)
def test_anything_else_is_refused(guarded, authorization):
    with pytest.raises(Refused, match="401 unauthenticated"):
        guarded.infer("echo", payload(3), headers={"Authorization": authorization})


def test_only_health_needs_no_token(guarded):
    for path in ("/v2/health/live", "/v2/health/ready"):
        assert guarded.request(path).status == 200
    for path in (SERVICE + "ServerLive", SERVICE + "ServerReady", "/grpc.health.v1.Health/Check"):
        assert guarded.request(path, b"", PROTO).status == 200
    models = [f"/v2/models/{rest}" for rest in ("echo", "echo/ready", "echo/config", "stats", "absent")]
    for path in ("/v2", "/metrics", "/v2/repository/index", *models):
        response = guarded.request(path)
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path
    for method in ("ServerMetadata", "RepositoryIndex", "ModelConfig", "ModelStatistics", "ModelInfer"):
        assert guarded.request(SERVICE + method, b"", PROTO).status == 401
    assert Scrape(guarded, bearer(FIRST))("trackd_requests", status="unauthenticated") > 0
    assert FIRST[:10] not in guarded.log


def test_sighup_rotates_tokens_and_a_broken_file_keeps_them(start_daemon, tmp_path):
    (tmp_path / "tokens").write_text(FIRST)
    (tmp_path / "trackd.json").write_text('{"format": 1, "token_file": "tokens"}')
    daemon = start_daemon(f"--config={tmp_path / 'trackd.json'}")
    for failed, (text, outcome) in enumerate([(SECOND, "read the token file again"), ("", "old tokens: .*no token")]):
        (tmp_path / "tokens").write_text(text)
        assert ("failed" in daemon.reload()) == failed
        daemon.wait_for_log(outcome)
        assert [daemon.request("/v2", headers=bearer(token)).status for token in (FIRST, SECOND)] == [401, 200]
        reloads = [Scrape(daemon, bearer(SECOND))("trackd_reloads_total", result=each) for each in ("ok", "failed")]
        assert reloads == [1, failed]


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (None, "No such file"),
        (b"# none\n\n", "no token"),
        (b"good\nmy secret", "line 2: a token is"),
        ("secret".encode("utf-16"), "line 1: a token is"),
        (b"secret" * 100, "line 1: a token is up to 512"),
    ],
    ids=["absent", "empty", "space", "utf-16", "long"],
)
def test_a_bad_token_file_stops_the_start(start_daemon, tmp_path, content, pattern):
    if content:
        (tmp_path / "tokens").write_bytes(content)
    with pytest.raises(FailedToStart, match=pattern) as failure:
        start_daemon(f"--token-file={tmp_path / 'tokens'}")
    assert "secret" not in failure.value.log


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    write_certificate(folder, "own")
    write_certificate(folder, "other")
    write_certificate(folder, "expired", end="20210203040506Z")
    write_certificate(folder, "early", start="20980101000000Z")
    return folder


def test_tls(start_daemon, keys):
    daemon = start_daemon(f"--tls-cert={keys / 'own.crt'}", f"--tls-key={keys / 'own.key'}")
    assert daemon.url.startswith("https://")
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        daemon.request("/v2")
    context = ssl.create_default_context(cafile=keys / "own.crt")
    daemon.connect = lambda: http.client.HTTPSConnection(daemon.address, context=context)
    for size in (1, 3_000_000):
        assert_identical(daemon.infer("echo", payload(size)).outputs, payload(size))

    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with pytest.deprecated_call():
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises((ssl.SSLError, ConnectionError)):
        daemon.request("/v2")


@pytest.mark.threads
def test_grpc_over_tls(start_daemon, keys):
    daemon = start_daemon(f"--tls-cert={keys / 'own.crt'}", f"--tls-key={keys / 'own.key'}")
    with triton.InferenceServerClient(daemon.address, ssl=True, root_certificates=keys / "own.crt") as client:
        for size in (1, 3_000_000):
            assert_identical(outputs_of(client.infer("echo", inputs_for(payload(size)))), payload(size))
    with triton.InferenceServerClient(daemon.address) as client:
        assert refusal(client.is_server_live)[0] == "UNAVAILABLE"

    context = ssl.create_default_context(cafile=keys / "own.crt")
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with Http2Connection(daemon, tls=context) as connection:
        assert connection.socket.selected_alpn_protocol() == "h2"
        assert connection.call(frame(b""), "ServerLive").messages == [b"\x08\x01"]
    context.set_alpn_protocols(["http/1.1"])
    daemon.connect = lambda: http.client.HTTPSConnection(daemon.address, context=context)
    assert daemon.request("/v2").status == 200


def test_sighup_renews_the_certificate_and_an_unusable_one_fails_the_reload(start_daemon, keys, tmp_path):
    def install(certificate, key):
        shutil.copy(keys / f"{certificate}.crt", tmp_path / "host.crt")
        shutil.copy(keys / f"{key}.key", tmp_path / "host.key")

    def connect(name):
        context = ssl.create_default_context(cafile=keys / f"{name}.crt")
        connection = http.client.HTTPSConnection(daemon.address, context=context)
        connection.connect()
        return contextlib.closing(connection)

    install("own", "own")
    daemon = start_daemon(f"--tls-cert={tmp_path / 'host.crt'}", f"--tls-key={tmp_path / 'host.key'}")
    with connect("own") as earlier:
        for certificate, key in [("other", "other"), ("own", "other"), ("expired", "expired"), ("early", "early")]:
            install(certificate, key)
            assert bool(re.search("failed: .*keeping the old certificate", daemon.reload())) == (certificate != "other")
            with connect("other") as fresh:
                for connection in (earlier, fresh):
                    connection.request("GET", "/v2/health/live")
                    response = connection.getresponse()
                    response.read()
                    assert response.status == 200
            with Http2Connection(daemon, tls=ssl.create_default_context(cafile=keys / "other.crt")) as fresh:
                fresh.settle()


def check(*arguments):
    command = [BUILD / "trackd", "--check", "--device=cpu", "--threads=1", f"--models={DEFAULT_MODELS}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_check_opens_no_socket(keys, tmp_path):
    (tmp_path / "tokens").write_text(FIRST)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = {"format": 1, "listen": f"127.0.0.1:{taken.getsockname()[1]}", "token_file": "tokens"}
        settings |= {"tls_cert": str(keys / "own.crt"), "tls_key": str(keys / "own.key")}
        (tmp_path / "trackd.json").write_text(json.dumps(settings))
        result = check(f"--config={tmp_path / 'trackd.json'}")
    assert (result.returncode, "are valid" in result.stderr, "listening" in result.stderr) == (0, True, False)
    assert check("--listen=0.0.0.0:0", f"--token-file={tmp_path / 'tokens'}").returncode == 0


def test_check_finds_what_would_stop_the_start(keys, tmp_path):
    shutil.copytree(DEFAULT_MODELS / "seeds", tmp_path / "seeds")
    (tmp_path / "next.json").write_text('{"format": 2}')
    cert = f"--tls-cert={keys / 'own.crt'}"
    for arguments, status, words in [
        ([f"--tls-cert={keys / 'expired.crt'}", f"--tls-key={keys / 'expired.key'}"], 1, "expired at 2021-02-03 04:05"),
        ([f"--tls-cert={keys / 'early.crt'}", f"--tls-key={keys / 'early.key'}"], 1, "is not valid until 2098-01-01"),
        ([f"--models={tmp_path}"], 1, "trackml.json: No such file"),
        ([f"--config={tmp_path / 'next.json'}"], 2, "'format' must be 1"),
        (["--log-format=xml"], 2, "'log_format' is 'xml'"),
        ([cert], 2, "needs both"),
        ([cert, f"--tls-key={keys / 'other.key'}"], 1, "are not a PEM certificate and its"),
        ([cert, f"--tls-key={keys / 'own.crt'}"], 1, "are not a PEM certificate and its"),
        (["--listen=0.0.0.0:0", cert, f"--tls-key={keys / 'own.key'}"], 1, "give --token-file"),
    ]:
        result = check(*arguments)
        assert (result.returncode, words in result.stderr) == (status, True), result.stderr
