"""Times networks in the engine, by serving them from a trackd of our own on a free loopback port."""

from __future__ import annotations

import contextlib
import http.client
import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from trackd.training.errors import RefusalError
from trackd.training.network import Network
from trackd.training.train.examples import Example

REPEATS = 5
PATIENCE_S = 600
JSON_LENGTH = "Inference-Header-Content-Length"


@contextlib.contextmanager
def _serving(trackd: str, models: Path, device: str) -> Iterator[str]:
    command = [trackd, "--listen", "127.0.0.1:0", "--models", str(models), "--device", device, "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = ""
            for line in process.stderr or ():
                if match := re.search(r"listening.*(127\.0\.0\.1:\d+)", line):
                    yield match[1]
                    return
            raise RefusalError(f"trackd did not start: {line.strip()}")
        finally:
            process.terminate()


def _request(network: Network, example: Example) -> tuple[bytes, dict[str, str]]:
    nodes = np.concatenate([example.node_features.cpu().numpy(), example.isolated.cpu().numpy()])
    tensors = [
        ("node_features", "FP32", (nodes * list(network.node_features.values())).astype("<f4")),
        ("edge_index", "INT32", example.ends.cpu().numpy().astype("<i4")),
    ]
    if network.strip_endcap_overwrite:
        tensors.append(("region", "INT32", np.zeros(len(nodes), "<i4")))
    inputs = [
        {"name": name, "datatype": datatype, "shape": values.shape, "parameters": {"binary_data_size": values.nbytes}}
        for name, datatype, values in tensors
    ]
    text = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    return b"".join([text, *(values.tobytes() for *_, values in tensors)]), {JSON_LENGTH: str(len(text))}


def _compute_ms(address: str, model: str, request: tuple[bytes, dict[str, str]]) -> float:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE_S)) as connection:
        connection.request("POST", f"/v2/models/{model}/infer", *request)
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise RefusalError(f"trackd refused {model}: {body.decode(errors='replace').strip()}")
    return float(json.loads(body[: int(response.headers[JSON_LENGTH])])["parameters"]["compute_us"]) / 1000


def time_models(trackd: str, device: str, folders: Sequence[Path], network: Network, example: Example) -> list[float]:
    """The least milliseconds for each model. They take turns, so that a busy moment does not fall on one."""
    request = _request(network, example)
    with _serving(trackd, folders[0].parent, device) as address:
        times = [[_compute_ms(address, folder.name, request) for folder in folders] for _ in range(REPEATS)]
    return [min(of_model) for of_model in zip(*times)]
