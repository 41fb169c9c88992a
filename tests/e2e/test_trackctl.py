"""trackctl run, eval and status, against the real daemon."""

import gzip
import os
import pty
import resource
import shutil
import signal

import numpy as np
import pytest
from safetensors.numpy import save_file

from trackctl_process import LOCAL, beside, evaluate, read_csv, simulate, trackctl


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("events"), "-n3", "--pileup=5", "--without=noise")


@pytest.fixture
def seeds(daemon):
    def run(*arguments, **options):
        return trackctl("run", "seeds", "--server", daemon.url, *arguments, **options)

    return run


def tensors_of(hits):
    floats = {name: hits[name].astype(np.float32) for name in "xyz"}
    return floats | {name: hits[name].astype(np.int32) for name in ("volume_id", "layer_id", "module_id")}


def rewrite(source, target, change_row):
    header, *rows = source.read_text().splitlines()
    target.write_text("\n".join([header, *(",".join(change_row(row.split(","))) for row in rows)]))
    return target


@pytest.mark.parametrize(
    ("option", "tensors"),
    [
        ((), {}),
        (("--roi", "-1,2,0,3,-200,200"), {"roi": np.float32([-1, 2, 0, 3, -200, 200])}),
        (("--beam-spot", "-0.5,0.25,0"), {"beam_spot": np.float32([-0.5, 0.25, 0])}),
    ],
)
def test_the_result_is_the_servers_answer_with_hit_ids(daemon, seeds, events, tmp_path, option, tensors):
    path = rewrite(events[0], tmp_path / "hits.csv", lambda row: [str(10**12 - 3 * int(row[0])), *row[1:]])
    seeds(path, *option, "-o", tmp_path / "out.csv")
    result, hits = read_csv(tmp_path / "out.csv"), read_csv(path)
    outputs = daemon.infer("seeds", tensors_of(hits) | tensors).outputs
    assert result.dtype.names == ("inner", "middle", "outer", "q_over_pt", "d0", "quality", "beam_x", "beam_y")
    assert len(result) > 0
    assert np.array_equal(result[["inner", "middle", "outer"]].tolist(), hits["hit_id"][outputs["seeds"]])
    for name in ("q_over_pt", "d0", "quality"):
        assert np.array_equal(result[name].astype(np.float32), outputs[name])


def test_local_runs_and_spreadsheet_files_give_the_same_result(seeds, events, tmp_path):
    expected = seeds(events[0]).stdout
    assert trackctl("run", "seeds", events[0], *LOCAL).stdout == expected
    saved = events[0].read_text().upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n")
    (tmp_path / "saved.csv.gz").write_bytes(gzip.compress(saved.encode("utf-8-sig")))
    assert seeds(tmp_path / "saved.csv.gz").stdout == expected


def test_acts_space_points_give_the_same_result(seeds, events, tmp_path):
    hits = read_csv(events[0])
    plain, acts = tmp_path / "plain.csv", tmp_path / "spacepoint.csv"
    rows = hits.tolist()
    plain.write_text("hit_id,x,y,z,volume_id,layer_id\n" + "".join(",".join(map(str, row[:6])) + "\n" for row in rows))
    acts.write_text(
        "measurement_id,geometry_id,x,y,z\n"
        + "".join(f"{i},{v << 56 | layer << 36 | m << 8},{x},{y},{z}\n" for i, x, y, z, v, layer, m in rows)
    )
    assert seeds(acts).stdout == seeds(plain).stdout


def test_module_ids_may_need_64_bits(seeds, events, tmp_path):
    wide = rewrite(events[0], tmp_path / "wide.csv", lambda row: [*row[:6], str(2**57 + int(row[6]))])
    assert seeds(wide).stdout == seeds(events[0]).stdout


