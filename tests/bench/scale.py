"""`make scale`: each default model on its usual event and on larger ones. See docs/reference/building.md."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from daemon_process import Daemon, Refused
from default_events import NAMES, event_for, serve_only

SLACK = 1.5  # on the measured growth, which depends on the machine's caches


class Growth(NamedTuple):
    factor: float  # of the larger event's size or pile-up
    time: float
    memory: float


MEASURED = {
    "all_tracks": Growth(2, 2.5, 1.9),  # at three times, the event is past its max_work
    "belle2_trigger": Growth(10, 28, 4.0),
    "clue_clusters": Growth(10, 18.6, 8.4),
    "displaced_tracks": Growth(2, 2.6, 1.9),
    "echo": Growth(10, 14, 9.8),
    "edge_scores": Growth(10, 10.2, 8.5),
    "ftf_tracks": Growth(10, 21, 7.3),
    "ftf_tracks_itk": Growth(10, 77, 8.7),
    "gnn_tracks": Growth(10, 16, 6.7),
    "gnn_tracks_pruned": Growth(10, 18, 7),
    "pixel_hits_cms": Growth(10, 9.2, 8.3),
    "pixel_tracks": Growth(10, 35, 16.9),
    "pixel_tracks_cms": Growth(10, 70, 21),
    "seeds": Growth(10, 28, 7.3),
    "seeds_atlas": Growth(2.5, 10.2, 2.6),  # likewise at five times, with ATLAS's wide cuts
    "seeds_itk": Growth(10, 107, 7.9),
    "topo_clusters": Growth(1, 1, 1),  # its events have one size
    "vertices": Growth(10, 12.3, 4.1),
}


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


def check(model, measured, folder):
    models = serve_only(model, folder / f"only-{model}")
    events = [event_for(model, size, 0, folder) for size in (1, measured.factor)]
    sizes = [sum(array.nbytes for array in event.values()) / 1e6 for event in events]
    try:
        (time_1, memory_1), (time_n, memory_n) = (measure(models, model, event, folder) for event in events)
    except Refused as refused:
        print(f"{model:20}{sizes[0]:7.1f}{sizes[1]:7.1f}  {refused}")
        return False
    within = time_n / time_1 <= SLACK * measured.time and memory_n / memory_1 <= SLACK * measured.memory
    print(
        f"{model:20}{sizes[0]:7.1f}{sizes[1]:7.1f}{1e3 * time_1:10.1f}{1e3 * time_n:10.1f}{time_n / time_1:7.1f}x"
        f"{memory_1:8.0f}{memory_n:8.0f}{memory_n / memory_1:7.1f}x{'' if within else '  grows too fast'}"
    )
    return within


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=NAMES)
    options = parser.parse_args()
    print(f"{'model':20}{'event, MB':>14}{'CPU time, ms':>20}{'':8}{'memory, MiB':>16}")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [check(model, MEASURED[model], Path(folder)) for model in options.models]
    passed = all(verdicts)
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
