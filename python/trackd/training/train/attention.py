"""The attention GNN that Lemoine put on an FPGA for Belle II's trigger."""

from __future__ import annotations

import dataclasses

import numpy as np

from trackd.training.network import Input, Layer, Network, Stage


def attention_network(features: Network, latent: int, hidden: int, iterations: int, seed: int) -> Network:
    """Every step shares one edge network and one node network. Having no norms, it suits fixed point."""
    random = np.random.default_rng(seed)

    def mlp(widths: list[int], last_activation: str) -> list[Layer]:
        layers = [
            Layer(random.normal(0, inputs**-0.5, (outputs, inputs)), np.full(outputs, 0.1), activation="relu")
            for inputs, outputs in zip(widths, widths[1:])
        ]
        layers[-1].activation = last_activation
        return layers

    def edge_inputs(step: int) -> list[Input]:
        own = [Input("edge_features")] if features.edge_features else []
        return [*own, Input(f"x{step}", "source"), Input(f"x{step}", "target")]

    mlps = {
        "input_network": mlp([len(features.node_features), hidden, latent], "relu"),
        "edge_network": mlp([len(features.edge_features) + 2 * latent, hidden, hidden, 1], "identity"),
        "node_network": mlp([3 * latent, hidden, latent], "relu"),
    }
    stages = [Stage("x0", "input_network", [Input("node_features")])]
    for step in range(iterations):
        state, weight = f"x{step}", f"w{step + 1}"
        messages = [Input(state, "weighted_in", weight), Input(state, "weighted_out", weight)]
        stages.append(Stage(weight, "edge_network", edge_inputs(step), activation="sigmoid"))
        stages.append(Stage(f"x{step + 1}", "node_network", [*messages, Input(state)], residual=state))
    stages.append(Stage("logit", "edge_network", edge_inputs(iterations)))
    return dataclasses.replace(features, mlps=mlps, stages=stages)
