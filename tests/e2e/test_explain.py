"""trackctl explain names the cut that lost a particle, and its advice is true of `trackctl run`."""

import copy
import json
import re
from collections import Counter, defaultdict

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS
from event_tables import change, copy_event, load, save
from trackctl_process import LOCAL, beside, evaluate, simulate, trackctl


def merged(settings, changes):
    def merge(key):
        is_section = isinstance(changes[key], dict)
        return merged(settings.get(key, {}), changes[key]) if is_section else changes[key]

    return settings | {key: merge(key) for key in changes}


def default_settings(name):
    """With its plan, and with paths that hold from anywhere."""
    folder = DEFAULT_MODELS / name
    settings = json.loads((folder / "model.json").read_text())
    if settings.pop("goal", None):
        settings = merged(json.loads((folder / "plan.json").read_text())["settings"], settings)
    return settings | {key: str(folder / settings[key]) for key in ("detector", "network") if key in settings}


def with_setting(settings, name, value=None, entry=None):
    """As a person would edit the file, given a name such as fit.by_eta[0].min_hits."""
    place = settings = copy.deepcopy(settings)
    *keys, last = (int(key) if key.isdigit() else key for key in re.findall(r"\w+", name))
    for key in keys:
        place = place.setdefault(key, {}) if isinstance(key, str) else place[key]
    place[last] = value if entry is None else [*place[last], entry]
    return settings


