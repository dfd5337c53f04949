"""Calling kernels, their cache, threads and buffers."""
