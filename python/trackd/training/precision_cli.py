"""The options that choose a network's precision, and the command that changes it."""

from __future__ import annotations

import argparse
from pathlib import Path

from trackd.training.engine import grammar
from trackd.training.errors import RefusalError
from trackd.training.folder import network_files, write_files
from trackd.training.folder_reader import limits_of, read_network, read_settings
from trackd.training.network import Network
from trackd.training.options import AddCommand
from trackd.training.terminal import say

_MEANINGS = {
    "word_bits": "the length of a word",
    "integer_bits": "those before the point, with the sign",
    "table_bits": "the index of the sigmoid's table",
}


def add_options(parser: argparse.ArgumentParser, default: str) -> None:
    add, on_any, on_gpu = parser.add_argument, grammar().precisions, grammar().gpu_precisions
    add("--precision", choices=on_any, default=default, help="of the network's arithmetic (default: %(default)s)")
    add("--gpu-precision", choices=on_gpu, default="fp32", help="for `fp32`: what a GPU uses in its place")
    add("--cpu-precision", choices=grammar().cpu_precisions, default="fp32", help="likewise, for a CPU that has it")
    add_format_options(parser)


def add_format_options(parser: argparse.ArgumentParser, default_prefix: str = "") -> None:
    for key, bits in grammar().fixed_point.items():
        meaning = f"for `fixed`: {_MEANINGS[key]} (default: {default_prefix}{bits})"
        parser.add_argument(f"--{key.replace('_', '-')}", metavar="N", type=int, help=meaning)


def given_format(options: argparse.Namespace) -> dict[str, int]:
    return {key: getattr(options, key) for key in grammar().fixed_point if getattr(options, key) is not None}


def apply(options: argparse.Namespace, network: Network) -> None:
    """Sets the network's precision as the options ask."""
    defaults, given = grammar().fixed_point, given_format(options)
    if given and options.precision != "fixed":
        raise RefusalError("--word-bits, --integer-bits and --table-bits need --precision fixed")
    for device, precision in (("gpu", options.gpu_precision), ("cpu", options.cpu_precision)):
        if precision != "fp32" and options.precision != "fp32":
            raise RefusalError(f"--{device}-precision needs --precision fp32")
    network.precision = options.precision
    network.gpu_precision, network.cpu_precision = options.gpu_precision, options.cpu_precision
    network.fixed_point = {**defaults, **given} if options.precision == "fixed" else {}


def _convert(options: argparse.Namespace) -> None:
    network = read_network(options.model)
    apply(options, network)
    files = network_files(network, limits_of(read_settings(options.model, "edge_scores")))
    write_files(files, options.folder, replace=options.force)
    say(f"wrote {options.folder}, in the precision {network.precision}")


def add_commands(add_command: AddCommand) -> None:
    parser = add_command("convert", "copy an edge_scores model in another precision", _convert)
    parser.add_argument("model", metavar="MODEL", type=Path, help="the folder of an edge_scores model")
    parser.add_argument("folder", metavar="DIR/NAME", type=Path, help="where the copy goes")
    add_options(parser, "fixed")
    parser.add_argument("--force", action="store_true", help="replace the model that is already in DIR/NAME")
