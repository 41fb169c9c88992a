"""CSV files as lists of dicts of text, so that a test can change them without touching a digit."""

import csv
import gzip
import random
import shutil


def load(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def change(path, how):
    return save(path, how(load(path)))


def without(rows, *names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in rows]


def shifted_modules(hits, shift=0.1):
    """Moves each module by a Gaussian of that many mm along each axis, the same in every event."""

    def shifted(row):
        draws = random.Random("/".join(row[key] for key in ("volume_id", "layer_id", "module_id")))
        return row | {axis: f"{float(row[axis]) + draws.gauss(0, shift):.4f}" for axis in "xyz"}

    return [shifted(row) for row in hits]


def copy_event(path, folder):
    """Copies every file of the event, and returns the copy of this one."""
    for file in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
        shutil.copy(file, folder)
    return folder / path.name


def sibling(path, kind):
    return path.with_name(f"{path.name.partition('-')[0]}-{kind}.csv")
