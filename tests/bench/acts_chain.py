"""ACTS's own simulation and track finding in the TrackML detector, which it calls Generic."""

import json
import time

import acts
import acts.examples as examples
import numpy as np
from acts.examples.simulation import addDigitization

from trackctl_process import DETECTORS
from trackd.training import fatras

EVENT = "event000000000"
DETECTOR = DETECTORS / "trackml.json"
QUIET = acts.logging.FATAL
GEV, TESLA = acts.UnitConstants.GeV, acts.UnitConstants.T
PITCHES = {(7, 8, 9): (0.05, 0.05), (12, 13, 14): (0.08, 1.2), (16, 17, 18): (0.12, 10.8)}  # mm, by volume
MIN_PT = 0.9 * GEV

# Tuned for speed on the event that is timed, while its efficiency stays within a point of ftf_tracks's.
Z_EDGES = [250, 550, 650, 760, 890, 1030, 1200, 1400, 1600]  # a bin for each pixel disc
SEEDING = {
    "bFieldInZ": 2 * TESLA,
    "minPt": MIN_PT,
    "cotThetaMax": 27.29,
    "impactMax": 0.5,
    "collisionRegionMin": -200,
    "collisionRegionMax": 200,
    "interactionPointCut": True,
    "rMax": 200,
    "zMin": -Z_EDGES[-1],
    "zMax": Z_EDGES[-1],
    "zBinEdges": sorted([*Z_EDGES, *(-z for z in Z_EDGES)]),
    "phiBinDeflectionCoverage": 100,  # so that there are exactly maxPhiBins
    "maxPhiBins": 128,
    "rMinMiddle": 40,
    "rMaxMiddle": 140,
    "deltaRMin": 20,
    "deltaRMax": 150,
    "deltaRMinBottom": 6,
    "deltaRMaxBottom": 100,
    "deltaRMinTop": 6,
    "deltaRMaxTop": 110,
    "sigmaScattering": 2,
    "radLengthPerSeed": 0.03,
    "useDeltaRinsteadOfTopRadius": True,
    "compatSeedWeight": 100,
    "compatSeedLimit": 3,
    "impactWeightFactor": 100,
    "zOriginWeightFactor": 0,
    "maxSeedsPerSpM": 0,  # ACTS keeps one more than this
    "maxSeedsPerSpMConf": 1,
    "maxQualitySeedsPerSpMConf": 1,
}
ESTIMATION = {
    "initialSigmas": [0.1, 0.1, 0.003, 0.003, 0, acts.UnitConstants.ns],
    "initialSigmaQoverPt": 0.02 / GEV,
    "initialSigmaPtRel": 0.05,
    "initialVarInflation": [1] * 6,
}
MAX_CHI2 = 15
FINDING = {"seedDeduplication": True, "stayOnSeed": True, "twoWay": True, "recordMaterialStates": False}
SELECTION = {"ptMin": MIN_PT, "minMeasurements": 6, "maxHoles": 1, "maxOutliers": 1, "maxHolesAndOutliers": 1}
AMBIGUITY = {"maximumSharedHits": 3, "nMeasurementsMin": 3, "maximumIterations": 1_000_000}
# The particles that ACTS's performance writer counts: prompt, of over 1 GeV, and long enough for SELECTION.
TARGETS = {"ptMin": GEV, "rhoMax": 0.5, "absZMax": 200, "measurementsMin": SELECTION["minMeasurements"]}
ALL_VOLUMES = [volume for volumes in PITCHES for volume in volumes]


def z_neighbours():
    """For each bin in z, those with a seed's other hits: up to two discs inward, and outward."""
    centre = len(Z_EDGES) - 1
    inward, outward = [], []
    for place in range(-centre, centre + 1):
        inner, outer = min(abs(place), 2), min(centre - abs(place), 2)
        inward.append((0, inner) if place < 0 else (-inner, 0))
        outward.append((-outer * (place <= 0), outer * (place >= 0)))
    return {"zBinNeighborsBottom": inward, "zBinNeighborsTop": outward}


