"""The kind track_fit, and the finding of electrons."""

import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS, FailedToStart, Refused
from default_events import simulated_hits
from small_events import assert_identical
from trackctl_process import DETECTORS, beside, data_folder, evaluate, read_csv, simulate, trackctl

FTF_SETTINGS = json.loads((DEFAULT_MODELS / "ftf_tracks" / "model.json").read_text())
del FTF_SETTINGS["detector"]
TRACKML = str(DETECTORS / "trackml.json")


def write_model(folder, detector=TRACKML, **settings):
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps({"format": 1, "kind": "track_fit", "detector": detector, **settings}))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_model(folder / "finder", **FTF_SETTINGS | {"fit": {"details": True}, "vertices": {}})
    write_model(folder / "fit", fit={"details": True}, vertices={})
    write_model(folder / "plain", max_hits=20_000)
    return folder


@pytest.fixture(scope="module")
def server(start_module_daemon, models):
    return start_module_daemon(models=models, threads=1, config={"batch_delay_us": 5000})


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    return simulated_hits("trackml", 4, 1, tmp_path_factory.mktemp("hits"))


@pytest.fixture(scope="module")
def found(server, hits):
    return server.infer("finder", hits).outputs


def lists_of(outputs):
    return np.split(outputs["track_hits"], outputs["track_offsets"][1:-1])


def with_lists(hits, lists):
    offsets = np.cumsum([0, *map(len, lists)])
    return hits | {"track_offsets": offsets, "track_hits": np.concatenate([np.empty(0, "i8"), *lists])}


def test_a_finder_s_lists_give_its_tracks_in_any_order_of_hits(server, hits, found):
    random = np.random.default_rng(1)
    lists = [random.permutation(rows) for rows in lists_of(found)]
    outputs = server.infer("fit", with_lists(hits, lists)).outputs
    assert outputs.pop("track_source").tolist() == list(range(len(lists))) and len(lists) > 15
    assert_identical(outputs, {name: found[name] for name in outputs})


def test_each_track_names_its_list_whatever_the_batch(server, hits, found):
    first, second, *_ = lists_of(found)
    events = [[first[:2], second, first[:0], first], [], [first, np.arange(100), second]]
    waits = [server.submit("plain", with_lists(hits, lists)) for lists in events]
    answers = [wait().outputs for wait in waits]
    assert [answer["track_source"].tolist() for answer in answers] == [[1, 3], [], [0, 2]]
    assert np.array_equal(answers[0]["track_params"][::-1], found["track_params"][:2])
    assert np.array_equal(answers[2]["track_params"], found["track_params"][:2])


def test_a_gpu_gives_the_same_bits(start_daemon, gpus, server, hits, found, tmp_path):
    write_model(tmp_path / "models" / "fit", fit={"details": True}, vertices={})
    on_gpu = start_daemon(models=tmp_path / "models", device="cuda", env=gpus.env())
    event = with_lists(hits, [rows[::-1] for rows in lists_of(found)])
    assert_identical(on_gpu.infer("fit", event).outputs, server.infer("fit", event).outputs)


@pytest.mark.parametrize(
    ("offsets", "rows", "pattern"),
    [
        ([0, 3], [0, 1, 1 << 20], "400.*has 1048576 in row 2"),
        ([0, 3], [0, -1, 2], "400.*has -1 in row 1"),
        ([0, 4, 3], [0, 1, 2], "400.*'track_offsets' falls in row 2"),
        ([1, 3], [0, 1, 2], "400.*must start at 0 and end at 3"),
        ([0, 9], [0, 1, 2], "400.*must start at 0 and end at 3"),
        ([], [0, 1, 2], "400.*must start at 0 and end at 3"),
        ([0, 20_001], [0] * 20_001, "413.*max_hits is 20000"),
    ],
)
def test_bad_lists_are_refused(server, hits, offsets, rows, pattern):
    with pytest.raises(Refused, match=pattern):
        server.infer("plain", hits | {"track_offsets": np.array(offsets, "i4"), "track_hits": np.array(rows, "i4")})


def test_an_unknown_particle_is_named(start_daemon, tmp_path):
    write_model(tmp_path / "mine", fit={"particle": "tau"})
    with pytest.raises(FailedToStart, match=r"fit: 'particle'.*electron"):
        start_daemon(models=tmp_path)


def test_trackctl_fits_a_file_of_lists(server, tmp_path):
    events = simulate(tmp_path, "--pileup=3", "-n2")
    on_server, tracks, again = ("run", "--server", server.url), tmp_path / "tracks.csv", tmp_path / "again.csv"
    trackctl(*on_server, "finder", *events, "-o", tracks)
    trackctl(*on_server, "plain", *events, "--tracks", tracks, "-o", again)
    table = read_csv(again)
    assert len(set(table["event"])) == 2 and np.array_equal(table["track_source"], table["track_id"])
    assert all(evaluate("tracks", event, again) == evaluate("tracks", event, tracks) for event in events)
    for arguments, words in (
        (("plain", events[0]), "give them with --tracks"),
        (("finder", events[0], "--tracks", tracks), "takes no lists"),
        (("plain", events[0], "--tracks", tracks, "-o", tracks), "tracks.csv"),
        (("plain", events[0], "--tracks", beside(events[0], "truth")), "track_id"),
    ):
        assert words in trackctl(*on_server, *arguments, status=1).stderr


def find_as(particle, event, folder, detector=TRACKML):
    write_model(folder / particle, detector, **FTF_SETTINGS | {"fit": {"particle": particle}})
    trackctl("run", "--local", "--device=cpu", "--models", folder, particle, event, "-o", folder / "tracks.csv")
    return evaluate("tracks", event, folder / "tracks.csv")


def test_simulated_electrons_are_followed_past_their_losses(tmp_path):
    (event,) = simulate(tmp_path, "--pileup=60", "--particle=electron", "--without=secondaries")
    pions, electrons = (find_as(particle, event, tmp_path) for particle in ("pion", "electron"))
    assert electrons["efficiency"] >= 0.985 and electrons["fake"] <= 0.01
    assert electrons["completeness"] >= 0.98 > pions["completeness"] + 0.05
    assert 0.7 < electrons["pulls"]["q_over_p"]["width"] < 1.3 < pions["pulls"]["q_over_p"]["width"]


def test_electrons_from_acts(tmp_path):
    """ACTS's simulation has TrackML's layers, but an even field, coarser pixels, and material that grows with slant."""
    event = data_folder("fatras") / "electrons" / "event000000000-hits.csv.gz"
    detector = json.loads((DETECTORS / "trackml.json").read_text()) | {"field": [[0, 2]], "supports": []}
    del detector["field_map"]
    for volume in detector["volumes"]:
        del volume["scattering"]
        is_pixel = "sensor" not in volume
        volume |= {"phi_shift": 0, "resolution": [0.015, 0.015], "material": 0.015} if is_pixel else {"material": 0.03}
    (tmp_path / "acts.json").write_text(json.dumps(detector))
    figures = find_as("electron", event, tmp_path, str(tmp_path / "acts.json"))
    assert figures["efficiency"] >= 0.985 and figures["completeness"] >= 0.98
    assert 0.7 < figures["pulls"]["q_over_p"]["width"] < 1.5
