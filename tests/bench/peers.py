"""Timers for the peers that take the same event as a default model."""

import ctypes
import gzip
import re
import time

from daemon_process import BUILT_MODELS
from default_events import settings_of
from timing import peer_output
from trackd.training.folder_reader import read_network

RETAIN_MEMORY = {-1: 2**31 - 1, -4: 0}  # M_TRIM_THRESHOLD and M_MMAP_MAX, so that PyTorch is timed without page faults
MOST_MEAN_ERROR = 2e-3  # single scores differ by more, where the engine rounds to bf16 or drops an edge


class ActsSeeder:
    """A mode of the ACTS_SEEDER command, on one event. Each call times it, and leaves its seeds in `result`."""

    def __init__(self, command, mode, hits, scratch):
        plain = scratch / "plain-hits.csv"
        plain.write_bytes(gzip.decompress(hits.read_bytes()) if hits.suffix == ".gz" else hits.read_bytes())
        self.arguments = command, mode, f"out={scratch / mode}", plain
        self.result = scratch / mode / "plain-seeds.csv"

    def __call__(self):
        return float(re.search(r"ms_best=(\S+)", peer_output(*self.arguments))[1])


def torch_network_ms(model, graph):
    """A model's network alone, in the faster of fp32 and bf16. It changes malloc, so give it a process of its own."""
    import torch

    from trackd.training.train.module import Module

    torch.set_num_threads(1)
    for setting, value in RETAIN_MEMORY.items():
        assert ctypes.CDLL("libc.so.6").mallopt(setting, value)
    used, ends = torch.tensor(graph["edge_index"]).long().unique(return_inverse=True)
    features = torch.tensor(graph["hit_features"])[used], torch.tensor(graph["edge_features"])
    module = Module(read_network(BUILT_MODELS / model / settings_of(model)["network"]))

    def run(precision):
        module.to(precision)
        nodes, edge_features = (tensor.to(precision) for tensor in features)
        with torch.inference_mode():
            start = time.process_time()
            logits = module(nodes, edge_features, ends)
            return 1e3 * (time.process_time() - start), logits

    fp32_ms, logits = run(torch.float32)
    assert abs(logits[:, 0].sigmoid().numpy() - graph["scores"]).mean() < MOST_MEAN_ERROR
    return min(fp32_ms, run(torch.bfloat16)[0])
