"""Times each finder when it is given the beam, when it checks the detector's, and when it finds one 1 mm off."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from daemon_process import BUILT_MODELS
from default_events import event_for
from timing import add_device_option, best_cpu_ms, running

FINDERS = ["seeds", "seeds_itk", "ftf_tracks", "pixel_tracks", "gnn_tracks"]
PILEUPS, ROUNDS = (5, 40, 200), 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    options = parser.parse_args()
    print(f"\n{'the beam':14}{'pile-up':>8}{'given, ms':>11}{'checked':>9}{'1 mm off':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        with running(BUILT_MODELS, options.device) as daemon:
            for model in FINDERS:
                for pileup in PILEUPS:
                    event = event_for(model, pileup / 200, 2027, options.scratch)
                    at_origin = np.array([0, 0, 1e-9], "f4")  # zeros are not given
                    cases = [event | {"beam_spot": at_origin}, event, event | {"x": event["x"] + 1}]
                    turns = [[best_cpu_ms(daemon, model, case, 1) for case in cases] for _ in range(ROUNDS)]
                    given, checked, moved = np.min(turns, axis=0)
                    print(f"{model:14}{pileup:8}{given:11.2f}{checked / given - 1:+9.1%}{moved / given:9.1f}x")


if __name__ == "__main__":
    main()
