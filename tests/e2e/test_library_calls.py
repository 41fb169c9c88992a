"""libtrackd's threads, asynchronous calls, retries and typed helpers, through library_scenarios.c."""

import collections
import threading

import numpy as np
import pytest

from daemon_process import BUILD, PATIENCE_S
from mock_servers import answered, echoed, refused
from test_library import output_of

BUSY = refused(503, 14, "the queue is full")
LONG_MS = PATIENCE_S * 1000


def scenario(name, urls, *arguments, env=None):
    done = output_of(BUILD / "tests/e2e/library_scenarios", name, urls, *arguments, env=env)
    assert done.stderr == ""
    return done.stdout.splitlines()


def one(urls, timeout_ms=LONG_MS, retry_ms=-1, attempt_ms=0, priority=0, model_hash="", env=None):
    (line,) = scenario("one", urls, f"{timeout_ms} {retry_ms} {attempt_ms} {priority} {model_hash}".strip(), env=env)
    return line


@pytest.mark.parametrize("name", ["threads", "polling", "callbacks", "racing", "forking"])
def test_scenarios(daemon, name):
    scenario(name, daemon.url)


def test_cancelling_events_that_are_sent_or_wait_for_a_retry(silent, unreachable):
    scenario("cancelling", silent)
    scenario("cancelling", unreachable)


def test_events_in_flight_together_are_shared_evenly(start_mock):
    together = threading.Barrier(200)

    def answer(event):
        if sum(len(server.events) for server in servers) <= together.parties:
            together.wait(PATIENCE_S)
        return echoed(event)

    servers = [start_mock(answer) for _ in range(4)]
    answers = scenario("polling", ",".join(server.url for server in servers))
    assert collections.Counter(answers) == {server.url: 50 for server in servers}


def test_a_busy_server_is_retried_with_less_time_left(mock):
    mock.answer = lambda event: BUSY if len(mock.events) < 4 else echoed(event)
    assert one(mock.url) == "0 attempts=4"
    first, *_, last = (int(headers["Connect-Timeout-Ms"]) for _, headers in mock.requests)
    assert first - last >= 5 + 10 + 20


@pytest.mark.parametrize(("limits", "most"), [({"timeout_ms": 0}, 1), ({"retry_ms": 0}, 1), ({"retry_ms": 300}, 6)])
def test_retries_back_off_and_end(start_mock, limits, most):
    busy = start_mock(BUSY)
    assert one(busy.url, **limits) == f"14 {busy.url}: the queue is full"
    assert 1 <= len(busy.requests) <= most


def test_retries_end_by_the_deadline(unreachable):
    assert one(unreachable, timeout_ms=500).startswith(f"14 {unreachable}: ")


def test_an_event_leaves_a_server_that_hangs(silent, daemon):
    assert one(f"{silent},{daemon.url}", attempt_ms=300).startswith("0 attempts=")


@pytest.mark.parametrize("answer", [refused(500, 13, "no"), refused(504, 4, "no"), refused(413, 8, "no")])
def test_other_refusals_are_final(start_mock, answer):
    first, second = start_mock(answer), start_mock(echoed)
    assert one(f"{first.url},{second.url}") == f"{answer[1]['grpc-status']} no"
    assert (len(first.requests), len(second.requests)) == (1, 0)


def test_an_event_that_brings_down_devices_gets_two_servers(start_mock):
    servers = [start_mock(refused(503, 14, "device lost: cuda:0")) for _ in range(3)]
    assert one(",".join(server.url for server in servers)).startswith("13 ")
    assert [len(server.requests) for server in servers] == [1, 1, 0]


def test_an_event_that_hangs_servers_gets_two(start_mock):
    ended = threading.Event()
    servers = [start_mock(lambda event: ended.wait(PATIENCE_S) and echoed(event)) for _ in range(3)]
    try:
        assert one(",".join(server.url for server in servers), attempt_ms=300).startswith("13 servers keep failing")
    finally:
        ended.set()
    assert not servers[2].requests


@pytest.mark.parametrize("answer", [None, (502, {}, b"")], ids=["directly", "behind a proxy"])
def test_an_event_that_crashes_servers_gets_three(start_mock, answer):
    servers = [start_mock(answer) for _ in range(4)]
    assert one(",".join(server.url for server in servers)).startswith("13 servers keep failing")
    assert [len(server.requests) for server in servers] == [1, 1, 1, 0]


def test_servers_that_never_had_the_event_do_not_count_against_it(unreachable, daemon):
    assert one(",".join([unreachable] * 4 + [daemon.url])).startswith("0 attempts=")


