"""Guards the places that commands write: two runs may not share one, and a name may not suggest another format."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trackd.training.errors import RefusalError

NETWORK_SUFFIXES = frozenset({".ckpt", ".pt", ".pth"})
FILE_SUFFIXES = NETWORK_SUFFIXES | {
    *(".bin", ".engine", ".json", ".onnx", ".pb", ".pbtxt", ".plan", ".safetensors", ".tflite", ".yaml", ".yml"),
    *(".arrow", ".csv", ".feather", ".h5", ".hdf5", ".npy", ".npz", ".parquet", ".pickle", ".pkl", ".root", ".tsv"),
    *(".bz2", ".gz", ".tar", ".tgz", ".xz", ".zip", ".zst"),
}


def check_folder_name(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise RefusalError(f"{folder} is a file, and will not be overwritten; this writes a folder")
    if not folder.exists() and folder.suffix.lower() in FILE_SUFFIXES:
        raise RefusalError(f"{folder}: this writes a folder, and no {folder.suffix} file")


def check_checkpoint_name(path: Path) -> None:
    if path.suffix.lower() in FILE_SUFFIXES - NETWORK_SUFFIXES:
        raise RefusalError(f"{path}: this cannot write {path.suffix}, only a PyTorch .checkpoint")


@contextmanager
def _locked(path: Path, flags: int, shown: Path) -> Iterator[None]:
    descriptor = os.open(path, flags, 0o666)
    try:
        is_ours = True
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(descriptor), path.stat())  # false if its holder just removed it
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        except OSError:  # the file system has no locks, so the run goes on without one
            pass
        if not is_ours:
            raise RefusalError(f"another run is writing {shown}")
        yield
    finally:
        os.close(descriptor)


@contextmanager
def holding_folder(folder: Path) -> Iterator[None]:
    """Makes the folder and locks it against other runs. trackctl takes the same lock on the folders that it writes."""
    check_folder_name(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder, os.O_RDONLY, folder):
        yield


@contextmanager
def holding_name(path: Path) -> Iterator[None]:
    """Locks a file beside the path. The path itself cannot carry the lock, since a rename will replace it."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = target.parent / f".{target.name}.lock"
    with _locked(lock, os.O_RDWR | os.O_CREAT, path):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()
