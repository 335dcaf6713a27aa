"""Choosing among a few states by log-odds: from local shares, a linear guess and boosted trees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.model.calibration.leaning import Leanings
from synth_assets.model.chain.guess import Guess, fit_guess
from synth_assets.model.chain.training import Lesson
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.sampling.block import GUESS, LOCAL, Block, bin_scores
from synth_assets.model.sampling.noise import Noise
from synth_assets.model.trees.boosting import boost
from synth_assets.model.trees.forest import Forest
from synth_assets.model.trees.softmax import softmax
from synth_assets.space.compiled import kernel

MAX_STATES = 32  # a bit for each in a mask
BARRED = 25.0  # log-odds. Not infinite, so that a row for which every state is barred still gets one
MIN_EXPECTED = 8.0  # a combination that chance would show this often, and the source never does, is barred
RING_PRIORS = (
    3.0,
    15.0,
    20.0,
)  # in rows: how far each ring's shares lean on those of the ring around it


@dataclass(frozen=True)
class Odds:
    local: Guess
    guess: Guess
    by_patch: np.ndarray  # (states, cells or 1)
    slopes: np.ndarray  # of each state's log-odds on the guess
    forest: Forest
    mask_features: np.ndarray
    masks: np.ndarray  # (mask features, 256): the states that each bin bars, as bits
    leanings: Leanings | None = None

    @cached_property
    def features(self) -> set[int]:
        own = self.forest.features | set(self.mask_features.tolist())
        return own | self.local.inputs | self.guess.inputs

    def log_odds(self, block: Block) -> np.ndarray:
        """(states, rows)."""
        guess = self.guess.apply(block)
        if len(self.forest.splits):
            bin_scores(self.local.apply(block), block.bins[LOCAL])
            bin_scores(guess, block.bins[GUESS])
        sums = _start(
            self.by_patch, block.patch, self.slopes, guess, _barred(block.bins, self.mask_features, self.masks)
        )
        self.forest.add_to(sums[1:], block.bins)
        if self.leanings:
            self.leanings.add_to(sums, block)
        return sums

    def chances(self, block: Block) -> np.ndarray:
        sums = self.log_odds(block)
        softmax(sums, sums)
        return sums

    def draw(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        chances = self.chances(block)
        return _pick(chances, noise.uniforms(block, rng))

    def giving(self, shares: np.ndarray, block: Block, rows: np.ndarray) -> Odds:
        """With the intercepts at which these rows' chances average to `shares`: exact even for rare states."""
        log_odds, shift = self.log_odds(block).take(rows, axis=1), np.zeros(len(shares), np.float32)
        for _ in range(3):
            chances = log_odds + shift[:, None]
            softmax(chances, chances)
            shift += np.log(shares / (chances.mean(1) + 1e-9)).clip(-1, 1)
        return self.favouring(shift)

    def favouring(self, log_odds: np.ndarray) -> Odds:
        return replace(self, by_patch=self.by_patch + log_odds[:, None].astype(np.float32))


def fit_odds(
    lesson: Lesson,
    state: np.ndarray,
    positions: np.ndarray,
    local: Guess,
    local_seen: np.ndarray,
    rng: np.random.Generator,
) -> Odds:
    """`positions` are the states' normal scores, which `lesson.target` holds for each row."""
    shares = np.bincount(state) / len(state)
    guess, fitted, leverage = fit_guess(lesson)
    seen = (fitted - leverage * lesson.target) / (1 - leverage)  # as if the row were new
    if seen @ lesson.target <= 0:  # such a guess leans away from each row's own state, which trees would then read
        guess, seen = guess.times(0), seen * 0
    maskers, masks = _find_masks(lesson, state, shares)
    by_patch, by_row = _local_odds(lesson, state, shares)
    base, flat = np.log(shares)[:, None].astype(np.float32), np.zeros(len(shares), np.float32)
    start = _start(base, lesson.patch, flat, seen.astype(np.float32), _barred(lesson.bins, maskers, masks))
    # Normal theory would give the guess's ramp these intercepts too, so they take a weight of their own.
    squares = np.broadcast_to(-(positions[:, None] ** 2) / 2, start.shape)
    ramps = np.stack([positions[:, None] * seen, squares, by_row]).astype(np.float32)
    boosted = boost(
        lesson.binned({LOCAL: local_seen, GUESS: seen}), state, start, ramps, rng, min_group=lesson.min_group
    )
    slope, bend, trust = boosted.weights
    leaves = boosted.forest.leaves
    return Odds(
        local,
        guess,
        (base + bend * squares[:, :1] + trust * by_patch).astype(np.float32),
        (slope * positions).astype(np.float32),
        Forest(boosted.forest.splits, np.ascontiguousarray(leaves[:, 1:] - leaves[:, :1])),  # only differences count
        lesson.features[maskers],
        masks,
    )


