"""Has ACTS itself simulate a few pions in its generic detector, and write every CSV file that it can.

python acts_files.py FOLDER
"""

import json
import sys
from pathlib import Path

EVENTS, PIONS = 2, 60
PIXELS, STRIPS = (7, 8, 9), (12, 13, 14, 16, 17, 18)
HALF_SIZES, CELLS = (8.4, 36), (336, 1280)  # of a pixel module


def by_volume(entries):
    kind = {"format-version": 0, "value-identifier": "digitization-configuration"}
    return {"acts-geometry-hierarchy-map": kind, "entries": [{"volume": v, "value": e} for v, e in entries.items()]}


def digitisation():
    """Pixels fire cells, and strips are smeared."""
    axes = [
        {"bins": bins, "min": -half, "max": half, "option": "open", "type": "equidistant", "value": name}
        for bins, half, name in zip(CELLS, HALF_SIZES, ("AxisX", "AxisY"))
    ]
    cells = {
        "indices": [0, 1],
        "segmentation": {"binningdata": axes},
        "thickness": 0.15,
        "threshold": 0,
        "digital": False,
    }
    smearing = [{"index": i, "mean": 0, "stddev": size, "type": "Gauss"} for i, size in enumerate((0.025, 0.35))]
    return by_volume({v: {"geometric": cells} if v in PIXELS else {"smearing": smearing} for v in PIXELS + STRIPS})


def write(folder):
    import acts
    from acts import examples
    from acts.examples import reconstruction, simulation

    units, quiet = acts.UnitConstants, acts.logging.FATAL
    (folder / "digitisation.json").write_text(json.dumps(digitisation()))
    (folder / "selection.json").write_text(json.dumps([{"volume": volume} for volume in PIXELS + STRIPS]))
    detector = examples.GenericDetector(logLevel=quiet)
    geometry, field = detector.trackingGeometry(), acts.ConstantBField(acts.Vector3(0, 0, 2 * units.T))
    steps = examples.Sequencer(events=EVENTS, numThreads=1, logLevel=quiet, trackFpes=False, outputDir=folder)
    shared = {"rnd": examples.RandomNumbers(seed=1), "outputDirCsv": folder, "logLevel": quiet}
    simulation.addParticleGun(
        steps,
        simulation.MomentumConfig(2 * units.GeV, 10 * units.GeV, transverse=True),
        simulation.EtaConfig(-2.5, 2.5, uniform=True),
        particleConfig=simulation.ParticleConfig(PIONS, acts.PdgParticle.ePionPlus, randomizeCharge=True),
        **shared,
    )
    simulation.addFatras(steps, geometry, field, **shared)
    simulation.addDigitization(steps, geometry, field, folder / "digitisation.json", **shared)
    points = reconstruction.addSpacePointsMaking(steps, geometry, folder / "selection.json", None, quiet)
    steps.addWriter(examples.CsvSpacePointWriter(level=quiet, inputSpacePoints=points, outputDir=str(folder)))
    steps.addWriter(examples.CsvTrackingGeometryWriter(level=quiet, trackingGeometry=geometry, outputDir=str(folder)))
    steps.run()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
