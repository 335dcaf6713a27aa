"""What every part of the report draws from: both tables as the gates saw them, and the gates' figures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.quality.samples import Layout, Sample
from synth_assets.quality.verdict import Figure, Verdict
from synth_assets.tables.schema import Column

ROW_SHARES = ("null_share", "declared_rules", "found_rules")


@dataclass(frozen=True)
class Views:
    layout: Layout
    real: Sample
    synthetic: Sample  # drawn in groups too: another generator's rows, or those of a failed run, may be real ones
    verdict: Verdict

    @property
    def samples(self) -> tuple[Sample, Sample]:
        return self.real, self.synthetic

    @property
    def min_group(self) -> int:
        return self.layout.min_group

    @property
    def places(self) -> range:
        """Where the location and the destination start in a sample's axes."""
        return range(0, self.real.axes.shape[1], 2)

    def column(self, sample: Sample, name: str) -> np.ndarray:
        return sample.values[:, self.layout.measures.index(name)]

    def described(self, name: str) -> Column | None:
        """None for a derived measure."""
        return next((column for column in self.layout.schema.columns if column.name == name), None)

    def figures(self, measure: str) -> list[Figure]:
        """For each column, pair or rule, the worst first."""
        return self._by_measure.get(measure, [])

    def counts_few(self, figure: Figure) -> bool:
        """Whether its real side is a share of the rows that would tell the size of a small group."""
        return figure.measure in ROW_SHARES and 0 < round((figure.real or 0) * len(self.real)) < self.min_group

    def worst_of_halves(self, measure: str) -> float | None:
        leads = (figure for gate in self.verdict.gates.values() for figure in gate.figures)
        return next((figure.halves for figure in leads if figure.measure == measure), None)

    @cached_property
    def _by_measure(self) -> dict[str, list[Figure]]:
        figures: dict[str, list[Figure]] = {}
        for gate in self.verdict.gates.values():
            for figure in gate.breakdown:
                figures.setdefault(figure.measure, []).append(figure)
        return figures


def severity(figure: Figure | None, score: float | None = None) -> float:
    """A figure's value, or another score on its scale, from 0 at the ideal to 1 at the limit."""
    if figure is None or figure.threshold is None:
        return 0.0
    ideal = (
        (figure.real or 0.0) if figure.synthetic is None else 0.0
    )  # `real` alone is the value by chance: an AUC's 0.5
    excess = (figure.value if score is None else score) - ideal
    if excess <= 0:
        return 0.0
    return excess / (figure.threshold - ideal) if figure.threshold > ideal else np.inf
