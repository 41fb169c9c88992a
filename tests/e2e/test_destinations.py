"""No trackctl command replaces an event's files, mixes its output with another run's, or hides a failure."""

import contextlib
import gzip
import os
import random
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S, wait_until
from trackctl_process import DETECTORS, LOCAL, beside, data_folder, evaluate, simulate, trackctl

MODELS = f"--models={DEFAULT_MODELS}"
SMALL = ("--pileup=1", "--without=noise")
SIMULATE = ("simulate", f"--detector={DETECTORS / 'trackml.json'}", *SMALL)
HEADERS = [
    "hit_id,x,y,z,volume_id,layer_id",
    "hit_id,particle_id",
    "particle_id,vx,vy,vz,px,py,pz,q",
    "particle_id_pv,particle_id_sv,geometry_id,tx,ty,tz",
    "measurement_id,geometry_id,local_key,local0,local1,global_x,global_y,global_z",
    "measurement_id,hit_id",
    "geometry_id,measurement_id,channel0,channel1,timestamp,value",
    "hit_id,ch0,ch1,value",
    "collision,x,y,z,t",
    "volume_id,layer_id,module_id,cx,cy,cz",
    "cell_id,energy",
    "d0,z0,phi,theta,qop",
]


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    """The hits files of three events, which no test may change."""
    return simulate(tmp_path_factory.mktemp("events"), "--pileup=3", "--without=noise", "-n3")


@pytest.fixture
def writers(hits, daemon):
    """Each command that writes one file, up to the file's name."""
    return [
        ("run", "seeds", hits[0], *LOCAL, "-o"),
        ("learn-map", hits[0], "--force", "-o"),
        ("pbtxt", "seeds", MODELS, "-o"),
        ("load", "echo", "--count=1", f"--server={daemon.url}", "--json"),
    ]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def unchanged(folder):
    before = contents(folder)
    yield
    assert contents(folder) == before


