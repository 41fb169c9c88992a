"""Every default model through every interface, and on a small and a large event."""

import contextlib
import json
import math
import time
from functools import partial

import tritonclient.grpc as triton
from safetensors.numpy import save_file

import trackd
from cells import figure, refusal
from daemon_process import BUILT_MODELS, Refused, Response
from default_events import NAMES, event_for, serve_only, settings_of
from finders import CROWDED_MODELS
from grpc_calls import inputs_for
from timing import AVX2, best_in_turn, c_caller, cpu_devices, running, take_turns
from trackctl_process import read_csv, trackctl

HEADING = (
    "model",
    "MB",
    "engine",
    "engine, AVX2",
    "Python",
    "libtrackd",
    "REST",
    "gRPC",
    "files",
    "small",
    "ten times",
)
COLUMNS = ("cpu", AVX2, "Python", "libtrackd", "REST", "gRPC", "files")
SMALL, LARGE = 0.02, 10
SEED = 2028  # not that of the other tables' events
ROUNDS = 2
LEAST_EVENTS, MOST_EVENTS, COMMAND_MS = 4, 200, 300  # for one run of trackctl
SLOW_MS = 1000  # a longer event is run only once, to keep the whole run short


def wall_ms(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return 1e3 * (time.perf_counter() - began)


def rest_timer(daemon, model, event):
    body, headers = daemon.encode(event)
    connection = daemon.connect()

    def call():
        connection.request("POST", f"/v2/models/{model}/infer", body, headers)
        response = connection.getresponse()
        answer = Response(response.status, response.headers, response.read())
        if answer.status != 200:
            raise Refused(answer)

    return partial(wall_ms, call)


def events_for(ms):
    return min(max(math.ceil(COMMAND_MS / ms), LEAST_EVENTS), MOST_EVENTS)


def library_ms(daemon, model, tensors, count):
    options = f"--server={daemon.url}", f"--count={count}", "--no-check", "--timeout=0", "--json=-"
    return json.loads(trackctl("load", model, tensors, *options).stdout)["latency_ms"]["p50"]


def files_ms(daemon, model, path, count):
    """One command for several events, its start included."""
    out = daemon.log_path.with_name("result.csv")
    out.unlink(missing_ok=True)  # or the time to delete the last result would count
    return wall_ms(trackctl, "run", model, *[path] * count, "--server", daemon.url, "-o", out) / count


def users_file(event, folder):
    """The text file that an event was simulated into, if it has one that holds just that event."""
    found = [path for part in ("cells", "energies", "points", "hits") for path in folder.glob(f"*/*-{part}.csv")]
    return found[0] if found and len(read_csv(found[0])) == len(next(iter(event.values()))) else None


def bytes_of(event):
    return sum(array.nbytes for array in event.values())


def usual_cells(daemon, model, event, folder):
    tensors = folder / "event.safetensors"
    save_file(event, tensors)
    with contextlib.ExitStack() as stack:
        callers = {name: stack.enter_context(c_caller(BUILT_MODELS, model, tensors, name)) for name in cpu_devices()}
        timers = {device: lambda run=run: 1e3 * run(1) for device, run in callers.items()}
        timers["Python"] = partial(wall_ms, trackd.load(BUILT_MODELS / model, "cpu", threads=1).run, event)
        timers["REST"] = rest_timer(daemon, model, event)
        client = stack.enter_context(triton.InferenceServerClient(daemon.address))
        timers["gRPC"] = partial(wall_ms, client.infer, model, inputs_for(event))
        ms = take_turns(timers, ROUNDS)
    ms["libtrackd"] = library_ms(daemon, model, tensors, events_for(ms["REST"]))
    from_files = partial(files_ms, daemon, model, users_file(event, folder) or tensors)
    ms["files"] = from_files(LEAST_EVENTS)
    if (count := events_for(ms["files"])) > LEAST_EVENTS:
        ms["files"] = from_files(count)
    return [figure(ms.get(column)) for column in COLUMNS]


def other_size_cell(daemon, model, event, usual):
    if bytes_of(event) == bytes_of(usual):
        return ""  # its events do not come in this size
    timer = rest_timer(daemon, model, event)
    try:
        first_ms = timer()
        return figure(first_ms if first_ms > SLOW_MS else best_in_turn(timer))
    except Refused as refused:
        return refusal(refused)


def rows(options, models=NAMES):
    made = {}

    def event_of(model, size):
        """And its folder. Models of one detector share their events, since large ones are slow to simulate."""
        key = settings_of(model).get("detector", model), size
        if key not in made:
            folder = options.scratch / f"{model}-{size}"
            folder.mkdir()
            made[key] = event_for(model, size, SEED, folder), folder
        return made[key]

    for model in models:
        usual, folder = event_of(model, 1)
        with running(serve_only(model, options.scratch / f"only-{model}")) as daemon:
            cells = usual_cells(daemon, model, usual, folder)
            cells.append(other_size_cell(daemon, model, event_of(model, SMALL)[0], usual))
            if model in CROWDED_MODELS:
                cells.append("[above](#crowded-events)")
            else:
                cells.append(other_size_cell(daemon, model, event_of(model, LARGE)[0], usual))
        yield f"`{model}`", f"{bytes_of(usual) / 1e6:.2f}", *cells
