"""Puts together the files of a design: its three networks, its sizes, and the data flow in verilog/.

No name from the model is written into them, so none can be taken for Verilog or for a tool's directive.
"""

from __future__ import annotations

from pathlib import Path

from trackd.training.firmware.arithmetic import Row, activate, apply_layer, saturate, unknown
from trackd.training.firmware.pipeline import Field, Pipeline, exactly, library, write_pipeline
from trackd.training.firmware.plan import Kernel, Plan
from trackd.training.firmware.words import INDEX_BITS, Capacity, Format
from trackd.training.network import Network

DATA_FLOW = Path(__file__).with_name("verilog")
HEADER_FILE, NETWORKS_FILE = "trackd_design.vh", "trackd_networks.v"
NETWORKS_HEADING = """\
// The three networks, as da4ml wrote them. The modules that follow them are da4ml's own, under the LGPL 3.
`timescale 1ns / 1ps
// verilator lint_off DECLFILENAME
"""


class _Networks:
    def __init__(self, network: Network, plan: Plan, capacity: Capacity) -> None:
        self.network, self.plan, self.format = network, plan, Format(**network.fixed_point)
        self.state_words = max(kernel.state_words for kernel in plan.on_edges)
        self.sum_bits = self.format.word_bits + _bits_to_number(capacity.edges)

    def _field(self, count: int, bits: int = 0) -> Field:
        bits = bits or self.format.word_bits
        return Field(count * bits, [unknown(bits) for _ in range(count)])

    def _apply(self, kernel: Kernel, values: dict[str, Row]) -> Row:
        row = []
        for name in kernel.inputs:
            row += values[name] if name == "edge_features" else values[name][: kernel.state_words]
        for layer in self.network.mlps[kernel.mlp]:
            row = apply_layer(self.format, layer, row)
        for activation in kernel.activations:
            row = [activate(self.format, activation, word) for word in row]
        if kernel.residual:
            row = [saturate(self.format, word + old) for word, old in zip(row, values["state"])]
        return row

    def _write(
        self, role: str, kernels: list[Kernel], fields: list[Field], values: dict[str, Row], out_words: int
    ) -> Pipeline:
        rows = {kernel: self._apply(kernel, values) for kernel in dict.fromkeys(kernels)}
        by_step = [rows[kernel] for kernel in kernels]
        return write_pipeline(f"trackd_{role}_network", fields, by_step, out_words, self.format.word_bits)

    def on_input(self) -> Pipeline:
        features = self._field(len(self.network.node_features))
        return self._write("input", [self.plan.input], [features], {"state": features.variables}, self.state_words)

    def on_edges(self) -> Pipeline:
        source, target = self._field(self.state_words), self._field(self.state_words)
        features = self._field(len(self.network.edge_features))
        values = {"source": source.variables, "target": target.variables, "edge_features": features.variables}
        return self._write("edge", self.plan.on_edges, [source, target, Field(2 * INDEX_BITS, []), features], values, 1)

    def on_nodes(self) -> Pipeline:
        state, out, into = (self._field(self.state_words, bits) for bits in (0, self.sum_bits, self.sum_bits))
        both = [one + other for one, other in zip(out.variables, into.variables)]
        sums = {"weighted_out": out.variables, "weighted_in": into.variables, "weighted_both": both}
        values = {name: [saturate(self.format, total) for total in row] for name, row in sums.items()}
        values["state"] = state.variables
        return self._write("node", self.plan.on_nodes, [state, out, into], values, self.state_words)


def _bits_to_number(count: int) -> int:
    return max(1, (count - 1).bit_length())


def _header(networks: _Networks, capacity: Capacity, cycles: dict[str, int]) -> str:
    network, word_bits = networks.network, networks.format.word_bits
    sizes = {
        "MAX_NODES": (capacity.nodes, "an event with more raises `overflow`"),
        "MAX_EDGES": (capacity.edges, "likewise"),
        "LANES": (capacity.lanes, "nodes or edges in each cycle"),
        "LANE_BITS": (capacity.lanes.bit_length() - 1, "log2 of that"),
        "NODE_ROW_BITS": (_bits_to_number(-(-capacity.nodes // capacity.lanes)), "a row has a node for each lane"),
        "EDGE_ROW_BITS": (_bits_to_number(-(-capacity.edges // capacity.lanes)), "or an edge"),
        "STEPS": (len(networks.plan.on_nodes), "updates of the nodes"),
        "WORD_BITS": (word_bits, "two's complement"),
        "FRACTION_BITS": (networks.format.fraction_bits, "of those, after the point"),
        "NODE_BITS": (len(network.node_features) * word_bits, "a node's features, the first lowest"),
        "EDGE_BITS": (2 * INDEX_BITS + len(network.edge_features) * word_bits, "its source, target and features"),
        "STATE_WORDS": (networks.state_words, "of a node"),
        "STATE_BITS": (networks.state_words * word_bits, "of all those"),
        "SUM_BITS": (networks.sum_bits, "enough for every edge to meet at one node"),
        "SUMS_BITS": (networks.state_words * networks.sum_bits, "a sum for each word of a state"),
        **{f"{role.upper()}_CYCLES": (count, f"through the {role} network") for role, count in cycles.items()},
    }
    lines = [f"`define TRACKD_{name} {value}  // {meaning}" for name, (value, meaning) in sizes.items()]
    heading = "// The sizes that trackd_networks.v was written for. To change one, run `trackd-model firmware` again."
    return "\n".join([heading, "`ifndef TRACKD_LANES", *lines, "`endif", ""])


def file_names(folder: Path) -> set[str]:
    """What a design that is in the folder may consist of. da4ml names each table after its contents."""
    paths = [*DATA_FLOW.glob("*.*v"), *folder.glob("table_????????-????-????-????-????????????.mem")]
    return {HEADER_FILE, NETWORKS_FILE, *(path.name for path in paths)}


def design_files(network: Network, plan: Plan, capacity: Capacity) -> dict[str, str]:
    networks = _Networks(network, plan, capacity)
    with exactly():
        pipelines = {"input": networks.on_input(), "edge": networks.on_edges(), "node": networks.on_nodes()}
    texts = {source.name: source.read_text() for source in DATA_FLOW.glob("*.*v")}
    texts[HEADER_FILE] = _header(networks, capacity, {role: pipeline.cycles for role, pipeline in pipelines.items()})
    texts[NETWORKS_FILE] = "\n".join([NETWORKS_HEADING, *(p.verilog for p in pipelines.values()), library()])
    for pipeline in pipelines.values():
        texts.update(pipeline.tables)
    return texts
