"""`make bench`: measures, and rewrites the tables of docs/performance.md."""

import argparse
import importlib.metadata
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import beside_acts
import chores
import finders
import interfaces
import networks
import own_detector
from daemon_process import SOURCE
from installed import make_variable
from page import MixedSetups, begin_partial_run, begin_whole_run, markdown, write_tables
from timing import add_data_option, cpu_info, peer_output

PARTS = {
    "every-track": (finders.EVERY_TRACK_HEADING, finders.every_track_rows),
    "detector": (own_detector.HEADING, own_detector.rows),
    "tracks": (finders.TRACKS_HEADING, finders.tracks_rows),
    "chains": (beside_acts.HEADING, beside_acts.rows),
    "seeds": (finders.SEEDS_HEADING, finders.seeds_rows),
    "itk": (finders.ITK_HEADING, finders.itk_rows),
    "crowded": (finders.CROWDED_HEADING, finders.crowded_rows),
    "networks": (networks.HEADING, networks.rows),
    "interfaces": (interfaces.HEADING, interfaces.rows),
    "chores": (chores.HEADING, chores.rows),
}
INSTRUCTIONS = {"avx2": "AVX2", "avx512f": "AVX-512", "avx512_bf16": "BF16"}
PACKAGES = {"pyacts": "ACTS {} (chains)", "torch": "PyTorch {}"}


def cpu_name():
    """A virtual machine may give only the brand as the name, so the family and model are needed too."""
    info = cpu_info()
    words = [info.get("model name", platform.machine())]
    words += [f"{key.split()[-1]} {info[key]}" for key in ("cpu family", "model", "CPU part") if key in info]
    words += [name for flag, name in INSTRUCTIONS.items() if flag in info.get("flags", "").split()]
    return ", ".join([*words, f"{os.cpu_count()} cores"])


def setup_table(peer_versions):
    compiler = peer_output(make_variable("CC"), "--version").splitlines()[0]
    found = [
        (text, package) for name, text in PACKAGES.items() for package in importlib.metadata.distributions(name=name)
    ]
    peers = [*dict.fromkeys(text.format(package.version) for text, package in found), peer_versions]
    row = cpu_name(), f"{compiler}, `{make_variable('CFLAGS')}`", ", ".join(filter(None, peers))
    return markdown(("CPU", "compiler", "peers"), [row])


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--acts-seeder")
    parser.add_argument("--ignn-peer")
    parser.add_argument("--peer-versions", help="those of the two commands, which cannot be asked")
    parser.add_argument("--page", type=Path, default=SOURCE / "docs" / "performance.md")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no part is named {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")
    return options


def main():
    options = parse_options()
    try:
        (begin_partial_run if options.parts else begin_whole_run)(options.page, setup_table(options.peer_versions))
    except MixedSetups as mixed:
        sys.exit(str(mixed))
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for part in dict.fromkeys(options.parts or PARTS):
            (heading, rows), began = PARTS[part], time.perf_counter()
            table = markdown(heading, rows(options))
            write_tables(options.page, {part: table})
            print(f"{part}, in {time.perf_counter() - began:.0f} s\n{table}")


if __name__ == "__main__":
    main()
