"""Step 2: from paths to batches of labels, scores and keys.

`paths` finds the files, and `formats` splits each into raw columns. `columns` turns a raw column
into numbers or codes, and `meanings` gives those their roles. `batches` drives them all.
"""
