"""The wall time and peak memory of a whole command."""

import os
import time

from installed import output_of


def cost_of(*words):
    """Seconds and MiB. Through GNU time, since a child of Python would report Python's memory as its own peak."""
    began = time.perf_counter()
    done = output_of("/usr/bin/time", "-f%M", *map(os.fspath, words))
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024
