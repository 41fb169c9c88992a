"""Includes run one way, as the table in docs/architecture.md says."""

import graphlib
import re
from pathlib import Path, PurePath

import pytest

SOURCE = Path(__file__).resolve().parents[1]
MAY_USE = {
    "common": set(),
    "proto": {"common", "<protobuf-c"},
    "kernels": {"common", "<cuda", "<cub"},
    "src": {"common", "kernels", "<cuda", "<cub", "<jansson", "<libdeflate", "<xxhash", "<csv"},
    "src/analysis": {"common", "kernels", "src", "<jansson", "<xxhash"},
    "server": {"common", "proto", "src", "<microhttpd", "<nghttp2", "<jansson", "<libdeflate", "<xxhash", "<systemd"},
    "client/library": {"common", "proto", "<curl"},
    "client/trackctl": {"common", "proto", "client/library", "src", "src/analysis", "kernels"}
    | {"<jansson", "<libdeflate", "<xxhash"},
    "python": {"common", "client/library", "src", "src/analysis", "kernels", "<jansson"},
}
LIBRARIES = {used for allowed in MAY_USE.values() for used in allowed if used.startswith("<")} | {"<zlib"}


def layer_of(name):
    """None for a standard or generated header."""
    return max((layer for layer in (*MAY_USE, *LIBRARIES, "tests") if name.startswith(layer)), key=len, default=None)


def sources():
    files = {file for layer in MAY_USE for file in (SOURCE / layer).rglob("*")}
    return {
        str(file.relative_to(SOURCE)): file.read_text() for file in files if file.suffix in (".c", ".h", ".cc", ".cu")
    }


def includes(texts):
    """Pairs of a file and what it includes, which starts with "<" if it is not ours."""
    return {
        (file, name)
        for file, text in texts.items()
        for name in re.findall(r'^#include "?([^">\n]+)', text, re.MULTILINE)
    }


def trespasses(pairs):
    def is_allowed(user, used):
        return used in (None, user, *MAY_USE[user])

    return sorted((file, name) for file, name in pairs if not is_allowed(layer_of(file), layer_of(name)))


def check_for_circles(pairs):
    order = graphlib.TopologicalSorter()
    for user, used in pairs:
        if user != used:
            order.add(user, used)
    order.prepare()


def between_folders(pairs):
    """Each pair as the two folders at which its paths part. A folder's own files are left to `between_modules`."""
    for pair in pairs:
        user, used = (PurePath(name).parent.parts for name in pair)
        depth = next((i for i, (a, b) in enumerate(zip(user, used)) if a != b), None)
        if depth is not None:
            yield "/".join(user[: depth + 1]), "/".join(used[: depth + 1])


def between_modules(texts):
    """A module is a header, with the source file of its name and any that define what it declares.

    A public header is the face of a whole library, whose modules all need its types, so it is none of them.
    """
    function = r"^(?!static|typedef|TD_INLINE)\w[^(;=\n]*?\b(\w+)\([^;{]*\)"
    headers = {
        (PurePath(file).parent, name): file
        for file, text in texts.items()
        if file.endswith(".h") and not PurePath(file).name.startswith("trackd")
        for name in re.findall(function + ";", text, re.MULTILINE)
    }

    def modules_of(file):
        path = PurePath(file)
        defined = [(path.parent, name) for name in re.findall(function + r"\n\{", texts[file], re.MULTILINE)]
        return {headers[key] for key in defined if key in headers} | {str(path.with_suffix(".h"))}

    modules = {file: modules_of(file) for file in texts}
    return {(module, name) for file, name in includes(texts) for module in modules[file] if name not in modules[file]}


def test_wrong_includes_are_noticed():
    wrong = [("client/library/a.c", "src/b.h"), ("kernels/a.h", "<jansson.h"), ("server/a.c", "src/analysis/b.h")]
    assert trespasses([*wrong, ("client/trackctl/a.c", "src/b.h"), ("src/a.c", "<math.h")]) == wrong


def test_circles_are_noticed():
    with pytest.raises(graphlib.CycleError):
        check_for_circles(between_folders([("src/a/x/a.c", "src/b/b.h"), ("src/b/c.c", "src/a/d.h")]))
    texts = {"a.h": "int f(void);", "b.h": '#include "a.h"', "part_of_a.c": '#include "b.h"\nint f(void)\n{}'}
    with pytest.raises(graphlib.CycleError):
        check_for_circles(between_modules(texts))


def test_each_folder_uses_only_what_it_may():
    pairs = includes(sources())
    assert ("src/core/model.c", "src/core/model.h") in pairs
    assert trespasses(pairs) == []


def test_no_folders_need_each_other():
    check_for_circles(between_folders(includes(sources())))


def test_no_modules_need_each_other():
    check_for_circles(between_modules(sources()))


@pytest.mark.parametrize("user", ["server/", "src/core/"])
def test_the_daemon_and_the_core_know_no_physics(user):
    used = {
        name.split("/")[1] for file, name in includes(sources()) if file.startswith(user) and name.startswith("src/")
    }
    assert used == {"core", "device", "io"}
