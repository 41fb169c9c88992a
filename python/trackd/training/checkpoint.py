"""Reads the zip that torch.save writes, without torch and without running anything from it."""

from __future__ import annotations

import io
import math
import pickle
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackd.training.errors import RefusalError

Array = NDArray[np.float64]

MAX_MEMBER_BYTES = 1 << 30
MAX_EXPANDED_ELEMENTS = 1 << 20  # strides of 0 let a small storage claim any size

_STORAGE_TYPES = {
    "torch.DoubleStorage": "f8",
    "torch.FloatStorage": "f4",
    "torch.HalfStorage": "f2",
    "torch.BFloat16Storage": "u2",
}


class Record(dict[Any, Any]):
    """What the pickle gets in place of any object: the name it asked for, the arguments and the items.

    No name is ever looked up, so no code runs. Mappings such as OrderedDict and Lightning's
    AttributeDict come out as dictionaries.
    """

    name = ""
    arguments: tuple[Any, ...] = ()

    def __new__(cls, *arguments: Any, **_keywords: Any) -> Record:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __init__(self, *_arguments: Any, **_keywords: Any) -> None:
        super().__init__()

    def __call__(self, *arguments: Any) -> Record:
        return Record(*arguments)

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __setstate__(self, _state: object) -> None:
        pass

    def extend(self, _items: Iterable[object]) -> None:
        pass

    def append(self, _item: object) -> None:
        pass


# This is the unpickler written in Python. The C one allocates for the largest memo index in a file, up to 2^32.
class _InertUnpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        return type("Record", (Record,), {"name": f"{module}.{name}"})

    def persistent_load(self, pid: Any) -> Any:
        return pid


@dataclass(frozen=True)
class Checkpoint:
    hyper_parameters: dict[Any, Any]
    tensors: dict[str, Array]
    other_keys: list[str]  # state_dict entries that are not floating-point tensors


class _Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        names = archive.namelist()
        pickles = [name for name in names if name.endswith("/data.pkl") and name.count("/") == 1]
        if len(pickles) != 1:
            raise RefusalError("this zip was not written by torch.save: it has no data.pkl")
        self._root = pickles[0].removesuffix("data.pkl")
        big_endian = self._root + "byteorder" in names and self.read("byteorder") == b"big"
        self._byte_order = ">" if big_endian else "<"

    def read(self, name: str) -> bytes:
        try:
            member = self._archive.getinfo(self._root + name)
        except KeyError:
            raise RefusalError(f"the zip has no member {name!r}") from None
        if member.file_size > MAX_MEMBER_BYTES:
            raise RefusalError(f"member {name!r} has {member.file_size} bytes; the limit is {MAX_MEMBER_BYTES}")
        return self._archive.read(member)

    def tensor(self, value: object) -> Array | None:
        """Returns None for anything but a floating-point tensor."""
        if isinstance(value, Record) and value.name.startswith("torch._utils._rebuild_parameter"):
            value = value.arguments[0]
        if not isinstance(value, Record) or value.name != "torch._utils._rebuild_tensor_v2":
            return None
        (_, storage_type, key, _, _), offset, shape, strides = value.arguments[:4]
        if storage_type.name not in _STORAGE_TYPES:
            return None
        storage = np.frombuffer(self.read(f"data/{key}"), self._byte_order + _STORAGE_TYPES[storage_type.name])
        view = _strided_view(storage, offset, shape, strides)
        if storage_type.name == "torch.BFloat16Storage":
            view = (view.astype(np.uint32) << np.uint32(16)).view(np.float32)
        with np.errstate(invalid="ignore"):  # NaNs are refused later, by name
            return np.array(view, np.float64, order="C")


def _strided_view(storage: NDArray[Any], offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    if len(shape) != len(strides) or not all(type(n) is int and n >= 0 for n in (offset, *shape, *strides)):
        raise ValueError("its offset, shape and strides are not all counts")
    if math.prod(shape) > max(storage.size, MAX_EXPANDED_ELEMENTS):
        raise ValueError(f"its shape {list(shape)} is far larger than its storage")
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides))
    if math.prod(shape) and last >= storage.size:
        raise ValueError("it reaches outside its storage")
    return np.lib.stride_tricks.as_strided(storage[offset:], shape, [s * storage.itemsize for s in strides])


def _unpickle(data: bytes) -> object:
    try:
        return _InertUnpickler(io.BytesIO(data)).load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise RefusalError(f"data.pkl is damaged ({type(error).__name__}: {error})") from None


def _section(contents: object, key: str) -> dict[Any, Any]:
    section = contents.get(key) if isinstance(contents, dict) else None
    if not isinstance(section, dict) or not section:
        raise RefusalError(f"this is not a Lightning checkpoint: it has no {key!r}")
    return section


def _read_archive(archive: _Archive) -> Checkpoint:
    contents = _unpickle(archive.read("data.pkl"))
    state = _section(contents, "state_dict")
    checkpoint = Checkpoint(_section(contents, "hyper_parameters"), {}, [])
    for key, value in state.items():
        if not isinstance(key, str):
            raise RefusalError("a key of 'state_dict' is not text")
        try:
            tensor = archive.tensor(value)
        except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise RefusalError(f"tensor {key!r} is damaged: {error}") from None
        if tensor is None:
            checkpoint.other_keys.append(key)
        else:
            checkpoint.tensors[key] = tensor
    return checkpoint


def read_checkpoint(path: Path) -> Checkpoint:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_archive(_Archive(archive))
        # zipfile raises RuntimeError for encryption and unknown compression, and the rest for bad offsets and names.
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
            raise RefusalError(
                f"this is not a whole zip file, as torch.save has written since PyTorch 1.6 ({error})"
            ) from None
