"""What the tests of trackd-model share: skipping without its extras, and running it as a program."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import trackd.training

# For a process that is to import the same copy of the package as the tests do.
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(trackd.training.__file__).parents[2])}


def skip_without(module):
    """Mark such a test as slow too, so that the quick suite leaves it out."""
    return pytest.mark.skipif(not find_spec(module), reason=f"{module}, of tests/requirements-all.txt, is absent")


def run_program(*arguments, **options):
    command = [sys.executable, "-m", "trackd.training", *arguments]
    return subprocess.run(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True, timeout=600, **options)
