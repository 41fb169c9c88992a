"""A model's outputs for one event."""

from __future__ import annotations

from typing import Any

from ._native import Array


class Result(dict[str, Array]):
    """A model's outputs for one event: NumPy arrays by name, which view the library's memory and keep it alive."""

    device: str | None = None
    model_hash: str | None = None
    notice: str | None = None
    hit_id: Any = None  # the event's column of that name, if the model takes hits
