"""What the kernels and the CUDA module import and export."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

# glibc's and CUDA's differ in the last bit, and the emulator would hide that, since it uses glibc's.
TRANSCENDENTAL = re.compile(
    r"_*(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p)?|pow|hypot|cbrt|erfc?|[lt]gamma)[fl]?"
)


def built(name):
    path = Path(os.environ.get("TRACKD_BUILD", "build"), ".libs", name)
    if not path.exists():
        pytest.skip(f"{name} is not in this build")
    return path


def symbols(path, *options):
    listing = subprocess.run(["nm", *options, path], check=True, capture_output=True, text=True).stdout
    return {line.split()[-1].split("@")[0] for line in listing.splitlines() if line.strip()}


def transcendentals(path):
    return set(filter(TRANSCENDENTAL.fullmatch, symbols(path, "-u")))


@pytest.mark.parametrize("name", ["libbaseline.a", "cuda_emulator.so"])
def test_kernels_use_no_transcendental_of_libm(name):
    assert transcendentals(built(name)) == set()


def test_transcendentals_would_be_seen():
    assert transcendentals(built("libengine.a"))  # the simulator uses them


@pytest.mark.parametrize("name", ["cuda.so", "cuda_emulator.so"])
def test_module_exports_one_symbol(name):
    assert symbols(built(name), "-D", "--defined-only") == {"td_cuda_module"}


def test_real_module_loads():
    """The unit tests take a module that does not load for a machine with no GPU."""
    path = built("cuda.so")
    if "__asan_init" in symbols(path, "-u"):
        pytest.skip("Python cannot load a sanitized library")
    assert ctypes.c_void_p.in_dll(ctypes.CDLL(path.resolve(), os.RTLD_NOW), "td_cuda_module").value
