"""ftf_tracks through its daemon, beside ACTS's chains on the same measurements."""

import importlib.util

from cells import NO_DATA, NOT_RUN, figure, ratio, shares
from daemon_process import BUILT_MODELS
from finders import FIGURES, our_times
from scoring import hit_inputs, score_of
from timing import daemon_timers, on_cpu_devices, take_turns
from trackctl_process import evaluate

HEADING = ("finder", *FIGURES, "ratio")
MODEL = "ftf_tracks"
REPLAYED = "pixel/event000021000-particles.csv.gz"


def rows(options):
    if not options.data or not importlib.util.find_spec("acts"):
        yield (f"{NOT_RUN}: no pyacts" if options.data else NO_DATA,)
        return
    import acts_gbts
    from acts_chain import Chain
    from trackd.training.fatras import PIXEL_VOLUMES

    chain = Chain(options.data / "trackml" / REPLAYED, options.scratch / "acts")
    hits = chain.export(options.scratch)
    results = {name: options.scratch / f"{name}.csv" for name in ("triplets", "GBTS")}
    peers = {
        "triplets": lambda: chain.run(chain.algorithms(), PIXEL_VOLUMES, results["triplets"]),
        "GBTS": lambda: chain.run(acts_gbts.algorithms(chain), acts_gbts.VOLUMES, results["GBTS"]),
    }
    with on_cpu_devices(BUILT_MODELS) as daemons:
        ms = take_turns(daemon_timers(daemons, MODEL, hit_inputs(hits)) | peers)
        yield f"`{MODEL}`", *shares(score_of(daemons["cpu"], MODEL, hits)), *our_times(ms)
    for name, result in results.items():
        score = evaluate("tracks", hits, result)
        yield f"ACTS, from {name}", *shares(score), figure(ms[name]), "", ratio(ms[name], ms["cpu"])
