"""Replays the collisions of TrackML events through ACTS's simulation of that detector."""

from __future__ import annotations

import json
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import acts  # type: ignore[import-untyped]
import acts.examples  # type: ignore[import-untyped]
import acts.examples.simulation  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

from trackd.training.destinations import holding_folder
from trackd.training.errors import RefusalError

Table = dict[str, NDArray[Any]]

PIXEL_VOLUMES = (7, 8, 9)
RESOLUTION = 0.012  # mm, along each direction of a sensor
NOISE = 0.06  # noise hits for each real one
PION_MASS = 0.13957
COLLISION_SHIFT = 52  # a TrackML particle id starts with the number of its collision
KINEMATICS = ("vx", "vy", "vz", "px", "py", "pz", "q")
ACTS_ID = ("particle_id_pv", "particle_id_sv", "particle_id_part", "particle_id_gen", "particle_id_subpart")
ROWS_PER_VERTEX = 1 << 15  # ACTS has 16 bits for a particle's number


def read_table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
    try:
        with np.lib.npyio.DataSource().open(str(path.resolve()), "rt", encoding="utf-8-sig") as file:
            header = file.readline().strip().split(",")
            names = [*columns, *(name for name in optional if name in header)]
            types = [(name, np.uint64 if "_id" in name else np.float64) for name in names]
            rows = np.loadtxt(file, types, delimiter=",", usecols=[header.index(name) for name in names], ndmin=1)
    except ValueError as error:
        raise RefusalError(f"{path} must have the columns {', '.join(columns)}: {error}") from None
    except (EOFError, zlib.error):
        raise RefusalError(f"{path}: the gzip data is damaged or cut short") from None
    return {name: rows[name].copy() for name in names}


def read_events(path: Path) -> list[Table]:
    """The particles of each event in a file of TrackML's or ACTS's, with the numbers of their collisions."""
    table = read_table(path, KINEMATICS, ("particle_id", *ACTS_ID, "collision", "event_id"))
    ids = [table[name] for name in (ACTS_ID if table.keys() >= set(ACTS_ID) else ["particle_id"]) if name in table]
    if not ids or not len(ids[0]):
        raise RefusalError(f"{path} must have particles, with the column particle_id or ACTS's five in its place")
    table.setdefault("collision", ids[0] if len(ids) > 1 else ids[0] >> np.uint64(COLLISION_SHIFT))
    event = table.get("event_id", np.zeros_like(ids[0]))
    if len(np.unique(np.column_stack([event, *ids]), axis=0)) < len(event):
        raise RefusalError(f"{path} lists a particle twice; several events need a column event_id")
    return [{name: table[name][event == number] for name in table} for number in dict.fromkeys(event.tolist())]


def write_table(path: Path, table: Table) -> None:
    formats = ["%d" if column.dtype.kind in "iu" else "%.8g" for column in table.values()]
    np.savetxt(path, np.rec.fromarrays(list(table.values())), formats, ",", header=",".join(table), comments="")


def _turn(table: Table, x: str, y: str, angle: NDArray[Any]) -> None:
    turned = (table[x] + 1j * table[y]) * np.exp(1j * angle)
    table[x], table[y] = turned.real, turned.imag


def _shuffle_collisions(particles: Table, beam_length: float, random: np.random.Generator) -> Table:
    """Gives each collision a random rotation in phi and place along the beam, and flips the charges of half of them."""
    _, collision = np.unique(particles["collision"], return_inverse=True)
    count = collision.max(initial=-1) + 1
    moved = {name: particles[name] for name in KINEMATICS}
    centres = np.array([np.median(moved["vz"][collision == i]) for i in range(count)])
    moved["vz"] = moved["vz"] + (random.normal(0, beam_length, count) - centres)[collision]
    moved["q"] = moved["q"] * random.choice([-1, 1], count)[collision]
    angle = random.uniform(-np.pi, np.pi, count)[collision]
    _turn(moved, "vx", "vy", angle)
    _turn(moved, "px", "py", angle)
    return moved


def _jets(count: int, beam_length: float, random: np.random.Generator) -> Table:
    """Dense jets, each with 10 to 150 particles of 1 to 100 GeV, in a cone of radius 0.015 to 0.1 in eta and phi."""

    def spread(low: float, high: float, size: int) -> NDArray[Any]:
        return np.asarray(np.exp(random.uniform(np.log(low), np.log(high), size)))

    jet = np.repeat(np.arange(count), spread(10, 150, count).astype(int))
    offset = (
        spread(0.015, 0.1, count)[jet] * np.sqrt(random.random(len(jet))) * np.exp(2j * np.pi * random.random(len(jet)))
    )
    eta, phi = random.uniform(-3, 3, count)[jet] + offset.real, random.uniform(-np.pi, np.pi, count)[jet] + offset.imag
    pt, zero = spread(1, 100, len(jet)), np.zeros(len(jet))
    vertex = (zero, zero, random.normal(0, beam_length, count)[jet])
    momentum = (pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta))
    return dict(zip(KINEMATICS, (*vertex, *momentum, random.choice([-1.0, 1.0], len(jet)))))