def test_stale_connections_do_not_count_against_an_event(mock):
    mock.keeps_connections = False
    mock.answer = lambda event: BUSY if len(mock.events) < 5 else echoed(event)
    assert one(mock.url) == "0 attempts=5"


LOCAL_REFUSALS = [refused(404, 5, "no"), refused(401, 16, "no"), refused(400, 9, "no")]


@pytest.mark.parametrize("answer", LOCAL_REFUSALS)
def test_another_server_may_have_the_model_or_know_the_token(start_mock, unreachable, answer):
    first, second, busy = start_mock(answer), start_mock(answer), start_mock()
    assert one(f"{first.url},{unreachable},{second.url}") == f"{answer[1]['grpc-status']} no"
    assert (len(first.requests), len(second.requests)) == (1, 1)
    busy.answer = lambda event: BUSY if len(busy.events) < 3 else echoed(event)
    assert one(f"{first.url},{busy.url}") == "0 attempts=4"


def test_no_event_is_lost_to_a_server_that_lacks_the_model(start_mock):
    lacking, having = start_mock(LOCAL_REFUSALS[0]), start_mock(echoed)
    assert set(scenario("polling", f"{lacking.url},{having.url}")) == {having.url}


def test_priority_and_model_hash(start_mock):
    mock = start_mock(lambda event: echoed(event, model_hash="abc"))
    assert one(mock.url, priority=3, model_hash="abc") == "0 attempts=1"
    sent = mock.events[0].parameters
    assert (sent["priority"].int64_param or sent["priority"].uint64_param, sent["model_hash"].string_param) == (
        3,
        "abc",
    )
    assert one(mock.url, model_hash="xyz") == "9 the reply's model_hash is 'abc', not 'xyz'"


def columns(**arrays):
    as_wire = {"f": ("FP32", "f4"), "i": ("INT32", "i4")}
    return [
        (name, as_wire[array.dtype.kind][0], array.shape, array.astype(as_wire[array.dtype.kind][1]).tobytes())
        for name, array in ((name, np.array(values)) for name, values in arrays.items())
    ]


GOOD = {
    "seeds": {"seeds": [[0, 1, 3]], "q_over_pt": [1.0], "d0": [2.0], "quality": [3.0]},
    "tracks": {
        "track_offsets": [0, 2, 3],
        "track_hits": [1, 2, 3],
        "track_params": np.arange(10.0).reshape(2, 5),
        "track_cov": np.arange(30.0).reshape(2, 15),
        "track_chi2": [0.5, 1.5],
    },
}


@pytest.mark.parametrize(
    ("model", "change", "expected"),
    [
        ("seeds", {}, "3 1 2 3"),
        ("seeds", {"seeds": [[0, 1, 4]]}, "13 the reply names row 4, but the event has 4 hits"),
        ("seeds", {"seeds": [[0, 1]]}, "13 the reply's 'seeds' has the wrong datatype or shape"),
        ("seeds", {"d0": [2]}, "13 the reply's 'd0' has the wrong datatype or shape"),
        ("seeds", {"quality": [3.0, 4.0]}, "13 the reply's 'quality' has the wrong datatype or shape"),
        ("tracks", {}, "1 4 14 0.5\n3 9 29 1.5"),
        ("tracks", {"track_hits": [1, 2, -1]}, "13 the reply names row -1, but the event has 4 hits"),
        ("tracks", {"track_offsets": [0, 3]}, "13 the reply's 'track_offsets' has the wrong datatype or shape"),
        ("tracks", {"track_offsets": [0, 4, 3]}, "13 the reply's 'track_offsets' do not divide its 'track_hits'"),
        ("tracks", {"track_offsets": [0, 2, 4]}, "13 the reply's 'track_offsets' do not divide its 'track_hits'"),
    ],
    ids=range(10),
)
def test_typed_replies_are_safe_to_index(start_mock, model, change, expected):
    mock = start_mock(lambda _: answered(model, columns(**(GOOD[model] | change))))
    assert scenario("typed", mock.url, model) == expected.splitlines()


def test_typed_helpers_send_what_the_daemon_takes(daemon, start_mock):
    assert "volume" in scenario("typed", daemon.url, "seeds")[0]  # it got as far as the values
    mock = start_mock(lambda _: answered("tracks", columns(**GOOD["seeds"])))
    assert scenario("typed", mock.url, "tracks") == ["9 model 'tracks' has no output 'track_hits'"]
    assert len(mock.events[0].inputs) == 11
