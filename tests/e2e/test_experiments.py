"""The calls of ATLAS's Athena and CMS's SONIC, in their order and with their types, on models of hits."""

import queue

import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.utils import triton_to_np_dtype

from athena_features import features_of, tracks_in, tracks_in_labels, write_variant
from daemon_process import PATIENCE_S
from default_events import simulated_hits
from grpc_calls import inputs_for, outputs_of
from small_events import assert_identical, hits
from test_grpc import local_config


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_variant(folder / "MetricLearning", "ftf_tracks_itk", feature_names="athena", integer_outputs="INT64")
    write_variant(folder / "tracks", "pixel_tracks", optional_inputs=[])
    write_variant(folder / "all_inputs", "pixel_tracks")
    return folder


@pytest.fixture(scope="module")
def daemon(start_module_daemon, models, tmp_path_factory):
    """It has tokens for other clients. These send none."""
    tokens = tmp_path_factory.mktemp("secrets") / "tokens"
    tokens.write_text("word")
    return start_module_daemon(f"--token-file={tokens}", "--trusted-peers=127.0.0.1", models=models)


@pytest.fixture(scope="module")
def client(daemon):
    with triton.InferenceServerClient(daemon.address) as connected:
        yield connected


def raw_output(result, name):
    response = result.get_response()
    return response.raw_output_contents[[output.name for output in response.outputs].index(name)]


def test_athenas_gnn_tool(client, daemon, tmp_path):
    model = "MetricLearning"
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(model)
    event = simulated_hits("itk", 3, 1, tmp_path)
    result = client.infer(model, inputs_for({"FEATURES": features_of(event)}))  # it names no outputs
    found = tracks_in_labels(raw_output(result, "LABELS"))
    assert len(found) > 10
    assert sorted(found) == sorted(tracks_in(daemon.infer(model, event).outputs))


def test_athenas_plain_tool_sends_and_reads_only_fp32_and_int64(client, daemon, tmp_path):
    event = simulated_hits("itk", 3, 1, tmp_path)
    sent = {name: column.astype("f4" if name in "xyz" else "i8") for name, column in event.items()}
    result = client.infer("MetricLearning", inputs_for(sent))
    read = {name: np.frombuffer(raw_output(result, name), "i8") for name in ("track_offsets", "track_hits")}
    assert tracks_in(read) == tracks_in(daemon.infer("MetricLearning", event).outputs) != []


def sonic_finds_wrong_checksums(local, remote, version):
    """As TritonClient's constructor does, it compares the keys that start with modelVersion and a slash."""
    sums = [
        {key: value for key, value in agent.parameters.items() if key.startswith(f"{version}/")}
        for config in (local, remote)
        for agent in config.model_repository_agents.agents
        if agent.name == "checksum"
    ]
    return sums[0] != sums[1]


@pytest.mark.parametrize("version", ["", "1"])
def test_sonic_refuses_another_model_of_the_same_name(client, models, version, tmp_path):
    remote = client.get_model_config("tracks", version).config
    assert local_config(models, "tracks") == remote
    assert not sonic_finds_wrong_checksums(local_config(models, "tracks"), remote, version)
    write_variant(tmp_path / "tracks", "pixel_tracks", optional_inputs=[], max_hits=10**6)
    assert sonic_finds_wrong_checksums(local_config(tmp_path, "tracks"), remote, version)


def test_a_model_lists_only_the_optional_inputs_that_it_names(client):
    required = list(hits())
    assert [tensor.name for tensor in client.get_model_metadata("tracks").inputs] == required
    assert {tensor.name for tensor in client.get_model_metadata("all_inputs").inputs} > set(required)


@pytest.mark.parametrize(("model", "version", "compression"), [("tracks", "", None), ("all_inputs", "1", "deflate")])
def test_a_sonic_job(client, daemon, models, model, version, compression):
    """It sends every input that is listed, and names every output. A verbose one reads statistics around each event."""
    assert client.get_server_metadata().version
    assert model in [each.name for each in client.get_model_repository_index().models]
    remote = client.get_model_config(model, version).config
    assert not sonic_finds_wrong_checksums(local_config(models, model), remote, version)
    metadata, event = client.get_model_metadata(model, version), hits(8)
    zeros = {
        each.name: np.zeros(np.maximum(each.shape, 0), triton_to_np_dtype(each.datatype)) for each in metadata.inputs
    }

    def successes():
        return client.get_inference_statistics(model, version).model_stats[0].inference_stats.success.count

    before, answers = successes(), queue.Queue()
    client.async_infer(
        model,
        inputs_for(zeros | event),
        lambda result, error: answers.put(error or result),
        version,
        [triton.InferRequestedOutput(each.name) for each in metadata.outputs],
        client_timeout=PATIENCE_S,
        compression_algorithm=compression,
    )
    found = outputs_of(answers.get(timeout=PATIENCE_S))
    assert successes() == before + 1
    assert len(tracks_in(found)) == 8
    assert_identical(found, daemon.infer("tracks", event).outputs)