def write_smearing(path):
    def smearing(pitches):
        return [{"index": i, "type": "Gauss", "mean": 0, "stddev": pitch / 12**0.5} for i, pitch in enumerate(pitches)]

    entries = [{"volume": v, "value": {"smearing": smearing(PITCHES[volumes])}} for volumes in PITCHES for v in volumes]
    heading = {"format-version": 0, "value-identifier": "digitization-configuration"}
    path.write_text(json.dumps({"acts-geometry-hierarchy-map": heading, "entries": entries}))


class CpuClock(examples.IAlgorithm):
    """ACTS's timing report is by the wall clock, so the CPU's is read on either side of the chain."""

    def __init__(self):
        super().__init__("CpuClock", QUIET)

    def execute(self, _context):
        self.ms = 1e3 * time.process_time()
        return examples.ProcessCode.SUCCESS


class TrackHits(examples.IAlgorithm):
    """Keeps a track number and a hit id for each hit of each track."""

    def __init__(self, name):
        super().__init__("TrackHits", QUIET)
        self.tracks = examples.ReadDataHandle(self, examples.ConstTrackContainer, "tracks")
        self.tracks.initialize(name)

    def execute(self, context):
        self.rows = [
            (number, examples.IndexSourceLink.fromSourceLink(state.uncalibratedSourceLink).index() + 1)
            for number, track in enumerate(self.tracks(context.eventStore))
            for state in track.trackStatesReversed
            if state.typeFlags.isMeasurement
        ]
        return examples.ProcessCode.SUCCESS


