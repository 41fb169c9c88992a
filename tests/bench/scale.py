"""`make scale`: each default model on its usual event and on larger ones. See docs/reference/scheduling.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from daemon_process import Daemon, Refused
from default_events import NAMES, event_for, serve_only, settings_of

SLACK = 1.5  # on proportional growth: a larger event falls out of the caches
# Combinations of three hits grow with the cube of their density, and edges between two with its square.
TIME_POWERS = {"seeds": 3, "ftf_tracks": 3, "pixel_tracks": 3, "gnn_tracks": 3, "vertices": 2}
MEMORY_POWERS = {"pixel_tracks": 2, "gnn_tracks": 2}


def measure(models, model, event, folder):
    """The daemon's CPU seconds for the event, and what it adds to the daemon's peak memory."""
    daemon = Daemon(["--listen=127.0.0.1:0", "--device=cpu", "--threads=1", f"--models={models}"], {}, folder / "log")
    try:
        resting, times = daemon.memory_mib(), []
        while len(times) < 5 and sum(times) < 5:
            began = daemon.cpu_seconds()
            daemon.infer(model, event)
            times.append(daemon.cpu_seconds() - began)
            if len(times) == 1:
                memory = daemon.memory_mib("VmHWM") - resting
        return min(times), memory
    finally:
        daemon.stop()


def check(model, factor, folder):
    models, kind = serve_only(model, folder / f"only-{model}"), settings_of(model)["kind"]
    events = [event_for(model, size, 0, folder) for size in (1, factor)]
    sizes = [sum(array.nbytes for array in event.values()) / 1e6 for event in events]
    try:
        (time_1, memory_1), (time_n, memory_n) = (measure(models, model, event, folder) for event in events)
    except Refused as refused:
        print(f"{model:20}{sizes[0]:7.1f}{sizes[1]:7.1f}  {refused}")
        return refused.status == 413 and factor > 2 and check(model, factor / 2, folder)  # it is past a stated limit
    growth = sizes[1] / sizes[0]
    within = time_n / time_1 <= SLACK * growth ** TIME_POWERS.get(
        kind, 1
    ) and memory_n / memory_1 <= SLACK * growth ** MEMORY_POWERS.get(kind, 1)
    print(
        f"{model:20}{sizes[0]:7.1f}{sizes[1]:7.1f}{1e3 * time_1:10.1f}{1e3 * time_n:10.1f}{time_n / time_1:7.1f}x"
        f"{memory_1:8.0f}{memory_n:8.0f}{memory_n / memory_1:7.1f}x{'' if within else '  grows too fast'}"
    )
    return within


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factor", type=float, default=10)
    parser.add_argument("models", nargs="*", default=NAMES)
    options = parser.parse_args()
    print(f"{'model':20}{'event, MB':>14}{'CPU time, ms':>20}{'':8}{'memory, MiB':>16}")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [check(model, options.factor, Path(folder)) for model in options.models]
    passed = all(verdicts)
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
