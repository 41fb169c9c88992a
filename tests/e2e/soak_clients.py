"""The soak's clients, which send the same requests by REST and by gRPC. Each has its own connection."""

import http.client
import queue
import time

import grpc
import numpy as np
from tritonclient.grpc import service_pb2_grpc

from daemon_process import PATIENCE_S, Refused, Response, decode_reply, dtype_of
from grpc_calls import request_for


class Refusal(Exception):
    def __init__(self, code, message):
        self.code = code
        super().__init__(f"{code}: {message}")


class Unanswered(Exception):
    pass


class RestClient:
    def __init__(self, daemon, number):
        self.daemon, self.connection, self.headers = daemon, daemon.connect(), {"X-Forwarded-For": number}

    def send(self, model, event, timeout_us=0, is_malformed=False):
        body, headers = self.daemon.encode(event, parameters={"timeout": timeout_us}, headers=self.headers)
        self.connection.request("POST", f"/v2/models/{model}/infer", body + b"?" * is_malformed, headers)

    def infer(self, model, event, timeout_us, is_malformed):
        """Returns the outputs and the model's hash."""
        try:
            self.send(model, event, timeout_us, is_malformed)
            reply = self.connection.getresponse()
            outputs, parameters = decode_reply(Response(reply.status, reply.headers, reply.read()))
        except Refused as refused:
            raise Refusal(refused.code, refused.message) from None
        except (OSError, http.client.HTTPException) as error:
            raise Unanswered(repr(error)) from None
        return outputs, parameters["model_hash"]

    def abandon(self, model, event):
        self.send(model, event)
        self.connection.close()

    def close(self):
        self.connection.close()


class GrpcClient:
    def __init__(self, daemon, number, streams):
        """If it `streams`, all its events but the abandoned ones share one call."""
        self.channel = grpc.insecure_channel(daemon.address, [("grpc.use_local_subchannel_pool", True)])
        self.stub = service_pb2_grpc.GRPCInferenceServiceStub(self.channel)
        self.metadata, self.requests, self.replies = [("x-forwarded-for", str(number))], queue.Queue(), None
        if streams:
            self.replies = self.stub.ModelStreamInfer(iter(self.requests.get, None), metadata=self.metadata)

    def exchange(self, request):
        if not self.replies:
            return self.stub.ModelInfer(request, PATIENCE_S, self.metadata)
        self.requests.put(request)
        reply = next(self.replies)
        if reply.error_message:
            raise Refusal(*reply.error_message.split(": ", 1))
        return reply.infer_response

    def infer(self, model, event, timeout_us, is_malformed):
        request = request_for(model, event, parameters={"timeout": {"int64_param": timeout_us}})
        request.raw_input_contents[-1] += b"?" * is_malformed
        try:
            reply = self.exchange(request)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                raise Unanswered(error.details()) from None
            raise Refusal(error.code().name.lower(), error.details()) from None
        outputs = {
            output.name: np.frombuffer(content, dtype_of(output.datatype)).reshape(output.shape)
            for output, content in zip(reply.outputs, reply.raw_output_contents)
        }
        return outputs, reply.parameters["model_hash"].string_param

    def abandon(self, model, event):
        call = self.stub.ModelInfer.future(request_for(model, event), metadata=self.metadata)
        time.sleep(0.001)  # or it would seldom leave the client
        call.cancel()

    def close(self):
        self.requests.put(None)
        self.channel.close()
