"""What only a model in this process does."""

import gc
import json
import os
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import trackd
from comma_locale import comma_locale
from daemon_process import BUILD, PATIENCE_S, SOURCE, wait_until
from emulated_gpus import EMULATOR, EmulatedGpus
from small_events import assert_identical, payload, write_network


def run_python(code, env=None, cwd=None):
    env = {**os.environ, "PYTHONPATH": f"{SOURCE}/python:{SOURCE}/tests/e2e", "TRACKD_BUILD": str(BUILD), **(env or {})}
    done = subprocess.run(
        [sys.executable, "-c", code], env=env, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_version_is_the_project_s():
    assert f"AC_INIT([trackd], [{trackd.__version__}])" in (SOURCE / "configure.ac").read_text()


def test_a_model_is_a_name_a_folder_or_settings(tmp_path, monkeypatch):
    settings = {"kind": "ftf_tracks", "detector": "odd"}
    (tmp_path / "echo").mkdir()
    (tmp_path / "echo" / "model.json").write_text(json.dumps({"format": 1, **settings}))
    monkeypatch.chdir(tmp_path)
    assert trackd.load("echo", "cpu").kind == "echo"
    path = trackd.data_folder() / "detectors" / "odd.json"
    ways = [Path("echo"), "./echo", "echo/", settings, {**settings, "detector": path}]
    models = [trackd.load(way, "cpu") for way in [*ways, {**settings, "detector": json.loads(path.read_text())}]]
    monkeypatch.chdir("/")
    event = trackd.simulate("odd", pileup=2)
    expected = models[0].run(event)
    assert len(expected["track_chi2"]) > 0
    for model in models:
        assert_identical(pickle.loads(pickle.dumps(model)).run(event), expected)


def test_a_copy_refuses_a_folder_that_has_changed(tmp_path):
    write_network(tmp_path / "net")
    copy = pickle.loads(pickle.dumps(trackd.load(tmp_path / "net", "cpu")))
    write_network(tmp_path / "net", bias=1)
    with pytest.raises(trackd.FailedPrecondition, match="net have changed"):
        copy.run({})


def test_wrong_arguments_are_named():
    with pytest.raises(trackd.InvalidArgument, match="detecter"):
        trackd.load({"kind": "echo", "detecter": "odd"}, "cpu")
    with pytest.raises(trackd.InvalidArgument, match="abacus"):
        trackd.load("echo", "abacus")
    for threads in -1, 2**32 + 1:
        with pytest.raises(trackd.InvalidArgument, match="threads"):
            trackd.load("echo", "cpu", threads)


def test_models_share_threads_which_end_with_the_last():
    def thread_count():
        return len(os.listdir("/proc/self/task"))

    gc.collect()
    before = thread_count()
    models = [trackd.load("echo", "cpu", threads=13) for _ in range(3)]
    assert 10 < thread_count() - before < 20
    models.append(models)
    del models
    gc.collect()
    wait_until(lambda: thread_count() <= before)


def test_outputs_are_freed():
    def resident_mib():
        return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    model, event = trackd.load("echo", "cpu"), payload(4 << 20)
    before = resident_mib()
    for _ in range(100):
        model.run(event)
    assert resident_mib() - before < 100


def test_other_threads_run_while_the_engine_does(finder):
    """With this interval, a thread gives up the GIL only of its own accord."""
    event, state = trackd.simulate(pileup=100), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for _ in range(20):  # on a busy machine, this thread may not be woken in time
            worker = threading.Thread(target=lambda: (finder.run(event), state.append("ended")))
            state.clear()
            worker.start()
            saw_it_running = not state
            worker.join()
            if saw_it_running:
                break
    finally:
        sys.setswitchinterval(interval)
    assert saw_it_running


def test_the_interpreter_exits_while_threads_are_in_the_engine():
    code = """
import sys, threading, trackd
model, event, started = trackd.load("ftf_tracks", "cpu", 2), trackd.simulate(pileup=20), threading.Event()
kept = model.run(event)
def work():
    while True:
        model.run(event)
        started.set()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
started.wait()
print(sorted({"pandas", "pyarrow", "awkward", "uproot", "matplotlib", "torch"} & set(sys.modules)))
"""
    assert run_python(code) == "[]\n"


def test_the_caller_s_locale_changes_no_score(tmp_path):
    code = """
import locale, trackd
event = trackd.simulate(pileup=2)
result = trackd.load("ftf_tracks", "cpu").run(event)
expected = trackd.score(event, result)
locale.setlocale(locale.LC_NUMERIC, "comma")
print(trackd.score(event, result) == expected, locale.str(0.5))
"""
    assert run_python(code, comma_locale(tmp_path)) == "True 0,5\n"


def test_a_gpu_gives_the_cpu_s_answers(tmp_path):
    if not EMULATOR.exists():
        pytest.skip(f"{EMULATOR.name} was not built")
    code = """
import trackd
from small_events import assert_identical, hits
gpu, cpu, events = trackd.load("seeds"), trackd.load("seeds", "cpu"), [hits(3), hits(5, seed=1)]
for result, event in zip(gpu.run_batch(events), events):
    assert_identical(result, cpu.run(event))
print(result.device, len(result["seeds"]) > 0)
"""
    assert run_python(code, EmulatedGpus(tmp_path / "faults").env()) == "cuda:0 True\n"
