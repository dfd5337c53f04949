"""Step 1: from the arguments to the options of one command, and the columns that they name."""
