"""From event files to served tracks, as in the manual."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from event_tables import change, shifted_modules
from trackctl_process import DETECTORS, beside, data_folder, odd_pixels, read_csv, served_score, simulate, trackctl

pytestmark = pytest.mark.slow


def survey(folder, *arguments):
    trackctl("detector", "-o", folder, *arguments)
    return json.loads((folder / "detector.json").read_text())


def volume(detector, number):
    return next(entry for entry in detector["volumes"] if entry["volume_id"] == number)


def odd_with(folder, **keys):
    """Takes the place of a shipped detector's name."""
    detector = odd_pixels() | keys
    (folder / "changed.json").write_text(json.dumps({key: value for key, value in detector.items() if value}))
    return folder / "changed"


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    return simulate(folder, "--events=2", "--pileup=100", detector=odd_with(folder))


def test_the_muons_in_acts_files_are_found(start_daemon, tmp_path):
    event = data_folder("acts/odd") / "event000000000-spacepoint.csv"
    detector = survey(tmp_path / "mine", event)
    assert detector["field"] == [[0, pytest.approx(2, abs=0.02)]]
    daemon = start_daemon(models=tmp_path / "mine/models")
    figures = served_score(daemon, "ftf_tracks", "tracks", event, tmp_path)
    assert figures["targets"] == 100 and figures["efficiency"] >= 0.99 and figures["fake"] == 0

    # The file's variances reach the fit: a hundred times as much gives larger errors.
    header, *rows = event.read_text().splitlines()
    blurred = [",".join([*row[:5], *(str(100 * float(v)) for v in row[5:])]) for row in (r.split(",") for r in rows)]
    (tmp_path / event.name).write_text("\n".join([header, *blurred]))
    trackctl("run", "ftf_tracks", tmp_path / event.name, "--server", daemon.url, "-o", tmp_path / "blurred.csv")
    sharp, wide = (np.median(read_csv(tmp_path / name)["cov_z0_z0"]) for name in ["tracks.csv", "blurred.csv"])
    assert wide > 10 * sharp


@pytest.mark.heavy
def test_a_simulated_detector_is_recovered_and_serves_another_event(events, start_daemon, tmp_path):
    detector = survey(tmp_path / "mine", events[0], "--efficiency=0.98")
    assert detector["field"] == [[0, pytest.approx(2, abs=0.02)]]
    assert detector["beam_size"][2] == pytest.approx(55.5, rel=0.3)
    barrel = volume(detector, 17)
    second = barrel["layers"][1]
    assert barrel["sensor"] == "pixel" and second["resolution"] == pytest.approx([0.015, 0.015], rel=0.15)
    assert second["material"] == pytest.approx(0.017, rel=0.3) and second["overlap"] == pytest.approx(0.2, rel=0.3)
    assert [layer["shape"] for layer in barrel["layers"]] == ["barrel"] * 4
    assert barrel["layers"][1]["r"] == pytest.approx([67.6, 69.9], abs=0.2)
    assert [layer["shape"] for layer in volume(detector, 16)["layers"]] == ["disc"] * 7
    assert {"volume_id": 17, "layer_ids": [4]} in detector["middle_layers"]
    pair = {"inner": {"volume_id": 17, "layer_ids": [2]}, "outer": {"volume_id": 17, "layer_ids": [4, 6]}}
    assert pair in detector["layer_pairs"]

    daemon = start_daemon(models=tmp_path / "mine/models")
    assert served_score(daemon, "seeds", "seeds", events[1], tmp_path)["efficiency"] >= 0.96
    figures = served_score(daemon, "ftf_tracks", "tracks", events[1], tmp_path)
    assert figures["efficiency"] >= 0.95 and figures["fake"] <= 0.03
    figures = served_score(daemon, "pixel_tracks", "tracks", events[1], tmp_path)
    assert figures["efficiency"] >= 0.93 and figures["fake"] <= 0.03
    assert "volume 17: " in (tmp_path / "mine/residuals.svg").read_text()


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("folder", "measured", "scored", "least_tracks", "most_fakes"),
    [("odd", 0, 1, 0.985, 0.01), ("trackml/pixel", 21000, 1000, 0.99, 0.015)],
)
def test_real_events_reach_the_goal(start_daemon, tmp_path, folder, measured, scored, least_tracks, most_fakes):
    given, other = (data_folder(folder) / f"event{number:09}-hits.csv.gz" for number in (measured, scored))
    assert "warning" not in trackctl("detector", "-o", tmp_path / "mine", given).stderr
    daemon = start_daemon(models=tmp_path / "mine/models")
    assert served_score(daemon, "seeds", "seeds", other, tmp_path)["efficiency"] >= 0.99
    figures = served_score(daemon, "ftf_tracks", "tracks", other, tmp_path)
    assert figures["efficiency"] >= least_tracks and figures["fake"] <= most_fakes


