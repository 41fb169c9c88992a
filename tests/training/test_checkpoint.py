"""Reading torch.save's zip."""

import pickle
import random
import sys
import zipfile

import numpy as np
import pytest

from torch_zip import Call, Global, View, attribute_dict, save, save_checkpoint
from trackd.training import checkpoint
from trackd.training.checkpoint import read_checkpoint
from trackd.training.errors import RefusalError

SETTINGS = {"model": "IGNN3"}
STORAGE = np.arange(24, dtype=np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ckpt"


def read_tensor(path, tensor, **options):
    return read_checkpoint(save_checkpoint(path, SETTINGS, {"w": tensor}, **options)).tensors["w"]


@pytest.mark.parametrize("byte_order", ["little", "big"])
@pytest.mark.parametrize(
    "tensor",
    [
        *(np.array([1.5, -2, 0.15625], dtype) for dtype in (np.float16, np.float32, np.float64)),
        np.array([0x3FC0, 0xC000, 0x3E20], np.uint16),
    ],
    ids=["half", "float", "double", "bfloat16"],
)
def test_storage_types(path, tensor, byte_order):
    assert read_tensor(path, tensor, byte_order=byte_order).tolist() == [1.5, -2, 0.15625]


@pytest.mark.parametrize(
    ("offset", "shape", "strides", "expected"),
    [
        (0, (2, 3), (1, 2), [[0, 2, 4], [1, 3, 5]]),
        (13, (2, 2), (8, 2), [[13, 15], [21, 23]]),
        (5, (2, 2), (0, 1), [[5, 6], [5, 6]]),
        (7, (), (), 7),
        (0, (0, 3), (3, 1), []),
    ],
)
def test_views(path, offset, shape, strides, expected):
    assert read_tensor(path, View(STORAGE, offset, shape, strides)).tolist() == expected


def test_parameter(path):
    parameter = Call(Global("torch._utils", "_rebuild_parameter"), (STORAGE, True, {}))
    assert read_tensor(path, parameter).tolist() == STORAGE.tolist()


def test_attribute_dict(path):
    save_checkpoint(path, attribute_dict({"model": "IGNN3", "scales": [1, 2.5]}), {"w": STORAGE})
    assert read_checkpoint(path).hyper_parameters == {"model": "IGNN3", "scales": [1, 2.5]}


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        (View(STORAGE, 14, (2, 2), (8, 2)), "outside its storage"),
        (View(STORAGE, 24, (), ()), "outside its storage"),
        (View(STORAGE, 0, (2,), (-1,)), "not all counts"),
        (View(STORAGE, -1, (1,), (1,)), "not all counts"),
        (View(STORAGE, 0, (2, 2), (1,)), "not all counts"),
        (View(STORAGE, 0, (1 << 20, 1 << 20), (0, 0)), "far larger"),
        (Call(Global("torch._utils", "_rebuild_tensor_v2"), (1, 2)), ""),
    ],
)
def test_damaged_tensor(path, view, cause):
    with pytest.raises(RefusalError, match=f"tensor 'w' is damaged.*{cause}"):
        read_tensor(path, view)


def test_pickle_does_not_run(path, tmp_path, monkeypatch):
    marker = tmp_path / "marker"
    (tmp_path / "planted.py").write_text(f"open({str(marker)!r}, 'w').close()\ndef thing(): pass")
    monkeypatch.syspath_prepend(tmp_path)
    importer = Call(Global("builtins", "__import__"), ("os",))
    payloads = [
        Call(Global("os", "mkdir"), (str(marker),)),
        Call(Global("builtins", "exec"), (f"open({str(marker)!r}, 'w').close()",)),
        Call(Call(Global("builtins", "getattr"), (importer, "mkdir")), (str(marker),)),
        Global("planted", "thing"),
    ]
    for payload in payloads:
        save(path, {"callbacks": payload, "state_dict": {"w": STORAGE}, "hyper_parameters": SETTINGS})
        assert list(read_checkpoint(path).tensors) == ["w"]
        assert not marker.exists()

        # The same payload is live under the ordinary unpickler.
        with zipfile.ZipFile(save(path, payload)) as archive:
            pickle.loads(archive.read("archive/data.pkl"))
        marker.rmdir() if marker.is_dir() else marker.unlink()
    del sys.modules["planted"]


@pytest.mark.parametrize("protocol", [2, 4])
def test_foreign_objects_are_passed_over(path, protocol):
    foreign = [np.float64(1), np.zeros(3), path, {1, 2}, random.Random(1), ValueError("x"), range(3), b"\xff"]
    contents = {"loops": foreign, "state_dict": {"a": foreign}, "hyper_parameters": {**SETTINGS, "dir": path}}
    save(path, None, members={"data.pkl": pickle.dumps(contents, protocol)})
    result = read_checkpoint(path)
    assert (result.hyper_parameters["model"], result.other_keys) == ("IGNN3", ["a"])


@pytest.mark.parametrize("contents", [b"", b"x,y,z\n", pickle.dumps({"state_dict": {}})], ids=["empty", "csv", "old"])
def test_not_a_zip(path, contents):
    path.write_bytes(contents)
    with pytest.raises(RefusalError, match="not a whole zip"):
        read_checkpoint(path)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"data.pkl": None}, "no data.pkl"),
        ({"data.pkl": b"\x80\x02}("}, "data.pkl is damaged"),
        ({"data/0": None}, "no member 'data/0'"),
        ({"data/0": bytes(8)}, "outside its storage"),
    ],
)
def test_damaged_member(path, members, cause):
    with pytest.raises(RefusalError, match=cause):
        read_tensor(path, STORAGE, members=members)


def test_oversized_member(path, monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_MEMBER_BYTES", 1000)
    with pytest.raises(RefusalError, match="'data/0' has 1004 bytes"):
        read_tensor(path, np.zeros(251, np.float32))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"w": STORAGE}, "no 'state_dict'"),
        ([1, 2], "no 'state_dict'"),
        ({"state_dict": {"w": STORAGE}}, "no 'hyper_parameters'"),
        ({"state_dict": {1: STORAGE}, "hyper_parameters": SETTINGS}, "not text"),
    ],
)
def test_not_a_lightning_checkpoint(path, contents, cause):
    with pytest.raises(RefusalError, match=cause):
        read_checkpoint(save(path, contents))


def test_every_truncation_is_refused(path):
    whole = save_checkpoint(path, SETTINGS, {"w": STORAGE}).read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(RefusalError):
            read_checkpoint(path)


def test_a_changed_byte_never_changes_a_tensor(path):
    whole = save_checkpoint(path, SETTINGS, {"w": STORAGE}).read_bytes()
    rng = random.Random(0)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :])
        try:
            tensor = read_checkpoint(path).tensors["w"]
        except RefusalError:
            continue
        assert tensor.tolist() == STORAGE.tolist()
