"""Which rows are compared with which, and which of their columns and pairs can and should agree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.config import Config
from synth_assets.model.groups import has_group
from synth_assets.model.rules import Rules
from synth_assets.model.rules.finding import ancestors
from synth_assets.quality.samples import MIN_ROWS, Layout, Sample, first_half


@dataclass(frozen=True)
class Comparison:
    layout: Layout
    source: Sample  # all of it, any row of which might be copied
    real: Sample  # what the synthetic rows should resemble: a sample of the source, steered as they were
    synthetic: Sample
    rules: Rules
    config: Config

    def halves(self) -> Comparison:
        """One half of the source against the other, of which nothing was asked."""
        first = first_half(self.real.units)
        real, other = self.real.take(first), self.real.take(~first)
        config = self.config.model_copy(update={"correlations": (), "couplings": ()})
        return replace(self, source=real, real=real, synthetic=other, config=config)

    def located(self) -> Comparison:
        return replace(self, source=self.source.located, real=self.real.located, synthetic=self.synthetic.located)

    @property
    def least(self) -> int:
        """The fewest real units that a compared figure may rest on."""
        return max(MIN_ROWS, self.layout.min_group)

    @property
    def is_possible(self) -> bool:
        """Whether enough real units are left for any figure about them to be known, and to be shown."""
        return has_group(self.real.units, self.least)

    @cached_property
    def label_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """For each label, as how many independent rows the real and the synthetic sample count.

        Rows spread from rare levels tell nothing of the common ones, and move in small groups.
        """
        spread = self.layout.spread
        effect = 1 / (1 - spread) + spread * self.layout.min_group / 2
        real, synthetic = (sample.independent_rows(sample.labels) / effect for sample in (self.real, self.synthetic))
        return real, synthetic

    @cached_property
    def varied(self) -> np.ndarray:
        """The measures in which enough real units differ from the rest for their relations to be known."""
        result = np.zeros(len(self.layout.measures), bool)
        for j, column in enumerate(self.real.values.T):
            held = ~np.isnan(column)
            if held.any():
                result[j] = has_group(self.real.units[held & (column != np.median(column[held]))], self.least)
        return result

    @cached_property
    def related(self) -> np.ndarray:
        """The measures whose relations should be the source's: a coupling changes a column's on purpose."""
        return self.varied & ~self._following(*(column for column, _, _ in self.config.couplings))

    @cached_property
    def imposed(self) -> np.ndarray:
        """The Spearman correlations that the config asks for; NaN for the other pairs."""
        names = self.layout.measures
        result = np.full((len(names), len(names)), np.nan)
        for a, b, target in self.config.correlations:
            if a in names and b in names:
                result[names.index(a), names.index(b)] = result[names.index(b), names.index(a)] = target
        return result

    @cached_property
    def pairs(self) -> np.ndarray:
        """The pairs of measures that should relate as in the source, in both orders."""
        asked = np.eye(len(self.related), dtype=bool)
        for a, b, _ in self.config.correlations:
            asked |= np.outer(self._following(a), self._following(b))
        return np.outer(self.related, self.related) & ~asked & ~asked.T

    def _following(self, *names: str) -> np.ndarray:
        """Marks these measures, and those that rules derive from them."""
        return np.array(
            [not ancestors([name], self.rules.derived).isdisjoint(names) for name in self.layout.measures], bool
        )
