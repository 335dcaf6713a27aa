"""How likely a step is to draw a given state or value, in each row of a block."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from synth_assets.model.chain.odds import Odds
from synth_assets.model.copulas.copula import CopulaLatent
from synth_assets.model.marginals.variables import Variable
from synth_assets.model.rules.rule import holds
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.body import Body
from synth_assets.model.sampling.noise import Noise
from synth_assets.model.sampling.step import Step

UNHEARD_OF = -20.0  # the log of the chance of what the model never draws, so that some candidate is still the best
CLOSE = 0.12  # in normal scores. Blurring a given value by this much weakens what follows from it by a few percent


@dataclass(frozen=True)
class _Fixed(Noise):
    """Noise that is `score` in every row."""

    score: float = 0.0

    def normals(self, block: Block, rng: np.random.Generator) -> np.ndarray:
        return np.full(len(block), self.score, np.float32)


def state_chances(step: Step, block: Block, states: np.ndarray, *, field: bool = False) -> np.ndarray:
    """For `states` that are (any, rows), or (any, 1) for every row. With `field`, under this seed's own field."""
    lower, upper = _shares_below(step, block, np.stack([states, states + 1]))
    if field and step.field_share and block.field:
        shared = np.zeros(len(block), np.float32)
        block.field.blend(shared, 2 * step.feature, step.field_share)
        lower, upper = (ndtr((ndtri(edge) - shared) / np.sqrt(1 - step.field_share)) for edge in (lower, upper))
    return upper - lower


def _shares_below(step: Step, block: Block, states: np.ndarray) -> np.ndarray:
    chooser, count = step.chooser, len(step.constants)
    if chooser is None:
        return np.broadcast_to(states > 0, (*states.shape[:-1], len(block))).astype(float)
    if isinstance(chooser, Odds):
        running = np.vstack([np.zeros(len(block)), chooser.chances(block).cumsum(0, dtype=float)])
        return running[states, np.arange(len(block))] / running[-1]
    owner = np.arange(len(chooser.starts) - 1).repeat(np.diff(chooser.starts))
    running, leaf = np.append(0, chooser.weights.cumsum()), chooser.leaves(block).astype(np.int64)
    entry = np.searchsorted(owner * count + chooser.states, leaf * count + states)
    first, last = running[chooser.starts[leaf]], running[chooser.starts[leaf + 1]]
    return (running[entry] - first) / (last - first)


def has_likelihood(step: Step) -> bool:
    """False where only a trial draw can tell how well a value fits: it follows from others, or from a joint draw."""
    return not step.formulas and not (step.body and isinstance(step.body.latent, CopulaLatent))


def log_likelihood(step: Step, block: Block, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of drawing `values`, up to a term that depends on them alone."""
    state = np.full(len(block), step.body_state)
    for own in np.flatnonzero(np.arange(len(step.constants)) != step.body_state):
        state[holds(values, step.constants[own])] = own
    chance = state_chances(step, block, state.clip(0)[None])[0]
    fit = np.where(state >= 0, np.log(chance + np.exp(UNHEARD_OF)), 0)
    if step.body:
        fit += np.where(state == step.body_state, _log_density(step.variable, step.body, block, values, rng), 0)
    for rule in step.forced:
        fit = np.where(rule.applies(block.values), np.where(holds(values, rule.value), 0, UNHEARD_OF), fit)
    return fit


def _log_density(
    variable: Variable, body: Body, block: Block, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The body as a normal in the column's normal scores, through what it draws a deviation to either side."""
    drawn = (body.values(block, body.scores(block, _Fixed(0, score=score), rng), rng) for score in (-1.0, 1.0))
    low, high, given = (_scores(variable, each) for each in (*drawn, values))
    spread = np.hypot((high - low) / 2, CLOSE)
    return -0.5 * ((given - (low + high) / 2) / spread) ** 2 - np.log(spread)


def log_closeness(variable: Variable, drawn: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A kernel on the gap between a trial draw and the given value (approximate Bayesian computation)."""
    if variable.levels:
        fit = np.where(drawn == values, 0, UNHEARD_OF)
    else:
        fit = -0.5 * ((_scores(variable, drawn) - _scores(variable, values)) / CLOSE) ** 2
    either, both = (combine(np.isnan(drawn), np.isnan(values)) for combine in (np.logical_or, np.logical_and))
    return np.where(either, np.where(both, 0, UNHEARD_OF), fit)


def rarity(step: Step, values: np.ndarray) -> np.ndarray:
    """The share of the source's rows that have such a level or null, or that lie as far out in a measure's tail."""
    share = ndtr(-np.abs(_scores(step.variable, values)))
    for constant, own in zip(step.constants, step.shares, strict=True):
        if not np.isnan(constant):
            share[values == constant] = own
    return share


def _scores(variable: Variable, values: np.ndarray) -> np.ndarray:
    bins, scores = np.empty(len(values), np.uint8), np.empty(len(values), np.float32)
    variable.scale.apply(values, bins, scores)
    return scores
