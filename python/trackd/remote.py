"""Models that run on trackd servers, through trackd.h."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any, TypeVar

from . import _native
from ._native import Array, Handle, Memory, c_text, checked, created, text_of
from .errors import Error, InvalidArgument, Unavailable
from .model import Model, specs_of
from .results import Result

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")

_RETRY_MS, _ATTEMPT_MS = 1, 2  # of trackd_limit
_MOST_INT = 2**31 - 1
_EVENTS_IN_FLIGHT = 32  # of one batch: enough to fill a server's batches, and each needs a thread here


@functools.cache
def _library() -> ctypes.CDLL:
    pointer = c_void_p
    return _native.open_library(
        "libtrackd.so",
        {
            "trackd_client_new": (c_int, c_char_p, pointer, pointer),
            "trackd_client_free": (None, pointer),
            "trackd_client_set_token": (c_int, pointer, c_char_p, pointer),
            "trackd_client_set_ca_file": (c_int, pointer, c_char_p, pointer),
            "trackd_client_set_limit": (c_int, pointer, c_int, c_int, pointer),
            "trackd_run_with_fault": (c_int, pointer, pointer, pointer, pointer),
            "trackd_reply_free": (None, pointer),
            "trackd_reply_outputs": (pointer, pointer, pointer),
            "trackd_reply_number": (c_int64, pointer, c_char_p),
            "trackd_reply_text": (c_char_p, pointer, c_char_p),
            "trackd_model_metadata": (c_int, pointer, c_char_p, c_int, pointer, pointer),
            "trackd_metadata_free": (None, pointer),
            "trackd_metadata_kind": (c_char_p, pointer),
            "trackd_metadata_text": (c_char_p, pointer, c_char_p),
            "trackd_metadata_inputs": (pointer, pointer, pointer),
            "trackd_metadata_outputs": (pointer, pointer, pointer),
            "trackd_model_names": (c_int, pointer, c_int, pointer, pointer),
            "trackd_names_free": (None, pointer),
            "trackd_server_ready": (c_int, pointer, c_int, pointer),
        },
    )


class _Request(ctypes.Structure):
    _fields_ = (
        ("model", c_char_p),
        ("inputs", c_char_p),
        ("input_count", c_size_t),
        ("timeout_ms", c_int),
        ("priority", c_int),
        ("model_hash", c_char_p),
    )


def _milliseconds(name: str, seconds: float | None) -> int:
    """0 stands for None, which is no limit."""
    if seconds is None:
        return 0
    if not 0 < seconds * 1000 <= _MOST_INT:
        raise InvalidArgument(f"{name} must be None, or seconds above 0 and up to {_MOST_INT // 1000}")
    return math.ceil(seconds * 1000)


def _map_in_threads(function: Callable[[_Item], _Outcome], items: Sequence[_Item]) -> list[_Outcome]:
    """Makes blocking calls side by side. The main thread never makes one itself, as Ctrl-C could not end that.

    The threads are daemons, unlike an executor's, so that a server which never answers cannot hold up the exit.
    """
    if len(items) == 1 and threading.current_thread() is not threading.main_thread():
        return [function(items[0])]
    outcomes: list[Any] = [None] * len(items)
    failures: list[BaseException] = []
    waiting = list(enumerate(items))[::-1]

    def work() -> None:
        with contextlib.suppress(IndexError):  # no item is left
            while True:
                place, item = waiting.pop()
                try:
                    outcomes[place] = function(item)
                except BaseException as failure:
                    failures.append(failure)

    threads = [threading.Thread(target=work, daemon=True) for _ in items[:_EVENTS_IN_FLIGHT]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()
    if failures:
        raise failures[0]
    return outcomes


def _system_certificates() -> str:
    """The wheel's libcurl would look where the machine that built it keeps them."""
    import ssl

    import certifi

    return ssl.get_default_verify_paths().cafile or certifi.where()


