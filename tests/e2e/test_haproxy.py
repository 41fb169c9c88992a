"""deploy/haproxy.cfg in front of three daemons."""

from small_events import assert_identical, payload


def test_events_outlive_a_daemon_and_a_reload(start_daemon, start_haproxy):
    daemons = [start_daemon() for _ in range(3)]
    proxy = start_haproxy(daemons)
    daemons[0].stop()
    proxy.reload()
    for size in (0, 100, 1_000_000) * 2:
        assert_identical(proxy.infer("echo", payload(size)).outputs, payload(size))