def test_safetensors_go_as_they_are(daemon, seeds, events, tmp_path):
    tensors = tensors_of(read_csv(events[0]))
    save_file(tensors, tmp_path / "event.safetensors")
    seeds(tmp_path / "event.safetensors", "-o", tmp_path / "out.csv.gz")
    rows = read_csv(tmp_path / "out.csv.gz")[["inner", "middle", "outer"]].tolist()
    assert np.array_equal(rows, daemon.infer("seeds", tensors).outputs["seeds"])


def test_any_model_gets_the_columns_that_it_names(daemon, tmp_path):
    (tmp_path / "bytes.csv").write_text("note,DATA\na,1\nb,255\n")
    assert trackctl("run", "echo", tmp_path / "bytes.csv", "--server", daemon.url).stdout == "data\n1\n255\n"
    done = trackctl("run", "echo", tmp_path / "bytes.csv", *LOCAL, "--beam-spot=0,0,0", status=1)
    assert "no input 'beam_spot'" in done.stderr


def test_an_empty_event_gives_a_header(seeds, tmp_path):
    (tmp_path / "empty.csv").write_text("hit_id,x,y,z,volume_id,layer_id\n")
    assert seeds(tmp_path / "empty.csv").stdout == "inner,middle,outer,q_over_pt,d0,quality,beam_x,beam_y\n"


def test_events_stay_apart_and_a_bad_file_loses_nothing(seeds, events, tmp_path):
    in_cm = rewrite(
        events[0], tmp_path / "cm.csv", lambda row: [row[0], *(str(float(v) / 10) for v in row[1:4]), *row[4:]]
    )
    cut = tmp_path / "cut.csv.gz"
    cut.write_bytes(gzip.compress(events[0].read_bytes())[:-99])
    files = [in_cm, events[0], tmp_path / "absent.csv", events[1], cut, events[2]]
    for output in (tmp_path / "all.csv", f"{tmp_path}/new/"):
        errors = seeds(*files, "-o", output, status=1).stderr.splitlines()
        assert "cm.csv: line 2: " in errors[0]
        assert "in mm" in errors[0]
        assert "absent.csv: No such file" in errors[1]
        assert "cut short" in errors[2]
        assert errors[3].startswith("3 of 6 events answered")
    for number, hits in enumerate(events):
        own = tmp_path / "new" / f"event{number:09}-seeds.csv"
        assert own.read_text() == seeds(hits).stdout
        score = evaluate("seeds", hits, own)
        assert score["efficiency"] > 0.8
        assert evaluate("seeds", hits, tmp_path / "all.csv") == score


def test_events_with_one_name_or_an_odd_name_stay_apart(seeds, events, tmp_path):
    names = ["a/e-hits.csv", "b/e-hits.csv", '=1+1,"x"-hits.csv']
    for name, hits in zip(names, events):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        for kind in ("hits", "truth", "particles"):
            shutil.copy(beside(hits, kind), beside(tmp_path / name, kind))
    assert "one result file" in seeds(*names, "-o", "a", cwd=tmp_path, status=1).stderr
    seeds(*names, "-o", "all.csv", cwd=tmp_path)
    labels = list(read_csv(tmp_path / "all.csv")["event"])
    assert set(labels) == {*names[:2], './=1+1,"x"'}
    assert f'"count": {labels.count(names[1])},' in trackctl("eval", "seeds", names[1], "all.csv", cwd=tmp_path).stdout
    assert evaluate("seeds", tmp_path / names[2], tmp_path / "all.csv")["efficiency"] > 0.8
    assert "no row has" in trackctl("eval", "seeds", events[0], tmp_path / "all.csv", status=1).stderr


def test_inputs_are_never_overwritten(seeds, events, tmp_path):
    copy = shutil.copy(events[0], tmp_path / "copy.csv")
    (tmp_path / "link.csv").symlink_to(copy)
    assert "is an input" in seeds(copy, "-o", tmp_path / "link.csv", status=1).stderr
    assert "holds hits" in seeds("-o", copy, events[1], status=1).stderr
    assert copy.read_bytes() == events[0].read_bytes()


