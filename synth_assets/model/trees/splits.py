"""The search for the best split, by histograms."""

from dataclasses import dataclass

import numpy as np

from synth_assets.space.compiled import inlined, kernel

LANES = 3  # targets searched at once; with the count they fill 16 bytes
RIDGE = np.float32(2.0)


@dataclass(frozen=True)
class Binned:
    """Training rows as trees see them."""

    bins: np.ndarray  # (predictors, rows)
    widths: np.ndarray  # the number of bins of each predictor
    nominal: np.ndarray  # whether a single bin of the predictor may be split off
    features: np.ndarray  # each predictor's row in a block
    units: np.ndarray


@inlined
def goes_right(value: np.uint8, low: np.uint8, span: np.uint8) -> bool:
    """A split sends bins `low` to `low + span` left. The subtraction wraps, so one comparison tests both ends."""
    return bool(np.uint8(value - low) > span)


@kernel
def best_split(
    bins: np.ndarray,
    widths: np.ndarray,
    nominal: np.ndarray,
    rows: np.ndarray,
    node: np.ndarray,
    nodes: int,
    targets: np.ndarray,
    least: int,
) -> tuple[int, int, int, float]:
    """The predictor, low, span and gain of the one split that, made in all `nodes`, most lowers the squared error.

    `node` and `targets`, which has one column or LANES, go with `rows`. A side with under `least` rows gains nothing.
    """
    best = (0, 0, 255, 0.0)
    lanes = targets.shape[1]
    room = np.empty(nodes * 256 * (LANES + 1), np.float32)
    for predictor in range(len(bins)):
        width, column = widths[predictor], bins[predictor]
        sums = room[: nodes * width * (LANES + 1)].reshape(nodes * width, LANES + 1)
        sums[:] = 0
        if lanes == 1:
            for i in range(len(rows)):
                slot = np.uint32(node[i] * width + column[rows[i]])
                sums[slot, 0] += targets[i, 0]
                sums[slot, LANES] += np.float32(1)
        else:
            for i in range(len(rows)):
                slot = np.uint32(node[i] * width + column[rows[i]])
                for lane in range(LANES):
                    sums[slot, lane] += targets[i, lane]
                sums[slot, LANES] += np.float32(1)
        for alone in range(1 + nominal[predictor]):
            gains = _gains(sums, nodes, width, alone == 1, least)
            at = int(gains.argmax())
            if gains[at] > best[3]:
                best = (predictor, at if alone else 0, 0 if alone else at, float(gains[at]))
    return best


@inlined
def _gains(sums: np.ndarray, nodes: int, width: int, alone: bool, least: int) -> np.ndarray:
    """The gain from parting each bin, alone or with those before it, from the others."""
    gains, zero = np.zeros(width, np.float32), np.float32(0)
    for start in range(0, nodes * width, width):
        all_a = all_b = all_c = all_n = a = b = c = n = zero
        for k in range(start, start + width):
            all_a, all_b, all_c, all_n = all_a + sums[k, 0], all_b + sums[k, 1], all_c + sums[k, 2], all_n + sums[k, 3]
        if all_n < 2 * least:
            continue
        whole = (all_a * all_a + all_b * all_b + all_c * all_c) / (all_n + RIDGE)
        for k in range(start, start + width):
            if alone:
                a = b = c = n = zero
            a, b, c, n = a + sums[k, 0], b + sums[k, 1], c + sums[k, 2], n + sums[k, 3]
            if least <= n <= all_n - least:
                rest = (all_a - a) * (all_a - a) + (all_b - b) * (all_b - b) + (all_c - c) * (all_c - c)
                gains[k - start] += (a * a + b * b + c * c) / (n + RIDGE) + rest / (all_n - n + RIDGE) - whole
    return gains
