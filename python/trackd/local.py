"""Models that run in this process, through trackd-engine.h."""

from __future__ import annotations

import contextlib
import ctypes
import json
import operator
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._native import (
    Array,
    Fault,
    Handle,
    Memory,
    c_text,
    call,
    created,
    engine_library,
    pack_tensors,
    plain_json,
    text_of,
    view_tensors,
)
from .errors import Error, FailedPrecondition
from .model import Model, specs_of
from .results import Result

# Models with the same device and number of threads share an engine, and so its threads and scratch memory.
_engines: weakref.WeakValueDictionary[tuple[str, int], Handle] = weakref.WeakValueDictionary()
_handles: weakref.WeakSet[Handle] = weakref.WeakSet()


def _abandon_handles() -> None:
    """A child of fork lacks its parent's threads, so it must neither use nor free what the parent opened."""
    for handle in list(_handles):
        handle.finalizer.detach()
    _handles.clear()
    _engines.clear()


os.register_at_fork(after_in_child=_abandon_handles)


def _engine(device: str, threads: int) -> Handle:
    engine = _engines.get((device, threads))
    if engine is None:
        library = engine_library()
        count = max(-1, min(threads, 1 << 30))  # ctypes would wrap a larger one into the range that is allowed
        engine = Handle(created(library.trackd_engine_new, c_text(device), count), library.trackd_engine_free)
        _handles.add(engine)
        _engines[device, threads] = engine
    return engine


@contextlib.contextmanager
def _name_or_folder(source: str | dict[str, Any]) -> Iterator[str]:
    """The engine loads only folders, so settings go into one for as long as that takes."""
    if isinstance(source, str):
        yield source
        return
    with tempfile.TemporaryDirectory() as parent:
        folder, settings = Path(parent) / "model", dict(source)
        folder.mkdir()
        if isinstance(settings.get("detector"), dict):
            (folder / "detector.json").write_text(json.dumps(settings["detector"]))
            settings["detector"] = "detector.json"
        (folder / "model.json").write_text(json.dumps(settings))
        yield str(folder)


class _BatchEvent(ctypes.Structure):
    _fields_ = (
        ("inputs", ctypes.c_char_p),
        ("input_count", ctypes.c_size_t),
        ("answer", ctypes.c_void_p),
        ("fault", Fault),
    )


class LocalModel(Model):
    """What `load` gives."""

    device: str  # such as "cpu" or "cuda:0"
    model_hash: str

    def __init__(self, model: str | os.PathLike[str] | Mapping[str, Any], device: str, threads: int) -> None:
        self._source: str | dict[str, Any]
        if isinstance(model, Mapping):
            self._source = json.loads(json.dumps({"format": 1, **model}, default=plain_json))
        else:
            is_name = isinstance(model, str) and "/" not in model and model not in (".", "..")
            self._source = os.fspath(model) if is_name else os.path.abspath(model)
        self._engine_key = device, operator.index(threads)
        self._handle: Handle | None = None
        library = engine_library()
        address = self._open().address
        self.name, self.kind = self._text(address, b"name") or "", self._text(address, b"kind") or ""
        self.takes, self.detector = self._text(address, b"takes"), self._text(address, b"detector")
        self.inputs = specs_of(library.trackd_model_inputs, address)
        self.outputs = specs_of(library.trackd_model_outputs, address)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_handle": None}

    @staticmethod
    def _text(address: int, name: bytes) -> str | None:
        return text_of(engine_library().trackd_model_text(address, name))

    def _open(self) -> Handle:
        """The loaded model. It is loaded again after a fork or a pickling."""
        handle = self._handle
        if handle is not None and handle.finalizer.alive:
            return handle
        library, engine = engine_library(), _engine(*self._engine_key)
        with _name_or_folder(self._source) as source:
            address = created(library.trackd_model_load, engine.address, c_text(source))
        handle = Handle(address, library.trackd_model_free, needs=engine)
        _handles.add(handle)
        model_hash = self._text(address, b"model_hash") or ""
        if getattr(self, "model_hash", model_hash) != model_hash:
            raise FailedPrecondition(f"the files of {self.name} have changed since it was first loaded")
        self.model_hash, self.device = model_hash, library.trackd_engine_device(engine.address).decode()
        self._handle = handle
        return handle

    def _run(self, events: Sequence[dict[str, Array]]) -> list[Result | Error]:
        handle = self._open()
        batch = (_BatchEvent * len(events))(*[_BatchEvent(pack_tensors(arrays), len(arrays)) for arrays in events])
        engine_library().trackd_model_run_batch(handle.address, batch, len(events))
        return [self._result(event.answer) if event.answer else event.fault.error() for event in batch]

    def _result(self, answer: int) -> Result:
        library = engine_library()
        owner = Memory(answer, library.trackd_answer_free)
        result = Result(view_tensors(library.trackd_answer_outputs, owner))
        result.device, result.model_hash = self.device, self.model_hash
        result.notice = text_of(library.trackd_answer_notice(owner.address))
        return result


def load(
    model: str | os.PathLike[str] | Mapping[str, Any], device: str = "auto", threads: int | None = None
) -> LocalModel:
    """Loads a default model by its name; a folder, as a Path or a string with a slash; or a model.json's settings.

    `device` is "cpu", "cuda:N", or "auto" for the first GPU if there is one. `threads` is how many the CPU
    computes with; the default is one for each CPU that the process may use.
    """
    return LocalModel(model, device, threads or 0)


def data_folder() -> Path:
    """The folder that has the default `models`, `detectors` and `calorimeters`."""
    return Path(call("data_folder")["path"])
