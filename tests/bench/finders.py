"""The default finders on TrackML's detector and on the ITk: what they find, and their times."""

import importlib.util
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from cells import NO_DATA, NOT_RUN, figure, ratio, refusal, shares
from daemon_process import BUILT_MODELS, Refused
from default_events import settings_of
from gnn_models import export
from peers import ActsSeeder, torch_network_ms
from scoring import hit_inputs, pooled, score_of
from timing import AVX2, daemon_timers, on_cpu_devices, real_events, take_turns
from trackctl_process import DETECTORS, evaluate, simulate

FIGURES = ("efficiency", "fakes", "ms", "AVX2 ms")
EVERY_TRACK_HEADING = ("model", "challenge score", "fakes", "ms", "AVX2 ms", "in units of ACTS's seeder")
SEEDS_HEADING = ("event", "seeder", "seeds", *FIGURES, "ratio")
TRACKS_HEADING = ("event", "model", *FIGURES, "PyTorch ms", "ratio")
ITK_HEADING = ("event", "model", *FIGURES)
CROWDED_HEADING = ("model", *FIGURES, "peak MiB")

WINNER = ("Mikado, the winner; recorded", "0.966", "3.8%", "", "", "6.6")  # docs/performance.md says how
SEEDER_MODES = {"ACTS triplets": "fast", "ACTS GBTS": "gbts"}
TRACK_FINDERS = ("ftf_tracks", "pixel_tracks", "gnn_tracks", "gnn_tracks_pruned")
ITK_MODELS = {200: ("seeds_itk", "seeds_atlas", "ftf_tracks_itk"), 1000: ("seeds_itk", "ftf_tracks_itk")}  # by pile-up
CROWDED_MODELS, CROWDED_PILEUP = ("seeds", "ftf_tracks", "gnn_tracks", "pixel_tracks"), 2000
SLOW_ROUNDS = 2  # for events that take seconds; the first also pays for the daemon's memory


def simulated(scratch, pileup, detector="trackml"):
    """The hits file of an event that nothing was tuned on."""
    options = "--seed=2027", f"--pileup={pileup}", "--force"
    return simulate(scratch / f"{detector}-{pileup}", *options, detector=detector)[0]


def usual_events(options):
    return real_events(options.data) | {"simulated": simulated(options.scratch, 200)}


def our_times(ms):
    return figure(ms["cpu"]), figure(ms.get(AVX2))


def every_track_rows(options):
    """On the whole of a real event. Only its pixel hits have truth, and ACTS's seeder is only a yardstick."""
    if not options.data:
        yield (NO_DATA,)
        return
    whole, pixels = (options.data / "trackml" / part / "event000021000-hits.csv.gz" for part in ("full", "pixel"))
    inputs, peer = hit_inputs(whole), {}
    if options.acts_seeder:
        peer["unit"] = ActsSeeder(options.acts_seeder, SEEDER_MODES["ACTS triplets"], whole, options.scratch)
    with on_cpu_devices(BUILT_MODELS) as daemons:
        for model in ("all_tracks", "displaced_tracks", "ftf_tracks"):
            score = score_of(daemons["cpu"], model, whole, "--double-majority", "--skip-unknown-hits", truth=pixels)
            ms = take_turns(daemon_timers(daemons, model, inputs) | peer)
            units = ratio(ms["cpu"], ms["unit"]) if peer else NOT_RUN
            yield f"`{model}`", f"{score['challenge']:.3f}", f"{score['fake']:.1%}", *our_times(ms), units
    yield WINNER


def seeds_rows(options):
    if not options.data:
        yield "TrackML", NO_DATA
    modes = SEEDER_MODES if options.acts_seeder else {}
    with on_cpu_devices(BUILT_MODELS) as daemons:
        for event, hits in usual_events(options).items():
            peers = {name: ActsSeeder(options.acts_seeder, mode, hits, options.scratch) for name, mode in modes.items()}
            score = score_of(daemons["cpu"], "seeds", hits)
            ms = take_turns(daemon_timers(daemons, "seeds", hit_inputs(hits)) | peers)
            yield event, "`seeds`", f"{score['count']:,}", *shares(score), *our_times(ms)
            for name, peer in peers.items():
                score = evaluate("seeds", hits, peer.result)
                yield "", name, f"{score['count']:,}", *shares(score), figure(ms[name]), "", ratio(ms[name], ms["cpu"])
    if not modes:
        yield "", f"ACTS {NOT_RUN}: no `ACTS_SEEDER`"


def tracks_rows(options):
    if not options.data:
        yield "TrackML", NO_DATA
    with on_cpu_devices(BUILT_MODELS) as daemons, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:

        def torch_ms(model, graph):
            return apart.submit(torch_network_ms, model, graph).result()

        for event, hits in usual_events(options).items():
            inputs = hit_inputs(hits)
            for place, model in enumerate(TRACK_FINDERS):
                timers, has_network = daemon_timers(daemons, model, inputs), "network" in settings_of(model)
                if has_network and importlib.util.find_spec("torch"):
                    graph = export(BUILT_MODELS / model, hits, options.scratch / f"graphs of {model}, {event}")
                    timers["torch"] = partial(torch_ms, model, graph)
                score, ms = score_of(daemons["cpu"], model, hits), take_turns(timers)
                peer = (figure(ms.get("torch")), ratio(ms.get("torch"), ms["cpu"])) if has_network else ()
                yield "" if place else event, f"`{model}`", *shares(score), *our_times(ms), *peer


def figures_of(daemons, model, events, *options, inputs):
    """The cells of FIGURES. It scores all the events, and times the one whose `inputs` are given."""
    ms = take_turns(daemon_timers(daemons, model, inputs), SLOW_ROUNDS)
    return *shares(pooled([score_of(daemons["cpu"], model, hits, *options) for hits in events])), *our_times(ms)


def itk_rows(options):
    with on_cpu_devices(BUILT_MODELS) as daemons:
        for pileup, models in ITK_MODELS.items():
            hits = simulated(options.scratch, pileup, "itk")
            inputs = hit_inputs(hits)
            for place, model in enumerate(models):
                figures = figures_of(daemons, model, [hits], "--detector", DETECTORS / "itk.json", inputs=inputs)
                yield "" if place else f"pile-up {pileup}: {len(inputs['x']):,} hits", f"`{model}`", *figures


def crowded_rows(options):
    hits = simulated(options.scratch, CROWDED_PILEUP)
    inputs = hit_inputs(hits)
    for model in CROWDED_MODELS:
        with on_cpu_devices(BUILT_MODELS) as daemons:  # new ones, for the sake of their peak memory
            try:
                figures = figures_of(daemons, model, [hits], inputs=inputs)
            except Refused as refused:
                yield f"`{model}`", refusal(refused)
            else:
                yield f"`{model}`", *figures, figure(daemons["cpu"].memory_mib("VmHWM"))
