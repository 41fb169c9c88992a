"""`make bench-acts`: ACTS's chain with its own seeder, and with trackd in its place. See docs/experiments.md."""

import argparse
import importlib.util
import tempfile
from pathlib import Path

import numpy as np

import trackd
from beside_acts import REPLAYED


def contenders(chain):
    """Each has the volumes whose space points it needs, and a function that makes its algorithms."""
    from acts.examples import SeedsToTracks

    from acts_chain import ALL_VOLUMES, QUIET
    from trackd.acts import FindingAlgorithm
    from trackd.training.fatras import PIXEL_VOLUMES

    seeds, tracks = (trackd.load(name, device="cpu", threads=1) for name in ("seeds", "ftf_tracks"))

    def finder(model, **output):
        return FindingAlgorithm(model, inputSpacePoints="points", level=QUIET, **output)

    def to_tracks():
        return SeedsToTracks(level=QUIET, inputSeeds="found", outputTracks="tracks", trackingGeometry=chain.geometry)

    return {
        "ACTS's seeds": (PIXEL_VOLUMES, chain.algorithms),
        "seeds": (PIXEL_VOLUMES, lambda: chain.algorithms(finder(seeds, outputSeeds="triplets"))),
        "ftf_tracks, as seeds": (ALL_VOLUMES, lambda: chain.algorithms(finder(tracks, outputSeeds="triplets"))),
        "ftf_tracks, as tracks": (ALL_VOLUMES, lambda: [finder(tracks, outputCandidates="found"), to_tracks()]),
    }


def run(chain, volumes, algorithms):
    """The CPU time of the first algorithm and of them all, in ms, and ACTS's score."""
    from acts_chain import CpuClock

    sequence, (first, *rest) = chain.measure(volumes), algorithms()
    start, middle, end = CpuClock(), CpuClock(), CpuClock()
    for algorithm in (start, first, middle, *rest, end):
        sequence.addAlgorithm(algorithm)
    score = chain.score(sequence)
    return (middle.ms - start.ms, end.ms - start.ms), score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the reference data")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if not options.data or not importlib.util.find_spec("acts"):
        print("\ntrackd inside ACTS: not run, since it needs TRACKD_DATA and pyacts")
        return
    from acts_chain import Chain

    with tempfile.TemporaryDirectory() as scratch:
        chain = Chain(Path(options.data) / "trackml" / REPLAYED, Path(scratch))
        ways = contenders(chain)
        rounds = [{name: run(chain, *way) for name, way in ways.items()} for _ in range(options.rounds)]
    print(f"{'first algorithm':24}{'CPU ms':>8}{'chain':>8}{'efficiency':>12}{'fakes':>8}{'duplicates':>12}")
    for name, (_, score) in rounds[0].items():
        first_ms, whole_ms = np.median([runs[name][0] for runs in rounds], axis=0)
        figures = score["efficiencyParticles"], score["fakeRatioTracks"], score["duplicateRatioTracks"]
        print(f"{name:24}{first_ms:8.0f}{whole_ms:8.0f}" + "{:12.1%}{:8.1%}{:12.1%}".format(*figures))


if __name__ == "__main__":
    main()
