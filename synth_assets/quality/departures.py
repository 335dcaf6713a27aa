"""From what a gate measured to its verdict: thresholds, the worst figures, and the words for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from synth_assets.config import Config, GateName
from synth_assets.quality.verdict import Figure, Gate, number

LISTED = 20  # pairs or groups that a gate's breakdown lists for each measure
NAMED = 3  # failures that a gate's detail spells out for each measure

Subject = tuple[tuple[str, ...], str]  # the columns, and what was compared in words


@dataclass(frozen=True)
class Departures:
    """One measure over all that it compares. Arrays broadcast against `values`, in which NaN is not compared."""

    measure: str
    title: str
    values: ArrayLike
    tolerance: ArrayLike
    noise: ArrayLike
    advice: str = ""
    subject: Callable[..., Subject] = lambda *index: ((), "")  # of one of the values
    real: ArrayLike = np.nan
    synthetic: ArrayLike = np.nan


def of_columns(names: Sequence[str]) -> Callable[[int], Subject]:
    return lambda j: ((names[j],), names[j])


def of_pairs(names: Sequence[str]) -> Callable[[int, int], Subject]:
    return lambda i, j: ((names[i], names[j]), f"{names[i]} with {names[j]}")


def configured(config: Config, gate: GateName) -> dict[str, float]:
    """The user's tolerance as a keyword argument, so that a gate keeps its own default."""
    setting = config.gates.get(gate, "warn")
    return {} if setting == "warn" else {"tolerance": setting}


def each(risk: float, compared: ArrayLike) -> float:
    """Bonferroni's share of a risk, for each of the comparisons marked."""
    return risk / max(int(np.count_nonzero(compared)), 1)


def make_gate(name: str, found: list[Departures], halves: list[Departures], *, blocking: bool) -> Gate:
    """`halves` are the same measures between two halves of the source, as far as they could be taken."""
    baseline = {departures.measure: departures.values for departures in halves}
    figures, breakdown, complaints, remedies = [], [], [], []
    for departures in found:
        listed, failures, usual = _figures(departures, baseline.get(departures.measure, np.nan))
        if listed:
            figures.append(replace(listed[0], halves=usual))
            breakdown += listed
        if failures:
            more = f"; and {failures - NAMED} more" if failures > NAMED else ""
            named = "; ".join(map(_in_words, listed[: min(failures, NAMED)]))
            complaints.append(f"{departures.title}: {named}{more}.")
            remedies.append(departures.advice)
    if not figures:
        return Gate(name, True, 0.0, 0.0, "This table has nothing for the gate to measure.", blocking)
    lead = next((figure for figure in figures if not figure.passed), figures[0])
    advice = " ".join(dict.fromkeys(remedies))
    detail = " ".join([*complaints, advice]) if complaints else f"{lead.title}: {_in_words(lead)}."
    threshold = lead.threshold or 0.0
    return Gate(name, not complaints, lead.value, threshold, detail, blocking, (*figures,), (*breakdown,), advice)


def _figures(departures: Departures, halves: ArrayLike) -> tuple[list[Figure], int, float | None]:
    """The figures nearest to their thresholds or furthest past them; how many go past; and the halves' worst.

    The halves' worst is taken over comparisons that are held no less tightly than the first figure.
    """
    values = np.array(departures.values, float, ndmin=1)
    thresholds, real, synthetic, halves = (
        np.broadcast_to(array, values.shape).astype(float)
        for array in (np.maximum(departures.tolerance, departures.noise), departures.real, departures.synthetic, halves)
    )
    compared = np.flatnonzero(~np.isnan(values))
    if not len(compared):
        return [], 0, None
    severity = (values / np.maximum(thresholds, 1e-12)).ravel()[compared]
    figures = []
    for flat in compared[np.argsort(-severity, kind="stable")][: LISTED if values.ndim > 1 else None]:
        index = np.unravel_index(flat, values.shape)
        figures.append(
            Figure(
                departures.measure,
                departures.title,
                values.item(flat),
                thresholds.item(flat),
                *departures.subject(*index),
                *(number(array.item(flat)) for array in (real, synthetic, halves)),
            )
        )
    usual = np.fmax.reduce(halves[thresholds <= figures[0].threshold])
    return figures, int((values > thresholds).sum()), number(usual)


def _in_words(figure: Figure) -> str:
    subject = f" for {figure.subject}" if figure.subject else ""
    both = f" ({figure.synthetic:.3g} against {figure.real:.3g})" if None not in (figure.real, figure.synthetic) else ""
    return f"{figure.value:.3g}{subject}{both}, {'within' if figure.passed else 'over'} {figure.threshold:.3g}"
