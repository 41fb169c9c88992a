"""Module maps as users meet them: the file, trackctl learn-map, real modules in the simulator, and assemble."""

import gzip
import json

import numpy as np
import pytest

from daemon_process import DEFAULT_MODELS
from gnn_models import export, hit_columns, polar
from trackctl_process import DETECTORS, beside, data_folder, read_csv, simulate, trackctl
from trackd.training.cli import main

DETECTOR = DETECTORS / "trackml.json"
OPEN = " 1e3 -1e3" * 10
HITS = "hit_id,x,y,z,volume_id,layer_id,module_id\n1,32,1,10,8,2,{}\n2,72,2,20,8,4,{}\n3,116,3,30,8,6,{}\n"


def assemble(folder, module_map, *options):
    command = ["assemble", folder, "--module-map", module_map, "--detector", DETECTOR, "--force", *options]
    assert main(list(map(str, command))) == 0
    return folder


@pytest.fixture
def three_hits(tmp_path):
    """Gives the number of edges, or the refusal."""

    def build(text, modules=(1, 2, 3), tolerance=0, status=0):
        graph = {"method": "module_map", "map": "map", "tolerance": tolerance}
        settings = {"detector": str(DETECTOR), "network": str(DEFAULT_MODELS / "edge_scores"), "graph": graph}
        (tmp_path / "model.json").write_text(json.dumps({"format": 1, "kind": "gnn_tracks", **settings}))
        (tmp_path / "map").write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "e-hits.csv").write_text(HITS.format(*modules))
        done = trackctl("graph", ".", tmp_path / "e-hits.csv", "--models", tmp_path, status=status)
        return done.stderr if status else int(done.stdout.split()[-1])

    return build


def test_forms_of_a_map(three_hits):
    row = "1 2 3 1" + OPEN
    for text in (row, gzip.compress(row.encode()), f"\ufeff\r\n {row} \r\n\r\n".replace(" ", "\t ")):
        assert three_hits(text) == 2
    assert three_hits(row.replace("1e3", "inf")) == 2
    assert three_hits("1 2 4 1" + OPEN) == 0


def test_ids_keep_all_their_bits(three_hits):
    ids = (2**62 + 1, 2**62 + 2, -5)
    assert three_hits(f"{ids[0]} {ids[1]} -5 1" + OPEN, ids) == 2
    assert three_hits(f"{ids[0]} {ids[1]} {2**64 - 5} 1" + OPEN, ids) == 2
    assert three_hits(f"{ids[0]} {ids[1] + 1} -5 1" + OPEN, ids) == 0


def test_ids_that_repeat_are_told_apart_by_layer(three_hits):
    assert three_hits("8000020000007 8000040000007 8000060000007 1" + OPEN, (7, 7, 7)) == 2
    assert three_hits("8000020000007 8000040000007 8000080000007 1" + OPEN, (7, 7, 7)) == 0


def test_tolerance_is_a_share_of_each_bound(three_hits):
    row = "1 2 3 1 1.6 1" + OPEN[9:]  # z0 is 2
    assert [three_hits(row, tolerance=share) for share in (0.24, 0.26)] == [0, 2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n", "it has no triplets"),
        (f"1 2 3 1{OPEN}\n\n1 2 3{OPEN}", "line 3: it has 23 columns"),
        (f"1 2 3 1{OPEN}".replace(" ", ","), "line 1: it has 1 column;"),
        (f"1 2 3 1 nan 0{OPEN[9:]}", "line 1: column 5 is 'nan'"),
        (f"1.15e18 2 3 1{OPEN}", "column 1 is '1.15e18', which has lost digits"),
        (f"1 2 3 1{OPEN[9:]} -1 1", "the maximum of diff_dydx in column 23 is below"),
        (b"root\0\0", "ROOT file"),
        (f"1 2 3 1{OPEN}".encode("utf-16"), "zero byte"),
    ],
)
def test_a_bad_map_is_refused(three_hits, text, words):
    assert words in three_hits(text, status=1)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    (event,) = simulate(folder, "--pileup=10")
    trackctl("learn-map", event, "-o", folder / "map.txt.gz")
    return event, folder / "map.txt.gz"


def test_a_learnt_map_keeps_its_segments_and_serves_tracks(lesson, start_daemon, tmp_path):
    event, module_map = lesson
    model = assemble(tmp_path / "models" / "mapped", module_map, "--network", DEFAULT_MODELS / "edge_scores")
    graph = export(model, event, tmp_path)
    assert np.count_nonzero(graph["edge_labels"] == 1) == graph["segments"].shape[1] > 300
    daemon = start_daemon(models=model.parent)
    inputs = {**hit_columns(graph), "module_id": read_csv(event)["module_id"].astype("i4")}
    assert len(daemon.infer("mapped", inputs).outputs["track_chi2"]) > 20
    with pytest.raises(Exception, match="module_id"):
        daemon.infer("mapped", hit_columns(graph))


