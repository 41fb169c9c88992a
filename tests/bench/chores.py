"""Times what users wait for besides answers: starting the daemon, loading models, importing and simulating."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from daemon_process import BUILD, BUILT_MODELS
from default_events import NAMES, serve_only
from timing import add_device_option, running
from trackctl_process import DETECTORS

ROUNDS = 3


def start(models, options):
    began = time.perf_counter()
    with running(models, options) as daemon:
        while daemon.request("/v2/health/ready").status != 200:
            time.sleep(0.001)
        return time.perf_counter() - began, daemon.memory_mib("VmHWM")


def command(*words):
    """Through GNU time, since a child of Python would report Python's memory as its own peak."""
    began = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f%M", *map(os.fspath, words)], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def report(name, measure, *arguments):
    seconds, memory = min(measure(*arguments) for _ in range(ROUNDS))
    print(f"{name:44}{1e3 * seconds:10.0f}{memory:8.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    options = parser.parse_args()
    print(f"\n{'':44}{'ms':>10}{'MiB':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        report("start, with every default model", start, BUILT_MODELS, options)
        for model in NAMES:
            report(f"start, with {model}", start, serve_only(model, options.scratch / model), options)
        for detector in sorted(DETECTORS.glob("*.json")):
            words = ("simulate", "--detector", detector, "--force", "-o", options.scratch / "events")
            report(f"simulate and write an event of {detector.stem}", command, BUILD / "trackctl", *words)
        for checkpoint in sorted(options.data.glob("acorn/atlas-d128/*.ckpt")) if options.data else []:
            words = ("-m", "trackd.training", "import", checkpoint, options.scratch / "imported", "--force")
            report("import a checkpoint of D=128", command, sys.executable, *words)


if __name__ == "__main__":
    main()
