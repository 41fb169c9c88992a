"""The package installs into a fresh virtual environment, and works there without the checkout."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest

import trackd
from daemon_process import BUILD, SOURCE

pytestmark = pytest.mark.slow

ENV = {name: value for name, value in os.environ.items() if not name.startswith(("TRACKD_", "PYTHON", "MAKE"))}
USE = """
import json, sys, trackd
event = trackd.simulate(pileup=5)
models = trackd.load("ftf_tracks", "cpu"), trackd.connect(sys.argv[1]).model("ftf_tracks")
kinds = {folder.name: trackd.load(folder.name, "cpu").kind for folder in (trackd.data_folder() / "models").iterdir()}
trackd.simulate_calorimeter(pileup=0)
tracks = [model.run(event)["track_hits"].tolist() for model in models]
print(json.dumps({"tracks": tracks, "models": sorted(kinds), "mapped": open("/proc/self/maps").read()}))
"""


def run(*command, cwd, **env):
    done = subprocess.run([*map(str, command)], cwd=cwd, env=ENV | env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_use(requirement, folder, server, finder, **env):
    """Returns the process's map of its memory."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "--no-compile", requirement, cwd=folder, **env)
    seen = json.loads(run("venv/bin/python", "-c", USE, server.address, cwd=folder))
    assert seen["tracks"] == [finder.run(trackd.simulate(pileup=5))["track_hits"].tolist()] * 2
    assert seen["models"] == sorted(model.name for model in (BUILD / "defaults" / "models").iterdir())
    assert trackd.__version__ in run("venv/bin/trackd-model", "--version", cwd=folder)
    return seen["mapped"]


def test_the_wheel_brings_its_libraries_and_their_licences(tmp_path, server, finder):
    wheel = run("make", "-s", "wheel", cwd=BUILD).splitlines()[-1]
    assert "py3-none-manylinux" in wheel
    mapped = install_and_use(wheel, tmp_path, server, finder)
    for library in "trackd", "curl", "jansson", "deflate", "csv":
        (folder,) = set(re.findall(rf"(/\S+)/lib{library}\b\S*\.so", mapped))
        assert folder.startswith(str(tmp_path))
    names = zipfile.ZipFile(wheel).namelist()
    assert "trackd/py.typed" in names
    assert any(re.search(r"licences/libcurl.*\.txt", name) for name in names)


def test_pip_builds_the_source_distribution(tmp_path, server, finder):
    """It holds what a clone does, so this is also how pip builds from a git URL."""
    run(sys.executable, "-m", "hatchling", "build", "--target=sdist", f"--directory={tmp_path}", cwd=SOURCE)
    (archive,) = tmp_path.glob("trackd-*.tar.gz")
    install_and_use(archive, tmp_path, server, finder, TRACKD_CONFIGURE="--without-cuda", CFLAGS="-O0")


def test_a_missing_library_is_named_with_its_remedy(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "--target=sdist", f"--directory={tmp_path}", cwd=SOURCE)
    run("tar", "-xf", *tmp_path.glob("trackd-*.tar.gz"), "--strip-components=1", cwd=tmp_path)
    with pytest.raises(AssertionError, match=r"(?s)jansson.*apt-get install"):
        run(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path))
