"""A file for each library whose objects fastroc takes."""
