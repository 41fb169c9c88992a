"""The detector that a model is made for, with its goal, and simulated events in it."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import trackd
from trackd._native import call
from trackd.scoring import event_inputs


class Layer(NamedTuple):
    volume_id: int
    layer_id: int
    is_barrel: bool
    is_pixel: bool
    outer_radius: float  # mm
    resolution: list[float]  # mm: along phi; then along z or r


class Goal(NamedTuple):
    """The tracks to find, as in docs/reference/planning.md."""

    min_pt: float
    max_d0: float
    max_z0: float
    max_eta: float


@dataclass
class Tracker:
    path: Path  # of the detector file
    goal: Goal
    layers: list[Layer]  # in order of their ids
    beam_spot: list[float]
    beam_size: list[float]
    trained_field: float  # tesla at the centre, without its sign; 0 if it is too weak to measure momenta
    pileup: int

    def check_hits(self, event: trackd.Event) -> None:
        """Raises the engine's error if a hit is on no layer of the detector."""
        call("check_hits", {"detector": self.path}, event_inputs(event, with_truth=False))

    def simulate(self, changes: dict[str, Any] | None = None, **options: Any) -> trackd.Event:
        """As trackd.simulate, with some keys of the detector file replaced."""
        settings = {**json.loads(self.path.read_bytes()), **(changes or {})}
        if "module_table" in settings:
            settings["module_table"] = str(self.path.parent / settings["module_table"])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "detector.json")
            path.write_text(json.dumps(settings))
            return trackd.simulate(path, **options)


def read_tracker(path: Path, goal: dict[str, Any]) -> Tracker:
    """What `goal` leaves out gets the planner's default."""
    read = call("tracker", {"detector": path, "goal": goal})
    whole_goal = Goal(*(read["goal"][key] for key in Goal._fields))
    layers = [Layer(*layer) for layer in read["layers"]]
    return Tracker(
        path.resolve(), whole_goal, layers, read["beam_spot"], read["beam_size"], read["field"], read["pileup"]
    )
