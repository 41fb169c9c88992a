"""trackd-model firmware: its Verilog against the engine, in Verilator, and what it refuses."""

import dataclasses
import shutil
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

from daemon_process import DEFAULT_MODELS
from extras import skip_without
from firmware_simulation import BenchError, Simulation, vector_of, write_design
from fixed_reference import FixedReference
from trackd.training.cli import main
from trackd.training.firmware.vectors import Graph, random_graph, read_graph, scored
from trackd.training.firmware.words import Capacity, Format
from trackd.training.folder import write_folder
from trackd.training.folder_reader import read_network
from trackd.training.network import Affine, Input, Layer, Network, Stage
from trigger_events import MODEL, export_graphs, in_fixed_point, simulate_belle2

pytestmark = [pytest.mark.slow, skip_without("da4ml")]
needs_verilator = pytest.mark.skipif(not shutil.which("verilator"), reason="verilator is absent")

ACTIVATIONS = ("identity", "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh")
DEFAULT_FORMAT, PAPER = Format(16, 6, 10), Capacity(128, 256, 1)
FORMATS = (DEFAULT_FORMAT, Format(24, 8, 9), Format(9, 2, 7), Format(6, 6, 4), Format(7, 3, 12), Format(2, 1, 4))


def in_format(network, number_format):
    return dataclasses.replace(network, precision="fixed", fixed_point=number_format._asdict())


def random_layer(random, inputs, outputs, activation, gain=1.3):
    affine = Affine(*random.normal([[1], [0]], 0.3, (2, outputs))) if random.random() < 0.3 else None
    weight = random.normal(0, gain * inputs**-0.5, (outputs, inputs))
    return Layer(weight, random.normal(0, 0.3, outputs), affine=affine, activation=activation)


def random_network(seed, steps, is_shared, number_format=DEFAULT_FORMAT, edge_features=("dr", "dz")):
    """Steps that share nothing also differ in width, in their inputs, and in having a residual."""
    random = np.random.default_rng(seed)
    network, width = Network({"r": 100, "z": 50}, list(edge_features)), int(random.integers(2, 4))

    def add_stage(name, mlp, inputs, depth, outputs, last="identity", **more):
        if mlp not in network.mlps:
            hidden = random_layer(random, depth, 3, str(random.choice(ACTIVATIONS)))
            network.mlps[mlp] = [hidden, random_layer(random, 3, outputs, last)]
        network.stages.append(Stage(name, mlp, inputs, **more))

    add_stage("x0", "input", [Input("node_features")], 2, width, "tanh")
    for step in range(steps + 1):
        state, own, is_odd = f"x{step}", "" if is_shared else step, not is_shared and step % 2
        ends = [Input(state, "target"), *[Input("edge_features")] * bool(edge_features), Input(state, "source")]
        activation = "identity" if step == steps else "sigmoid" if is_shared else ("identity", "tanh")[is_odd]
        add_stage(f"w{step}", f"edge{own}", ends, 2 * width + len(edge_features), 1, activation=activation)
        if step < steps:
            sides = ("both",) if is_odd else ("out", "in")
            inputs = [Input(state), *(Input(state, f"weighted_{side}", f"w{step}") for side in sides)]
            depth, width = len(inputs) * width, width + is_odd
            add_stage(f"x{step + 1}", f"node{own}", inputs, depth, width, residual="" if is_odd else state)
    return in_format(network, number_format)


def hard_events(network, capacity):
    """They follow each other with no gap, so each also shows that the one before left nothing behind."""
    random, (nodes, edges, lanes) = np.random.default_rng(5), capacity
    full = random_graph(network, nodes, edges, random)
    features, (sources, targets) = full
    hub = np.full_like(sources, nodes - 1)
    stars = [np.stack(ends) for ends in ((hub, targets), (sources, hub), (hub, hub), (sources % 2, targets % 3))]
    sizes = [(nodes + 1, edges), (1, 1), (nodes, edges + 1), (nodes - 1, edges - 1), (3 * nodes, 3 * edges), (lanes, 0)]
    graphs = [
        full,
        Graph(features[:0], full.edge_index[:, :0]),
        *(Graph(features * gain, ends) for ends in (full.edge_index, *stars) for gain in (1, 1000)),
        *(random_graph(network, *size, random) for size in sizes),
        *(random_graph(network, *random.integers(1, [nodes, edges]), random) for _ in range(4)),
    ]
    vectors = scored(network, graphs)
    # An edge names a node that the event lacks: the one just past its last, and one that wraps round the RAM to 0.
    for end, absent in enumerate((nodes, 1 << 15)):
        edge_index = full.edge_index.copy()
        edge_index[end, -end] = absent
        vectors.insert(4 + 2 * end, vectors[0]._replace(edge_index=edge_index))
    return vectors


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return tmp_path_factory.mktemp("runtime")


