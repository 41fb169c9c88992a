"""The error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RefusalError(Exception):
    """The input cannot be used. The message names the cause."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Starts the message of any refusal with the path."""
    try:
        yield
    except RefusalError as error:
        raise RefusalError(f"{path}: {error}") from None