def acts_particles(particles: Table) -> Table:
    rows = np.arange(len(particles["q"]))
    zero = np.zeros_like(rows)
    ids = dict(zip(ACTS_ID, (rows // ROWS_PER_VERTEX + 1, zero, rows % ROWS_PER_VERTEX + 1, zero, zero)))
    position = {name: particles[name] for name in ("vx", "vy", "vz")}
    momentum = {name: particles[name] for name in ("px", "py", "pz")}
    pion = {"particle_type": 211 * np.sign(particles["q"]).astype(int), "process": zero}
    return {**ids, **pion, **position, "vt": zero, **momentum, "m": zero + PION_MASS, "q": np.sign(particles["q"])}


def field_map(detector: Path, folder: Path) -> Any:
    """An ACTS field map that has, at every radius, the detector file's field on the beam axis."""
    settings = json.loads(detector.read_text())
    if "field_map" in settings:
        tesla = np.array(settings["field_map"]["bz"])[:, 0]
        first, last = settings["field_map"]["z"]
        points = np.stack([np.linspace(first, last, len(tesla)), tesla])
    else:
        points = np.array(settings["field"]).T
    # ACTS places a row by its number and not by its coordinates, and r must change fastest.
    grid = [(r, z, 0, np.interp(abs(z), *points)) for z in range(-4000, 4001, 50) for r in (0, 1000, 2000)]
    np.savetxt(folder / "field.txt", grid)
    return acts.MagneticFieldMapRz(str(folder / "field.txt"))


def run_fatras(folder: Path, events: int, seed: int, detector: Path, min_momentum: float = 0.5) -> None:
    """Particles below `min_momentum`, in GeV, leave no hits."""
    quiet = acts.logging.FATAL
    generic = acts.examples.GenericDetector(logLevel=quiet)
    sequencer = acts.examples.Sequencer(events=events, numThreads=1, logLevel=quiet, trackFpes=False, outputDir=folder)
    name = "particles_generated_selected"
    sequencer.addReader(
        acts.examples.CsvParticleReader(level=quiet, inputDir=str(folder), inputStem="input", outputParticles=name)
    )
    numbers = acts.examples.RandomNumbers(seed=seed)
    acts.examples.simulation.addFatras(
        sequencer,
        generic.trackingGeometry(),
        field_map(detector, folder),
        numbers,
        pMin=min_momentum,
        outputDirCsv=folder,
        logLevel=quiet,
    )
    sequencer.run()


def layer_ids(geometry: NDArray[Any]) -> Table:
    return {"volume_id": geometry >> np.uint64(56), "layer_id": geometry >> np.uint64(36) & np.uint64(0xFFF)}


def particle_numbers(hits: Table) -> NDArray[Any]:
    """Each hit's row in the particles that were given to acts_particles, from 1."""
    numbers: NDArray[Any] = (hits[ACTS_ID[0]] - 1) * ROWS_PER_VERTEX + hits[ACTS_ID[2]]
    return numbers.astype(int)


def _measure(path: Path, random: np.random.Generator) -> tuple[Table, NDArray[Any]]:
    """The smeared pixel hits, with noise added, and each hit's particle number, which is 0 for noise."""
    true = read_table(path, ("geometry_id", "tx", "ty", "tz", ACTS_ID[0], ACTS_ID[2]))
    geometry = true["geometry_id"]
    real = np.flatnonzero(np.isin(geometry >> np.uint64(56), PIXEL_VOLUMES))
    rows = np.concatenate([real, random.choice(real, int(NOISE * len(real)))])
    is_noise = np.arange(len(rows)) >= len(real)
    hits = {"hit_id": np.arange(1, len(rows) + 1), **{axis: true["t" + axis][rows] for axis in "xyz"}}
    hits.update(layer_ids(geometry[rows]))

    r, in_barrel = np.hypot(hits["x"], hits["y"]), hits["volume_id"] == 8
    across, along = random.normal(0, RESOLUTION, (2, len(rows)))
    hits["z"] += np.where(in_barrel, along, 0)
    for axis in "xy":
        hits[axis] *= 1 + np.where(in_barrel, 0, along / r)
    _turn(hits, "x", "y", np.where(is_noise, random.uniform(-np.pi, np.pi, len(rows)), across / r))
    return hits, np.where(is_noise, 0, particle_numbers(true)[rows])


def replay(
    files: Sequence[Path],
    soft: Path | None,
    detector: Path,
    output: Path,
    events: int,
    beam_length: float,
    jets: int,
    seed: int,
) -> None:
    """Each event has the particles of one event of `files` in turn, and those of `soft` that are below 1 GeV."""
    random = np.random.default_rng(seed)
    sources = [event for path in files for event in read_events(path)]
    added = read_events(soft) if soft else []
    added = [{name: table[name][np.hypot(table["px"], table["py"]) < 1] for name in table} for table in added]
    names = [f"event{number:09d}" for number in range(events)]
    with holding_folder(output), tempfile.TemporaryDirectory() as work:
        if any(output.iterdir()):
            raise RefusalError(f"{output} is not empty")
        for number, name in enumerate(names):
            chosen = [tables[number % len(tables)] for tables in (sources, added) if tables]
            parts = [_shuffle_collisions(part, beam_length, random) for part in chosen]
            parts.append(_jets(jets, beam_length, random))
            particles = {column: np.concatenate([part[column] for part in parts]) for column in KINEMATICS}
            particles = {column: values[particles["q"] != 0] for column, values in particles.items()}
            write_table(Path(work, f"{name}-input.csv"), acts_particles(particles))
            write_table(
                output / f"{name}-particles.csv", {"particle_id": np.arange(len(particles["q"])) + 1, **particles}
            )
        run_fatras(Path(work), events, seed, detector)
        for name in names:
            hits, particle = _measure(Path(work, f"{name}-hits.csv"), random)
            if len(particle) == 0:
                raise RefusalError(f"no particle of {name} left a pixel hit; check the units, mm and GeV")
            write_table(output / f"{name}-truth.csv", {"hit_id": hits["hit_id"], "particle_id": particle})
            write_table(output / f"{name}-hits.csv", hits)
