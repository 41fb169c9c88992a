"""From a goal to a planned model, on a small detector."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from daemon_process import BUILD, DEFAULT_MODELS
from trackctl_process import DETECTORS, beside, evaluate, odd_pixels, read_csv, simulate, trackctl

PILEUP = 20
LONG_PATH = "./" * 80 + "../../quiet.json"
LOCAL = ("--local", "--device=cpu")


def read(path):
    return json.loads(path.read_text())


def write_model(models, name, **keys):
    (models / name).mkdir(parents=True, exist_ok=True)
    settings = {"format": 1, "kind": "seeds", "detector": "../../quiet.json", "goal": {}} | keys
    (models / name / "model.json").write_text(json.dumps({k: v for k, v in settings.items() if v is not None}))
    return models / name


def run(folder, hits, status=0):
    result = folder.parent / f"{folder.name}.csv"
    done = trackctl("run", folder.name, hits, *LOCAL, "--models", folder.parent, "-o", result, status=status)
    return done.stderr if status else result


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Beside it is the Open Data Detector's pixels, at a low pile-up."""
    folder = tmp_path_factory.mktemp("plans")
    detector = odd_pixels()
    detector["collisions"] = detector.get("collisions", {}) | {"pileup": PILEUP}
    (folder / "quiet.json").write_text(json.dumps(detector))
    return folder / "models"


@pytest.fixture(scope="module")
def events(models):
    return simulate(models.parent / "events", "--events=8", "--seed=5", detector=models.parent / "quiet")


@pytest.fixture(scope="module")
def planned(models):
    folder = write_model(models, "planned", goal={"efficiency": 0.98})
    before = (folder / "model.json").read_bytes()
    assert "efficiency of 0.98" in trackctl("plan", folder).stdout
    assert (folder / "model.json").read_bytes() == before
    return folder


def efficiency(folder, events, kind="seeds"):
    scores = [evaluate(kind, hits, run(folder, hits)) for hits in events]
    targets = sum(score["targets"] for score in scores)
    assert targets > 500
    return sum(score["efficiency"] * score["targets"] for score in scores) / targets


@pytest.mark.slow
def test_the_goal_holds_on_events_that_the_plan_has_not_seen(planned, events):
    assert efficiency(planned, events) >= 0.97  # two standard deviations below it


@pytest.mark.heavy
@pytest.mark.slow
def test_one_core_makes_the_same_plan_and_a_terminal_sees_progress(planned, models):
    again = write_model(models, "again", goal={"efficiency": 0.98})
    screen, terminal = pty.openpty()
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*one_core, BUILD / "trackctl", "plan", again], stdout=terminal, stderr=terminal) as process:
        shown = b""
        while b"displaced" not in shown and b"trackctl:" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0 and shown.count(b"[#") > 10
    assert (again / "plan.json").read_bytes() == (planned / "plan.json").read_bytes()


@pytest.mark.heavy
def test_a_lower_pt_finds_softer_tracks(planned, models, events):
    soft = write_model(models, "soft")
    trackctl("plan", soft, "--min-pt=0.4", "--efficiency=0.98")
    assert read(soft / "model.json")["goal"] == {"min_pt": 0.4, "efficiency": 0.98}

    truth, particles = (read_csv(beside(events[0], part)) for part in ("truth", "particles"))
    owner = dict(zip(truth["hit_id"].tolist(), truth["particle_id"].tolist()))
    pt, r = (particles[x] ** 2 + particles[y] ** 2 for x, y in (("px", "py"), ("vx", "vy")))
    wanted = (pt > 0.4**2) & (pt < 0.6**2) & (r < 1) & (particles["nhits"] >= 4) & (particles["pz"] ** 2 < 100 * pt)
    targets = set(particles["particle_id"][wanted].tolist())

    def share(folder):
        seeds = read_csv(run(folder, events[0]))[["inner", "middle", "outer"]].tolist()
        owners = [{owner[int(hit)] for hit in seed} for seed in seeds]
        return len(targets & {one.pop() for one in owners if len(one) == 1}) / len(targets)

    assert len(targets) > 50 and share(soft) > 0.95 and share(planned) < 0.5


@pytest.mark.heavy
def test_typed_settings_are_planned_around(models, events):
    middle = [{"volume_id": 17, "layer_ids": [4]}]
    folder = write_model(models, "typed", middle_layers=middle)
    done = trackctl("plan", folder, events[0], status=1)
    assert "'middle_layers' overrides" in done.stdout and "of the given events" in done.stdout
    assert "no plan reaches the efficiency" in done.stderr
    assert {tuple(zone["layer"]) for zone in read(folder / "plan.json")["settings"]["middle_zones"]} == {(17, 4)}


