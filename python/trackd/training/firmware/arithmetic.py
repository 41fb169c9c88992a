"""The engine's fixed point, on da4ml's symbolic variables. Each is an integer: a word, or an exact sum."""

from __future__ import annotations

import numpy as np
from da4ml.trace import FixedVariable, FixedVariableArray  # type: ignore[import-untyped]

from trackd.training.firmware.words import BESIDE_RELU, TABLE_SPAN_BITS, Format
from trackd.training.network import Layer

Row = list[FixedVariable]

ROOMY_BITS = 62  # more than any sum has, so that da4ml drops only low bits
LEAKY_RELU_DIVISOR = 100
# Its other mode first factors the matrix in FP32, which cannot hold the differences of 24-bit weights.
SOLVER_OPTIONS = {"hard_dc": 2, "decompose_dc": -1, "search_all_decompose_dc": False}


def unknown(bits: int) -> FixedVariable:
    """An input that may be any signed integer of so many bits."""
    return FixedVariable.from_kif(1, bits - 1, 0)


def _shift_down(value: FixedVariable, bits: int) -> FixedVariable:
    return value.quantize(1, ROOMY_BITS, -bits) >> bits


def _limit(value: FixedVariable, least: int, most: int) -> FixedVariable:
    return value.max_of(least).min_of(most)


def saturate(format: Format, value: FixedVariable) -> FixedVariable:
    return _limit(value, format.least, format.most)


def _look_up(format: Format, curve: str, word: FixedVariable) -> FixedVariable:
    ignored_bits = max(0, format.fraction_bits + TABLE_SPAN_BITS - format.table_bits)
    reach = 1 << format.fraction_bits + TABLE_SPAN_BITS - 1 - ignored_bits
    index = _limit(_shift_down(word, ignored_bits), -reach, reach - 1)
    indices = range(int(index.low), int(index.high) + 1, max(1, int(index.step)))
    return index.lookup(np.array([format.entry(curve, at << ignored_bits) for at in indices], np.float64))


def _leak(format: Format, word: FixedVariable) -> FixedVariable:
    """div(min(word, 0), 100), by a reciprocal that is exact for every word (Granlund and Montgomery, 1994)."""
    shift = format.word_bits + LEAKY_RELU_DIVISOR.bit_length() + 1
    reciprocal = -(-(1 << shift) // LEAKY_RELU_DIVISOR)
    return -_shift_down(((-word).relu() + (LEAKY_RELU_DIVISOR // 2 - 1)) * reciprocal, shift)


def activate(format: Format, activation: str, value: FixedVariable) -> FixedVariable:
    """Saturates the value first."""
    if activation == "relu":
        return _limit(value, 0, format.most)
    word = saturate(format, value)
    if activation == "identity":
        return word
    if activation == "leaky_relu":
        return saturate(format, word.relu() + _leak(format, word))
    entry = _look_up(format, activation, word)
    return saturate(format, entry + word.relu()) if activation in BESIDE_RELU else entry


def _rescale(format: Format, products: FixedVariable, offset: int) -> FixedVariable:
    half = 1 << format.fraction_bits >> 1
    return _shift_down(products + ((offset << format.fraction_bits) + half), format.fraction_bits)


def apply_layer(format: Format, layer: Layer, row: Row) -> Row:
    sums = FixedVariableArray(np.array(row), SOLVER_OPTIONS) @ format.words(layer.weight).T
    row = [_rescale(format, sums[at], bias) for at, bias in enumerate(format.words(layer.bias).tolist())]
    if layer.affine:
        factors = zip(row, *(format.words(tensor).tolist() for tensor in layer.affine))
        row = [_rescale(format, saturate(format, value) * scale, shift) for value, scale, shift in factors]
    return [activate(format, layer.activation, value) for value in row]
