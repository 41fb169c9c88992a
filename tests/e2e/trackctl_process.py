"""Runs trackctl, and reads the files that it writes."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S, SOURCE

DETECTORS = SOURCE / "deploy" / "detectors"
LOCAL = ("--local", "--device=cpu", "--threads=1", f"--models={DEFAULT_MODELS}")


def trackctl(*arguments, status=0, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [BUILD / "trackctl", *map(str, arguments)]
    done = subprocess.run(command, text=True, timeout=PATIENCE_S, check=False, **(streams | options))
    assert done.returncode == status, done.stderr
    assert "Sanitizer" not in (done.stderr or "")
    assert "runtime error" not in (done.stderr or "")
    return done


def odd_pixels():
    """The Open Data Detector without its strips, which is quicker to measure and plan for."""
    detector = json.loads((DETECTORS / "odd.json").read_text())
    return detector | {"volumes": [volume for volume in detector["volumes"] if volume.get("sensor") != "strip"]}


def simulate(folder, *arguments, detector="trackml"):
    """The hits files."""
    trackctl("simulate", "--detector", DETECTORS / f"{detector}.json", "-o", folder, *arguments)
    return sorted(folder.glob("*-hits.csv*"))


def evaluate(kind, *arguments):
    return json.loads(trackctl("eval", kind, *arguments).stdout)


def served_score(daemon, model, kind, hits, folder, *arguments):
    """Leaves the result in the folder, as KIND.csv."""
    result = folder / f"{kind}.csv"
    trackctl("run", model, hits, "--server", daemon.url, "-o", result)
    return evaluate(kind, hits, result, *arguments)


def beside(hits, kind):
    return hits.with_name(hits.name.replace("-hits", f"-{kind}"))


def read_csv(path):
    """A structured array."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        names = file.readline().strip().split(",")
        types = [(name, "u8" if name.endswith("_id") else "U99" if name == "event" else "f8") for name in names]
        return np.loadtxt(file, types, delimiter=",", quotechar='"', ndmin=1)


def data_folder(name):
    if "TRACKD_DATA" not in os.environ:
        pytest.skip("TRACKD_DATA is not set")
    folder = Path(os.environ["TRACKD_DATA"]) / name
    if not folder.exists():
        pytest.skip(f"TRACKD_DATA has no {name}")
    return folder
