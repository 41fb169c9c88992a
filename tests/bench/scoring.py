"""Runs a served model on a file of hits, and scores its answer against the truth."""

import numpy as np

from daemon_process import BUILD
from default_events import HIT_COLUMNS
from installed import output_of
from trackctl_process import evaluate, read_csv


def hit_inputs(hits):
    table = read_csv(hits)
    return {name: table[name].astype(dtype) for name, dtype in HIT_COLUMNS.items()}


def score_of(daemon, model, hits, *options, beam=(), truth=None, build=BUILD):
    """`options` are those of `trackctl eval`. `truth` is another hits file to score on."""
    result = daemon.log_path.with_name("result.csv")
    output_of(build / "trackctl", "run", model, hits, "--server", daemon.url, "-o", result, *beam)
    return evaluate("seeds" if model.startswith("seeds") else "tracks", truth or hits, result, *options, *beam)


def pooled(scores):
    """The efficiency and fakes of several events together."""
    return {
        share: np.average([score[share] for score in scores], weights=[score[total] for score in scores])
        for share, total in (("efficiency", "targets"), ("fake", "count"))
    }
