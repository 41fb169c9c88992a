"""trackd-model firmware, which imports da4ml only when it runs."""

from __future__ import annotations

import argparse
from pathlib import Path

from trackd.training import precision_cli
from trackd.training.engine import grammar
from trackd.training.errors import RefusalError, naming
from trackd.training.firmware import vectors
from trackd.training.firmware.plan import plan_of
from trackd.training.firmware.words import Capacity, Format
from trackd.training.folder import check_destination, write_files
from trackd.training.network import Network
from trackd.training.options import AddCommand, between
from trackd.training.prune.source import read_source
from trackd.training.terminal import note, say

MOST_ITEMS = 32768  # the design counts nodes, edges and a pass's cycles in 16 bits


def _fixed_network(options: argparse.Namespace) -> Network:
    if options.model.is_file():
        raise RefusalError(f"{options.model} is not a model folder; `trackd-model import` makes one from a checkpoint")
    network = read_source(options.model, "trackd").network
    network.precision, network.gpu_precision, network.cpu_precision = "fixed", "fp32", "fp32"
    network.fixed_point = {**grammar().fixed_point, **network.fixed_point, **precision_cli.given_format(options)}
    return network


def _firmware(options: argparse.Namespace) -> None:
    network, capacity = _fixed_network(options), Capacity(options.max_nodes, options.max_edges, options.lanes)
    with naming(options.model):
        plan = plan_of(network)

    from trackd.training.firmware import design

    own = design.file_names(options.folder) | set(vectors.FILES)
    check_destination(options.folder, options.force, own, "a design")
    graphs = [vectors.read_graph(network, path) for path in options.graphs]
    events = vectors.scored(network, graphs or vectors.random_graphs(network, capacity))
    format = Format(**network.fixed_point)
    texts = {**design.design_files(network, plan, capacity), **vectors.vector_files(events, format, capacity)}
    write_files({name: text.encode() for name, text in texts.items()}, options.folder, replace=options.force, own=own)

    say(
        f"wrote {options.folder}: Verilog for up to {capacity.nodes} nodes and {capacity.edges} edges, "
        f"{capacity.lanes} in a cycle, and a test bench with {len(events)} events",
        f"  words:          {format.word_bits} bits, {format.fraction_bits} of them after the point",
        f"  node features:  {', '.join(f'{name} / {scale:g}' for name, scale in network.node_features.items())}",
        f"  edge features:  {', '.join(network.edge_features) or 'none'}",
    )
    too_large = sum(not event.fits(capacity) for event in events)
    if graphs and too_large:
        note(
            f"note: {too_large} of the graphs are past --max-nodes or --max-edges, so they test only the overflow flag"
        )


def add_commands(add_command: AddCommand) -> None:
    parser = add_command("firmware", "write an attention network as Verilog for an FPGA, with a test bench", _firmware)
    add, size, default = parser.add_argument, between(1, MOST_ITEMS), "(default: %(default)s)"
    add("model", metavar="MODEL", type=Path, help="an edge_scores or gnn_tracks model: its folder, or an installed one")
    add("folder", metavar="DIR", type=Path, help="where the design goes")
    add("--max-nodes", metavar="N", type=size, default=256, help=f"an event with more raises a flag {default}")
    add("--max-edges", metavar="N", type=size, default=512, help=f"likewise {default}")
    add("--lanes", type=int, choices=(1, 2, 4, 8), default=1, help=f"nodes or edges in each cycle {default}")
    graphs = "files from `trackctl graph` for the test bench (default: random graphs)"
    add("--graphs", metavar="FILE", type=Path, nargs="+", default=[], help=graphs)
    precision_cli.add_format_options(parser, "the model's, or ")
    add("--force", action="store_true", help="replace the design that is already in DIR")
