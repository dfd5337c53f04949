"""Step 4: the figures as JSON, as tables and as a picture."""
