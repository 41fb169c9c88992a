"""trackctl works on several files at once, and its output does not show it."""

import gzip
import os
import signal
import subprocess
import threading

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S
from mock_servers import echoed, refused
from trackctl_process import simulate, trackctl


def numbered_files(folder, count):
    paths = [folder / f"e{number}.safetensors" for number in range(count)]
    for number, path in enumerate(paths):
        save_file({"data": np.array([number], np.uint8)}, path)
    return paths


def rows_of(count):
    return "data,event\n" + "".join(f"{number},e{number}\n" for number in range(count))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_simulated_events_do_not_depend_on_jobs(tmp_path):
    for name, options in {"one": ["--jobs=1"], "many": ["--jobs=3", "--gzip"]}.items():
        simulate(tmp_path / name, "--pileup=2", "--without=noise", "--events=5", *options)
    unpacked = {name.removesuffix(".gz"): gzip.decompress(data) for name, data in contents(tmp_path / "many").items()}
    assert len(unpacked) == 15
    assert unpacked == contents(tmp_path / "one")


def test_simulation_stops_at_the_first_file_that_cannot_be_written(tmp_path):
    (tmp_path / "event000000001-particles.csv").mkdir()
    options = ("--pileup=1", "--events=6", "--jobs=4", "--force", "-o", tmp_path)
    done = trackctl("simulate", f"--detector={DEFAULT_MODELS.parent}/detectors/trackml.json", *options, status=1)
    assert "cannot write" in done.stderr
    assert [path.name for path in tmp_path.glob("*-hits*")] == ["event000000000-hits.csv"]


@pytest.mark.parametrize(
    "model", [pytest.param("seeds", marks=pytest.mark.threads), pytest.param("ftf_tracks", marks=pytest.mark.heavy)]
)
def test_results_and_messages_do_not_depend_on_jobs(daemon, model, tmp_path):
    files = simulate(tmp_path / "events", "--pileup=2", "--without=noise", "--events=7")
    files[1].write_text("hit_id,x\n")
    files[4].unlink()
    remote = [f"--server={daemon.url}"]
    local = ["--local", "--device=cpu", "--threads=3", f"--models={DEFAULT_MODELS}"]
    outcomes = []
    for options in (["--jobs=1", *remote], ["--jobs=4", *remote], ["--jobs=4", *local]):
        done = trackctl("run", model, *files, *options, status=1)
        folder = tmp_path / str(len(outcomes))
        trackctl("run", model, *files, *options, "-o", f"{folder}/", status=1)
        outcomes.append((done.stdout, done.stderr, contents(folder)))
    assert "5 of 7 events answered" in outcomes[0][1]
    assert len(outcomes[0][2]) == 5
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_eval_names_the_first_of_several_faults(tmp_path):
    files = simulate(tmp_path, "--pileup=1", "--events=4")
    result = tmp_path / "vertices.csv"
    result.write_text("vertex_z,event\n" + "".join(f"0,{path}\n" for path in files))
    assert '"events": 4, "count": 4' in trackctl("eval", "vertices", *files, result).stdout
    for path in (files[3], files[1], result, files[0]):
        path.unlink()
        assert str(path) in trackctl("eval", "vertices", *files, result, status=1).stderr


@pytest.mark.threads
def test_files_are_in_flight_together_and_come_out_in_order(start_mock, tmp_path):
    answered = [threading.Event() for _ in range(8)]
    begun_before_first_answer = []

    def last_first(request):
        number = request.raw_input_contents[0][0]
        if number % 4 < 3:
            assert answered[number + 1].wait(PATIENCE_S)
        if number == 0:
            begun_before_first_answer.append(len(server.events))
        answered[number].set()
        return echoed(request)

    server = start_mock(last_first)
    done = trackctl("run", "echo", *numbered_files(tmp_path, 8), "--jobs=4", "--server", server.url)
    assert done.stdout == rows_of(8)
    assert begun_before_first_answer == [4]


@pytest.mark.threads
def test_events_that_fail_in_a_crowd_are_run_again_alone(start_mock, tmp_path):
    crowd = threading.Barrier(3)
    seen = set()

    def too_late_at_first(request):
        if request.raw_input_contents[0] in seen:
            return echoed(request)
        seen.add(request.raw_input_contents[0])
        crowd.wait(PATIENCE_S)
        return refused(504, 4, "too late")

    server = start_mock(too_late_at_first)
    done = trackctl("run", "echo", *numbered_files(tmp_path, 3), "--jobs=3", "--server", server.url)
    assert (done.stdout, done.stderr) == (rows_of(3), "")
    assert len(server.events) == 6


def test_a_gpu_with_room_for_one_event_answers_them_all(gpus, tmp_path):
    files = simulate(tmp_path / "events", "--pileup=1", "--without=noise", "--events=4")
    command = ("run", "seeds", *files, "--local", f"--models={DEFAULT_MODELS}", "--jobs=4")
    on_gpu = trackctl(*command, "--device=cuda:0", env=os.environ | gpus.env(memory=22))
    assert on_gpu.stdout == trackctl(*command, "--device=cpu").stdout


def test_a_signal_leaves_the_old_result_and_no_draft(daemon, tmp_path):
    stuck, result = tmp_path / "stuck.safetensors", tmp_path / "out" / "result.csv"
    os.mkfifo(stuck)
    result.parent.mkdir()
    result.write_text("old")
    files = [*numbered_files(tmp_path, 3), stuck]
    command = [BUILD / "trackctl", "run", "echo", *files, "--jobs=4", "--server", daemon.url, "-o", result]
    with subprocess.Popen(command) as process, stuck.open("w"):
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_S) == -signal.SIGTERM
    assert contents(result.parent) == {"result.csv": b"old"}
