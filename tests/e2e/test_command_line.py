"""Options, the configuration file, and the choice of devices."""

import json
import re
import shutil
import subprocess

import pytest

from daemon_process import BUILD, DEFAULT_MODELS, SOURCE, FailedToStart
from small_events import graph, payload, write_network


def run(*arguments):
    return subprocess.run([BUILD / "trackd", *arguments], capture_output=True, text=True, timeout=60)


def served(daemon):
    return [model["name"] for model in json.loads(daemon.request("/v2/repository/index", b"").body)]


def test_version():
    assert re.fullmatch(r"trackd \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_manuals_have_every_option_and_key():
    options = set(re.findall(r"--[a-z-]+", run("--help").stdout.split("\n\n")[1]))
    keys = set(re.findall(r'\{"(\w+)", TD_SETTING', (SOURCE / "server" / "options.c").read_text()))
    assert {"--listen", "--config", "batch_delay_us"} <= options | keys
    for manual in ("server/trackd.1", "docs/reference/daemon.md"):
        text = (SOURCE / manual).read_text().replace("\\-", "-")
        assert [word for word in options | keys if word not in text] == []


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("--port=1", "unknown option '--port=1'"),
        ("-xy", "unknown option '-xy'"),
        ("-hx", "unknown option '-hx'"),
        ("--tls", "unknown option '--tls'"),
        ("--check=1", "unknown option '--check=1'"),
        ("--threads", "--threads needs a value"),
        ("--thr", "--thr needs a value"),
        ("--threads=two", "'threads' must be a whole number from 0 to"),
        ("--threads=-1", "'threads' must be a whole number from 0 to"),
        ("serve", "unexpected argument 'serve'"),
        ("--config=/nonexistent/trackd.json", "/nonexistent/trackd.json"),
    ],
)
def test_bad_arguments(start_daemon, argument, words):
    with pytest.raises(FailedToStart, match=re.escape(words)) as failure:
        start_daemon(argument)
    assert failure.value.status == 2


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"config": {"max_batch": 2}}, r"config\.json: unknown key 'max_batch'"),
        ({"config": {"max_batch_events": 0}}, "'max_batch_events' must be a whole number from 1"),
        ({"models": "/nonexistent"}, "cannot read the models folder /nonexistent: No such file"),
        ({"models": DEFAULT_MODELS / "echo"}, "there are no models in"),
        ({"device": "tpu"}, "unknown device 'tpu'"),
    ],
)
def test_bad_settings(start_daemon, options, pattern):
    with pytest.raises(FailedToStart, match=pattern):
        start_daemon(**options)


def test_an_open_address_needs_a_trusted_network(start_daemon, tmp_path):
    """The folder has no models, so the daemon stops before it opens any socket."""
    with pytest.raises(FailedToStart, match=r"not a loopback address.*--trusted-network"):
        start_daemon("--listen=0.0.0.0:0", models=tmp_path)
    for arguments, config in [(["--trusted-network"], None), ([], {"trusted_network": True})]:
        with pytest.raises(FailedToStart, match="there are no models"):
            start_daemon("--listen=0.0.0.0:0", *arguments, models=tmp_path, config=config)


def test_a_port_in_use(daemon, start_daemon):
    with pytest.raises(FailedToStart, match=f"cannot listen on {daemon.address}: Address already in use") as failure:
        start_daemon(f"--listen={daemon.address}")
    assert failure.value.status == 1


def test_a_broken_model_stops_the_start(start_daemon, tmp_path):
    shutil.copytree(DEFAULT_MODELS / "echo", tmp_path / "good")
    (tmp_path / "typo").mkdir()
    (tmp_path / "typo" / "model.json").write_text('{"format": 1, "kind": "echo", "new\\nline": 1}')
    with pytest.raises(FailedToStart, match=r"typo/model\.json: unknown key 'new\?line'"):
        start_daemon(models=tmp_path)


def test_a_model_needs_a_name_that_can_be_sent(start_daemon, tmp_path):
    shutil.copytree(DEFAULT_MODELS / "echo", tmp_path / "caf\udce9")
    with pytest.raises(FailedToStart, match=r"caf\?: a model's name must be printable UTF-8"):
        start_daemon(models=tmp_path)


def test_the_command_line_wins_over_the_file(start_daemon, tmp_path):
    for name in ("mirror", ".hidden"):
        shutil.copytree(DEFAULT_MODELS / "echo", tmp_path / "mine" / name)
    (tmp_path / "mine" / "notes.txt").touch()
    path = tmp_path / "trackd.json"
    path.write_text(json.dumps({"models": "mine", "threads": 3, "http_threads": 1}))

    from_file = start_daemon(f"--config={path}", models=None, threads=None)
    assert (served(from_file), "3 threads" in from_file.log) == (["mirror"], True)
    assert from_file.infer("mirror", payload(1)).parameters["batch_size"] == 1
    overridden = start_daemon(f"--config={path}", threads=2)
    assert ("echo" in served(overridden), "2 threads" in overridden.log) == (True, True)


def with_gpus(letters):
    return {"TRACKD_CUDA_MODULE": str(BUILD / ".libs" / "mock_gpus.so"), "MOCK_GPUS": letters}


@pytest.fixture
def one_network(tmp_path):
    write_network(tmp_path / "net")
    return tmp_path


@pytest.mark.parametrize(
    ("gpus", "device", "words"),
    [
        ("", "cpu", "chose the CPU, because no GPU is visible"),
        ("g", "cuda:0", "found 1 GPU"),
        ("bg", "cuda:1", "left out a GPU: model 'net' on cuda:0: the start-up event failed: this GPU is broken"),
        ("bb", "cpu", "chose the CPU, because no GPU passed its start-up check"),
    ],
)
def test_auto_says_what_it_chose(start_daemon, one_network, gpus, device, words):
    daemon = start_daemon(models=one_network, device=None, env=with_gpus(gpus))
    assert words in daemon.log
    assert daemon.infer("net", graph()).parameters["device"] == device


@pytest.mark.parametrize(("device", "words"), [("cuda:0,1,2", "this GPU is broken"), ("cuda:3", "there is no cuda:3")])
def test_a_named_gpu_must_work(start_daemon, one_network, device, words):
    with pytest.raises(FailedToStart, match=words):
        start_daemon(models=one_network, device=device, env=with_gpus("gbg"))
