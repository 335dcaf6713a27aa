"""Finding sums, affine maps, products, ratios and logarithms among measures."""

from collections.abc import Collection, Iterator, Mapping
from itertools import product

import numpy as np

from synth_assets.model.rules.formulas import Encoded, Linear, Product
from synth_assets.model.rules.rule import FLOAT_SLACK, Equality, half_step

SEARCH_ROWS = 3000
MAX_TERMS = 12
MIN_EXPLAINED = 0.9  # of a column's variance, before it is worth a search
MIN_HOLDS = 0.95  # the others keep their rate as exceptions
MIN_RESOLUTION = 8  # a column must vary by this many times the slack, or it would match by chance


def find_equalities(encoded: Encoded, decimals: Mapping[str, int | None], fixed: Collection[str]) -> Iterator[Equality]:
    """One equality for each column that follows from others among `decimals`. None derives a `fixed` column."""
    sample = {name: encoded[name][:: max(len(encoded[name]) // SEARCH_ROWS, 1)] for name in decimals}
    pool = [name for name, values in sample.items() if len(np.unique(values[np.isfinite(values)])) > 1]
    yield from _logarithms(sample, encoded, pool, decimals, fixed)
    for logs in (False, True):
        while len(pool) > 1:
            found = [
                equality
                for equality in _candidates(sample, pool, decimals, logs)
                if equality.column not in fixed and _holds(equality, encoded)
            ]
            if not found:
                break
            # Each relation is found once for each of its columns. The plainest form derives a total from its parts.
            taken: set[str] = set()
            for equality in sorted(
                found, key=lambda each: (*_awkwardness(each, encoded), -list(sample).index(each.column))
            ):
                if taken.isdisjoint(equality.columns):
                    taken.update(equality.columns)
                    pool.remove(equality.column)
                    yield equality


def _logarithms(
    sample: Encoded, encoded: Encoded, pool: list[str], decimals: Mapping[str, int | None], fixed: Collection[str]
) -> Iterator[Equality]:
    """Columns that are the logarithm of another. They leave `pool`."""
    for source in [name for name in pool if not (sample[name] <= 0).any()]:
        logs = np.log(sample[source])
        for weight, target in product((1.0, 1 / np.log(10), 1 / np.log(2)), list(pool)):
            slack = half_step(decimals[target]) * (1 + 1e-9)
            if (
                source in pool
                and target in pool
                and target != source
                and target not in fixed
                and not (np.abs(sample[target][:9] - weight * logs[:9]) > slack + 1e-5).sum() > 2
            ):
                equality = Equality(target, Linear((source,), (weight,), logs=True), slack, 5 * FLOAT_SLACK)
                if _holds(equality, encoded):
                    pool.remove(target)
                    yield equality


def _awkwardness(equality: Equality, encoded: Encoded) -> tuple[float, ...]:
    formula = equality.formula
    weights = formula.weights if isinstance(formula, Linear) else getattr(formula, "powers", ())
    # A rate comes from its counts: of a product's columns, derive the one with the most distinct values.
    coarseness = -len(np.unique(encoded[equality.column])) if isinstance(formula, Product) else 0
    return (
        coarseness,
        sum(weight < 0 for weight in weights) / len(weights),
        len(weights),
        equality.broken(encoded).mean(),
        equality.slack,
    )


def _holds(equality: Equality, encoded: Encoded) -> bool:
    values = encoded[equality.column]
    judged = np.isfinite(values) & np.isfinite(equality.formula.evaluate(encoded))
    if judged.sum() < max(8 * len(equality.columns), 0.5 * np.isfinite(values).sum()):
        return False
    unusual = judged & (values != np.median(values[judged]))  # mostly zero = mostly zero is no finding
    rounding = equality.slack + equality.relative_slack * np.abs(values[judged]).mean()
    exact = (
        isinstance(equality.formula, Linear)
        and not equality.formula.logs
        and all(weight % 1 == 0 for weight in equality.formula.weights)
    )
    fine = exact or values[judged].std() > MIN_RESOLUTION * rounding
    return bool(fine and unusual.any() and equality.broken(encoded)[unusual].mean() <= 1 - MIN_HOLDS)


def _candidates(sample: Encoded, pool: list[str], decimals: Mapping[str, int | None], logs: bool) -> Iterator[Equality]:
    data = np.column_stack([sample[name] for name in pool])
    with np.errstate(all="ignore"):
        data = np.where(np.isfinite(np.log(data) if logs else data), np.log(data) if logs else data, np.nan)
    present = ~np.isnan(data)
    centred = np.where(present, data - np.nansum(data, 0) / np.maximum(present.sum(0), 1), 0)
    centred /= np.abs(centred).max(0) + 1e-300  # so that no square overflows
    scaled = centred / (np.sqrt((centred**2).mean(0)) + 1e-300)
    correlation = scaled.T @ scaled / len(data)
    precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(pool)))
    for target in np.flatnonzero(
        1 - 1 / precision.diagonal() > MIN_EXPLAINED * present.mean(0) ** 2 - (1 - present.mean())
    ):
        by_pull = [j for j in np.argsort(-np.abs(precision[target]), kind="stable") if j != target]
        twin = max(by_pull, key=lambda j: abs(correlation[target, j]))
        together = present[present[:, target]].mean(0) > 0.7 if present[:, target].any() else present[0] & False
        for terms in ([twin], [j for j in by_pull if together[j]][:MAX_TERMS]):
            rows = present[:, [target, *terms]].all(1)
            if terms and rows.sum() >= 4 * (len(terms) + 1):
                used, weights = _sparse_fit(data[rows][:, terms], data[rows, target])
                names = tuple(pool[j] for j in np.array(terms)[used])
                if names:
                    order = np.argsort([pool.index(name) for name in names])
                    x, y = data[rows][:, terms][:, used][:, order], data[rows, target]
                    build = _product if logs else _linear
                    yield from build(pool[target], tuple(names[k] for k in order), weights[order], x, y, decimals)


def _sparse_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns matter, and their weights, by least squares that leaves out the rows that fit worst."""
    used, kept, weights = np.ones(x.shape[1], bool), np.ones(len(y), bool), np.empty(0)
    for _ in range(5):
        terms = x[:, used] - x[kept][:, used].mean(0)
        spread = terms.std(0) + 1e-300
        weights = np.linalg.lstsq(terms[kept] / spread, y[kept] - y[kept].mean(), rcond=1e-10)[0] / spread
        miss = np.abs(y - y[kept].mean() - terms @ weights)
        typical = np.quantile(miss, 0.9) + 1e-9 * y.std()
        kept = miss <= 2 * typical
    matters = np.abs(weights) * spread > typical / 2
    return matters, weights[matters]


def _linear(
    target: str,
    names: tuple[str, ...],
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    decimals: Mapping[str, int | None],
) -> Iterator[Equality]:
    """The formula with its numbers cut short, the roundest first."""
    relative = FLOAT_SLACK if any(decimals[name] is None for name in (target, *names)) else 1e-12
    for digits in (None, 2, 4, 7):
        short = weights.round() if digits is None else np.array([float(f"{weight:.{digits}g}") for weight in weights])
        if not short.all():
            continue
        own = half_step(decimals[target]) + relative * float(np.abs(x * short).sum(1).mean())
        slack = own + sum(abs(w) * half_step(decimals[name]) for name, w in zip(names, short, strict=True))
        for allowed in (own, slack):
            constant = _roundest(float(np.median(y - x @ short)), allowed)
            if not (short % 1).any() and decimals[target] is not None:  # half a step would pass for either neighbour
                constant = round(constant, decimals[target])
            if np.mean(np.abs(y - x @ short - constant) <= allowed + relative * np.abs(y)) >= MIN_HOLDS and (
                allowed == own or y.std() > 4 * MIN_RESOLUTION * slack
            ):
                yield Equality(
                    target, Linear(names, tuple(map(float, short)), constant), allowed * (1 + 1e-9), relative
                )
                return


def _product(
    target: str,
    names: tuple[str, ...],
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    decimals: Mapping[str, int | None],
) -> Iterator[Equality]:
    powers = weights.round()
    if powers.all() and np.abs(powers - weights).max() < 0.05 and np.abs(powers).sum() > 1:
        factor = float(np.exp(np.median(y - x @ powers)))
        for short in dict.fromkeys(_roundest(factor, factor * within) for within in (1e-2, 1e-6)):
            formula = Product(names, tuple(map(float, powers)), short)
            yield Equality(target, formula, half_step(decimals[target]) * (1 + 1e-9), 5 * FLOAT_SLACK)


def _roundest(value: float, within: float) -> float:
    """The number with the fewest digits that is well within `within` of the value."""
    return next(
        (v for v in (0.0, *(float(f"{value:.{d}g}") for d in range(1, 16))) if abs(v - value) <= within / 4), value
    )
