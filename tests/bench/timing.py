"""What the benchmarks share."""

import contextlib
import socket
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from daemon_process import Daemon


def add_device_option(parser):
    parser.add_argument("--device", default="cpu", help="cpu, cpu:avx2, cuda:0 and so on")
    parser.add_argument("--data", type=lambda path: Path(path) if path else None, help="the reference data")


def real_events(data):
    """The hits files of the real pixel events by name, if they are at hand."""
    paths = sorted((data / "trackml" / "pixel").glob("*-hits.csv.gz")) if data else []
    return {path.name.split("-")[0]: path for path in paths}


@contextlib.contextmanager
def running(models, options, threads=1):
    arguments = ["--listen=127.0.0.1:0", f"--models={models}", f"--device={options.device}", f"--threads={threads}"]
    daemon = Daemon(arguments, {}, options.scratch / "log")
    try:
        yield daemon
    finally:
        daemon.stop()


def best_cpu_ms(daemon, model, inputs, repeats):
    """The whole daemon's CPU time for one request: reading, checking, computing and answering."""
    times = []
    for _ in range(repeats):
        start = daemon.cpu_seconds()
        daemon.infer(model, inputs)
        time.sleep(0.01)  # lets its threads stop, so that their time is counted
        times.append(daemon.cpu_seconds() - start)
    return 1e3 * min(times)


def best_seconds(call, repeats):
    return min(timeit.repeat(call, number=1, repeat=repeats))


def repeats_for(seconds):
    """How many runs of that length fill about half a second."""
    return 1 if seconds > 2 else min(max(round(0.5 / seconds), 3), 200)


class Exchange(NamedTuple):
    best_seconds: float
    server_cpu_seconds: float  # the mean


def bare_exchange(sent: int, received: int, repeats: int) -> Exchange:
    """The machine's limit for any interface: the same bytes each way over loopback TCP, and nothing else."""
    request, reply = bytearray(max(sent, 1)), bytearray(max(received, 1))
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as near,
        listener.accept()[0] as far,
        ThreadPoolExecutor(1) as pool,
    ):

        def answer() -> float:
            arrived, leaving = bytearray(request), bytearray(reply)
            start = time.thread_time()
            while far.recv_into(arrived, 0, socket.MSG_WAITALL):
                far.sendall(leaving)
            return time.thread_time() - start

        def call() -> None:
            near.sendall(request)
            near.recv_into(reply, 0, socket.MSG_WAITALL)

        served = pool.submit(answer)
        try:
            seconds = best_seconds(call, repeats)
        finally:
            near.shutdown(socket.SHUT_WR)
        return Exchange(seconds, served.result() / repeats)
