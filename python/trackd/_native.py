"""Loads the C libraries through ctypes, which releases the GIL in each call, and passes tensors to and from them."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import struct
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error, FailedPrecondition, InvalidArgument, error_of

Array = NDArray[Any]
Signatures = Mapping[str, tuple[Any, ...]]  # by function: the type of its result, then those of its arguments

# By the numbers of trackd_dtype.
_NAMES = "?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"
DTYPES: dict[int, np.dtype[Any]] = {code: np.dtype(name) for code, name in enumerate(_NAMES, 1)}
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}
MAX_RANK = 4
_TENSOR = struct.Struct(f"Pii{MAX_RANK}qP")  # trackd_tensor; packing is several times quicker than ctypes.Structure
_NO_SIZES = (0,) * MAX_RANK


class Fault(ctypes.Structure):
    """trackd_fault. It starts with a trackd_error, so it also serves the functions that fill in only that."""

    _fields_ = (("status", c_int), ("message", c_char * 512), ("tensor", c_char * 64), ("row", c_int64))

    def error(self) -> Error:
        tensor = self.tensor.decode(errors="replace") or None
        row = self.row if tensor and self.row >= 0 else None
        return error_of(self.status, self.message.decode(errors="replace"), tensor, row)


def checked(function: Callable[..., int], *arguments: Any) -> None:
    """Calls a function that returns a trackd_status and takes a fault last, and raises any failure."""
    fault = Fault()
    if function(*arguments, byref(fault)):
        raise fault.error()


def created(function: Callable[..., int], *arguments: Any) -> int:
    """The same, for one that takes the place for a new object before the fault. Returns the object's address."""
    address = c_void_p()
    checked(function, *arguments, byref(address))
    return address.value or 0


def c_text(text: str | os.PathLike[str]) -> bytes:
    """A name or a path for C, which would stop at a NUL and so take it for another."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InvalidArgument("a name or path has a NUL in it")
    return encoded


def name_or_path(given: str | os.PathLike[str]) -> str:
    """C takes a bare word for the name of a default file, which a Path never is."""
    return given if isinstance(given, str) else os.path.abspath(given)


def text_of(text: bytes | None) -> str | None:
    return None if text is None else text.decode(errors="replace")


def prefix() -> Path:
    """The folder of the libraries and the default models: the wheel's own, or in a checkout that of a build."""
    package = Path(__file__).resolve().parent
    if (package / "_prefix").is_dir():
        return package / "_prefix"
    # Python cannot load a sanitized library, so the tests of such a build name a plain one for the package.
    build = os.environ.get("TRACKD_PYTHON_BUILD") or os.environ.get("TRACKD_BUILD")
    return Path(build or package.parents[1] / "build").resolve() / "python" / "prefix"


def open_library(name: str, signatures: Signatures) -> ctypes.CDLL:
    path = next(prefix().glob(f"lib*/**/{name}"), None)
    if path is None:
        raise FailedPrecondition(f"{name} is not in {prefix()}; build trackd, and set TRACKD_BUILD to its build folder")
    library = ctypes.CDLL(str(path))
    for function, (result, *arguments) in signatures.items():
        getattr(library, function).restype = result
        getattr(library, function).argtypes = arguments
    return library


@functools.cache
def engine_library() -> ctypes.CDLL:
    """trackd-engine.h, and python/native/call.h."""
    pointer = c_void_p
    return open_library(
        "libtrackd-python.so",
        {
            "trackd_engine_new": (c_int, c_char_p, c_int, pointer, pointer),
            "trackd_engine_free": (None, pointer),
            "trackd_engine_device": (c_char_p, pointer),
            "trackd_model_load": (c_int, pointer, c_char_p, pointer, pointer),
            "trackd_model_free": (None, pointer),
            "trackd_model_text": (c_char_p, pointer, c_char_p),
            "trackd_model_inputs": (pointer, pointer, pointer),
            "trackd_model_outputs": (pointer, pointer, pointer),
            "trackd_model_run_batch": (c_size_t, pointer, pointer, c_size_t),
            "trackd_answer_free": (None, pointer),
            "trackd_answer_outputs": (pointer, pointer, pointer),
            "trackd_answer_notice": (c_char_p, pointer),
            "trackd_python_call": (c_int, c_char_p, c_char_p, pointer, c_size_t, pointer, pointer),
            "trackd_python_free": (None, pointer),
        },
    )


