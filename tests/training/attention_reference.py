"""Exa.TrkX's ResAGNN in float64, as its authors wrote it, and random checkpoints of each of its forms."""

import numpy as np

FEATURES, HIDDEN = 3, 14
STATE = FEATURES + HIDDEN  # one more than a padded row
# The names of the three MLPs, and the order of the node network's inputs.
FORMS = {
    "summed": (("input_network", "edge_network.network", "node_network.network"), ("both", "own")),
    "two_sided": (("input_network", "edge_network.network", "node_network.network"), ("in", "out", "own")),
    "flat": (("node_encoder", "edge_network", "node_network"), ("own", "both")),
}
ACTIVATIONS = {"ReLU": lambda x: np.maximum(x, 0), "Tanh": np.tanh}


def random_checkpoint(form, activation="ReLU", layer_norm=True):
    """Hyper-parameters and tensors."""
    random, state = np.random.default_rng(5), {}
    names, order = FORMS[form]
    widths = ([FEATURES, HIDDEN, HIDDEN], [2 * STATE, STATE, STATE, 1], [len(order) * STATE, HIDDEN, HIDDEN])
    for name, sizes in zip(names, widths):
        for index, (inputs, outputs) in enumerate(zip(sizes, sizes[1:])):
            at = index * (2 + layer_norm)
            state[f"{name}.{at}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs))
            state[f"{name}.{at}.bias"] = random.normal(0, 0.2, outputs)
            if layer_norm and (name == names[0] or index < len(sizes) - 2):
                state[f"{name}.{at + 1}.weight"] = random.uniform(0.5, 1.5, outputs)
                state[f"{name}.{at + 1}.bias"] = random.normal(0, 0.2, outputs)
    settings = {"name": "ResAGNN", "n_graph_iters": 3, "layernorm": layer_norm, "hidden_activation": activation}
    return settings, {key: tensor.astype(np.float32) for key, tensor in state.items()}


def random_graph(nodes=60, edges=130):
    random = np.random.default_rng(6)
    return random.normal(0, 0.7, (nodes, FEATURES)).astype(np.float32), random.integers(0, nodes, (2, edges))


def scores(form, settings, state, features, ends):
    (encoder, edge_network, node_network), order = FORMS[form]

    def mlp(name, x):
        linears = [key for key, tensor in state.items() if key.startswith(name) and tensor.ndim == 2]
        for index, key in enumerate(linears):
            x = x @ state[key].T + state[key.replace("weight", "bias")]
            if name != encoder and key == linears[-1]:
                break
            if settings["layernorm"]:
                x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
                x = x * state[f"{name}.{3 * index + 1}.weight"] + state[f"{name}.{3 * index + 1}.bias"]
            x = ACTIVATIONS[settings["hidden_activation"]](x)
        return x

    def attention(h):
        return 1 / (1 + np.exp(-mlp(edge_network, np.hstack([h[ends[0]], h[ends[1]]]))))

    features = features.astype(np.float64)
    h = np.hstack([mlp(encoder, features), features])
    for _ in range(settings["n_graph_iters"]):
        parts = {"own": h, "in": np.zeros_like(h), "out": np.zeros_like(h)}
        np.add.at(parts["in"], ends[1], attention(h) * h[ends[0]])
        np.add.at(parts["out"], ends[0], attention(h) * h[ends[1]])
        parts["both"] = parts["in"] + parts["out"]
        h = h + np.hstack([mlp(node_network, np.hstack([parts[name] for name in order])), features])
    return attention(h)[:, 0]
