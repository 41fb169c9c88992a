"""Any mix of batch-mates, threads and devices gives each event the answer that it gets alone."""

import random

import numpy as np
import pytest

from daemon_process import Refused
from default_events import NAMES, event_for, serve_only, settings_of
from small_events import assert_identical

# The others have a network, which is exact for one sort of device.
EXACT_EVERYWHERE = (
    "echo",
    "seeds",
    "ftf_tracks",
    "pixel_tracks",
    "pixel_hits",
    "vertices",
    "topo_clusters",
    "clue_clusters",
)
BATCH = 3


def with_nan(event):
    """Refused, by every model that takes floats."""
    return {name: np.full_like(array, np.nan) if array.dtype.kind == "f" else array for name, array in event.items()}


def outcome(wait):
    try:
        outputs, parameters = wait()
    except Refused as refused:
        assert refused.status == 400, refused
        return {"refusal": np.array(refused.message)}, {"device": "any", "batch_size": 0}
    return outputs, parameters


def solo_answers(daemon, model, events):
    answers = [outcome(daemon.submit(model, event))[0] for event in events]
    assert "refusal" not in answers[0] and all(array.size for array in answers[0].values())
    return answers


def check_mixes(daemon, model, events, expected, seed, rounds):
    """`expected` is by sort of device. Returns the parameters of the replies."""
    chance = random.Random(seed)
    orders = [[0, 1, 0, 2, len(events) - 1, 0]]  # large, small, large; then empty and malformed among them
    orders += [chance.choices(range(len(events)), k=chance.randint(1, 8)) for _ in range(rounds)]
    seen = []
    for order in orders:
        waits = [daemon.submit(model, events[i], parameters={"priority": chance.randrange(3)}) for i in order]
        for index, wait in zip(order, waits):
            outputs, parameters = outcome(wait)
            assert_identical(outputs, expected["cuda" if "cuda" in parameters["device"] else "cpu"][index])
            seen.append(parameters)
    return seen


def make_events(model, sizes, folder):
    events = [event_for(model, size, seed, folder) for seed, size in enumerate(sizes)]
    return [*events, with_nan(events[1])]


@pytest.mark.parametrize(
    "model", [pytest.param(name, marks=[pytest.mark.threads] * (name == "seeds")) for name in NAMES]
)
def test_on_the_cpu(start_daemon, model, tmp_path):
    models = serve_only(model, tmp_path / "models")
    events = make_events(model, (0.02, 0.001, 0, 0.005), tmp_path)
    expected = {"cpu": solo_answers(start_daemon(models=models, threads=1), model, events)}
    check_mixes(start_daemon(models=models, threads=5), model, events, expected, seed=1, rounds=4)
    batching = start_daemon(models=models, threads=2, config={"batch_delay_us": 20_000, "max_batch_events": BATCH})
    seen = check_mixes(batching, model, events, expected, seed=2, rounds=4)
    assert max(parameters["batch_size"] for parameters in seen) > 1


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(name, marks=pytest.mark.threads if name in ("echo", "edge_scores") else pytest.mark.heavy)
        for name in NAMES
    ],
)
@pytest.mark.slow
def test_on_gpus_and_the_cpu_together(start_daemon, gpus, model, tmp_path):
    models = serve_only(model, tmp_path / "models")
    events = make_events(model, (0.002, 0.0005, 0, 0.001), tmp_path)
    expected = {"cpu": solo_answers(start_daemon(models=models, threads=1), model, events)}
    expected["cuda"] = expected["cpu"]
    patient = {"device_timeout_ms": 3_600_000}
    if settings_of(model)["kind"] not in EXACT_EVERYWHERE:
        alone = start_daemon(models=models, device="cuda", env=gpus.env(), config=patient)
        expected["cuda"] = solo_answers(alone, model, events)

    config = {**patient, "batch_delay_us": 20_000, "max_batch_events": BATCH}
    mixed = start_daemon(models=models, device="cuda,cpu", env=gpus.env(2, order="shuffled"), config=config)
    seen = check_mixes(mixed, model, events, expected, seed=3, rounds=2)
    assert {parameters["device"] for parameters in seen} >= {"cuda:0", "cuda:1", "cpu"}
