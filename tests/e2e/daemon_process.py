"""The real daemon as a child process, and a small REST client for it."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

SOURCE = Path(os.environ.get("TRACKD_SOURCE", Path(__file__).parents[2]))
BUILD = Path(os.environ.get("TRACKD_BUILD", SOURCE / "build"))
DEFAULT_MODELS = SOURCE / "deploy" / "models"
BUILT_MODELS = BUILD / "defaults" / "models"  # those, and the one that is generated
DEVICES = ("cpu:baseline", "cpu:avx2", "cpu:avx512", "cpu:avx512bf16", "emulator", "gpu")
PATIENCE_S = 300  # only ever reached by a failure; emulated GPUs under sanitizers are slow

JSON_LENGTH = "Inference-Header-Content-Length"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


def datatype_of(array):
    return array.dtype.name.upper().replace("FLOAT", "FP")


def dtype_of(datatype):
    return np.dtype(datatype.replace("FP", "FLOAT").lower())


class Reply(NamedTuple):
    outputs: dict
    parameters: dict


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Refused(Exception):
    """`status` is HTTP's, and `code` is gRPC's name for it, such as "invalid_argument"."""

    def __init__(self, response):
        error = json.loads(response.body)
        self.status, self.code, self.message = response.status, error["code"], error["error"]
        super().__init__(f"{self.status} {self.code}: {self.message}")


class FailedToStart(Exception):
    def __init__(self, status, log):
        self.status, self.log = status, log
        super().__init__(f"trackd exited with {status}:\n{log}")


def encode_binary(inputs, **members):
    """The body and headers of a request with binary tensors. `members` go into its JSON."""
    described = [
        {
            "name": name,
            "datatype": datatype_of(array),
            "shape": array.shape,
            "parameters": {"binary_data_size": array.nbytes},
        }
        for name, array in inputs.items()
    ]
    text = json.dumps({"inputs": described, **members}).encode()
    return b"".join([text, *(array.tobytes() for array in inputs.values())]), {JSON_LENGTH: str(len(text))}


def decode_reply(response):
    if response.status != 200:
        raise Refused(response)
    at = int(response.headers.get(JSON_LENGTH, len(response.body)))
    reply = json.loads(response.body[:at])
    outputs = {}
    for output in reply["outputs"]:
        dtype = dtype_of(output["datatype"])
        if "data" in output:
            values = np.array(output["data"], dtype)
        else:
            end = at + output["parameters"]["binary_data_size"]
            values, at = np.frombuffer(response.body[at:end], dtype), end
        outputs[output["name"]] = values.reshape(output["shape"])
    assert at == len(response.body)
    return Reply(outputs, reply["parameters"])


class Logged:
    """A child `process` that writes to `log_path`."""

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern):
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            status = self.process.poll()
            if match := re.search(pattern, self.log):
                return match
            if status is not None:
                self.check_log()
                raise FailedToStart(status, self.log)
            time.sleep(0.005)
        self.process.kill()
        raise TimeoutError(f"the process never logged {pattern!r}:\n{self.log}")

    def check_log(self):
        assert not re.search("Sanitizer|runtime error", self.log), self.log


class Endpoint:
    """A REST client of `address`."""

    def connect(self):
        return http.client.HTTPConnection(self.address, timeout=PATIENCE_S)

    def connect_idle(self, stack, count):
        """Opens plain sockets, which `stack` closes."""
        host, port = self.address.split(":")
        return [stack.enter_context(socket.create_connection((host, int(port)), PATIENCE_S)) for _ in range(count)]

    def send(self, path, body=None, headers=None, verb=None):
        """Sends a request on a new connection, and returns a function that waits for the response."""
        connection = self.connect()
        connection.request(verb or ("GET" if body is None else "POST"), path, body, headers or {})

        def receive():
            try:
                response = connection.getresponse()
                return Response(response.status, response.headers, response.read())
            finally:
                connection.close()

        return receive

    def request(self, path, body=None, headers=None, verb=None):
        return self.send(path, body, headers, verb)()

    @staticmethod
    def encode(inputs, outputs=(), parameters=None, headers=None):
        """The body and headers of a request for binary outputs."""
        body, length = encode_binary(
            inputs,
            outputs=[{"name": name} for name in outputs],
            parameters={"binary_data_output": True, **(parameters or {})},
        )
        return body, {**length, **(headers or {})}

    def submit(self, model, inputs, **options):
        """Sends an event, and returns a function that waits for what `infer` would give."""
        receive = self.send(f"/v2/models/{model}/infer", *self.encode(inputs, **options))
        return lambda: decode_reply(receive())

    def infer(self, model, inputs, **options):
        """Sends a dict of arrays. Returns (outputs, parameters), or raises Refused."""
        return self.submit(model, inputs, **options)()


class Daemon(Endpoint, Logged):
    exit_status = 0  # that `stop` expects

    def __init__(self, arguments, env, log_path, program="trackd", limits=None):
        """`limits` are its options for ulimit, such as "-v 500000"."""
        self.log_path = log_path
        with log_path.open("wb") as log:
            command = [BUILD / program, *map(str, arguments)]
            if limits:
                command = ["bash", "-c", f'ulimit {limits} && exec "$@"', "bash", *command]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **env})
        self.url, self.address = self.wait_for_log(r'listening on (https?://([^\s"]+))[\n"]').groups()

    def kill(self):
        """SIGKILL, after which `stop` expects no clean exit."""
        self.exit_status = -signal.SIGKILL
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def suspended(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def reload(self):
        """Sends SIGHUP, and returns the log's verdict."""
        earlier = self.log.count("reload ended")
        self.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + PATIENCE_S
        while len(verdicts := re.findall("reload ended.*\n", self.log)) == earlier:
            assert self.process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.002)
        return verdicts[-1]

    def memory_mib(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024

    def cpu_seconds(self):
        return time.clock_gettime(~self.process.pid << 3 | 2)  # as clock_getcpuclockid gives

    def is_sanitized(self):
        """A sanitizer keeps freed memory, so the daemon's size then says little."""
        return bool(re.search("lib[at]san", Path(f"/proc/{self.process.pid}/maps").read_text()))

    def stop(self, stop_signal=signal.SIGTERM):
        """Fails unless the daemon exits as expected, which a sanitizer's report prevents."""
        self.process.send_signal(stop_signal)
        try:
            status = self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
        assert status == self.exit_status, self.log
        self.check_log()
