"""libtrackd, through library_user.c, against the daemon and against servers that misbehave."""

import os
import re
import shlex
import subprocess

import pytest
from tritonclient.grpc import service_pb2 as schema

from daemon_process import BUILD, PATIENCE_S, SOURCE
from mock_servers import PROTO, echoed

ECHOED = "0 same batch_size=1 device=cpu data:UINT8,"


def output_of(*command, env=None):
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **(env or {})}, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done


def use(urls, *steps, model="echo", timeout_ms=0, env=None):
    done = output_of(BUILD / "tests/e2e/library_user", urls, str(timeout_ms), model, *map(str, steps), env=env)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_every_call(daemon):
    live, ready, model_ready, names, metadata = use(daemon.url, "live", "ready", "model-ready", "names", "metadata")
    assert live == ready == model_ready == "0"
    assert {"0", "echo", "seeds"} <= set(names.split())
    assert metadata == "0 echo data:UINT8,-1 -> data:UINT8,-1"
    sizes = [0, 1, 20_000_000, 5]
    assert use(f" {daemon.address}/ ", *sizes, timeout_ms=10**6) == [f"{ECHOED}{size}" for size in sizes]


def test_refusals_keep_their_status_and_sentence(start_daemon):
    daemon = start_daemon(config={"max_request_mib": 1})
    for line in use(daemon.url, 1, "metadata", "model-ready", model="100%η"):
        assert line.startswith("5 there is no model '100%η'")
    assert use(daemon.url, 1, model="seeds") == ["3 the model has no input 'data'"]
    too_large = "8 the request is over the limit of 1 MiB (max_request_mib)"
    assert use(daemon.url, 2_000_000, 20_000_000, 1) == [too_large, too_large, f"{ECHOED}1"]


def test_a_models_properties(daemon, start_mock):
    assert use(daemon.url, "properties", model="seeds_itk") == ["0 takes=hits detector=itk"]
    assert use(daemon.url, "properties", model="vertices") == ["0 takes=tracks"]
    silent_on_them = start_mock(echoed)
    silent_on_them.properties = {}
    assert use(silent_on_them.url, "properties") == ["0"]


@pytest.mark.parametrize("step", ["bad-hit", "bad-hit-submitted"])
def test_a_fault_gives_its_input_and_row(daemon, start_mock, step):
    assert use(daemon.url, step, model="seeds") == ["3 'y' 2"]
    assert use(daemon.url, step, model="none") == ["5 '' -1"]
    refusal = {"grpc-status": "3", "grpc-message": "input 'x' is bad in row 1"}
    answers = [
        (400, refusal | {"trackd-tensor": "a%0Ab", "trackd-row": "7"}, b""),
        (400, refusal, b""),
        (400, refusal | {"trackd-tensor": "z"}, b""),
        (400, refusal | {"trackd-tensor": "z", "trackd-row": "-5"}, b""),
        (400, refusal | {"trackd-tensor": "z", "trackd-row": "last"}, b""),
        (400, refusal | {"trackd-row": "7"}, b""),
        echoed(schema.ModelInferRequest(model_name="echo"), b""),
    ]
    mock = start_mock(lambda _: answers.pop(0))
    assert use(mock.url, *[step] * 7) == ["3 'a?b' 7", "3 '' -1", *["3 'z' -1"] * 3, "3 '' -1", "0 '' -1"]


def test_bad_arguments_are_not_sent(mock):
    assert use(mock.url, "bad-input") == ["333333"]
    assert use(mock.url, 1, timeout_ms=-1) == ["3 the timeout is negative"]
    assert mock.requests == []


@pytest.mark.parametrize("urls", ["", "localhost:1,", "ftp://localhost", "localhost:port", "localhost:1?x", "a b"])
def test_bad_urls(urls):
    assert re.match("3 '.*' is not a server's URL", use(urls)[0])


def test_default_url():
    assert use("default", "url") == ["http://127.0.0.1:8000"]


@pytest.mark.parametrize("answer", [None, (503, {}, b""), (429, {}, b"")])
def test_calls_move_to_a_server_that_works_and_stay_there(start_mock, unreachable, answer):
    mock, daemon = start_mock(answer), start_mock(echoed)
    lines = use(f"{unreachable},{mock.url}, {daemon.url}", 8_000_000, "url", 2)
    assert lines == [f"{ECHOED}8000000", daemon.url, f"{ECHOED}2"]
    assert len(mock.requests) == 1


def test_every_server_is_named_when_none_will_do(unreachable, mock):
    mock.answer = (200, PROTO, schema.ServerReadyResponse(ready=False).SerializeToString())
    (line,) = use(f"{unreachable},{mock.url}", "ready")
    assert re.fullmatch(f"14 {unreachable}: .+; {mock.url}: it is not taking events", line)


def test_a_bad_event_is_not_sent_to_the_next_server(daemon, mock):
    assert use(f"{daemon.url},{mock.url}", 1, model="seeds")[0].startswith("3 ")
    assert mock.requests == []


def test_a_hung_server_times_out_and_is_passed_over(silent, mock):
    timed_out, following = use(f"{silent},{mock.url}", 1, "url", timeout_ms=300)
    assert timed_out.startswith("4 ")
    assert following == mock.url


