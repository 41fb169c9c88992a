"""Lets `python -m trackd_model` stand for `trackd-model`."""

import sys

from trackd_model.cli import main

sys.exit(main())
