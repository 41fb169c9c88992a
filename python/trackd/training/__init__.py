"""Makes model folders for trackd."""

__version__ = "0.1.0"