@contextlib.contextmanager
def at_work(*arguments, has_begun):
    """A trackctl that has begun to write, and is stopped."""
    with subprocess.Popen([BUILD / "trackctl", *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: has_begun() or process.poll() is not None)
            process.send_signal(signal.SIGSTOP)
            assert process.poll() is None
            yield
        finally:
            process.kill()


def test_no_command_replaces_a_part_of_an_event(writers, tmp_path):
    (other,) = simulate(tmp_path, *SMALL)
    with unchanged(tmp_path):
        for command in writers:
            for part in ("hits", "truth", "particles"):
                assert f"holds {part}, and will not be" in trackctl(*command, beside(other, part), status=1).stderr


def test_nor_under_another_name(writers, hits, tmp_path):
    truth = beside(simulate(tmp_path / "events", *SMALL)[0], "truth")
    (tmp_path / "folder").symlink_to(truth.parent)
    for name in ("soft", "soft.svg"):
        (tmp_path / name).symlink_to(truth)
    os.link(truth, tmp_path / "hard")
    names = ["soft", "hard", f"folder/{truth.name}", f"events/../events/./{truth.name}"]
    with unchanged(tmp_path):
        for command, name in zip(writers, names):
            assert "holds truth" in trackctl(*command, name, cwd=tmp_path, status=1).stderr
        if shutil.which("gnuplot"):
            assert "holds truth" in trackctl("plot", "event", hits[0], "-o", tmp_path / "soft.svg", status=1).stderr


def test_nor_adds_a_file_that_would_pass_for_one(writers, tmp_path):
    (plain,) = simulate(tmp_path / "plain", *SMALL)
    (packed,) = simulate(tmp_path / "packed", *SMALL, "--gzip")
    renamed = shutil.copy(plain, tmp_path / "mine.csv")
    with unchanged(tmp_path):
        for path in (f"{plain}.gz", beside(packed, "truth").with_suffix(""), beside(plain, "labels"), f"{renamed}.gz"):
            assert "would be taken for" in trackctl(*writers[0], path, status=1).stderr


def test_an_event_is_known_by_its_header_however_it_is_written_or_damaged(writers, tmp_path):
    draw = random.Random(15)
    for header in HEADERS * 3:
        names = header.split(",")
        draw.shuffle(names)
        end = draw.choice(["\n", "\r\n", "\r"])
        line = draw.choice(",;\t").join(draw.choice([name, name.upper(), f'"{name}"']) for name in names)
        text = f"a title{end}" * draw.randrange(3) + line + end + draw.choice(["", "1,2", "#N/A,\0"])
        data = text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"]))
        (tmp_path / "mine").write_bytes(draw.choice([data, gzip.compress(data), gzip.compress(data)[:-6]]))
        with unchanged(tmp_path):
            assert "will not be overwritten" in trackctl(*writers[2], tmp_path / "mine", status=1).stderr, text
    (tmp_path / "e-particles_initial.csv").write_text("")
    assert "by its name" in trackctl(*writers[0], tmp_path / "e-particles_initial.csv", status=1).stderr


@pytest.mark.parametrize("folder", ["acts/v48", "acts/odd", "odd", "trackml/small", "trackml/training"])
@pytest.mark.slow
def test_every_file_of_real_events_is_known(writers, folder, tmp_path):
    for path in data_folder(folder).iterdir():
        copy = shutil.copyfile(path, tmp_path / "mine")
        assert "will not be overwritten" in trackctl(*writers[2], copy, status=1).stderr, path


def test_results_are_replaced_whatever_their_names(writers, hits, tmp_path):
    for name in ("out.csv", "my-hits.csv", "out.csv.gz", "out.txt", "out.v2", "out", beside(hits[0], "seeds").name):
        for _ in range(2):
            trackctl(*writers[0], tmp_path / name)


def test_a_graph_replaces_a_graph_but_not_an_event(hits, tmp_path):
    for _ in range(2):
        trackctl("graph", "gnn_tracks", hits[0], MODELS, "-o", tmp_path)
    save_file({"x": np.ones(3, "f4")}, tmp_path / "event000000000.safetensors")
    with unchanged(tmp_path):
        assert "holds tensors" in trackctl("graph", "gnn_tracks", hits[0], MODELS, "-o", tmp_path, status=1).stderr


@pytest.mark.parametrize("suffix", [".root", ".ROOT", ".parquet", ".h5", ".npz", ".root.gz", ".csv.zst", ".png"])
def test_the_suffix_of_another_format_is_refused(writers, hits, suffix, tmp_path):
    for command, own in zip(writers, (".csv", ".txt", ".pbtxt", ".json")):
        assert f"only {own} or {own}.gz" in trackctl(*command, tmp_path / f"out{suffix}", status=1).stderr
    for command in (SIMULATE, ("graph", "gnn_tracks", hits[0], MODELS), ("detector", hits[0])):
        assert "writes a folder" in trackctl(*command, "-o", tmp_path / f"out{suffix}", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_each_command_has_its_own_format(writers, tmp_path):
    for command, suffix in zip(writers, (".json", ".csv", ".csv", ".csv")):
        assert f"cannot write {suffix}" in trackctl(*command, tmp_path / f"out{suffix}", status=1).stderr
    for command, suffix in zip(writers, (".csv", ".txt.gz", ".pbtxt", ".json")):
        trackctl(*command, tmp_path / f"out{suffix}")


@pytest.fixture
def marked(tmp_path):
    """A folder that can keep the origin of its files."""
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    return tmp_path


@pytest.mark.parametrize(
    "options",
    [
        "--gzip",
        "--gzip --force",
        "--seed=2 --force",
        "--pileup=2 --force",
        "--first=3 --seed=2",
        "--first=3 --beam-spot=1,0,0",
        "--first=3 --without=holes",
        f"--first=3 --detector={DETECTORS / 'odd.json'}",
    ],
)
def test_a_second_simulation_is_not_mixed_with_the_first(marked, options):
    trackctl(*SIMULATE, "-n3", "-o", marked)
    with unchanged(marked):
        assert "of another run" in trackctl(*SIMULATE, *options.split(), "-o", marked, status=1).stderr


def test_a_series_can_be_continued_or_replaced_whole(marked):
    for options in ("-n2", "--first=2 --pileup=2", "-n3 --seed=2 --force", "--first=3 --seed=2"):
        trackctl(*SIMULATE, *options.split(), "-o", marked)
    assert len(list(marked.iterdir())) == 4 * 3


def test_old_cells_and_events_of_unknown_origin_are_in_the_way(hits, tmp_path):
    for path in hits[0].parent.glob("event000000002-*"):
        shutil.copyfile(path, tmp_path / path.name)
    assert "event000000002-hits.csv, of another run" in trackctl(*SIMULATE, "-o", tmp_path, status=1).stderr
    trackctl(*SIMULATE, "--first=0", "-o", tmp_path)
    (tmp_path / "event000000000-cells.csv").touch()
    assert "cells.csv, of another run" in trackctl(*SIMULATE, "--force", "-o", tmp_path, status=1).stderr


def test_two_runs_do_not_write_in_one_folder_at_once(hits, tmp_path):
    with at_work(*SIMULATE, "-n100000", "-o", tmp_path, has_begun=lambda: any(tmp_path.iterdir())):
        for options in (["--force"], ["--first=200000"]):
            assert "another run is writing" in trackctl(*SIMULATE, *options, "-o", tmp_path, status=1).stderr
    trackctl(*SIMULATE, "--first=200000", "-o", tmp_path)


@pytest.mark.parametrize("command", [("graph", "gnn_tracks", MODELS), ("run", "seeds", *LOCAL)])
def test_results_are_not_mixed_with_those_of_other_events_or_settings(hits, command, marked):
    folder, others = f"{marked}/out/", simulate(marked / "others", *SMALL, "--seed=2")
    for some in (hits[:2], hits[2:], hits[:1]):
        trackctl(*command, *some, "-o", folder)
    with unchanged(marked):
        for changed in (others, [hits[0], "--beam-spot=0.1,0,0"]):
            assert "of another run" in trackctl(*command, *changed, "-o", folder, status=1).stderr
    trackctl(*command, *hits, "--beam-spot=0.1,0,0", "-o", folder)


def test_only_the_jobs_of_one_run_share_a_folder(hits, marked):
    events, folder = marked / "events", marked / "out"
    shutil.copytree(hits[0].parent, events)
    os.mkfifo(events / "slow-hits.csv")
    folder.mkdir()
    run = ("run", "seeds", *LOCAL, "-o", folder)
    with at_work(*run, events / hits[0].name, events / "slow-hits.csv", has_begun=lambda: any(folder.glob("*.csv"))):
        trackctl(*run, events / hits[1].name)
        assert "another run is writing" in trackctl(*run, hits[2], status=1).stderr


def test_control_characters_are_escaped(writers, hits, tmp_path):
    name = os.fsdecode("a\033[2J\r\nb\x7f\x9bé".encode() + b"\xff")
    shown = r"a\x1b[2J\x0d\x0ab\x7f\xc2\x9b" + "é" + r"\xff"
    for part in ("hits", "truth", "particles"):
        shutil.copy(beside(hits[0], part), tmp_path / f"{name}-{part}.csv")
    event = f"{name}-hits.csv"
    for status, *arguments in [
        (1, "run", "seeds", name, *LOCAL),
        (1, "run", name, hits[0], *LOCAL),
        (0, "run", "seeds", event, hits[1], *LOCAL),
        (0, "run", "seeds", event, hits[1], *LOCAL, "-o", f"{name}.csv"),
        (0, "graph", "gnn_tracks", event, MODELS),
        (0, "learn-map", event, "-o", f"{name}.txt"),
        (0, *SIMULATE, "-o", name),
        (1, "eval", "seeds", hits[0], name),
        (2, "simulate", "--pileup", name),
        (2, name),
    ]:
        done = trackctl(*arguments, cwd=tmp_path, status=status)
        assert shown in done.stdout + done.stderr, arguments
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", done.stdout + done.stderr)
    assert evaluate("seeds", tmp_path / event, tmp_path / f"{name}.csv")["efficiency"] > 0.5
    assert r"'--\x1b[2J'" in trackctl("run", "--\033[2J", status=2).stderr


def test_output_that_is_lost_is_a_failure(writers, hits, daemon, tmp_path):
    trackctl(*writers[0], tmp_path / "seeds.csv")
    printing = [command[:-1] for command in writers]
    printing += [("eval", "seeds", hits[0], tmp_path / "seeds.csv"), ("graph", "gnn_tracks", hits[0], MODELS)]
    printing += [("status", f"--server={daemon.url}"), ("--help",), ("run", "--version")]
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as pipe:
        for command in printing:
            assert "standard output" in trackctl(*command, stdout=full, status=1).stderr
            trackctl(*command, stdout=None, preexec_fn=lambda: os.close(1), status=1)
            line = [BUILD / "trackctl", *map(str, command)]
            for is_restored in (True, False):  # Python ignores SIGPIPE, as some callers do
                options = {"stderr": subprocess.DEVNULL, "restore_signals": is_restored, "timeout": PATIENCE_S}
                assert subprocess.run(line, stdout=pipe, check=False, **options).returncode in (1, -signal.SIGPIPE)
    for command in writers:
        assert "No space left" in trackctl(*command, "/dev/full", status=1).stderr


def test_a_load_that_sent_nothing_is_a_failure(daemon):
    done = trackctl("load", "echo", f"--server={daemon.url}", "--rate=0.001", "--duration=0.01", status=1)
    assert "no event was sent" in done.stderr


def test_a_picture_that_was_cut_short_is_a_failure(hits, tmp_path):
    (tmp_path / "gnuplot").write_text('#!/bin/sh\necho \'<svg width="800" height="600">\'\n')
    (tmp_path / "gnuplot").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "did not finish" in trackctl("plot", "event", hits[0], "-o", tmp_path / "a.svg", env=env, status=1).stderr
    assert not (tmp_path / "a.svg").exists()


def test_a_large_gzipped_result_is_whole(tmp_path):
    """Its 18 MB of text are more than one gzip member takes."""
    save_file({"data": np.full(4_500_000, 255, np.uint8)}, tmp_path / "event.safetensors")
    trackctl("run", *LOCAL, "echo", tmp_path / "event.safetensors", "-o", tmp_path / "out.csv.gz")
    is_whole = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"data\n" + b"255\n" * 4_500_000
    assert is_whole  # named, so that pytest does not compare the two in its report
