"""Real rows that a generator never saw: the user's own holdout, or else those kept from a twin of the model."""

from dataclasses import dataclass

import numpy as np

from synth_assets.config import Config
from synth_assets.quality.samples import Layout, Sample, first_half
from synth_assets.tables.encoding import units
from synth_assets.tables.schema import Table

TWIN_ROWS = 10_000  # at most: a model of fewer rows holds on to each no less, and the fit costs less
DRAWN_ROWS = 20_000  # an attack gains from more rows, and whoever holds the model can draw any number


@dataclass(frozen=True)
class Trial:
    seen: Sample
    unseen: Sample
    synthetic: Sample  # from a generator that learnt from `seen`


def twin_trial(real: Table, layout: Layout, config: Config) -> Trial:
    """The published model learns from every row, so its twin, with the same config, learns from half of the units."""
    from synth_assets.model.fitting import fit_table

    keys = units(real)
    kept = np.random.default_rng(1).random(keys.max() + 1)[keys] < 2 * TWIN_ROWS / len(real)
    first = first_half(keys)
    seen, unseen = (real.take(np.flatnonzero(kept & side)) for side in (first, ~first))
    return Trial(*map(layout.sample, (seen, unseen, fit_table(seen, config).table(DRAWN_ROWS, 0))))
