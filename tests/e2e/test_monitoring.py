"""/metrics, statistics, NVML and the log."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import time
from datetime import datetime, timezone

import pytest

from daemon_process import BUILD, DEFAULT_MODELS, SOURCE, Endpoint, Refused, encode_binary
from scraping import Scrape, wait_for_metric
from small_events import hits, payload

ECHO = "/v2/models/echo/infer"


@pytest.fixture(scope="module")
def used(start_module_daemon):
    """A daemon that has run two batches of three, and refused three events; and the six replies' parameters."""
    daemon = start_module_daemon(config={"batch_delay_us": 60_000_000, "max_batch_events": 3})
    for model, event, options in [("seeds", {}, {}), ("seeds", hits(), {"timeout": 1000}), ('no"such', {}, {})]:
        with pytest.raises(Refused):
            daemon.infer(model, event, parameters=options)
    waits = [daemon.submit("seeds", hits(seed=seed)) for seed in range(6)]
    return daemon, [wait().parameters for wait in waits]


def test_tritons_counters_agree_with_the_replies(used):
    daemon, replies = used
    scrape = Scrape(daemon)
    expected = {
        "request_success": 6,
        "request_failure": 2,
        "count": 6,
        "exec_count": 2,
        "pending_request_count": 0,
        "queue_duration_us": sum(reply["queue_us"] for reply in replies),
        "compute_infer_duration_us": sum(reply["compute_us"] for reply in replies),
    }
    for name, value in expected.items():
        assert scrape(f"nv_inference_{name}", model="seeds", version="1") == value, name
        assert f'\nnv_inference_{name}{{model="echo",' in scrape.text
    assert scrape("nv_inference_request_duration_us", model="seeds") >= expected["queue_duration_us"]
    assert scrape("nv_inference_request_failure", reason="REJECTED") == 1


def test_the_times_to_decode_and_to_encode(start_daemon):
    daemon = start_daemon()
    data = {"name": "data", "datatype": "UINT8", "shape": [50_000], "data": [7] * 50_000}
    assert daemon.request(ECHO, json.dumps({"inputs": [data]})).status == 200
    scrape, statistics = Scrape(daemon), json.loads(daemon.request("/v2/models/echo/stats").body)["model_stats"][0]
    parts = {part: scrape(f"nv_inference_{part}_duration_us") for part in ("compute_input", "compute_output")}
    assert min(parts.values()) > 0 and sum(parts.values()) <= scrape("nv_inference_request_duration_us")
    assert parts == {part: statistics["inference_stats"][part]["ns"] / 1000 for part in parts}


def test_statuses_histograms_and_devices(used):
    daemon, replies = used
    scrape = Scrape(daemon)
    statuses = {(*each.labels.values(),): each.value for each in scrape.all("trackd_requests") if each.value}
    assert statuses == {
        ("seeds", "ok"): 6,
        ("seeds", "invalid_argument"): 1,
        ("seeds", "deadline_exceeded"): 1,
        ("", "not_found"): 1,
    }
    assert "such" not in scrape.text
    for name, values in {
        "queue_seconds": [reply["queue_us"] / 1e6 for reply in replies],
        "compute_seconds": [reply["compute_us"] / 1e6 for reply in replies],
        "batch_size": [3, 3],
    }.items():
        buckets = scrape.all(f"trackd_{name}_bucket", model="seeds")
        assert len(buckets) > 10
        for bucket in buckets:
            assert bucket.value == sum(value <= float(bucket.labels["le"]) for value in values)
        assert scrape(f"trackd_{name}_sum", model="seeds") == pytest.approx(sum(values))
    assert scrape("trackd_ready") == scrape("trackd_device_up", device="cpu") == 1
    assert scrape("trackd_device_events", device="cpu") == 6
    assert 0 < scrape("trackd_device_memory_bytes") < scrape("trackd_device_memory_limit_bytes")


