"""The interface that a model has, whether it runs in this process or on a server."""

from __future__ import annotations

import abc
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np

from ._columns import Table, column_of, convert, library_of, names_of
from ._native import DTYPES, Array, unpack_tensors
from .errors import Error, InvalidArgument, Notice
from .events import name_of
from .results import Result


@dataclass(frozen=True)
class TensorSpec:
    """The type and shape of an input or an output. A size that varies by event is -1."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def specs_of(function: Callable[..., int], address: int) -> dict[str, TensorSpec]:
    return {name: TensorSpec(DTYPES[code], shape) for name, _, code, shape in unpack_tensors(function, address)}


def _kept(event: Table, name: str) -> Any:
    """A column for a result to keep, since the caller may fill the same array with its next event."""
    column = column_of(event, name)
    return column.copy() if hasattr(column, "copy") else column


class Model(abc.ABC):
    """A model that is ready to run. Threads may share it, and it may be used after a fork, or pickled."""

    name: str
    kind: str
    takes: str | None  # the sort of event: "hits", "cells", "tracks", "graph", "energies", "points" or "bytes"
    detector: str | None  # the name of its detector file
    inputs: dict[str, TensorSpec]  # the optional ones too
    outputs: dict[str, TensorSpec]

    def run(self, event: Table, /, **inputs: Any) -> Result:
        """Runs one event: a dict, or a table of pandas, Arrow or Awkward. Columns that are no input are ignored.

        Keywords give further inputs, such as `beam_spot` or `roi`, which have no place in a table of hits.
        """
        (outcome,) = self._run([self._take(event, inputs)])
        return self._finish(outcome, event)

    @overload
    def run_batch(
        self, events: Iterable[Table], /, *, return_errors: Literal[False] = False, **inputs: Any
    ) -> list[Result]: ...

    @overload
    def run_batch(self, events: Iterable[Table], /, *, return_errors: bool, **inputs: Any) -> list[Result | Error]: ...

    def run_batch(self, events: Iterable[Table], /, *, return_errors: bool = False, **inputs: Any) -> list[Any]:
        """Runs events together, which is faster on a GPU or on servers. Each gets the result that it would alone.

        The first failure is raised; or, with `return_errors`, each failure takes the place of its event's result.
        """
        if isinstance(events, Mapping) or library_of(events) in ("pandas", "pyarrow"):
            raise TypeError("run_batch takes a list of events; give one event to run")
        tables = list(events)
        taken: list[dict[str, Array] | Error] = []
        for event in tables:
            try:
                taken.append(self._take(event, inputs))
            except InvalidArgument as error:
                taken.append(error)
        answers = iter(self._run([arrays for arrays in taken if not isinstance(arrays, Error)]))
        outcomes = [arrays if isinstance(arrays, Error) else next(answers) for arrays in taken]
        for place, (outcome, event) in enumerate(zip(outcomes, tables)):
            if isinstance(outcome, Error):
                outcome.args = (f"event {place}: {outcome}",)
            if not (return_errors and isinstance(outcome, Error)):
                self._finish(outcome, event)
        return outcomes

    def __repr__(self) -> str:
        return f"<trackd model {self.name}: {self.kind}, takes {self.takes}>"

    @abc.abstractmethod
    def _run(self, events: Sequence[dict[str, Array]]) -> list[Result | Error]: ...

    def _take(self, event: Table, inputs: Mapping[str, Any]) -> dict[str, Array]:
        for name in inputs:
            if name not in self.inputs:
                raise InvalidArgument(f"the model has no input '{name}'; it has {', '.join(self.inputs)}", name)
        name_of(event)  # refuses a table of several events
        names = names_of(event)
        arrays = {}
        for name, spec in self.inputs.items():
            column = inputs[name] if name in inputs else column_of(event, name) if name in names else None
            if column is not None:
                arrays[name] = convert(name, column, spec.dtype, any_integer=True)
        if self.takes in ("hits", "cells") and "hit_id" in names and "volume_id" in arrays:
            ids, rows = len(column_of(event, "hit_id")), arrays["volume_id"].size
            if ids != rows:
                raise InvalidArgument(f"'hit_id' has {ids} rows, but 'volume_id' has {rows}", "hit_id")
        return arrays

    def _finish(self, outcome: Result | Error, event: Table) -> Result:
        if isinstance(outcome, Error):
            raise outcome
        names = names_of(event)
        if self.takes in ("hits", "cells") and "hit_id" in names:
            outcome._hit_id = _kept(event, "hit_id")
            outcome._charge = _kept(event, "charge") if self.takes == "cells" and "charge" in names else None
        outcome.name = name_of(event)
        if outcome.notice:
            warnings.warn(outcome.notice, Notice, stacklevel=3)
        return outcome
