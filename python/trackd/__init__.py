"""Finds particle tracks, in this process or on trackd servers. docs/python.md is the manual.

import trackd

tracks = trackd.load("ftf_tracks").run(trackd.read_event("event000001000-hits.csv"))
"""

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
from .local import LocalModel, load
from .model import Model, TensorSpec
from .results import Result

__version__ = "0.1.0"

__all__ = [
    "DeadlineExceeded",
    "Error",
    "FailedPrecondition",
    "InvalidArgument",
    "LocalModel",
    "Model",
    "NotFound",
    "Notice",
    "ResourceExhausted",
    "Result",
    "Status",
    "TensorSpec",
    "Unauthenticated",
    "Unavailable",
    "load",
]
