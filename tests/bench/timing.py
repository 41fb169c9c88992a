"""What the benchmarks share."""

import contextlib
import shlex
import socket
import subprocess
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from daemon_process import BUILD, Daemon

ROUNDS = 3  # shared machines drift, so the things compared take turns, and the best of each counts
TURN_SECONDS = 0.15
AVX2 = "cpu:avx2"


def optional_path(text):
    return Path(text).resolve() if text else None


def add_data_option(parser):
    parser.add_argument("--data", type=optional_path, help="the reference data")


def add_device_option(parser):
    parser.add_argument("--device", default="cpu", help="cpu, cpu:avx2, cuda:0 and so on")
    add_data_option(parser)


def real_events(data):
    """The hits files of the real pixel events by name, if they are at hand."""
    paths = sorted((data / "trackml" / "pixel").glob("*-hits.csv.gz")) if data else []
    return {f"TrackML {int(path.name.split('-')[0].removeprefix('event'))}": path for path in paths}


def cpu_info():
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in first.splitlines())}


def cpu_devices():
    """The best instructions that this CPU has, and AVX2 if it has that."""
    return ["cpu", AVX2] if "avx2" in cpu_info().get("flags", "").split() else ["cpu"]


@contextlib.contextmanager
def running(models, device="cpu", threads=1, build=BUILD):
    arguments = ["--listen=127.0.0.1:0", f"--models={models}", f"--device={device}", f"--threads={threads}"]
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(arguments, {}, Path(folder) / "log", build.resolve() / "trackd")
        try:
            yield daemon
        finally:
            daemon.stop()


@contextlib.contextmanager
def on_cpu_devices(models):
    """A daemon for each, by device."""
    with contextlib.ExitStack() as stack:
        yield {device: stack.enter_context(running(models, device)) for device in cpu_devices()}


@contextlib.contextmanager
def c_caller(models, model, tensors, device):
    """Gives a function that runs the event some number of times from C, and returns the seconds that took."""
    command = [BUILD / "tests" / "bench" / "in_process", device, models, model, tensors]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(count):
            print(count, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield run


def peer_output(command, *arguments):
    words = [*shlex.split(command), *map(str, arguments)]
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE).stdout


def best_in_turn(timer):
    """A timer does its work once, and returns the time that it took. Quick work is repeated."""
    end, best = time.perf_counter() + TURN_SECONDS, timer()
    while time.perf_counter() < end:
        best = min(best, timer())
    return best


def take_turns(timers, rounds=ROUNDS):
    """The best time of each timer, by name."""
    turns = [{name: best_in_turn(timer) for name, timer in timers.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in timers}


def daemon_timers(daemons, model, inputs):
    return {name: partial(best_cpu_ms, daemon, model, inputs, 1) for name, daemon in daemons.items()}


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
