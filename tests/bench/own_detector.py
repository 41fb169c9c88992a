"""What `trackctl detector` makes of one event of the Open Data Detector, scored on the others."""

import functools

from cells import NO_DATA
from commands import cost_of
from daemon_process import BUILD
from finders import FIGURES, figures_of
from scoring import hit_inputs
from timing import on_cpu_devices

HEADING = ("model", "targets", *FIGURES)
ABOVE_1_GEV = "above 1 GeV", ()
TARGETS = {"seeds": ABOVE_1_GEV, "ftf_tracks": ABOVE_1_GEV, "all_tracks": ("above 0.15 GeV", ("--pt=0.15",))}


def events_in(data):
    given, *others = sorted((data / "odd").glob("*-hits.csv.gz"))
    return given, others


@functools.cache
def measured(data, scratch):
    """The command's folder, and its cost. Two tables need it, and it is slow."""
    folder = scratch / "odd"
    return folder, cost_of(BUILD / "trackctl", "detector", "-o", folder, events_in(data)[0])


def rows(options):
    if not options.data:
        yield (NO_DATA,)
        return
    (folder, _), (_, events) = measured(options.data, options.scratch), events_in(options.data)
    inputs, detector = hit_inputs(events[0]), ("--detector", folder / "detector.json")
    with on_cpu_devices(folder / "models") as daemons:
        for model, (targets, selection) in TARGETS.items():
            yield f"`{model}`", targets, *figures_of(daemons, model, events, *detector, *selection, inputs=inputs)
