"""Part of `make bench`: ftf_tracks through its daemon on one thread, beside ACTS's chain. See docs/performance.md."""

import argparse
import importlib.util
import tempfile
from pathlib import Path

import numpy as np

from daemon_process import DEFAULT_MODELS
from through_daemon import ROUNDS, best_cpu_ms, hit_inputs
from timing import add_device_option, running
from trackctl_process import beside, evaluate, read_csv, trackctl

MODEL = "ftf_tracks"
REPLAYED = "pixel/event000021000-particles.csv.gz"
REAL = (
    "full/event000021000",
    "barrel-strips/event000001000",
    "small/event000000001",
    "pixel/event000001000",
    "pixel/event000021000",
)
FIGURES = ("efficiency", "completeness", "fake", "duplicate")


def print_heading(title):
    print(f"\n{title:30}{'hits':>8}{'CPU ms':>10}{'tracks':>8}" + "".join(f"{name:>14}" for name in FIGURES))


def print_row(name, hits, inputs, result, cpu_ms):
    figures = ""
    if beside(hits, "truth").exists():
        score = evaluate("tracks", hits, result)
        figures = f"{score['count']:8}" + "".join(f"{score[figure]:14.2%}" for figure in FIGURES)
    print(f"{name:30}{len(inputs['x']):8}{cpu_ms:10.1f}{figures}")


def find_tracks(daemon, hits, options):
    """The request's inputs, and the file of tracks."""
    result = options.scratch / "tracks.csv"
    trackctl("run", MODEL, hits, "--server", daemon.url, "-o", result)
    return hit_inputs(read_csv(hits)), result


def bench_real_events(daemon, options):
    print_heading(MODEL)
    for name in REAL:
        hits = options.data / "trackml" / f"{name}-hits.csv.gz"
        inputs, result = find_tracks(daemon, hits, options)
        print_row(name, hits, inputs, result, best_cpu_ms(daemon, MODEL, inputs, 10))


def bench_beside_acts(daemon, options):
    if not importlib.util.find_spec("acts"):
        print(f"\n{MODEL} beside ACTS: not run, since pyacts is not installed")
        return
    from acts_chain import Chain

    chain = Chain(options.data / "trackml" / REPLAYED, options.scratch / "acts")
    hits, peer_result = chain.export(options.scratch), options.scratch / "acts-tracks.csv"
    inputs, result = find_tracks(daemon, hits, options)
    ours, peer, report = np.inf, np.inf, {}
    for _ in range(ROUNDS):
        ours = min(ours, best_cpu_ms(daemon, MODEL, inputs, 3))
        peer, report = min((peer, report), chain.run(peer_result), key=lambda run: run[0])
    print_heading("an event simulated by ACTS")
    print_row(MODEL, hits, inputs, result, ours)
    print_row("ACTS", hits, inputs, peer_result, peer)
    print("ACTS's own report, by the wall clock:", ", ".join(f"{name} {ms:.0f} ms" for name, ms in report.items()))
    print(f"{MODEL} is {peer / ours:.1f}x as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    options = parser.parse_args()
    if not options.data:
        print(f"\n{MODEL} on real events and beside ACTS: not run, since TRACKD_DATA is not set")
        return
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        with running(DEFAULT_MODELS, options) as daemon:
            bench_real_events(daemon, options)
            bench_beside_acts(daemon, options)


if __name__ == "__main__":
    main()
