"""What the package raises, and what it warns of."""

from __future__ import annotations

import enum


class Status(enum.IntEnum):
    """gRPC's status codes, as in trackd-types.h."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    UNAUTHENTICATED = 16


class Error(Exception):
    """Any failure. `tensor` names the input at fault and `row` its row from 0; each is None if there is no one."""

    status = Status.UNKNOWN

    def __init__(self, message: str, tensor: str | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.tensor = tensor
        self.row = row


class InvalidArgument(Error, ValueError):
    """An event, a file, a model or an argument is wrong."""

    status = Status.INVALID_ARGUMENT


class NotFound(Error, LookupError):
    """There is no such model, file, detector or device."""

    status = Status.NOT_FOUND


class ResourceExhausted(Error):
    """The event is over a limit, or memory ran out."""

    status = Status.RESOURCE_EXHAUSTED


class FailedPrecondition(Error):
    """Something is not as the call needs it, such as the model's version."""

    status = Status.FAILED_PRECONDITION


class DeadlineExceeded(Error, TimeoutError):
    """No answer came within the timeout."""

    status = Status.DEADLINE_EXCEEDED


class Unavailable(Error, ConnectionError):
    """Every server is unreachable, full or draining. It is worth trying again."""

    status = Status.UNAVAILABLE


class Unauthenticated(Error):
    """The server wants a token, or another one."""

    status = Status.UNAUTHENTICATED


class Notice(UserWarning):
    """The event was answered, but the beam was found away from the detector's, or every hit was passed over."""


_CLASSES = {subclass.status: subclass for subclass in Error.__subclasses__()}


def error_of(code: int, message: str, tensor: str | None, row: int | None) -> Error:
    """The exception for a status code. One that has no class of its own is a plain Error."""
    status = next((status for status in Status if status == code), Status.UNKNOWN)
    error = _CLASSES.get(status, Error)(message, tensor, row)
    error.status = status
    return error
