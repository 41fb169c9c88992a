"""deploy/, as far as it can be checked with no cluster. A validator that is not installed gives a skip."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tritonclient.grpc as triton
import yaml
from tritonclient.utils import InferenceServerException

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S, SOURCE, Daemon, wait_until
from trackctl_process import trackctl

DEPLOY = SOURCE / "deploy"
CONTAINERFILES = sorted(DEPLOY.glob("containers/Containerfile.*"))
# Those of the server by which SuperSONIC scales, and draws its latencies.
SUPERSONIC_METRICS = [
    "nv_inference_exec_count",
    *(
        f"nv_inference_{part}_duration_us"
        for part in ("request", "queue", "compute_input", "compute_infer", "compute_output")
    ),
]


def validate(name, *arguments):
    program = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    if not program:
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def manifest(name):
    return yaml.safe_load((DEPLOY / "kubernetes" / f"{name}.yaml").read_text())


def test_the_systemd_unit(tmp_path):
    unit = tmp_path / "trackd.service"
    unit.write_text((DEPLOY / "systemd/trackd.service.in").read_text().replace("@bindir@", str(BUILD)))
    assert "trackd.service" not in validate("systemd-analyze", "verify", "--man=no", unit).stderr
    if "--offline" not in validate("systemd-analyze", "--help").stdout:
        pytest.skip("this systemd-analyze cannot rate a unit that is not running")
    validate("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


# Stands in for Slurm's: starts two tasks, and records their process ids.
SRUN = """#!/bin/bash
while [[ $1 == -* ]]; do shift; done
for task in 0 1; do SLURM_PROCID=$task "$@" & echo $! >"$(dirname "$0")/pid$task"; done
wait
"""


def test_the_slurm_job_publishes_daemons_while_they_serve(tmp_path):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    folder = tmp_path / "the servers"
    env = {"PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}", "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "localhost"}
    options = ["--listen=127.0.0.1:0", "--device=cpu", f"--models={DEFAULT_MODELS}", "--log-format=json"]
    command = ["bash", DEPLOY / "slurm/trackd.sbatch", folder, *options]
    with subprocess.Popen(command, env=os.environ | env, start_new_session=True) as job:
        try:
            files = [folder / "7.0.url", folder / "7.1.url"]
            wait_until(lambda: job.poll() is not None or all(file.exists() for file in files))
            trackctl("status", "--server", ",".join(file.read_text().strip() for file in files), "--timeout=0")
            for task, stop in enumerate([signal.SIGKILL, signal.SIGTERM]):
                assert files[task].exists()
                os.kill(int((tmp_path / f"pid{task}").read_text()), stop)
                wait_until(lambda task=task: not files[task].exists())
            assert job.wait(PATIENCE_S) == 0
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


@pytest.mark.parametrize("path", CONTAINERFILES, ids=lambda path: path.suffix)
def test_containerfiles_install_what_the_build_needs(path):
    listed = re.search(r"BUILD_PACKAGES=\((.*?)\)", (SOURCE / "run").read_text(), re.DOTALL)[1]
    libraries = set(re.findall(r"(\S+-dev):", listed)) - {"libcmocka-dev"}
    assert libraries
    assert libraries <= set(path.read_text().split())


def is_in_image_context(path):
    """In .dockerignore, the last pattern that matches a path, or a folder above it, decides."""
    verdict = True
    for line in (SOURCE / ".dockerignore").read_text().splitlines():
        pattern = re.escape(line.lstrip("!")).replace(r"\*\*/", "(.+/)?").replace(r"\*", "[^/]*")
        if re.fullmatch(f"{pattern}(/.*)?", str(path)):
            verdict = line.startswith("!")
    return verdict


def test_an_image_gets_the_sources_and_nothing_that_a_build_made():
    """What is in the build folder would be among the sources after the README's build. No image runs the tests."""
    folders = [
        folder.name for folder in SOURCE.iterdir() if folder.name != "tests" and is_in_image_context(folder.name)
    ]
    paths = [*BUILD.iterdir(), *(path for name in folders for path in (BUILD / name).rglob("*"))]
    made = [path.relative_to(BUILD) for path in paths if not path.is_dir()]
    assert Path("config.status") in made
    assert [path for path in [*made, Path("tokens")] if is_in_image_context(path)] == []
    makefiles = [SOURCE / "Makefile.am", *SOURCE.glob("*/Makefile.inc"), *SOURCE.glob("*/*/Makefile.inc")]
    named = {word for file in makefiles for word in re.findall(r"\b\w+/[\w/.-]+\.\w+", file.read_text())}
    sources = [name for name in named if (SOURCE / name).is_file() and not name.startswith(("docs/", "ci/"))]
    assert len(sources) > 100
    assert [name for name in ["configure.ac", "m4/cuda.m4", *sources] if not is_in_image_context(name)] == []


def test_the_manifests_fit_the_schema():
    builtin = [DEPLOY / "kubernetes" / f"{name}.yaml" for name in ("deployment", "service", "disruption-budget")]
    done = validate("kubernetes-validate", "--strict", *builtin)
    assert done.stdout.count(" passed for resource ") == len(builtin)


