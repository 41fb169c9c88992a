"""CLUE through the daemon and trackctl. tests/unit/test_clue_clusters.c checks the clusters themselves."""

import csv
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from daemon_process import Refused
from default_events import serve_only
from trackctl_process import LOCAL, trackctl

MODEL = "clue_clusters"
# Two events. In the first, a cluster of two points lies over a lighter point of another layer.
BY_HAND = "event_id,layer,x,y,weight\na,-7,0,0,9\na,-7,4,0,3\na,2,0,0,1\nb,5,1,1,8\n"


@pytest.fixture(scope="module")
def daemon(start_module_daemon, tmp_path_factory):
    return start_module_daemon(models=serve_only(MODEL, tmp_path_factory.mktemp("models")))


def in_one_spot(count, **columns):
    event = {name: np.ones(count, "f4") for name in ("x", "y", "weight")} | {"layer": np.zeros(count, "i4")}
    return event | {name: np.array(values, event[name].dtype) for name, values in columns.items()}


def heading(folder, *arguments):
    trackctl("plot", "points", *arguments, "-o", folder / "a.svg")
    return "".join(ElementTree.parse(folder / "a.svg").getroot().itertext())


def test_a_file_of_two_events_is_clustered_and_drawn(tmp_path):
    points, result = tmp_path / "points.csv", tmp_path / "clusters.csv"
    points.write_text(BY_HAND)
    trackctl("run", MODEL, points, *LOCAL, "-o", result)
    assert result.read_text().splitlines() == [
        "point_cluster,cluster_weight,cluster_x,cluster_y,cluster_layer,event",
        "0,12,1,0,-7,a",
        "0,,,,,a",
        "-1,,,,,a",
        "0,8,1,1,5,b",
    ]
    assert "holds points" in trackctl("run", MODEL, result, *LOCAL, "-o", points, status=1).stderr
    assert "several events" in trackctl("plot", "points", points, "-o", tmp_path / "a.svg", status=1).stderr
    if not shutil.which("gnuplot"):
        pytest.skip("gnuplot is not installed")
    assert "points/a, layer -7: 2 points, 2 in clusters" in heading(tmp_path, points, result, "--event=a")
    assert "layer 2: 1 points, 0 in clusters" in heading(tmp_path, points, result, "--event=a", "--layer=2")
    assert "layer 9: 0 points" in heading(tmp_path, points, "--event=b", "--layer=9")


def test_simulated_showers_are_found_here_and_on_a_server(daemon, tmp_path):
    trackctl("simulate", "--points", "--pileup=2", "--events=2", "-o", tmp_path)
    events, result = sorted(tmp_path.glob("*-points.csv")), tmp_path / "clusters.csv"
    trackctl("run", MODEL, events[0], "--server", daemon.url, "-o", result)
    assert result.read_text() == trackctl("run", MODEL, events[0], *LOCAL).stdout
    rows = list(csv.DictReader(result.read_text().splitlines()))
    showers, noise = rows[:1900], rows[1900:]  # ten showers, each on ten layers
    assert 90 <= sum(bool(row["cluster_x"]) for row in rows) <= 110
    assert sum(row["point_cluster"] == "-1" for row in showers) < 190
    assert sum(row["point_cluster"] == "-1" for row in noise) > 95

    trackctl("simulate", "--points", "--pileup=2", "--without=noise", "-o", tmp_path / "quiet")
    mismatch = trackctl(
        "plot", "points", tmp_path / "quiet" / events[0].name, result, "-o", tmp_path / "a.svg", status=1
    )
    assert "has 1900 points" in mismatch.stderr and "clusters for 2000" in mismatch.stderr
    for source in (events, ["--pileup=2"]):
        trackctl("load", MODEL, "--server", daemon.url, "--count=4", *source)


@pytest.mark.parametrize(
    ("count", "columns", "words"),
    [
        (1_000_000, {}, "need 1000000000000 comparisons, but the model's max_work is 4000000000"),
        (2, {"x": [0, np.nan]}, "'x'.* row 1"),
        (2, {"weight": [np.inf, 0]}, "'weight'.* row 0"),
        (2, {"weight": [1, -2e30]}, "'weight' is beyond -1e30 to 1e30 in row 1"),
    ],
)
def test_a_refusal_names_its_cause(daemon, count, columns, words):
    with pytest.raises(Refused, match=words):
        daemon.infer(MODEL, in_one_spot(count, **columns))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("simulate", "--points", "--calorimeter=atlas"), "cannot be used together"),
        (("simulate", "--points", "--cells"), "not for a calorimeter"),
        (("plot", "points", "points.csv", "--truth"), "not for points"),
        (("plot", "points", "points.csv", "--min-pt=1"), "--min-pt is not"),
        (("plot", "event", "hits.csv", "--layer=1"), "only for 'plot points'"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, arguments, words):
    assert words in trackctl(*arguments, "-o", tmp_path / "a.svg", status=2).stderr
