"""The events that a model learns from and is tried on: simulated ones, and the user's own."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import trackd
from trackd.training.errors import RefusalError
from trackd.training.tracks.tracker import Tracker

MOST_GIVEN_EVENTS = 40  # any more are not read
MOST_PILEUP = 1000
BUNCH_HITS, MOST_IN_BUNCH = 100_000, 100  # a bunch is events enough to have so many hits, but no more events than this
# The chance that a particle leaves no more hits after each one. The simulator stops few particles, but real ones
# interact and decay, and short tracks are the hardest to tell from chance ones.
STOPPING = 0.03


def read_given(paths: Sequence[Path], tracker: Tracker) -> list[trackd.Event]:
    """The first events in the files. One that does not suit the detector is refused."""
    named = ((path, event) for path in paths for event in trackd.read_events(path))
    events = []
    for path, event in itertools.islice(named, MOST_GIVEN_EVENTS):
        try:
            tracker.check_hits(event)
        except trackd.Error as error:
            raise RefusalError(f"{path}: {error}") from None
        events.append(event)
    return events


def simulated_event(tracker: Tracker, pileup: int, seed: int, number: int) -> trackd.Event:
    event = tracker.simulate(pileup=pileup, seed=seed, number=number)
    owner, r = event["particle_id"], np.hypot(event["x"], event["y"])
    order = np.lexsort((r, owner))
    _, first, counts = np.unique(owner[order], return_index=True, return_counts=True)
    lifetimes = np.random.default_rng([seed, number]).geometric(STOPPING, len(first))  # in hits
    is_kept = (np.arange(len(order)) < np.repeat(first + lifetimes, counts)) | (owner[order] == 0)
    rows = np.sort(order[is_kept])
    return trackd.Event({name: column[rows] for name, column in event.items()}, event.particles, event.name)


def _matching_pileup(tracker: Tracker, given: Sequence[trackd.Event], seed: int) -> int:
    """The pile-up at which simulated events have as many hits as the given ones, or else the detector's own."""
    if not given:
        return tracker.pileup
    trial = 100
    noise, hits = (len(simulated_event(tracker, pileup, seed, 0)["x"]) for pileup in (0, trial))
    wanted = np.mean([len(event["x"]) for event in given])
    return int(np.clip(round(trial * (wanted - noise) / max(hits - noise, 1)), 1, MOST_PILEUP))


class Simulation:
    """Gives new events, about as crowded as the given ones. Small events come many at a time, in a "bunch"."""

    def __init__(self, tracker: Tracker, given: Sequence[trackd.Event], seed: int) -> None:
        self.tracker, self.seed = tracker, seed
        self.pileup = _matching_pileup(tracker, given, seed)
        self.usual_hits = len(simulated_event(tracker, self.pileup, seed, 0)["x"])
        self._numbers = itertools.count(1)

    def bunch(self, pileup_share: float = 1) -> Iterator[trackd.Event]:
        pileup = math.ceil(pileup_share * self.pileup)
        for _ in range(min(math.ceil(BUNCH_HITS / max(self.usual_hits, 1)), MOST_IN_BUNCH)):
            yield simulated_event(self.tracker, pileup, self.seed, next(self._numbers))
