"""A network's gpu_precision and cpu_precision, each of which stands in for fp32 on its own devices."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from daemon_process import DEFAULT_MODELS, DEVICES, FailedToStart
from gnn_models import export, polar
from small_events import assert_identical, write_network
from trackctl_process import simulate
from trackd.training.cli import main
from trackd.training.folder_reader import read_network

DEFAULT = DEFAULT_MODELS / "edge_scores"


def convert(source, folder, *options):
    assert main(["convert", str(source), str(folder), *options]) == 0
    return json.loads((folder / "model.json").read_text())


def small_graph(folder):
    (event,) = simulate(folder / "events", "--pileup=20")
    exported = export(DEFAULT_MODELS / "gnn_tracks", event, folder)
    features = np.stack(list(polar(exported).values()), axis=1).astype("f4")
    return {"node_features": features, "edge_index": exported["edge_index"]}


def test_it_is_written_only_if_asked_for_and_read_back(tmp_path, capsys):
    assert read_network(DEFAULT).gpu_precision == "fp16"
    assert not {"gpu_precision", "cpu_precision"} & set(convert(DEFAULT, tmp_path / "plain", "--precision=fp32"))
    options = "--precision=fp32", "--gpu-precision=fp16", "--cpu-precision=bf16"
    asked = convert(tmp_path / "plain", tmp_path / "asked", *options)
    assert asked == json.loads((DEFAULT / "model.json").read_text())
    assert main(["convert", str(DEFAULT), str(tmp_path / "both"), "--precision=bf16", "--gpu-precision=fp16"]) != 0
    assert "--gpu-precision needs --precision fp32" in capsys.readouterr().err


@pytest.mark.heavy
@pytest.mark.slow
def test_a_gpu_uses_it_and_the_cpu_does_not(start_daemon, gpus, tmp_path):
    models = tmp_path / "models"
    convert(DEFAULT, models / "default", "--precision=fp32", "--gpu-precision=fp16")
    for precision in ("fp32", "fp16", "bf16"):
        convert(DEFAULT, models / precision, f"--precision={precision}")
    edited = convert(DEFAULT, models / "edited", "--precision=bf16") | {"gpu_precision": "fp16"}
    (models / "edited" / "model.json").write_text(json.dumps(edited))
    graph = small_graph(tmp_path)

    daemons = start_daemon(models=models), start_daemon(models=models, device="cuda", env=gpus.env())
    cpu, gpu = ({model.name: each.infer(model.name, graph).outputs for model in models.iterdir()} for each in daemons)
    assert_identical(cpu["default"], cpu["fp32"])
    for scores in (cpu, gpu):
        assert_identical(scores["edited"], scores["bf16"])

    def error(name):
        return np.abs(gpu[name]["scores"] - cpu["fp32"]["scores"]).mean()

    assert 10 * error("fp32") < error("default") < error("fp16") < error("bf16")


@pytest.mark.parametrize("device", [device for device in DEVICES if device.startswith("cpu")])
def test_only_a_cpu_with_the_instructions_uses_its_own(serve, tmp_path):
    models = tmp_path / "models"
    convert(DEFAULT, models / "default", "--precision=fp32", "--cpu-precision=bf16")
    for precision in ("fp32", "bf16"):
        convert(DEFAULT, models / precision, f"--precision={precision}")
    daemon, graph = serve(models), small_graph(tmp_path)
    default, fp32, bf16 = (daemon.infer(name, graph).outputs["scores"] for name in ("default", "fp32", "bf16"))
    if "avx512bf16" in daemon.log:
        assert 0 < np.abs(default - fp32).mean() < np.abs(bf16 - fp32).mean()
    else:
        assert default.tobytes() == fp32.tobytes()


def test_a_weight_that_it_cannot_hold_is_refused_on_any_host(start_daemon, tmp_path):
    folder = tmp_path / "net"
    write_network(folder)
    weights = load_file(folder / "weights.safetensors")
    save_file({name: 1e5 * tensor for name, tensor in weights.items()}, folder / "weights.safetensors")
    start_daemon(models=tmp_path)
    settings = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(settings | {"gpu_precision": "fp16"}))
    with pytest.raises(FailedToStart, match="a weight is too large for the model's precision"):
        start_daemon(models=tmp_path)
