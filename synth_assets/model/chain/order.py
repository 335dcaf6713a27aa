"""The order in which variables are drawn."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from synth_assets.model.chain.odds import MAX_STATES
from synth_assets.model.chain.states import few_values
from synth_assets.model.marginals.scale import straighten
from synth_assets.model.marginals.variables import Marginals, Variable
from synth_assets.model.rules import Rules
from synth_assets.model.rules.rule import Forced, Ordering

HEAPED_SHARE = 0.3
TIED_SHARE = 0.1
ONE_WAY = 0.3  # of variance: by how much better one measure must explain another than the reverse, to go before it
SCREEN_ROWS, SLICES = 4000, 12


def draw_order(
    marginals: Marginals, rules: Rules, first: Sequence[str], last: Sequence[str], *, chain: bool
) -> list[str]:
    """`first`, the parts of times, the other variables, and `last`. A derived variable follows its last term."""
    if chain:
        names = [*marginals.early, *_chain_order(marginals, rules)]
    else:
        names = [variable.name for variable in sorted(marginals.variables, key=lambda variable: -variable.levels)]
    free = [name for name in dict.fromkeys([*first, *names]) if name not in marginals.derived]
    order = list[str]()
    waiting = {name: set(rule.formula.columns) & set(names) for name, rule in marginals.derived.items()}
    for name in [None, *sorted(free, key=lambda name: name in last)]:
        order += [name] if name else []
        while ready := [derived for derived, terms in waiting.items() if terms <= set(order)]:
            order += ready
            waiting = {derived: terms for derived, terms in waiting.items() if derived not in ready}
    return order


def _chain_order(marginals: Marginals, rules: Rules) -> list[str]:
    """A mean and a residual predict an awkward measure worst, so it goes early, where it has few columns to follow.

    States can take any shape, so they go late: but for labels that force values or have too many levels for log-odds.
    """
    keys = {rule.test.key for rule in rules.all if isinstance(rule.test, Forced)}

    def rank(variable: Variable) -> tuple[int, float]:
        if variable.marginal is None:
            return 0 if variable.name in keys or variable.levels >= MAX_STATES else 4, -variable.levels
        if few_values(variable.marginal):
            return 3, _heaviest(variable)
        if _heaviest(variable) > HEAPED_SHARE:
            return 2, _heaviest(variable)
        return 1, straighten(variable.marginal).normality

    ranked = sorted(marginals.variables, key=rank)
    names, smooth = [v.name for v in ranked], [v.name for v in ranked if rank(v)[0] == 1]
    for leader, follower in (*_floored_pairs(marginals, rules), *_one_way_pairs(marginals, smooth)):
        if names.index(leader) > names.index(follower):
            names.insert(names.index(follower), names.pop(names.index(leader)))
    return names


def _floored_pairs(marginals: Marginals, rules: Rules) -> Iterator[tuple[str, str]]:
    """Of two ordered measures that are often equal, the more heaped is the other with a floor or a zero."""
    heaviest = {variable.name: _heaviest(variable) for variable in marginals.variables}
    for rule in rules.all:
        if isinstance(rule.test, Ordering) and set(rule.columns) <= set(heaviest):
            leader, follower = sorted(rule.columns, key=heaviest.__getitem__)
            if np.mean(marginals.values[leader] == marginals.values[follower]) > TIED_SHARE:
                yield leader, follower


def _one_way_pairs(marginals: Marginals, names: list[str]) -> Iterator[tuple[str, str]]:
    """A dose says what its square is, but not the reverse. Judged by Pearson's correlation ratio, on ranks."""
    if len(names) < 2 or len(marginals.units) < 10 * SLICES:
        return
    values = np.column_stack([marginals.values[name][:: -(-len(marginals.units) // SCREEN_ROWS)] for name in names])
    rows, shuffled = len(values), np.random.default_rng(0).permutation(values)
    ranks = shuffled.argsort(0, kind="stable").argsort(0)
    slices = (ranks * SLICES // rows + SLICES * np.arange(len(names))).ravel()
    sums = sparse.csr_array((np.ones(ranks.size), (slices, np.arange(rows).repeat(len(names))))) @ (ranks / rows - 0.5)
    explained = (sums**2).reshape(len(names), SLICES, -1).sum(1) * 12 * SLICES / rows**2
    for leader, follower in np.argwhere(explained - explained.T > ONE_WAY):
        yield names[leader], names[follower]


def _heaviest(variable: Variable) -> float:
    return float(variable.marginal.point_masses()[1].max(initial=0)) if variable.marginal else 0.0