class Bench:
    """An event, and a folder for one model at a time."""

    def __init__(self, hits, folder):
        self.hits, self.model = hits, folder / "model"
        self.model.mkdir()
        self.owner = {row["hit_id"]: row["particle_id"] for row in load(beside(hits, "truth"))}
        self.layer = {row["hit_id"]: (row["volume_id"], row["layer_id"]) for row in load(hits)}

    def use(self, settings):
        (self.model / "model.json").write_text(json.dumps(settings))

    def explain(self, settings, *options):
        self.use(settings)
        return json.loads(trackctl("explain", self.model, self.hits, "--json", *options).stdout)

    def found(self, settings):
        """The particles that `trackctl run` finds, by a scorer of the test's own."""
        self.use(settings)
        result = self.model.parent / "result.csv"
        trackctl("run", *LOCAL, f"--models={self.model.parent}", "model", self.hits, "-o", result)
        tracks = defaultdict(list)
        for number, row in enumerate(load(result)):
            hits = [row[key] for key in ("inner", "middle", "outer", "hit_id") if row.get(key)]
            tracks[row.get("track_id", number)] += hits
        found = set()
        for hits in filter(None, tracks.values()):
            particle, own = Counter(self.owner[hit] for hit in hits).most_common(1)[0]
            if 2 * own > len(hits) and len({self.layer[hit] for hit in hits if self.owner[hit] == particle}) >= 3:
                found.add(particle)
        return found

    def explain_one_lost(self, loose, tight):
        """Explains a target that only the first settings find."""
        kept = self.found(loose)
        lost = [particle for particle in self.explain(tight)["missed"] if particle["id"] in kept]
        return self.explain(tight, "--particle", lost[len(lost) // 2]["id"])


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("event"), "--pileup=8")[0]


@pytest.fixture
def bench(hits, tmp_path):
    return Bench(hits, tmp_path)


BY_ETA = [{"max_eta": 2, "min_hits": 3}, {"max_eta": 5, "min_hits": 3}]


@pytest.mark.parametrize(
    ("model", "given", "setting", "cut", "stage"),
    [
        ("seeds", {}, "max_z0", 0, "doublets"),
        ("seeds", {}, "max_eta", 1, "doublets"),
        ("seeds", {}, "doublets.min_length", 200, "doublets"),
        ("seeds", {}, "triplets.min_pt", 3, "triplets"),
        ("seeds", {}, "triplets.breaking_sigmas", 0.1, "triplets"),
        ("seeds", {"quality": {"max_unconfirmed": -50}}, "quality.max_confirmed", -50, "seed selection"),
        ("ftf_tracks", {}, "seeding.triplets.max_dtau", 1e-4, "triplets"),
        ("ftf_tracks", {}, "following.min_weight", 60, "ambiguity"),
        ("ftf_tracks", {}, "fit.min_pt", 2, "fit"),
        ("ftf_tracks", {}, "fit.min_layers", 11, "fit"),
        ("ftf_tracks", {"fit": {"by_eta": BY_ETA}}, "fit.by_eta[1].min_hits", 30, "fit"),
        ("pixel_tracks", {}, "doublets.min_pt", 5, "doublets"),
        ("pixel_tracks", {}, "min_layers", 5, "connections"),
        ("pixel_tracks", {}, "connections.sigmas", 0.2, "connections"),
        ("pixel_tracks", {}, "fit.max_chi2_per_dof", 0.1, "fit"),
        ("pixel_tracks", {}, "ambiguity.min_weight", 40, "ambiguity"),
        ("gnn_tracks", {}, "graph.max_eta", 1, "doublets"),
        ("gnn_tracks", {}, "tracks.min_score", 1, "network"),
        ("gnn_tracks", {}, "tracks.min_hits", 8, "walk"),
        ("gnn_tracks", {}, "fit.max_z0", 5, "fit"),
    ],
)
def test_a_cut_that_was_tightened_is_named_with_its_threshold(bench, model, given, setting, cut, stage):
    loose = merged(default_settings(model), given)
    tight = with_setting(loose, setting, cut)
    report = bench.explain_one_lost(loose, tight)
    (loss,), particle = report["losses"], report["particle"]["id"]
    assert (loss["stage"], loss["setting"], loss["cut"]) == (stage, setting, cut)
    assert merged(tight, report["settings"]) == with_setting(tight, setting, loss["set"])

    is_count = setting.endswith(("hits", "layers"))
    short = loss["value"] + np.sign(cut - loss["value"]) * (1 if is_count else 0.011 * abs(loss["value"]))
    short = np.clip(short, *sorted([cut, loss["value"]])).item()
    verdicts = [particle in bench.found(with_setting(tight, setting, at)) for at in (loss["set"], loss["value"], short)]
    assert verdicts == [True, True, False]


def test_the_value_of_a_cut_on_the_fit_is_the_track_s_own(bench):
    loose = default_settings("ftf_tracks")
    report = bench.explain_one_lost(loose, with_setting(loose, "fit.max_z0", 5))
    assert report["losses"][0]["value"] == pytest.approx(abs(report["particle"]["z0"]), abs=0.5)


@pytest.mark.parametrize(
    ("model", "setting", "narrow"),
    [
        ("ftf_tracks", "seeding.middle_layers", lambda _: [{"volume_id": 7}]),
        ("ftf_tracks", "seeding.middle_zones", lambda _: [{"layer": [8, 4], "inner": [[8, 2]], "outer": [[8, 6]]}]),
        ("gnn_tracks", "graph.layer_pairs", lambda settings: settings["graph"]["layer_pairs"][:3]),
        ("pixel_tracks", "layer_pairs", lambda settings: settings["layer_pairs"][:3]),
    ],
)
def test_layers_that_are_not_searched_are_named(bench, model, setting, narrow):
    loose = default_settings(model)
    tight = with_setting(loose, setting, narrow(loose))
    report = bench.explain_one_lost(loose, tight)
    assert report["losses"][0]["stage"] == "layers"
    for loss in report["losses"]:
        assert loss["stage"] == "fit" or (loss["stage"], loss["setting"]) == ("layers", setting)
        assert report["particle"]["id"] not in bench.found(tight)
        tight = with_setting(tight, loss["setting"], loss.get("set"), loss.get("add"))
    assert report["particle"]["id"] in bench.found(tight)


@pytest.mark.parametrize("model", ["seeds", "ftf_tracks", "pixel_tracks", "gnn_tracks"])
def test_the_advice_for_soft_and_displaced_particles_is_true(bench, model):
    """They fail several cuts, at several stages."""
    settings = default_settings(model)
    soft = bench.explain(settings, "--pt=0.3,0.45", "--eta=0,1")["missed"][:1]
    displaced = bench.explain(settings, "--pt=0.3", "--d0=3", "--radius=0,40")["missed"][:1]
    assert len(soft) == len(displaced) == 1
    for particle in soft + displaced:
        report = bench.explain(settings, "--particle", particle["id"])
        assert (particle["id"] in bench.found(merged(settings, report["settings"]))) == ("obstacle" not in report)
        assert any(("min_pt" if particle in soft else "d0") in loss["setting"] for loss in report["losses"])
        assert particle in displaced or report["after"]["count"] > report["before"]["count"]


def test_a_planned_model_is_explained_from_its_folder(tmp_path):
    bench = Bench(simulate(tmp_path / "event", "--pileup=2", detector="itk")[0], tmp_path)
    line = "explain", f"--models={DEFAULT_MODELS}", "seeds_itk", bench.hits, "--json"
    particle = json.loads(trackctl(*line, "--pt=0.4,0.5").stdout)["missed"][0]["id"]
    settings, report = default_settings("seeds_itk"), json.loads(trackctl(*line, "--particle", particle).stdout)
    assert particle in bench.found(merged(settings, report["settings"])) - bench.found(settings)


def test_an_electron_is_advised_to_be_fitted_as_one(tmp_path):
    (hits,) = simulate(tmp_path / "event", "--pileup=10", "--particle=electron")
    change(beside(hits, "particles"), lambda rows: [row | {"particle_type": -11 * int(row["q"])} for row in rows])
    bench, settings = Bench(hits, tmp_path), with_setting(default_settings("ftf_tracks"), "fit.min_layers", 8)
    report = bench.explain_one_lost(with_setting(settings, "fit.particle", "electron"), settings)
    assert ("fit.particle", "electron") in [(loss["setting"], loss.get("set")) for loss in report["losses"]]


def test_the_beam_is_where_the_model_finds_it(tmp_path):
    bench = Bench(simulate(tmp_path / "event", "--pileup=8", "--beam-spot=0.8,-0.5,0")[0], tmp_path)
    loose = default_settings("ftf_tracks")
    report = bench.explain_one_lost(loose, with_setting(loose, "fit.min_layers", 10))
    assert [loss["setting"] for loss in report["losses"]] == ["fit.min_layers"]
    assert np.hypot(*report["beam_offset"]) < 0.1
    misplaced = "explain", bench.model, bench.hits, "--beam-spot=0.8,0.5,0", "--particle", report["particle"]["id"]
    assert "beam line to be 1.00 mm from the true one" in trackctl(*misplaced).stdout


@pytest.mark.parametrize(("model", "sort"), [("seeds", "seeds"), ("pixel_tracks", "tracks")])
def test_the_list_has_the_targets_that_eval_counts_as_missed(bench, model, sort):
    settings = default_settings(model)
    found, report = bench.found(settings), bench.explain(settings, "--pt=0.6")
    figures = evaluate(sort, bench.hits, bench.model.parent / "result.csv", "--pt=0.6")
    assert len(report["missed"]) == round(figures["targets"] * (1 - figures["efficiency"])) > 0
    assert found.isdisjoint(particle["id"] for particle in report["missed"])
    assert report["missed"][0]["id"] in trackctl("explain", bench.model, bench.hits, "--pt=0.6").stdout


def test_the_text_has_the_stage_the_cut_its_value_and_the_setting(bench):
    loose = default_settings("ftf_tracks")
    report = bench.explain_one_lost(loose, with_setting(loose, "fit.min_pt", 2))
    line, (loss,) = ("explain", bench.model, bench.hits, "--particle", report["particle"]["id"]), report["losses"]
    advice = f"fit.min_pt is 2, and the particle needs {loss['value']:g}: set it to {loss['set']:g}"
    assert f"  fit: it bends too much\n    {advice}\n" in trackctl(*line).stdout
    bench.use(loose | {"integer_outputs": "INT64"})
    assert re.search(r" track \d+\n\nIt is found\.\n$", trackctl(*line).stdout)


def test_a_particle_with_too_few_hits_gets_no_advice(bench):
    layers = defaultdict(set)
    for hit, particle in bench.owner.items():
        layers[particle].add(bench.layer[hit])
    short = next(particle for particle, own in layers.items() if len(own) == 2)
    in_strips = next(
        particle for particle, own in layers.items() if len(own) > 3 and all(int(volume) > 9 for volume, _ in own)
    )
    for particle, stage in (short, "hits"), (in_strips, "layers"):
        report = bench.explain(default_settings("pixel_tracks"), "--particle", particle)
        assert (report["obstacle"]["stage"], report["losses"], report["settings"]) == (stage, [], {})


def test_one_event_of_several_is_chosen(hits, tmp_path):
    both = tmp_path / hits.name
    for kind in ("hits", "truth", "particles"):
        rows = load(beside(hits, kind))
        save(beside(both, kind), [row | {"event_id": 4} for row in rows[:1]] + [row | {"event_id": 7} for row in rows])
    line = "explain", DEFAULT_MODELS / "seeds", "--pt=0.5"
    assert trackctl(*line, both, "--event=7").stdout == trackctl(*line, hits).stdout
    assert "several events" in trackctl(*line, both, status=1).stderr


def test_what_cannot_be_explained_is_refused(hits, tmp_path):
    def refusal(model, *arguments, status=1):
        return trackctl("explain", f"--models={DEFAULT_MODELS}", model, *arguments, status=status).stderr

    assert "no particle 12345" in refusal("seeds", hits, "--particle=12345")
    assert "of kind vertices" in refusal("vertices", hits)
    assert "takes cells" in refusal("pixel_tracks_cms", hits)
    assert "volume" in refusal("seeds_itk", hits)
    for particle in ("0", "-1", "4.5e15", str(2**64)):
        assert "--particle must be" in refusal("seeds", hits, f"--particle={particle}", status=2)
    assert "a model and one hits file" in refusal("seeds", status=2)
    alone = copy_event(hits, tmp_path)
    beside(alone, "truth").unlink()
    assert "truth" in refusal("seeds", alone)
