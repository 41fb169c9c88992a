"""A column is not copied if it need not be, and loses nothing but a float's last digits if it is."""

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trackd
from trackd._columns import convert

TYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


@pytest.mark.parametrize(
    "make", [dict, lambda columns: pd.DataFrame(columns, copy=False), pa.table, ak.Array, ak.Record]
)
def test_columns_of_the_right_type_reach_the_engine_where_they_lie(finder, event, make):
    event["module_id"] = event["module_id"].astype("i8")  # which the model also takes
    taken = finder._take(make(dict(event)), {})
    assert list(taken) == ["x", "y", "z", "volume_id", "layer_id", "module_id"]
    assert all(array.ctypes.data == event[name].ctypes.data for name, array in taken.items())


def test_rows_of_lists_become_a_matrix_in_place():
    values = np.arange(15, dtype="f4")
    for lists in pa.FixedSizeListArray.from_arrays(values, 5), pa.ListArray.from_arrays([0, 5, 10, 15], values):
        matrix = convert("params", lists[1:], np.dtype("f4"))
        assert matrix.tolist() == values.reshape(3, 5)[1:].tolist()
        assert np.shares_memory(matrix, values)
    with pytest.raises(trackd.InvalidArgument, match="row 1 is null"):
        convert("params", pa.array([[1, 2], [3, None]]), np.dtype("f4"))


def test_strided_and_unaligned_columns_are_copied():
    values = np.arange(8, dtype="f4")
    for column in values[::2], np.frombuffer(b"\0" + values.tobytes(), "f4", offset=1):
        array = convert("x", column, np.dtype("f4"))
        assert array.flags.aligned and array.flags.c_contiguous and array.tolist() == column.tolist()


@pytest.mark.parametrize("wanted", [dtype for dtype in TYPES if dtype[0] != "f"])
def test_an_integer_is_kept_exactly_or_refused(wanted):
    edges = [
        sign * 2**bits + step
        for bits in (0, 7, 8, 11, 15, 24, 31, 32, 53, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0, 1)
    ]
    least, most = (0, 1) if wanted == "?" else (np.iinfo(wanted).min, np.iinfo(wanted).max)
    for given in TYPES[1:]:
        limits = np.finfo(given) if given[0] == "f" else np.iinfo(given)
        exact_below = 2 ** (limits.nmant + 1) if given[0] == "f" else 2**65
        for value in (value for value in edges if int(limits.min) <= value <= int(limits.max)):
            column = np.array([0, float(value) if given[0] == "f" else value], given)
            if least <= value <= most and abs(value) < exact_below:
                assert convert("id", column, np.dtype(wanted)).tolist() == [0, value]
            else:
                with pytest.raises(trackd.InvalidArgument, match="row 1"):
                    convert("id", column, np.dtype(wanted))
