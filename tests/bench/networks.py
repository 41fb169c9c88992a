"""acorn's interaction network through the daemon, beside PyTorch and ONNX Runtime."""

import contextlib
import json

import numpy as np

from cells import figure, ratio
from random_networks import EDGE_FEATURES, hyper_parameters, state_dict
from timing import AVX2, best_cpu_ms, daemon_timers, on_cpu_devices, peer_output, running, take_turns
from torch_zip import save_checkpoint
from trackd.training.cli import main as trackd_model

HEADING = ("network", "edges", "precision", "ms", "AVX2 ms", "PyTorch ms", "ONNX Runtime ms", "ratio", "peak MiB")
NETWORKS = {"D=32, concat": (32, True, 12_900, 48_000), "D=128": (128, False, 33_600, 91_500)}
ATLAS_NODES, ATLAS_EDGES = 336_000, 915_000
PRECISIONS = ("fp32", "bf16")
PEERS = ("torch", "onnxruntime")


def import_model(checkpoint, folder, precision):
    with contextlib.redirect_stdout(None):
        assert trackd_model(["import", str(checkpoint), str(folder), "--precision", precision]) == 0


def write_network(folder, hidden, concat):
    """The peer's network: InteractionGNN2 with 8 steps and MLPs of 3 layers. Its models are named by precision."""
    depths = {f"n_{mlp}_layers": 3 for mlp in ("node_net", "edge_net", "edge_decoder")}
    settings = hyper_parameters(
        hidden=hidden,
        concat=concat,
        n_graph_iters=8,
        edge_features=EDGE_FEATURES,
        in_out_diff_agg=True,
        output_activation="ReLU",
        **depths,
    )
    checkpoint = folder.with_suffix(".ckpt")
    save_checkpoint(checkpoint, settings, state_dict(settings))
    for precision in PRECISIONS:
        import_model(checkpoint, folder / precision, precision)
    return folder


def random_graph(nodes, edges):
    """Drawn as the peer draws its own."""
    rng = np.random.default_rng(1)
    source = np.sort(rng.integers(nodes, size=edges))
    target = (source + rng.integers(1, nodes // 10, edges)) % nodes
    features = rng.uniform([30, -np.pi, -1500, -4], [1000, np.pi, 1500, 4], (nodes, 4)).astype(np.float32)
    return {"node_features": features, "edge_index": np.stack([source, target])}


def peer_times(command, hidden, concat, nodes, edges):
    sizes = [f"--hidden={hidden}", f"--nodes={nodes}", f"--edges={edges}", *["--concat"] * concat]
    return json.loads(peer_output(command, *sizes, "--repeats=2")) if command else {}


def rows(options):
    for name, (hidden, concat, nodes, edges) in NETWORKS.items():
        models, graph = write_network(options.scratch / f"d{hidden}", hidden, concat), random_graph(nodes, edges)
        peer_ms = peer_times(options.ignn_peer, hidden, concat, nodes, edges)
        for precision in PRECISIONS:
            with on_cpu_devices(models) as daemons:
                ms = take_turns(daemon_timers(daemons, precision, graph), rounds=2)
                peak = daemons["cpu"].memory_mib("VmHWM")
            peers = [peer_ms.get(f"{peer}_{precision}") for peer in PEERS]
            times = map(figure, (ms["cpu"], ms.get(AVX2), *peers))
            lead = ratio(min(filter(None, peers), default=None), ms["cpu"])
            yield name, f"{edges:,}", precision, *times, lead, figure(peak)

    with running(options.scratch / "d128") as daemon:
        ms = best_cpu_ms(daemon, "fp32", random_graph(ATLAS_NODES, ATLAS_EDGES), 1)
        yield "D=128", f"{ATLAS_EDGES:,}", "fp32", figure(ms), "", "", "", "", figure(daemon.memory_mib("VmHWM"))