def test_learnt_cuts_are_in_acorns_columns(tmp_path):
    (tmp_path / "e-hits.csv").write_text(HITS.format(5, 5, 2**60).replace("116,3", "116,5") + "4,172,9,0,8,8,1\n")
    (tmp_path / "e-labels.csv").write_text("hit_id,particle_id\n3,9\n1,9\n2,9\n")
    (tmp_path / "e-particles.csv").write_text("particle_id,vx,vy,vz,px,py,pz\n9,0,0,0,2,0,1\n")
    words = trackctl("learn-map", tmp_path / "e-hits.csv").stdout.split()
    assert words[:4] == ["8000020000005", "8000040000005", str(2**60), "1"]
    hits = read_csv(tmp_path / "e-hits.csv")[:3]
    (r, phi, z, eta), x, y = polar(hits).values(), hits["x"], hits["y"]
    slope = np.diff(z) / np.diff(r)
    doublets = np.stack([z[:2] - r[:2] * slope, np.diff(phi), np.diff(phi) / np.diff(r), -np.diff(eta)], axis=1)
    dydx = (y[1] - y[0]) / (x[0] - x[1]) - (y[1] - y[2]) / (x[1] - x[2])
    np.testing.assert_allclose(np.float64(words[4:]), np.repeat([*doublets.flat, -np.diff(slope)[0], dydx], 2), 1e-4)
    assert "no particle that passes" in trackctl("learn-map", tmp_path / "e-hits.csv", "--min-pt=3", status=1).stderr


def test_learning_loses_nothing_and_names_what_is_missing(lesson, tmp_path):
    event, module_map = lesson
    before = module_map.read_bytes()
    assert "--force" in trackctl("learn-map", event, "-o", module_map, status=1).stderr
    (tmp_path / "e-hits.csv").write_text(HITS.format(1, 2, 3))
    assert (
        "no EVENT-truth" in trackctl("learn-map", tmp_path / "e-hits.csv", "-o", module_map, "--force", status=1).stderr
    )
    (tmp_path / "e-hits.csv").write_text(HITS.format(1, 2, 3).replace("module_id", "other"))
    assert "'module_id'" in trackctl("learn-map", tmp_path / "e-hits.csv", status=1).stderr
    assert module_map.read_bytes() == before
    rows = [line.split() for line in gzip.decompress(before).decode().splitlines()]
    common = trackctl("learn-map", event, "--min-occurrence=2").stdout.splitlines()
    assert common == [" ".join(row) for row in rows if int(row[3]) >= 2] != []


def test_simulated_hits_lie_on_the_modules_of_a_table(tmp_path):
    """Sixteen staves close a ring with no gap and no overlap."""
    phi, radius = np.arange(16) * np.pi / 8, 32.5
    half_width = radius * np.tan(np.pi / 16)
    header = "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,rot_xw,rot_yw,rot_zw"
    rows = [
        f"8,2,{i},{radius * c},{radius * s},0,{-s},{c},0,0,0,1,{c},{s},0,{half_width},{half_width},490"
        for i, (c, s) in enumerate(zip(np.cos(phi), np.sin(phi)))
    ]
    table = tmp_path / "modules.csv"
    table.write_text("\n".join([f"{header},module_minhu,module_maxhu,module_hv", *rows]))
    (event,) = simulate(tmp_path, "--pileup=20", "--modules", table, "--without=smearing,holes,secondaries")
    hits, particles = read_csv(event), read_csv(beside(event, "particles"))
    turned = (hits["x"] + 1j * hits["y"]) * np.exp(-1j * phi[hits["module_id"]])
    assert abs(turned.real - radius).max() < 2e-3 and abs(turned.imag).max() < half_width + 1e-3
    central = particles[abs(particles["pz"]) < 5 * np.hypot(particles["px"], particles["py"])]
    assert len(central) > 300 and (central["nhits"] == 1).all()

    table.write_text(table.read_text().replace("\n8,2,3,", "\n8,4,3,"))
    refusal = trackctl("simulate", "--detector", DETECTOR, "--modules", table, "-o", tmp_path / "no", status=1)
    assert "line 5: the module's centre is far from its layer" in refusal.stderr


@pytest.mark.heavy
@pytest.mark.slow
def test_simulated_particles_fill_a_map_for_real_events(tmp_path):
    data = data_folder("trackml")
    options = ("--detector", DETECTOR, "--modules", data / "detectors-throughput.csv.gz", "--volumes=7,8,9")
    trackctl("learn-map", "--simulate=100000", *options, "-o", tmp_path / "map.txt")
    model = assemble(tmp_path / "mapped", tmp_path / "map.txt", "--tolerance=0.3")
    graph = export(model, data / "pixel" / "event000021000-hits.csv.gz", tmp_path)
    assert np.count_nonzero(graph["edge_labels"] == 1) > 0.8 * graph["segments"].shape[1]
    assert len(graph["edge_labels"]) < 40_000
