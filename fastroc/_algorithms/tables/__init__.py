"""Distinct values: their table, their bins and their numbers."""
