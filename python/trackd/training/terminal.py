"""Prints messages with control characters escaped, since a name from a file or a checkpoint may hold any."""

from __future__ import annotations

import argparse
import os
import sys
import unicodedata
from typing import NoReturn


def escaped(text: str) -> str:
    r"""One line, with \xNN for each byte of a control character or of broken UTF-8, as trackctl writes it."""

    def escape(character: str) -> str:
        if unicodedata.category(character) not in ("Cc", "Cs"):
            return character
        is_stray_byte = "\udc80" <= character <= "\udcff"
        encoded = os.fsencode(character) if is_stray_byte else character.encode(errors="surrogatepass")
        return "".join(f"\\x{byte:02x}" for byte in encoded)

    return "".join(map(escape, text))


def say(*lines: str) -> None:
    """Prints on standard output. It flushes, so that a failed write raises an error here and not at exit."""
    print(*map(escaped, lines), sep="\n", flush=True)


def note(line: str) -> None:
    """Prints progress or a warning on standard error."""
    print(escaped(line), file=sys.stderr)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(escaped(message))
