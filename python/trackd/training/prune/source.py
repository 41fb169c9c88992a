"""The model to be pruned: a checkpoint, or a folder. The result is a folder of the same kind."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from trackd.training import gnn_folder
from trackd.training.acorn.attention import is_attention, lower_attention
from trackd.training.acorn.classes import lower
from trackd.training.acorn.embedding import is_embedding
from trackd.training.checkpoint import read_checkpoint
from trackd.training.engine import default_models
from trackd.training.errors import RefusalError, naming
from trackd.training.folder import check_files, network_files
from trackd.training.folder_reader import limits_of, read_network, read_settings
from trackd.training.network import Network


@dataclass
class Source:
    network: Network
    paths: list[Path]  # what it was read from
    limits: dict[str, int] = field(default_factory=dict)
    pipeline: gnn_folder.Part | None = None  # all of a gnn_tracks model but its network

    def files(self, network: Network) -> dict[str, bytes]:
        """The files of the same model with another network. They need nothing from the source's folder."""
        files = network_files(network, self.limits)
        return gnn_folder.with_network(self.pipeline, files) if self.pipeline else files


def _installed(name: Path, daemon: str) -> Path:
    """A model that was installed with the program `daemon`, or else one that came with this package."""
    program = shutil.which(daemon)
    beside_daemon = [Path(program).resolve().parents[1] / "share" / "trackd" / "models"] if program else []
    for models in (*beside_daemon, default_models()):
        if len(name.parts) == 1 and (models / name).is_dir():
            return models / name
    raise RefusalError(f"{name} is not a model folder, a checkpoint or an installed model")


def _from_checkpoint(path: Path) -> Source:
    with naming(path):
        checkpoint = read_checkpoint(path)
        if is_embedding(checkpoint):
            raise RefusalError("this is an embedding; only networks that score edges can be pruned")
        return Source((lower_attention if is_attention(checkpoint) else lower)(checkpoint), [path])


def _from_folder(folder: Path) -> Source:
    settings, pipeline, inner = read_settings(folder, "edge_scores", "gnn_tracks"), None, folder
    if settings["kind"] == "gnn_tracks":
        pipeline, inner = gnn_folder.pipeline_part(folder, settings), folder / settings["network"]
        settings = read_settings(inner, "edge_scores")
    network = read_network(inner)
    network.trained_field = 0  # it is about to be tuned on graphs whose field is not known
    return Source(network, [folder, inner, inner / settings["weights"]], limits_of(settings), pipeline)


def read_source(path: Path, daemon: str) -> Source:
    path = path if path.exists() else _installed(path, daemon)
    source = _from_folder(path) if path.is_dir() else _from_checkpoint(path)
    check_files(source.files(source.network))  # now, and not only when the pruning is over
    return source
