"""Helpers for tritonclient's gRPC client, and gRPC's messages as bytes."""

import queue
import struct

import pytest
import tritonclient.grpc as triton
from tritonclient.grpc import service_pb2 as schema
from tritonclient.utils import InferenceServerException

from daemon_process import PATIENCE_S, datatype_of

SERVICE = "/inference.GRPCInferenceService/"


def inputs_for(event):
    return [
        triton.InferInput(name, array.shape, datatype_of(array)).set_data_from_numpy(array)
        for name, array in event.items()
    ]


def outputs_of(result):
    response = result.get_response()
    assert len(response.raw_output_contents) == len(response.outputs)
    return {output.name: result.as_numpy(output.name) for output in response.outputs}


def start_call(client, model, event):
    """Returns the call's handle, and a function that waits for its result or its error."""
    answers = queue.Queue()
    handle = client.async_infer(model, inputs_for(event), lambda result, error: answers.put(error or result))
    return handle, lambda: answers.get(timeout=PATIENCE_S)


def start_stream(client, **options):
    """Returns a function that waits for the stream's next result or error."""
    answers = queue.Queue()
    client.start_stream(lambda result, error: answers.put(error or result), **options)
    return lambda: answers.get(timeout=PATIENCE_S)


def refusal(call, *arguments, **options):
    with pytest.raises(InferenceServerException) as caught:
        call(*arguments, **options)
    return caught.value.status().removeprefix("StatusCode."), caught.value.message()


def request_for(model, event, **members):
    inputs = [{"name": name, "datatype": datatype_of(array), "shape": array.shape} for name, array in event.items()]
    contents = [array.tobytes() for array in event.values()]
    return schema.ModelInferRequest(model_name=model, inputs=inputs, raw_input_contents=contents, **members)


def frame(message, flag=0, length=None):
    return struct.pack(">BI", flag, len(message) if length is None else length) + message
