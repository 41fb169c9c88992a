"""`make scale` can fail."""

import runpy

from daemon_process import SOURCE
from default_events import NAMES

scale = runpy.run_path(SOURCE / "tests" / "bench" / "scale.py")


def test_every_default_model_has_a_bound():
    assert sorted(scale["MEASURED"]) == NAMES


def test_a_refusal_fails(tmp_path, capsys):
    past_max_tracks = scale["Growth"](factor=20, time=float("inf"), memory=float("inf"))
    assert not scale["check"]("vertices", past_max_tracks, tmp_path)
    assert "413" in capsys.readouterr().out
