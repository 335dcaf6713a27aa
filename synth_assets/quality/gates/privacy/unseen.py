"""Closeness that is no copy. It shows only beside real rows that the generator never saw."""

import numpy as np

from synth_assets.quality.departures import Departures
from synth_assets.quality.holdout import Trial
from synth_assets.quality.records import QUERIES, SEARCHED_ROWS, RecordSpace
from synth_assets.quality.samples import MIN_ROWS, Sample
from synth_assets.quality.statistics.closeness import closest_share, membership_aucs
from synth_assets.quality.statistics.noise import deviates

CHANCE = 0.5
TOLERANCE = 0.1
# Points must follow the streets that the source shows, and enough of them trace the model's cells for an attacker.
# Real sites moved a few metres score 0.8 to 1 on both.
PLACE_TOLERANCE = 0.2
RELEASES = 8  # of the source's size, over which an attack is averaged


def against_unseen(trial: Trial, space: RecordSpace, risk: float) -> list[Departures]:
    def over_chance(key: str, title: str, value: float, error: float, tolerance: float) -> Departures:
        return Departures(key, title, value, CHANCE + tolerance, CHANCE + deviates(risk) * error, real=CHANCE)

    found = []
    seen, unseen, units = _matched(trial.seen, trial.unseen)
    if min(len(seen), len(trial.synthetic)) >= MIN_ROWS:
        share = closest_share(space.embed(seen), space.embed(unseen), space.embed(trial.synthetic.head(QUERIES)), units)
        title = "Share of rows closer to a training row than to an unseen one"
        found.append(over_chance("closest_record", title, *share, TOLERANCE))

        attacks = np.array([_attack(fold, space) for fold in trial.folds or [trial]])
        usual, many, variance = attacks.mean(axis=0)
        title, error = "AUC of a membership attack with ", np.sqrt(variance / len(attacks))
        found.append(over_chance("membership", title + "as many rows as the source", usual, error, TOLERANCE))
        if len(trial.synthetic) > len(trial.seen):
            found.append(over_chance("membership_many", title + "many more rows", many, error, PLACE_TOLERANCE))

    seen, unseen, units = _matched(trial.seen.located, trial.unseen.located)
    if min(len(seen), len(trial.synthetic.located)) >= MIN_ROWS:
        share = closest_share(seen.points, unseen.points, trial.synthetic.located.points, units)
        title = "Share of points closer to a training site than to an unseen one"
        found.append(over_chance("closest_site", title, *share, PLACE_TOLERANCE))
    return found


def _attack(trial: Trial, space: RecordSpace) -> tuple[float, float, float]:
    """The AUC given as many synthetic rows as were seen, and given them all; and its variance, Mann and Whitney's."""
    seen, unseen, drawn = (space.embed(s.head(SEARCHED_ROWS)) for s in (trial.seen, trial.unseen, trial.synthetic))
    targets, size = QUERIES // 2, len(trial.seen)
    releases = [drawn[i * size :][:size] for i in range(np.clip(len(drawn) // size, 1, RELEASES))]
    *each, whole = membership_aucs([*releases, drawn], seen[:targets], unseen[:targets], np.vstack([seen, unseen]))
    n, m = (len(sample) / sample.crowding for sample in (trial.seen.head(targets), trial.unseen.head(targets)))
    return float(np.mean(each)), whole, (n + m + 1) / (12 * n * m)


def _matched(seen: Sample, unseen: Sample) -> tuple[Sample, Sample, np.ndarray]:
    """As many whole units of each, so that chance is a half; and the units of both, told apart."""
    count = min(SEARCHED_ROWS, *(sample.units.max(initial=-1) + 1 for sample in (seen, unseen)))
    rng = np.random.default_rng(0)
    seen, unseen = (s.take(rng.permutation(s.units.max(initial=-1) + 1)[s.units] < count) for s in (seen, unseen))
    return seen, unseen, np.concatenate([seen.units, unseen.units + count])
