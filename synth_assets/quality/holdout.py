"""Real rows that a generator never saw: the user's own holdout, or else those kept from a twin of the model."""

from dataclasses import dataclass, replace

import numpy as np

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.quality.comparison import Comparison
from synth_assets.quality.samples import MIN_ROWS, Layout, Sample, first_half
from synth_assets.tables.encoding import units
from synth_assets.tables.sampling import without_dominance
from synth_assets.tables.schema import Table

TWIN_ROWS = 10_000  # at most: a model of fewer rows holds on to each no less, and the fit costs less
DRAWN_ROWS = 20_000  # an attack gains from more rows, and whoever holds the model can draw any number
FEW_ROWS = 400  # under it, a model of half the rows gives away much more than one of all, and more twins are cheap
FOLDS = 5
UNMEASURED = "Not measured: the closest-record and closest-site shares and the membership attack. "


@dataclass(frozen=True)
class Trial:
    seen: Sample
    unseen: Sample
    synthetic: Sample  # from a generator that learnt from `seen`
    folds: tuple[Trial, ...] = ()  # for an attack, which needs no equal sides: twins that each saw most of the rows


def find_trial(
    real: Table, both: Comparison, holdout: Table | None, *, with_twin: bool
) -> tuple[Trial | None, list[str]]:
    """The best trial to be had, and what the user should know of it."""
    if holdout is not None:
        if not len(holdout):
            raise InputError("The holdout has no rows.")
        unseen = both.layout.sample(without_dominance(holdout, both.layout.min_group))
        return Trial(both.source, unseen, both.synthetic), []
    if not with_twin:
        return None, [UNMEASURED + "They need a holdout: real rows that the generator never saw."]
    try:
        trial = _twin_trial(real, both.layout, both.config)
    except InputError:
        return None, [UNMEASURED + "They need a twin of the model, and half of the source is too little to fit one."]
    return trial, [f"Figures that need unseen rows come from a twin of the model, fitted on {len(trial.seen):,} rows."]


def _twin_trial(real: Table, layout: Layout, config: Config) -> Trial:
    """The published model learns from every row, so its twin, with the same config, learns from half of the units."""
    from synth_assets.model.fitting import fit_table

    def twin(seen: np.ndarray, unseen: np.ndarray) -> Trial:
        training, holdout = (real.take(np.flatnonzero(rows)) for rows in (seen, unseen))
        drawn = fit_table(training, config).table(DRAWN_ROWS, 0)
        return Trial(layout.sample(training), layout.sample(holdout), layout.sample(drawn))

    keys = units(real)
    kept = np.random.default_rng(1).random(keys.max() + 1)[keys] < 2 * TWIN_ROWS / len(real)
    first = first_half(keys)
    trial = twin(kept & first, kept & ~first)
    if len(real) >= FEW_ROWS or keys.max() < FOLDS * MIN_ROWS:
        return trial
    fold = np.random.default_rng(1).permutation(keys.max() + 1)[keys] % FOLDS
    return replace(trial, folds=tuple(twin(fold != k, fold == k) for k in range(FOLDS)))
