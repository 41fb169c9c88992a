"""NVIDIA's HTTP client, unchanged."""

import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from daemon_process import datatype_of
from small_events import assert_identical, hits, payload


@pytest.fixture
def client(daemon):
    with triton.InferenceServerClient(daemon.address) as connected:
        yield connected


def inputs_for(event, binary=True):
    return [
        triton.InferInput(name, array.shape, datatype_of(array)).set_data_from_numpy(array, binary)
        for name, array in event.items()
    ]


def test_discovery(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("seeds", "1")
    assert not client.is_model_ready("tracks")
    server = client.get_server_metadata()
    assert (server["name"], server["extensions"]) == (
        "trackd",
        ["binary_tensor_data", "model_configuration", "statistics"],
    )
    assert client.get_model_metadata("echo")["inputs"] == [{"name": "data", "datatype": "UINT8", "shape": [-1]}]
    assert {"name": "seeds", "version": "1", "state": "READY"} in client.get_model_repository_index()


@pytest.mark.parametrize("binary_in", [True, False])
@pytest.mark.parametrize("binary_out", [True, False, None])
@pytest.mark.parametrize("tracks", [0, 10])
def test_infer(daemon, client, binary_in, binary_out, tracks):
    expected = daemon.infer("seeds", hits(tracks)).outputs
    outputs = None if binary_out is None else [triton.InferRequestedOutput(name, binary_out) for name in expected]
    result = client.infer(
        "seeds", inputs_for(hits(tracks), binary_in), outputs=outputs, request_id="7", priority=1, timeout=10**9
    )
    assert_identical({name: result.as_numpy(name) for name in expected}, expected)
    assert result.get_response()["id"] == "7"


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_compression(daemon, client, compression):
    result = client.infer(
        "seeds",
        inputs_for(hits()),
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert result.as_numpy("seeds").tobytes() == daemon.infer("seeds", hits()).outputs["seeds"].tobytes()


def test_configuration_and_statistics(daemon, client):
    model_hash = daemon.infer("echo", payload(1)).parameters["model_hash"]
    data = {"name": "data", "data_type": "TYPE_UINT8", "dims": [-1]}
    assert client.get_model_config("echo") == {
        "name": "echo",
        "platform": "echo",
        "backend": "trackd",
        "max_batch_size": 0,
        "input": [{**data, "optional": False}],
        "output": [data],
        "model_repository_agents": {
            "agents": [{"name": "checksum", "parameters": {"1/model_hash": model_hash, "/model_hash": model_hash}}]
        },
    }
    assert client.get_inference_statistics("echo")["model_stats"][0]["inference_count"] == 1


def test_errors_reach_the_caller(client):
    with pytest.raises(InferenceServerException, match="input 'layer_id' is missing") as caught:
        client.infer("seeds", inputs_for(hits())[:-1])
    assert caught.value.status() == "400"