def test_the_connection_is_kept_and_the_deadline_passed_on(mock):
    mock.answer = (200, PROTO, schema.ServerLiveResponse(live=True).SerializeToString())
    assert use(mock.url, "live", "live", "live", timeout_ms=10**6) == ["0"] * 3
    assert len({address for address, _ in mock.requests}) == 1
    assert all(10**5 < int(headers["Connect-Timeout-Ms"]) <= 10**6 for _, headers in mock.requests)


def test_loopback_does_not_go_through_a_proxy(daemon, mock):
    env = {"http_proxy": mock.url, "all_proxy": mock.url, "no_proxy": "", "NO_PROXY": ""}
    for url in (daemon.url, daemon.url.replace("127.0.0.1", "localhost")):
        assert use(url, "live", env=env) == ["0"]
    assert mock.requests == []


def reply(model="echo", shape=(4,), raw=(b"\0\1\2\3",)):
    outputs = [{"name": "data", "datatype": "UINT8", "shape": shape}]
    return schema.ModelInferResponse(model_name=model, outputs=outputs, raw_output_contents=raw).SerializeToString()


@pytest.mark.parametrize(
    ("answer", "pattern"),
    [
        ((200, PROTO, reply()), "0 same batch_size=-1 device=none"),
        ((200, PROTO, reply(shape=[400])), "13 the reply is malformed: output 'data': it has 4 bytes"),
        ((200, PROTO, reply(shape=[-4])), "13 .*negative"),
        ((200, PROTO, reply(raw=[])), "13 .*it has 0 values"),
        ((200, PROTO, reply()[:-1]), "13 .*not a protobuf message"),
        ((200, PROTO, reply(model="seeds")), "13 the reply is for model 'seeds'"),
        ((200, {"Content-Type": "text/html"}, b"<html>"), "13 the reply is not application/proto"),
        ((404, {}, b"<html>"), "5 HTTP status 404"),
        ((500, {"grpc-status": "0", "grpc-message": "a%0A%1Bb%FF"}, b""), r"13 a\?\?b\?$"),
    ],
    ids=range(9),
)
def test_replies_are_checked(mock, answer, pattern):
    mock.answer = answer
    assert re.match(pattern, use(mock.url, 4)[0])


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    targets = ["install-libLTLIBRARIES", "install-includeHEADERS", "install-pkgconfigDATA"]
    output_of("make", "-C", BUILD, f"DESTDIR={root}", *targets)
    return root


def test_the_library_exports_its_header_and_needs_no_engine(installed):
    library = next(installed.rglob("libtrackd.so"))
    exported = re.findall(r" [A-Z] (\w+)@@", output_of("nm", "-D", "--defined-only", library).stdout)
    declared = re.findall(r"(trackd_\w+)\(", next(installed.rglob("trackd.h")).read_text())
    assert set(exported) - {"TRACKD_0"} == set(declared) - {"trackd_callback"}
    assert "trackd_infer@@TRACKD_0.1" in output_of("nm", "-D", library).stdout
    assert "libtrackd.so.0" in output_of("readelf", "-d", library).stdout
    assert not re.search("jansson|microhttpd|xxhash|cuda", output_of("readelf", "-d", library).stdout)


@pytest.fixture
def run_example(installed, tmp_path):
    """Builds the manual's example in a language against the installed library, and runs it."""

    def run(language, compiler, standard, *arguments):
        source = tmp_path / f"example.{language}"
        manual = (SOURCE / "docs/client.md").read_text()
        program, *fragments = re.findall(f"```{language}\n(.*?)```", manual, re.DOTALL)
        end = "trackd_reply_free(seeds.reply);"
        source.write_text(program.replace(end, end + "".join(fragments[:1])))
        variables = dict(re.findall(r"^(\w+) = (.*)", (BUILD / "Makefile").read_text(), re.MULTILINE))
        package = next(installed.rglob("trackd.pc"))
        flags = output_of("pkg-config", "--cflags", "--libs", package, env={"PKG_CONFIG_SYSROOT_DIR": str(installed)})
        command = shlex.split(f"{variables[compiler]} {variables['CFLAGS']} -O0 -Wall -Wextra -pedantic -Werror")
        output_of(*command, f"-std={standard}", source, "-o", tmp_path / "example", *shlex.split(flags.stdout))
        return output_of(tmp_path / "example", *arguments, env={"LD_LIBRARY_PATH": str(package.parents[1])}).stdout

    return run


def test_the_c_example_in_the_manual(daemon, run_example):
    """With the fragment that finds tracks. Whether four hits make one is up to the network."""
    printed = run_example("c", "CC", "c99", daemon.url)
    assert re.fullmatch(r"(hits \d \d \d, pT 1\.[78] GeV\n)+([34] hits, z0 \S+ mm\n)?", printed)


def test_the_cpp_example_in_the_manual(daemon, run_example):
    lines = run_example("cpp", "CXX", "c++11", daemon.url).splitlines()
    assert sorted(lines) == [f"event {number}: 1 seeds" for number in range(8)]
