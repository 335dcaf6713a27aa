"""Judging a synthetic table, ours or any other generator's, against the real one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import compress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from synth_assets.config import Config, GateName, make_config
from synth_assets.model.rules import find_rules
from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, configured, make_gate
from synth_assets.quality.gates import conditional, frobenius, ks, privacy, rules, spatial, tail
from synth_assets.quality.holdout import find_trial
from synth_assets.quality.kinds.gates import kind_departures
from synth_assets.quality.records import fit_record_space
from synth_assets.quality.reported import correlations, curves, reported_figures
from synth_assets.quality.samples import fit_layout
from synth_assets.quality.sampling import sample_rows, scan
from synth_assets.quality.steering import is_steered, reference_rows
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
FALSE_ALARMS = 0.01  # the chance that a second real sample fails a run
RISK = FALSE_ALARMS / (len(GATES) + 1)  # a share for each gate, and one for the measures of shapes, trips and sensors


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
    model: Model | None = None,
    holdout: Table | None = None,
) -> Verdict:
    """The verdict on `synthetic`, which is read once, in flat memory.

    Given the `model` that drew it and no `holdout`, a twin is fitted for the figures that need unseen rows.
    """
    return judge_with_sample(real, synthetic, config, model=model, holdout=holdout)[0]


def judge_with_sample(
    real: Table, synthetic: Path | Table, config: Config, *, model: Model | None = None, holdout: Table | None = None
) -> tuple[Verdict, Table]:
    """The verdict, and the sample of the synthetic rows that it rests on, which spares the report a second scan."""
    known = model.rules if model and model.rules.all else find_rules(real, config)  # `independent` keeps none
    book = rules.write_rulebook(real, known.all, config, own=model is not None)
    is_conformed = book.own and not config.at  # the user's features keep their own CRS and columns
    sample, broken = scan(synthetic, real.schema, book.tally, workers=config.workers, own=is_conformed)
    layout = fit_layout(real, config.privacy.min_group, shapes=not config.at)
    reference = reference_rows(real, sample, config)
    source, size = layout.sample(real), sample_rows(real.schema)
    is_whole = len(reference) == len(real)
    alike = source if is_whole else source.take(np.isin(source.rows, reference))
    both = Comparison(layout, source, alike.head(size), layout.sample(sample), known, config)
    expected = (real if is_whole else real.take(reference)) if both.is_possible else None

    # The work is many small products and trees, on which threads spend longer waiting than working.
    # OpenMP's limit is each thread's own.
    with threadpool_limits(1), ThreadPoolExecutor(1, initializer=threadpool_limits, initargs=(1, "openmp")) as aside:
        twin = aside.submit(find_trial, real, both, holdout, with_twin=model is not None)
        space, halves = fit_record_space(source.head(size), layout.levels), both.halves() if expected else None
        found, usual = _fidelity(both), _fidelity(halves) if halves else {}
        if halves:
            usual["privacy"] = privacy.measure(halves, space, None, RISK, **configured(config, "privacy"))
        trial, trial_notes = twin.result()
        measures = aside.submit(reported_figures, both, halves, space, trial if is_whole else None) if halves else None
        found["privacy"] = privacy.measure(both, space, trial, RISK, **configured(config, "privacy"))
        found["rules"] = rules.measure(book, broken, sample, expected, RISK, **configured(config, "rules"))
        if expected and not is_steered(config):
            for name, more in kind_departures(expected, synthetic, sample, config, RISK / 4).items():
                found[name] += more
        gates: dict[str, Gate] = {
            name: make_gate(name, found.get(name, []), usual.get(name, []), blocking=config.gates.get(name) != "warn")
            for name in GATES
        }
        notes = (*trial_notes, *_left_out(both, is_whole))
        verdict = Verdict(gates, real.source_rows, sample.source_rows, len(sample), notes=notes)
        if measures:
            verdict = replace(verdict, correlations=correlations(both), curves=curves(both, gates["spatial"]))
            verdict = replace(verdict, measures=measures.result())
    return verdict, sample


def _fidelity(both: Comparison) -> dict[GateName, list[Departures]]:
    gates = FIDELITY.items() if both.is_possible else ()
    return {name: gate.measure(both, RISK, **configured(both.config, name)) for name, gate in gates}


def _left_out(both: Comparison, is_whole: bool) -> Iterator[str]:
    if not both.is_possible:
        yield "Too few real rows are like the synthetic ones to judge them: only `rules` and `privacy` were measured."
        return
    if not is_whole:
        yield f"The synthetic rows are steered, so they are compared with {len(both.real):,} real ones chosen likewise."
    for reason, marked in (
        (f"fewer than {both.least} units differ from the rest", ~both.varied),
        ("a coupling changes them on purpose", both.varied & ~both.related),
    ):
        if marked.any():
            names = ", ".join(compress(both.layout.measures, marked))
            yield f"Only `ks`, `rules` and `privacy` judge these columns, as {reason}: {names}."
