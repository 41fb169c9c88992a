"""Times each default model on one compute thread and on two: under load, and for a lone event."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from default_events import NAMES, event_for, serve_only
from timing import ROUNDS, add_device_option, running
from trackctl_process import trackctl


def load(daemon, model, tensors, *options):
    return json.loads(
        trackctl("load", model, tensors, f"--server={daemon.url}", "--no-check", "--json=-", *options).stdout
    )


def busy_seconds(daemon):
    """Of the daemon, and of the clients that have ended."""
    return daemon.cpu_seconds() + os.times().children_user + os.times().children_system


def measure(daemon, model, tensors):
    """Events a second under load, the cores that this took, and a lone event's milliseconds in its batch."""
    lone = load(daemon, model, tensors, "--duration=0.4")["compute_ms"]["p50"]
    before = busy_seconds(daemon)
    loaded = load(daemon, model, tensors, "--concurrency=6", f"--count={round(max(1000 / lone, 24))}")
    return loaded["events_per_second"], (busy_seconds(daemon) - before) / loaded["seconds"], lone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    parser.add_argument("models", nargs="*", default=[name for name in NAMES if name != "echo" and "itk" not in name])
    options = parser.parse_args()
    print(f"\n{'threads':20}{'events/s: 1':>12}{'2':>10}{'':8}{'cores: 1':>10}{'2':>6}{'lone, ms: 1':>14}{'2':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        tensors = options.scratch / "event.safetensors"
        for model in options.models:
            save_file(event_for(model, 1, 2027, options.scratch), tensors)
            models = serve_only(model, options.scratch / f"only-{model}")
            with running(models, options.device, 1) as first, running(models, options.device, 2) as second:
                turns = [[measure(daemon, model, tensors) for daemon in (first, second)] for _ in range(ROUNDS)]
            rates, cores, lone = np.median(turns, axis=0).T
            row = f"{rates[0]:12.1f}{rates[1]:10.1f}{rates[1] / rates[0]:7.2f}x{cores[0]:10.2f}{cores[1]:6.2f}"
            print(f"{model:20}{row}{lone[0]:14.2f}{lone[1]:10.2f}{lone[0] / lone[1]:7.2f}x")


if __name__ == "__main__":
    main()
