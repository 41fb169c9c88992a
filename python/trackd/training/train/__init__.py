"""Training, which alone needs PyTorch."""
