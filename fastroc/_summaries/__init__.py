"""Sketches, merging, and saved files."""
