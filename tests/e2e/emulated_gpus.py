"""GPUs in the CUDA emulator that a test can slow down, hang or break. See docs/reference/cuda.md."""

import numpy as np

from daemon_process import BUILD, wait_until
from small_events import graph

EMULATOR = BUILD / ".libs" / "cuda_emulator.so"


def marked(word):
    """A graph that makes the GPU that it is sent to FAIL or HANG, or its worker EXIT."""
    event = graph()
    event["node_features"][0, :2] = np.frombuffer(f"GPU:{word}".encode(), np.float32)
    return event


class EmulatedGpus:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def env(self, count=1, **settings):
        """sm_80 has the smaller cuBLAS workspace, which the emulator is quicker to fill."""
        settings = {"gpus": count, "faults": self.folder, "sm": 80, **settings}
        variables = {f"TRACKD_EMULATOR_{name.upper()}": str(value) for name, value in settings.items()}
        return {"TRACKD_CUDA_MODULE": str(EMULATOR), **variables}

    def set(self, fault, gpu=0):
        (self.folder / f"{fault}-{gpu}").touch()

    def clear(self, fault, gpu=0):
        (self.folder / f"{fault}-{gpu}").unlink(missing_ok=True)

    def having(self, fault):
        return sorted(int(path.name.split("-")[1]) for path in self.folder.glob(f"{fault}-*"))

    def wait_until_hung(self):
        """Until a thread is blocked. Returns its GPU."""
        return wait_until(lambda: self.having("hung"))[0]
