"""Confusion, Sweep and all that their methods need; areas; groups."""
