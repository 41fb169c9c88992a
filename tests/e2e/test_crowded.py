"""A model's settings for crowded events."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart
from default_events import HIT_COLUMNS
from gnn_models import export
from small_events import assert_identical
from trackctl_process import evaluate, read_csv, simulate, trackctl

FINDERS = ("seeds", "ftf_tracks", "gnn_tracks", "pixel_tracks")
PIXEL_VOLUMES = (7, 8, 9)


def default_settings(name):
    folder = DEFAULT_MODELS / name
    settings = json.loads((folder / "model.json").read_text())
    return settings | {key: str(folder / settings[key]) for key in ("detector", "network") if key in settings}


def resolved(settings, is_crowded):
    """The same model with one set of settings, as the manual describes the merge."""
    own = {key: value for key, value in settings.items() if key not in ("crowded", "crowded_hits")}
    own = {key: resolved(value, is_crowded) if isinstance(value, dict) else value for key, value in own.items()}
    for key, value in settings.get("crowded", {}).items() if is_crowded else ():
        own[key] = own.get(key, {}) | value if isinstance(value, dict) else value
    return own


def write(folder, settings):
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(settings))


@pytest.fixture(scope="module")
def event_file(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("events"), "--pileup=15")[0]


@pytest.fixture(scope="module")
def pixels(event_file):
    table = read_csv(event_file)
    return {key: table[key][np.isin(table["volume_id"], PIXEL_VOLUMES)].astype(t) for key, t in HIT_COLUMNS.items()}


@pytest.mark.parametrize("name", FINDERS)
def test_one_hit_more_than_the_limit_takes_the_other_settings(start_daemon, tmp_path, pixels, name):
    settings = default_settings(name) | {"crowded_hits": len(pixels["x"]) - 1}
    write(tmp_path / "both", settings)
    write(tmp_path / "usual", resolved(settings, False))
    write(tmp_path / "crowded", resolved(settings, True))
    daemon, fewer = start_daemon(models=tmp_path), {key: column[1:] for key, column in pixels.items()}
    expected = daemon.infer("crowded", pixels).outputs, daemon.infer("usual", fewer).outputs
    with pytest.raises(AssertionError):
        assert_identical(daemon.infer("usual", pixels).outputs, expected[0])
    with ThreadPoolExecutor(8) as pool:  # so that both sorts share batches
        replies = list(pool.map(lambda event: daemon.infer("both", event), [pixels, fewer] * 6))
    for index, reply in enumerate(replies):
        assert_identical(reply.outputs, expected[index % 2])
        assert ("'crowded' settings" in reply.parameters.get("notice", "")) == (index % 2 == 0)


def test_hits_in_other_layers_do_not_count(start_daemon, tmp_path, event_file, pixels):
    write(tmp_path / "seeds", default_settings("seeds") | {"crowded_hits": len(pixels["x"])})
    table = read_csv(event_file)
    assert len(table) > len(pixels["x"])
    whole = {key: table[key].astype(t) for key, t in HIT_COLUMNS.items()}
    assert "notice" not in start_daemon(models=tmp_path).infer("seeds", whole).parameters


def test_a_gpu_gives_the_cpus_answer(start_daemon, gpus, tmp_path, pixels):
    models = tmp_path / "models"
    write(models / "seeds", default_settings("seeds") | {"crowded_hits": 10})
    cpu, gpu = start_daemon(models=models), start_daemon(models=models, device="cuda", env=gpus.env())
    assert_identical(cpu.infer("seeds", pixels).outputs, gpu.infer("seeds", pixels).outputs)


def test_the_tools_use_them_too(tmp_path, event_file):
    settings = default_settings("gnn_tracks") | {"crowded_hits": 10}
    settings["graph"]["crowded"]["triplets"]["min_pt"] = 3
    for name, each in (("both", settings), ("crowded", resolved(settings, True)), ("usual", resolved(settings, False))):
        write(tmp_path / name, each)

    def output(command, model, *options):
        return trackctl(command, model, event_file, "--models", tmp_path, *options).stdout

    assert output("graph", "both") == output("graph", "crowded") != output("graph", "usual")
    missed = [json.loads(output("explain", model, "--json")) for model in ("both", "crowded", "usual")]
    assert missed[0] == missed[1] != missed[2]
    lost = next(each["id"] for each in missed[0]["missed"] if each not in missed[2]["missed"])
    both, crowded = (
        json.loads(output("explain", model, "--json", "--particle", lost)) for model in ("both", "crowded")
    )
    assert both == crowded | {"crowded": True} and both["losses"][0]["cut"] == 3


def test_a_graph_has_the_features_of_the_network_that_made_it(tmp_path, event_file):
    write(tmp_path / "bare", {"format": 1, "kind": "edge_scores", "node_features": [{"name": "r"}]})
    write(tmp_path / "both", default_settings("gnn_tracks") | {"crowded_hits": 10, "crowded": {"network": "../bare"}})
    assert export(tmp_path / "both", event_file, tmp_path / "graphs")["hit_features"].shape[1] == 1


def test_a_limit_with_no_settings_changes_nothing(start_daemon, tmp_path, pixels):
    write(tmp_path / "seeds", resolved(default_settings("seeds"), False) | {"crowded_hits": 10})
    assert "notice" not in start_daemon(models=tmp_path).infer("seeds", pixels).parameters


@pytest.mark.heavy
@pytest.mark.slow
def test_a_model_with_a_goal_keeps_them_when_it_is_planned(tmp_path, event_file):
    crowding = {"crowded_hits": 10, "crowded": {"seeds_per_middle": 1}}
    detector = default_settings("seeds")["detector"]
    write(tmp_path / "seeds", {"format": 1, "kind": "seeds", "detector": detector, "goal": {"min_pt": 3}} | crowding)
    trackctl("plan", tmp_path / "seeds", event_file, "--efficiency=0.9")
    assert crowding.items() <= json.loads((tmp_path / "seeds" / "model.json").read_text()).items()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"crowded": 3}, "'crowded' must be an object"),
        ({"crowded": {"detector": "itk"}}, "'crowded' cannot change 'detector'"),
        ({"crowded": {"vertices": {}}}, "'crowded' cannot change the model's tensors"),
        ({"following": {"crowded": {"rounds": -1}}}, "with its 'crowded' settings.*'rounds'"),
        ({"crowded_hits": 0}, "'crowded_hits'"),
    ],
)
def test_bad_settings_are_refused_at_load(start_daemon, tmp_path, changes, cause):
    write(tmp_path / "model", default_settings("ftf_tracks") | changes)
    with pytest.raises(FailedToStart, match=cause):
        start_daemon(models=tmp_path)


def test_only_a_model_of_hits_has_them(start_daemon, tmp_path):
    write(tmp_path / "model", {"format": 1, "kind": "echo", "crowded_hits": 5, "crowded": {}})
    with pytest.raises(FailedToStart, match="only a model of hits"):
        start_daemon(models=tmp_path)


@pytest.mark.heavy
@pytest.mark.slow
def test_the_default_models_at_pileup_2000(tmp_path):
    """The least efficiency and the most fakes are a little short of what this event gives."""
    (event,) = simulate(tmp_path / "events", "--pileup=2000", "--seed=5")
    for name, efficiency, fakes in (
        ("ftf_tracks", 0.95, 0.06),
        ("gnn_tracks", 0.885, 0.16),
        ("pixel_tracks", 0.85, 0.04),
    ):
        trackctl("run", name, event, "--local", "--models", DEFAULT_MODELS, "-o", tmp_path / "tracks.csv")
        score = evaluate("tracks", event, tmp_path / "tracks.csv")
        assert score["efficiency"] > efficiency and score["fake"] < fakes, name
