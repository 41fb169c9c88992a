"""The fixed point of docs/reference/networks.md in NumPy integers, from a model folder. It shares no code with the
engine or with trackd-model."""

import json
import math
import re

import numpy as np
from safetensors.numpy import load_file

CURVES = {
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
    "elu": lambda x: math.expm1(x) if x < 0 else x,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x / (1 + math.exp(-x)),
}
BESIDE_RELU = ("elu", "gelu", "silu")


def divide(numerator, denominator):
    return (2 * numerator + denominator) // (2 * denominator)


class FixedReference:
    def __init__(self, folder):
        self.model = json.loads((folder / "model.json").read_text())
        self.tensors = load_file(folder / self.model["weights"])
        given = {"word_bits": 16, "integer_bits": 6, "table_bits": 10, **self.model.get("fixed_point", {})}
        self.word_bits, self.table_bits = given["word_bits"], given["table_bits"]
        self.one = 2 ** (self.word_bits - given["integer_bits"])
        self.saturations = 0

    def saturate(self, values):
        limited = np.clip(values, -(2 ** (self.word_bits - 1)), 2 ** (self.word_bits - 1) - 1)
        self.saturations += np.count_nonzero(limited != values)
        return limited.astype(np.int64)

    def quantise(self, values):
        return self.saturate(np.floor(np.asarray(values, np.float64) * self.one + 0.5))

    def activate(self, name, words):
        if name == "identity":
            return words
        if name == "relu":
            return np.maximum(words, 0)
        if name == "leaky_relu":
            return np.where(words < 0, divide(words, 100), words)
        size, beside = 2**self.table_bits, name in BESIDE_RELU
        points = [-8 + 16 * (index + 0.5) / size for index in range(size)]
        table = self.quantise([CURVES[name](x) - beside * max(x, 0) for x in points])
        entries = table[np.clip((words + 8 * self.one) * size // (16 * self.one), 0, size - 1)]
        return self.saturate(entries + beside * np.maximum(words, 0))

    def normalise(self, words):
        width = words.shape[1]
        deviations = words - divide(words.sum(1, keepdims=True), width)
        variances = divide((deviations**2).sum(1), width) + max(1, math.floor(1e-5 * self.one**2 + 0.5))
        roots = np.array([math.isqrt(4096 * int(variance)) for variance in variances], np.int64)
        return self.saturate(divide(64 * self.one * deviations, roots[:, None]))

    def layer(self, name, settings, words):
        def product(sums, offset):
            offsets = self.quantise(self.tensors[f"{name}.{offset}"])
            return self.saturate(divide(sums, self.one) + offsets)

        words = product(words @ self.quantise(self.tensors[f"{name}.weight"]).T, "bias")
        if settings.get("layer_norm"):
            words = self.normalise(words)
        if settings.get("affine"):
            words = product(words * self.quantise(self.tensors[f"{name}.scale"]), "shift")
        return self.activate(settings.get("activation", "identity"), words)

    def over_edges(self, operation, messages, nodes, node_count):
        result = np.zeros((node_count, messages.shape[1]), np.int64)
        for node in np.unique(nodes):
            own = messages[nodes == node]
            sums = own.sum(0)
            result[node] = {"mean": divide(sums, len(own)), "max": own.max(0), "min": own.min(0)}.get(operation, sums)
        return result

    def term(self, text, values, ends):
        call = re.fullmatch(r"(\w+)\((\w+)(?:, *(\w+))?\)", text)
        if not call:
            return values[text]
        function, value = call[1], values[call[2]]
        if function in ("source", "target"):
            return value[ends[int(function == "target")]]
        if function == "product":
            return self.saturate(divide(value[ends[0]] * value[ends[1]], self.one))
        if function == "abs_diff":
            return self.saturate(abs(value[ends[0]] - value[ends[1]]))
        operation, side = function.split("_")
        total = 0
        for end in {"in": [1], "out": [0], "both": [0, 1]}[side]:
            messages = self.saturate(divide(values[call[3]] * value[ends[1 - end]], self.one)) if call[3] else value
            total += self.over_edges(operation, messages, ends[end], len(values["node_features"]))
        return self.saturate(total)

    def scores(self, node_features, ends, edge_features=None):
        """The features are as the network sees them, in FP32: scaled, and for both directions if it is undirected."""
        values = {"node_features": self.quantise(node_features)}
        if edge_features is not None:
            values["edge_features"] = self.quantise(edge_features)
        for stage in self.model["stages"]:
            words = np.hstack([self.term(text, values, ends) for text in stage["inputs"]])
            for index, settings in enumerate(self.model["mlps"][stage["mlp"]]):
                words = self.layer(f"{stage['mlp']}.{index}", settings, words)
            words = self.activate(stage.get("activation", "identity"), words)
            values[stage["name"]] = words = self.saturate(words + values.get(stage.get("residual"), 0))
        logits = divide(words[0::2, 0] + words[1::2, 0], 2) if self.model.get("undirected") else words[:, 0]
        return (self.activate("sigmoid", logits) / self.one).astype(np.float32)
