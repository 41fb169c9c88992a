"""Includes run one way, as the table in docs/architecture.md says."""

import graphlib
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1]
MAY_USE = {
    "common": set(),
    "proto": {"common", "<protobuf-c"},
    "kernels": {"common", "<cuda", "<cub"},
    "src": {"common", "kernels", "<cuda", "<cub", "<jansson", "<libdeflate", "<xxhash", "<csv"},
    "server": {"common", "proto", "src", "<microhttpd", "<jansson", "<zlib", "<xxhash", "<systemd"},
    "client": {"common", "proto", "<curl"},
    "client/trackctl": {"common", "proto", "client", "src", "kernels", "<jansson", "<libdeflate", "<zlib", "<xxhash"},
}
LIBRARIES = {used for allowed in MAY_USE.values() for used in allowed if used.startswith("<")}


def layer_of(name):
    """None for a standard or generated header."""
    return max((layer for layer in (*MAY_USE, *LIBRARIES, "tests") if name.startswith(layer)), key=len, default=None)


def includes():
    """Pairs of a file and what it includes, which starts with "<" if it is not ours."""
    files = [
        file for layer in MAY_USE for file in (SOURCE / layer).rglob("*") if file.suffix in (".c", ".h", ".cc", ".cu")
    ]
    return {
        (str(file.relative_to(SOURCE)), name)
        for file in files
        for name in re.findall(r'^#include "?([^">\n]+)', file.read_text(), re.MULTILINE)
    }


def trespasses(pairs):
    def is_allowed(user, used):
        return used in (None, user, *MAY_USE[user])

    return sorted((file, name) for file, name in pairs if not is_allowed(layer_of(file), layer_of(name)))


def check_for_cycles(pairs, layer):
    """Among the folders of a layer. Its own top-level files are shared by them all."""
    order = graphlib.TopologicalSorter()
    for pair in pairs:
        user, used = (re.match(rf"{layer}/(\w+)/", name) for name in pair)
        if user and used and user[1] != used[1]:
            order.add(user[1], used[1])
    order.prepare()


def test_wrong_includes_are_noticed():
    wrong = [("client/a.c", "client/trackctl/b.h"), ("client/a.c", "src/b.h"), ("kernels/a.h", "<jansson.h")]
    assert trespasses([*wrong, ("client/trackctl/a.c", "src/b.h"), ("src/a.c", "<math.h")]) == wrong
    with pytest.raises(graphlib.CycleError):
        check_for_cycles([("src/a/a.c", "src/b/b.h"), ("src/b/b.c", "src/a/a.h")], "src")


def test_each_folder_uses_only_what_it_may():
    assert ("src/core/model.c", "src/core/model.h") in includes()
    assert trespasses(includes()) == []


@pytest.mark.parametrize("layer", ["kernels", "src"])
def test_no_folders_need_each_other(layer):
    check_for_cycles(includes(), layer)


def test_the_daemon_knows_no_physics():
    """Of the engine's folders, it sees only the devices."""
    folders = {Path(name).parent for file, name in includes() if file.startswith("server/") and name.startswith("src/")}
    assert folders == {Path("src"), Path("src/device")}