class Chain:
    """One simulated event. Its measurements are smeared with one seed, so they are the same in every run."""

    def __init__(self, particles_file, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        particles = fatras.read_table(particles_file, fatras.KINEMATICS)
        self.particles = {name: column[particles["q"] != 0] for name, column in particles.items()}
        fatras.write_table(self.file("input"), fatras.acts_particles(self.particles))
        fatras.run_fatras(folder, events=1, seed=1, detector=DETECTOR, min_momentum=0.1)
        write_smearing(folder / "smearing.json")
        self.detector = examples.GenericDetector(logLevel=QUIET)
        self.geometry, self.field = self.detector.trackingGeometry(), fatras.field_map(DETECTOR, folder)

    def file(self, stem):
        return self.folder / f"{EVENT}-{stem}.csv"

    def measure(self, volumes=fatras.PIXEL_VOLUMES, **options):
        """A sequence that gives the measurements, and the space points of some volumes."""
        sequence = examples.Sequencer(events=1, numThreads=1, logLevel=QUIET, trackFpes=False, outputDir=self.folder)
        sequence.addReader(
            examples.CsvSimHitReader(level=QUIET, inputDir=str(self.folder), inputStem="hits", outputSimHits="simhits")
        )
        smearing, numbers = self.folder / "smearing.json", examples.RandomNumbers(seed=2)
        addDigitization(
            sequence, self.geometry, self.field, smearing, rnd=numbers, doMerge=False, logLevel=QUIET, **options
        )
        maker = examples.SpacePointMaker(
            level=QUIET,
            inputMeasurements="measurement_subset",
            outputSpacePoints="points",
            trackingGeometry=self.geometry,
            geometrySelection=[acts.GeometryIdentifier(volume=volume) for volume in volumes],
        )
        sequence.addAlgorithm(maker)
        return sequence

    def export(self, output):
        """Writes the measurements and their truth as TrackML's files, and returns that of the hits."""
        self.measure(outputDirCsv=self.folder).run()
        places = {axis: f"global_{axis}" for axis in "xyz"}
        points = fatras.read_table(self.file("measurements"), ("measurement_id", "geometry_id", *places.values()))
        links = fatras.read_table(self.file("measurement-simhit-map"), ("measurement_id", "hit_id"))
        particle = fatras.particle_numbers(fatras.read_table(self.file("hits"), fatras.ACTS_ID))
        hits = {"hit_id": points["measurement_id"] + 1, **{axis: points[name] for axis, name in places.items()}}
        tables = {
            "hits": {**hits, **fatras.layer_ids(points["geometry_id"])},
            "truth": {"hit_id": links["measurement_id"] + 1, "particle_id": particle[links["hit_id"]]},
            "particles": {"particle_id": np.arange(len(self.particles["q"])) + 1, **self.particles},
        }
        for stem, table in tables.items():
            fatras.write_table(output / f"{EVENT}-{stem}.csv", table)
        return output / f"{EVENT}-hits.csv"

    def algorithms(self, seeder=None, **estimation):
        """`seeder` takes the place of ACTS's own, and so makes "triplets" from "points"."""
        setting = {"level": QUIET, "trackingGeometry": self.geometry, "magneticField": self.field}
        best_hit_only = ([], [MAX_CHI2], [MAX_CHI2], [1])
        finder = examples.TrackFindingAlgorithm
        return [
            seeder
            or examples.GridTripletSeedingAlgorithm(
                level=QUIET, inputSpacePoints="points", outputSeeds="triplets", **SEEDING, **z_neighbours()
            ),
            examples.TrackParamsEstimationAlgorithm(
                inputSeeds="triplets",
                outputSeeds="seeds",
                outputTrackParameters="estimates",
                **setting,
                **ESTIMATION,
                **estimation,
            ),
            finder(
                inputMeasurements="measurement_subset",
                inputSeeds="seeds",
                inputInitialTrackParameters="estimates",
                outputTracks="candidates",
                findTracks=finder.makeTrackFinderFunction(self.geometry, self.field, QUIET),
                findTracksBrem=finder.makeBremTrackFinderFunction(self.geometry, self.field, QUIET),
                measurementSelectorCfg=acts.MeasurementSelector.Config([(acts.GeometryIdentifier(), best_hit_only)]),
                trackSelectorCfg=acts.TrackSelector.Config(**SELECTION),
                **setting,
                **FINDING,
            ),
            examples.GreedyAmbiguityResolutionAlgorithm(
                level=QUIET, inputTracks="candidates", outputTracks="tracks", **AMBIGUITY
            ),
        ]

    def score(self, sequence):
        """Runs a sequence that makes "tracks", and returns the figures of ACTS's own performance writer."""
        reader = {"inputDir": str(self.folder), "inputStem": "input"}
        sequence.addReader(examples.CsvParticleReader(level=QUIET, outputParticles="particles", **reader))
        selector = examples.ParticleSelector(
            level=QUIET,
            inputParticles="particles",
            inputParticleMeasurementsMap="particle_measurements_map",
            inputMeasurements="measurements",
            outputParticles="targets",
            **TARGETS,
        )
        matcher = examples.TrackTruthMatcher(
            level=QUIET,
            inputTracks="tracks",
            inputParticles="particles",
            inputMeasurementParticlesMap="measurement_particles_map",
            outputTrackParticleMatching="track_matches",
            outputParticleTrackMatching="particle_matches",
            doubleMatching=True,
        )
        writer = examples.PythonPatternRecognitionPerformanceWriter(
            level=QUIET,
            inputTracks="tracks",
            inputParticles="targets",
            inputParticleMeasurementsMap="particle_measurements_map",
            inputTrackParticleMatching="track_matches",
            inputParticleTrackMatching="particle_matches",
        )
        sequence.addAlgorithm(selector)
        sequence.addAlgorithm(matcher)
        sequence.addWriter(writer)
        sequence.run()
        return writer.stats()

    def run(self, algorithms, volumes, result):
        """Writes the tracks. Returns the chain's CPU time, in ms."""
        sequence = self.measure(volumes)
        start, end, found = CpuClock(), CpuClock(), TrackHits("tracks")
        for algorithm in (start, *algorithms, end, found):
            sequence.addAlgorithm(algorithm)
        sequence.run()
        fatras.write_table(result, dict(zip(("track_id", "hit_id"), np.transpose(found.rows))))
        return end.ms - start.ms
