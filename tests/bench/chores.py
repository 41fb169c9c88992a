"""What users wait for besides answers: starting the daemon, measuring a detector, planning and training."""

import json
import sys
import time
from importlib.util import find_spec

from cells import NO_DATA, NOT_RUN, figure
from commands import cost_of
from daemon_process import BUILD, BUILT_MODELS, wait_until
from default_events import serve_only, settings_of
from own_detector import measured
from timing import ROUNDS, running
from trackctl_process import DETECTORS, simulate, trackctl

HEADING = ("work", "seconds", "peak MiB")
TRAINING_EVENTS, TRAINING_STEPS = 3, 100


def start(models):
    began = time.perf_counter()
    with running(models) as daemon:
        wait_until(lambda: daemon.request("/v2/health/ready").status == 200)
        return time.perf_counter() - began, daemon.memory_mib("VmHWM")


def plan(model, folder):
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(settings_of(model) | {"detector": str(DETECTORS / "itk.json")}))
    return cost_of(BUILD / "trackctl", "plan", folder)


def train(folder):
    events = simulate(folder / "events", f"--events={TRAINING_EVENTS}")
    trackctl("graph", "gnn_tracks", *events, "--models", BUILT_MODELS, "-o", folder / "graphs")
    options = f"--steps={TRAINING_STEPS}", "--device=cpu", "--threads=1"
    return cost_of(sys.executable, "-m", "trackd.training", "train", folder / "network", folder / "graphs", *options)


def rows(options):
    scratch = options.scratch
    for name, models in (("every default model", BUILT_MODELS), ("`seeds`", serve_only("seeds", scratch / "alone"))):
        yield f"start `trackd` with {name}, until ready", *map(figure, min(start(models) for _ in range(ROUNDS)))
    measuring = map(figure, measured(options.data, scratch)[1]) if options.data else [NO_DATA]
    yield "`trackctl detector`, on the Open Data Detector", *measuring
    yield "`trackctl plan`, for `seeds_itk`", *map(figure, plan("seeds_itk", scratch / "planned"))
    training = map(figure, train(scratch / "training")) if find_spec("torch") else [f"{NOT_RUN}: no PyTorch"]
    yield f"`trackd-model train`, {TRAINING_STEPS} steps on one thread", *training
