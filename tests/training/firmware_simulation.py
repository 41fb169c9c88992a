"""Writes a design with `trackd-model firmware`, and runs its test bench in Verilator."""

import re
import shutil
import subprocess
from typing import NamedTuple

import numpy as np

from trackd.training.cli import main
from trackd.training.firmware.vectors import Vector, vector_files


class Timing(NamedTuple):
    """In cycles."""

    event: int
    update: int


class BenchError(Exception):
    pass


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1800)
    if done.returncode:
        raise BenchError((done.stdout + done.stderr)[-3000:])
    return done.stdout


def write_design(model, folder, capacity, *options):
    sizes = (f"--max-nodes={capacity.nodes}", f"--max-edges={capacity.edges}", f"--lanes={capacity.lanes}")
    assert main(["firmware", str(model), str(folder), *sizes, *map(str, options)]) == 0


def vector_of(graph, every_hit=False):
    """The very features and scores of a file from `trackctl graph`."""
    kept = np.arange(len(graph["hit_features"])) if every_hit else np.unique(graph["edge_index"])
    ends = np.searchsorted(kept, graph["edge_index"])
    return Vector(graph["hit_features"][kept], ends, graph["edge_features"], graph["scores"])


class Simulation:
    """Any warning of `verilator -Wall` fails it. Simulations that name one `runtime` folder compile that part once."""

    def __init__(self, folder, number_format, capacity, runtime, optimise="-O0"):
        self.folder, self.format, self.capacity, built = folder, number_format, capacity, folder / "obj_dir"
        sources = sorted(path.name for path in folder.glob("*.*v"))
        _run(folder, "verilator", "-Wall", "--cc", "--exe", "--main", "--timing", "--top-module", "bench", *sources)
        for path in runtime.glob("verilated*.o"):
            shutil.copy(path, built)
        _run(built, "make", "-f", "Vbench.mk", "VM_PARALLEL_BUILDS=0", f"OPT_FAST={optimise}", "OPT_GLOBAL=-O0")
        for path in built.glob("verilated*.o"):
            shutil.copy(path, runtime)

    def run_as_written(self, *arguments):
        """Raises BenchError unless every flag and score is right. Returns each event's timing."""
        output = _run(self.folder, "obj_dir/Vbench", *arguments)
        found = re.findall(r"event (\d+):.* (\d+) cycles, (\d+) an update", output)
        timings = {event: Timing(int(cycles), int(update)) for event, cycles, update in found}  # a reset repeats some
        assert f"PASSED: {len(timings)} events" in output
        return list(timings.values())

    def run(self, vectors, *arguments):
        for name, text in vector_files(vectors, self.format, self.capacity).items():
            (self.folder / name).write_text(text)
        timings = self.run_as_written(*arguments)
        assert len(timings) == len(vectors)
        return timings
