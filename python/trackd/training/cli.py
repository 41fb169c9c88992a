"""The trackd-model command."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import trackd
from trackd.training import firmware_cli, graph_cli, precision_cli, prune_cli, tracks_cli, train_cli
from trackd.training.acorn import attention
from trackd.training.acorn.classes import lower
from trackd.training.acorn.embedding import is_embedding, lower_embedding
from trackd.training.checkpoint import Checkpoint, read_checkpoint
from trackd.training.engine import grammar
from trackd.training.errors import RefusalError, naming
from trackd.training.folder import write_folder
from trackd.training.network import Network
from trackd.training.terminal import Parser, note, say

EXTRAS = {"torch": "train", "acts": "replay", "da4ml": "firmware"}  # the extra of the package that installs each module


def _describe(network: Network) -> list[str]:
    lines = [
        f"  {len(network.stages)} stages, {network.count_parameters():,} parameters, {network.precision}",
        "inputs:",
        f"  node_features  FP32 [N, {len(network.node_features)}], unscaled: {', '.join(network.node_features)}",
        "  edge_index     INT64 or INT32 [2, E]: sources, then targets",
    ]
    if network.strip_endcap_overwrite:
        lines.append("  region         INT32 [N]")
    return [*lines, "output:", "  scores         FP32 [E]"]


def _import_embedding(options: argparse.Namespace, checkpoint: Checkpoint) -> None:
    if options.strip_endcap_overwrite:
        raise RefusalError("--strip-endcap-overwrite is for an edge classifier")
    with naming(options.checkpoint):
        embedding = lower_embedding(checkpoint, options.radius, options.neighbours)
    precision_cli.apply(options, embedding.network)
    graph_cli.write_embedding(options, embedding)


def _import(options: argparse.Namespace) -> None:
    with naming(options.checkpoint):
        checkpoint = read_checkpoint(options.checkpoint)
    (_import_embedding if is_embedding(checkpoint) else _import_classifier)(options, checkpoint)


def _import_classifier(options: argparse.Namespace, checkpoint: Checkpoint) -> None:
    if options.detector or options.radius or options.neighbours:
        raise RefusalError("--detector, --radius and --neighbours are for a metric-learning checkpoint")
    with naming(options.checkpoint):
        is_attention = attention.is_attention(checkpoint)
        network = attention.lower_attention(checkpoint) if is_attention else lower(checkpoint)
    precision_cli.apply(options, network)
    network.strip_endcap_overwrite = options.strip_endcap_overwrite
    write_folder(network, options.folder, replace=options.force)

    acorn_class = attention.CLASS if is_attention else checkpoint.hyper_parameters["model"]
    say(f"imported {acorn_class} as {options.folder}", *_describe(network))
    has_cluster_features = len(network.node_features) == grammar().strip_endcap_features
    if acorn_class == "InteractionGNN2" and has_cluster_features and not network.strip_endcap_overwrite:
        note("note: if acorn of 2024 or earlier trained this, it needs --strip-endcap-overwrite")


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="trackd-model", description="Makes model folders for trackd.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {trackd.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, summary: str, run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        return command

    summary = "turn an acorn or Exa.TrkX checkpoint into a model folder, without running code from the file"
    importer = add_command("import", summary, _import)
    importer.add_argument("checkpoint", metavar="CHECKPOINT", type=Path, help="a Lightning .ckpt file")
    importer.add_argument("folder", metavar="DIR/NAME", type=Path, help="`trackd --models DIR` serves it as NAME")
    precision_cli.add_options(importer, "fp32")
    importer.add_argument(
        "--strip-endcap-overwrite",
        action="store_true",
        help="for hits in regions 2 and 6, replace features 4-7 and 8-11 by 0-3, as InteractionGNN2 did in 2024",
    )
    graph_cli.add_embedding_options(importer)
    importer.add_argument("--force", action="store_true", help="replace the model that is already in DIR/NAME")
    tracks_cli.add_commands(add_command)
    train_cli.add_commands(add_command)
    prune_cli.add_commands(add_command)
    graph_cli.add_commands(add_command)
    precision_cli.add_commands(add_command)
    firmware_cli.add_commands(add_command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = _parser().parse_args(arguments)
        options.run(options)
    except (RefusalError, OSError, trackd.Error) as error:
        note(f"trackd-model: {error}")
        return 1
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = EXTRAS[error.name]
        note(f"trackd-model: this needs {error.name}: install trackd with its extra, as in pip install '.[{extra}]'")
        return 1
    except KeyboardInterrupt:
        note("trackd-model: interrupted")
        return 130
    return 0
