"""A design's sizes and number format, and the constants that follow. docs/reference/networks.md defines them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

INDEX_BITS = 16  # of the number of an edge's source or target
TABLE_SPAN_BITS = 4  # a table spans 16, from -8 to 8
BESIDE_RELU = frozenset({"elu", "gelu", "silu"})  # their tables hold only the difference from ReLU
CURVES: dict[str, Callable[[float], float]] = {
    "elu": lambda x: math.expm1(min(x, 0)),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2 - max(x, 0),
    "silu": lambda x: x / (1 + math.exp(-x)) - max(x, 0),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
}


class Capacity(NamedTuple):
    nodes: int
    edges: int
    lanes: int  # a power of two


class Format(NamedTuple):
    word_bits: int
    integer_bits: int
    table_bits: int

    @property
    def fraction_bits(self) -> int:
        return self.word_bits - self.integer_bits

    @property
    def least(self) -> int:
        return -(1 << self.word_bits - 1)

    @property
    def most(self) -> int:
        return ~self.least

    def words(self, values: ArrayLike) -> NDArray[np.int64]:
        nearest = np.floor(np.ldexp(np.asarray(values, np.float64), self.fraction_bits) + 0.5)
        return np.asarray(np.clip(nearest, self.least, self.most), np.int64)

    def entry(self, curve: str, word: int) -> int:
        """What the curve's table holds for a word."""
        size = 1 << self.table_bits
        index = (word << self.table_bits >> self.fraction_bits + TABLE_SPAN_BITS) + size // 2
        middle = (min(max(index, 0), size - 1) + 0.5) / size - 0.5
        return int(self.words(CURVES[curve](math.ldexp(middle, TABLE_SPAN_BITS))))
