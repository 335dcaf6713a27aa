"""The order in which variables are drawn."""

from collections.abc import Sequence

import numpy as np

from synth_assets.model.dependence import Repaired
from synth_assets.model.tune import T
from synth_assets.model.variables import Marginals


def draw_order(marginals: Marginals, repaired: Repaired, first: Sequence[str]) -> list[str]:
    """`first`, then the other labels, the parts of times and the measures. A derived one follows its last term."""
    labels = [v.name for v in sorted(marginals.variables, key=lambda v: -v.levels) if v.levels]
    names = list(repaired.ranks.joint)
    measures = [names[k] for k in _most_telling_first(repaired.correlation)]
    rest = [v.name for v in marginals.variables]
    mode = T("order", "a")
    if mode == "b":
        labels = []
    if mode == "c":
        measures = []
    if mode == "d":
        measures = measures[::-1]
    if mode == "e":
        labels = measures = []
    free = [
        n for n in dict.fromkeys([*first, *labels, *marginals.early, *measures, *rest]) if n not in marginals.derived
    ]
    order, waiting = [], dict(marginals.derived)
    for name in [None, *free]:
        order += [name] if name else []
        while ready := [
            d for d, rule in waiting.items() if all(c in order or c not in rest for c in rule.formula.columns)
        ]:
            order += ready
            waiting = {d: rule for d, rule in waiting.items() if d not in ready}
    return order


def _most_telling_first(correlation: np.ndarray) -> list[int]:
    """The pivots of a Cholesky factorisation that always takes the variable that explains most of those left."""
    left, order = correlation.copy(), list[int]()
    for _ in range(len(left)):
        explains = (left**2).sum(1) / (left.diagonal() + 1e-9)
        explains[order] = -1
        order.append(pivot := int(explains.argmax()))
        left -= np.outer(left[pivot], left[pivot]) / (left[pivot, pivot] + 1e-9)
    return order
