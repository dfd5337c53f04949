"""Step 3: from batches of rows to the figures, in the shape of the JSON that is printed."""
