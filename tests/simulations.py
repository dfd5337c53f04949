"""Populations whose true areas are known, and samples of them. Nothing here imports fastroc.

Each row has a latent standard normal value. A shape turns that into its score.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

PREVALENCE = 0.02
WITHIN_CLUSTER = 0.3
"""The correlation of the latent values of one class in one cluster."""


def _normal(spread):
    return lambda latent, auc: ndtri(auc) * math.hypot(1, spread) + spread * latent


def _hidden(latent, auc):
    """Score some positives like negatives, and the rest above them all."""
    quantile = ndtr(latent) / (2 * (1 - auc))
    return np.where(quantile < 1, ndtri(np.minimum(quantile, 1)), 20 + latent)


POSITIVE_SCORES = {
    "normal": _normal(1),
    "wide": _normal(2.5),
    "narrow": _normal(0.4),
    "exponential": lambda latent, auc: -ndtri(ndtr(-latent) ** (auc / (1 - auc))),
    "hidden": _hidden,
    "mingled": lambda latent, auc: -ndtri(ndtr(-latent) * 2 * (1 - auc)),  # With the top negatives.
}
SHAPES = [*POSITIVE_SCORES, "ratings", "flag"]


def scores_of(shape, auc, labels, latent):
    """Return scores whose true AUC is `auc`, or for ratings a little less."""
    if shape == "flag":
        return 1.0 * (latent + np.where(labels, 1, -1) * ndtri(auc) > 0)
    if shape == "ratings":
        return np.floor(scores_of("normal", auc, labels, latent)).clip(-1, 3)
    scores = latent.copy()
    scores[labels] = POSITIVE_SCORES[shape](latent[labels], auc)
    return scores


@functools.cache
def true_areas(shape, auc):
    """Return the population's AUC and average precision, by integrating over the latent values."""
    latent = np.tile(np.linspace(-7, 7, 40_000), 2)
    labels = np.arange(len(latent)) < len(latent) // 2
    _, rows = np.unique(-scores_of(shape, auc, labels, latent), return_inverse=True)
    density = np.exp(-(latent**2) / 2)
    recall_steps, fpr_steps = (
        np.bincount(rows, density * chosen) / density[chosen].sum() for chosen in (labels, ~labels)
    )
    recall, fpr = recall_steps.cumsum(), fpr_steps.cumsum()
    precision = PREVALENCE * recall / (PREVALENCE * recall + (1 - PREVALENCE) * fpr)
    return fpr_steps @ (recall - recall_steps / 2), recall_steps @ precision


class Design(NamedTuple):
    """How a sample is drawn."""

    positives: int
    """Their number on average."""
    clusters: int = 0
    dominant: float = 0
    """The share of the positives that one cluster holds on average, if one stands out."""
    one_in: int = 1
    """One negative in so many is kept, and weighs so much."""


class Sample:
    """Labels with their clusters and weights, on which any model can be scored."""

    def __init__(self, design, rng):
        size = round(design.positives / PREVALENCE)
        self._rng, self._count = rng, design.clusters
        clusters = np.arange(size) % design.clusters if design.clusters else None
        while True:  # No interval is given from under two units of positives.
            chances = PREVALENCE if clusters is None else self._chances(design)[clusters]
            labels = rng.random(size) < chances
            if len(set(np.flatnonzero(labels) if clusters is None else clusters[labels])) > 1:
                break
        kept = (
            slice(None) if design.one_in == 1 else labels | (rng.random(size) < 1 / design.one_in)
        )
        self.labels, self.clusters = labels[kept], None if clusters is None else clusters[kept]
        self.weights = None if design.one_in == 1 else np.where(self.labels, 1.0, design.one_in)
        self._latent = self._draw_latent()

    def scores(self, shape, auc, correlation=1):
        """Return a model's scores, whose latent values are so correlated with the sample's."""
        latent = self._latent
        if correlation < 1:
            latent = correlation * latent + math.sqrt(1 - correlation**2) * self._draw_latent()
        return scores_of(shape, auc, self.labels, latent)

    def _chances(self, design):
        if not design.dominant:
            return PREVALENCE * self._rng.exponential(size=self._count)
        others = [(1 - design.dominant) / (self._count - 1)] * (self._count - 1)
        return PREVALENCE * self._count * np.array([design.dominant, *others])

    def _draw_latent(self):
        noise = self._rng.standard_normal(len(self.labels))
        if self.clusters is None:
            return noise
        shared = self._rng.standard_normal((self._count, 2))[self.clusters, 1 * self.labels]
        return math.sqrt(WITHIN_CLUSTER) * shared + math.sqrt(1 - WITHIN_CLUSTER) * noise


def holds(interval, truth):
    return interval.low <= truth <= interval.high


def shares_near(limits, trial, *, batch, most):
    """Return how often each outcome of `trial(rng)` is true, to be judged against its limit.

    Trials go on in batches, up to `most`, while any share is within three standard errors of its
    limit. So the close cases get the most trials. A limit of NaN asks for none.
    """
    rng, outcomes, limits = np.random.default_rng(0), [], np.array(limits)
    while True:
        outcomes += [trial(rng) for _ in range(batch)]
        shares = np.mean(outcomes, axis=0)
        unsettled = np.abs(shares - limits) < 3 * np.sqrt(limits * (1 - limits) / len(outcomes))
        if len(outcomes) >= most or not unsettled.any():
            return shares
