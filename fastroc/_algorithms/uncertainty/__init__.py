"""Variances, resamples and the intervals that follow from them."""