def test_statistics(used):
    daemon, replies = used
    (seeds,) = json.loads(daemon.request("/v2/models/seeds/versions/1/stats").body)["model_stats"]
    assert (seeds["name"], seeds["inference_count"], seeds["execution_count"]) == ("seeds", 6, 2)
    assert seeds["inference_stats"]["queue"] == {"count": 6, "ns": sum(reply["queue_us"] for reply in replies) * 1000}
    assert seeds["inference_stats"]["fail"]["count"] == 2
    assert [(batch["batch_size"], batch["compute_infer"]["count"]) for batch in seeds["batch_stats"]] == [(3, 2)]
    assert 0 <= time.time() - seeds["last_inference"] / 1000 < 3600
    everything = json.loads(daemon.request("/v2/models/stats").body)["model_stats"]
    assert seeds in everything
    assert len(everything) == len(list(DEFAULT_MODELS.glob("*/model.json")))
    assert daemon.request("/v2/models/tracks/stats").status == 404


def test_odd_names_are_escaped_and_counts_outlast_a_reload(start_daemon, tmp_path):
    name = 'a"b\\é'
    shutil.copytree(DEFAULT_MODELS / "echo", tmp_path / name)
    daemon = start_daemon(models=tmp_path)
    daemon.infer("a%22b%5C%C3%A9", payload(1))
    daemon.process.send_signal(signal.SIGHUP)
    wait_for_metric(daemon, "trackd_reloads", 1, result="ok")
    assert Scrape(daemon)("nv_inference_count", model=name) == 1


@pytest.fixture
def with_nvml(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(BUILD / ".libs" / "mock_nvml.so")
    shutil.copytree(DEFAULT_MODELS / "echo", tmp_path / "echo")
    (tmp_path / "energy").write_text("5000000")
    gpus = {"TRACKD_CUDA_MODULE": str(BUILD / ".libs" / "mock_gpus.so"), "MOCK_GPUS": "gg"}
    return {**gpus, "LD_LIBRARY_PATH": str(tmp_path), "MOCK_NVML_ENERGY": str(tmp_path / "energy")}


def test_energy_counts_from_the_start(start_daemon, with_nvml, tmp_path):
    daemon = start_daemon(models=tmp_path, device="cuda:0", env=with_nvml)
    assert Scrape(daemon).all("trackd_energy_per_event_joules") == []
    for _ in range(4):
        daemon.infer("echo", payload(1))
    (tmp_path / "next").write_text("5010000")
    (tmp_path / "next").replace(tmp_path / "energy")
    wait_for_metric(daemon, "nv_energy_consumption", 10)
    assert Scrape(daemon)("trackd_energy_per_event_joules") == 2.5


def test_nvml(start_daemon, with_nvml, tmp_path):
    scrape = Scrape(start_daemon(models=tmp_path, device="cuda:0,1,cpu", env=with_nvml))
    for name, values in {
        "nv_gpu_utilization": [0.75, 0.76],
        "nv_gpu_power_usage": [212.5],
        "nv_gpu_power_limit": [400],
        "nv_gpu_memory_used_bytes": [1 << 30, 2 << 30],
        "nv_gpu_memory_total_bytes": [80 << 30] * 2,
    }.items():
        assert [sample.value for sample in scrape.all(name)] == values
    assert scrape.all("nv_gpu_utilization")[1].labels == {"gpu_uuid": "GPU-0000:01:00.0", "device": "cuda:1"}
    manual = (SOURCE / "docs/reference/monitoring.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\w+)", scrape.text) if f"`{name}`" not in manual] == []


def test_a_broken_nvml_costs_only_its_figures(start_daemon, with_nvml, tmp_path):
    del with_nvml["MOCK_NVML_ENERGY"]
    daemon = start_daemon(models=tmp_path, device="cuda", env=with_nvml)
    assert "no figures from NVML: NVML did not start" in daemon.log
    assert "nv_gpu" not in Scrape(daemon).text


FORGED = 'x" status="ok\ntrackd: forged\u2028\x1b[2J'


