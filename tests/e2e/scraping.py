"""Reads /metrics with Prometheus's own parser."""

import time

from prometheus_client.parser import text_string_to_metric_families

from daemon_process import PATIENCE_S


class Scrape:
    def __init__(self, daemon, headers=None):
        response = daemon.request("/metrics", headers=headers)
        assert response.status == 200
        self.text = response.body.decode()
        self.samples = [sample for family in text_string_to_metric_families(self.text) for sample in family.samples]

    def all(self, name, **labels):
        """The parser adds _total to the name of a counter that has none."""
        names = (name, f"{name}_total")
        return [each for each in self.samples if each.name in names and labels.items() <= each.labels.items()]

    def __call__(self, name, **labels):
        return sum(sample.value for sample in self.all(name, **labels))


def wait_for_metric(daemon, name, wanted, **labels):
    deadline = time.monotonic() + PATIENCE_S
    while (value := Scrape(daemon)(name, **labels)) != wanted:
        assert time.monotonic() < deadline, f"{name} is {value}, and never became {wanted}"
        time.sleep(0.005)
