"""The values that add and are saved, and what their methods need."""
