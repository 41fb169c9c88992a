"""Has da4ml write traced arithmetic as a Verilog pipeline, and gives that ports of whole words."""

from __future__ import annotations

import decimal
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from typing import NamedTuple

from da4ml.codegen.rtl.verilog import pipeline_logic_gen, table_mem_gen  # type: ignore[import-untyped]
from da4ml.trace import FixedVariable, comb_trace, to_pipeline  # type: ignore[import-untyped]
from da4ml.types import Op, minimal_kif  # type: ignore[import-untyped]

from trackd.training.firmware.arithmetic import Row

LEVELS_A_CYCLE = 2  # of adders or multiplexers between registers, as da4ml counts them
DECIMAL_DIGITS = 1100  # enough for any FP64
CONSTANT_OPCODE = 5

MODULE = """\
// verilator lint_off UNUSED
module {name} (
    input clk,
    input [7:0] step,
    input [{in_top}:0] in,
    output reg [{out_top}:0] out
);
    {body}
    always @* case (step)
        {cases}
    endcase
endmodule
"""


class Pipeline(NamedTuple):
    verilog: str
    tables: dict[str, str]  # the files that fill its ROMs, by name
    cycles: int


class Field(NamedTuple):
    """Some bits of a module's input, and the variables that fill them, lowest first. With none, they are unused."""

    bits: int
    variables: Row


def library() -> str:
    """The modules that da4ml's pipelines are made of."""
    sources = files("da4ml") / "codegen/rtl/verilog/source"
    text = "\n".join((sources / f"{name}.v").read_text() for name in ("shift_adder", "negative", "mux", "lookup_table"))
    text = re.sub(r"\(\* rom_style.*\*\)", "", text)  # yosys finds no mapping for a ROM of that style
    return text.replace("WIDTHTRUNC", "WIDTH")  # Verilator before 5.008 stops at the newer name


def exactly() -> AbstractContextManager[decimal.Context]:
    """To trace in. da4ml keeps ranges and scales as Decimals, and 28 digits hold no power of two below 2^-40."""
    return decimal.localcontext(decimal.Context(prec=DECIMAL_DIGITS))


def _with_true_step(operation: Op) -> Op:
    """da4ml 0.6 looks for a constant's lowest bit only within 32 of the point, and then misaligns one that is beyond.

    Its scales drift that far over a few layers.
    """
    if operation.opcode != CONSTANT_OPCODE or not operation.qint.min:
        return operation
    numerator, denominator = operation.qint.min.as_integer_ratio()
    lowest = numerator & -numerator
    return operation._replace(data=numerator // lowest, qint=operation.qint._replace(step=lowest / denominator))


def _joined(parts: Sequence[str]) -> str:
    return "{" + ", ".join(reversed(parts)) + "}"


def _word(variable: FixedVariable, low: int, word_bits: int) -> tuple[str, int]:
    """The word for a variable that starts at bit `low` of `results`, and how many bits it takes there."""
    is_signed, whole_bits, fraction_bits = minimal_kif(variable.qint)
    bits, zeros = is_signed + whole_bits + fraction_bits, -fraction_bits  # da4ml leaves out bits that never change
    top, spare = low + bits - 1, word_bits - bits - zeros
    sign = f"results[{top}]" if is_signed else "1'b0"
    parts = [f"{zeros}'b0"] * (zeros > 0) + [f"results[{top}:{low}]"] + [f"{{{spare}{{{sign}}}}}"] * (spare > 0)
    return _joined(parts), bits


def _constant(value: int, word_bits: int) -> str:
    return f"{word_bits}'d{value % (1 << word_bits)}"


def write_pipeline(name: str, fields: list[Field], by_step: list[Row], out_words: int, word_bits: int) -> Pipeline:
    """A module that gives the row for its `step`, padded with zeros. Steps that have the same row share it."""
    inputs, slices, in_bits = [], [], 0
    for field in fields:
        if field.variables:
            inputs += field.variables
            slices.append(f"in[{in_bits}+:{field.bits}]")
        in_bits += field.bits

    words, varying, result_bits = {}, [], 0
    for variable in {id(variable): variable for row in by_step for variable in row}.values():
        if variable.low == variable.high:
            words[id(variable)] = _constant(int(variable.low), word_bits)
        else:
            words[id(variable)], bits = _word(variable, result_bits, word_bits)
            varying.append(variable)
            result_bits += bits

    modules, tables, cycles, body = [], {}, 1, []
    if varying:
        logic = comb_trace(inputs, varying, keep_dead_inputs=True)
        logic = logic._replace(ops=[_with_true_step(operation) for operation in logic.ops])
        stages = to_pipeline(logic, LEVELS_A_CYCLE, retiming=False)
        modules = list(pipeline_logic_gen(stages, f"{name}_logic", timescale=None).values())
        # Verilator 5.006 takes a last entry that has no newline for 0.
        tables = {file: f"{entries}\n" for file, entries in table_mem_gen(logic).items()}
        cycles = len(stages.solutions) + 1
        body = [f"wire [{result_bits - 1}:0] results;", f"{name}_logic layers (clk, {_joined(slices)}, results);"]

    padding = [_constant(0, word_bits)] * out_words
    rows = [_joined([words[id(variable)] for variable in row] + padding[len(row) :]) for row in by_step or [[]]]
    cases = [f"{step}: out = {row};" for step, row in enumerate(rows) if row != rows[-1]]
    wrapper = MODULE.format(
        name=name,
        in_top=in_bits - 1,
        out_top=out_words * word_bits - 1,
        body="\n    ".join(body),
        cases="\n        ".join([*cases, f"default: out = {rows[-1]};"]),
    )
    return Pipeline("\n".join([wrapper, *modules]), tables, cycles)
