"""What `make bench` runs: trackd through its daemon on one thread, beside its peers. See docs/performance.md."""

import argparse
import contextlib
import ctypes
import gzip
import json
import re
import shlex
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import torch

import stored_cases
from daemon_process import DEFAULT_MODELS
from gnn_models import export, hit_columns
from random_networks import EDGE_FEATURES, hyper_parameters, state_dict
from timing import add_device_option, best_cpu_ms, real_events, running
from torch_zip import save_checkpoint
from trackctl_process import evaluate, read_csv, simulate, trackctl
from trackd.training.checkpoint import read_checkpoint
from trackd.training.cli import main as trackd_model
from trackd.training.folder_reader import read_network
from trackd.training.train.module import Module

ROUNDS = 3  # shared machines drift, so trackd and its peer take turns, and the best of each counts
NETWORKS = {"D=32, concat": (32, True, 12_900, 48_000), "D=128": (128, False, 33_600, 91_500)}
FINDERS_NETWORKS = {"gnn_tracks": "edge_scores", "gnn_tracks_pruned": "gnn_tracks_pruned/network"}
FINDERS = (*FINDERS_NETWORKS, "pixel_tracks")
ATLAS_GRAPH = (336_000, 915_000)
RETAIN_MEMORY = {-1: 2**31 - 1, -4: 0}  # M_TRIM_THRESHOLD and M_MMAP_MAX, so that PyTorch is timed without page faults


