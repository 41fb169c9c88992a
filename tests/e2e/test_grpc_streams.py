"""ModelStreamInfer and reflection, through clients that we did not write."""

import asyncio
import gzip

import grpc
import pytest
import tritonclient.grpc as triton
import tritonclient.grpc.aio as triton_aio
from google.protobuf import descriptor_pool, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from tritonclient.grpc import service_pb2 as schema

from grpc_calls import SERVICE, frame, inputs_for, outputs_of, request_for, start_stream
from http2_connection import Http2Connection
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, hits, payload

pytestmark = pytest.mark.threads


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_replies_come_in_the_order_of_their_events(daemon, compression):
    events = [("seeds", hits(200)), ("echo", payload(0)), ("echo", payload(3_000_000)), ("seeds", hits(0))] * 3
    with triton.InferenceServerClient(daemon.address) as client:
        wait = start_stream(client, compression_algorithm=compression)
        for number, (model, event) in enumerate(events):
            client.async_stream_infer(model, inputs_for(event), request_id=str(number))
        for number, (model, event) in enumerate(events):
            result = wait()
            assert result.get_response().id == str(number)
            assert result.get_response().parameters["triton_final_response"].bool_param
            assert_identical(outputs_of(result), daemon.infer(model, event).outputs)


def test_an_event_fails_alone(start_daemon):
    daemon = start_daemon(config={"max_request_mib": 1})
    with triton.InferenceServerClient(daemon.address) as client:
        wait = start_stream(client)
        for model, event, message in [
            ("absent", payload(1), "not_found: there is no model 'absent'"),
            ("seeds", payload(1), "invalid_argument: "),
            ("echo", payload(3 << 20), "resource_exhausted: the request is over the limit of 1 MiB"),
        ]:
            client.async_stream_infer(model, inputs_for(event))
            client.async_stream_infer("echo", inputs_for(payload(9)))
            assert wait().message().startswith(message)
            assert_identical(outputs_of(wait()), payload(9))
    assert (Scrape(daemon)("trackd_requests", status="ok"), Scrape(daemon)("trackd_requests")) == (3, 6)


def test_a_failure_names_its_event(daemon):
    bad = request_for("absent", payload(1), id="7").SerializeToString()
    with Http2Connection(daemon) as connection:
        answer = connection.call(frame(bad) + frame(gzip.compress(bad), 1) + frame(bad)[:-1], "ModelStreamInfer")
    replies = [schema.ModelStreamInferResponse.FromString(message) for message in answer.messages]
    assert [reply.infer_response.id for reply in replies] == ["7", "", ""]
    for reply, words in zip(replies, ["no model 'absent'", "does not say how", "cut short"]):
        assert words in reply.error_message


def test_a_stream_of_more_than_the_queue_holds_loses_nothing(start_daemon):
    daemon = start_daemon(config={"max_queue_mib": 4, "max_streams": 8, "stall_timeout_ms": 86_400_000})
    sizes = [500_000] * 40 + [10] * 500
    with triton.InferenceServerClient(daemon.address) as client:
        wait = start_stream(client)
        for seed, size in enumerate(sizes):
            client.async_stream_infer("echo", inputs_for(payload(size, seed)))
        for seed, size in enumerate(sizes):
            assert_identical(outputs_of(wait()), payload(size, seed))
    wait_for_metric(daemon, "trackd_queue_bytes", 0)


def test_tritons_asyncio_client(daemon):
    async def events():
        for size in range(5):
            yield {"model_name": "echo", "inputs": inputs_for(payload(size))}

    async def send():
        async with triton_aio.InferenceServerClient(daemon.address) as client:
            unary = await asyncio.gather(*(client.infer("echo", inputs_for(payload(size))) for size in range(5)))
            return unary, [result async for result, _ in client.stream_infer(events())]

    for results in asyncio.run(send()):
        assert [result.as_numpy("data").tobytes() for result in results] == [
            payload(size)["data"].tobytes() for size in range(5)
        ]


def test_a_streams_deadline(daemon):
    with Http2Connection(daemon) as connection:
        stream = connection.open("ModelStreamInfer", {"grpc-timeout": "1m"})
        assert connection.answer(stream).status == (4, "the stream's deadline has passed")


def test_a_stream_needs_http2(daemon):
    response = daemon.request(SERVICE + "ModelStreamInfer", frame(b""), {"Content-Type": "application/grpc"})
    assert (response.headers["grpc-status"], "needs gRPC over HTTP/2" in response.headers["grpc-message"]) == (
        "12",
        True,
    )


def assert_standard(ours, standard):
    for field in ours.fields:
        if field.name != "properties":  # KServe's, which Triton's schema lacks
            theirs = standard.fields_by_name[field.name]
            assert (field.number, field.type) == (theirs.number, theirs.type), field.full_name
            if field.message_type:
                assert field.message_type.GetOptions().map_entry == theirs.message_type.GetOptions().map_entry
                assert_standard(field.message_type, theirs.message_type)


def test_reflection_gives_the_standards_names(daemon):
    with grpc.insecure_channel(daemon.address) as channel:
        pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        methods = pool.FindServiceByName("inference.GRPCInferenceService").methods
    assert len(methods) == 10
    for method in methods:
        standard = schema.DESCRIPTOR.services_by_name["GRPCInferenceService"].methods_by_name[method.name]
        if method.name != "ModelMetadata":  # whose tensors have fewer fields in the standard
            assert_standard(method.output_type, standard.output_type)
        assert_standard(method.input_type, standard.input_type)


def test_a_client_with_no_schema_learns_it_by_reflection(daemon):
    with grpc.insecure_channel(daemon.address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert list(database.get_services()) == ["inference.GRPCInferenceService", "grpc.health.v1.Health"]
        pool = descriptor_pool.DescriptorPool(database)
        assert pool.FindServiceByName("grpc.health.v1.Health").methods_by_name["Check"]
        method = pool.FindServiceByName("inference.GRPCInferenceService").methods_by_name["ModelInfer"]
        request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
        data = {"name": "data", "datatype": "UINT8", "shape": [3]}
        infer = channel.unary_unary(SERVICE + method.name, request.SerializeToString, reply.FromString)
        assert infer(request(model_name="echo", inputs=[data], raw_input_contents=[b"abc"])).raw_output_contents == [
            b"abc"
        ]
        for look_up in (database.FindFileContainingSymbol, database.FindFileByName):
            with pytest.raises(KeyError):
                look_up("inference.Absent")
