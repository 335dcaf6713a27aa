"""How unusual each row of a table is, against a reference table."""

from synth_assets.quality.outliers.scoring import Scorer, fit_scorer, score_outliers
from synth_assets.quality.outliers.writing import write_outliers

__all__ = ["Scorer", "fit_scorer", "score_outliers", "write_outliers"]
