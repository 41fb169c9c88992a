"""`make bench-baseline`: this build's finders against another build's, each with its own models, taking turns."""

import argparse
import contextlib
import tempfile
from pathlib import Path

from cells import NO_DATA, figure, refusal, shares
from daemon_process import BUILD, Refused
from finders import CROWDED_PILEUP, SLOW_ROUNDS, simulated
from page import markdown
from scoring import hit_inputs, score_of
from timing import (
    ROUNDS,
    add_data_option,
    cpu_devices,
    daemon_timers,
    optional_path,
    real_events,
    running,
    take_turns,
)

HEADING = ("event", "model", "device", "ratio", "ms", "efficiency", "fakes", "peak MiB")
MODELS = ("seeds", "ftf_tracks", "gnn_tracks")


def compare(builds, model, device, hits, rounds):
    with contextlib.ExitStack() as stack:
        daemons = {
            side: stack.enter_context(running(build / "defaults" / "models", device, build=build))
            for side, build in builds.items()
        }
        try:
            ms = take_turns(daemon_timers(daemons, model, hit_inputs(hits)), rounds)
        except Refused as refused:
            return [refusal(refused)]
        sides = []
        for side, daemon in daemons.items():
            peak = daemon.memory_mib("VmHWM")
            sides.append([figure(ms[side]), *shares(score_of(daemon, model, hits, build=builds[side])), figure(peak)])
    return f"{ms['baseline'] / ms['this']:.2f}", *map(" / ".join, zip(*sides))


def rows(builds, data, scratch):
    if not data:
        yield "TrackML", NO_DATA
    for model in MODELS:
        for event, hits in real_events(data).items():
            for device in cpu_devices():
                yield event, model, device, *compare(builds, model, device, hits, 2 * ROUNDS)
    hits = simulated(scratch, CROWDED_PILEUP)
    for model in MODELS:
        yield f"pile-up {CROWDED_PILEUP}", model, "cpu", *compare(builds, model, "cpu", hits, SLOW_ROUNDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--baseline", type=optional_path, help="a build folder")
    options = parser.parse_args()
    if not options.baseline:
        parser.error("give another build's folder, as BASELINE or --baseline")
    print("Each pair is this build / the baseline. The ratio is the baseline's time over this build's.")
    with tempfile.TemporaryDirectory() as scratch:
        print(markdown(HEADING, rows({"this": BUILD, "baseline": options.baseline}, options.data, Path(scratch))))


if __name__ == "__main__":
    main()
