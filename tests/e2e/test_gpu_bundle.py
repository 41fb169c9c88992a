"""The bundle for a GPU host, with the emulator in place of the module. See docs/reference/cuda.md."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S, SOURCE, wait_until
from emulated_gpus import EMULATOR

pytestmark = [pytest.mark.heavy, pytest.mark.slow]

OPENS_THE_GPU = 'echo "Device gpu: a stand-in"'
# It and its child ignore the request to stop.
HANGS_ON_THE_GPU = """[ "$TRACKD_TEST_DEVICES" = gpu ] || exit 0
trap '' TERM; echo started; sleep 600 & touch hanging; wait"""


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class Host:
    """A folder with its own copy of the bundle, and programs that come first on the PATH."""

    def __init__(self, unpacked, folder):
        self.folder, self.bundle = folder, folder / "the bundle"
        shutil.copytree(unpacked, self.bundle, copy_function=os.link)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("TRACKD_", "IGNN_"))}
        self.env.update(PATH=f"{folder}/bin:{os.environ['PATH']}", TRACKD_TRIAL="1", TRACKD_EMULATOR_SM="80")

    def replace_tests(self, **scripts):
        for name, text in {"test_device": OPENS_THE_GPU, **scripts}.items():
            write_script(self.bundle / "tests" / name, text)

    def start(self, *arguments, **env):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": self.folder}
        return subprocess.Popen([self.bundle / "run", "--logs", "my logs", *arguments], env=self.env | env, **options)

    def run(self, *arguments, **env):
        process = self.start(*arguments, **env)
        output = process.communicate(timeout=3 * PATIENCE_S)[0]
        return process.returncode, output

    def log(self, name):
        return (self.folder / "my logs" / name).read_text()

    def has_processes(self):
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink() == self.folder:
                    return True
        return False


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    test = "tests/unit/test_device"
    if not EMULATOR.exists() or not (BUILD / test).exists():
        pytest.skip("the emulator or the unit tests were not built")
    folder = tmp_path_factory.mktemp("packed")
    for name in (".libs", "tests", "trackd", "trackctl", "trackd-bench"):
        (folder / name).symlink_to(BUILD / name)
    pack = [SOURCE / "tests/gpu/make-bundle", "bundle", SOURCE, EMULATOR, "trackd", "trackctl", "trackd-bench"]
    subprocess.run([*pack, "--", test], cwd=folder, check=True)
    subprocess.run(["tar", "xf", "bundle.tar.gz"], cwd=folder, check=True)
    return folder / "bundle"


@pytest.fixture
def host(unpacked, tmp_path):
    return Host(unpacked, tmp_path)


def test_it_has_whole_model_folders(unpacked):
    def files(folder):
        return sorted(path.relative_to(folder) for path in folder.rglob("*"))

    assert files(unpacked / "deploy" / "models") == files(DEFAULT_MODELS)


def test_a_whole_run_gives_every_figure_and_log(host):
    write_script(host.folder / "bin/compute-sanitizer", 'echo "sanitizing with $2"')
    write_script(host.folder / "bin/peer", 'env >peer-env; echo "$@" >peer-words; echo \'{"a_32": 9e6, "b_16": 8e6}\'')
    status, output = host.run("--seconds", "9000", IGNN_PEER="peer", LD_LIBRARY_PATH="/the/hosts/own")
    assert status == 0, output
    assert output == host.log("summary.txt")
    steps = ["tests", "bench", "profile", "memcheck", "initcheck", "racecheck", "synccheck", "kernels"]
    assert re.findall(r"^(\w+), \d+ of \d+ s: \d+ passed$", output, re.MULTILINE) == steps
    targets = re.findall(r"([<>]= \d+) +(?:met|MISSED)$", output, re.MULTILINE)
    assert targets == ["<= 1", "<= 3", "<= 10", "<= 1", "<= 10", ">= 10000", ">= 10", ">= 3"]
    assert re.search(r"peer, at its best +8000000\.00 ms", output)
    assert re.search(r"belle2_trigger x 64: [\d.]+ ms an event; (.+ [\d.]+%, ){2}.+%$", output, re.MULTILINE)

    assert len(list((host.folder / "my logs").iterdir())) == 6
    assert "Device gpu: CUDA emulator" in host.log("tests.log")
    assert "Device cpu:baseline" in host.log("tests.log")
    assert "search_seeds" in host.log("profile.log")
    assert "belle2_trigger" in host.log("kernels.log")
    assert re.findall(r"sanitizing with (\w+)", host.log("sanitizers.log")) == steps[3:7]

    assert (host.folder / "peer-words").read_text() == "--hidden=128 --nodes=33 --edges=91\n"
    peer_env = (host.folder / "peer-env").read_text()
    assert "LD_LIBRARY_PATH=/the/hosts/own\n" in peer_env
    assert str(host.bundle) not in peer_env


def test_throughput_on_several_lanes_is_of_full_batches(host):
    def bench(*arguments):
        command = [host.bundle / "bundled", "trackd-bench", f"--models={DEFAULT_MODELS}", "--only=pixel_hits_cms"]
        return subprocess.check_output([*command, *arguments], env=host.env, text=True).splitlines()

    heading, _, row = bench("--device=cuda:0", "--lanes=2")
    batch, ms_an_event, events_a_second = map(float, row.split()[-3:])
    assert heading.endswith(", 2 lanes")
    assert batch == int(bench("--costs")[-1].split("|")[2]) > 1
    assert events_a_second == pytest.approx(1000 / ms_an_event, abs=1)


def test_a_failure_is_named_and_the_rest_still_runs(host):
    host.replace_tests(test_bad="echo the reason; exit 1", test_good="true")
    status, output = host.run("tests")
    assert status == 1
    assert "2 FAILED, 4 passed" in output
    assert "FAILED: test_bad on the GPU" in output
    assert "the reason" in host.log("tests.log")


def test_a_test_that_hangs_is_killed_and_the_next_step_starts(host):
    host.replace_tests(test_hangs=HANGS_ON_THE_GPU)
    write_script(host.folder / "bin/compute-sanitizer", "true")
    status, output = host.run("--seconds", "6", "tests", "memcheck")
    assert status == 3, output
    assert "out of time: test_hangs on the GPU" in output
    assert "\nmemcheck, " in output
    assert "started" in host.log("tests.log")
    wait_until(lambda: not host.has_processes())


def test_a_program_that_outlives_its_test_is_killed(host):
    host.replace_tests(test_leaves="(trap '' TERM; exec sleep 600) & touch started; wait")
    status, output = host.run("--seconds", "4", "tests")
    assert status == 3, output
    assert (host.folder / "started").exists()
    wait_until(lambda: not host.has_processes())


def test_a_gpu_that_hangs_leaves_no_daemon(host, gpus):
    host.replace_tests()
    gpus.set("hang")
    status, output = host.run("--seconds", "4", "bench", TRACKD_EMULATOR_FAULTS=str(gpus.folder))
    assert status == 3, output
    assert "out of time: seeds_itk" in output
    assert "not run: belle2_trigger" in host.log("bench.log")
    wait_until(lambda: not host.has_processes())


def test_an_interrupted_run_stops_its_programs_and_keeps_their_output(host):
    host.replace_tests(test_hangs=HANGS_ON_THE_GPU)
    process = host.start("--seconds", "9000", "tests")
    wait_until((host.folder / "hanging").exists)
    process.terminate()
    assert "Interrupted" in process.communicate(timeout=PATIENCE_S)[0]
    assert "started" in host.log("tests.log")
    wait_until(lambda: not host.has_processes())


def test_without_a_gpu_it_fails(host):
    status, output = host.run(TRACKD_EMULATOR_GPUS="0")
    assert status == 1
    assert "no GPU is visible" in output


@pytest.mark.parametrize("arguments", [["test"], [""], ["--seconds", "0"], ["--seconds", "1m"], ["--logs"]])
def test_bad_arguments_are_refused(host, arguments):
    status, output = host.run(*arguments)
    assert status == 2
    assert output.startswith("usage:")


def test_it_finds_the_cublas_of_a_python_wheel(host):
    wheel = host.folder / "site" / "nvidia" / "cu99" / "lib"
    wheel.mkdir(parents=True)
    link = ["cc", "-shared", "-xc", "/dev/null", "-xnone", "-Wl,--no-as-needed"]
    subprocess.run([*link, "-Wl,-soname,libcublas.so.99", "-o", wheel / "libcublas.so.99"], check=True)
    module = host.bundle / "lib" / "cuda.so"
    emulator = module.rename(module.with_name(EMULATOR.name))
    subprocess.run([*link, emulator, wheel / "libcublas.so.99", "-o", module], check=True)

    status, output = host.run("tests")
    assert status == 1
    assert "libcublas.so.99: cannot open" in output
    status, output = host.run("tests", PYTHONPATH=str(host.folder / "site"))
    assert status == 0, output
    assert f"cuBLAS is in {wheel}" in output
