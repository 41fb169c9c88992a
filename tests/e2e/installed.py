"""The libraries as `make install` leaves them, and programs that are built against them."""

import os
import re
import shlex
import subprocess

from daemon_process import BUILD, PATIENCE_S, SOURCE


def output_of(*command, env=None, status=0, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **(env or {})}, timeout=PATIENCE_S, **options
    )
    assert done.returncode == status, done.stderr
    return done


def make_variable(name):
    return re.search(rf"^{name} = (.*)", (BUILD / "Makefile").read_text(), re.MULTILINE)[1]


def install(root):
    """Returns the prefix, which is not where it was configured to be."""
    output_of("make", "-C", BUILD, f"DESTDIR={root}", "install-libLTLIBRARIES", "install-data")
    return root / make_variable("prefix").lstrip("/")


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (SOURCE / "docs" / page).read_text(), re.DOTALL)


def build(source, standard, prefix, package):
    """Returns the program, which is beside its source."""
    compiler = make_variable("CXX" if "++" in standard else "CC")
    flags = output_of("pkg-config", "--define-prefix", "--cflags", "--libs", next(prefix.rglob(f"{package}.pc"))).stdout
    libraries = next(prefix.rglob(f"lib{package}.so")).parent
    command = f"{compiler} {make_variable('CFLAGS')} -O0 -Wall -Wextra -pedantic -Werror -std={standard}"
    program = source.with_suffix("")
    output_of(*shlex.split(command), source, "-o", program, *shlex.split(flags), f"-Wl,-rpath,{libraries}")
    return program
