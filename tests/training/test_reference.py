"""The reference that judges the engine must first agree with acorn."""

import numpy as np
import pytest

import stored_cases
from acorn_reference import Reference, scatter
from trackd.training.checkpoint import read_checkpoint


@pytest.mark.parametrize("case", stored_cases.CASES)
@pytest.mark.slow
def test_reference_gives_acorns_scores(case):
    checkpoint = read_checkpoint(stored_cases.checkpoint(case))
    scores = Reference(checkpoint.hyper_parameters, checkpoint.tensors).scores(*stored_cases.graph())
    # acorn ran in FP32, which is up to 3.5e-5 from its own float64 result.
    np.testing.assert_allclose(scores, stored_cases.scores(case), rtol=0, atol=5e-5)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("sum", [-4, 0, 2.002]),
        ("mean", [-2, 0, 1.001]),
        ("max", [-1, 0, 1.002]),
        ("min", [-3, 0, 1]),
        ("std", [1, 0, 0]),
    ],
)
def test_aggregations(operation, expected):
    result = scatter(operation, np.array([[1], [-1], [1.002], [-3]]), np.array([2, 0, 2, 0]), 3)
    np.testing.assert_allclose(result[:, 0], expected)
