"""A checkpoint's tensors, each of which must be accounted for."""

from __future__ import annotations

import re

import numpy as np

from trackd.training.checkpoint import Array, Checkpoint
from trackd.training.errors import RefusalError

# BatchNorm's counter, and what torchmetrics keeps.
_BOOKKEEPING = re.compile(
    r".*\.(num_batches_tracked|tp|fp|tn|fn|confmat|preds|target|thresholds|correct|total|(mean|sum|max|min)_value)"
    r"|[^.]*metric.*"
)


def _plain_key(key: str) -> str:
    """torch.compile adds `_orig_mod.`, and IGNN3 keeps its network in `net`."""
    return key.replace("_orig_mod.", "").removeprefix("net.")


class State:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tensors = {_plain_key(key): tensor for key, tensor in checkpoint.tensors.items()}
        if len(self._tensors) != len(checkpoint.tensors):
            raise RefusalError("some tensors appear twice, with and without 'net.' or '_orig_mod.' in their names")
        self._others = {_plain_key(key) for key in checkpoint.other_keys}
        self._apply_pruning_masks()

    def _apply_pruning_masks(self) -> None:
        """torch.nn.utils.prune stores a tensor as an original and a mask."""
        for key in [key.removesuffix("_orig") for key in self._tensors if key.endswith("_orig")]:
            original = self.take(f"{key}_orig")
            self._tensors[key] = original * self.take(f"{key}_mask", original.shape)

    def has(self, key: str) -> bool:
        return key in self._tensors or key in self._others

    def matrix_positions(self, mlp: str) -> list[int]:
        pattern = re.compile(re.escape(mlp) + r"\.([0-9]{1,9})\.weight")
        matches = (pattern.fullmatch(key) for key, tensor in self._tensors.items() if tensor.ndim == 2)
        return sorted(int(match[1]) for match in matches if match)

    def take(self, key: str, shape: tuple[int, ...] | None = None) -> Array:
        if key not in self._tensors:
            raise RefusalError(f"tensor {key!r} is {'not floating-point' if key in self._others else 'missing'}")
        tensor = self._tensors.pop(key)
        if shape is not None and tensor.shape != shape:
            raise RefusalError(f"tensor {key!r} has shape {list(tensor.shape)}, not {list(shape)}")
        if not np.isfinite(tensor).all():
            raise RefusalError(f"tensor {key!r} holds a NaN or an infinity")
        return tensor

    def check_all_taken(self) -> None:
        keys = {*self._tensors, *self._others}
        mean_weights = {key.removesuffix("mean_value") + "weight" for key in keys if key.endswith(".mean_value")}
        left = sorted(key for key in keys - mean_weights if not _BOOKKEEPING.fullmatch(key))
        if left:
            more = f" and {len(left) - 3} more" if len(left) > 3 else ""
            raise RefusalError(
                f"by the hyper-parameters, the network has no place for {', '.join(map(repr, left[:3]))}{more}"
            )
