"""What `make bench-serving` runs: the CPU cost of serving, beside a call in process and beside Triton."""

import argparse
import contextlib
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from types import ModuleType

import numpy as np
import tritonclient.grpc
import tritonclient.http

from daemon_process import BUILD, DEFAULT_MODELS, Daemon, Endpoint, Logged, encode_binary
from grpc_calls import SERVICE, frame, request_for
from timing import bare_exchange, real_events
from trackctl_process import simulate, trackctl

ECHO_BYTES = (100, 5_600_000)
EVENTS_A_TURN = 20
ECHO_ROUNDS = 5
BARE_REPEATS = 200
TRITON_MODEL = """backend: "echo"
max_batch_size: 0
input [{name: "data", data_type: TYPE_UINT8, dims: [-1]}]
output [{name: "data", data_type: TYPE_UINT8, dims: [-1]}]
instance_group [{kind: KIND_CPU, count: 1}]
"""


class Triton(Endpoint, Logged):
    """Serves `echo` from triton_echo.c. `address` is its port for HTTP, and `grpc` the other."""

    def __init__(self, command: str, folder: Path) -> None:
        (folder / "echo" / "1").mkdir(parents=True)
        (folder / "echo" / "config.pbtxt").write_text(TRITON_MODEL)
        shutil.copy(BUILD / ".libs" / "triton_echo.so", folder / "echo" / "1" / "libtriton_echo.so")
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            ports = {"http": first.getsockname()[1], "grpc": second.getsockname()[1]}
        self.address, self.grpc = (f"127.0.0.1:{port}" for port in ports.values())
        self.log_path, options = folder.with_suffix(".log"), ["--allow-metrics=false"]
        for protocol, port in ports.items():
            options += [f"--{protocol}-address=127.0.0.1", f"--{protocol}-port={port}"]
        with self.log_path.open("wb") as log:
            words = [*shlex.split(command), f"--model-repository={folder}", *options]
            self.process = subprocess.Popen(words, stdout=log, stderr=log)
        self.wait_for_log("Started HTTPService")
        self.version = self.wait_for_log(r"server_version\s*\|\s*(\S+)")[1]

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


Server = Daemon | Triton


@contextlib.contextmanager
def stopping(server: Server) -> Iterator[Server]:
    try:
        yield server
    finally:
        server.stop()


def cpu_seconds_each(server: Server, send: Callable[..., int], *arguments: object) -> float:
    """The server's whole CPU time, kernel included, over the number of requests that `send` says it made."""
    clock = ~server.process.pid << 3 | 2  # as clock_getcpuclockid gives
    start = time.clock_gettime(clock)
    while not (count := send(server, *arguments)):  # on a crowded machine, a turn can end with no answer
        start = time.clock_gettime(clock)
    time.sleep(0.02)  # lets its threads stop, so that their time is counted
    return (time.clock_gettime(clock) - start) / count


def send_events(daemon: Daemon, path: Path) -> int:
    trackctl("load", "seeds", path, f"--server={daemon.url}", f"--count={EVENTS_A_TURN}")
    return EVENTS_A_TURN


def bench_offload(daemon: Daemon, name: str, path: Path, seconds: float) -> None:
    command = [BUILD / "tests/bench/in_process", "cpu", DEFAULT_MODELS, "seeds", path]
    turns, end = [], time.monotonic() + seconds
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as local:
        while len(turns) < 4 or time.monotonic() < end:
            print(EVENTS_A_TURN, file=local.stdin, flush=True)
            turns.append((float(local.stdout.readline()) / EVENTS_A_TURN, cpu_seconds_each(daemon, send_events, path)))
    here, served = np.transpose(turns[1:])  # the first turn fills the arenas
    print(f"{name:24}{1e3 * median(here):12.2f}{1e3 * median(served):10.2f}{median(served / here) - 1:+10.1%}")


def send_by_wrk(server: Server, data: np.ndarray, options: argparse.Namespace) -> int:
    body, headers = encode_binary({"data": data}, parameters={"binary_data_output": True})
    script = options.scratch / "request.lua"
    script.with_suffix(".body").write_bytes(body)
    lines = ['wrk.method = "POST"', f'wrk.body = io.open([[{script.with_suffix(".body")}]], "rb"):read("*a")']
    script.write_text("\n".join([*lines, *(f'wrk.headers["{name}"] = "{value}"' for name, value in headers.items())]))
    url = f"http://{server.address}/v2/models/echo/infer"
    command = ["wrk", "-t1", "-c8", f"-d{options.turn}s", "--timeout=60s", "-s", script, url]
    report = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    assert not re.search("Non-2xx|Socket errors", report), report
    return int(re.search(r"(\d+) requests in", report)[1])


def grpc_address(server: Server) -> str:
    return server.grpc if isinstance(server, Triton) else server.address


