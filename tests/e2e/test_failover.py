"""No event is lost while one of three daemons is killed and another restarted."""

import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException

from daemon_process import BUILD, PATIENCE_S, wait_until
from grpc_calls import inputs_for, outputs_of
from scraping import Scrape
from small_events import assert_identical, payload
from trackctl_process import DETECTORS

# Both models' events are larger than the buffer from which HAProxy could retry by itself.
EVENTS = ["seeds,echo", f"--detector={DETECTORS / 'trackml.json'}", "--pileup=22", "--events=2", "--bytes=300000"]


def answered_by(daemon):
    scrape = Scrape(daemon)
    return sum(scrape("nv_inference_count", model=model) for model in ("seeds", "echo"))


def wait_for_more_events(load, *daemons):
    for daemon in daemons:
        target, deadline = answered_by(daemon) + 8, time.monotonic() + PATIENCE_S
        while answered_by(daemon) < target:
            assert load.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize("through", ["libtrackd", "haproxy"])
@pytest.mark.slow
def test_kill_one_and_restart_another(start_daemon, start_haproxy, through):
    killed, restarted, steady = daemons = [start_daemon(threads=1) for _ in range(3)]
    urls = start_haproxy(daemons).url if through == "haproxy" else ",".join(daemon.url for daemon in daemons)
    limits = [f"--duration={PATIENCE_S}", f"--timeout={PATIENCE_S}", "--count=100000", "--concurrency=12"]
    command = [BUILD / "trackctl", "load", *EVENTS, f"--server={urls}", *limits, "--json=-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as load:
        try:
            wait_for_more_events(load, *daemons)
            killed.process.send_signal(signal.SIGSTOP)  # so that it is sure to die with events in hand
            time.sleep(0.2)
            killed.kill()
            restarted.stop()
            wait_for_more_events(load, steady)
            wait_for_more_events(load, start_daemon(f"--listen={restarted.address}", threads=1))
            load.send_signal(signal.SIGINT)
            report = json.loads(load.communicate(timeout=PATIENCE_S)[0])
        finally:
            load.kill()
    assert (load.returncode, report["failed"], report["ok"]) == (0, 0, report["sent"])
    assert report["retried"] > 0


def test_kill_one_under_grpc_clients(start_daemon, start_haproxy, small_models):
    """The clients share a channel, and try each event three times at most. The doomed daemon holds its events."""
    others = [start_daemon(models=small_models, threads=1) for _ in range(2)]
    doomed = start_daemon(models=small_models, threads=1, config={"batch_delay_us": 60_000_000})
    over, failures = threading.Event(), []

    def send(client, event):
        for _ in range(3):
            try:
                return outputs_of(client.infer("echo", inputs_for(event), client_timeout=PATIENCE_S))
            except InferenceServerException as error:
                failures.append(error.status())
                time.sleep(0.1)
        pytest.fail(f"an event was lost, after {failures}")

    def keep_sending(client, event):
        while not over.is_set():
            assert_identical(send(client, event), event)

    def answered():
        return sum(Scrape(daemon)("nv_inference_count") for daemon in others)

    proxy = start_haproxy([doomed, *others])
    with triton.InferenceServerClient(proxy.grpc) as client, ThreadPoolExecutor(12) as pool:
        senders = [pool.submit(keep_sending, client, payload(300_000, seed)) for seed in range(12)]
        try:
            wait_until(lambda: Scrape(doomed)("nv_inference_pending_request_count") > 0 and answered() > 100)
            doomed.kill()
            target = answered() + 100
            wait_until(lambda: answered() > target or any(sender.done() for sender in senders))
        finally:
            over.set()
        for sender in senders:
            sender.result()
    assert set(failures) == {"StatusCode.UNAVAILABLE"}
