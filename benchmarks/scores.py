"""Fidelity and memorisation against a holdout. It shares no statistic with the gates, so that it can catch them out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.peers import Shared

DETECTION, SITES, COPIES = "Detection", "Closest site", "Copied rows"
TREES = {"max_iter": 100, "learning_rate": 0.15, "early_stopping": False, "random_state": 0}
RARE = 5  # levels with fewer training rows count as one, so that pooling them is not what gives a generator away
MOST_LEVELS = 254  # scikit-learn's trees take no more
NEIGHBOURS = 8
GEOCENTRIC = "EPSG:4978"


@dataclass(frozen=True)
class Judge:
    table: Shared
    train: pd.DataFrame
    holdout: pd.DataFrame
    predicted: str | None

    def floor(self) -> dict[str, float]:
        """What a second real sample scores."""
        return self._fidelity(self._train)

    def scores(self, frame: pd.DataFrame) -> dict[str, float]:
        drawn = self._comparable(frame)
        seen = self._train.drop_duplicates()
        copied, by_chance = (len(rows.merge(seen)) / len(rows) for rows in (drawn, self._holdout))
        halves = (self._train, self._holdout, drawn)
        return self._fidelity(drawn) | {
            "Closest record": _nearer_first(*map(self._records, halves)),
            SITES: _nearer_first(*map(self._metres, halves)),
            COPIES: copied - by_chance,
        }

    def _fidelity(self, drawn: pd.DataFrame) -> dict[str, float]:
        both = pd.concat([self._holdout, drawn])
        is_drawn = np.arange(len(both)) >= len(self._holdout)
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        auc = cross_val_score(HistGradientBoostingClassifier(**TREES), both, is_drawn, cv=folds, scoring="roc_auc")
        utility = {"Utility loss": self._real_r2 - self._r2(drawn)} if self.predicted else {}
        return {DETECTION: auc.mean(), **utility, "Moran error": (self._moran(drawn) - self._real_moran).abs().mean()}

    @cached_property
    def _train(self) -> pd.DataFrame:
        return self._comparable(self.train)

    @cached_property
    def _holdout(self) -> pd.DataFrame:
        return self._comparable(self.holdout)

    @cached_property
    def _real_r2(self) -> float:
        return self._r2(self._train)

    @cached_property
    def _real_moran(self) -> pd.Series:
        return self._moran(self._holdout)

    def _comparable(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Labels as the training half's categories, and numbers in single precision, which some generators work in."""
        columns = {}
        for name in self.train:
            if name in self.table.labels:
                counts = self.train[name].value_counts().head(MOST_LEVELS)
                common = counts.index[counts >= RARE]
                codes = pd.Series(common.get_indexer(frame[name]) + 1).mask(frame[name].isna().to_numpy(), -1)
                columns[name] = pd.Categorical.from_codes(codes, range(len(common) + 1))
            else:
                columns[name] = frame[name].to_numpy("float32", na_value=np.nan).astype(float)
        return pd.DataFrame(columns)

    def _ranks(self, values: pd.Series) -> np.ndarray:
        """Values as quantiles of the two real halves. Null lies half the range below the least."""
        real = np.sort(pd.concat([self._train[values.name], self._holdout[values.name]]).dropna())
        return np.where(values.isna(), -0.5, np.searchsorted(real, values) / len(real))

    def _r2(self, rows: pd.DataFrame) -> float:
        learnt, tested = (
            (known.drop(columns=self.predicted), self._ranks(known[self.predicted]))
            for known in (rows.dropna(subset=self.predicted), self._holdout.dropna(subset=self.predicted))
        )
        return HistGradientBoostingRegressor(**TREES).fit(*learnt).score(*tested)

    def _records(self, rows: pd.DataFrame) -> np.ndarray:
        """Points in which two levels lie half as far apart as a measure's two ends."""
        parts = [
            pd.get_dummies(values).to_numpy() / 8**0.5 if name in self.table.labels else self._ranks(values)
            for name, values in rows.items()
        ]
        return np.column_stack(parts)

    def _metres(self, rows: pd.DataFrame) -> np.ndarray:
        x, y, crs = (self.table.location[key] for key in ("x", "y", "crs"))
        to_space = Transformer.from_crs(CRS(crs).to_3d(), GEOCENTRIC, always_xy=True)
        return np.column_stack(to_space.transform(rows[x], rows[y], np.zeros(len(rows))))

    def _moran(self, rows: pd.DataFrame) -> pd.Series:
        """Moran's I of each measure's ranks, with a null taken for the mean."""
        ranks = rows.drop(columns=[*self.table.labels, self.table.location["x"], self.table.location["y"]]).rank()
        centred = (ranks - ranks.mean()).fillna(0)
        weights = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(self._metres(rows)).kneighbors_graph() / NEIGHBOURS
        return ((centred * (weights @ centred.to_numpy())).sum() / (centred**2).sum()).fillna(0)


def _nearer_first(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> float:
    """The share of points nearer the first set than the second. A tie counts half."""
    a, b = (NearestNeighbors(n_neighbors=1).fit(each).kneighbors(points)[0] for each in (first, second))
    return float(np.mean(1 + np.sign(b - a)) / 2)