def test_the_kustomization():
    made = {item["kind"]: item for item in yaml.safe_load_all(validate("kubectl", "kustomize", DEPLOY).stdout)}
    assert set(made) == {"Deployment", "Service", "PodDisruptionBudget", "ScaledObject"}
    (container,) = made["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"].endswith("/trackd:cuda")


def lists_models_without_a_token(address):
    """By gRPC, as SONIC first does."""
    with triton.InferenceServerClient(address) as client:
        try:
            return len(client.get_model_repository_index().models) > 0
        except InferenceServerException as error:
            assert error.status() == "StatusCode.UNAUTHENTICATED"
            return False


@pytest.mark.parametrize("peers", [None, "127.0.0.0/8"])
def test_the_pod_s_options_and_probes_work(start_daemon, small_models, tmp_path, peers):
    (container,) = manifest("deployment")["spec"]["template"]["spec"]["containers"]
    (tmp_path / "tokens").write_text("secret\n")
    mounted, (variable,) = container["volumeMounts"][0]["mountPath"], container["env"]
    options = [
        option.replace(mounted, str(tmp_path)).replace(f"$({variable['name']})", peers or variable["value"])
        for option in container["args"]
    ]
    daemon = start_daemon(*options, models=small_models)
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert daemon.request(container[probe]["httpGet"]["path"]).status == 200
    assert lists_models_without_a_token(daemon.address) == bool(peers)
    assert {port["targetPort"] for port in manifest("service")["spec"]["ports"]} == {container["ports"][0]["name"]}


def supersonic_values():
    values = yaml.safe_load((DEPLOY / "supersonic/values.yaml").read_text())
    assert values["triton"] == values["inferenceServer"]
    return values["triton"]


def test_supersonic_s_values_open_no_port_as_they_are(small_models):
    values = supersonic_values()
    command = [*values["command"], *values["args"], "--device=cpu", f"--models={small_models}", "--check"]
    done = subprocess.run(
        command, env=os.environ | {"PATH": str(BUILD)}, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 1
    assert "--trusted-peers" in done.stderr


def test_supersonic_s_pod_serves_for_a_while_once_told_to_stop(small_models):
    """The wait ends here when a line is read, and not after a time."""
    command = [re.sub(r"sleep \d+", "echo waiting >&2; read line", word) for word in supersonic_values()["command"]]
    command += ["--listen=127.0.0.1:0", "--device=cpu", "--threads=1", f"--models={small_models}"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PATH": str(BUILD)}, start_new_session=True, **pipes) as pod:
        try:
            url = next(line for line in pod.stderr if "listening on" in line).split()[-1]
            pod.terminate()
            assert "waiting\n" in pod.stderr
            trackctl("status", "--server", url, "--timeout=0")
            assert "SIGTERM: draining" in pod.communicate("\n", PATIENCE_S)[1]
            assert pod.returncode == 0
        finally:
            if pod.poll() is None:
                os.killpg(pod.pid, signal.SIGKILL)


@pytest.mark.parametrize("peers", ["127.0.0.0/8", "192.0.2.0/24"])
def test_supersonic_s_ports_probes_and_metrics(small_models, tmp_path, peers):
    values = supersonic_values()
    ports = [option.rpartition(":")[2] for option in values["args"] if option.startswith("--listen=")]
    assert [(port["name"], str(port["targetPort"])) for port in values["service"]["ports"]] == list(
        zip(("http", "grpc", "metrics"), ports)
    )
    options = [re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", option) for option in values["args"]]
    options[options.index("--trusted-peers=")] += peers
    daemon = Daemon([*options, "--device=cpu", "--threads=1", f"--models={small_models}"], {}, tmp_path / "log")
    try:
        http, grpc, metrics = daemon.wait_for_log("(?s)" + r'listening on http://([^\s"]+)".*' * 3).groups()
        assert daemon.request(values["startupProbe"]["httpGet"]["path"]).status == 200
        assert lists_models_without_a_token(grpc) == peers.startswith("127")
        daemon.address = metrics
        assert set(SUPERSONIC_METRICS) <= set(re.findall(r"\bnv_\w+", daemon.request("/metrics").body.decode()))
        validate(*(word.replace(f"127.0.0.1:{ports[0]}", http) for word in values["readinessProbe"]["command"]))
    finally:
        daemon.stop()


def test_the_alerts():
    validate("promtool", "check", "config", DEPLOY / "monitoring/prometheus.yml")
    validate("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def queries():
    panels = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
    (group,) = yaml.safe_load((DEPLOY / "monitoring/alerts.yml").read_text())["groups"]
    return [
        *(target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]),
        *(rule["expr"] for rule in group["rules"]),
        manifest("autoscaler")["spec"]["triggers"][0]["metadata"]["query"],
    ]


def test_every_query_parses(tmp_path):
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries())]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    validate("promtool", "check", "rules", tmp_path / "rules.yml")


def test_every_query_names_real_metrics(daemon):
    """Those of a GPU are absent here, and are looked for in the manual."""
    trackctl("load", "echo", "--count=1", "--server", daemon.url)
    names = re.compile(r"\b(?:trackd|nv)_\w+")
    of_gpus = re.findall(r"nv_(?:gpu|energy)\w+", (SOURCE / "docs/reference/monitoring.md").read_text())
    served = names.findall(daemon.request("/metrics").body.decode())
    assert set(names.findall(" ".join(queries()))) <= {*served, *of_gpus}
