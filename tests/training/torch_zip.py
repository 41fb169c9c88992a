"""Writes the zip of torch.save, without torch."""

import pickle
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

STORAGES = {
    "f8": "DoubleStorage",
    "f4": "FloatStorage",
    "f2": "HalfStorage",
    "u2": "BFloat16Storage",  # NumPy has no bfloat16, so its bits stand for it
    "i8": "LongStorage",
}


@dataclass
class Global:
    module: str
    name: str


@dataclass
class Call:
    """An object made by calling `function`, then given `items` and `state`."""

    function: Global
    arguments: tuple = ()
    items: Any = None
    state: Any = None
    opcode: bytes = pickle.REDUCE


@dataclass
class View:
    """A tensor, in elements of a flat storage."""

    storage: np.ndarray
    offset: int
    shape: tuple
    strides: tuple


@dataclass
class _Storage:
    values: np.ndarray


def ordered_dict(items, state=None):
    return Call(Global("collections", "OrderedDict"), items=items, state=state)


def attribute_dict(items):
    return Call(Global("lightning.fabric.utilities.data", "AttributeDict"), items=items, opcode=pickle.NEWOBJ)


class _Pickler:
    def __init__(self):
        self.storages = []

    def items(self, items):
        return pickle.MARK + b"".join(self.dump(k) + self.dump(v) for k, v in items.items()) + pickle.SETITEMS

    def storage(self, values):
        if not any(values is known for known in self.storages):
            self.storages.append(values)
        key = next(i for i, known in enumerate(self.storages) if values is known)
        storage_type = Global("torch", STORAGES[values.dtype.str[1:]])
        return self.dump(("storage", storage_type, str(key), "cpu", values.size)) + pickle.BINPERSID

    def call(self, call):
        made = self.dump(call.function) + self.dump(call.arguments) + call.opcode
        made += b"" if call.items is None else self.items(call.items)
        return made if call.state is None else made + self.dump(call.state) + pickle.BUILD

    def dump(self, value):
        if isinstance(value, np.ndarray):
            dense = value.copy(order="C")
            value = View(dense.ravel(), 0, dense.shape, tuple(s // dense.itemsize for s in dense.strides))
        if isinstance(value, View):
            arguments = (_Storage(value.storage), value.offset, value.shape, value.strides, False, ordered_dict(None))
            value = Call(Global("torch._utils", "_rebuild_tensor_v2"), arguments)
        if isinstance(value, _Storage):
            return self.storage(value.values)
        if isinstance(value, Call):
            return self.call(value)
        if isinstance(value, Global):
            return pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode()
        if isinstance(value, dict):
            return pickle.EMPTY_DICT + self.items(value)
        if isinstance(value, tuple):
            return pickle.MARK + b"".join(map(self.dump, value)) + pickle.TUPLE
        if isinstance(value, list):
            return pickle.EMPTY_LIST + pickle.MARK + b"".join(map(self.dump, value)) + pickle.APPENDS
        return pickle.dumps(value, protocol=2)[2:-1]


def save(path, contents, byte_order="little", members=None):
    """`members` replaces members of the zip by name, or leaves out those that it maps to None."""
    pickler = _Pickler()
    files = {"data.pkl": pickle.PROTO + b"\x02" + pickler.dump(contents) + pickle.STOP}
    files.update(byteorder=byte_order.encode(), version=b"3\n")
    for key, storage in enumerate(pickler.storages):
        files[f"data/{key}"] = storage.astype(storage.dtype.newbyteorder(byte_order)).tobytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {**files, **(members or {})}.items():
            if data is not None:
                archive.writestr(f"archive/{name}", data)
    return path


def save_checkpoint(path, hyper_parameters, state, **options):
    contents = {"epoch": 3, "state_dict": ordered_dict(state, {"_metadata": {}}), "hyper_parameters": hyper_parameters}
    return save(path, contents, **options)
