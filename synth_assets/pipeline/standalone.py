"""The jobs that need no asset graph: rows from a saved model, a verdict on any generator's rows, a first config."""

from pathlib import Path
from tempfile import TemporaryDirectory

from synth_assets.config import Config
from synth_assets.output.destination import claimed
from synth_assets.output.publishing import CURRENT, SYNTHETIC, publish
from synth_assets.output.staging import remove_staging, staging_folder
from synth_assets.pipeline.listener import Listener
from synth_assets.quality.verdict import Verdict


def sample(model_folder: Path, out: Path, config: Config, listener: Listener) -> int:
    """Draw from a saved model into `out/synthetic`, resuming a draw that was cut short. Gives the count of rows."""
    from synth_assets.model.model import load
    from synth_assets.output.workers import fill

    model = load(model_folder)
    plan = model.plan(config.rows, config.seed, at=config.at, where=config.where, mix=config.mix or None)
    with claimed(out, [SYNTHETIC], "sample", model_folder, listener.waiting) as private:
        staging = staging_folder(private, out, shared=bool(config.cluster))
        listener.noted(plan.notes)
        listener.started("tiles")
        tiles, drawn = fill(
            model,
            plan,
            staging,
            out / CURRENT / SYNTHETIC,
            workers=config.workers,
            cluster=config.cluster,
            on_progress=listener.progress,
        )
        listener.finished("tiles", tiles, reused=not drawn)
        publish(out, {f"{SYNTHETIC}/{tile.name}": staging / tile.name for tile in tiles.values()}, "sample")
        remove_staging(private)
    return plan.rows


def check(real: Path, synthetic: Path, holdout: Path | None, out: Path, config: Config, listener: Listener) -> Verdict:
    """Judge `synthetic`, and leave the gates, summaries and report in `out` whether it passed or not."""
    from synth_assets.pipeline.findings import GATES, REPORT, SUMMARIES, with_sql_tests, write_findings
    from synth_assets.quality import sql
    from synth_assets.quality.evaluation import judge_with_sample
    from synth_assets.tables.ingest import conform, ingest

    names = (GATES, SUMMARIES, REPORT)
    with claimed(out, names, "check", synthetic, listener.waiting), TemporaryDirectory() as scratch:
        folder = Path(scratch)
        listener.started("real_table")
        table = ingest(real, config)
        listener.finished("real_table", table, reused=False)
        listener.started("fidelity")
        unseen = conform(holdout, table.schema) if holdout else None
        verdict, sample = judge_with_sample(table, synthetic, config, holdout=unseen)
        listener.started("summaries")
        verdict = with_sql_tests(verdict, sql.summarise(table, synthetic, config, folder / SUMMARIES).tests)
        listener.started("report")
        write_findings(folder, table, sample, verdict, config, folder / SUMMARIES)
        publish(out, {name: folder / name for name in names}, "check")
        listener.finished("report", verdict, reused=False)
    return verdict


def propose(source: Path) -> str:
    """A commented config for a source, with the rules that were found in it."""
    from synth_assets.model.rules import find_rules
    from synth_assets.tables.proposal import propose_config, read_despite_questions

    table, _ = read_despite_questions(source)
    found = [" ".join(rule.text.splitlines()) for rule in find_rules(table, Config()).all]
    heading = ["", "# These rules were found in the source, and will hold in the output with no line here:"]
    return "\n".join(
        [propose_config(source).rstrip(), *(heading if found else []), *(f"#   {text}" for text in found), ""]
    )
