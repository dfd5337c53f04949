"""The one sort, and the buckets and partitions that keep it in cache."""
