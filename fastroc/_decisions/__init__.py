"""Discrete points, the convex hull across models, and costs."""
