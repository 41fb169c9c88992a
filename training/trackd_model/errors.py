"""The error that users see."""


class RefusalError(Exception):
    """The input cannot be used. The message names the cause."""
