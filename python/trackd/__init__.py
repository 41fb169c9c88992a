"""Finds particle tracks, in this process or on trackd servers. docs/python.md is the manual.

import trackd

tracks = trackd.load("ftf_tracks").run(trackd.read_event("event000001000-hits.csv"))
"""

from .drawing import draw_efficiency, draw_event
from .errors import (
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Notice,
    ResourceExhausted,
    Status,
    Unauthenticated,
    Unavailable,
)
from .events import Event
from .local import LocalModel, data_folder, load
from .model import Model, TensorSpec
from .reading import read_event, read_events, read_tracks
from .remote import Client, RemoteModel, connect
from .results import Result
from .scoring import score
from .simulation import simulate, simulate_calorimeter
from .writing import write_events, write_results

__version__ = "0.1.0"

__all__ = [
    "Client",
    "DeadlineExceeded",
    "Error",
    "Event",
    "FailedPrecondition",
    "InvalidArgument",
    "LocalModel",
    "Model",
    "NotFound",
    "Notice",
    "RemoteModel",
    "ResourceExhausted",
    "Result",
    "Status",
    "TensorSpec",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "data_folder",
    "draw_efficiency",
    "draw_event",
    "load",
    "read_event",
    "read_events",
    "read_tracks",
    "score",
    "simulate",
    "simulate_calorimeter",
    "write_events",
    "write_results",
]
