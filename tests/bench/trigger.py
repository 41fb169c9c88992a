"""What `make bench-trigger` runs: the physics and the cost of belle2_trigger. See docs/reference/trigger.md."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from daemon_process import BUILD, DEFAULT_MODELS, Daemon
from trackctl_process import trackctl
from trigger_events import (
    MODEL,
    graph_scores,
    in_fixed_point,
    prompt_tracks,
    run_trigger,
    simulate_belle2,
    track_figures,
)

MOST_ALONE_US, MOST_SERVING_US = 200, 40
CLIENTS, TIMED_EVENTS, EVENTS_A_TURN, TURNS = 64, 256, 4096, 7
FORMATS = ((24, 6), (18, 6), (16, 6), (14, 6), (12, 6), (10, 5), (8, 5))  # word and integer bits


def report_physics(folder: Path, count: int) -> list[Path]:
    """Returns the files of the signal events. The network was trained on other seeds."""
    samples = {
        "signal": simulate_belle2(folder / "signal", count, 1001),
        "3 particles": simulate_belle2(folder / "few", count, 1002, particles=3),
        "background": simulate_belle2(folder / "background", count, 1003, "--pileup=0"),
    }
    results = {name: run_trigger(DEFAULT_MODELS, files) for name, files in samples.items()}
    signal, few, background = map(prompt_tracks, results.values())
    print(f"{count} events of each sort\nmin_tracks  signal efficiency  with 3 particles  background rejection")
    for least in range(1, 6):
        shares = np.mean([signal >= least, few >= least, background < least], axis=1)
        print(f"{least:10}{shares[0]:19.2%}{shares[1]:18.2%}{shares[2]:22.2%}")
    efficiency, fakes = track_figures(samples["signal"], results["signal"])
    print(f"tracks in signal events: efficiency {efficiency:.2%}, fakes {fakes:.2%}\n")
    return samples["signal"]


def report_formats(folder: Path, files: list[Path]) -> None:
    exact, labels = graph_scores(DEFAULT_MODELS, files, folder / "fp32")
    is_true = labels > 0
    print(f"{len(exact)} edges, {is_true.mean():.1%} of them true")
    print("word, integer bits  within 0.02 of fp32  largest error  edge efficiency  purity")
    for bits in (None, *FORMATS):
        models = in_fixed_point(folder / f"fixed-{bits}", *bits) if bits else DEFAULT_MODELS
        scores, _ = graph_scores(models, files, folder / f"graphs-{bits}")
        errors, passed = abs(scores - exact), scores > 0.5
        print(
            f"{bits or 'fp32'!s:18}{np.mean(errors <= 0.02):21.2%}{errors.max():15.4f}"
            f"{passed[is_true].mean():17.2%}{is_true[passed].mean():8.2%}"
        )


def serve_turn(daemon: Daemon, files: list[Path]) -> float:
    """The daemon's whole CPU seconds for an event, kernel included."""
    clock = ~daemon.process.pid << 3 | 2  # as clock_getcpuclockid gives
    start = time.clock_gettime(clock)
    options = (f"--server={daemon.url}", f"--concurrency={CLIENTS}", f"--count={EVENTS_A_TURN}")
    trackctl("load", MODEL, *files, *options)
    return (time.clock_gettime(clock) - start) / EVENTS_A_TURN


def report_cost(folder: Path, files: list[Path], threads: int) -> bool:
    """The two take turns, so that a drift in the machine's speed touches both."""
    command = [BUILD / "tests/bench/in_process", "cpu", DEFAULT_MODELS, MODEL, *files]
    arguments = ["--listen=127.0.0.1:0", "--device=cpu", f"--threads={threads}", f"--models={DEFAULT_MODELS}"]
    daemon, turns = Daemon(arguments, {}, folder / "log"), []
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as local:
            for _ in range(TURNS + 1):
                print(EVENTS_A_TURN, file=local.stdin, flush=True)
                alone = float(local.stdout.readline()) / EVENTS_A_TURN
                turns.append((1e6 * alone, 1e6 * serve_turn(daemon, files)))
    finally:
        daemon.stop()
    alone, served = np.transpose(turns[1:])  # the first turn fills the arenas
    on_top = median(served - alone)
    print(
        f"--threads {threads}: an event takes {median(alone):.0f} us alone on one thread (at most {MOST_ALONE_US}); "
        f"under {CLIENTS} clients the daemon spends {on_top:.0f} us more (at most {MOST_SERVING_US})"
    )
    return median(alone) <= MOST_ALONE_US and on_top <= MOST_SERVING_US


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5000, help="of each sort; 0 to measure only the cost")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="the daemon's, for each measure of cost")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.events:
            report_formats(folder, report_physics(folder, options.events)[:500])
        files = simulate_belle2(folder / "timed", TIMED_EVENTS, 1004)
        verdicts = [report_cost(folder, files, threads) for threads in options.threads]
    passed = all(verdicts)
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
