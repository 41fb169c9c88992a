"""trackctl goes by what a model says that it takes, and by an error's fields. It guesses from no name or message."""

import json
import random
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy

from daemon_process import BUILD, SOURCE
from installed import install, output_of
from mock_servers import echoed, refused
from trackctl_process import DETECTORS, LOCAL, beside, simulate, trackctl

HITS = "hit_id,x,y,z,volume_id,layer_id\n1,32,0,0,8,2\n# a remark\n2,72,0,0,8,4\n"


def test_load_simulates_the_detector_that_a_model_names(start_daemon, tmp_path):
    """With the manual's own odd_tracks, and a model whose name suggests another detector than its own."""
    prefix = install(tmp_path / "root")
    libraries = next(prefix.rglob("libtrackd.so")).parent
    for name in ("trackd", "trackctl"):  # among the libraries, they find the moved prefix's detectors as those do
        shutil.copy(next(path for path in (BUILD / ".libs" / name, BUILD / name) if path.exists()), libraries)
    manual = (SOURCE / "docs/models.md").read_text()
    models = {
        "odd_tracks": re.search(r"echo '(.*)' >models/odd_tracks/model.json", manual)[1],
        "seeds_cms": json.dumps({"format": 1, "kind": "seeds", "detector": "itk"}),
    }
    for name, text in models.items():
        (tmp_path / "models" / name).mkdir(parents=True)
        (tmp_path / "models" / name / "model.json").write_text(text)
    env = {"LD_LIBRARY_PATH": str(libraries)}
    daemon = start_daemon(models=tmp_path / "models", program=libraries / "trackd", env=env)
    for name in models:
        command = (libraries / "trackctl", "load", name, f"--server={daemon.url}", "--count=2", "--pileup=2")
        assert json.loads(output_of(*command, "--json=-", env=env).stdout)["ok"] == 2
        assert "2 failed with invalid_argument" in output_of(*command, "--detector=trackml", env=env, status=1).stderr


@pytest.mark.parametrize("properties", [{}, {"takes": "something new"}])
def test_a_server_that_does_not_say_gets_only_tensors(start_mock, tmp_path, properties):
    mock = start_mock(echoed)
    mock.properties = properties
    hits, tensors = tmp_path / "hits.csv", tmp_path / "event.safetensors"
    hits.write_text(HITS)
    safetensors.numpy.save_file({"data": np.array([7], np.uint8)}, tensors)
    for arguments in (("run", "seeds", hits), ("load", "seeds", hits), ("load", "echo")):
        done = trackctl(*arguments, f"--server={mock.url}", status=1)
        assert "does not name a sort of event that this trackctl knows, so only .safetensors" in done.stderr
    assert mock.events == []
    assert trackctl("run", "echo", tensors, f"--server={mock.url}").stdout == "data\n7\n"
    trackctl("load", "echo", tensors, "--count=1", f"--server={mock.url}")


@pytest.mark.parametrize("named", [None, "not_installed", "trackml.json", "./trackml"])
def test_a_detector_that_is_not_installed_must_be_given(start_mock, named):
    mock = start_mock(lambda event: echoed(event, b""))
    mock.properties = {"takes": "hits"} | ({"detector": named} if named else {})
    command = ("load", "seeds_itk", f"--server={mock.url}", "--count=1", "--pileup=1")
    assert "--detector" in trackctl(*command, status=1, cwd=DETECTORS).stderr
    assert mock.events == []
    trackctl(*command, "--detector", DETECTORS / "odd.json")


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"trackd-tensor": "x", "trackd-row": "1"}, "line 4: "),
        ({}, ""),
        ({"trackd-tensor": "x"}, ""),
        ({"trackd-tensor": "x", "trackd-row": "2"}, ""),
        ({"trackd-tensor": "never_sent", "trackd-row": "1"}, ""),
    ],
)
def test_a_line_comes_from_the_fields_and_not_the_message(start_mock, tmp_path, fields, place):
    status, headers, body = refused(400, "3", "x is bad in row 0")
    mock = start_mock(lambda _: (status, headers | fields, body))
    mock.properties = {"takes": "hits"}
    hits = tmp_path / "hits.csv"
    hits.write_text(HITS)
    for command in (("run",), ("load", "--count=1")):
        done = trackctl(*command, "seeds", hits, f"--server={mock.url}", status=1)
        assert done.stderr.endswith(f"{hits}: {place}x is bad in row 0\n")


def test_a_tracks_line_is_the_first_of_its_rows(start_mock, tmp_path):
    mock = start_mock(lambda _: (400, {"grpc-status": "3", "trackd-tensor": "track_cov", "trackd-row": "1"}, b""))
    mock.properties = {"takes": "tracks"}
    tracks = tmp_path / "tracks.csv"
    rows = (f"{track},0,{track},0,1.5,1,0.01\n" for track in (7, 7, 7, 3, 3))
    tracks.write_text("track_id,d0,z0,phi,theta,q_over_p,cov_z0_z0\n" + "".join(rows))
    assert f"{tracks}: line 5: " in trackctl("run", "any", tracks, f"--server={mock.url}", status=1).stderr


def hits_file(folder):
    return simulate(folder, "--pileup=1")[0]


def cells_file(folder):
    return beside(simulate(folder, "--pileup=1", "--cells", detector="cms")[0], "cells")


@pytest.mark.parametrize(
    ("model", "write", "column", "bad"),
    [
        ("seeds", hits_file, "volume_id", "99"),
        ("pixel_hits_cms", cells_file, "ch0", "30000"),
    ],
)
def test_a_refusal_names_the_line_of_the_bad_row(daemon, tmp_path, model, write, column, bad):
    path, draw = write(tmp_path), random.Random(1)
    header, *good = path.read_text().splitlines()
    server = f"--server={daemon.url}"
    for _ in range(3):
        rows = [line.split(",") for line in good]
        spoilt = draw.choice(rows)
        spoilt[header.split(",").index(column)] = bad
        for _ in range(10):
            rows.insert(draw.randrange(len(rows)), [draw.choice(["", "# a remark"])])
        path.write_text("".join(f"{line}\n" for line in ["A title", header, *map(",".join, rows)]))
        for command in (("run", server), ("run", *LOCAL), ("load", server, "--count=1")):
            assert f"{path}: line {rows.index(spoilt) + 3}: " in trackctl(*command, model, path, status=1).stderr
