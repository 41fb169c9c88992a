"""`make soak`: 64 clients of REST and gRPC, reloads and a failing GPU. See docs/reference/building.md."""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from daemon_process import DEFAULT_MODELS, Daemon, wait_until
from emulated_gpus import EmulatedGpus
from scraping import Scrape, wait_for_metric
from small_events import assert_identical, graph, hits, payload, write_network, write_small_models
from soak_clients import GrpcClient, Refusal, RestClient, Unanswered

CLIENTS = 64
SORTS = {"good": 80, "malformed": 5, "oversized": 1, "cancelled": 7, "hurried": 7}  # by weight
REFUSALS = {"malformed": "invalid_argument", "oversized": "resource_exhausted", "hurried": "deadline_exceeded"}
MODELS = {"net": 80, "echo": 18, "seeds": 2}
# The GPUs sleep more than they compute, so their speed does not drift with the machine's.
GPU_DELAYS = "6000,8000,12000,24000"
FAILING_GPU = 2
TOLERANCE = 0.05


class Window(NamedTuple):
    rate: float  # good answers a second
    memory_mib: float
    cpu_us: float  # of the daemon, for each good answer


class Soak:
    def __init__(self, folder, delays=GPU_DELAYS, reload_pause_s=1, at_rest=False):
        """If `at_rest`, a window's memory is what is left at its end, once the clients have paused."""
        self.models, self.gpus = write_small_models(folder / "models"), EmulatedGpus(folder / "faults")
        (self.models / "seeds").symlink_to(DEFAULT_MODELS / "seeds")
        config = {"max_request_mib": 1, "device_timeout_ms": 300_000} | ({"idle_release_s": 1} if at_rest else {})
        (folder / "config.json").write_text(json.dumps(config))
        arguments = [
            "--listen=127.0.0.1:0",
            "--device=cuda",
            f"--models={self.models}",
            f"--config={folder}/config.json",
        ]
        heaps = {"MALLOC_ARENA_MAX": "1"} if at_rest else {}  # glibc trims the top of its first heap alone
        self.daemon = Daemon(arguments, self.gpus.env(4, delay=delays) | heaps, folder / "log")
        self.idle_bytes = Scrape(self.daemon)("trackd_device_memory_bytes")
        self.events = {
            "net": [graph(nodes=size, edges=2 * size) for size in (0, 5, 20, 40)],
            "echo": [payload(size) for size in (0, 100, 20_000)],
            "seeds": [hits(tracks, seed=tracks) for tracks in (2, 5)],
        }
        self.oversized = payload(1 << 20)
        self.expected = {}
        self.tallies = [Counter() for _ in range(CLIENTS)]
        self.problems = []
        self.reloads, self.reload_pause_s = 0, reload_pause_s
        self.at_rest, self.done, self.sending = at_rest, threading.Event(), threading.Event()
        self.sending.set()

    def reload(self):
        """Takes `net` through two versions and a broken one."""
        self.reloads += 1
        write_network(self.models / "net", bias=self.reloads % 3)
        if self.reloads % 3 == 2:
            (self.models / "net" / "weights.safetensors").write_bytes(b"broken")
        if f"and {int(self.reloads % 3 == 2)} could not be loaded" not in (verdict := self.daemon.reload()):
            self.problems.append(verdict)

    def learn_solo_answers(self):
        for _ in range(2):
            for model, events in self.events.items():
                for index, event in enumerate(events):
                    outputs, parameters = self.daemon.infer(model, event)
                    self.expected[parameters["model_hash"], index] = outputs
            self.reload()

    def find_fault(self, client, sort, model, index):
        """Sends a request, and returns what was wrong with its answer, if anything."""
        event = self.oversized if sort == "oversized" else self.events[model][index]
        if sort == "cancelled":
            return client.abandon(model, event)
        try:
            outputs, model_hash = client.infer(model, event, 1000 if sort == "hurried" else 0, sort == "malformed")
            assert sort in ("good", "hurried")
            return assert_identical(outputs, self.expected[model_hash, index])
        except Refusal as refusal:
            return None if refusal.code == REFUSALS.get(sort) else refusal
        except (AssertionError, KeyError, ValueError) as error:
            return error

    def run_client(self, number):
        chance, tally = random.Random(number), self.tallies[number]
        client = (
            GrpcClient(self.daemon, number, streams=number % 8 == 1) if number % 2 else RestClient(self.daemon, number)
        )
        while self.sending.wait() and not self.done.is_set():
            sort, model = (chance.choices(list(table), table.values())[0] for table in (SORTS, MODELS))
            try:
                fault = self.find_fault(client, sort, model, chance.randrange(len(self.events[model])))
            except Unanswered as error:
                tally["unanswered"] += 1
                self.problems.append(f"client {number}'s {sort} request for {model} got no answer: {error}")
                break
            tally["wrong" if fault else sort] += 1
            if fault:
                self.problems.append(f"client {number}'s {sort} request for {model} got {fault!r}")
        client.close()

    def count(self, sort):
        return sum(tally[sort] for tally in self.tallies)

    def resting_mib(self):
        """Lanes and heaps grow by chance under load. This is the memory that remains once they have been freed."""
        self.sending.clear()
        wait_for_metric(self.daemon, "trackd_queue_bytes", 0)
        wait_until(lambda: time.sleep(0.05) or Scrape(self.daemon)("trackd_device_memory_bytes") <= self.idle_bytes)
        time.sleep(0.1)  # the heap is trimmed after the lanes
        size = self.daemon.memory_mib("RssAnon")
        self.sending.set()
        return size

    def watch(self, is_over):
        """Reloads again and again, until `is_over(seconds, good answers)`."""
        began, good, cpu_s, sizes = time.monotonic(), self.count("good"), self.daemon.cpu_seconds(), []
        while not sizes or not (self.problems or is_over(time.monotonic() - began, self.count("good") - good)):
            time.sleep(self.reload_pause_s)
            self.reload()
            sizes.append(self.daemon.memory_mib())
        good = max(self.count("good") - good, 1)
        return Window(good / (time.monotonic() - began), mean(sizes), (self.daemon.cpu_seconds() - cpu_s) / good * 1e6)

    def run(self, windows, is_warm, is_over):
        """Yields each window's figures. The GPU fails under load, and the first window starts once the rest have
        taken over, so that every window has the same capacity."""
        self.learn_solo_answers()
        clients = [threading.Thread(target=self.run_client, args=[number]) for number in range(CLIENTS)]
        for client in clients:
            client.start()
        try:
            self.watch(is_warm)
            self.gpus.set("fail", FAILING_GPU)
            self.daemon.wait_for_log(f"cuda:{FAILING_GPU} has left the pool")
            self.watch(is_warm)
            for _ in range(windows):
                window = self.watch(is_over)
                yield window._replace(memory_mib=self.resting_mib()) if self.at_rest else window
        finally:
            self.done.set()
            self.sending.set()
            for client in clients:
                client.join()
        wait_for_metric(self.daemon, "trackd_queue_bytes", 0)
        if Scrape(self.daemon)("trackd_device_up") != 3:
            self.problems.append("exactly one GPU should have left")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        soak, windows = Soak(Path(folder)), []
        try:
            print(f"{'tenth':>5}{'answers/s':>12}{'memory, MiB':>14}{'CPU, us/answer':>17}")
            for window in soak.run(10, lambda spent, _: spent > seconds / 40, lambda spent, _: spent > seconds / 10):
                windows.append(window)
                print(f"{len(windows):5}{window.rate:12.1f}{window.memory_mib:14.1f}{window.cpu_us:17.0f}")
        finally:
            soak.daemon.stop()
    rate, memory = (windows[-1].rate / windows[0].rate - 1, windows[-1].memory_mib / windows[0].memory_mib - 1)
    print(
        ", ".join(f"{soak.count(sort)} {sort}" for sort in (*SORTS, "wrong", "unanswered")),
        f"; {soak.reloads} reloads",
        sep="",
    )
    print(f"last tenth against the first: throughput {rate:+.1%}, memory {memory:+.1%}", *soak.problems[:10], sep="\n")
    passed = not soak.problems and max(abs(rate), abs(memory)) <= TOLERANCE
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
