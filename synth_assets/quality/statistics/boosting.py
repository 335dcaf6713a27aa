"""What boosted trees learn from synthetic rows: to tell them from real ones, and to predict real ones."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score

# Small enough to fit in every run. A larger detector sees more, so the AUC is a lower bound.
TREES: dict[str, Any] = {
    "max_iter": 25,
    "learning_rate": 0.3,
    "max_leaf_nodes": 16,
    "max_bins": 63,
    "early_stopping": False,
    "random_state": 0,
}


def detection_auc(real: np.ndarray, synthetic: np.ndarray, testing: np.ndarray) -> float:
    """The classifier two-sample test (Lopez-Paz and Oquab 2017). `testing` marks the rows of both to score it on."""
    rows, is_synthetic = np.concatenate([real, synthetic]), np.arange(len(testing)) >= len(real)
    known = _observed(rows[~testing])
    detector = HistGradientBoostingClassifier(**TREES).fit(known, is_synthetic[~testing])
    return float(roc_auc_score(is_synthetic[testing], detector.decision_function(rows[testing])))


def prediction_r2(training: np.ndarray, testing: np.ndarray, target: int) -> float:
    """R² on the testing rows of a model of column `target`, fitted on the training rows (Esteban et al. 2017)."""
    model = HistGradientBoostingRegressor(**TREES).fit(_observed(np.delete(training, target, 1)), training[:, target])
    return float(r2_score(testing[:, target], model.predict(np.delete(testing, target, 1))))


def _observed(features: np.ndarray) -> np.ndarray:
    """Columns that are null throughout cannot be binned, and say as little when they are constant."""
    return np.where(np.isnan(features).all(axis=0), 0, features)
