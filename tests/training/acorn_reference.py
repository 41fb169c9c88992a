"""acorn's edge classifiers in float64, straight from a state dict. It shares no code with the importer."""

import math

import numpy as np


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


ACTIVATIONS = {
    "Identity": lambda x: x,
    "ReLU": lambda x: np.maximum(x, 0),
    "LeakyReLU": lambda x: np.where(x > 0, x, 0.01 * x),
    "ELU": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "GELU": lambda x: x * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2,
    "SiLU": lambda x: x * sigmoid(x),
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
}


def edge_features(columns, names, source, target):
    def step(name):
        return columns[name][target] - columns[name][source]

    def dphi():
        angle = np.pi * step("phi")
        return np.where(angle > np.pi, angle - 2 * np.pi, np.where(angle < -np.pi, angle + 2 * np.pi, angle)) / np.pi

    def phislope():
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.clip(np.nan_to_num(dphi() / step("r"), nan=0, posinf=100, neginf=-100), -100, 100)

    def rphislope():
        return (columns["r"][source] + columns["r"][target]) / 2 * phislope()

    special = {"dphi": dphi, "phislope": phislope, "rphislope": rphislope}
    return np.stack([special[name]() if name in special else step(name[1:]) for name in names], axis=1)


def scatter(operation, values, index, nodes):
    counts = np.bincount(index, minlength=nodes)[:, None]
    result = np.zeros((nodes, values.shape[1]))
    if operation == "std":
        variance = scatter("mean", values**2, index, nodes) - scatter("mean", values, index, nodes) ** 2
        return np.sqrt(np.where(variance > 1e-5, variance, 0))
    reduction = {"max": np.maximum, "min": np.minimum}.get(operation, np.add)
    order = np.argsort(index, kind="stable")
    present, starts = np.unique(index[order], return_index=True)
    result[present] = reduction.reduceat(values[order], starts)
    return result / np.maximum(counts, 1) if operation == "mean" else result


def pair(mode, a, b):
    if mode == "concat":
        return [a, b]
    return [a * b if mode == "inner_product_and_diff" else a / (b + 1e-8), abs(a - b)]


