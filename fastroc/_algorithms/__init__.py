"""One file for each algorithm, with its kernels beside the Python that drives them."""
