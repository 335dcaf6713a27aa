"""The sliced Wasserstein distance (Rabin et al. 2012): the earth mover's distance, averaged over random directions."""

import numpy as np

DIRECTIONS = 128


def sliced_wasserstein(a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> float:
    """Between two samples of equal size."""
    directions = rng.normal(size=(DIRECTIONS, a.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return float(np.abs(np.sort(directions @ a.T) - np.sort(directions @ b.T)).mean())