def send_by_h2load(server: Server, data: np.ndarray, options: argparse.Namespace, connections: int) -> int:
    """Keeps eight calls open. h2load does not read gRPC's status, but a call that fails has no body."""
    body = options.scratch / "request.grpc"
    body.write_bytes(frame(request_for("echo", {"data": data}).SerializeToString()))
    command = ["h2load", f"-c{connections}", f"-m{8 // connections}", f"-D{options.turn}", "-d", body]
    command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    command += [f"http://{grpc_address(server)}{SERVICE}ModelInfer"]
    report = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    count = int(re.search(r"(\d+) succeeded, 0 failed", report)[1])
    assert int(re.search(r"\((\d+)\) data", report)[1]) >= count * data.size, report
    return count


def send_by_tritonclient(server: Server, data: np.ndarray, options: argparse.Namespace, triton: ModuleType) -> int:
    inputs = [triton.InferInput("data", data.shape, "UINT8").set_data_from_numpy(data)]
    count, end = 0, time.monotonic() + options.turn
    address = grpc_address(server) if triton is tritonclient.grpc else server.address
    with triton.InferenceServerClient(address) as client:
        while time.monotonic() < end:
            assert np.array_equal(client.infer("echo", inputs).as_numpy("data"), data)
            count += 1
    return count


CLIENTS = {
    "rest": {
        "wrk, 8 connections": send_by_wrk,
        "tritonclient.http, 1": partial(send_by_tritonclient, triton=tritonclient.http),
    },
    "grpc": {
        "h2load, 8 connections": partial(send_by_h2load, connections=8),
        "h2load, 8 calls on 1": partial(send_by_h2load, connections=1),
        "tritonclient.grpc, 1": partial(send_by_tritonclient, triton=tritonclient.grpc),
    },
}


def bench_echo(protocol: str, servers: dict[str, Server], options: argparse.Namespace) -> None:
    """Compares the first server with each of the others."""
    print(f"\necho by {protocol}, requests per CPU-second of the server")
    print(f"{'client':28}{'bytes':>10}", *(f"{name:>18}" for name in servers), sep="")
    for name, send in CLIENTS[protocol].items():
        for size in ECHO_BYTES:
            data = np.random.default_rng(1).integers(256, size=size, dtype=np.uint8)
            turns = [
                [1 / cpu_seconds_each(server, send, data, options) for server in servers.values()]
                for _ in range(1 + options.rounds)
            ]
            ours, *others = np.transpose(turns[1:])  # the first turn grows the heaps
            versus = (f"{median(theirs):10.0f}{median(ours / theirs):7.2f}x" for theirs in others)
            print(f"{name:28}{size:10}{median(ours):18.0f}", *versus, sep="")
    for size in ECHO_BYTES:
        rates = [1 / bare_exchange(size, size, BARE_REPEATS).server_cpu_seconds for _ in range(options.rounds)]
        print(f"{'bare TCP, with no protocol':28}{size:10}{median(rates):18.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda path: Path(path) if path else None)
    parser.add_argument("--triton", help="the command that starts tritonserver")
    parser.add_argument("--turn", type=int, default=2, help="seconds that a server has before the other's turn")
    parser.add_argument("--rounds", type=int, default=ECHO_ROUNDS)
    parser.add_argument("--baseline", help="another build's folder, whose REST is timed too")
    parser.add_argument("--only", choices=["seeds", *CLIENTS])
    options = parser.parse_args()
    arguments = ["--listen=127.0.0.1:0", "--device=cpu", "--threads=1"]
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:
        options.scratch = Path(scratch)
        models = options.scratch / "models"
        models.mkdir()
        (models / "echo").symlink_to(DEFAULT_MODELS / "echo")

        def start(name: str, build: Path, served: Path) -> Daemon:
            daemon = Daemon([*arguments, f"--models={served}"], {}, options.scratch / name, build / "trackd")
            return running.enter_context(stopping(daemon))

        if options.only in (None, "seeds"):
            daemon, events = start("seeds.log", BUILD, DEFAULT_MODELS), real_events(options.data)
            events["simulated, pile-up 200"] = simulate(options.scratch / "simulated", "--seed=2027")[0]
            print(f"{'seeds, CPU ms an event':24}{'in process':>12}{'daemon':>10}{'cost':>10}")
            for name, path in events.items():
                bench_offload(daemon, name, path, options.turn * options.rounds)
        servers: dict[str, Server] = {"trackd": start("echo.log", BUILD, models)}
        if options.triton:
            peer = running.enter_context(stopping(Triton(options.triton, options.scratch / "triton")))
            servers[f"Triton {peer.version}"] = peer
        if options.only in (None, "grpc"):
            bench_echo("grpc", servers, options)
        if options.baseline:
            servers["baseline"] = start("baseline.log", Path(options.baseline).resolve(), models)
        if options.only in (None, "rest"):
            bench_echo("rest", servers, options)


if __name__ == "__main__":
    main()
