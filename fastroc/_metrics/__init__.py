"""The thin public functions from rows: areas, groups, DeLong and the bootstrap."""
