"""The thin public functions from rows: areas, groups, intervals and events."""
