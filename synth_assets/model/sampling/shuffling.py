"""A uniform shuffle of rows that come in blocks, which reads memory almost in order.

Each block is shuffled on its own while it is in the cache. The blocks are then riffled together at random.
"""

import numpy as np

from synth_assets.space.compiled import inlined, kernel, random_bits


@kernel
def permutation(size: int, key: np.uint64) -> np.ndarray:
    order = np.arange(size)
    _shuffle(order, key)
    return order


@kernel
def riffle(starts: np.ndarray, size: int, key: np.uint64) -> np.ndarray:
    """The rows 0 to `size` in a random order that keeps the order within each block. Blocks begin at `starts`."""
    block, ends = np.empty(size, np.uint32), np.append(starts[1:], size)
    for k in range(len(starts)):
        block[starts[k] : ends[k]] = k
    _shuffle(block, key)
    order, following = np.empty(size, np.int64), starts.copy()
    for i in range(size):
        order[i] = following[block[i]]
        following[block[i]] += 1
    return order


def reorder(columns: dict[str, np.ndarray], names: list[str], order: np.ndarray) -> None:
    """Put the named columns in `order`. Each reuses the memory of the one before: fresh memory is slow."""
    spare: dict[np.dtype, np.ndarray] = {}
    for name in names:
        column = columns[name]
        columns[name], spare[column.dtype] = column.take(order, out=spare.get(column.dtype), mode="clip"), column


@inlined
def _shuffle(items: np.ndarray, key: np.uint64) -> None:
    """Fisher and Yates."""
    for i in range(len(items) - 1, 0, -1):
        j = np.uint64(np.float64(np.int64(random_bits(key, i) >> np.uint64(11))) * 2.0**-53 * (i + 1))
        items[i], items[j] = items[j], items[i]
