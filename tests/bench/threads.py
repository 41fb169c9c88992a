"""Times each default model on one compute thread and on two: under load, and for a lone event."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from default_events import NAMES, event_for, serve_only
from timing import add_device_option, running
from trackctl_process import trackctl

ROUNDS = 3


def load(daemon, model, tensors, clients, seconds):
    options = (f"--concurrency={clients}", f"--duration={seconds}", "--warmup=0.2", "--no-check", "--json=-")
    return json.loads(trackctl("load", model, tensors, f"--server={daemon.url}", *options).stdout)


def measure(daemon, model, tensors):
    """Events a second under load, and the inverse of a lone event's time in its batch."""
    lone = load(daemon, model, tensors, 1, 0.4)["compute_ms"]["p50"]
    return load(daemon, model, tensors, 6, max(0.7, lone / 100))["events_per_second"], 1 / lone


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    parser.add_argument("models", nargs="*", default=[name for name in NAMES if name != "echo" and "itk" not in name])
    options = parser.parse_args()
    print(f"\n{'threads':20}{'events/s: 1':>12}{'2':>10}{'':8}{'lone, ms: 1':>14}{'2':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        tensors = options.scratch / "event.safetensors"
        for model in options.models:
            save_file(event_for(model, 1, 2027, options.scratch), tensors)
            models = serve_only(model, options.scratch / f"only-{model}")
            with running(models, options, 1) as first, running(models, options, 2) as second:
                turns = [[measure(daemon, model, tensors) for daemon in (first, second)] for _ in range(ROUNDS)]
            one, two = np.max(turns, axis=0)
            rates, lone = f"{one[0]:12.1f}{two[0]:10.1f}", f"{1 / one[1]:14.2f}{1 / two[1]:10.2f}"
            print(f"{model:20}{rates}{two[0] / one[0]:7.2f}x{lone}{two[1] / one[1]:7.2f}x")


if __name__ == "__main__":
    main()
