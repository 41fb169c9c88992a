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
import yaml

from daemon_process import BUILD, DEFAULT_MODELS, PATIENCE_S, SOURCE, wait_until
from trackctl_process import trackctl

DEPLOY = SOURCE / "deploy"
CONTAINERFILES = sorted(DEPLOY.glob("containers/Containerfile.*"))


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


def test_the_manifests_fit_the_schema():
    builtin = [DEPLOY / "kubernetes" / f"{name}.yaml" for name in ("deployment", "service", "disruption-budget")]
    done = validate("kubernetes-validate", "--strict", *builtin)
    assert done.stdout.count(" passed for resource ") == len(builtin)


def test_the_kustomization_holds_haproxy_s_own_file():
    made = {item["kind"]: item for item in yaml.safe_load_all(validate("kubectl", "kustomize", DEPLOY).stdout)}
    assert set(made) == {"ConfigMap", "Deployment", "Service", "PodDisruptionBudget", "ScaledObject"}
    assert made["ConfigMap"]["data"] == {"haproxy.cfg": (DEPLOY / "haproxy.cfg").read_text()}


def test_the_pod_s_options_and_probes_work(start_daemon, tmp_path):
    (container,) = manifest("deployment")["spec"]["template"]["spec"]["containers"]
    (tmp_path / "tokens").write_text("secret\n")
    mounted = container["volumeMounts"][0]["mountPath"]
    daemon = start_daemon(*(option.replace(mounted, str(tmp_path)) for option in container["args"]))
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert daemon.request(container[probe]["httpGet"]["path"]).status == 200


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
