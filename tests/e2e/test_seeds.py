"""The default seeding models on whole events, through the daemon."""

import numpy as np
import pytest

from daemon_process import Refused
from small_events import hits
from trackctl_process import DETECTORS, data_folder, served_score, simulate


def score(daemon, model, event, detector, folder):
    return served_score(daemon, model, "seeds", event, folder, "--detector", DETECTORS / f"{detector}.json")


@pytest.mark.parametrize("event", ["event000001000", "event000021000"])
def test_real_events(daemon, event, tmp_path):
    figures = score(daemon, "seeds", data_folder("trackml/pixel") / f"{event}-hits.csv.gz", "trackml", tmp_path)
    assert figures["efficiency"] >= 0.994 and figures["fake"] <= 0.085 and figures["count"] <= 7_500


@pytest.mark.parametrize(
    ("model", "detector", "least_efficiency", "most_fakes"),
    [("seeds", "trackml", 0.99, 0.1), ("seeds_atlas", "itk", 0.94, 0.6), ("seeds_itk", "itk", 0.99, 0.3)],
)
@pytest.mark.slow
def test_simulated_events(daemon, model, detector, least_efficiency, most_fakes, tmp_path):
    (event,) = simulate(tmp_path, "--seed=7", detector=detector)
    figures = score(daemon, model, event, detector, tmp_path)
    assert figures["efficiency"] >= least_efficiency and figures["fake"] <= most_fakes


def floats(*values):
    return np.array(values, np.float32)


def test_hits_in_other_layers_are_passed_over(daemon):
    strip = {"x": 260, "y": 0, "z": 5, "volume_id": 13, "layer_id": 2}
    with_strip = {name: np.insert(column, 0, strip[name]) for name, column in hits().items()}
    expected = daemon.infer("seeds", hits()).outputs["seeds"]
    assert len(expected) >= 5
    assert (daemon.infer("seeds", with_strip).outputs["seeds"] == expected + 1).all()


def test_a_region_of_a_whole_turn_is_the_whole_event(daemon):
    expected = daemon.infer("seeds", hits(50)).outputs["seeds"]
    for phi in [(-np.pi, np.pi), (0, 2 * np.pi), (-3.15, 3.15)]:
        seeds = daemon.infer("seeds", {**hits(50), "roi": floats(-1e30, 1e30, *phi, -200, 200)}).outputs["seeds"]
        assert seeds.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({name: hits()[name] / 10 for name in "xyz"}, "row 0"),
        ({"layer_id": hits()["layer_id"] + 1}, "row 0"),
        ({"cluster_width": -np.ones(20, "f4")}, "'cluster_width' is negative in row 0"),
        ({"var_z": -np.ones(20, "f4")}, "'var_z' is negative in row 0"),
        ({"beam_spot": floats(50, 0, 0)}, "'beam_spot' .* outside the innermost layer"),
        ({"roi": floats(1, -1, 0, 1, -10, 10)}, "'roi' has a minimum above its maximum"),
        ({"roi": floats(-1, 1, 0, 90, -10, 10)}, "'roi' must have its phi in radians"),
    ],
)
def test_impossible_values_are_named(daemon, change, pattern):
    with pytest.raises(Refused, match=f"400 .*{pattern}"):
        daemon.infer("seeds", {**hits(), **change})


def test_extreme_options_give_valid_seeds_or_none(daemon):
    rng = np.random.default_rng(1)
    extremes = floats(0, 1e-40, 1e-3, 1, 3e38)
    for _ in range(60):
        eta, z = (np.sort(rng.choice(extremes, 2) * rng.choice(floats(-1, 1), 2)) for _ in range(2))
        options = {name: rng.choice(extremes, 20) for name in ("cluster_width", "var_r", "var_z")}
        options["beam_spot"] = floats(*rng.uniform(-21, 21, 2), rng.choice(extremes))
        options["roi"] = floats(*eta, *rng.uniform(-6.28, 6.28, 2), *z)
        chosen = {name: values for name, values in options.items() if rng.random() < 0.4}
        outputs = daemon.infer("seeds", {**hits(), **chosen}).outputs
        assert ((outputs["seeds"] >= 0) & (outputs["seeds"] < 20)).all()
        assert all(np.isfinite(column).all() for column in outputs.values())


def test_a_hopelessly_crowded_event_is_refused(daemon):
    crowded = {name: np.repeat(column, 12_000) for name, column in hits(1).items()}
    with pytest.raises(Refused, match=r"413 .*max_work"):
        daemon.infer("seeds", crowded)
