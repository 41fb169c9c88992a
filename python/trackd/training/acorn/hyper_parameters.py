"""Typed reading of a checkpoint's hyper-parameters."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Collection, Mapping
from typing import Any

from trackd.training.errors import RefusalError

_REQUIRED: Any = object()

_ACTIVATIONS = {
    "Identity": "identity",
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
    "GELU": "gelu",
    "SiLU": "silu",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
}


def _wrong(key: str, value: object, expected: str) -> RefusalError:
    brief = reprlib.Repr()
    brief.maxstring = 80
    return RefusalError(f"hyper-parameter {key!r} is {brief.repr(value)}; it must be {expected}")


class HyperParameters:
    def __init__(self, values: Mapping[Any, Any]) -> None:
        self._values = values

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        value = self._values.get(key, default)
        if value is _REQUIRED:
            raise RefusalError(f"hyper-parameter {key!r} is missing")
        return value

    def flag(self, key: str, default: bool = _REQUIRED) -> bool:
        value = self.get(key, default)
        if value is not None and not isinstance(value, int):
            raise _wrong(key, value, "true or false")
        return bool(value)

    def count(self, key: str, least: int, most: int | None = None, default: int = _REQUIRED) -> int:
        value = self.get(key, default)
        if not isinstance(value, int) or value < least or (most is not None and value > most):
            raise _wrong(key, value, f"a whole number from {least} {'up' if most is None else f'to {most}'}")
        return value

    def number(self, key: str, least: float, most: float) -> float:
        value = self.get(key)
        if not isinstance(value, (int, float)) or not least <= value <= most:
            raise _wrong(key, value, f"a number from {least:g} to {most:g}")
        return float(value)

    def choice(self, key: str, choices: Collection[str], default: str = _REQUIRED) -> str:
        value = self.get(key, default)
        if not isinstance(value, str) or value not in choices:
            raise _wrong(key, value, f"one of {', '.join(choices)}")
        return value

    def activation(self, key: str) -> str:
        """The engine's name for the torch.nn class that the key names."""
        return _ACTIVATIONS[self.choice(key, _ACTIVATIONS)]

    def optional_activation(self, key: str) -> str | None:
        return None if self.get(key, None) is None else self.activation(key)

    def names(self, key: str) -> list[str]:
        """An absent key gives no names, and a lone name stands for a list of one."""
        value = self.get(key, None)
        names = [] if value is None else [value] if isinstance(value, str) else value
        if not isinstance(names, (list, tuple)) or not all(isinstance(n, str) and n and n.isprintable() for n in names):
            raise _wrong(key, value, "a list of names")
        return list(names)

    def scales(self, key: str, count: int) -> list[float]:
        value = self.get(key, [1.0] * count)
        if (
            not isinstance(value, (list, tuple))
            or len(value) != count
            or not all(isinstance(scale, (int, float)) and 0 < scale <= sys.float_info.max for scale in value)
        ):
            raise _wrong(key, value, f"a list of {count} positive numbers")
        return [float(scale) for scale in value]

    def has_dropout(self) -> bool:
        return any(isinstance(key, str) and "dropout" in key and value for key, value in self._values.items())
