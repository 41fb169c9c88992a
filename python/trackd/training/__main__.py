"""Lets `python -m trackd.training` stand for `trackd-model`."""

import sys

from trackd.training.cli import main

sys.exit(main())