class Client:
    """What `connect` gives. Threads may share it, and it may be used after a fork, or pickled with its token."""

    def __init__(
        self,
        servers: str,
        token: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float | None,
        limits: dict[int, int],
    ) -> None:
        self.servers = servers
        self._token, self._limits = token, limits
        self._ca_file = None if ca_file is None else os.path.abspath(ca_file)
        self._timeout_ms = _milliseconds("timeout", timeout)
        self._handle: Handle | None = None
        self._open()

    def model(
        self, name: str, *, timeout: float | None = None, priority: int = 0, model_hash: str | None = None
    ) -> RemoteModel:
        """Asks what a model takes and gives. `timeout` replaces the client's for its events.

        Priority 1 is the highest, and 0 the server's default. With `model_hash`, other versions refuse the events.
        """
        if not 0 <= priority <= _MOST_INT:
            raise InvalidArgument("priority must be 0, or a whole number from 1")
        return RemoteModel(self, name, _milliseconds("timeout", timeout) or self._timeout_ms, priority, model_hash)

    def model_names(self) -> list[str]:
        """The models of the first server that answers."""
        library = _library()
        names = Memory(self._ask(created, library.trackd_model_names), library.trackd_names_free)
        pointers = ctypes.cast(names.address, ctypes.POINTER(c_char_p))
        listed = itertools.takewhile(lambda name: name is not None, (pointers[i] for i in itertools.count()))
        return [name.decode(errors="replace") for name in listed]

    def is_ready(self) -> bool:
        """Whether a server is taking events."""
        try:
            self._ask(checked, _library().trackd_server_ready)
        except Unavailable:
            return False
        return True

    def __repr__(self) -> str:
        return f"<trackd client of {self.servers}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_handle": None}

    def _ask(self, how: Callable[..., _Outcome], function: Callable[..., int], *arguments: bytes) -> _Outcome:
        def ask(handle: Handle) -> _Outcome:
            return how(function, handle.address, *arguments, self._timeout_ms)

        return _map_in_threads(ask, [self._open()])[0]

    def _open(self) -> Handle:
        handle = self._handle
        if handle is not None and handle.finalizer.alive:
            return handle
        library = _library()
        handle = Handle(created(library.trackd_client_new, c_text(self.servers)), library.trackd_client_free)
        if self._token is not None:
            checked(library.trackd_client_set_token, handle.address, c_text(self._token))
        if self._ca_file or "https://" in self.servers.lower():
            checked(library.trackd_client_set_ca_file, handle.address, c_text(self._ca_file or _system_certificates()))
        for limit, value in self._limits.items():
            checked(library.trackd_client_set_limit, handle.address, limit, value)
        self._handle = handle
        return handle


class RemoteModel(Model):
    """What `Client.model` gives."""

    def __init__(self, client: Client, name: str, timeout_ms: int, priority: int, model_hash: str | None) -> None:
        library = _library()
        self.client, self.name = client, name
        self._options = timeout_ms, priority, None if model_hash is None else c_text(model_hash)
        address = client._ask(created, library.trackd_model_metadata, c_text(name))
        metadata = Memory(address, library.trackd_metadata_free)
        self.kind = text_of(library.trackd_metadata_kind(metadata.address)) or ""
        self.takes = text_of(library.trackd_metadata_text(metadata.address, b"takes"))
        self.detector = text_of(library.trackd_metadata_text(metadata.address, b"detector"))
        self.inputs = specs_of(library.trackd_metadata_inputs, metadata.address)
        self.outputs = specs_of(library.trackd_metadata_outputs, metadata.address)

    def _run(self, events: Sequence[dict[str, Array]]) -> list[Result | Error]:
        return _map_in_threads(functools.partial(self._send, self.client._open()), events)

    def _send(self, client: Handle, arrays: dict[str, Array]) -> Result | Error:
        library = _library()
        request = _Request(c_text(self.name), _native.pack_tensors(arrays), len(arrays), *self._options)
        try:
            address = created(library.trackd_run_with_fault, client.address, byref(request))
        except Error as error:
            return error
        reply = Memory(address, library.trackd_reply_free)
        result = Result(_native.view_tensors(library.trackd_reply_outputs, reply))
        for name in "device", "model_hash", "notice", "server":
            setattr(result, name, text_of(library.trackd_reply_text(reply.address, name.encode())))
        names = "batch_size", "queue_us", "compute_us", "attempts", "round_trip_us"
        result.timing = {name: library.trackd_reply_number(reply.address, name.encode()) for name in names}
        return result


def connect(
    servers: str | Iterable[str] = "127.0.0.1:8000",
    *,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    retry_for: float | None = None,
    attempt_timeout: float | None = None,
) -> Client:
    """A client of one or more servers, each HOST:PORT or an http or https URL. Nothing is sent yet.

    Times are in seconds. `timeout` covers a whole call, over all servers. An event that no server takes is tried
    again for `retry_for`, which is until its timeout by default. After `attempt_timeout` it goes to another server.
    """
    limits = {_ATTEMPT_MS: _milliseconds("attempt_timeout", attempt_timeout)}
    if retry_for is not None:
        limits[_RETRY_MS] = _milliseconds("retry_for", retry_for or None)
    return Client(servers if isinstance(servers, str) else ",".join(servers), token, ca_file, timeout, limits)
