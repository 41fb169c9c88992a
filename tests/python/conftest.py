"""The package is used in place, with the libraries of the build that TRACKD_BUILD names."""

import contextlib
import re

import pytest

import trackd
from daemon_process import BUILD, BUILT_MODELS, Daemon
from mock_servers import silent, unreachable  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def plain_build():
    if re.search(r"^CFLAGS = .*-fsanitize", (BUILD / "Makefile").read_text(), re.MULTILINE):
        pytest.skip("Python cannot load a library that was built with a sanitizer")


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    """Starts daemons with some of the default models, which last for the session."""
    with contextlib.ExitStack() as running:

        def start(names, *arguments):
            folder = tmp_path_factory.mktemp("daemon")
            (folder / "models").mkdir()
            for name in names:
                (folder / "models" / name).symlink_to(BUILT_MODELS / name)
            words = ["--listen=127.0.0.1:0", f"--models={folder / 'models'}", "--device=cpu", "--threads=2"]
            daemon = Daemon([*words, *arguments], {}, folder / "log")
            running.callback(daemon.stop)
            return daemon

        yield start


@pytest.fixture(scope="session")
def server(start_server):
    return start_server(["echo", "ftf_tracks", "seeds"])


@pytest.fixture(params=["local", "remote"])
def open_model(request):
    """Opens a default model by its name, in this process and then on a daemon."""
    if request.param == "local":
        return lambda name: trackd.load(name, device="cpu", threads=2)
    return trackd.connect(request.getfixturevalue("server").address).model


@pytest.fixture(scope="session")
def finder():
    return trackd.load("ftf_tracks", device="cpu", threads=2)


@pytest.fixture
def event():
    return trackd.simulate(pileup=3)
