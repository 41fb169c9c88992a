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
from pathlib import Path
from statistics import median

import numpy as np
import tritonclient.http as triton

from daemon_process import BUILD, DEFAULT_MODELS, Daemon, Endpoint, Logged, encode_binary
from timing import real_events
from trackctl_process import simulate, trackctl

ECHO_BYTES = (100, 5_600_000)
EVENTS_A_TURN = 20
ECHO_ROUNDS = 5
TRITON_MODEL = """backend: "echo"
max_batch_size: 0
input [{name: "data", data_type: TYPE_UINT8, dims: [-1]}]
output [{name: "data", data_type: TYPE_UINT8, dims: [-1]}]
instance_group [{kind: KIND_CPU, count: 1}]
"""


class Triton(Endpoint, Logged):
    """Serves `echo` from triton_echo.c, over HTTP alone."""

    def __init__(self, command: str, folder: Path) -> None:
        (folder / "echo" / "1").mkdir(parents=True)
        (folder / "echo" / "config.pbtxt").write_text(TRITON_MODEL)
        shutil.copy(BUILD / ".libs" / "triton_echo.so", folder / "echo" / "1" / "libtriton_echo.so")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address, self.log_path = f"127.0.0.1:{port}", folder.with_suffix(".log")
        options = ["--http-address=127.0.0.1", f"--http-port={port}", "--allow-grpc=false", "--allow-metrics=false"]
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


def send_by_tritonclient(server: Server, data: np.ndarray, options: argparse.Namespace) -> int:
    inputs = [triton.InferInput("data", data.shape, "UINT8").set_data_from_numpy(data)]
    count, end = 0, time.monotonic() + options.turn
    with triton.InferenceServerClient(server.address) as client:
        while time.monotonic() < end:
            assert np.array_equal(client.infer("echo", inputs).as_numpy("data"), data)
            count += 1
    return count


def bench_echo(servers: list[Server], options: argparse.Namespace) -> None:
    peer = f"Triton {servers[1].version}, C backend" if servers[1:] else "Triton not run"
    print(f"\necho, requests per CPU-second of the server ({peer})")
    print(f"{'client':28}{'bytes':>10}{'trackd':>10}{'Triton':>10}{'ratio':>8}")
    for name, send in {"wrk, 8 connections": send_by_wrk, "tritonclient.http, 1": send_by_tritonclient}.items():
        for size in ECHO_BYTES:
            data = np.random.default_rng(1).integers(256, size=size, dtype=np.uint8)
            for server in servers:
                send(server, data, options)  # grows its heaps
            turns = [[1 / cpu_seconds_each(one, send, data, options) for one in servers] for _ in range(options.rounds)]
            ours, *theirs = np.transpose(turns)
            versus = f"{median(theirs[0]):10.0f}{median(ours / theirs[0]):7.1f}x" if theirs else ""
            print(f"{name:28}{size:10}{median(ours):10.0f}{versus}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda path: Path(path) if path else None)
    parser.add_argument("--triton", help="the command that starts tritonserver")
    parser.add_argument("--turn", type=int, default=2, help="seconds that a server has before the other's turn")
    parser.add_argument("--rounds", type=int, default=ECHO_ROUNDS)
    parser.add_argument("--only", choices=["seeds", "echo"])
    options = parser.parse_args()
    arguments = ["--listen=127.0.0.1:0", f"--models={DEFAULT_MODELS}", "--device=cpu", "--threads=1"]
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:
        options.scratch = Path(scratch)
        servers = [running.enter_context(stopping(Daemon(arguments, {}, options.scratch / "log")))]
        if options.only != "echo":
            events = real_events(options.data)
            events["simulated, pile-up 200"] = simulate(options.scratch / "simulated", "--seed=2027")[0]
            print(f"{'seeds, CPU ms an event':24}{'in process':>12}{'daemon':>10}{'cost':>10}")
            for name, path in events.items():
                bench_offload(servers[0], name, path, options.turn * options.rounds)
        if options.only != "seeds":
            if options.triton:
                servers.append(running.enter_context(stopping(Triton(options.triton, options.scratch / "triton"))))
            bench_echo(servers, options)


if __name__ == "__main__":
    main()
