"""The code of docs/python.md runs, and so does the example."""

import json
import re
import runpy
import sys

import trackd
from daemon_process import SOURCE
from trackctl_process import simulate


def test_the_page_s_code_runs(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(tmp_path / "events", "--pileup=10")
    detector = json.loads((trackd.data_folder() / "detectors" / "odd.json").read_text()) | {"field": [[0, 3]]}
    (tmp_path / "colliderml").mkdir()
    (tmp_path / "odd.json").write_text(json.dumps(detector))
    trackd.write_events("colliderml/hits.parquet", [trackd.simulate("odd.json", pileup=2, number=n) for n in (0, 1)])
    blocks = re.findall(r"^```python\n(.*?)^```", (SOURCE / "docs" / "python.md").read_text(), re.DOTALL | re.MULTILINE)
    names = {}
    for block in blocks:
        exec(block.replace("host:8000", server.address), names)
    assert names["figures"]["efficiency"] > 0.9
    assert (tmp_path / "event.png").stat().st_size > 10_000


def test_the_example_goes_from_a_file_to_a_plot(tmp_path, monkeypatch, capsys):
    (hits,) = simulate(tmp_path, "--pileup=5")
    monkeypatch.setattr(sys, "argv", ["tracks_to_plot.py", str(hits), str(tmp_path / "tracks.png")])
    runpy.run_path(str(SOURCE / "python" / "examples" / "tracks_to_plot.py"))
    assert float(re.search(r"efficiency ([\d.]+)%", capsys.readouterr().out)[1]) > 90
    assert (tmp_path / "tracks.png").read_bytes().startswith(b"\x89PNG")
