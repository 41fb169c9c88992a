"""The commands that make gnn_tracks models: from an embedding or a module map, and an edge network."""

from __future__ import annotations

import argparse
from pathlib import Path

from trackd.training import gnn_folder
from trackd.training.acorn.classes import lower
from trackd.training.acorn.embedding import lower_embedding
from trackd.training.checkpoint import read_checkpoint
from trackd.training.engine import grammar
from trackd.training.errors import RefusalError, naming
from trackd.training.folder import check_files, write_files
from trackd.training.gnn_folder import OWN_FILES, Embedding, Part
from trackd.training.options import AddCommand, at_least, between
from trackd.training.terminal import note, say
from trackd.training.train_cli import add_training_options, training_run

DEFAULT_DETECTOR = "trackml"


def volumes(text: str) -> list[int]:
    return [between(0, grammar().max_volume_id)(word) for word in text.split(",")]


def _write(options: argparse.Namespace, detector: Part, graph: Part, network: Part | None) -> None:
    files = gnn_folder.gnn_tracks_files(detector, graph, network)
    write_files(files, options.folder, replace=options.force, own=OWN_FILES)
    settings = graph.settings
    say(f"wrote {options.folder}, a gnn_tracks model with graphs by {settings['method']}")
    if "radius" in settings:
        names = ", ".join(feature["name"] for feature in settings["node_features"])
        say(f"  the nearest {settings['neighbours']} within {settings['radius']:g}, from: {names}")
    if not network:
        note("note: `trackctl graph` can use it; trackd needs `trackd-model assemble` to add --network")


def write_embedding(options: argparse.Namespace, embedding: Embedding) -> None:
    _write(options, gnn_folder.detector_part(options.detector or DEFAULT_DETECTOR), embedding.part(), None)


def _embedding_part(options: argparse.Namespace) -> tuple[Part, str]:
    """The embedding of --embedding, and the detector to use unless --detector names one."""
    path = options.embedding
    if not path.is_dir():
        with naming(path):
            return lower_embedding(read_checkpoint(path), options.radius, options.neighbours).part(), DEFAULT_DETECTOR
    part, detector = gnn_folder.read_embedding_part(path)
    part.settings.update({key: getattr(options, key) for key in ("radius", "neighbours") if getattr(options, key)})
    return part, detector


def _network_part(path: Path) -> Part:
    if path.is_dir():
        return gnn_folder.read_network_part(path)
    with naming(path):
        return gnn_folder.network_part(lower(read_checkpoint(path)))


def _assemble(options: argparse.Namespace) -> None:
    if options.embedding and options.tolerance is not None:
        raise RefusalError("--tolerance is for a module map")
    if options.embedding:
        graph, detector = _embedding_part(options)
    elif options.radius or options.neighbours:
        raise RefusalError("--radius and --neighbours are for an embedding")
    else:
        graph, detector = gnn_folder.module_map_part(options.module_map, options.tolerance or 0), DEFAULT_DETECTOR
    network = _network_part(options.network) if options.network else None
    _write(options, gnn_folder.detector_part(options.detector or detector), graph, network)


def _train_embedding(options: argparse.Namespace) -> None:
    from trackd.training.train import embedding, loop

    device = loop.choose_device(options.device, options.threads)
    detector = gnn_folder.detector_part(options.detector or DEFAULT_DETECTOR)
    shape = embedding.Shape(options.hidden, options.layers, options.dimensions)
    with training_run(options, {"widths": shape, "volumes": options.volumes}, OWN_FILES) as (files, held_out, schedule):
        untrained = embedding.untrained(files.features, shape, options.neighbours, options.volumes, schedule.seed)
        check_files(gnn_folder.gnn_tracks_files(detector, untrained.part(), None))
        trained = embedding.train(untrained, files, held_out, options.keep, device, schedule)
        _write(options, detector, trained.part(), None)


def _add_detector_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--detector", help=f"a detector file, or an installed one (default: {DEFAULT_DETECTOR})")


def add_embedding_options(parser: argparse.ArgumentParser) -> None:
    _add_detector_option(parser)
    radius, neighbours = between(grammar().least_radius, grammar().most_radius), between(1, grammar().max_neighbours)
    parser.add_argument("--radius", type=radius, help="of an embedding's search (default: its own)")
    parser.add_argument("--neighbours", type=neighbours, help="the most for a hit (default: its own)")


def add_commands(add_command: AddCommand) -> None:
    parser = add_command(
        "train-embedding", "train an embedding that builds graphs, on hits with truth", _train_embedding
    )
    add_training_options(parser, steps=16000, learning_rate=0.002)
    _add_detector_option(parser)
    add = parser.add_argument
    add("--hidden", type=at_least(2), default=96, help="width of a hidden layer (default: %(default)s)")
    add("--layers", type=at_least(1), default=4, help="hidden layers (default: %(default)s)")
    add("--dimensions", type=at_least(2), default=8, help="of the embedding (default: %(default)s)")
    add("--keep", type=between(0.01, 1.0), default=0.98, help="share of segments in the radius (default: %(default)s)")
    neighbours = between(1, grammar().max_neighbours)
    add("--neighbours", type=neighbours, default=500, help="the most for a hit (default: %(default)s)")
    add("--volumes", type=volumes, metavar="ID,...", help="use only the hits in these volumes (default: all)")

    parser = add_command("assemble", "put an embedding or a module map with an edge network", _assemble)
    add = parser.add_argument
    add("folder", metavar="DIR/NAME", type=Path, help="`trackd --models DIR` serves it as NAME")
    choose = parser.add_mutually_exclusive_group(required=True).add_argument
    choose("--embedding", type=Path, help="an acorn checkpoint, or a folder from `import` or `train-embedding`")
    choose("--module-map", metavar="MAP", type=Path, help="in acorn's text format, plain or gzipped")
    add("--network", type=Path, help="an acorn checkpoint, or an edge_scores folder (default: an untrained one)")
    add("--tolerance", type=between(0.0, 10.0), help="share of its size by which each bound of a map is widened")
    add_embedding_options(parser)
    add("--force", action="store_true", help="replace the model that is already in DIR/NAME")
