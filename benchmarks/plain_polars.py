"""The AUC of columns y and s as a Polars expression: the peer to beat for groups."""

import polars as pl

_positives = pl.col("y").sum().cast(pl.Float64)
_pairs_won = pl.col("s").rank().filter("y").sum() - _positives * (_positives + 1) / 2
AUC = (_pairs_won / (_positives * (pl.len() - _positives))).alias("auc")
