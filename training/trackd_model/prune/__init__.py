"""Structured pruning. See docs/pruning.md."""
