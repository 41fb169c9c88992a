"""Times networks in the engine, in this process."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import trackd
from trackd.training.network import Network
from trackd.training.train.examples import Example

REPEATS = 5


def time_models(device: str, folders: Sequence[Path], network: Network, example: Example) -> list[float]:
    """Each model's least time on the example's graph, in milliseconds, with one thread.

    The models take turns, so that a moment when the machine is busy does not fall on just one of them.
    """
    scaled = np.concatenate([example.node_features.cpu().numpy(), example.isolated.cpu().numpy()])
    graph = {
        "node_features": (scaled * list(network.node_features.values())).astype(np.float32),
        "edge_index": example.ends.cpu().numpy(),
    }
    if network.strip_endcap_overwrite:
        graph["region"] = np.zeros(len(scaled), np.int32)

    def milliseconds(model: trackd.Model) -> float:
        start = time.perf_counter()
        model.run(graph)
        return 1000 * (time.perf_counter() - start)

    models = [trackd.load(folder, device=device, threads=1) for folder in folders]
    times = [[milliseconds(model) for model in models] for _ in range(REPEATS)]
    return [min(of_model) for of_model in zip(*times)]
