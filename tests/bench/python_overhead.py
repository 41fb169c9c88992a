"""Times a model from Python beside the engine's C API, and through the daemon, on small and large events."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
from safetensors.numpy import save_file

import trackd
from daemon_process import BUILT_MODELS
from default_events import serve_only
from small_events import hits
from timing import add_device_option, c_caller, real_events, running

MODEL = "ftf_tracks"
ROUNDS, ROUND_SECONDS = 15, 0.1


def python_caller(model, event, clock):
    def run(count):
        start = clock()
        for _ in range(count):
            model.run(event)
        return clock() - start

    return run


def compare(label, event, local, remote, daemon, options):
    """On a CPU, times are CPU time, which includes the daemon's; on a GPU, they are elapsed time."""
    columns = {name: column for name, column in event.items() if name in local.inputs}
    save_file(columns, options.scratch / "event.safetensors")
    on_cpu = options.device.startswith("cpu")
    clock = time.process_time if on_cpu else time.perf_counter
    both = (lambda: time.process_time() + daemon.cpu_seconds()) if on_cpu else clock
    with c_caller(BUILT_MODELS, MODEL, options.scratch / "event.safetensors", options.device) as from_c:
        callers = [
            from_c,
            python_caller(local, columns, clock),
            python_caller(local, pd.DataFrame(columns), clock),
            python_caller(local, pa.table(columns), clock),
            python_caller(remote, columns, both),
        ]
        count = max(1, round(ROUND_SECONDS / min(caller(3) / 3 for caller in callers)) // 2)
        rounds = [[1e3 * caller(count) / count for caller in callers] for _ in range(ROUNDS)]
    medians = " | ".join(f"{statistics.median(times):.3f}" for times in zip(*rounds))
    # Neighbouring runs share the machine's mood, so their ratio is steadier than that of the medians.
    ratio = statistics.median(times[1] / times[0] for times in rounds)
    print(f"| {label} | {len(columns['x']):,} | {medians} | {ratio:.3f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    options = parser.parse_args()
    events = {"five tracks": hits(5), "pile-up 1": trackd.simulate(pileup=1), "pile-up 200": trackd.simulate()}
    events |= {name: trackd.read_event(path, truth=False) for name, path in real_events(options.data).items()}
    print(f"{MODEL} on {options.device}, one thread: ms an event, the median of {ROUNDS} rounds\n")
    print(
        "| event | hits | C API | dict | pandas | Arrow | dict, to the daemon | dict / C API |\n" + "| --- " * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        with running(serve_only(MODEL, options.scratch / "models"), options.device) as daemon:
            local, remote = trackd.load(MODEL, options.device, threads=1), trackd.connect(daemon.url).model(MODEL)
            for label, event in events.items():
                compare(label, event, local, remote, daemon, options)


if __name__ == "__main__":
    main()
