"""The soak, in short. Its windows are counted in answers, so that a slow machine changes nothing."""

import pytest

from soak import SORTS, Soak

GROWTH = 1.1


@pytest.mark.threads
@pytest.mark.usefixtures("gpus")
@pytest.mark.slow
def test_a_short_soak(tmp_path):
    soak = Soak(tmp_path / "soak", delays="0,0,0,500", reload_pause_s=0.05, at_rest=True)
    try:
        first, last = soak.run(2, lambda _, good: good > 300, lambda _, good: good > 500)
        assert soak.problems == []
        assert all(soak.count(sort) for sort in SORTS)
        assert soak.daemon.is_sanitized() or last.memory_mib < first.memory_mib * GROWTH
    finally:
        soak.daemon.stop()