def _local_odds(lesson: Lesson, state: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much likelier each state is in each cell than overall, and near each row with its own unit left out."""
    if lesson.surroundings is None:
        return np.zeros((len(shares), 1)), np.zeros((len(shares), len(state)))
    sums = [lesson.surroundings.sums((state == k).astype(float)) for k in range(len(shares))]

    def smoothed(counts: np.ndarray) -> np.ndarray:
        local = shares[:, None]
        for ring in reversed(range(len(RING_PRIORS))):
            local = (counts[:, ring] + RING_PRIORS[ring] * local) / (counts[:, ring].sum(0) + RING_PRIORS[ring])
        return np.log(local / shares[:, None])

    return smoothed(np.stack([cells for cells, _ in sums])), smoothed(np.stack([rows for _, rows in sums]))


def _find_masks(lesson: Lesson, state: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the lesson's predictors bar states, and how: by single bins, or by all bins past the last one seen."""
    maskers, masks = [], []
    for k, (variable, bins) in enumerate(zip(lesson.predictors, lesson.bins, strict=True)):
        seen = np.bincount(bins.astype(np.intp) * len(shares) + state, minlength=256 * len(shares)).reshape(256, -1)
        expected = seen.sum(1, keepdims=True) * shares / lesson.rows_per_unit
        barred = (seen == 0) & (expected >= MIN_EXPECTED)
        for way in () if variable.levels or variable.name.startswith(HIDDEN) else (slice(1, None), slice(None, 0, -1)):
            unseen = seen[way].cumsum(0) == 0
            barred[way] |= unseen & ((expected[way] * unseen).sum(0) >= 2 * MIN_EXPECTED)
        if barred.any():
            maskers.append(k)
            masks.append(barred @ (1 << np.arange(len(shares))))
    return np.array(maskers, np.int32), np.array(masks, np.uint32).reshape(-1, 256)


@kernel
def _barred(bins: np.ndarray, features: np.ndarray, masks: np.ndarray) -> np.ndarray:
    out = np.zeros(bins.shape[1], np.uint32)
    for k in range(len(features)):
        mask, column = masks[k], bins[features[k]]
        for i in range(len(out)):
            out[i] |= mask[column[i]]
    return out


@kernel
def _start(
    by_patch: np.ndarray, cell: np.ndarray, slopes: np.ndarray, guess: np.ndarray, barred: np.ndarray
) -> np.ndarray:
    sums, last = np.empty((len(slopes), len(cell)), np.float32), np.uint32(by_patch.shape[1] - 1)
    for k in range(len(slopes)):
        slope, bit = slopes[k], np.uint32(1 << k)
        for i in range(len(cell)):
            penalty = np.float32(BARRED) if barred[i] & bit else np.float32(0)
            sums[k, i] = by_patch[k, min(np.uint32(cell[i]), last)] + slope * guess[i] - penalty
    return sums


@kernel
def _pick(chances: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    state, left = np.zeros(len(uniforms), np.uint32), uniforms * np.float32(1 - 2e-6)  # the sum may round below 1
    for k in range(len(chances) - 1):
        for i in range(len(state)):
            left[i] -= chances[k, i]
            state[i] += np.uint32(left[i] > 0)
    return state
