"""Which rules each step must keep: the table's own, and the protected ranges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from synth_assets.model.chain.training import Training
from synth_assets.model.groups import has_group
from synth_assets.model.marginals.marginal import protected_ends
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.rules import Rule, Rules
from synth_assets.model.rules.rule import Equality, Range, class_numbers
from synth_assets.model.sampling.step import Guard, Step


def with_guards(steps: Sequence[Step], rules: Rules, training: Training, class_column: str | None) -> Iterator[Step]:
    """Each rule goes to the step that draws the last of its columns."""
    position = {step.variable.name: k for k, step in enumerate(steps)}
    kept = [rule for rule in rules.all if not isinstance(rule.test, Equality)]
    for k, step in enumerate(steps):
        own = [rule for rule in kept if max((position.get(name, 0) for name in rule.columns), default=0) == k]
        own += [rule for rule in rules.all if _could_stray(step, rule, training.min_group)]
        own += _ranges(step, training, class_column)
        yield replace(step, guards=tuple(map(Guard, own)))


def _could_stray(step: Step, rule: Rule, min_group: int) -> bool:
    """An equality holds by its formula, unless the step has other states for rows of which the formula says nothing."""
    test = rule.test
    if not isinstance(test, Equality) or rule.exceptions >= min_group or test.column != step.variable.name:
        return False
    return step.chooser is not None and any(formula is test.formula for _, formula in step.formulas)


def _ranges(step: Step, training: Training, class_column: str | None) -> list[Rule]:
    variable, encoded = step.variable, training.block.values
    by_class = class_column is not None and variable.marginal is not None and not variable.name.startswith(HIDDEN)
    single = variable.marginal is not None and variable.marginal.low == variable.marginal.high
    if single or not (step.formulas or by_class):
        return []
    values = encoded[variable.name]
    ends = [(variable.marginal.low, variable.marginal.high) if variable.marginal else (-np.inf, np.inf)]
    if by_class and class_column:
        number = class_numbers(encoded[class_column], classes := training.variable(class_column).levels + 1)
        members = [np.flatnonzero((number == k) & np.isfinite(values)) for k in range(classes)]
        ends = [
            protected_ends(values[rows], training.units[rows], training.min_group)
            if has_group(training.units[rows], training.min_group)
            else ends[0]
            for rows in members
        ]
        # A class's ends may both lie between two values that the column can take.
        step_size = variable.marginal.step if variable.marginal else 0.0
        ends = [
            (low, high)
            if high - low >= step_size or low == high == round(low, variable.decimals or 0)
            else (low - step_size / 2, high + step_size / 2)
            for low, high in ends
        ]
    lows, highs = np.array(ends).T
    test = Range(variable.name, lows, highs, bool(np.isnan(values).any()), class_column if by_class else None)
    return [Rule(f"{variable.name} stays within its protected range", test)]
