"""A model's properties, and the input and row of an error, by every way onto the wire."""

import json
import random
from urllib.parse import unquote

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton_grpc
import tritonclient.http as triton_http
from google.protobuf import unknown_fields
from tritonclient.grpc import service_pb2 as schema
from tritonclient.grpc import service_pb2_grpc

from daemon_process import datatype_of, encode_binary
from small_events import hits

SERVICE = "/inference.GRPCInferenceService/"
PROTO = {"Content-Type": "application/proto"}
PROPERTIES = {
    "echo": {"takes": "bytes"},
    "seeds": {"takes": "hits", "detector": "trackml"},
    "seeds_itk": {"takes": "hits", "detector": "itk"},
    "pixel_hits_cms": {"takes": "cells", "detector": "cms"},
    "edge_scores": {"takes": "graph"},
    "vertices": {"takes": "tracks"},
    "clue_clusters": {"takes": "points"},
}


@pytest.fixture(scope="module")
def proxy(start_module_haproxy, daemon):
    return start_module_haproxy([daemon])


def properties_in(metadata):
    """Triton's schema lacks KServe's field 6, a map of strings, so its entries are read as unknown fields."""
    entries = [field.data for field in unknown_fields.UnknownFieldSet(metadata) if field.field_number == 6]
    pairs = [schema.ModelMetadataRequest.FromString(entry) for entry in entries]  # two strings, as an entry is
    return {pair.name: pair.version for pair in pairs}


@pytest.mark.parametrize("model", PROPERTIES)
def test_properties_over_rest_and_protobuf(daemon, model):
    with triton_http.InferenceServerClient(daemon.address) as client:
        assert client.get_model_metadata(model)["properties"] == PROPERTIES[model]
    reply = daemon.request(
        SERVICE + "ModelMetadata", schema.ModelMetadataRequest(name=model).SerializeToString(), PROTO
    )
    assert properties_in(schema.ModelMetadataResponse.FromString(reply.body)) == PROPERTIES[model]


def test_properties_over_grpc(proxy):
    with triton_grpc.InferenceServerClient(proxy.grpc) as client:
        assert {model: properties_in(client.get_model_metadata(model)) for model in PROPERTIES} == PROPERTIES


def message_for(model, event):
    tensors = [{"name": name, "datatype": datatype_of(array), "shape": array.shape} for name, array in event.items()]
    raw = [array.tobytes() for array in event.values()]
    return schema.ModelInferRequest(model_name=model, inputs=tensors, raw_input_contents=raw)


@pytest.fixture(params=["rest", "protobuf", "grpc"])
def refuse(request, daemon):
    """Sends a bad event, and gives the headers or trailers of the refusal."""
    if request.param == "rest":
        yield lambda model, event: daemon.request(f"/v2/models/{model}/infer", *encode_binary(event)).headers
    elif request.param == "protobuf":
        path = SERVICE + "ModelInfer"
        yield lambda model, event: daemon.request(path, message_for(model, event).SerializeToString(), PROTO).headers
    else:
        with grpc.insecure_channel(request.getfixturevalue("proxy").grpc) as channel:

            def send(model, event):
                with pytest.raises(grpc.RpcError) as refusal:
                    service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(message_for(model, event))
                return dict(refusal.value.trailing_metadata())

            yield send


def place(headers):
    return headers.get("trackd-tensor"), headers.get("trackd-row")


@pytest.mark.parametrize(("name", "row", "value"), [("y", 7, np.nan), ("x", 0, np.inf), ("layer_id", 19, 99)])
def test_a_bad_value_gives_its_input_and_row(refuse, name, row, value):
    event = hits()
    event[name][row] = value
    assert place(refuse("seeds", event)) == (name, str(row))


def test_a_fault_of_a_whole_input_has_no_row(refuse):
    assert place(refuse("seeds", {**hits(), "z": np.zeros(3, "f4")})) == ("z", None)
    assert place(refuse("seeds", {name: array for name, array in hits().items() if name != "y"})) == ("y", None)
    assert place(refuse("seeds", {**hits(), "x": np.zeros(20, "c8")})) == ("x", None)  # refused while decoding


def test_other_failures_name_no_input(refuse):
    assert place(refuse("no_such_model", hits())) == (None, None)


def test_an_unsupported_parameter_names_only_an_input(daemon):
    data = {"name": "data", "datatype": "UINT8", "shape": [0]}
    classified = {**data, "parameters": {"classification": 1}}
    for request, tensor in [({"inputs": [classified]}, "data"), ({"inputs": [data], "outputs": [classified]}, None)]:
        response = daemon.request("/v2/models/echo/infer", json.dumps(request))
        assert (response.status, *place(response.headers)) == (400, tensor, None)


def test_a_name_from_the_client_stays_text(refuse):
    draw = random.Random(0)
    drawn = ["".join(draw.choices("a %:\r\n\t\x7fη€😀", k=draw.randint(1, 50))) for _ in range(30)]
    for name in ["x\r\ntrackd-row: 5", " padded ", "100%41", "η" * 500, *drawn]:
        tensor, row = place(refuse("echo", {name: np.zeros(1, "u1")}))
        assert tensor.isascii() and tensor.isprintable() and row is None
        kept = name.encode()[:63].decode(errors="ignore")
        shown = "".join(letter if letter.isprintable() else "?" for letter in kept)
        assert unquote(tensor, errors="strict") == shown + "?" * (len(name.encode()[:63]) - len(kept.encode()))
