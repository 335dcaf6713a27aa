"""Judging a synthetic table, ours or any other generator's, against the real one."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from synth_assets.config import Config, GateName, make_config
from synth_assets.errors import InputError
from synth_assets.model.rules import find_rules
from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, make_gate
from synth_assets.quality.gates import conditional, frobenius, ks, privacy, rules, spatial, tail
from synth_assets.quality.holdout import Trial, twin_trial
from synth_assets.quality.records import RecordSpace, fit_record_space
from synth_assets.quality.reported import correlations, curves, reported_figures
from synth_assets.quality.samples import fit_layout
from synth_assets.quality.sampling import sample_rows, scan
from synth_assets.quality.steering import conditions, is_steered, reference_rows
from synth_assets.quality.verdict import Gate, Verdict
from synth_assets.tables.ingest import conform, ingest
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    from synth_assets.model.model import Model

FIDELITY: dict[GateName, ModuleType] = {
    "ks": ks,
    "frobenius": frobenius,
    "conditional": conditional,
    "spatial": spatial,
    "tail": tail,
}
GATES: tuple[GateName, ...] = (*FIDELITY, "rules", "privacy")
FALSE_ALARMS = 0.01  # the chance that a second real sample fails a run, shared equally among the gates
RISK = FALSE_ALARMS / len(GATES)

UNMEASURED = "Not measured: the closest-record and closest-site shares and the membership attack. "


def evaluate(real: Any, synthetic: Any, *, holdout: Any = None, **config_keys: Any) -> Verdict:
    """Run the gates on two tables, each a frame, an Arrow table or a path.

    `holdout` holds real rows that the generator never saw. `config_keys` are those of a config file.
    """
    config = make_config(config_keys)
    table = ingest(real, config)
    drawn = Path(synthetic) if isinstance(synthetic, str | Path) else conform(synthetic, table.schema)
    return judge(table, drawn, config, holdout=None if holdout is None else conform(holdout, table.schema))


def judge(
    real: Table,
    synthetic: Path | Table,
    config: Config,
    *,
    model: "Model | None" = None,
    holdout: Table | None = None,
) -> Verdict:
    """The verdict on `synthetic`, which is read once, in flat memory.

    Given the `model` that drew it and no `holdout`, a twin is fitted for the figures that need unseen rows.
    """
    return judge_with_sample(real, synthetic, config, model=model, holdout=holdout)[0]


def judge_with_sample(
    real: Table, synthetic: Path | Table, config: Config, *, model: "Model | None" = None, holdout: Table | None = None
) -> tuple[Verdict, Table]:
    """The verdict, and the sample of the synthetic rows that it rests on, which spares the report a second scan."""
    known = model.rules if model and model.rules.all else find_rules(real, config)  # `independent` keeps none
    book = rules.write_rulebook(real, [*known.all, *conditions(real.schema, config)], own=model is not None)
    sample, broken = scan(synthetic, real.schema, book.tally, workers=config.workers)
    layout, size = fit_layout(real, config.privacy.min_group), sample_rows(real.schema)
    source, reference = layout.sample(real), reference_rows(real, sample, config)
    alike = source.take(np.isin(source.rows, reference)) if is_steered(config) else source
    both = Comparison(layout, source, alike.head(size), layout.sample(sample), known, config)
    trial, notes = _trial(real, both, holdout, with_twin=model is not None)
    if is_steered(config):
        notes.append(_steering_note(both))

    # The work is many small products and trees, on which threads spend longer waiting than working.
    with threadpool_limits(1):
        space = fit_record_space(source.head(size), layout.levels)
        halves = both.halves() if both.is_possible else None
        found, usual = _compare(both, space, trial), _compare(halves, space, None) if halves else {}
        expected = real.take(reference) if halves else None
        found["rules"] = rules.measure(book, broken, sample, expected, RISK, **_tolerance(config, "rules"))
        gates: dict[str, Gate] = {
            name: make_gate(name, found.get(name, []), usual.get(name, []), blocking=config.gates.get(name) != "warn")
            for name in GATES
        }
        verdict = Verdict(gates, real.source_rows, sample.source_rows, len(sample), notes=(*notes,))
        if halves is None:
            return verdict, sample
        verdict = replace(
            verdict,
            measures=reported_figures(both, halves, space, None if is_steered(config) else trial),
            correlations=correlations(both),
            curves=curves(both, gates["spatial"]),
            notes=(*notes, *_left_out(both)),
        )
        return verdict, sample


def _compare(both: Comparison, space: RecordSpace, trial: Trial | None) -> dict[str, list[Departures]]:
    gates = FIDELITY.items() if both.is_possible else ()
    found: dict[str, list[Departures]] = {
        name: gate.measure(both, RISK, **_tolerance(both.config, name)) for name, gate in gates
    }
    return found | {"privacy": privacy.measure(both, space, trial, RISK, **_tolerance(both.config, "privacy"))}


def _steering_note(both: Comparison) -> str:
    if both.is_possible:
        return f"The sample is steered, so it is compared with {len(both.real):,} real rows chosen in the same way."
    return "Too few real rows are like the steered sample to judge it: only `rules` and `privacy` were measured."


def _tolerance(config: Config, gate: GateName) -> dict[str, float]:
    """As a keyword argument, so that a gate keeps its own default."""
    setting = config.gates.get(gate, "warn")
    return {} if setting == "warn" else {"tolerance": setting}


def _trial(real: Table, both: Comparison, holdout: Table | None, *, with_twin: bool) -> tuple[Trial | None, list[str]]:
    if holdout is not None:
        if not len(holdout):
            raise InputError("The holdout has no rows.")
        return Trial(both.source, both.layout.sample(holdout), both.synthetic), []
    if not with_twin:
        return None, [UNMEASURED + "They need a holdout: real rows that the generator never saw."]
    try:
        trial = twin_trial(real, both.layout, both.config)
    except InputError:
        return None, [UNMEASURED + "They need a twin of the model, and half of the source is too little to fit one."]
    return trial, [f"Figures that need unseen rows come from a twin of the model, fitted on {len(trial.seen):,} rows."]


def _left_out(both: Comparison) -> list[str]:
    reasons = {
        f"fewer than {both.least} units differ from the rest": ~both.varied,
        "a coupling changes them on purpose": both.varied & ~both.related,
    }
    return [
        f"Only `ks`, `rules` and `privacy` judge these columns, as {reason}: "
        + ", ".join(name for name, out in zip(both.layout.measures, marked, strict=True) if out)
        + "."
        for reason, marked in reasons.items()
        if marked.any()
    ]
