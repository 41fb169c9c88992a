"""deploy/haproxy.cfg in front of daemons."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import tritonclient.grpc as triton

from daemon_process import PATIENCE_S, SOURCE
from grpc_calls import inputs_for, outputs_of, start_stream
from haproxy_process import PROGRAM
from small_events import assert_identical, payload

CONFIG = SOURCE / "deploy" / "haproxy.cfg"


def test_events_outlive_a_daemon_and_a_reload(start_daemon, start_haproxy):
    daemons = [start_daemon() for _ in range(3)]
    proxy = start_haproxy(daemons)
    daemons[0].stop()
    proxy.reload()
    for size in (0, 100, 1_000_000) * 2:
        assert_identical(proxy.infer("echo", payload(size)).outputs, payload(size))


def test_a_stream_passes_through(daemon, start_haproxy):
    with triton.InferenceServerClient(start_haproxy([daemon]).grpc) as client:
        wait = start_stream(client)
        for size in (0, 100, 2_000_000):
            client.async_stream_infer("echo", inputs_for(payload(size)))
            assert_identical(outputs_of(wait()), payload(size))


@pytest.mark.parametrize(("size", "count"), [(300_000, 200), (5_600_000, 24)])
def test_many_large_calls_share_a_channel(daemon, start_haproxy, size, count):
    """They lose their trailers, or deadlock, if HAProxy puts them on one connection to the daemon."""
    event = payload(size)
    with triton.InferenceServerClient(start_haproxy([daemon]).grpc) as client, ThreadPoolExecutor(24) as pool:
        inputs = inputs_for(event)
        for result in pool.map(lambda _: client.infer("echo", inputs, client_timeout=PATIENCE_S), range(count)):
            assert_identical(outputs_of(result), event)


@pytest.mark.parametrize("servers", [0, 8])
def test_the_file_gives_no_warning(servers):
    env = {f"TRACKD_SERVER{number}": f"127.0.0.1:{number}" for number in range(1, servers + 1)}
    done = subprocess.run([PROGRAM, "-c", "-dW", "-f", CONFIG], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_variable_has_a_default():
    """Only HAProxy 3.2 and later complain of one that has none."""
    text = CONFIG.read_text()
    assert set(re.findall(r"\$\{?(\w+)", text)) == set(re.findall(r"presetenv (\w+)", text)) != set()


def test_only_the_listed_clients_get_in(daemon, start_haproxy):
    assert start_haproxy([daemon], TRACKD_CLIENTS="192.0.2.0/24 127.0.0.1").request("/v2").status == 200
    proxy = start_haproxy([daemon], TRACKD_CLIENTS="192.0.2.0/24")
    for address in (proxy.http, proxy.grpc):
        proxy.address = address
        with pytest.raises(ConnectionError):
            proxy.request("/v2")
