"""CSV files as lists of dicts of text, so that a test can change them without touching a digit."""

import csv
import gzip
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


def copy_event(path, folder):
    """Copies every file of the event, and returns the copy of this one."""
    for file in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
        shutil.copy(file, folder)
    return folder / path.name


def sibling(path, kind):
    return path.with_name(f"{path.name.partition('-')[0]}-{kind}.csv")
