"""Work that falls to one GPU thread or warp is refused long before it could pass for a hang."""

import json

import numpy as np
import pytest

from daemon_process import Refused
from small_events import BEND_RADIUS, hits
from trackctl_process import DETECTORS


def heaped(copies):
    """One track through the pixel barrel, with that many copies of each hit."""
    return {name: np.repeat(column, copies) for name, column in hits(1, cone=0.01).items()}


def test_one_middle_hit_may_not_take_an_events_whole_allowance(daemon):
    assert len(daemon.infer("seeds", heaped([200, 1, 200, 0])).outputs["seeds"]) > 0
    with pytest.raises(Refused, match=r"413 .* 10000000000 combinations, and 200000000 for one hit"):
        daemon.infer("seeds", heaped([600, 1, 600, 0]))  # 5e8


def test_a_heap_of_hits_in_a_tracks_way_is_refused(daemon):
    def with_strip_hits(count):
        track = hits(1, cone=0.01)
        r, inner = 260, np.hypot(track["x"][0], track["y"][0])
        turn, inner_turn = np.arcsin(np.array([r, inner]) / (2 * BEND_RADIUS))
        phi = np.arctan2(track["y"][0], track["x"][0]) + turn - inner_turn
        strip = [r * np.cos(phi), r * np.sin(phi), track["z"][0] * turn / inner_turn, 13, 2]
        return {
            name: np.append(column, np.full(count, value, column.dtype))
            for (name, column), value in zip(track.items(), strip)
        }

    assert len(daemon.infer("ftf_tracks", with_strip_hits(4000)).outputs["track_hits"]) == 5
    with pytest.raises(Refused, match="413 "):
        daemon.infer("ftf_tracks", with_strip_hits(4200))


def test_the_paths_from_one_hit_are_limited(start_daemon, tmp_path):
    settings = {"format": 1, "kind": "pixel_tracks", "detector": str(DETECTORS / "trackml.json")}
    (tmp_path / "paths").mkdir()
    (tmp_path / "paths/model.json").write_text(json.dumps(settings | {"doublets": {"fishbone_distance": 0}}))
    daemon = start_daemon(models=tmp_path)
    assert len(daemon.infer("paths", heaped([10, 10, 10, 40])).outputs["track_chi2"]) > 0
    with pytest.raises(Refused, match=r"413 .* for one hit"):
        daemon.infer("paths", heaped([34, 34, 34, 1]))  # as many paths as before, but all from one hit