def peer_output(command, *arguments):
    return subprocess.run(
        [*shlex.split(command), *map(str, arguments)], check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def versus(ours, peer):
    return f"{ours:10.1f}" + (f"{peer:10.1f}{peer / ours:7.1f}x" if peer < np.inf else f"{'not run':>10}")


def hit_events(options):
    """The real pixel events, if they are at hand, and a simulated one that the cuts were not tuned on."""
    return {**real_events(options.data), "simulated": simulate(options.scratch / "simulated", "--seed=2027")[0]}


def hit_inputs(table):
    return {key: table[key].astype("f4" if len(key) == 1 else "i4") for key in ("x", "y", "z", "volume_id", "layer_id")}


def beside_acts_seeder(daemon, model, inputs, plain, options):
    ours = peer = np.inf
    for _ in range(ROUNDS):
        ours = min(ours, best_cpu_ms(daemon, model, inputs, 5))
        if options.acts_seeder:
            peer = min(peer, float(re.search(r"ms_best=(\S+)", peer_output(options.acts_seeder, plain))[1]))
    return ours, peer


def bench_seeds(options):
    print(f"\n{'seeds':16}{'hits':>8}{'seeds':>8}{'efficiency':>12}{'fakes':>8}{'CPU ms':>10}{'ACTS ms':>10}")
    with running(DEFAULT_MODELS, options) as daemon:
        for name, path in options.events.items():
            result, plain = options.scratch / "seeds.csv", options.scratch / "plain-hits.csv"
            trackctl("run", "seeds", path, "--server", daemon.url, "-o", result)
            score = evaluate("seeds", path, result, "--detector", DEFAULT_MODELS.parent / "detectors" / "trackml.json")
            plain.write_bytes(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
            table = read_csv(plain)
            inputs = hit_inputs(table)
            ours, peer = beside_acts_seeder(daemon, "seeds", inputs, plain, options)
            figures = f"{score['count']:8}{score['efficiency']:12.2%}{score['fake']:8.1%}"
            print(f"{name:16}{len(table):8}{figures}{versus(ours, peer)}")


def bench_all_tracks(options):
    """On the whole of a real event. Only its pixel hits have truth, and ACTS's seeder is only a yardstick."""
    if not options.data:
        print("\nall_tracks: not run, since TRACKD_DATA is not set")
        return
    whole, pixels = (options.data / "trackml" / part / "event000021000-hits.csv.gz" for part in ("full", "pixel"))
    result, plain = options.scratch / "tracks.csv", options.scratch / "plain-hits.csv"
    plain.write_bytes(gzip.decompress(whole.read_bytes()))
    inputs = hit_inputs(read_csv(plain))
    print(f"\n{'':18}{'tracks':>8}{'challenge':>12}{'fakes':>8}{'CPU ms':>10}{'ACTS ms':>10}")
    with running(DEFAULT_MODELS, options) as daemon:
        for model in ("all_tracks", "displaced_tracks", "ftf_tracks"):
            trackctl("run", model, whole, "--server", daemon.url, "-o", result)
            score = evaluate("tracks", pixels, result, "--double-majority", "--skip-unknown-hits")
            figures = f"{score['count']:8}{score['challenge']:12.4f}{score['fake']:8.2%}"
            print(f"{model:18}{figures}{versus(*beside_acts_seeder(daemon, model, inputs, plain, options))}")


def torch_network_ms(folder, graph):
    """The network in PyTorch, on one thread, given the finished graph and features."""
    torch.set_num_threads(1)
    for setting, value in RETAIN_MEMORY.items():
        assert ctypes.CDLL("libc.so.6").mallopt(setting, value)
    nodes, ends = torch.tensor(graph["edge_index"]).long().unique(return_inverse=True)
    inputs = torch.tensor(graph["hit_features"])[nodes], torch.tensor(graph["edge_features"]), ends
    module = Module(read_network(folder))
    with torch.inference_mode():
        assert abs(module(*inputs)[:, 0].sigmoid().numpy() - graph["scores"]).max() < 2e-3
        return 1e3 * min(timeit.repeat(lambda: module(*inputs), number=1, repeat=3))


def track_figures(daemon, model, path, options):
    result = options.scratch / "tracks.csv"
    trackctl("run", model, path, "--server", daemon.url, "-o", result)
    score = evaluate("tracks", path, result)
    shares = "".join(f"{score[name]:12.2%}" for name in ("efficiency", "completeness", "fake", "duplicate"))
    return f"{score['count']:8}{shares}"


def bench_tracks(options):
    heading = f"{'tracks':>8}{'efficiency':>12}{'complete':>12}{'fakes':>12}{'duplicates':>12}{'CPU ms':>10}"
    with running(DEFAULT_MODELS, options) as daemon:
        for name, path in options.events.items():
            folder = options.scratch / f"graphs-of-{name}"
            graphs = {model: export(DEFAULT_MODELS / model, path, folder) for model in FINDERS_NETWORKS}
            hits = hit_columns(graphs["gnn_tracks"])
            ours, peers = dict.fromkeys(FINDERS, np.inf), dict.fromkeys(FINDERS, np.inf)
            for _ in range(ROUNDS):
                for model in FINDERS:
                    ours[model] = min(ours[model], best_cpu_ms(daemon, model, hits, 3))
                for model, network in FINDERS_NETWORKS.items():
                    peers[model] = min(peers[model], torch_network_ms(DEFAULT_MODELS / network, graphs[model]))
            print(f"\n{name:18}{heading}  PyTorch, network alone")
            for model in FINDERS:
                print(f"{model:18}{track_figures(daemon, model, path, options)}{versus(ours[model], peers[model])}")


def import_model(checkpoint, folder, precision):
    with contextlib.redirect_stdout(None):
        assert trackd_model(["import", str(checkpoint), str(folder), "--precision", precision]) == 0


def compare_with_acorn(options):
    if not options.data:
        print("\nscores against acorn's: not run, since TRACKD_DATA is not set")
        return
    print(f"\n{'scores against acorn':28}{'largest error':>14}{'mean error':>12}{'edges across 0.5':>18}")
    models = options.scratch / "acorn"
    for case, precision in stored_cases.RUNS:
        import_model(stored_cases.checkpoint(case), models / f"{case}-{precision}", precision)
    hits, edges = stored_cases.graph()
    with running(models, options) as daemon:
        for case, precision in stored_cases.RUNS:
            inputs = stored_cases.request(read_checkpoint(stored_cases.checkpoint(case)).hyper_parameters, hits, edges)
            scores, expected = daemon.infer(f"{case}-{precision}", inputs).outputs["scores"], stored_cases.scores(case)
            errors, crossed = abs(scores - expected), np.count_nonzero((scores > 0.5) != (expected > 0.5))
            print(f"{case + ', ' + precision:28}{errors.max():14.1e}{errors.mean():12.1e}{crossed:18}")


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
    for precision in ("fp32", "bf16"):
        import_model(checkpoint, folder / precision, precision)
    return folder


def random_graph(nodes, edges):
    """Drawn as the peer draws its own."""
    rng = np.random.default_rng(1)
    source = np.sort(rng.integers(nodes, size=edges))
    target = (source + rng.integers(1, nodes // 10, edges)) % nodes
    features = rng.uniform([30, -np.pi, -1500, -4], [1000, np.pi, 1500, 4], (nodes, 4)).astype(np.float32)
    return {"node_features": features, "edge_index": np.stack([source, target])}


def bench_networks(options):
    print(f"\n{'IGNN':20}{'nodes':>8}{'edges':>8}{'CPU ms':>10}{'peer ms':>10}")
    for name, (hidden, concat, nodes, edges) in NETWORKS.items():
        graph, ours, peers = random_graph(nodes, edges), {"fp32": [], "bf16": []}, []
        with running(write_network(options.scratch / f"d{hidden}", hidden, concat), options) as daemon:
            for _ in range(ROUNDS):
                for precision, times in ours.items():
                    times.append(best_cpu_ms(daemon, precision, graph, 3))
                if options.ignn_peer:
                    sizes = [f"--hidden={hidden}", f"--nodes={nodes}", f"--edges={edges}", *["--concat"] * concat]
                    peers.extend(json.loads(peer_output(options.ignn_peer, *sizes, "--repeats=2")).items())
        for precision, times in ours.items():
            peer, which = min(((ms, key) for key, ms in peers if key.endswith(precision)), default=(np.inf, ""))
            print(f"{name + ', ' + precision:20}{nodes:8}{edges:8}{versus(min(times), peer)}  {which}")

    with running(options.scratch / "d128", options) as daemon:
        cpu_ms = best_cpu_ms(daemon, "fp32", random_graph(*ATLAS_GRAPH), 3)
        peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1])
    print(f"{'D=128, fp32':20}{ATLAS_GRAPH[0]:8}{ATLAS_GRAPH[1]:8}{cpu_ms:10.1f}")
    print(f"the daemon's peak memory with that graph: {peak_kib * 1024 / 1e9:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_device_option(parser)
    parser.add_argument("--acts-seeder")
    parser.add_argument("--ignn-peer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        options.events = hit_events(options)
        bench_seeds(options)
        bench_all_tracks(options)
        bench_tracks(options)
        compare_with_acorn(options)
        bench_networks(options)


if __name__ == "__main__":
    main()
