"""Runs of positive rows, and the rows within their reach."""
