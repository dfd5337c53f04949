"""Areas and curves without the full table, by ranking one class among the other."""
