"""The stage that lists the variables to draw, and fits each one's marginal."""

import numpy as np

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.marginals.hidden import Hidden, split_columns
from synth_assets.model.marginals.variables import Marginals, label_variable, measure_variable, scores_of
from synth_assets.model.placing import Placement
from synth_assets.model.rules import Rules
from synth_assets.model.rules.rule import Equality, Forced
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.schema import Table


def fit_marginals(table: Table, placement: Placement, rules: Rules, config: Config) -> Marginals:
    schema, owners, min_group = table.schema, units(table), config.privacy.min_group
    if config.class_column and not schema[config.class_column].is_label:
        raise InputError(
            f'class_column: "{config.class_column}" is no category. Set columns.{config.class_column} to category.'
        )
    for name, _, _ in config.couplings:
        if schema[name].role != "measure":
            raise InputError(f'couplings: "{name}" is no measure.')
    encoded = encode(table.rows, schema)
    fixed = {name for pair in config.correlations for name in pair[:2]} | {coupling[0] for coupling in config.couplings}
    hidden, derived = list[Hidden](), dict[str, Equality]()
    if config.method != "independent":
        hidden, derived = split_columns(schema, encoded, rules, {*fixed, *placement.given})
    hidden += placement.hidden
    drawn = [column for column in schema.columns if column.is_modelled and column.name not in placement.given]
    values = {c.name: np.array(encoded[c.name]) for c in drawn} | {h.name: h.values for h in hidden}
    decimals = {c.name: c.decimals for c in drawn if c.role == "measure"} | {h.name: h.decimals for h in hidden}
    measures = [measure_variable(n, values[n], owners, decimals=d, min_group=min_group) for n, d in decimals.items()]
    profile = scores_of(measures, values, len(table))
    labels = [label_variable(c.name, values[c.name], len(c.levels), profile) for c in drawn if c.is_label]
    by_name = {variable.name: variable for variable in (*measures, *labels)}
    # Flags that add up to something exclude each other, which states can keep and a copula cannot.
    terms = {name for rule in derived.values() for name in rule.formula.columns}
    flags = {name for name in terms & set(decimals) if np.isin(values[name], (0, 1)).all()}
    return Marginals(
        tuple(by_name[name] for name in values),
        values,
        owners,
        {name: rule for name, rule in derived.items() if name in values},
        tuple(h.name for h in hidden if h.is_time),
        {name: [0.0, 1.0] if name in flags else _forced_values(rules, name) for name in decimals},
    )


def _forced_values(rules: Rules, name: str) -> list[float]:
    forced = (rule.test for rule in rules.all if isinstance(rule.test, Forced))
    return sorted({test.value for test in forced if test.column == name and not np.isnan(test.value)})
