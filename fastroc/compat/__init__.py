"""scikit-learn's metrics, with its signatures and results, on fastroc's kernels.

Ordinary binary input never imports scikit-learn. Anything else is handed to it, so that its
results, warnings and errors stay its own.
"""

from fastroc._public import publish as _publish
from fastroc.compat._predictions import (
    accuracy_score,
    balanced_accuracy_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    matthews_corrcoef,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from fastroc.compat._scores import (
    auc,
    average_precision_score,
    det_curve,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "confusion_matrix",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "matthews_corrcoef",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]

_publish(__name__, __all__)