@pytest.fixture(scope="module")
def trigger(tmp_path_factory, runtime):
    """The trigger's design at the thesis's size, its network, and the engine's graphs of some events."""
    folder = tmp_path_factory.mktemp("trigger")
    models, files = in_fixed_point(folder / "models", 16, 6), simulate_belle2(folder / "events", 12, 7)
    graphs = export_graphs(models, files, folder / "graphs")
    write_design(MODEL, folder / "design", PAPER, "--graphs", *sorted((folder / "graphs").iterdir()))
    network = in_format(read_network(DEFAULT_MODELS / MODEL / "network"), DEFAULT_FORMAT)
    simulation = Simulation(folder / "design", DEFAULT_FORMAT, PAPER, runtime)
    return simulation, network, graphs, simulation.run_as_written()


@needs_verilator
def test_the_trigger_gives_the_engines_bits(trigger):
    simulation, _, graphs, as_written = trigger
    assert len(as_written) == len(graphs) and sum(timing.update > 0 for timing in as_written) >= 8
    assert simulation.run(list(map(vector_of, graphs))) == as_written


@needs_verilator
def test_the_trigger_on_hard_events_and_in_time(trigger):
    simulation, network, *_ = trigger
    full, *_ = simulation.run(hard_events(network, PAPER))
    assert PAPER.nodes + PAPER.edges < full.update <= 500
    assert 3 * full.update + 2 * PAPER.edges < full.event < 3 * full.update + 2 * PAPER.edges + 50


@needs_verilator
def test_the_bench_notices_a_wrong_bit_or_flag(trigger):
    simulation, network, *_ = trigger
    (vector,) = scored(network, [random_graph(network, 9, 20, np.random.default_rng(1))])
    scores = vector.scores.copy()
    scores[-1] += 2.0**-DEFAULT_FORMAT.fraction_bits
    for wrong, cause in ((scores, "edge 19"), (vector.scores[:-1], "over 19"), (np.tile(vector.scores, 2), "not 40")):
        with pytest.raises(BenchError, match=cause):
            simulation.run([vector._replace(scores=wrong)])
    (simulation.folder / "scores.txt").write_text(
        "20 10\n" + "".join(f"{word:x}\n" for word in DEFAULT_FORMAT.words(vector.scores))
    )
    with pytest.raises(BenchError, match="has the flags 00, not 10"):
        simulation.run_as_written()


@needs_verilator
def test_the_design_is_plain_verilog_with_no_warning(trigger):
    folder = trigger[0].folder
    command = ["verilator", "--lint-only", "-Wall", "--default-language", "1364-2005", "--top-module", "trackd_gnn"]
    subprocess.run([*command, *folder.glob("*.v")], cwd=folder, check=True)


@needs_verilator
@pytest.mark.parametrize(
    ("network", "capacity"),
    [
        (random_network(1, 3, False, Format(9, 3, 7)), Capacity(13, 37, 2)),
        (random_network(2, 1, True, Format(24, 8, 9), edge_features=()), Capacity(16, 32, 4)),
        (random_network(3, 0, True, Format(7, 3, 12)), Capacity(5, 9, 8)),
    ],
    ids=["unshared steps", "wide words", "no step"],
)
def test_other_networks_and_lanes(network, capacity, runtime, tmp_path):
    write_folder(network, tmp_path / "model")
    write_design(tmp_path / "model", tmp_path / "design", capacity)
    simulation = Simulation(tmp_path / "design", Format(**network.fixed_point), capacity, runtime)
    simulation.run_as_written()
    vectors = hard_events(network, capacity)
    assert len(np.unique(np.concatenate([vector.scores for vector in vectors]))) > 8
    timings = simulation.run(vectors)
    assert sum(timing.event for timing in simulation.run(vectors, "+pauses")) > sum(timing.event for timing in timings)
    for cycle in range(2, timings[0].event + 5, 3):
        simulation.run(vectors[:3], f"+reset_at={cycle}")