@pytest.mark.heavy
def test_a_lower_efficiency_gives_stricter_cuts(events, tmp_path):
    counts = []
    for efficiency in ["0.5", "0.99"]:
        survey(tmp_path / efficiency, events[0], "--efficiency", efficiency)
        models = tmp_path / efficiency / "models"
        assert json.loads((models / "seeds/model.json").read_text())["goal"]["efficiency"] == float(efficiency)
        counts.append(len(trackctl("run", "seeds", events[1], "--local", "--models", models).stdout.splitlines()))
    assert counts[0] < counts[1]


def test_real_cms_collisions_need_only_their_field(tmp_path):
    folder = data_folder("cms")
    events = sorted(folder.glob("*-hits.csv"))
    detector = survey(tmp_path / "mine", "--field=3.8", *events)
    assert detector["beam_spot"][:2] == pytest.approx([0.72, 0.52], abs=0.08)
    totals = Counter()
    for hits in events:
        trackctl("run", "ftf_tracks", hits, "--local", "--models", tmp_path / "mine/models", "-o", tmp_path / "t.csv")
        command = [sys.executable, folder / "compare.py", hits, tmp_path / "t.csv"]
        totals.update(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
    assert totals["found"] >= 0.85 * totals["targets"] > 0 and totals["unmatched"] <= 0.3 * totals["ours"]


@pytest.mark.heavy
def test_hits_alone_are_enough(events, start_daemon, tmp_path):
    alone = shutil.copy(events[0], tmp_path)
    done = trackctl("detector", "-o", tmp_path / "mine", alone)
    assert "give --field" in done.stderr and "found tracks" in done.stdout
    barrel = next(line.split() for line in done.stdout.splitlines() if line.split()[:2] == ["17", "pixel"])
    assert [float(text) for text in barrel[4:6] + barrel[-2:]] == pytest.approx([0.015, 0.015, 1, 1], rel=0.15)
    daemon = start_daemon(models=tmp_path / "mine/models")
    assert served_score(daemon, "ftf_tracks", "tracks", events[1], tmp_path)["efficiency"] >= 0.95
    detector = survey(tmp_path / "other", alone, "--strips=18", "--field=3")
    assert [volume(detector, number)["sensor"] for number in [16, 18]] == ["pixel", "strip"]
    assert detector["field"] == [[0, 3]]


@pytest.mark.heavy
def test_modules_that_are_out_of_place_are_allowed_for(start_daemon, tmp_path):
    given, other = (change(hits, shifted_modules) for hits in simulate(tmp_path, "--events=2", "--pileup=50"))
    barrel = volume(survey(tmp_path / "mine", given), 8)
    assert barrel["layers"][2]["resolution"] == pytest.approx([0.1, 0.1], rel=0.3)
    figures = served_score(start_daemon(models=tmp_path / "mine/models"), "ftf_tracks", "tracks", other, tmp_path)
    assert figures["efficiency"] >= 0.98 and figures["duplicate"] <= 0.01


@pytest.mark.heavy
def test_a_field_map_is_simulated_and_measured(tmp_path):
    changed = odd_with(tmp_path, field=None, field_map={"r": [0, 200], "z": [0, 3000], "bz": [[3, 2], [3, 2]]})
    found = survey(tmp_path / "mine", *simulate(tmp_path, "--pileup=100", detector=changed))["field_map"]
    r = np.linspace(*found["r"], len(found["bz"][0]))
    assert np.interp([50, 110], r, found["bz"][0]) == pytest.approx([2.75, 2.45], abs=0.08)


def test_dead_modules_by_id_leave_no_hits(tmp_path):
    table = data_folder("trackml") / "detectors-accuracy.csv.gz"
    shutil.copy(table, tmp_path)
    dead = {"volume_id": 8, "layer_id": 2, "module_ids": [*range(100, 110)]}
    detector = json.loads((DETECTORS / "trackml.json").read_text())
    (tmp_path / "dead.json").write_text(json.dumps(detector | {"module_table": table.name, "dead_modules": [dead]}))
    (event,) = simulate(tmp_path, "--pileup=30", "--modules", table, detector=tmp_path / "dead")
    hits = read_csv(event)
    seen = set(hits["module_id"][(hits["volume_id"] == 8) & (hits["layer_id"] == 2)])
    assert seen & set(range(99, 111)) == {99, 110}


def test_a_failure_leaves_nothing_and_clobbers_nothing(events, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/detector.json").write_text("mine")
    assert "not empty" in trackctl("detector", "-o", tmp_path / "mine", events[0], status=1).stderr
    assert "no column" in trackctl("detector", "-o", tmp_path / "new", beside(events[0], "truth"), status=1).stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "detector.json"]
    assert (tmp_path / "mine/detector.json").read_text() == "mine"
