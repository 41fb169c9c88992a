"""Small events and a small network, for tests that are not about physics."""

import json

import numpy as np
from safetensors.numpy import save_file

BARREL_RADII = {2: 32.5, 4: 72.5, 6: 116.0, 8: 172.0}  # mm, by layer of TrackML's volume 8
BEND_RADIUS = 3000.0  # mm, which is 1.8 GeV in 2 T

NETWORK = {
    "format": 1,
    "kind": "edge_scores",
    "weights": "weights.safetensors",
    "node_features": [{"name": name, "scale": 1} for name in ("r", "phi", "z")],
    "mlps": {"head": [{}]},
    "stages": [{"name": "logit", "mlp": "head", "inputs": ["source(node_features)", "target(node_features)"]}],
}


def hits(tracks=5, seed=0, cone=None):
    """Each track crosses the four pixel barrels."""
    random = np.random.default_rng(seed)
    r = np.tile(list(BARREL_RADII.values()), tracks)
    turn = np.arcsin(r / (2 * BEND_RADIUS))
    phi = np.repeat(random.uniform(-(cone or np.pi), cone or np.pi, tracks), len(BARREL_RADII)) + turn
    z = np.repeat(random.uniform(-(cone or 1), cone or 1, tracks), len(BARREL_RADII)) * 2 * BEND_RADIUS * turn
    return {
        "x": (r * np.cos(phi)).astype(np.float32),
        "y": (r * np.sin(phi)).astype(np.float32),
        "z": z.astype(np.float32),
        "volume_id": np.full(len(r), 8, np.int32),
        "layer_id": np.tile(list(BARREL_RADII), tracks).astype(np.int32),
    }


def graph(nodes=6, edges=9):
    random = np.random.default_rng(edges)
    features = random.normal(size=(nodes, 3)).astype("f4")
    return {"node_features": features, "edge_index": random.integers(0, max(nodes, 1), (2, edges))}


def write_network(folder, bias=0, width=1, layers=1):
    folder.mkdir(exist_ok=True)
    (folder / "model.json").write_text(json.dumps({**NETWORK, "mlps": {"head": [{}] * layers}}))
    sizes = [6, *[width] * (layers - 1), 1]
    weights = {}
    for layer, (inputs, outputs) in enumerate(zip(sizes, sizes[1:])):
        weights[f"head.{layer}.weight"] = np.tile(np.linspace(-1, 1, inputs, dtype="f4"), (outputs, 1))
        weights[f"head.{layer}.bias"] = np.full(outputs, bias, "f4")
    save_file(weights, folder / "weights.safetensors")


def write_small_models(folder):
    """`echo`, and the network as `net`."""
    (folder / "echo").mkdir(parents=True)
    (folder / "echo" / "model.json").write_text('{"format": 1, "kind": "echo"}')
    write_network(folder / "net")
    return folder


def payload(size, seed=0):
    return {"data": np.random.default_rng(seed).integers(0, 256, size, np.uint8)}


def assert_identical(actual, expected):
    assert list(actual) == list(expected)
    for name, array in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (array.dtype, array.shape), name
        assert actual[name].tobytes() == array.tobytes(), name
