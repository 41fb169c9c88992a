"""libtrackd-engine as it is installed, in a prefix that has been moved. tests/unit/test_engine.c tests its calls."""

import json
import re
import subprocess

import numpy as np
import pytest

from comma_locale import comma_locale
from default_events import HIT_COLUMNS, settings_of, simulated_hits
from emulated_gpus import EMULATOR
from installed import build, examples, install, output_of
from trackctl_process import data_folder, read_csv

MOCK_DRIVER = """
#include <stdio.h>
int cuCtxGetCurrent(long *context) { static long calls; *context = ++calls; return 0; }
int cuCtxSetCurrent(long context) {
    FILE *log = fopen("contexts", "a");
    fprintf(log, "%ld ", context);
    return fclose(log);
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed")).rename(tmp_path_factory.mktemp("moved") / "trackd")


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    source = tmp_path_factory.mktemp("example") / "example.cpp"
    source.write_text(*examples("engine.md", "cpp"))
    return build(source, "c++11", prefix, "trackd-engine")


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    return simulated_hits("trackml", 3, 16, tmp_path_factory.mktemp("hits"))


def as_text(hits):
    return "".join(" ".join(map(str, row)) + "\n" for row in zip(*(hits[name] for name in HIT_COLUMNS)))


def found_tracks(example, hits, *model, **options):
    done = output_of(example, *model, input=as_text(hits), **options)
    assert done.stderr == ""
    return [[int(row) for row in line.split()] for line in done.stdout.splitlines()]


def served_tracks(daemon, model, hits):
    outputs = daemon.infer(model, hits).outputs
    assert len(outputs["track_offsets"]) > 10
    return [rows.tolist() for rows in np.split(outputs["track_hits"], outputs["track_offsets"][1:-1])]


@pytest.mark.parametrize("model", ["ftf_tracks", "gnn_tracks", "pixel_tracks"])
def test_the_manuals_example_finds_the_daemons_tracks(example, daemon, hits, model):
    assert found_tracks(example, hits, model) == served_tracks(daemon, model, hits)


@pytest.mark.heavy
def test_it_does_so_in_a_real_event(example, daemon):
    table = read_csv(data_folder("trackml/pixel") / "event000021000-hits.csv.gz")
    hits = {name: table[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()}
    assert found_tracks(example, hits) == served_tracks(daemon, "ftf_tracks", hits)


def test_a_folder_finds_a_moved_detector_by_name(example, prefix, daemon, hits, tmp_path):
    settings = next(prefix.rglob("models/pixel_tracks/model.json")).read_text()
    named, count = re.subn(r'"detector": "[^"]*"', '"detector": "trackml"', settings)
    assert count == 1
    (tmp_path / "model.json").write_text(named)
    assert found_tracks(example, hits, "./", cwd=tmp_path) == served_tracks(daemon, "pixel_tracks", hits)


def test_the_moved_cuda_module_is_used_and_the_callers_gpu_is_kept(example, prefix, daemon, hits, gpus, tmp_path):
    """The emulator stands in for the module. Each of the five calls that use it restores the thread's context."""
    (prefix / "lib/trackd").mkdir(exist_ok=True)
    module = prefix / "lib/trackd/cuda.so"
    module.symlink_to(EMULATOR)
    (tmp_path / "driver.c").write_text(MOCK_DRIVER)
    output_of("cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1", cwd=tmp_path)
    settings = gpus.env() | {"TRACKD_CUDA_MODULE": "", "LD_LIBRARY_PATH": str(tmp_path)}
    source = example.with_name("on_gpu.cpp")
    source.write_text(example.with_suffix(".cpp").read_text().replace('"auto"', '"cuda:0"'))
    on_gpu = build(source, "c++11", prefix, "trackd-engine")
    tracks = found_tracks(on_gpu, hits, "pixel_tracks", env=settings, cwd=tmp_path)
    module.unlink()
    assert (tmp_path / "contexts").read_text() == "1 2 3 4 5 "
    assert tracks == served_tracks(daemon, "pixel_tracks", hits)


def test_the_manuals_example_refuses_a_model_that_finds_no_tracks(example, hits):
    done = subprocess.run([example, "seeds"], input=as_text(hits), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "this model finds no tracks\n")


def test_an_error_gives_its_place(example, hits):
    layers = hits["layer_id"].copy()
    layers[41] = 99
    done = output_of(example, input=as_text(hits | {"layer_id": layers}), status=1)
    assert done.stdout == ""
    assert done.stderr.endswith("see layer_id on line 42\n")


def test_a_misspelt_model_is_told_from_the_others(example):
    message = output_of(example, "ftf_track", input="", status=1).stderr
    assert re.fullmatch(r"there is no default model 'ftf_track'.*'./ftf_track'.*, ftf_tracks, .*, vertices\n", message)


def test_the_callers_locale_does_not_change_how_files_are_read(prefix, tmp_path):
    """In German, 1.5 is written 1,5. Read that way, a noise of 0.5 would be 0, which is refused."""
    (tmp_path / "model.json").write_text(json.dumps(settings_of("topo_clusters")))
    (tmp_path / "cells.csv").write_text("cell_id,eta,phi,noise\n0,0,0,0.5000000000000000000000001\n1,0,1,1\n")
    (tmp_path / "neighbours.csv").write_text("cell_a,cell_b\n0,1\n")
    source = tmp_path / "load.c"
    source.write_text("""
        #include <locale.h>
        #include <stdio.h>
        #include <trackd-engine.h>
        int main(void) {
            trackd_engine *engine; trackd_model *model; trackd_fault fault;
            setlocale(LC_NUMERIC, "comma");
            trackd_engine_new("cpu", 1, &engine, NULL);
            trackd_model_load(engine, "./", &model, &fault);
            printf("%g %s", 0.5, fault.error.message);
            trackd_model_free(model);
            trackd_engine_free(engine);
            return 0;
        }""")
    program = build(source, "c99", prefix, "trackd-engine")
    assert output_of(program, cwd=tmp_path, env=comma_locale(tmp_path)).stdout == "0,5 "


def test_it_exports_its_header_and_cannot_print_or_exit(prefix):
    library = next(prefix.rglob("libtrackd-engine.so"))
    defined = output_of("nm", "-D", "--defined-only", library).stdout
    declared = re.findall(r"(trackd_\w+)\(", next(prefix.rglob("trackd-engine.h")).read_text())
    assert set(re.findall(r" [B-Z] (\S+)", defined)) == {f"{name}@@TRACKD_ENGINE_0.1" for name in declared}
    used = set(re.findall(r" U (\w+)", output_of("nm", "-D", library).stdout))
    assert "malloc" in used
    assert not used & {
        "stdout",
        "stderr",
        "printf",
        "puts",
        "perror",
        "write",
        "exit",
        "_exit",
        "abort",
        "__assert_fail",
    }
    assert not re.search("curl|microhttpd|protobuf|cuda|stdc", output_of("readelf", "-d", library).stdout)
