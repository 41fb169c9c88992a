"""Imports PyTorch Geometric, even beside a PyTorch that no longer has torch.jit.script.

PyTorch Geometric 2.8 calls that on two of its classes as it is imported. They work as well unscripted.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", getattr(torch.jit, "script", lambda plain: plain), create=True):
    import torch_geometric.nn as geometric  # type: ignore[import-untyped]

__all__ = ["geometric"]
