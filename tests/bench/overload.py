"""`make overload`: `seeds` on one thread, at its peak and at ten times that. See docs/reference/building.md."""

import argparse
import json
import os
import queue
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np

from daemon_process import Daemon, Refused, Response, decode_reply
from default_events import event_for, serve_only

MODEL, PATH = "seeds", "/v2/models/seeds/infer"
QUEUE_EVENTS, CONNECTIONS, OVERLOAD = 60, 160, 10
DEADLINE_EVENTS = 25  # a deadline, in events at the peak rate: well under the time that the queue holds
SETTLING = 0.25  # of each run, which is not counted


class Run:
    """Clients that each send the event whenever they can take a ticket."""

    def __init__(self, daemon, event, expected, deadline_s):
        self.daemon, self.expected, self.deadline_s = daemon, expected, deadline_s
        self.request = daemon.encode(event, parameters={"timeout": round((deadline_s or 0) * 1e6)})
        self.tickets, self.outcomes = queue.SimpleQueue(), []

    def judge(self, response, seconds):
        try:
            outputs = decode_reply(response).outputs
        except Refused as refused:
            return str(refused.status)
        if any(outputs[name].tobytes() != array.tobytes() for name, array in self.expected.items()):
            return "wrong"
        return "late" if self.deadline_s and seconds > self.deadline_s else "good"

    def send_each_ticket(self, repeat):
        connection = self.daemon.connect()
        while self.tickets.get():
            began = time.monotonic()
            connection.request("POST", PATH, *self.request)
            reply = connection.getresponse()
            response = Response(reply.status, reply.headers, reply.read())
            self.outcomes.append(self.judge(response, time.monotonic() - began))
            if repeat:
                self.tickets.put(True)
        connection.close()

    def offer(self, rate, seconds):
        """Returns the daemon's memory, sampled ten times a second."""
        began, offered, sizes = time.monotonic(), 0, []
        while (spent := time.monotonic() - began) < seconds:
            while offered < rate * spent:
                offered += 1
                if self.tickets.qsize() < CONNECTIONS:  # or the clients cannot keep up, which the rate then shows
                    self.tickets.put(True)
            if len(sizes) < spent * 10:
                sizes.append(self.daemon.memory_mib())
            time.sleep(0.001)
        return sizes

    def measure(self, rate, seconds):
        """With no rate, four clients keep the daemon busy. Returns outcomes a second, and the memory's samples."""
        clients = [
            threading.Thread(target=self.send_each_ticket, args=[not rate]) for _ in range(CONNECTIONS if rate else 4)
        ]
        for client in clients:
            client.start()
            self.tickets.put(True)
        self.offer(rate, seconds * SETTLING)
        first = len(self.outcomes)
        sizes = self.offer(rate, seconds)
        counts = Counter(self.outcomes[first:])
        for _ in clients:
            self.tickets.put(False)
        for client in clients:
            client.join()
        return Counter({name: count / seconds for name, count in counts.items()}), sizes


def compare(daemon, event, seconds):
    expected = daemon.infer(MODEL, event).outputs
    peak = Run(daemon, event, expected, None).measure(0, seconds)[0]["good"]
    print(f"peak: {peak:.1f} good answers a second, with the clients pinned to one core")
    passed = True
    for deadline_s in (None, round(DEADLINE_EVENTS / peak, 2)):
        rates, sizes = Run(daemon, event, expected, deadline_s).measure(OVERLOAD * peak, seconds)
        offered, share = sum(rates.values()) / peak, rates["good"] / peak
        early, late = (np.mean(half) for half in np.array_split(sizes, 2))
        print(
            f"{offered:.1f} times the peak, {f'deadline {deadline_s} s' if deadline_s else 'no deadline'}: "
            f"good answers at {share:.1%} of the peak; memory {early:.0f} MiB, then {late:.0f} MiB; a second, "
            + ", ".join(f"{name}: {rate:.1f}" for name, rate in sorted(rates.items()))
        )
        unexpected = rates.keys() - {"good", "late", "503", "504"}
        passed &= offered > 0.95 * OVERLOAD and share >= 0.9 and late <= 1.05 * early and not unexpected
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--size", type=float, default=1, help="of the event, against pile-up 200")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        event = event_for(MODEL, options.size, 0, folder)
        queue_mib = QUEUE_EVENTS * sum(array.nbytes for array in event.values()) >> 20
        config = {"listen": "127.0.0.1:0", "device": "cpu", "threads": 1, "max_queue_mib": queue_mib}
        (folder / "config.json").write_text(json.dumps(config | {"models": str(serve_only(MODEL, folder / "models"))}))
        daemon = Daemon([f"--config={folder}/config.json"], {}, folder / "log")
        # A farm's clients are on other machines. These keep to one core, or they would interrupt the compute thread.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        try:
            passed = compare(daemon, event, options.seconds)
        finally:
            daemon.stop()
    print("PASSED" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
