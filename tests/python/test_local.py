"""Models that run in the test's own process."""

import numpy as np

import trackd


def test_the_outputs_are_arrays_by_name():
    data = np.arange(7, dtype=np.uint8)
    assert trackd.load("echo", device="cpu", threads=1).run({"data": data})["data"].tolist() == data.tolist()
