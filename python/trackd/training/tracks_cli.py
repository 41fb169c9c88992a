"""The command train-tracks, which imports PyTorch only when it runs."""

from __future__ import annotations

import argparse
from pathlib import Path

from trackd.training.errors import RefusalError
from trackd.training.folder import SETTINGS_FILE
from trackd.training.folder_reader import read_settings
from trackd.training.gnn_folder import DETECTOR_FILE, OWN_FILES
from trackd.training.options import AddCommand, between
from trackd.training.tracks.tracker import Tracker, read_tracker
from trackd.training.train_cli import add_schedule_options, add_width_options, holding_run


def _tracker_of(options: argparse.Namespace) -> Tracker:
    """The goal is that of the folder's planned track finder, if it has one, but for what the options give."""
    detector, finder = options.measured / DETECTOR_FILE, options.measured / "models" / "ftf_tracks"
    if not detector.is_file():
        raise RefusalError(f"{options.measured} has no {DETECTOR_FILE}; name the folder that `trackctl detector` wrote")
    goal = read_settings(finder, "ftf_tracks").get("goal", {}) if (finder / SETTINGS_FILE).exists() else {}
    given = {"min_pt": options.min_pt, "max_d0": options.max_d0}
    return read_tracker(detector, {**goal, **{key: value for key, value in given.items() if value is not None}})


def _train_tracks(options: argparse.Namespace) -> None:
    tracker = _tracker_of(options)
    from trackd.training.tracks.command import train_tracks

    options.folder = options.folder or options.measured / "models" / "gnn_tracks"
    with holding_run(options, OWN_FILES) as checkpoint:
        train_tracks(options, tracker, checkpoint)


def add_commands(add_command: AddCommand) -> None:
    parser = add_command("train-tracks", "plan and train a gnn_tracks model for your own detector", _train_tracks)
    add = parser.add_argument
    add("measured", metavar="FOLDER", type=Path, help=f"from `trackctl detector`, or any that has a {DETECTOR_FILE}")
    add("events", metavar="EVENT", type=Path, nargs="*", help="hits of that detector, with or without truth")
    add("-o", "--output", dest="folder", metavar="DIR/NAME", type=Path, help="(default: FOLDER/models/gnn_tracks)")
    add("--min-pt", metavar="GEV", type=between(0.1, 100.0), help="(default: that of FOLDER's ftf_tracks, or 1)")
    add("--max-d0", metavar="MM", type=between(0.0, 10.0), help="(default: that of FOLDER's ftf_tracks, or 0.5)")
    add(
        "--simulated",
        type=between(1, 10000),
        default=24,
        help="events to train on, or bunches of small ones (default: %(default)s)",
    )
    add_width_options(parser)
    add_schedule_options(parser, steps=3000, learning_rate=0.004)
