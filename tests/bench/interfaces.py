"""Times every default model through every interface, on events of three sizes. See docs/performance.md."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import tritonclient.grpc as triton
from safetensors.numpy import save_file

from daemon_process import BUILD, decode_reply
from default_events import HIT_COLUMNS, NAMES, event_for, serve_only, settings_of
from grpc_calls import inputs_for
from timing import add_device_option, bare_exchange, best_seconds, real_events, repeats_for, running
from trackctl_process import read_csv, trackctl

INTERFACES = ("in process", "libtrackd", "REST", "gRPC", "files")


def in_process(models, model, tensors, device, repeats):
    command = [BUILD / "tests/bench/in_process", device, models, model, tensors]
    turns = subprocess.run(command, input="1\n" * repeats, stdout=subprocess.PIPE, text=True, check=True).stdout
    return min(map(float, turns.split()))


def through_library(daemon, model, tensors, repeats):
    options = (f"--server={daemon.url}", f"--count={repeats}", "--timeout=0", "--json=-")
    return json.loads(trackctl("load", model, tensors, *options).stdout)["latency_ms"]["p50"] / 1e3


def through_rest(daemon, model, event, repeats):
    body, headers = daemon.encode(event)
    connection = daemon.connect()

    def call():
        connection.request("POST", f"/v2/models/{model}/infer", body, headers)
        response = connection.getresponse()
        assert response.read() and response.status == 200

    return best_seconds(call, repeats)


def through_grpc(daemon, model, event, repeats):
    inputs = inputs_for(event)
    with triton.InferenceServerClient(daemon.address) as client:
        return best_seconds(lambda: client.infer(model, inputs), repeats)


def from_files(daemon, model, path, repeats):
    """One command for several events, its start included."""
    out = daemon.log_path.with_name("result.csv")
    out.unlink(missing_ok=True)  # or the time to delete the last model's result would count
    return (
        best_seconds(lambda: trackctl("run", model, *[path] * repeats, "--server", daemon.url, "-o", out), 1) / repeats
    )


def users_file(event, folder):
    """The text file that an event was simulated into, if it has one that holds just that event."""
    found = [path for part in ("cells", "energies", "points", "hits") for path in folder.glob(f"*/*-{part}.csv")]
    return found[0] if found and len(read_csv(found[0])) == len(next(iter(event.values()))) else None


def events_of(model, options):
    for size in options.sizes:
        folder = options.scratch / f"{model}-{size}"
        event = event_for(model, size, options.seed, folder)
        yield f"x{size:g}", event, users_file(event, folder)
    if settings_of(model).get("detector", "").endswith("trackml.json"):
        for name, path in real_events(options.data).items():
            table = read_csv(path)
            yield name.removeprefix("event0000"), {key: table[key].astype(t) for key, t in HIT_COLUMNS.items()}, path


def time_event(model, event, path, options):
    models, tensors = serve_only(model, options.scratch / f"only-{model}"), options.scratch / "event.safetensors"
    save_file(event, tensors)
    with running(models, options) as daemon:
        began = time.perf_counter()
        response = daemon.request(f"/v2/models/{model}/infer", *daemon.encode(event))
        repeats = repeats_for(time.perf_counter() - began)
        sizes = sum(array.nbytes for array in event.values()), len(response.body)
        if response.status == 413:
            return f"{sizes[0] / 1e6:8.2f}  past the model's limits"
        decode_reply(response)
        times = [
            in_process(models, model, tensors, options.device, repeats),
            through_library(daemon, model, tensors, repeats),
            through_rest(daemon, model, event, repeats),
            through_grpc(daemon, model, event, repeats),
            from_files(daemon, model, path or tensors, repeats),
        ]
        memory = daemon.memory_mib("VmHWM")
    columns = "".join(f"{1e3 * seconds:12.3f}" for seconds in times)
    limit = times[0] + bare_exchange(*sizes, repeats=5).best_seconds
    return f"{sizes[0] / 1e6:8.2f}{columns}{memory:8.0f}{times[1] / limit:9.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    parser.add_argument("--sizes", type=lambda text: [float(size) for size in text.split(",")], default="0.02,1,10")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="by default a fresh one")
    parser.add_argument("models", nargs="*", default=NAMES)
    options = parser.parse_args()
    print(f"\nms for one event, seed {options.seed}; the limit is the time in process and a bare exchange of the bytes")
    print(f"{'':28}{'MB':>8}{''.join(f'{name:>12}' for name in INTERFACES)}{'MiB':>8}  libtrackd / limit")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for model in options.models:
            for name, event, path in events_of(model, options):
                print(f"{model:20}{name:8}{time_event(model, event, path, options)}")


if __name__ == "__main__":
    main()
