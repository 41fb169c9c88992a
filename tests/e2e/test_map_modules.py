"""learn-map simulates on the modules that its events have."""

import numpy as np

from trackctl_process import DETECTORS, read_csv, simulate, trackctl


def test_a_detector_with_modules_is_simulated_on_them(tmp_path):
    (hits,) = simulate(tmp_path, "--pileup=10", detector="cms")
    options = (f"--detector={DETECTORS / 'cms.json'}", "--simulate=2000")
    given, simulated = (
        {module for row in trackctl("learn-map", *words).stdout.splitlines() for module in row.split()[:3]}
        for words in ((hits, "--min-pt=0.3"), options)
    )
    assert np.max(read_csv(hits)["module_id"]) > 200
    assert len(given & simulated) > 0.7 * len(given)


def test_events_on_other_modules_are_not_mixed_with_smooth_layers(tmp_path):
    options = (f"--detector={DETECTORS / 'trackml.json'}", "--simulate=1000")
    (smooth,) = simulate(tmp_path / "smooth", "--pileup=2")
    (modular,) = simulate(tmp_path / "modular", "--pileup=2", "--cells")
    trackctl("learn-map", smooth, *options)
    assert "--modules" in trackctl("learn-map", modular, *options, status=1).stderr
    trackctl("learn-map", modular, *options, "--modules", modular.with_name("detectors.csv"))
