"""The order in which variables are drawn."""

from collections.abc import Sequence

import numpy as np

from synth_assets.model.rules import Rules
from synth_assets.model.rules.rule import Ordering
from synth_assets.model.scale import straighten
from synth_assets.model.states import few_values
from synth_assets.model.tune import T
from synth_assets.model.variables import Marginals, Variable

HEAPED_SHARE = 0.3
TIED_SHARE = 0.1
NORMAL = T("normal", 2.0)


def draw_order(
    marginals: Marginals, rules: Rules, first: Sequence[str], last: Sequence[str], *, chain: bool
) -> list[str]:
    """`first`, the parts of times, the other variables, and `last`. A derived variable follows its last term."""
    ranked = sorted(marginals.variables, key=_chain_rank if chain else lambda variable: (-variable.levels, 0.0))
    names = [variable.name for variable in ranked]
    for rule in rules.all if chain else ():
        if isinstance(rule.test, Ordering) and set(rule.columns) <= set(names):
            # Of two that are often equal, the heaped one is the other with a floor or a zero, and follows it.
            early, late = sorted(map(names.index, rule.columns))
            tied = np.mean(marginals.values[names[early]] == marginals.values[names[late]]) > TIED_SHARE
            if tied and _heaviest(ranked[early]) > _heaviest(ranked[late]):
                ranked.insert(early, ranked.pop(late))
                names.insert(early, names.pop(late))
    free = [
        name
        for name in dict.fromkeys([*first, *(marginals.early if chain else ()), *names])
        if name not in marginals.derived
    ]
    order, waiting = (
        list[str](),
        {name: set(rule.formula.columns) & set(names) for name, rule in marginals.derived.items()},
    )
    for name in [None, *sorted(free, key=lambda name: name in last)]:
        order += [name] if name else []
        while ready := [derived for derived, terms in waiting.items() if terms <= set(order)]:
            order += ready
            waiting = {derived: terms for derived, terms in waiting.items() if derived not in ready}
    return order


def _chain_rank(variable: Variable) -> tuple[float, float]:
    """A mean and a residual predict an awkward measure worst, so it goes first, with the fewest columns to follow.

    States can take any shape, so they go last.
    """
    if variable.marginal is None:
        return T("labels", 4.0), -variable.levels
    heaviest = _heaviest(variable)
    if few_values(variable.marginal):
        return 3, heaviest
    normality = straighten(variable.marginal).normality
    return (2, heaviest) if heaviest > HEAPED_SHARE else (1 if normality < NORMAL else 5, normality)


def _heaviest(variable: Variable) -> float:
    return float(variable.marginal.point_masses()[1].max(initial=0)) if variable.marginal else 0.0
