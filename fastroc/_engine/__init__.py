"""Checks input, plans buckets and runs kernels on threads."""
