"""A condition on sensors: whole series are drawn and then filtered, so a site keeps its matching rows, in order."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from synth_assets.model.kinds.sites import SITE
from synth_assets.model.sampling.block import joined
from synth_assets.model.sampling.dealing import BLOCK_ROWS
from synth_assets.model.sampling.decoding import Values
from synth_assets.model.steering.blocks import taken
from synth_assets.model.steering.sieve import Sieve


@dataclass(frozen=True)
class SeriesSieve(Sieve):
    def sift(self, candidates: int, rate: float, rng: np.random.Generator) -> Values:
        sites, found = self.dealer.sites, []
        assert sites is not None
        schedule, chances = sites.schedule, self.weights / self.weights.sum()
        first = schedule.first_row(rng.integers(len(schedule.counts), size=1))
        starts = np.append(np.arange(0, candidates, BLOCK_ROWS), candidates)
        edges = np.unique(schedule.site_of(first + starts - 1) + 1)
        for start, stop in pairwise(edges):
            counts = np.diff(schedule.first_row(np.arange(start, stop + 1)))
            cell = rng.choice(len(chances), len(counts), p=chances).astype(np.int32)
            values = sites.draw_rows(self.dealer.sampler, cell, counts, rng, self.field_key)
            values[SITE] = np.arange(start, stop).repeat(counts)
            found.append(taken(values, self._meeting(self.where, values)))
        return joined(found)

    def choose(self, values: Values, rows: range, rng: np.random.Generator) -> Values:
        """Sites come in no order, so the first will do. They are numbered from `rows`, which no other block has."""
        values = {name: column[: len(rows)] for name, column in values.items()}
        values[SITE] = rows.start + np.unique(values[SITE], return_inverse=True)[1]
        return self._with_shapes(values, rng)
