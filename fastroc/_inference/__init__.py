"""Intervals and comparisons from rows, and the bootstrap."""
