"""How hot loops are compiled, and the hash that gives them random bits."""

import numpy as np
from numba import njit

# No fastmath: results must not depend on how a processor's compiler reorders sums.
kernel = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


@inlined
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """The `counter`-th output of SplitMix64 (Steele, Lea and Flood 2014) started at `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def new_key(rng: np.random.Generator) -> np.uint64:
    """A key for `random_bits`, drawn from `rng`."""
    return np.uint64(rng.bit_generator.random_raw())
