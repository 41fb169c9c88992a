"""trackd.acts, inside ACTS's own sequencer, and scored by ACTS's own performance writer."""

import re

import numpy as np
import pytest

import trackd
from daemon_process import SOURCE
from default_events import HIT_COLUMNS
from extras import skip_without

pytestmark = [pytest.mark.slow, skip_without("acts")]


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    from acts_chain import Chain
    from trackd.training.fatras import KINEMATICS, write_table

    folder = tmp_path_factory.mktemp("acts")
    particles = trackd.simulate(pileup=20).particles
    write_table(folder / "particles.csv", {name: particles[name] for name in KINEMATICS})
    return Chain(folder / "particles.csv", folder)


def finding(model, **options):
    from acts_chain import QUIET
    from trackd.acts import FindingAlgorithm

    return FindingAlgorithm(model, inputSpacePoints="points", level=QUIET, **options)


def score(chain, algorithms):
    from acts_chain import ALL_VOLUMES

    sequence = chain.measure(ALL_VOLUMES)
    for algorithm in algorithms:
        sequence.addAlgorithm(algorithm)
    return chain.score(sequence)


def space_points(hits):
    """Each has the measurements 2 * row and 2 * row + 1, as a pair of strips would."""
    import acts
    from acts.examples import IndexSourceLink

    columns = acts.SpacePointColumns
    points = acts.SpacePointContainer(columns.SourceLinks | columns.X | columns.Y | columns.Z)
    for row, (x, y, z, volume, layer) in enumerate(zip(*(hits[name].tolist() for name in HIT_COLUMNS))):
        point = points.createSpacePoint()
        point.x, point.y, point.z = x, y, z
        geometry = acts.GeometryIdentifier(volume=volume, layer=layer, sensitive=1)
        point.assignSourceLinks([IndexSourceLink(geometry, 2 * row + side).toSourceLink() for side in (0, 1)])
    return points


def run_on(events, folder, algorithms, key="found"):
    """Runs algorithms on two threads, with ACTS's traps for arithmetic. Gives each event's seeds as proto-tracks."""
    import acts
    from acts import examples

    from acts_chain import QUIET

    found = {}

    class Source(examples.IAlgorithm):
        def execute(self, context):
            points(context, space_points(events[context.eventNumber]))
            return examples.ProcessCode.SUCCESS

    class Sink(examples.IAlgorithm):
        def execute(self, context):
            found[context.eventNumber] = [list(track) for track in tracks(context.eventStore)]
            return examples.ProcessCode.SUCCESS

    source, sink = Source("Source", QUIET), Sink("Sink", QUIET)
    points = examples.WriteDataHandle(source, acts.SpacePointContainer, "points")
    tracks = examples.ReadDataHandle(sink, examples.ProtoTrackContainer, "tracks")
    points.initialize("points")
    tracks.initialize("tracks")
    sequence = examples.Sequencer(events=len(events), numThreads=2, logLevel=QUIET, outputDir=folder)
    converter = examples.SeedsToProtoTracks(level=QUIET, inputSeeds=key, outputProtoTracks="tracks")
    for algorithm in (source, *algorithms, converter, sink):
        sequence.addAlgorithm(algorithm)
    sequence.run()
    return [found[number] for number in range(len(events))]


@pytest.mark.parametrize(("name", "least"), [("seeds", 0.9), ("ftf_tracks", 0.95)])
def test_acts_follows_our_seeds(chain, open_model, name, least):
    figures = score(chain, chain.algorithms(finding(open_model(name), outputSeeds="triplets")))
    assert figures["nTotalParticles"] > 100
    assert figures["efficiencyParticles"] > least
    assert figures["fakeRatioTracks"] < 0.02
    assert figures["duplicateRatioTracks"] < 0.01


def test_acts_scores_our_whole_tracks(chain, finder):
    from acts.examples import SeedsToTracks

    from acts_chain import QUIET

    converter = SeedsToTracks(level=QUIET, inputSeeds="found", outputTracks="tracks", trackingGeometry=chain.geometry)
    figures = score(chain, [finding(finder, outputCandidates="found"), converter])
    assert figures["efficiencyParticles"] > 0.97
    assert figures["meanCompleteness"] > 0.95


def test_candidates_are_the_models_tracks_whatever_the_order_of_the_points(finder, tmp_path):
    event = trackd.simulate(pileup=1, without="noise")
    orders = [
        np.lexsort((event["layer_id"], event["volume_id"])),
        np.random.default_rng(1).permutation(len(event["x"])),
    ]
    events = [{name: event[name][rows] for name in HIT_COLUMNS} for rows in (*orders, [], [0])]
    beam = {"beam_spot": [0.01, 0, 0]}
    found = run_on(events, tmp_path, [finding(finder, outputCandidates="found", outputSeeds="triplets", **beam)])
    assert [len(tracks) > 0 for tracks in found] == [True, True, False, False]
    for hits, tracks in zip(events, found):
        result = finder.run(hits, **beam)
        expected = np.split(result["track_hits"], result["track_offsets"][1:])[:-1]
        assert sorted(tracks) == sorted((2 * rows[:, None] + [0, 1]).ravel().tolist() for rows in expected)


@pytest.mark.parametrize("seed", range(4))
def test_layers_are_read_rightly_from_runs_of_any_length(seed):
    from trackd.acts import layers_of

    random = np.random.default_rng(seed)
    layers = np.repeat(random.permutation(20) + 1, random.geometric(0.02, 20))
    hits = dict.fromkeys(HIT_COLUMNS, layers) | {"volume_id": layers % 3 + 1}
    assert np.array_equal(layers_of(space_points(hits)), [hits["volume_id"], layers])


def test_a_tracks_seed_is_spaced_out():
    from trackd.acts import triplets_of

    tracks = [[30, 31, 72, 73, 116, 170], [30, 35, 40, 45, 50], [30, 80, 90], [500, 400, 600, 700]]
    r = np.concatenate(tracks)[::-1]
    rows, offsets = np.arange(len(r))[::-1], np.cumsum([0, *map(len, tracks)])
    chosen = r[triplets_of(rows, offsets, r, 40)]
    assert chosen.tolist() == [[30, 72, 116], [30, 40, 50], [30, 80, 90], [500, 600, 700]]


def test_a_refused_event_stops_the_sequencer(finder, event, tmp_path):
    with pytest.raises(trackd.InvalidArgument, match="lengths must be in mm"):
        run_on([{**event, "x": event["x"] / 10}], tmp_path, [finding(finder, outputSeeds="found")])


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("vertices", {"outputSeeds": "found"}, "does not find seeds or tracks in hits"),
        ("seeds", {}, "name outputSeeds"),
        ("seeds", {"outputCandidates": "found"}, "finds no tracks"),
        ("seeds", {"outputSeeds": "found", "outputTracks": "tracks"}, "'outputTracks' is neither an argument"),
    ],
)
def test_wrong_arguments_are_named(name, options, words):
    with pytest.raises(trackd.InvalidArgument, match=words):
        finding(trackd.load(name, device="cpu", threads=2), **options)


def test_the_manuals_code_runs(event, tmp_path):
    class Recorder(list):
        addAlgorithm = list.append

    (code,) = re.findall(
        r"^```python\n(.*?)^```", (SOURCE / "docs/experiments.md").read_text(), re.DOTALL | re.MULTILINE
    )
    sequencer = Recorder()
    exec(code.replace('"spacepoints"', '"points"'), {"sequencer": sequencer})
    (seeds,) = run_on([event], tmp_path, sequencer, "seeds")
    assert len(seeds) > 10
