"""What Athena's GNNTrackFinderTritonTool sends and reads, and models that suit it."""

import json

import numpy as np

from daemon_process import BUILT_MODELS

_SHAPE = "count charge_count loc_eta loc_phi localDir0 localDir1 localDir2 lengthDir0 lengthDir1 lengthDir2"
_SHAPE += " glob_eta glob_phi eta_angle phi_angle"
DEFAULT_NAMES = [
    *("r", "phi", "z"),
    *(f"cluster_{axis}_{side}" for side in (1, 2) for axis in "xyz"),
    *(f"{name}_{side}" for side in (1, 2) for name in _SHAPE.split()),
    "eta",
    *(f"cluster_{axis}_{side}" for side in (1, 2) for axis in ("r", "phi", "eta")),
]


def write_variant(folder, model, **changes):
    """A copy of a default model, with further settings."""
    source = BUILT_MODELS / model
    settings = json.loads((source / "model.json").read_text())
    settings |= {key: str(source / settings[key]) for key in ("detector", "network") if key in settings}
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(settings | changes))
    for path in source.iterdir():
        if path.name != "model.json":
            (folder / path.name).symlink_to(path)
    return folder


def features_of(hits, names=DEFAULT_NAMES):
    """A feature that the hits do not give is NaN, to show that no model reads it."""
    x, y = (hits[axis].astype("f8") for axis in "xy")
    known = {"r": np.hypot(x, y), "phi": np.arctan2(y, x), **hits}
    return np.column_stack([known.get(name, np.full(len(x), np.nan)) for name in names]).astype("f4")


def tracks_in_labels(raw):
    """Athena takes the bytes for INT64, whatever their datatype. It keeps a track only once a -1 has ended it."""
    labels = np.frombuffer(raw, "i8")
    return [part[:-1].tolist() for part in np.split(labels, np.flatnonzero(labels == -1) + 1)[:-1]]


def tracks_in(outputs):
    return [part.tolist() for part in np.split(outputs["track_hits"], outputs["track_offsets"][1:])[:-1]]
