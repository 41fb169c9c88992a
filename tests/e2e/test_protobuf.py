"""The protobuf methods, encoded by Google's library from Triton's own schema."""

import numpy as np
import pytest
from tritonclient.grpc import service_pb2 as schema

from daemon_process import Refused, datatype_of, dtype_of
from small_events import assert_identical, hits, payload

SERVICE = "/inference.GRPCInferenceService/"
PROTO = {"Content-Type": "application/proto"}
TYPED = {"FP32": "fp32_contents", "INT32": "int_contents", "INT64": "int64_contents", "UINT8": "uint_contents"}


def post(daemon, method, body):
    response = daemon.request(SERVICE + method, body, PROTO)
    if response.status != 200:
        raise Refused(response)
    assert response.headers["Content-Type"] == "application/proto"
    return getattr(schema, f"{method}Response").FromString(response.body)


def call(daemon, method, **fields):
    return post(daemon, method, getattr(schema, f"{method}Request")(**fields).SerializeToString())


def request_for(model, event, raw=True):
    request = schema.ModelInferRequest(model_name=model)
    for name, array in event.items():
        tensor = request.inputs.add(name=name, datatype=datatype_of(array), shape=array.shape)
        if raw:
            request.raw_input_contents.append(array.tobytes())
        else:
            getattr(tensor.contents, TYPED[tensor.datatype]).extend(array.ravel().tolist())
    return request


def infer(daemon, request):
    return post(daemon, "ModelInfer", request.SerializeToString())


def outputs_of(reply):
    assert len(reply.raw_output_contents) == len(reply.outputs)
    return {
        output.name: np.frombuffer(raw, dtype_of(output.datatype)).reshape(output.shape)
        for output, raw in zip(reply.outputs, reply.raw_output_contents)
    }


def test_discovery(daemon):
    assert call(daemon, "ServerLive").live
    assert call(daemon, "ServerReady").ready
    assert call(daemon, "ModelReady", name="seeds", version="1").ready
    server = call(daemon, "ServerMetadata")
    assert (server.name, server.extensions) == ("trackd", ["binary_tensor_data", "model_configuration", "statistics"])
    index = {model.name: model.state for model in call(daemon, "RepositoryIndex", ready=True).models}
    assert index["echo"] == index["seeds"] == "READY"
    model = call(daemon, "ModelMetadata", name="seeds")
    assert (model.name, model.versions, model.platform, model.inputs[0].name) == ("seeds", ["1"], "seeds", "x")
    assert (model.outputs[0].name, model.outputs[0].datatype, model.outputs[0].shape) == ("seeds", "INT32", [-1, 3])


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("model", "event"),
    [
        ("echo", payload(70_001)),
        ("echo", payload(0)),
        ("seeds", hits(0)),
        ("seeds", {**hits(9), "module_id": np.arange(36, dtype=np.int64) << 40}),
    ],
)
def test_infer_matches_rest(daemon, model, event, raw):
    reply = infer(daemon, request_for(model, event, raw))
    assert_identical(outputs_of(reply), daemon.infer(model, event).outputs)


def test_id_parameters_and_chosen_outputs(daemon):
    request = request_for("seeds", hits())
    request.id = "event η"
    request.parameters["sequence_start"].bool_param = True
    request.parameters["timeout"].uint64_param = 2**64 - 1
    request.outputs.add(name="d0").parameters["binary_data"].bool_param = True
    reply = infer(daemon, request)
    assert (reply.model_name, reply.model_version, reply.id) == ("seeds", "1", "event η")
    assert list(outputs_of(reply)) == ["d0"]
    assert set(reply.parameters) == {"batch_size", "queue_us", "compute_us", "device", "model_hash"}
    assert (reply.parameters["batch_size"].int64_param, reply.parameters["device"].string_param) == (1, "cpu")


def test_the_timeout_parameter_is_a_deadline(start_daemon):
    request = request_for("echo", payload(1))
    request.parameters["timeout"].int64_param = 5000
    with pytest.raises(Refused, match="504 deadline_exceeded"):
        infer(start_daemon(config={"batch_delay_us": 60_000_000}), request)


@pytest.mark.parametrize(
    ("raw", "spoil", "pattern"),
    [
        (True, lambda r: setattr(r, "model_name", "tracks"), "404 not_found: there is no model 'tracks'"),
        (True, lambda r: setattr(r, "model_name", "echo\0"), "400 .*model's name holds a NUL"),
        (True, lambda r: setattr(r, "model_version", "2"), "404 .*no version '2'"),
        (True, lambda r: setattr(r, "id", "x" * 2000), "400 .*id is longer than"),
        (True, lambda r: setattr(r.inputs[0], "name", "data\0"), "400 .*name holds a NUL"),
        (True, lambda r: setattr(r.inputs[0], "datatype", "INT32"), "400 .*has 4 bytes, but .* need 16"),
        (True, lambda r: r.inputs[0].shape.append(-1), "400 .*negative"),
        (True, lambda r: r.raw_input_contents.append(b""), "400 .*1 inputs, but 2 raw contents"),
        (True, lambda r: r.raw_input_contents.pop(), "400 .*has 0 values, but its shape needs 4"),
        (True, lambda r: r.inputs[0].contents.uint_contents.append(1), "400 .*both raw and typed"),
        (True, lambda r: setattr(r.parameters["timeout"], "int64_param", -1), "400 .*'timeout'"),
        (False, lambda r: r.inputs[0].contents.uint_contents.__setitem__(2, 256), "400 .*value 2 is 256"),
        (False, lambda r: r.inputs[0].contents.fp32_contents.append(1), "400 .*not of its datatype"),
    ],
)
def test_bad_requests(daemon, raw, spoil, pattern):
    request = request_for("echo", payload(4), raw)
    spoil(request)
    with pytest.raises(Refused, match=pattern):
        infer(daemon, request)


@pytest.mark.parametrize(
    ("method", "body", "pattern"),
    [
        ("ModelInfer", b"\x0a\x05ech", "400 .*not a protobuf message"),
        ("ModelMetadata", b"\x0a\x02\xff\xfe", "400 .*not UTF-8"),
        ("ModelReady", b"", "404 .*no model ''"),
        ("ModelInfer", b"\x2a\x00" * 100_000, "413 .*too many parts"),
        ("ModelStreamInfer", b"", "501 unimplemented"),
    ],
    ids=["cut short", "not UTF-8", "no name", "many inputs", "unknown method"],
)
def test_bad_bodies(daemon, method, body, pattern):
    with pytest.raises(Refused, match=pattern):
        post(daemon, method, body)


def test_other_content_types_are_refused(daemon):
    assert daemon.request(SERVICE + "ServerLive", b"{}", {"Content-Type": "application/json"}).status == 415
