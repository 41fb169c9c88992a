"""An event with its truth, as the readers and the simulation give it."""

from __future__ import annotations

from typing import Any

from ._columns import Table, names_of


def columns_of(table: Table) -> dict[str, Any]:
    return {name: table[name] for name in names_of(table)}


class Event(dict[str, Any]):
    """An event's columns by name. Its truth is the column `particle_id`, in which 0 is noise, and `particles`.

    `particles` has the columns particle_id, vx, vy, vz, px, py, pz and, if it is known, q.
    """

    def __init__(self, columns: Table, particles: Table | None = None, name: int | str | None = None) -> None:
        super().__init__(columns_of(columns))
        self.particles = None if particles is None else columns_of(particles)
        self.name = name  # its event_id, or else its file's name
        self.cells: Event | None = None  # those that its hits fired, if it was simulated with them