class Reference:
    def __init__(self, hyper_parameters, state):
        self.settings = hyper_parameters
        self.state = {k.replace("_orig_mod.", "").removeprefix("net."): np.float64(v) for k, v in state.items()}
        self.is_ignn3 = hyper_parameters["model"] in ("IGNN3", "InteractionGNNNew")

    def layer_norm(self, x, module, weight):
        live = weight.any(axis=1) if self.settings["model"] == "InteractionGNN2Pruning" else np.full(len(weight), True)
        mean, variance = x[:, live].mean(axis=1, keepdims=True), x[:, live].var(axis=1, keepdims=True)
        x = (x - mean) / np.sqrt(variance + 1e-5) * live
        return x * self.state.get(f"{module}.weight", 1) + self.state.get(f"{module}.bias", 0)

    def batch_norm(self, x, module):
        mean = self.state.get(f"{module}.running_mean", x.mean(axis=0))
        variance = self.state.get(f"{module}.running_var", x.var(axis=0))
        return (x - mean) / np.sqrt(variance + 6e-5) * self.state[f"{module}.weight"] + self.state[f"{module}.bias"]

    def mlp(self, name, parts, last):
        """`last` is the output layer's activation, and whether it has LayerNorm and BatchNorm."""
        settings = self.settings
        hidden = settings["hidden_activation"], settings["layernorm"], settings.get("batchnorm") and not self.is_ignn3
        linears = [at for at in range(100) if np.ndim(self.state.get(f"{name}.{at}.weight")) == 2]
        x = np.hstack(parts)
        for at in linears:
            weight = self.state[f"{name}.{at}.weight"]
            x = x @ weight.T + self.state[f"{name}.{at}.bias"]
            activation, layer_norm, batch_norm = last if at == linears[-1] else hidden
            if activation:
                x = self.layer_norm(x, f"{name}.{at + 1}", weight) if layer_norm else x
                x = self.batch_norm(x, f"{name}.{at + (2 if layer_norm else 1)}") if batch_norm else x
                x = ACTIVATIONS[activation](x)
        return x

    def step_name(self, name, step):
        for candidate in (f"{name}.{step}", f"{name}s.{step}"):
            if f"{candidate}.0.weight" in self.state:
                return candidate
        return name

    def node_first(self, features, source, target):
        settings = self.settings
        if settings.get("undirected"):
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
        last = settings.get("output_activation"), False, False
        operations = np.atleast_1d(settings.get("aggregation", "sum"))
        x = self.mlp("node_encoder", [features], last)
        e = self.mlp("edge_encoder", [x[source], x[target]], last)
        for step in range(settings["n_graph_iters"]):
            messages = [scatter(operation, e, end, len(x)) for end in (target, source) for operation in operations]
            x = self.mlp(self.step_name("node_network", step), [x, *messages], last)
            e = self.mlp(self.step_name("edge_network", step), [x[source], x[target], e], last)
        logits = self.mlp("output_edge_classifier", [x[source], x[target], e], (None, False, False))
        return logits.reshape(2, -1).mean(axis=0) if settings.get("undirected") else logits[:, 0]

    def last_layer(self, prefix):
        layer_norm = self.is_ignn3 and self.settings.get(f"{prefix}_layer_norm")
        batch_norm = not self.is_ignn3 and self.settings.get(f"{prefix}_batch_norm")
        return self.settings.get(f"{prefix}_activation"), layer_norm, batch_norm

    def edge_first(self, features, edge_values, source, target):
        settings = self.settings
        last, final = self.last_layer("output"), self.last_layer("edge_output_transform_final")
        first_pair, step_pair = (
            settings.get(key, "concat") if self.is_ignn3 else "concat" for key in ("edge_attr", "src_dst_aggr")
        )
        always_sums = settings["model"] in ("RecurrentInteractionGNN2", "ChainedInteractionGNN2")
        operation = "sum" if always_sums or settings.get("aggr", "sum") == "sum" else "mean"
        x = x0 = self.mlp("node_encoder", [features], last)
        parts = pair(first_pair, x[source], x[target]) if edge_values is None else [edge_values]
        e = e0 = self.mlp("edge_encoder", parts, last)
        for step in range(settings["n_graph_iters"]):
            if settings.get("concat") and not self.is_ignn3:
                x, e = np.hstack([x, x0]), np.hstack([e, e0])
            e = self.mlp(self.step_name("edge_network", step), [e, *pair(step_pair, x[source], x[target])], last)
            incoming, outgoing = (scatter(operation, e, end, len(x)) for end in (target, source))
            messages = [incoming, outgoing] if settings["in_out_diff_agg"] else [incoming + outgoing]
            x = self.mlp(self.step_name("node_network", step), [*messages, x], last)
        if self.is_ignn3:
            return self.mlp("output_edge_classifier", [e], final)[:, 0]
        return self.mlp("edge_output_transform", [self.mlp("edge_decoder", [e], last)], final)[:, 0]

    def scores(self, hits, edges, region=None):
        """`hits` has unscaled columns by name. Giving `region` asks for the strip-endcap overwrite."""
        names = [name.removeprefix("hit_") for name in self.settings["node_features"]]
        columns = {name: np.float64(hits[name]) / scale for name, scale in zip(names, self.settings["node_scales"])}
        features = np.stack(list(columns.values()), axis=1)
        if region is not None:
            in_endcap = np.isin(region, (2, 6))
            features[in_endcap] = np.tile(features[in_endcap, :4], 3)
        if self.settings["model"] == "InteractionGNN":
            return sigmoid(self.node_first(features, *edges))
        edge_names = [name.removeprefix("edge_") for name in self.settings.get("edge_features", [])]
        edge_values = edge_features(columns, edge_names, *edges) if edge_names else None
        return sigmoid(self.edge_first(features, edge_values, *edges))
