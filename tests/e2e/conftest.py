"""Fixtures that run the real daemon on a free loopback port.

def test_example(start_daemon):
    daemon = start_daemon(models=folder, device="cpu", config={"max_batch_events": 4})
    outputs, parameters = daemon.infer("echo", {"data": array})  # or raises daemon_process.Refused
"""

import contextlib
import json
from pathlib import Path

import pytest

from daemon_process import BUILD, DEFAULT_MODELS, Daemon, FailedToStart
from emulated_gpus import EMULATOR, EmulatedGpus
from haproxy_process import HAProxy
from mock_servers import mock, silent, start_mock, unreachable  # noqa: F401
from small_events import write_small_models


@contextlib.contextmanager
def daemons(tmp_path_factory):
    with contextlib.ExitStack() as running:

        def start(
            *arguments,
            listen="127.0.0.1:0",
            models=DEFAULT_MODELS,
            device="cpu",
            threads=2,
            config=None,
            env=None,
            **process,
        ):
            """An option that is None is left off the command line. Raises FailedToStart."""
            folder = tmp_path_factory.mktemp("daemon")
            options = {"listen": listen, "models": models, "device": device, "threads": threads}
            if config is not None:
                options["config"] = folder / "config.json"
                options["config"].write_text(json.dumps(config))
            words = [f"--{name}={value}" for name, value in options.items() if value is not None]
            daemon = Daemon([*words, *arguments], env or {}, folder / "log", **process)
            running.callback(daemon.stop)
            return daemon

        yield start


@pytest.fixture
def start_daemon(tmp_path_factory):
    """Starts daemons that last for one test, and checks that each exits cleanly."""
    with daemons(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_daemon(tmp_path_factory):
    """The same, for daemons that last for one file of tests."""
    with daemons(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    """The default models, on the CPU."""
    return start_module_daemon()


@pytest.fixture
def serve(start_daemon, device):
    """Starts a daemon on the test's `device`, one of DEVICES, or skips the test."""

    def start(models):
        if device.startswith("cpu"):
            try:
                return start_daemon(models=models, device=device)
            except FailedToStart as failure:
                if device != "cpu:baseline" and "has no instruction set" in failure.log:
                    pytest.skip(f"this CPU cannot run {device}")
                raise
        module = BUILD / ".libs" / ("cuda.so" if device == "gpu" else "cuda_emulator.so")
        if not module.exists():
            pytest.skip(f"{module.name} was not built")
        if device == "gpu" and not Path("/dev/nvidiactl").exists():
            pytest.skip("there is no GPU")
        return start_daemon(models=models, device="cuda:0", env={"TRACKD_CUDA_MODULE": str(module)})

    return start


@pytest.fixture
def small_models(tmp_path):
    return write_small_models(tmp_path / "models")


@pytest.fixture
def gpus(tmp_path):
    if not EMULATOR.exists():
        pytest.skip(f"{EMULATOR.name} was not built")
    return EmulatedGpus(tmp_path / "faults")


@pytest.fixture
def start_on_gpus(start_daemon, gpus, small_models):
    """Starts a daemon with the small models on emulated GPUs. `settings` are the emulator's."""

    def start(count=1, device="cuda", config=None, **settings):
        return start_daemon(models=small_models, device=device, config=config, env=gpus.env(count, **settings))

    return start


@contextlib.contextmanager
def proxies(tmp_path_factory):
    with contextlib.ExitStack() as running:

        def start(servers, **settings):
            """Each server is a daemon, or its HOST:PORT. `settings` are variables of the environment."""
            addresses = [getattr(server, "address", server) for server in servers]
            proxy = HAProxy(addresses, tmp_path_factory.mktemp("haproxy") / "log", **settings)
            running.callback(proxy.stop)
            return proxy

        yield start


@pytest.fixture
def start_haproxy(tmp_path_factory):
    """Starts proxies that last for one test."""
    with proxies(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_haproxy(tmp_path_factory):
    with proxies(tmp_path_factory) as start:
        yield start
