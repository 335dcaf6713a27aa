"""The noise behind each draw: spread evenly within groups of rows, and in part shared between neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.block import Block
from synth_assets.space.compiled import inlined, kernel, new_key, random_bits

STRATA = 64  # fewer would make neighbours, which are successive rows, less alike than chance
REACH = 4.5  # of normal noise
_TO_NORMAL = ndtri(np.linspace(0, 1, 8193)).clip(-REACH, REACH).astype(np.float32)
_TO_UNIFORM = ndtr(np.linspace(-REACH, REACH, 1025)).astype(np.float32)


@dataclass(frozen=True)
class Noise:
    stream: int  # of the neighbourhood field
    field_share: float = 0.0

    def normals(self, block: Block, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = _interpolate(_stratified(groups, new_key(rng)), _TO_NORMAL, 0.0, 1.0)
        if self.field_share and block.field:
            block.field.blend(noise, self.stream, self.field_share)
        return noise

    def uniforms(self, block: Block, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.field_share and block.field:
            return _interpolate(self.normals(block, groups, rng), _TO_UNIFORM, -REACH, REACH)
        return _stratified(groups, new_key(rng))


@kernel
def _stratified(groups: np.ndarray, key: np.uint64) -> np.ndarray:
    """Uniforms of which every STRATA successive ones in a group fall one in each stratum, in random order."""
    count = groups.max() + 1
    deck, dealt = np.empty((count, STRATA), np.uint8), np.zeros(count, np.uint8)
    for stratum in range(STRATA):
        deck[:, stratum] = stratum
    out, coarse = np.empty(len(groups), np.float32), np.empty(len(groups), np.uint16)
    for i in range(len(groups)):
        bits = random_bits(key, i)
        out[i], coarse[i] = np.float32(np.int32(bits >> np.uint64(47))), bits
    for i in range(len(groups)):  # one step of a Fisher-Yates shuffle of the row's group
        group = groups[i]
        place = np.uint32(dealt[group])
        other = np.uint32(place + ((coarse[i] * (STRATA - place)) >> 16))
        stratum = deck[group, other]
        deck[group, other] = deck[group, place]
        deck[group, place] = stratum
        dealt[group] = (place + 1) & (STRATA - 1)
        coarse[i] = stratum
    for i in range(len(groups)):
        out[i] = (np.float32(coarse[i]) + (out[i] + np.float32(0.5)) * np.float32(2.0**-17)) * np.float32(1 / STRATA)
    return out


@inlined
def locate(x: np.float32, low: np.float32, per_unit: np.float32, steps: int) -> tuple[np.uint32, np.float32]:
    """The step of an even grid that x falls in, and how far along it. Beyond the grid, its end."""
    position = min(max((x - low) * per_unit, np.float32(0)), np.float32(steps - 0.001))
    step = np.int32(position)
    return np.uint32(step), position - np.float32(step)


@kernel
def _interpolate(x: np.ndarray, table: np.ndarray, low: float, high: float) -> np.ndarray:
    out, steps = np.empty_like(x), len(table) - 1
    for i in range(len(x)):
        step, along = locate(x[i], np.float32(low), np.float32(steps / (high - low)), steps)
        out[i] = table[step] + along * (table[step + np.uint32(1)] - table[step])
    return out
