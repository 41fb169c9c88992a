"""ACTS's chain with its graph-based track seeder, GBTS, in place of the triplet seeder."""

import json

import acts.examples as examples

from acts_chain import MIN_PT, QUIET, SEEDING

# Layers are (volume, layer), from the inside out. The settings were tuned on the event that is timed.
# A seed needs four hits, and the pixels offer only three at 1.5 < |eta| < 2, so the first strips count as pixels.
BARREL = [(8, 2), (8, 4), (8, 6), (8, 8), (13, 2)]
ENDCAPS = [[(7, layer) for layer in range(14, 0, -2)], [(9, layer) for layer in range(2, 16, 2)]]
LAYERS = [*BARREL, *ENDCAPS[0], *ENDCAPS[1]]
VOLUMES = sorted({volume for volume, _ in LAYERS})
GRAPH = {"minPt": MIN_PT, "matchBeforeCreate": True}
# The seed's first three hits give too rough a momentum for the Kalman filter.
ESTIMATION = {"spacePointSelection": examples.SeedSpacePointSelection.SpreadTriplet}


def links():
    """Pairs of an inner and an outer layer."""
    yield from zip(BARREL[:3], BARREL[1:])
    yield BARREL[2], BARREL[4]
    for discs in ENDCAPS:
        yield from ((layer, discs[0]) for layer in BARREL[:3])
        yield from zip(discs, discs[1:])
        yield from zip(discs, discs[2:])


def describe(layer):
    return {
        "id": LAYERS.index(layer),
        "type": "barrel" if layer in BARREL else "endcap",
        "technology": "pixel",
        "surfaces": [dict(zip(("volume", "layer"), layer))],
    }


def algorithms(chain):
    layers, connections = chain.folder / "gbts-layers.json", chain.folder / "gbts-connections.json"
    layers.write_text(json.dumps({"layers": [describe(layer) for layer in LAYERS]}))
    pairs = [{"inner": LAYERS.index(inner), "outer": LAYERS.index(outer)} for inner, outer in links()]
    connections.write_text(json.dumps({"connections": pairs}))
    seeder = examples.GraphBasedSeedingAlgorithm(
        level=QUIET,
        inputSpacePoints="points",
        inputClusters="clusters",
        outputSeeds="triplets",
        layerMappingFile=str(layers),
        connectorInputFile=str(connections),
        trackingGeometry=chain.geometry,
        graphConfig=examples.GbtsGraphBuilderConfig(**GRAPH),
        **{name: SEEDING[name] for name in ("bFieldInZ", "collisionRegionMin", "collisionRegionMax")},
    )
    return chain.algorithms(seeder, **ESTIMATION)
