"""`make bench-detector`: what `trackctl detector` makes of one event, scored on the others.

With --baseline, another build measures and serves the same events. See docs/performance.md.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from daemon_process import BUILT_MODELS, Daemon
from default_events import HIT_COLUMNS
from event_tables import change, load, shifted_modules
from installed import output_of
from timing import add_device_option, best_cpu_ms
from trackctl_process import DETECTORS, evaluate, simulate, trackctl

MODELS = {"seeds": "seeds", "ftf_tracks": "tracks"}
GROUPS = ("stiff", "medium", "soft", "displaced")
THIS = BUILT_MODELS.parents[1].resolve()


def conditions(data, folder):
    """Each one's name, the arguments that measure it, and the events to score."""
    if data:
        given, *others = sorted((data / "odd").glob("*-hits.csv.gz"))
        yield "Geant4", [given], others
        yield "Geant4, no truth", ["--field=2", shutil.copy(given, folder)], others
        with_decays = sorted((data / "fatras" / "displaced").glob("*-hits.csv.gz"))
        yield "Fatras, same event", with_decays, with_decays
    odd = json.loads((DETECTORS / "odd.json").read_text())
    (folder / "reversed.json").write_text(json.dumps(odd | {"field": [[0, -3]]}))
    given, *others = simulate(folder / "reversed", "-n3", "--beam-spot=0.8,-0.5,6", detector=folder / "reversed")
    yield "-3 T, offset beam", [given], others
    given, *others = (change(hits, shifted_modules) for hits in simulate(folder / "shifted", "-n3"))
    yield "shifted modules", [given], others


def columns_of(hits):
    rows = load(hits)
    return {name: np.array([row[name] for row in rows], float).astype(kind) for name, kind in HIT_COLUMNS.items()}


def report_groups(daemon, model, events, folder):
    scores = []
    for hits in events:
        trackctl("run", model, hits, "--server", daemon.url, "-o", folder / "result.csv")
        scores.append(evaluate("tracks", hits, folder / "result.csv", "--double-majority"))
    totals = {group: np.sum([score[group] for score in scores], axis=0) for group in GROUPS}
    shares = ", ".join(f"{group} {found / count:.2%}" for group, (found, count) in totals.items() if count)
    fakes = np.average([score["fake"] for score in scores], weights=[score["count"] for score in scores])
    print(f"    {model}: {shares}, fakes {fakes:.2%}, {best_cpu_ms(daemon, model, columns_of(events[0]), 2):.0f} ms")


def measure(daemon, build, model, hits, folder):
    """Targets, those found, results, fakes, duplicates and ms."""
    result = folder / "result.csv"
    output_of(build / "trackctl", "run", model, hits, "--server", daemon.url, "-o", result)
    score = evaluate(MODELS[model], hits, result, "--detector", folder / "detector.json")
    targets, count = score["targets"], score["count"]
    shares = [targets * score["efficiency"], count, count * score["fake"], count * score["duplicate"]]
    return [targets, *shares, best_cpu_ms(daemon, model, columns_of(hits), 4)]


def report(label, build, folder, events, device):
    arguments = ["--listen=127.0.0.1:0", f"--models={folder}/models", f"--device={device}", "--threads=1"]
    daemon = Daemon(arguments, {}, folder / "log", build / "trackd")
    try:
        for model in MODELS:
            rows = [measure(daemon, build, model, hits, folder) for hits in events]
            targets, found, count, fakes, duplicates, ms = np.mean(rows, axis=0)
            print(f"{label}  {model:12}{found / targets:11.2%}{fakes / count:8.2%}{duplicates / count:12.2%}{ms:9.1f}")
        for model in ("all_tracks", "displaced_tracks") if build == THIS else ():
            report_groups(daemon, model, events, folder)
    finally:
        daemon.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    parser.add_argument("--baseline", type=lambda path: Path(path).resolve() if path else None, help="a build folder")
    options = parser.parse_args()
    builds = {"this": THIS} | ({"baseline": options.baseline} if options.baseline else {})
    print(f"{'':29}{'measuring':>10}{'efficiency':>25}{'fakes':>8}{'duplicates':>12}{'CPU ms':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        for condition, arguments, events in conditions(options.data, Path(scratch)):
            for name, build in builds.items():
                folder, start = Path(tempfile.mkdtemp(dir=scratch)), time.perf_counter()
                output_of(build / "trackctl", "detector", "-o", folder, *arguments)
                label = f"{condition:20}{name:9}{time.perf_counter() - start:8.0f} s"
                if (folder / "models").exists():
                    report(label, build, folder, events, options.device)
                else:
                    print(f"{label}  no models")


if __name__ == "__main__":
    main()
