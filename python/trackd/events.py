"""An event with its truth, as the readers and the simulation give it."""

from __future__ import annotations

from typing import Any, Union

import numpy as np

from ._columns import Table, column_of, names_of, refuse

Name = Union[int, str, None]

# The columns that tell events apart: those of CSV files, and ATLAS's eventNumber.
EVENT_COLUMNS = ("event_id", "eventid", "event", "evt", "event_nr", "event_number", "eventNumber")


def columns_of(table: Table) -> dict[str, Any]:
    return {name: column_of(table, name) for name in names_of(table)}


class Event(dict[str, Any]):
    """An event's columns by name. Its truth is the column `particle_id`, in which 0 is noise, and `particles`.

    `particles` has the columns particle_id, vx, vy, vz, px, py, pz and perhaps q, nhits, particle_type and primary.
    """

    def __init__(self, columns: Table, particles: Table | None = None, name: Name = None) -> None:
        super().__init__(columns_of(columns))
        self.particles = None if particles is None else columns_of(particles)
        self.name = name  # its event_id, or else its file's name
        self.cells: Event | None = None  # those that its hits fired, if it was simulated with them


def name_of(event: Table) -> Name:
    """An Event's name, or else what a column such as `event_id` holds. A table of several events is refused."""
    found, names = event.name if isinstance(event, Event) else None, names_of(event)
    for name in (name for name in EVENT_COLUMNS if name in names):
        ids = np.ravel(np.asarray(column_of(event, name)))
        refuse(name, ids != ids[:1], "unlike row 0; give a table for each event", ids)
        if found is None and len(ids):
            (found,) = ids[:1].tolist()
    return found
