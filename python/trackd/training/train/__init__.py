"""Training. Only this folder and prune/ import PyTorch."""
