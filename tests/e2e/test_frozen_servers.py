"""Clients tell a server that SIGSTOP has frozen from one that is slow."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon_process import PATIENCE_S, wait_until
from mock_servers import echoed
from test_library_calls import one
from trackctl_process import trackctl


@pytest.mark.slow
def test_frozen_servers_are_passed_over(start_daemon, daemon):
    """With no timeout, so nothing else would end these calls. The two clients wait side by side."""
    frozen = start_daemon()
    urls = f"{frozen.url},{daemon.url}"
    with frozen.suspended(), ThreadPoolExecutor() as pool:
        called = pool.submit(one, urls, timeout_ms=0)
        load = trackctl("load", "echo", "--bytes=300000", "--count=20", "--timeout=0", f"--server={urls}", "--json=-")
        assert called.result(PATIENCE_S) == "0 attempts=2"
    assert json.loads(load.stdout)["ok"] == 20


def test_a_slow_server_keeps_its_event(start_mock):
    released = threading.Event()
    slow, spare = start_mock(lambda event: released.wait(PATIENCE_S) and echoed(event)), start_mock(echoed)
    with ThreadPoolExecutor() as pool:
        called = pool.submit(one, f"{slow.url},{spare.url}")
        wait_until(lambda: slow.health_checks >= 2 or called.done())
        released.set()
        assert called.result() == "0 attempts=1"
    assert not spare.requests


@pytest.mark.slow
def test_an_event_with_nowhere_else_to_go_waits_for_a_thaw(start_daemon, start_mock):
    frozen, dead = start_daemon(), start_mock()
    with ThreadPoolExecutor() as pool:
        with frozen.suspended():
            called = pool.submit(one, f"{frozen.url},{dead.url}", timeout_ms=0)
            wait_until(lambda: dead.requests)
        assert called.result(PATIENCE_S).startswith("0 attempts=")
