"""A locale that writes 1.5 as 1,5, as German does."""

import shutil
import subprocess

import pytest


def comma_locale(folder):
    """Makes the locale "comma", which has only LC_NUMERIC. Returns the environment in which a program finds it."""
    if not shutil.which("localedef"):
        pytest.skip("localedef is missing")
    source = folder / "comma.txt"
    source.write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    done = subprocess.run(["localedef", "-c", "-i", source, folder / "comma"], capture_output=True, check=False)
    assert done.returncode == 1, done.stderr  # it warns that the rest is undefined
    return {"LOCPATH": str(folder)}
