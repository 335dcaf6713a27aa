"""Putting the page together."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from synth_assets.config import Config
from synth_assets.quality.report import wording
from synth_assets.quality.report.extremes import compare_outliers
from synth_assets.quality.report.maps import draw_maps
from synth_assets.quality.report.marginals import draw_cards
from synth_assets.quality.report.pictures import matrix_uri
from synth_assets.quality.report.plot import COLOURS, DIVERGING
from synth_assets.quality.report.relations import draw_curve, draw_scatters, shown_curves
from synth_assets.quality.report.shapes import draw_patches
from synth_assets.quality.report.signoff import sign_off, summary_tables
from synth_assets.quality.report.views import Views, severity
from synth_assets.quality.samples import fit_layout
from synth_assets.quality.steering import is_steered, reference_rows
from synth_assets.quality.verdict import Correlations, Verdict
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    from synth_assets.model.model import Model

LIMIT_AT = 60  # percent of a meter's length
DIFFERENCE_LIMIT = 0.3  # the ends of the colour scale of the difference between the matrices
QUESTIONS = {
    "ks": "Does each column have the right distribution?",
    "frobenius": "Do columns go together as they should?",
    "conditional": "Are the averages right within groups?",
    "spatial": "Are things in the right places?",
    "tail": "Do extremes coincide as they should?",
    "rules": "Do types, ranges and rules hold?",
    "privacy": "Is it free of copies and near copies?",
}


def write_report(
    path: Path,
    real: Table,
    synthetic: Table,
    verdict: Verdict,
    config: Config,
    *,
    summaries: Path | None = None,
    model: Model | None = None,
) -> None:
    """`synthetic` is the sample that the gates saw. Without `model`, it is taken for another generator's."""
    min_group, location = config.privacy.min_group, real.schema.location
    layout = fit_layout(real, min_group, shapes=not config.at)
    reference = real.take(reference_rows(real, synthetic, config)) if is_steered(config) else real
    views = Views(layout, layout.sample(reference), layout.sample(synthetic), verdict)
    crs = location.crs if location else None
    private = "privacy" in verdict.gates and verdict.gates["privacy"].passed
    page = _environment().get_template("page.html")
    text = page.render(
        name=config.name or (config.source.name if config.source else "Synthetic table"),
        verdict=verdict,
        config=config,
        schema=real.schema,
        model=model,
        steered=is_steered(config),
        crs=crs,
        views=views,
        maps=draw_maps(views),
        patches=draw_patches(real, synthetic) if private else [],  # otherwise the shapes may be real ones, nudged
        curves=[(curve, plot) for curve in shown_curves(verdict) if (plot := draw_curve(curve, crs))],
        cards=draw_cards(views),
        matrices=_matrices(verdict.correlations),
        scatters=draw_scatters(views),
        extremes=compare_outliers(reference, synthetic, min_group),
        entries=sign_off(real, ours=model is not None),
        notes=list(dict.fromkeys([*verdict.notes, *real.notes, *(model.notes if model else ())])),
        tables=summary_tables(summaries) if summaries else [],
    )
    path.write_text(text, encoding="utf-8")


def _matrices(correlations: Correlations) -> list[tuple[str, str, float]]:
    if len(correlations.names) < 2:
        return []
    real, synthetic = np.array([correlations.real, correlations.synthetic], float)
    shown = (
        ("Real", real, 1),
        ("Synthetic", synthetic, 1),
        ("Synthetic less real", synthetic - real, DIFFERENCE_LIMIT),
    )
    return [(title, matrix_uri(matrix, limit), limit) for title, matrix, limit in shown]


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {
        "figure": wording.figure,
        "length_in": wording.length,
        "shortened": wording.shortened,
        "whole": "{:,}".format,
        "percent_along": lambda figure, score: round(min(LIMIT_AT * severity(figure, score), 100), 1),
        "worst": lambda figures: max(figures, key=severity, default=None),
    }
    environment.filters |= filters
    environment.globals |= {"questions": QUESTIONS, "sequential": COLOURS, "diverging": DIVERGING, "limit_at": LIMIT_AT}
    return environment
