"""A model's outputs for one event, and the tables that they make."""

from __future__ import annotations

import math
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._columns import convert, needed, refuse_repeats, to_numpy
from ._native import Array
from .errors import InvalidArgument

if TYPE_CHECKING:
    import pandas

PARAMETERS = ("d0", "z0", "phi", "theta", "q_over_p")
COVARIANCES = tuple(f"cov_{a}_{b}" for a, b in combinations_with_replacement(PARAMETERS, 2))
_SEED = "track_seed"
# The outputs that have a row for each track, with the names of their columns.
_BY_TRACK = {
    "track_params": PARAMETERS,
    "track_chi2": ("chi2",),
    "track_cov": COVARIANCES,
    **{name: (name,) for name in ("track_vertex", "track_source", "track_shared_hits", "track_holes", "track_weight")},
    _SEED: tuple(f"{_SEED}_{place}" for place in range(3)),
}
_TRACK_OUTPUTS = ("track_offsets", "track_hits", *_BY_TRACK)
_LABELS = "LABELS"  # the tracks again, as Athena reads them
_BEAM = "beam_spot_used"


def _padded(column: Array, rows: int) -> Array:
    if len(column) == rows:
        return column
    padded: Array = np.ma.masked_array(np.zeros(rows, column.dtype), mask=True)
    padded[: len(column)] = column
    return padded


class Result(dict[str, Array]):
    """A model's outputs for one event: NumPy arrays by name, which view the library's memory and keep it alive."""

    name: int | str | None = None  # the event's, if it has one
    device: str | None = None
    model_hash: str | None = None
    notice: str | None = None
    server: str | None = None  # the URL of the one that answered
    timing: dict[str, int] | None = None  # from a server: batch_size, queue_us, compute_us, attempts, round_trip_us
    _hit_id: Any = None  # the event's column of that name, as it was given
    _charge: Any = None  # likewise, if the event was of cells

    @property
    def hit_id(self) -> Array | None:
        """The id of each hit that the outputs name by row; None if the event had no column `hit_id`.

        For a hit that was made from cells, it is the id of the cells that gave it the most charge.
        """
        if self._hit_id is None:
            return None
        if "hit_clusters" not in self:
            ids = to_numpy("hit_id", self._hit_id)
            refuse_repeats("hit_id", ids)
            return ids if ids.dtype.kind in "iu" else convert("hit_id", ids, np.dtype("i8"))
        cells = {name: convert(name, self[name], np.dtype("i4")) for name in ("cell_cluster", "hit_clusters")}
        cells["hit_id"] = convert("hit_id", self._hit_id, np.dtype("i8"))
        if self._charge is not None:
            cells["charge"] = convert("charge", self._charge, np.dtype("f4"))
        return np.asarray(_native.call("hit_sources", arrays=cells)["hit_id"])

    def to_table(self) -> dict[str, Array]:
        """The columns of trackctl's result files: a row for each hit of each track, or for each seed, and so on.

        Hits go by their ids if the event had any, and else by their rows. A shorter output ends in masked rows.
        """
        table: dict[str, Array] = {}
        if "track_hits" in self:
            counts = np.diff(self["track_offsets"])
            table["track_id"] = np.repeat(np.arange(len(counts), dtype="i4"), counts)
            table["hit_id"] = self._ids(self["track_hits"])
            table.update({name: np.repeat(column, counts) for name, column in self._fits().items()})
        for name, output in self._other_outputs().items():
            if name == "seeds":
                table.update(zip(("inner", "middle", "outer"), self._ids(output).T))
            elif output.ndim > 1:
                columns = output.reshape(len(output), math.prod(output.shape[1:])).T
                table.update({f"{name}_{place}": column for place, column in enumerate(columns)})
            else:
                table[name] = np.atleast_1d(output)
        rows = max(map(len, table.values()), default=0)
        if _BEAM in self:
            table["beam_x"], table["beam_y"] = (np.full(rows, value) for value in self[_BEAM][:2])
        return {name: _padded(column, rows) for name, column in table.items()}

    def to_pandas(self) -> pandas.DataFrame:
        """The same table, as a DataFrame."""
        pd = needed("pandas", "all")

        def with_nulls(column: Array) -> Any:
            if isinstance(column, np.ma.MaskedArray) and column.dtype.kind in "biu":  # which have no NaN
                nullable = pd.arrays.BooleanArray if column.dtype.kind == "b" else pd.arrays.IntegerArray
                return nullable(column.data, np.ma.getmaskarray(column))
            return column

        frame: pandas.DataFrame = pd.DataFrame({name: with_nulls(column) for name, column in self.to_table().items()})
        return frame

    def to_arrow(self) -> Any:
        """The same table, as a pyarrow.Table."""
        return needed("pyarrow", "parquet").table(self.to_table())

    def to_awkward(self) -> Any:
        """An Awkward array with a record for each track: its list `hit_id`, its fit, and its `pt` and `eta`.

        Of a model that finds no tracks, it has a record for each row of the table.
        """
        ak = needed("awkward", "root")
        if "track_hits" not in self:
            return ak.zip(self.to_table())
        hits = ak.contents.NumpyArray(self._ids(self["track_hits"]))
        fields = {"hit_id": ak.Array(ak.contents.ListOffsetArray(ak.index.Index(self["track_offsets"]), hits))}
        fields.update(self._fits())
        if "theta" in fields:
            with np.errstate(divide="ignore"):  # a straight track has an infinite pT
                fields["pt"] = np.sin(fields["theta"]) / np.abs(fields["q_over_p"])
                fields["eta"] = -np.log(np.tan(fields["theta"] / 2))
        return ak.zip(fields, depth_limit=1)

    def _ids(self, rows: Array) -> Array:
        ids = self.hit_id
        if ids is None:
            return rows
        if rows.size and rows.max() >= len(ids):
            raise InvalidArgument("'hit_id' has fewer rows than the event has hits", "hit_id")
        return ids[rows]

    def _fits(self) -> dict[str, Array]:
        """The columns that have a row for each track."""
        fits: dict[str, Array] = {}
        for output, names in _BY_TRACK.items():
            if output in self:
                values = self._ids(self[output]) if output == _SEED else self[output]
                fits.update(zip(names, values.reshape(len(values), len(names)).T))
        return fits

    def _other_outputs(self) -> dict[str, Array]:
        """Those beside the tracks, the beam, and any hits that were made from cells."""
        held = (*_TRACK_OUTPUTS, _LABELS, _BEAM) if "track_hits" in self else (_BEAM,)
        names = [name for name in self if name not in held]
        if "hit_clusters" not in self:
            return {name: self[name] for name in names}
        made = names[names.index("x") : names.index("cell_cluster") + 1]
        if len(made) < len(self):
            return {name: self[name] for name in names if name not in made}
        numbers, sources = np.arange(len(self["x"])), self.hit_id
        hits = {name: self[name] for name in made if self[name].ndim == 1 and name != "cell_cluster"}
        return {"hit_id": numbers, **hits, "source_id": numbers if sources is None else sources}
