"""The `privacy` gate: synthetic rows and sites are no closer to the real ones than unseen real ones would be."""

from dataclasses import replace

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures
from synth_assets.quality.gates.privacy.copies import copies
from synth_assets.quality.gates.privacy.unseen import CHANCE, against_unseen
from synth_assets.quality.holdout import Trial
from synth_assets.quality.records import RecordSpace

MEASURES = 9
ADVICE = "Do not share this table. Raise `privacy.min_group`, or name who is protected as `privacy.unit`."


def measure(
    both: Comparison, space: RecordSpace, trial: Trial | None, risk: float, tolerance: float | None = None
) -> list[Departures]:
    """A `tolerance` is the excess over chance that every measure allows."""
    risk = 2 * risk / MEASURES  # one-sided
    excesses, shares = copies(both, space, risk), against_unseen(trial, space, risk) if trial else []
    return [
        replace(found, advice=ADVICE, tolerance=found.tolerance if tolerance is None else chance + tolerance)
        for chance, group in ((0, excesses), (CHANCE, shares))
        for found in group
    ]
