"""Seeded random acorn checkpoints, and a graph to run them on."""

import random

import numpy as np

from acorn_reference import ACTIVATIONS

EITHER = (False, True)
PAIRINGS = ("concat", "inner_product_and_diff", "inner_divide_and_diff")
SCALES = {"r": 1000, "phi": np.pi, "z": 1000.0, "eta": 1}
EDGE_FEATURES = ["dr", "dphi", "dz", "deta", "phislope", "rphislope"]

_COMMON = {
    "hidden": (5, 16, 24, 32, 40, 128),
    "n_graph_iters": (1, 2, 3),
    "layernorm": EITHER,
    "batchnorm": EITHER,
    "track_running_stats": EITHER,
    "hidden_activation": tuple(ACTIVATIONS),
    "output_activation": (None, *ACTIVATIONS),
    "node_net_recurrent": EITHER,
    "edge_net_recurrent": EITHER,
    "undirected": EITHER,
    # acorn has no such keys: they shape the state dict.
    "irregular_widths": EITHER,
    "affine_layer_norm": EITHER,
}
_NODE_FIRST = {
    **_COMMON,
    "nb_node_layer": (1, 2, 3),
    "nb_edge_layer": (1, 2, 3),
    "aggregation": ("sum", "add", "mean", "max", ["min"], ["std", "sum"], ["max", "min", "std", "mean", "sum"]),
}
_EDGE_FIRST = {
    **_COMMON,
    **{f"n_{mlp}_layers": (1, 2, 3) for mlp in ("node_encoder", "edge_encoder", "node_net", "edge_net")},
    "n_edge_decoder_layers": (1, 2),
    "edge_features": ([], EDGE_FEATURES, ["edge_rphislope", "edge_dz"]),
    "concat": EITHER,
    "in_out_diff_agg": EITHER,
    "aggr": ("sum", "mean", "add"),
    "output_layer_norm": EITHER,
    "output_batch_norm": EITHER,
    "edge_output_transform_final_activation": (None, None, "Tanh"),
    "edge_output_transform_final_layer_norm": (False, False, False, True),
    "edge_output_transform_final_batch_norm": EITHER,
}
_IGNN3 = {**_EDGE_FIRST, "aggr": ("sum", "mean"), "src_dst_aggr": PAIRINGS, "edge_attr": PAIRINGS}

# Each class's switches include those that it ignores.
SWITCHES = {
    "InteractionGNN": _NODE_FIRST,
    "InteractionGNN2": _EDGE_FIRST,
    "InteractionGNN2Pruning": _EDGE_FIRST,
    "RecurrentInteractionGNN2": _EDGE_FIRST,
    "ChainedInteractionGNN2": _EDGE_FIRST,
    "IGNN3": _IGNN3,
    "InteractionGNNNew": _IGNN3,
}


def _deal(model, key, values, seed):
    """Successive seeds go through the values in shuffled rounds, so that a few seeds try them all."""
    round_number, place = divmod(seed, len(values))
    return random.Random(f"{model} {key} {round_number}").sample(values, len(values))[place]


def _divides(settings):
    used = [settings.get("src_dst_aggr"), None if settings.get("edge_features") else settings.get("edge_attr")]
    return "inner_divide_and_diff" in used


def hyper_parameters(model="InteractionGNN2", seed=None, **changes):
    """Random switches, or with no seed a plain network of two steps."""
    switches = SWITCHES[model].items()
    settings = {key: values[0] if seed is None else _deal(model, key, values, seed) for key, values in switches}
    if seed is None:
        settings.update({key: 2 for key in settings if key.startswith(("n_", "nb_"))})
        settings.update(hidden=8, layernorm=True, hidden_activation="ReLU", output_activation="Tanh")
    elif _divides(settings):
        settings["output_activation"] = "Sigmoid"  # dividing by values near 0 would magnify FP32's rounding
    prefix = "hit_" if (seed or 0) % 2 else ""
    names = [prefix + name for name in SCALES]
    return {"model": model, "node_features": names, "node_scales": list(SCALES.values()), **settings, **changes}


