"""Structured pruning. See docs/reference/trackd-model.md."""
