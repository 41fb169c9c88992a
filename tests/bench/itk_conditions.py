"""`make bench-itk-conditions`: the planned ITk models in conditions that their plans have not seen."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from cells import shares
from daemon_process import BUILT_MODELS
from page import markdown
from scoring import pooled, score_of
from timing import running
from trackctl_process import DETECTORS, beside, read_csv, simulate

MODELS = ("seeds_itk", "ftf_tracks_itk")
ITK = json.loads((DETECTORS / "itk.json").read_text())
DEAD_SHARE, SECTORS, MODULE_LENGTH = 0.03, 32, 40
JET_TRACKS, JET_CONE = 100, 0.05
BEAM = "--beam-spot=0.8,-0.6,0"


def write_csv(path, table):
    formats = ["%d" if table.dtype[name].kind == "u" else "%.9g" for name in table.dtype.names]
    np.savetxt(path, table, formats, ",", header=",".join(table.dtype.names), comments="")


def read_event(hits):
    return {part: read_csv(beside(hits, part)) for part in ("hits", "truth", "particles")}


def write_event(folder, name, event):
    hits = folder / f"{name}-hits.csv"
    for part, table in event.items():
        write_csv(beside(hits, part), table)
    return hits


def with_dead_modules(hits, random):
    """The models are not told of them."""
    event = read_event(hits)
    table = event["hits"]
    sector = np.floor(np.arctan2(table["y"], table["x"]) * SECTORS / (2 * np.pi))
    stretch = np.where(np.isin(table["volume_id"], (1, 30)), np.floor(table["z"] / MODULE_LENGTH), 0)
    keys = np.stack([table["volume_id"], table["layer_id"], sector, stretch], axis=1)
    modules, module_of = np.unique(keys, axis=0, return_inverse=True)
    alive = (random.random(len(modules)) > DEAD_SHARE)[module_of.ravel()]
    return write_event(hits.parent, "dead", event | {"hits": table[alive], "truth": event["truth"][alive]})


def stiff_tracks(folder):
    """Many tracks above 1 GeV from one point, to make jets of."""
    collisions = ITK["collisions"] | {"min_pt": 1, "pt_exponent": 3.5, "secondaries": 0}
    (folder / "stiff.json").write_text(json.dumps(ITK | {"collisions": collisions, "beam_size": [0, 0, 0]}))
    return read_event(*simulate(folder / "stiff", "--pileup=300", "--without=noise", detector=folder / "stiff"))


def with_jet(hits, stiff, eta, random):
    """Tracks near that eta are turned about the beam into a cone. Only they are targets."""
    event, particles = read_event(hits), stiff["particles"]
    away = np.arcsinh(particles["pz"] / np.hypot(particles["px"], particles["py"])) - eta
    offset = random.uniform(-JET_CONE, JET_CONE, len(particles))
    chosen = np.flatnonzero(np.hypot(away, offset) < JET_CONE)[:JET_TRACKS]
    assert len(chosen) == JET_TRACKS
    turns = offset - np.arctan2(particles["py"], particles["px"]) + random.uniform(-np.pi, np.pi)
    turn_of = dict(zip(particles["particle_id"][chosen].tolist(), turns[chosen]))
    rows = np.isin(stiff["truth"]["particle_id"], particles["particle_id"][chosen])
    jet = {"hits": stiff["hits"][rows], "truth": stiff["truth"][rows], "particles": particles[chosen]}
    place = (jet["hits"]["x"] + 1j * jet["hits"]["y"]) * np.exp(
        1j * np.array([turn_of[one] for one in jet["truth"]["particle_id"].tolist()])
    )
    jet["hits"]["x"], jet["hits"]["y"] = place.real, place.imag
    momentum = (jet["particles"]["px"] + 1j * jet["particles"]["py"]) * np.exp(1j * turns[chosen])
    jet["particles"]["px"], jet["particles"]["py"] = momentum.real, momentum.imag
    for axis in ("px", "py", "pz"):
        event["particles"][axis] *= 1e-4  # too soft to be targets
    for part in ("hits", "truth"):
        jet[part]["hit_id"] += event["hits"]["hit_id"].max()
    for part in ("truth", "particles"):
        jet[part]["particle_id"] += 1  # no simulated id ends in 1
    return write_event(hits.parent, "jet", {part: np.concatenate([event[part], jet[part]]) for part in event})


def conditions(folder, count):
    """Each one's name, the options that give its beam spot, and its events, which are made as they are needed."""
    random = np.random.default_rng(2027)

    def events(*options):
        for number in range(count):
            options_now = ("--seed=2027", f"--first={number}", *options)
            with tempfile.TemporaryDirectory(dir=folder) as own:
                yield from simulate(Path(own), *options_now, detector="itk")

    yield "pile-up 200", [], events()
    yield "3% dead", [], (with_dead_modules(hits, random) for hits in events())
    yield "beam 1 mm off", [BEAM], events(BEAM)
    stiff = stiff_tracks(folder)
    etas = np.linspace(-3.6, 3.6, count + 1)[:-1] + random.uniform(0, 7.2 / count)
    yield "a jet", [], (with_jet(hits, stiff, eta, random) for hits, eta in zip(events(), etas))


def rows(daemon, folder, count):
    for condition, beam, events in conditions(folder, count):
        scores = [
            [score_of(daemon, model, hits, "--detector", DETECTORS / "itk.json", beam=beam) for model in MODELS]
            for hits in events
        ]
        for model, of_model in zip(MODELS, zip(*scores)):
            yield condition, model, *shares(pooled(of_model))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10)
    count = parser.parse_args().events
    with tempfile.TemporaryDirectory() as scratch, running(BUILT_MODELS) as daemon:
        print(markdown(("events", "model", "efficiency", "fakes"), rows(daemon, Path(scratch), count)))


if __name__ == "__main__":
    main()