class Handle:
    """A C object that is freed when this is collected, but not at exit, when another thread may be using it."""

    def __init__(self, address: int, free: Callable[[int], None], needs: Handle | None = None) -> None:
        self.address = address
        # The finalizer holds what this object needs, so that is freed second even if both are in one cycle.
        self.finalizer = weakref.finalize(self, lambda _: free(address), needs)
        self.finalizer.atexit = False


class Memory:
    """C memory that NumPy arrays view. It is freed after the last of them."""

    __slots__ = ("address", "free")

    def __init__(self, address: int, free: Callable[[int], None]) -> None:
        self.address = address
        self.free = free

    def __del__(self) -> None:
        self.free(self.address)


class _View:
    __slots__ = ("__array_interface__", "owner")

    def __init__(self, owner: Memory, address: int, code: int, shape: tuple[int, ...]) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, False), "typestr": _TYPES[code], "shape": shape}


_TYPES = {code: dtype.str for code, dtype in DTYPES.items()}


def view(owner: Memory, address: int, code: int, shape: tuple[int, ...]) -> Array:
    return np.asarray(_View(owner, address, code, shape)) if address else np.empty(shape, DTYPES[code])


_names: dict[str, ctypes.Array[c_char]] = {}  # never dropped, since tensors point into them


def _name_address(name: str) -> int:
    return ctypes.addressof(_names.get(name) or _names.setdefault(name, ctypes.create_string_buffer(c_text(name))))


def pack_tensors(arrays: Mapping[str, Array]) -> bytes:
    """An array of trackd_tensor, which points into `arrays`. They must be as _columns.convert leaves them."""
    pack = _TENSOR.pack
    return b"".join(
        [
            pack(_name_address(name), DTYPE_CODES[a.dtype], a.ndim, *a.shape, *_NO_SIZES[a.ndim :], a.ctypes.data)
            for name, a in arrays.items()
        ]
    )


def unpack_tensors(function: Callable[..., int], address: int) -> list[tuple[str, int, int, tuple[int, ...]]]:
    """The name, data, type code and shape of each tensor that a function such as trackd_answer_outputs lists."""
    count = c_size_t()
    tensors = ctypes.string_at(function(address, byref(count)), count.value * _TENSOR.size)
    return [
        ((c_char_p(fields[0]).value or b"").decode(errors="replace"), fields[-1], fields[1], fields[3 : 3 + fields[2]])
        for fields in _TENSOR.iter_unpack(tensors)
    ]


def view_tensors(function: Callable[..., int], owner: Memory) -> dict[str, Array]:
    tensors = unpack_tensors(function, owner.address)
    return {name: view(owner, data, code, shape) for name, data, code, shape in tensors}


def call(name: str, arguments: Mapping[str, Any] | None = None, arrays: Mapping[str, Array] | None = None) -> Any:
    """Runs a function of python/native/call.h. Paths may be among its arguments, and arrays in its result."""
    library = engine_library()

    def with_arrays(item: dict[str, Any]) -> Any:
        described: Sequence[Any] | None = item.get("$array")
        if described is None:
            return item
        address, code, shape = described
        return view(Memory(address, library.trackd_python_free), address, code, tuple(shape))

    inputs = {key: np.require(array, requirements=("C", "A")) for key, array in (arrays or {}).items()}
    text = json.dumps(dict(arguments or {}), default=plain_json).encode()
    address = created(library.trackd_python_call, name.encode(), text, pack_tensors(inputs), len(inputs))
    result = Memory(address, library.trackd_python_free)
    return json.loads(ctypes.string_at(result.address), object_hook=with_arrays)


def plain_json(argument: Any) -> Any:
    """Lets json.dumps take NumPy's numbers, and paths."""
    return argument.tolist() if isinstance(argument, (np.generic, np.ndarray)) else os.path.abspath(argument)
