"""The daemon under `ulimit -v` and `ulimit -d`. tests/unit/test_host_memory.c has cgroups."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon_process import Refused
from scraping import Scrape
from small_events import assert_identical, graph, payload, write_network

LIMIT_MIB = 512


@pytest.fixture(params=["-v", "-d"])
def start_limited(request, daemon, start_daemon, small_models):
    if daemon.is_sanitized():
        pytest.skip("a sanitizer reserves terabytes")
    write_network(small_models / "net", width=512, layers=2)  # 4 KiB for each node

    def start(**config):
        return start_daemon(models=small_models, config=config, limits=f"{request.param} {LIMIT_MIB << 10}")

    return start


@pytest.mark.parametrize("config", [{}, {"cpu_memory_mib": 100 * LIMIT_MIB}], ids=["default", "too much"])
def test_an_event_that_can_never_fit_gets_413(start_limited, config):
    daemon = start_limited(**config)
    budget = Scrape(daemon)("trackd_device_memory_limit_bytes")
    assert LIMIT_MIB / 4 < budget / 2**20 <= LIMIT_MIB / 2
    nodes = LIMIT_MIB << 8
    with pytest.raises(Refused, match="413 resource_exhausted: the event needs at least"):
        daemon.infer("net", graph(nodes, 2 * nodes))
    with pytest.raises(Refused, match=r"413 resource_exhausted: .*max_request_mib"):
        daemon.infer("echo", {"data": np.zeros(LIMIT_MIB << 18, np.uint8)})


def test_the_whole_budget_can_be_had_while_every_thread_is_in_use(start_limited):
    daemon, event = start_limited(), payload(1 << 20)
    with ThreadPoolExecutor(16) as pool:
        for reply in pool.map(lambda _: daemon.infer("echo", event), range(64)):
            assert_identical(reply.outputs, event)
    nodes = int(Scrape(daemon)("trackd_device_memory_limit_bytes") * 0.9) >> 12
    assert len(daemon.infer("net", graph(nodes, nodes)).outputs["scores"]) == nodes
    assert daemon.memory_mib("VmHWM") > LIMIT_MIB / 4
