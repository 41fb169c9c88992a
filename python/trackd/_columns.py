"""Takes named columns from a dict, a NumPy record array, or a table of pandas, Arrow or Awkward.

Those libraries are told apart by their modules' names, so that none is imported unless the caller uses it.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np

from ._native import DTYPE_CODES, MAX_RANK, Array
from .errors import InvalidArgument

Table = Any  # a mapping of names to columns, or any of the tables above


def library_of(thing: object) -> str:
    """The library whose class this is, or derives from; or else an empty string."""
    return _library_of_class(type(thing).__mro__)


@functools.lru_cache
def _library_of_class(lineage: tuple[type, ...]) -> str:
    libraries = (parent.__module__.partition(".")[0] for parent in lineage)
    return next((library for library in libraries if library in ("pandas", "pyarrow", "awkward")), "")


def needed(module: str, extra: str) -> Any:
    """Imports what only an extra installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; it comes with the extra trackd[{extra}]", name=error.name) from error


def names_of(table: Table) -> Collection[str]:
    """The names of a table's columns, for `column_of`. A pandas index that has a name is a column too."""
    if isinstance(table, (dict, Mapping)):
        return table.keys()
    if library_of(table) == "pandas" and hasattr(table, "iloc"):  # a frame, or one row of a frame of lists
        return [*table.keys().tolist(), *(name for name in table.index.names if name and table.ndim > 1)]
    attribute = {"pyarrow": "column_names", "awkward": "fields"}.get(library_of(table), "columns")
    names = table.dtype.names if isinstance(table, np.ndarray) else getattr(table, attribute, None)
    if names is None:
        raise TypeError(
            f"an event must be a dict of columns or a table, not {type(table).__name__}; "
            "read_event reads a file, and run_batch runs a list of events"
        )
    return cast(Collection[str], names)


def column_of(table: Table, name: str) -> Any:
    is_index = library_of(table) == "pandas" and name not in table
    return table.index.get_level_values(name) if is_index else table[name]


def refuse(name: str, bad: Array, fault: str, values: Array | None = None) -> None:
    """Raises for the first true element of `bad`, if there is one."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        row = int(place[0]) if place else 0
        value = "" if values is None else f"{values[place]}, "
        raise InvalidArgument(f"'{name}' in row {row} is {value}{fault}", name, row)


def refuse_repeats(name: str, ids: Array) -> None:
    if (ids[1:] > ids[:-1]).all():  # as most files have them, which saves a sort
        return
    repeats = np.ones(len(ids), bool)
    repeats[np.unique(ids, return_index=True)[1]] = False
    refuse(name, repeats, "which an earlier row has too", ids)


def _from_arrow(name: str, column: Any) -> Array:
    if hasattr(column, "num_chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if column.null_count:
        refuse(name, column.is_null().to_numpy(zero_copy_only=False), "null")
    if not hasattr(column, "value_lengths"):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    widths = column.value_lengths().to_numpy()
    width = int(widths[0]) if len(widths) else getattr(column.type, "list_size", 0)
    refuse(name, widths != width, "a list of another length than the first; give one event at a time")
    values = column.flatten()
    refuse(name, values.is_null().to_numpy(zero_copy_only=False).reshape(len(column), width), "null")
    flat = _from_arrow(name, values)
    return flat.reshape(len(column), width, *flat.shape[1:])


def _from_pandas(name: str, column: Any) -> Array:
    if column.ndim > 1:
        raise InvalidArgument(f"the table has several columns named '{name}'", name)
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column.to_numpy())
    refuse(name, np.asarray(column.isna()), "null")
    return np.asarray(column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", None)))


def to_numpy(name: str, column: Any) -> Array:
    """A column of numbers as a plain array, which shares its memory if it can. Nulls are refused."""
    if type(column) is not np.ndarray:
        library = library_of(column)
        try:
            if library == "pyarrow":
                column = _from_arrow(name, column)
            elif library == "pandas":
                column = _from_pandas(name, column)
            elif library == "awkward":
                column = column.to_numpy()
            elif isinstance(column, (bytes, bytearray)):
                column = np.frombuffer(column, np.uint8)
            if isinstance(column, np.ma.MaskedArray):
                refuse(name, np.ma.getmaskarray(column), "null")
            column = np.asarray(column)
        except InvalidArgument:
            raise
        except ValueError as error:
            raise InvalidArgument(f"'{name}' is no regular array; give one event at a time", name) from error
    if column.dtype.kind == "O":
        refuse(name, np.array([item is None for item in column.flat], bool).reshape(column.shape), "null")
        column = _from_objects(name, column)
    if column.dtype.kind not in "biuf":
        raise InvalidArgument(f"'{name}' holds {column.dtype}, but must hold numbers", name)
    return column  # type: ignore[no-any-return]


def _from_objects(name: str, column: Array) -> Array:
    try:
        return np.array(column.tolist())
    except ValueError as error:
        raise InvalidArgument(f"'{name}' is no regular array; give one event at a time", name) from error


def _to_whole_numbers(name: str, array: Array) -> Array:
    refuse(name, np.isnan(array), "null, or not a number")
    refuse(name, array != np.floor(array), "which is no whole number", array)
    # Past this, a float cannot hold every integer, so an id may have been rounded on its way into one.
    limit = 2.0 ** min(np.finfo(array.dtype).nmant + 1, 63)
    refuse(name, np.abs(array) >= limit, f"too large for {array.dtype} to hold exactly; give it as an integer", array)
    return array.astype(np.int64)


def _to_integers(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if array.dtype.kind != "b":
        own = np.iinfo(array.dtype)
        bounds = np.array([max(least, own.min), min(most, own.max)], array.dtype)
        refuse(name, (array < bounds[0]) | (array > bounds[1]), f"which does not fit in {dtype}", array)
    return array.astype(dtype)


def _to_floats(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore", under="ignore"):
        rounded = array.astype(dtype)
    infinite = np.isinf(rounded)
    if infinite.any():
        refuse(name, infinite & np.isfinite(array), f"which does not fit in {dtype}", array)
    return rounded


def convert(name: str, column: Any, dtype: np.dtype[Any], any_integer: bool = False) -> Array:
    """A column as an aligned, contiguous array of a type. Only a float's last digits may be lost.

    With `any_integer`, integers keep their type. A model checks and converts those itself, and may take wider ones.
    """
    array = to_numpy(name, column)
    if array.dtype != dtype:
        if dtype.kind == "f":
            array = _to_floats(name, array, dtype)
        else:
            if array.dtype.kind == "f":
                array = _to_whole_numbers(name, array)
            if not (any_integer and dtype.kind != "b" and array.dtype.kind != "b"):
                array = _to_integers(name, array, dtype)
            elif array.dtype not in DTYPE_CODES:
                array = array.astype(array.dtype.newbyteorder("="))
    if array.ndim > MAX_RANK:
        raise InvalidArgument(f"'{name}' has {array.ndim} axes, but a tensor has at most {MAX_RANK}", name)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def beam_spot_input(beam_spot: Sequence[float] | None) -> dict[str, Array]:
    """The input by which the native calls take a beam spot, if one is given."""
    if beam_spot is None:
        return {}
    array = convert("beam_spot", beam_spot, np.dtype("f4"))
    refuse("beam_spot", ~np.isfinite(array), "not finite")
    return {"beam_spot": array}
