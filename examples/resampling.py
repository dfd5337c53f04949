"""Sweep a tree by under-sampling and by SMOTE, and see which wins at which cost.

A tree gives one point of ROC space. Changing the balance that it trains on moves the point. The
data are synthetic. This needs imbalanced-learn.
"""

from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import fastroc

BALANCES = 0.05, 0.1, 0.25, 0.5, 1.0
"""Positives for each negative, after resampling."""


def main() -> None:
    """Print the range of costs for each classifier on the hull."""
    features, labels = make_classification(
        10_000, n_features=8, n_informative=5, weights=[0.97], flip_y=0.01, random_state=0
    )
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(features, labels))

    def cross_validate(sampler: object) -> list[fastroc.Confusion]:
        model = make_pipeline(sampler, DecisionTreeClassifier(min_samples_leaf=5, random_state=0))
        return [
            fastroc.confusion(
                labels[test], model.fit(features[train], labels[train]).predict(features[test])
            )
            for train, test in folds
        ]

    curves = {
        name: fastroc.Points.from_confusions(
            {b: cross_validate(sampler(sampling_strategy=b, random_state=0)) for b in BALANCES}
        )
        for name, sampler in (("under-sampling", RandomUnderSampler), ("SMOTE", SMOTE))
    }
    for name, curve in curves.items():
        print(f"{name}: area {curve.auc():.3f}")
    print("\nCost of a miss, in false alarms: the classifier to use")
    for each in fastroc.convex_hull(curves).cost_ranges():
        point = each.point
        corner = "flag everything" if point.tpr else "flag nothing"
        choice = f"{point.source} to a balance of {point.threshold}" if point.source else corner
        print(f"{each.low:7.2f} to {each.high:7.2f}: {choice}")


if __name__ == "__main__":
    main()
