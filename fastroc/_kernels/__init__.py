"""Numba loops: arrays in, numbers out. The only part that imports numba."""