def test_a_model_with_no_goal_gets_one_and_loses_nothing(models, events):
    seeding = {"max_eta": 3, "max_work": 1e10, "seeds_per_middle": 5, "doublets": {"min_length": 9, "cluster_pitch": 1}}
    seeding["triplets"] = {"min_pt": 1.76, "max_d0": 3}
    folder = write_model(
        models, "by_hand", kind="ftf_tracks", detector=LONG_PATH, goal=None, seeding=seeding, fit={"min_pt": 0.5}
    )
    before = (folder / "model.json").read_bytes()
    assert "model.unplanned.json" in trackctl("plan", folder, "--max-d0=0.2").stdout
    assert (folder / "model.unplanned.json").read_bytes() == before
    model = read(folder / "model.json")
    assert model["goal"] == {
        "min_pt": 2,
        "max_d0": 0.2,
        "max_z0": 222,
        "max_eta": 3,
        "efficiency": 0.99,
        "max_fakes": 0.01,
    }
    assert model["detector"] == LONG_PATH and model["fit"] == {"min_pt": 0.5}
    assert model["seeding"] == {"max_work": 1e10, "doublets": {"cluster_pitch": 1}}
    assert evaluate("tracks", events[0], run(folder, events[0]))["efficiency"] > 0.1  # of those from 1 GeV

    (folder / "model.json").write_bytes(before)
    assert "will not be overwritten" in trackctl("plan", folder, status=1).stderr


def test_model_json_overrides_the_plan(planned, models, events):
    folder = shutil.copytree(planned, models / "stricter")
    write_model(models, "stricter", goal={"efficiency": 0.98}, triplets={"min_pt": 5})
    assert 0 < len(read_csv(run(folder, events[0]))) < len(read_csv(run(planned, events[0]))) / 2


def test_a_plan_for_another_goal_or_none_is_refused(planned, models, events):
    folder = shutil.copytree(planned, models / "stale")
    for goal in ({"efficiency": 0.99}, {"efficiency": 0.98, "min_pt": 0.5}, {}):
        write_model(models, "stale", goal=goal)
        assert "not the one that plan.json was made for" in run(folder, events[0], status=1)
    (folder / "plan.json").unlink()
    assert "needs the plan that 'trackctl plan' makes" in run(folder, events[0], status=1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "echo"}, "'kind'"),
        ({"goal": {"min_pt": 0}}, "min_pt"),
        ({"goal": {"minpt": 1}}, "minpt"),
        ({"goal": 3}, "'goal'"),
        ({"detector": "nowhere.json"}, "nowhere.json"),
        ({"triplets": {"typo": 1}}, "typo"),
        ({"goal": None, "max_hitz": 5}, "max_hitz"),
        ({"goal": None, "kind": "ftf_tracks", "following": {"typo": 1}}, "typo"),
        ({"max_work": 1000}, "max_work"),
        ({"kind": "ftf_tracks", "seeding": []}, "'seeding'"),
        ({"layers": [{"volume_id": 16}], "goal": {"max_eta": 0.2}}, "no track within the goal"),
    ],
)
def test_a_faulty_model_is_refused_and_left_alone(models, keys, message):
    folder = write_model(models, "faulty", **keys)
    assert message in trackctl("plan", folder, status=1).stderr
    assert [path.name for path in folder.iterdir()] == ["model.json"]


@pytest.mark.heavy
def test_truth_that_shows_nothing_is_reported(models, tmp_path):
    (event,) = simulate(tmp_path, "--beam-spot=1,1,0", detector=models.parent / "quiet")
    assert "check the detector's beam_spot" in trackctl("plan", write_model(models, "moved"), event).stderr


def test_events_of_another_detector_are_refused(models, tmp_path):
    (other,) = simulate(tmp_path, "--pileup=1")
    assert "no such layer" in trackctl("plan", write_model(models, "other"), other, status=1).stderr
    assert "--efficiency" in trackctl("plan", models / "other", "--efficiency=2", status=2).stderr


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ({"layer": [1, 9]}, "no layer 9 in volume 1"),
        ({"inner": [[1, 0.5]]}, "no layer 0.5"),
        ({"outer": [7]}, "'outer'"),
        ({"along": [5, 5]}, "from low to high"),
    ],
)
def test_a_faulty_zone_is_named(tmp_path, events, zone, message):
    zones = [{"layer": [1, 1], "inner": [[1, 0]], "outer": [[1, 2]]} | zone]
    folder = write_model(tmp_path, "zones", detector=str(DETECTORS / "itk.json"), goal=None, middle_zones=zones)
    complaint = run(folder, events[0], status=1)
    assert "middle_zones: entry 0" in complaint and message in complaint


def test_atlas_cuts_are_the_defaults_of_the_kind(tmp_path):
    (hits,) = simulate(tmp_path, "--pileup=3", detector="itk")
    middle = read(DEFAULT_MODELS / "seeds_atlas" / "model.json")["middle_layers"]
    bare = write_model(tmp_path / "m", "bare", detector=str(DETECTORS / "itk.json"), goal=None, middle_layers=middle)
    shipped = trackctl("run", "seeds_atlas", hits, *LOCAL, "--models", DEFAULT_MODELS).stdout
    assert len(shipped.splitlines()) > 20 and run(bare, hits).read_text() == shipped
