"""The commands and their options. Each checks what it cheaply can before it imports the library that does the work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth_assets.cli.display import Terminal, printable
from synth_assets.errors import InputError
from synth_assets.tables.files import parts

if TYPE_CHECKING:
    from synth_assets.pipeline.dataset import Dataset

GATE_FAILED = 1

app = typer.Typer(
    help="Learn from a real table of places, and write a synthetic one that can be used and shared in its stead.",
    epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or config.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, which hold real rows
)

Rows = Annotated[str | None, typer.Option(metavar="N", help="How many rows. [default: as many as the source]")]
Seed = Annotated[str | None, typer.Option(metavar="S", help="The same seed gives the same rows. [default: 0]")]
Workers = Annotated[str | None, typer.Option(metavar="W", help="Tiles written at once. [default: one per core]")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a config key, as in privacy.min_group=10.")
]
ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A config that says how to read the real table.")]


def _overrides(settings: list[str] | None, **options: Any) -> dict[str, Any]:
    from synth_assets.config import parse_overrides

    return parse_overrides(settings or ()) | {key: value for key, value in options.items() if value is not None}


def _dataset(path: Path, overrides: dict[str, Any]) -> Dataset:
    from synth_assets.pipeline.dataset import load_dataset

    dataset = load_dataset(path, overrides)
    if not dataset.config.source:
        raise InputError(
            f"{path} takes its source from the asset {dataset.source}, so only your own Dagster can run it."
        )
    _require(*dataset.inputs)
    return dataset


def _real(real: Path, config: Path | None, settings: list[str] | None) -> Dataset:
    return _dataset(config or real, _overrides(settings, source=real if config else None))


def _require(*paths: Path | None) -> None:
    for path in filter(None, paths):
        if not path.exists():
            parts(path)  # raises, unless it is a pattern that matches some tables


@app.command()
def run(
    source_or_config: Annotated[Path, typer.Argument(help="A data file, or a YAML config.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The output folder. [default: out/NAME]")] = None,
    rows: Rows = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="For cron: publish nothing if the source has changed its shape.")
    ] = False,
) -> None:
    """Fit, draw, judge and publish: the whole Dagster job, in this process."""
    dataset = _dataset(source_or_config, _overrides(settings, output=out, rows=rows, seed=seed, workers=workers))
    with Terminal(dataset.out) as terminal:
        from synth_assets.pipeline.execution import execute

        if not execute(dataset, terminal, unattended=unattended):
            raise typer.Exit(GATE_FAILED)


@app.command()
def init(source: Annotated[Path, typer.Argument(help="A data file.")]) -> None:
    """Print a commented config: each column's role and why, with open questions marked."""
    _require(source)
    from synth_assets.pipeline.standalone import propose

    print(propose(source), end="")


@app.command()
def ui(
    sources_or_configs: Annotated[list[Path] | None, typer.Argument(help="[default: the configs in ./configs]")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
) -> None:
    """Start Dagster's UI and daemon on 127.0.0.1."""
    from synth_assets.pipeline.server import serve

    _require(*sources_or_configs or ())
    serve(sources_or_configs or (), port)


@app.command()
def sample(
    model: Annotated[Path, typer.Argument(help="A model folder, such as OUT/model.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The rows go to DIR/synthetic.")],
    rows: Rows = None,
    seed: Seed = None,
    at: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own features, to be given attributes.")] = None,
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="A condition that every row meets.")] = None,
    workers: Workers = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set mix or cluster.")
    ] = None,
) -> None:
    """Draw rows from a saved model. Needs no real data, and so runs no gates."""
    from synth_assets.config import make_config

    keys = _overrides(settings, rows=rows, seed=seed, at=at, where=where, workers=workers)
    if unused := keys.keys() - {"rows", "seed", "at", "where", "mix", "workers", "cluster"}:
        raise InputError(f'sample cannot set "{min(unused)}". With --set it takes mix and cluster.')
    config = make_config(keys)
    _require(model, config.at)
    with Terminal(out) as terminal:
        from synth_assets.pipeline import standalone

        terminal.say(
            f"Wrote {standalone.sample(model, out.absolute(), config, terminal):,} rows to {out / 'synthetic'}"
        )


@app.command()
def check(
    real: Annotated[Path, typer.Argument(help="The real table.")],
    synthetic: Annotated[Path, typer.Argument(help="Any generator's table, or a folder of Parquet files.")],
    config: ConfigFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the report goes. [default: out/NAME-check]")
    ] = None,
    holdout: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Real rows that the generator never saw, for the privacy gate.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Run the gates, the SQL models and the report on any synthetic table."""
    dataset = _real(real, config, settings)
    _require(synthetic, holdout)
    out = (out or Path("out", f"{dataset.name}-check")).absolute()
    with Terminal(out) as terminal:
        from synth_assets.pipeline import standalone

        verdict = standalone.check(Path(dataset.source), synthetic.absolute(), holdout, out, dataset.config, terminal)
        terminal.say(f"{'Passed' if verdict.passed else 'Failed'}. The report is {out / 'report.html'}")
    if not verdict.passed:
        raise typer.Exit(GATE_FAILED)


@app.command()
def outliers(
    reference: Annotated[Path, typer.Argument(help="The table that says what is usual.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file for the rows and their scores.")],
    table: Annotated[Path | None, typer.Argument(help="The rows to score. [default: the reference's own]")] = None,
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Give every row a score for how far it lies in the reference's tails."""
    dataset = _real(reference, config, settings)
    _require(table)
    from synth_assets.output.private import write_own_file
    from synth_assets.quality.outliers import write_outliers

    rows = write_own_file(
        out.absolute(), lambda path: write_outliers(Path(dataset.source), table, path, dataset.config)
    )
    print(printable(f"Scored {rows:,} rows into {out}"))


@app.command()
def clean(
    source_or_config: Annotated[Path | None, typer.Argument(help="Whose copies to delete. [default: all]")] = None,
) -> None:
    """Delete the private copies of real data, and any staged tiles. Outputs are left alone."""
    from synth_assets.output import private
    from synth_assets.pipeline.dataset import load_dataset

    source = load_dataset(source_or_config).source if source_or_config else None
    count = private.clean(source, lambda: print("Waiting for a run to finish."))
    print(printable(f"Deleted {count} private {'copy' if count == 1 else 'copies'} from {private.home()}"))