@pytest.mark.parametrize("number_format", FORMATS, ids=str)
def test_every_activation_is_the_references(number_format, tmp_path):
    from da4ml.trace import comb_trace

    from trackd.training.firmware.arithmetic import apply_layer, unknown

    random, network = np.random.default_rng(number_format), random_network(0, 0, True, number_format)
    spread = random.integers(number_format.least, number_format.most + 1, (100, 2))
    words = np.vstack([spread >> random.integers(0, number_format.word_bits, (100, 1)), [[number_format.least] * 2]])
    for activation in ACTIVATIONS:
        layer = network.mlps["input"][0] = random_layer(random, 2, 3, activation, gain=4)
        write_folder(network, tmp_path / activation)
        settings = {"activation": activation, "affine": bool(layer.affine)}
        expected = FixedReference(tmp_path / activation).layer("input.0", settings, words)
        row = [unknown(number_format.word_bits) for _ in range(2)]
        logic = comb_trace(row, apply_layer(number_format, read_network(tmp_path / activation).mlps["input"][0], row))
        assert np.array_equal([logic(inputs) for inputs in words.astype(float)], expected), activation


def firmware(tmp_path, network, *options):
    write_folder(network, tmp_path / "model", replace=True)
    return main(["firmware", str(tmp_path / "model"), str(tmp_path / "design"), *map(str, options)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_stage(index, **changes):
    def change(network):
        network.stages[index] = network.stages[index]._replace(**changes)

    return change


def with_input(index, place, text):
    def change(network):
        network.stages[index].inputs[place] = Input.parse(text)

    return change


def with_large_layer(network):
    network.mlps["input"][:1] = [Layer(np.ones(shape), np.ones(shape[0])) for shape in ((130, 2), (130, 130), (3, 130))]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_input(1, 0, "product(x0)"), "stage 'w0': the firmware cannot build 'product'"),
        (with_input(3, 0, "target(x0)"), "stage 'w1': the firmware cannot build the input target(x0)"),
        (with_input(4, 1, "weighted_out(x1, w0)"), "cannot build the input weighted_out(x1, w0)"),
        (with_stage(3, residual="w0"), "cannot build the residual 'w0'"),
        (with_stage(4, residual="x0"), "cannot build the residual 'x0'"),
        (lambda network: setattr(network.mlps["node"][0], "layer_norm", True), "cannot build 'layer_norm'"),
        (lambda network: setattr(network, "undirected", True), "'undirected'"),
        (with_large_layer, "a layer of 16,900 weights"),
    ],
)
def test_what_it_cannot_build_is_named(change, cause, tmp_path, capsys):
    network = random_network(0, 2, True)
    change(network)
    assert firmware(tmp_path, network) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "design").exists()


def test_bad_graphs_and_formats_are_refused(tmp_path, capsys):
    network, path = random_network(0, 0, True), tmp_path / "graph"

    def refusal(*options):
        assert firmware(tmp_path, network, *options) == 1 and not (tmp_path / "design").exists()
        return capsys.readouterr().err

    def write_graph(second_feature, last_hit):
        tensors = {"hit_features": np.ones((3, 2), "f4"), "edge_index": np.array([[0], [last_hit]], "i4")}
        save_file(
            tensors, path, {"features": f'{{"node_features": [{{"name": "z"}}, {{"name": "{second_feature}"}}]}}'}
        )

    assert "do not fit" in refusal("--word-bits=4")
    path.write_text("hit_id,x\n")
    assert "is not a file from `trackctl graph`" in refusal("--graphs", path)
    write_graph("phi", 2)
    assert "lacks the node feature 'r'" in refusal("--graphs", path)
    write_graph("r", 3)
    assert "its 3 hits" in refusal("--graphs", path)
    write_graph("r", 2)
    assert read_graph(network, path).edge_index.tolist() == [[0], [1]]


def test_only_a_design_is_replaced_and_only_by_force(tmp_path, capsys):
    network, folder = random_network(0, 1, True), tmp_path / "design"
    assert firmware(tmp_path, network) == 0
    first = contents(folder)
    assert firmware(tmp_path, network, "--word-bits=12") == 1 and "already holds a design" in capsys.readouterr().err
    (folder / "mine.v").write_text("")
    assert firmware(tmp_path, network, "--word-bits=12", "--force") == 1 and "'mine.v'" in capsys.readouterr().err
    assert contents(folder) == {**first, "mine.v": b""}
    (folder / "mine.v").unlink()
    assert firmware(tmp_path, network, "--word-bits=12", "--force") == 0
    assert b"WORD_BITS 12" in contents(folder)["trackd_design.vh"]


def test_no_name_from_the_model_reaches_the_design(tmp_path):
    network, name = random_network(0, 1, True, edge_features=()), '*/ `include "x"\nendmodule'
    assert firmware(tmp_path, network) == 0
    plain = contents(tmp_path / "design")
    network.node_features = {"r": 100, name: 50}
    network.mlps[name] = network.mlps.pop("input")
    with_stage(0, mlp=name)(network)
    with_stage(-1, name=name)(network)
    assert firmware(tmp_path, network, "--force") == 0
    assert contents(tmp_path / "design") == plain
