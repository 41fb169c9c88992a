"""Hatchling's hook, which puts the native libraries and the default models into the wheel.

`make wheel` names a folder that has them in TRACKD_WHEEL_PREFIX. Otherwise they are built here, in build-python/,
with any options for configure that TRACKD_CONFIGURE holds.
"""

from __future__ import annotations

import os
import platform
import shlex
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ADVICE = """
trackd is built from C, and a tool or library that it needs seems to be missing; the lines above name it.
On Debian or Ubuntu:
    sudo apt-get install build-essential autoconf automake libtool pkg-config libjansson-dev libxxhash-dev \\
        libdeflate-dev libcsv-dev libcurl4-openssl-dev libprotobuf-c-dev protobuf-c-compiler
On AlmaLinux:
    sudo dnf install epel-release
    sudo dnf --enablerepo=crb install gcc-c++ make autoconf automake libtool pkgconf-pkg-config jansson-devel \\
        xxhash-devel libdeflate-devel libcsv-devel libcurl-devel protobuf-c-devel protobuf-c-compiler
A wheel from `make wheel` needs none of these."""
# The daemon is not built. Giving the flags of its libraries stops configure from looking for them.
NO_DAEMON = [f"{library}_{flags}= " for library in ("MHD", "GNUTLS", "SYSTEMD") for flags in ("CFLAGS", "LIBS")]


def prepare(command: list[str], folder: Path) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{command[0]} failed: {getattr(error, 'strerror', 'see above')}\n{ADVICE}") from error


def build(source: Path) -> Path:
    folder = source / "build-python"
    folder.mkdir(exist_ok=True)
    if not (source / "configure").exists():
        prepare(["autoreconf", "-i"], source)
    flags = [f"{name}={os.environ.get(name, '-O2')}" for name in ("CFLAGS", "CXXFLAGS")]
    prepare(["../configure", "-q", *NO_DAEMON, *flags, *shlex.split(os.environ.get("TRACKD_CONFIGURE", ""))], folder)
    jobs = os.environ.get("TRACKD_JOBS") or len(os.sched_getaffinity(0))
    subprocess.run(["make", "-s", f"-j{jobs}", "wheel-prefix"], cwd=folder, check=True)
    return folder / "python" / "wheel" / "prefix"


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # which uses the build that TRACKD_BUILD names, or build/
            return
        if platform.system() != "Linux":
            raise SystemExit("trackd runs only on Linux")
        prefix = os.environ.get("TRACKD_WHEEL_PREFIX") or build(Path(self.root))
        build_data["force_include"][str(prefix)] = "trackd/_prefix"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"  # ctypes ties it to no version of Python
