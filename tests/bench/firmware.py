"""What `make bench-firmware` runs: belle2_trigger's network in Verilator and yosys. See docs/reference/firmware.md."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from firmware_simulation import Simulation, vector_of, write_design
from trackd.training.firmware.words import Capacity, Format
from trigger_events import MODEL, export_graphs, in_fixed_point, simulate_belle2

FORMAT, THESIS = Format(16, 6, 10), Capacity(128, 256, 1)
MOST_UPDATE_CYCLES = 500  # at the thesis's size; half of its 5 us, at 200 MHz
SYNTHESISED = (THESIS, Capacity(256, 512, 1), Capacity(256, 512, 2))
EVERY_HIT = Capacity(1024, 512, 1)  # this one also gets the hits that have no edge
SYNTHESIS = "synth_xilinx -family xcup -top trackd_gnn -flatten -noiopad -noclkbuf; tee -o cells.json stat -json"
# By the start of a cell's name. An inverter and a shift register each take a LUT at most.
RESOURCES = {
    "LUTs": ("LUT", "INV", "SRL"),
    "flip-flops": ("FD",),
    "DSPs": ("DSP",),
    "36 kb RAMs": ("RAMB36",),
    "18 kb RAMs": ("RAMB18",),
}


def report_simulation(simulation: Simulation, graphs: list[dict[str, np.ndarray]]) -> bool:
    """A wrong bit raises an error. Returns whether the design is fast enough."""
    capacity = simulation.capacity
    full = simulation.run_as_written()[0]
    print(f"  a full graph: {full.update} cycles an update, {full.event} in all")
    vectors = [vector_of(graph, every_hit=capacity == EVERY_HIT) for graph in graphs]
    runs = [(vector, timing) for vector, timing in zip(vectors, simulation.run(vectors)) if vector.fits(capacity)]
    sizes = np.array([(len(vector.hit_features), len(vector.scores), timing.event) for vector, timing in runs])
    print(f"  {len(runs)} events, {sizes[:, 1].sum()} scores: the engine's bits. {len(graphs) - len(runs)} overflow")
    for name, column in zip(("nodes", "edges", "cycles"), sizes.T):
        print("  {}: median {:.0f}, 99% {:.0f}, most {:.0f}".format(name, *np.percentile(column, [50, 99, 100])))
    return capacity != THESIS or full.update <= MOST_UPDATE_CYCLES


def report_synthesis(folder: Path) -> None:
    # -q twice leaves only errors; yosys warns of every RAM port that it trims.
    subprocess.run(["yosys", "-q", "-q", "-p", SYNTHESIS, *sorted(folder.glob("*.v"))], cwd=folder, check=True)
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    for resource, prefixes in RESOURCES.items():
        print(f"  {resource}: {sum(cells.pop(name) for name in list(cells) if name.startswith(prefixes))}")
    print(f"  other cells: {cells}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--no-synthesis", action="store_true", help="leave out yosys, which takes most of the time")
    options, verdicts = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = in_fixed_point(folder / "models", FORMAT.word_bits, FORMAT.integer_bits)
        graphs = export_graphs(models, simulate_belle2(folder / "events", options.events, 1005), folder / "graphs")
        for capacity in (*SYNTHESISED, Capacity(256, 512, 4), EVERY_HIT):
            design = folder / "-".join(map(str, capacity))
            write_design(models / MODEL, design, capacity)
            verdicts.append(report_simulation(Simulation(design, FORMAT, capacity, folder, "-O1"), graphs))
            if capacity in SYNTHESISED and not options.no_synthesis:
                report_synthesis(design)
    print("PASSED" if all(verdicts) else "FAILED")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
