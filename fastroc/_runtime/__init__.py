"""Compiling, caching and running kernels. The only part that imports Numba."""
