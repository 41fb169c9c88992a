"""The fast simulation of `trackctl simulate`, which gives the same events for the same settings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from . import _native
from ._columns import beam_spot_input
from .events import Event


def simulate(
    detector: str | os.PathLike[str] = "trackml",
    *,
    pileup: int | None = None,
    seed: int = 1,
    number: int = 0,
    beam_spot: Sequence[float] | None = None,
    without: str | Iterable[str] = (),
    modules: str | os.PathLike[str] | None = None,
    cells: bool = False,
    particle: str = "pion",
) -> Event:
    """One event of hits with its truth, in a default detector or that of a file. Each `number` gives another.

    `pileup` and `beam_spot` are the detector's unless given. `without` names any of smearing, scattering, holes,
    overlaps, noise, secondaries and energy_loss. `modules` is a table of modules, and `cells` fills in the event's
    `cells`. `particle` is what they all are: pion, muon, kaon, proton or electron.
    """
    arguments: dict[str, object] = {
        "detector": _native.name_or_path(detector),
        "pileup": pileup,
        "seed": seed,
        "number": number,
        "without": without.split(",") if isinstance(without, str) else list(without),
        "cells": bool(cells),
        "particle": particle,
    }
    if modules is not None:
        arguments["modules"] = modules
    made = _native.call("simulate", arguments, beam_spot_input(beam_spot))
    event = Event(made["columns"], made["particles"], number)
    event.cells = Event(made["cells"], name=number) if cells else None
    return event


def simulate_calorimeter(
    calorimeter: str | os.PathLike[str] = "atlas",
    *,
    pileup: int | None = None,
    seed: int = 1,
    number: int = 0,
    noise: bool = True,
) -> Event:
    """One event of `energy` by cell, in a default calorimeter or that of a file."""
    arguments: dict[str, object] = {
        "pileup": pileup,
        "seed": seed,
        "number": number,
        "without": [] if noise else ["noise"],
    }
    arguments["calorimeter"] = _native.name_or_path(calorimeter)
    return Event(_native.call("simulate_showers", arguments), name=number)
