"""Models whose tensors are fitted to an experiment's client, through the package and the engine's C interface."""

import numpy as np

import trackd
from athena_features import features_of, tracks_in, tracks_in_labels, write_variant
from small_events import assert_identical


def test_features_labels_and_int64(finder, event, tmp_path):
    settings = {"feature_names": "x,y,z", "integer_outputs": "INT64", "optional_inputs": ["FEATURES"]}
    model = trackd.load(write_variant(tmp_path / "athena", "ftf_tracks", **settings), device="cpu", threads=2)
    assert list(model.inputs) == ["x", "y", "z", "volume_id", "layer_id", "FEATURES"]
    assert model.inputs["FEATURES"].shape == (-1, 3)
    assert model.outputs["track_hits"].dtype == model.outputs["LABELS"].dtype == "i8"
    expected = finder.run(event)
    for result in model.run_batch([event, {"FEATURES": features_of(event, "xyz"), "hit_id": event["hit_id"]}]):
        assert tracks_in_labels(result["LABELS"].tobytes()) == tracks_in(expected) != []
        assert_identical(result.to_table(), expected.to_table())
        assert trackd.score(event, result) == trackd.score(event, expected)


def test_hits_made_from_cells_are_named_with_int64_too(tmp_path):
    cells = trackd.simulate("cms", pileup=1, cells=True).cells
    folder = write_variant(tmp_path / "wide", "pixel_tracks_cms", integer_outputs="INT64")
    wide, native = (trackd.load(model, device="cpu", threads=2).run(cells) for model in (folder, "pixel_tracks_cms"))
    assert len(native.hit_id) > 0
    assert np.array_equal(wide.hit_id, native.hit_id)
