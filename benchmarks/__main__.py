"""The benchmark's command line."""

import os
import platform
import time
import traceback
from collections.abc import Iterator
from enum import StrEnum, auto
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from benchmarks.bench import Bench
from benchmarks.results import Results, targets


class Section(StrEnum):
    sampling = auto()
    features = auto()
    readers = auto()
    interfaces = auto()
    pipeline = auto()
    scaling = auto()
    startup = auto()
    fidelity = auto()
    memory = auto()


def main(
    tables: Annotated[
        list[Path],
        typer.Argument(exists=True, help="Tables with two coordinate columns. The first is used in every section."),
    ],
    other: Annotated[
        list[Path] | None, typer.Option(exists=True, help="A table that no peer reads: polygons, trips, sensors.")
    ] = None,
    covariate: Annotated[Path | None, typer.Option(exists=True, help="A layer that covers the first table.")] = None,
    predict: Annotated[list[str] | None, typer.Option(help="A column whose prediction measures utility.")] = None,
    sdv: Annotated[Path | None, typer.Option(exists=True, help="A Python that has SDV.")] = None,
    cart: Annotated[Path | None, typer.Option(exists=True, help="A Python that has synthpop-py.")] = None,
    section: Annotated[list[Section] | None, typer.Option(help="[default: all]")] = None,
    scale: Annotated[float, typer.Option(min=0, help="Multiplies the rows drawn. The targets are meant for 1.")] = 1,
) -> None:
    """Time every feature through each interface, beside the peers, and print Markdown. Options can be repeated."""
    machine = f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 1e9:.0f} GB"
    print(f"{machine}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start.\n")
    peers = {name: python.absolute() for name, python in {"SDV": sdv, "CART": cart}.items() if python}
    printed: list[Results] = []
    unfinished = []
    for name in section or Section:
        start = time.perf_counter()
        with TemporaryDirectory(prefix="synth-assets-benchmark-") as scratch:
            bench = Bench(tables, other or [], covariate, predict or [], peers, scale, Path(scratch))
            try:
                for results in _measure(name, bench):
                    print(results.markdown(), flush=True)
                    printed.append(results)
            except Exception:  # the other sections' minutes are worth keeping
                traceback.print_exc()
                unfinished.append(name)
        typer.echo(f"[{name} took {time.perf_counter() - start:.0f} s]", err=True)
    if (summary := targets(printed)).rows:
        print(summary.markdown())
    if unfinished:
        raise SystemExit(f"These sections did not finish: {', '.join(unfinished)}.")


def _measure(section: Section, bench: Bench) -> Iterator[Results]:
    os.environ["SYNTH_ASSETS_HOME"] = str(bench.folder())
    os.environ.pop("DAGSTER_HOME", None)
    return import_module(f"benchmarks.sections.{section}").measure(bench)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command()(main)
    app()
