"""The noise behind each draw: spread evenly over successive rows, and in part shared between neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.sampling.block import Block
from synth_assets.space.compiled import inlined, kernel, new_key, random_bits

STRATA = 64  # fewer would make neighbours, which are successive rows, less alike than chance
REACH = 4.5  # of normal noise
_ORDERS = np.random.default_rng(0).permuted(np.tile(np.arange(STRATA, dtype=np.uint8), (1024, 1)), axis=1).ravel()
_TO_NORMAL = ndtri(np.linspace(0, 1, 4097)).clip(-REACH, REACH).astype(np.float32)
_TO_UNIFORM = ndtr(np.linspace(-REACH, REACH, 1025)).astype(np.float32)


@dataclass(frozen=True)
class Noise:
    stream: int  # of the neighbourhood field
    field_share: float = 0.0

    def normals(self, block: Block, rng: np.random.Generator) -> np.ndarray:
        noise = white_noise(len(block), rng)
        if self.field_share and block.field:
            block.field.blend(noise, self.stream, self.field_share)
        return noise

    def uniforms(self, block: Block, rng: np.random.Generator) -> np.ndarray:
        if not (self.field_share and block.field):
            return _stratified(len(block), _ORDERS, new_key(rng))
        noise = self.normals(block, rng)
        _interpolate(noise, _TO_UNIFORM, -REACH, REACH)
        return noise


def white_noise(size: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal float32s, several times faster than NumPy's."""
    noise = _stratified(size, _ORDERS, new_key(rng))
    _interpolate(noise, _TO_NORMAL, 0.0, 1.0)
    return noise


@kernel
def _stratified(size: int, orders: np.ndarray, key: np.uint64) -> np.ndarray:
    """Uniforms of which each STRATA successive ones fall one in each stratum, in a random order."""
    out = np.empty(-(-size // STRATA) * STRATA, np.float32)
    for start in range(0, size, STRATA):
        bits = random_bits(key, -1 - start)
        order = orders[np.int64(bits >> np.uint64(54)) * STRATA :]
        flip, run = np.uint8(bits & np.uint64(STRATA - 1)), out[start : start + STRATA]
        for i in range(STRATA):
            within = np.float32(np.int32(random_bits(key, start + i) >> np.uint64(47))) + np.float32(0.5)
            run[i] = (np.float32(np.int32(order[i] ^ flip)) + within * np.float32(2.0**-17)) * np.float32(1 / STRATA)
    return out[:size]


@inlined
def locate(x: np.float32, low: np.float32, per_unit: np.float32, steps: int) -> tuple[np.uint32, np.float32]:
    """The step of an even grid that x falls in, and how far along it. Beyond the grid, its end."""
    position = min(max((x - low) * per_unit, np.float32(0)), np.float32(steps - 0.001))
    step = np.int32(position)
    return np.uint32(step), position - np.float32(step)


@kernel
def _interpolate(x: np.ndarray, table: np.ndarray, low: float, high: float) -> None:
    step, steps = np.empty(len(x), np.uint32), len(table) - 1
    for i in range(len(x)):  # a pass that vectorises, and then one that looks up
        step[i], x[i] = locate(x[i], np.float32(low), np.float32(steps / (high - low)), steps)
    for i in range(len(x)):
        x[i] = table[step[i]] + x[i] * (table[step[i] + np.uint32(1)] - table[step[i]])