class _Maker:
    def __init__(self, settings, seed, gain):
        self.settings, self.rng, self.gain, self.state = settings, np.random.default_rng(seed), gain, {}
        self.is_ignn3 = SWITCHES[settings["model"]] is _IGNN3
        self.is_pruned = settings["model"] == "InteractionGNN2Pruning"

    def vectors(self, module, width, **ranges):
        for name, (low, high) in ranges.items():
            self.state[f"{module}.{name}"] = self.rng.uniform(low, high, width).astype(np.float32)

    def norms(self, name, at, width, layer_norm, batch_norm):
        if layer_norm and self.settings["affine_layer_norm"]:
            self.vectors(f"{name}.{at}", width, weight=(0.5, 1.5), bias=(-0.3, 0.3))
        at += layer_norm
        if batch_norm:
            self.vectors(f"{name}.{at}", width, weight=(0.5, 1.5), bias=(-0.3, 0.3))
            if self.settings["track_running_stats"]:
                self.vectors(f"{name}.{at}", width, running_mean=(-0.3, 0.3), running_var=(0.5, 1.5))
                self.state[f"{name}.{at}.num_batches_tracked"] = np.array(7)
        return at + batch_norm

    def mlp(self, name, inputs, depth, outputs, last):
        settings, at = self.settings, 0
        for layer in range(depth):
            hidden = layer < depth - 1
            width = outputs
            if hidden:
                width = int(self.rng.integers(6, 50)) if settings["irregular_widths"] else settings["hidden"]
            weight = self.rng.normal(0, self.gain / np.sqrt(inputs), (width, inputs)).astype(np.float32)
            if hidden and self.is_pruned:
                weight[self.rng.permutation(width)[: width // 3]] = 0
            self.state[f"{name}.{at}.weight"] = weight
            self.vectors(f"{name}.{at}", width, bias=(-0.3, 0.3))
            if hidden:
                at = self.norms(name, at + 1, width, settings["layernorm"], settings["batchnorm"] and not self.is_ignn3)
                at += 2 if settings.get("hidden_dropout") else 1
            elif last and settings[f"{last}_activation"]:
                layer_norm = self.is_ignn3 and settings[f"{last}_layer_norm"]
                batch_norm = not self.is_ignn3 and settings.get(f"{last}_batch_norm", False)
                self.norms(name, at + 1, width, layer_norm, batch_norm)
            inputs = width

    def steps(self, kind, inputs, depth, plural=""):
        model, width = self.settings["model"], self.settings["hidden"]
        fixed = {"RecurrentInteractionGNN2": True, "ChainedInteractionGNN2": False}
        shared = not self.is_ignn3 and fixed.get(model, self.settings[f"{kind}_net_recurrent"])
        per_step = [f"{kind}_network{plural}.{step}" for step in range(self.settings["n_graph_iters"])]
        for name in [f"{kind}_network"] if shared else per_step:
            self.mlp(name, inputs * width, depth, width, "output")

    def node_first(self):
        settings, width = self.settings, self.settings["hidden"]
        self.mlp("node_encoder", len(settings["node_features"]), settings["nb_node_layer"], width, "output")
        self.mlp("edge_encoder", 2 * width, settings["nb_edge_layer"], width, "output")
        self.steps("node", 1 + 2 * np.size(settings["aggregation"]), settings["nb_node_layer"], plural="s")
        self.steps("edge", 3, settings["nb_edge_layer"], plural="s")
        self.mlp("output_edge_classifier", 3 * width, settings["nb_edge_layer"] + 1, 1, None)

    def edge_first(self):
        settings, width, features = self.settings, self.settings["hidden"], len(self.settings["edge_features"])
        node_depth = settings["n_node_encoder_layers" if self.is_ignn3 else "n_node_net_layers"]
        edge_depth = settings["n_edge_encoder_layers" if self.is_ignn3 and features else "n_edge_net_layers"]
        self.mlp("node_encoder", len(settings["node_features"]), node_depth, width, "output")
        self.mlp("edge_encoder", features or 2 * width, edge_depth, width, "output")
        copies = 2 if settings["concat"] and not self.is_ignn3 else 1
        self.steps("edge", 3 * copies, settings["n_edge_net_layers"])
        self.steps("node", 1 + settings["in_out_diff_agg"] + copies, settings["n_node_net_layers"])
        depth = settings["n_edge_decoder_layers"]
        if self.is_ignn3:
            self.mlp("output_edge_classifier", width, depth + 1, 1, "edge_output_transform_final")
        else:
            self.mlp("edge_decoder", width, depth, width, "output")
            self.mlp("edge_output_transform", width, 2, 1, "edge_output_transform_final")


def state_dict(settings, seed=0, gain=1.2):
    maker = _Maker(settings, seed, gain)
    maker.node_first() if settings["model"] == "InteractionGNN" else maker.edge_first()
    prefix = "net._orig_mod." if settings["model"] == "IGNN3" else ""
    return {prefix + key: tensor for key, tensor in maker.state.items()}


def graph(nodes=45, edges=140):
    """Has isolated hits, edges across the phi seam, edges within a layer (dr = 0), a loop and a repeated edge."""
    rng = np.random.default_rng(1)
    r, z = rng.choice([32.0, 172, 500, 1020], nodes), rng.uniform(-1500, 1500, nodes)
    hits = {"r": r, "phi": rng.uniform(-np.pi, np.pi, nodes), "z": z, "eta": np.arcsinh(z / r)}
    edge_index = rng.integers(0, nodes - 3, (2, edges))
    edge_index[:, :3] = [[0, 1, 1], [0, 2, 2]]
    return {name: column.astype(np.float32) for name, column in hits.items()}, edge_index
