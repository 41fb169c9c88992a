"""SIGHUP."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon_process import FailedToStart, Refused
from scraping import Scrape, wait_for_metric
from small_events import NETWORK, assert_identical, graph, payload, write_network

pytestmark = pytest.mark.threads


def hash_of(daemon):
    return daemon.infer("net", graph()).parameters["model_hash"]


def test_reloads_under_load_drop_nothing_and_mix_nothing(start_on_gpus, small_models):
    daemon = start_on_gpus(2)
    expected = {}
    for version in (1, 0):
        write_network(small_models / "net", bias=version)
        daemon.reload()
        outputs, parameters = daemon.infer("net", graph())
        expected[parameters["model_hash"]] = outputs
    assert len({outputs["scores"].tobytes() for outputs in expected.values()}) == 2
    done = threading.Event()

    def send(_):
        while not done.is_set():
            outputs, parameters = daemon.infer("net", graph())
            assert_identical(outputs, expected[parameters["model_hash"]])

    with ThreadPoolExecutor(4) as pool:
        senders = pool.map(send, range(4))
        try:
            for version in range(1, 9):
                write_network(small_models / "net", bias=version % 2)
                assert "0 could not be loaded" in daemon.reload()
                assert hash_of(daemon) == list(expected)[1 - version % 2]
        finally:
            done.set()
        list(senders)


def test_waiting_events_keep_their_version_and_a_pin_holds(start_daemon, small_models):
    daemon = start_daemon(models=small_models, config={"batch_delay_us": 60_000_000, "max_batch_events": 2})
    first, second = daemon.submit("net", graph()), daemon.submit("net", graph())
    old = first().parameters["model_hash"]
    second()
    pinned = {"parameters": {"model_hash": old}}
    waiting, removed = daemon.submit("net", graph(), **pinned), daemon.submit("echo", payload(3))
    wait_for_metric(daemon, "nv_inference_pending_request_count", 2)

    write_network(small_models / "net", bias=1)
    shutil.move(small_models / "echo", small_models / "mirror")
    daemon.reload()
    assert "unloaded model 'echo'" in daemon.log
    assert Scrape(daemon)("nv_inference_pending_request_count", model="net") == 1
    assert [each["name"] for each in json.loads(daemon.request("/v2/repository/index", b"").body)] == ["mirror", "net"]
    with pytest.raises(Refused, match=f"400 failed_precondition: .*pins '{old}'"):
        daemon.infer("net", graph(), **pinned)
    with pytest.raises(Refused, match="404"):
        daemon.infer("echo", payload(3))
    daemon.stop()
    assert waiting().parameters["model_hash"] == old
    assert_identical(removed().outputs, payload(3))


def test_a_broken_model_leaves_the_old_one_serving(start_daemon, small_models):
    daemon = start_daemon(models=small_models)
    before = hash_of(daemon)
    (small_models / "net" / "weights.safetensors").write_bytes(b"cut short")
    (small_models / "new").mkdir()
    (small_models / "new" / "model.json").write_text("{")
    assert "2 models serve, and 2 could not be loaded" in daemon.reload()
    assert "cannot load model 'net', so its old version still serves" in daemon.log
    assert daemon.log.count("loaded model 'echo'") == 1

    shutil.rmtree(small_models)
    assert "the old models still serve: cannot read the models folder" in daemon.reload()
    assert hash_of(daemon) == before
    assert Scrape(daemon)("trackd_reloads_total", result="failed") == 2


@pytest.mark.parametrize("loss", ["file", "link"])
def test_a_model_that_has_lost_its_settings_keeps_serving(start_daemon, small_models, tmp_path, loss):
    (small_models / "net").rename(tmp_path / "net")
    (small_models / "net").symlink_to(tmp_path / "net")
    daemon = start_daemon(models=small_models)
    before = hash_of(daemon)
    if loss == "file":
        (tmp_path / "net" / "model.json").unlink()
    else:
        shutil.rmtree(tmp_path / "net")
    assert "failed: 2 models serve, and 1 could not be loaded" in daemon.reload()
    assert (hash_of(daemon), Scrape(daemon)("trackd_reloads_total", result="failed")) == (before, 1)
    with pytest.raises(FailedToStart, match=r"net/model\.json: No such file"):
        start_daemon(models=small_models)


def test_what_is_not_meant_as_a_model_is_passed_over(start_daemon, small_models):
    for name in (".staging", "lost+found", "net.pruning", "common"):
        (small_models / name).mkdir()
    (small_models / "README").touch()
    (small_models / "net" / "weights.safetensors").rename(small_models / "common" / "weights.safetensors")
    (small_models / "net" / "model.json").write_text(json.dumps(NETWORK | {"weights": "../common/weights.safetensors"}))
    assert start_daemon(models=small_models).reload() == "reload ended: 2 models serve, and 0 could not be loaded\n"


def test_a_changed_configuration_fails_the_reload(start_daemon, small_models, tmp_path):
    path = tmp_path / "trackd.json"
    path.write_text('{"max_batch_events": 4, "threads": 1}')
    daemon = start_daemon(f"--config={path}", models=small_models, threads=2)
    for text, complaint in [
        ('{"max_batch_events": 5}', "'max_batch_events' has changed, which needs a restart"),
        ('{"max_batch_events": 4, "token_file": "tokens"}', "'token_file' has changed"),
        ("{}", "'max_batch_events' has changed"),
        ("{", "keeping the old configuration"),
        ('{"format": 1, "threads": 3, "max_batch_events": 4}', None),  # the command line overrides `threads`
    ]:
        path.write_text(text)
        earlier = len(daemon.log)
        assert ("failed" in daemon.reload()) == bool(complaint)
        assert not complaint or complaint in daemon.log[earlier:]
    assert Scrape(daemon)("trackd_reloads_total", result="failed") == 4


def test_a_model_must_fit_beside_the_old_one(start_daemon, small_models):
    daemon = start_daemon(models=small_models, config={"cpu_memory_mib": 5, "idle_release_s": 0})
    write_network(small_models / "net", width=512, layers=4)  # 2 MiB
    daemon.reload()
    before = hash_of(daemon)  # its lane keeps 2 MiB, which the next reload needs
    write_network(small_models / "net", width=512, layers=4, bias=1)
    assert "0 could not be loaded" in daemon.reload()
    write_network(small_models / "net", width=512, layers=7)
    assert "1 could not be loaded" in daemon.reload()
    assert "of its budget of 5 MiB in use" in daemon.log
    assert hash_of(daemon) != before


def test_old_versions_give_their_memory_back(start_on_gpus, small_models):
    daemon = start_on_gpus()
    held = Scrape(daemon)("trackd_device_memory_bytes")
    for version in range(1, 4):
        write_network(small_models / "net", bias=version)
        daemon.reload()
    wait_for_metric(daemon, "trackd_device_memory_bytes", held)


def test_a_new_version_is_checked_on_every_gpu(start_on_gpus, gpus, small_models):
    daemon = start_on_gpus(2)
    before = hash_of(daemon)
    write_network(small_models / "net", bias=1)
    gpus.set("garbled", 1)
    daemon.reload()
    gpus.clear("garbled", 1)
    assert "model 'net' on cuda:1: the start-up event failed" in daemon.log
    assert hash_of(daemon) == before

    gpus.set("fail", 0)
    assert "0 could not be loaded" in daemon.reload()
    daemon.wait_for_log("cuda:0 has left the pool")
    assert hash_of(daemon) != before


@pytest.mark.slow
def test_a_gpu_that_hangs_during_a_reload_leaves(start_on_gpus, gpus, small_models):
    daemon = start_on_gpus(device="cuda,cpu", config={"device_timeout_ms": 300})
    gpus.set("hang")
    write_network(small_models / "net", bias=1)
    assert "0 could not be loaded" in daemon.reload()
    daemon.wait_for_log("cuda:0 has left the pool")
    assert daemon.infer("net", graph()).parameters["device"] == "cpu"