def test_a_failure_leaves_the_old_output(seeds, events, tmp_path, unreachable):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = tmp_path / "out.csv"
    old.write_text("old")
    seeds(tmp_path / "absent.csv", "-o", old, status=1)
    assert "cannot write" in seeds(events[0], "-o", old, preexec_fn=fill_disk, status=1).stderr
    assert unreachable in trackctl("run", "seeds", events[0], "--server", unreachable, "-o", old, status=1).stderr
    assert old.read_text() == "old"
    assert list(tmp_path.iterdir()) == [old]


def test_the_next_server_is_tried(daemon, seeds, events, unreachable):
    assert seeds(events[0], "--server", f"{unreachable},{daemon.url}").stdout == seeds(events[0]).stdout


def test_a_terminal_shows_a_progress_bar(seeds, events, tmp_path):
    ours, theirs = pty.openpty()
    seeds(*events, "-o", tmp_path, stderr=theirs)
    shown = b""
    while b"answered" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"[####################          ] 2/3" in shown
    assert "#" not in seeds(*events, "-o", tmp_path).stderr


def test_eval_follows_the_definitions(events, tmp_path):
    hits, truth, particles = (read_csv(beside(events[0], kind)) for kind in ("hits", "truth", "particles"))
    targets = []
    for particle in particles[np.hypot(particles["px"], particles["py"]) > 1]:
        own = hits[(truth["particle_id"] == particle["particle_id"]) & (hits["volume_id"] < 10)]
        if len(set(own[["volume_id", "layer_id"]].tolist())) >= 3 and np.hypot(particle["vx"], particle["vy"]) < 1:
            targets.append(own["hit_id"].tolist())
    a, b = [ids for ids in targets if len(ids) > 3][:2]
    others = [hit for hit in hits["hit_id"].tolist() if hit not in a + b]
    rows = [a[:3], a[2::-1], a[1:4], b[:3], [a[0], *b[:2]], [*a[:2], others[0]], [*a[:2], others[1]]]
    np.savetxt(tmp_path / "seeds.csv", rows, "%d", ",", header="inner,middle,outer")
    expected = {"count": 6, "targets": len(targets), "efficiency": 2 / len(targets), "fake": 3 / 6, "duplicate": 1 / 6}
    assert evaluate("seeds", events[0], tmp_path / "seeds.csv") == expected


def test_status_shows_every_server(daemon, unreachable):
    shown = trackctl("status", "--server", daemon.url).stdout
    assert shown.startswith(f"{daemon.url}: live, ready\n")
    assert "  seeds_itk: ready, kind seeds\n" in shown
    both = trackctl("status", "--server", f"{unreachable},{daemon.url}", status=1).stdout
    assert both.startswith(f"{unreachable}: down")
    assert both.endswith(shown)


@pytest.mark.parametrize("command", [(), ("run",), ("simulate",), ("eval",), ("plot",), ("status",)])
def test_help_and_version(command):
    assert trackctl(*command, "--help").stdout.startswith(" ".join(["Usage: trackctl", *command]))
    assert trackctl(*command, "--version").stdout.startswith("trackctl ")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Commands:"),
        ("walk", "no command 'walk'"),
        ("run seeds", "at least one file"),
        ("run seeds a.csv --roi 1,2,3", "--roi needs 6 numbers"),
        ("run seeds a.csv --beam-spot 1,2,nan", "--beam-spot needs 3 numbers"),
        ("run seeds a.csv --threads 2", "need --local"),
        ("run seeds a.csv --local --server 127.0.0.1:1", "together"),
        ("simulate --pileup 2001", "from 0 to 2000"),
        ("simulate --without gravity", "'gravity'"),
        ("eval jets a.csv b.csv", "'seeds', 'tracks' or 'edges'"),
        ("eval tracks a.csv b.csv --cut 0.5", "only for edges"),
        ("plot event a.csv", "--output"),
        ("plot efficiency a.csv -o a.svg", "a file of tracks"),
    ],
)
def test_wrong_command_lines(line, words, tmp_path):
    assert words in trackctl(*line.split(), cwd=tmp_path, status=2).stderr