def test_a_failure_is_one_line_with_its_id(start_daemon):
    daemon = start_daemon()
    daemon.infer("echo", payload(1), headers={"X-Request-Id": "good"})
    named = daemon.request(ECHO, *encode_binary({"a\nb": payload(1)["data"]}, id=FORGED))
    assert named.headers["X-Request-Id"] == 'x" status="ok?trackd: forged%E2%80%A8?[2J'
    daemon.request(ECHO, b"{", {"X-Request-Id": "run 7", "X-Forwarded-For": "192.0.2.1, 192.0.2.2"})
    unnamed = daemon.request("/v3")
    daemon.stop()
    first, second, third = (line for line in daemon.log.splitlines() if "request" in line or "forged" in line)
    assert re.fullmatch(
        r'trackd: request id="x\\" status=\\"ok\?trackd: forged\\u2028\?\[2J" client="127.0.0.1" model="echo" '
        r"""status="invalid_argument" total_us=\d+ error="the model has no input 'a\?b'\"""",
        first,
    )
    assert 'id="run 7" client="192.0.2.2" model="echo"' in second
    assert f'id="{unnamed.headers["X-Request-Id"]}"' in third


def test_json_logs(start_daemon):
    daemon = start_daemon("--log-format=json", "--log-requests")
    reply = json.loads(daemon.request(ECHO, *encode_binary(payload(1), id=FORGED)).body)["parameters"]
    daemon.stop()
    lines = [json.loads(line) for line in daemon.log.splitlines()]
    (request,) = (line for line in lines if line["message"] == "request")
    assert (request["id"], request["status"]) == (re.sub("[\n\x1b]", "?", FORGED), "ok")
    assert all(request[key] == reply[key] for key in ("queue_us", "compute_us", "batch_size", "device"))
    logged = datetime.strptime(lines[-1]["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert 0 <= (datetime.now(timezone.utc) - logged).total_seconds() < 3600


def refuse_many(endpoint, count):
    connection = endpoint.connect()
    for _ in range(count):
        connection.request("POST", "/v2/models/" + "m" * 100 + "/infer", b'{"inputs": []}')
        assert connection.getresponse().read()
    connection.close()


def test_a_flood_of_failures_is_counted_in_full_but_not_logged(start_daemon):
    daemon = start_daemon()
    began = time.monotonic()
    refuse_many(daemon, 500)
    seconds = time.monotonic() - began
    assert Scrape(daemon)("trackd_requests", status="not_found") == 500
    daemon.stop()
    assert 20 <= daemon.log.count("not_found") <= 20 * (seconds + 2)


@pytest.mark.parametrize("reader", ["stops", "resumes", "closes"])
@pytest.mark.slow
def test_a_log_reader_that_does_not_read(reader):
    command = [BUILD / "trackd", "--listen=127.0.0.1:0", f"--models={DEFAULT_MODELS}", "--device=cpu", "--log-requests"]
    process = subprocess.Popen([*command, "--threads=1"], stderr=subprocess.PIPE, text=True)
    try:
        fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, os.sysconf("SC_PAGESIZE"))
        daemon = Endpoint()
        daemon.address = next(line for line in process.stderr if "listening" in line).split("//")[1].strip()
        if reader == "closes":
            process.stderr.close()
        refuse_many(daemon, 10 if reader == "closes" else 2500)
        process.send_signal(signal.SIGHUP)
        wait_for_metric(daemon, "trackd_reloads", 1)
        assert daemon.infer("echo", payload(5)).outputs["data"].size == 5
        assert (Scrape(daemon)("trackd_log_dropped") > 0) == (reader != "closes")
        process.terminate()
        if reader == "resumes":
            log = process.stderr.read()
            assert re.search(r"^trackd: dropped \d+ lines", log, re.MULTILINE)
            assert all(line.count("trackd: ") == 1 for line in log.splitlines())
        assert process.wait(300) == 0
    finally:
        process.kill()
        process.stderr.close()
