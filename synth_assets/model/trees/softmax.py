"""Log-odds as chances, quickly."""

import numpy as np

from synth_assets.space.compiled import inlined, kernel


@inlined
def _rough_exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, within 0.5% down to -5, in arithmetic that vectorises."""
    t = max(x, np.float32(-40)) * np.float32(1 / 64)
    y = np.float32(1) + t + np.float32(0.5) * t * t
    for _ in range(6):
        y *= y
    return y


@kernel
def softmax(sums: np.ndarray, out: np.ndarray) -> None:
    """Each column of log-odds as chances. `out` may be `sums`."""
    top, total = sums[0].copy(), np.zeros(sums.shape[1], np.float32)
    for k in range(1, len(sums)):
        for i in range(len(top)):
            top[i] = max(top[i], sums[k, i])
    weight = np.empty_like(top)
    for k in range(len(sums)):
        for i in range(len(top)):
            weight[i] = _rough_exp(sums[k, i] - top[i])
            total[i] += weight[i]
        for i in range(len(top)):
            out[k, i] = weight[i]
    for k in range(len(sums)):
        for i in range(len(top)):
            out[k, i] /= total[i]
