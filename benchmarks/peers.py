"""Handing tables to the peers, each in a process of its own."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import generators
from benchmarks.bench import Bench, title
from benchmarks.timing import execute
from synth_assets.config import Config
from synth_assets.tables.encoding import encode
from synth_assets.tables.ingest import conform, ingest

CHAIN, COPULA = "**chain**", "**copula**"  # ours, among the generators' names


@dataclass(frozen=True)
class Shared:
    """A table in the form that every generator takes: no identifiers, dates as numbers, labels as text."""

    name: str
    frame: pd.DataFrame  # coordinates, then measures, then labels from few levels to many, which suits sequential CART
    labels: list[str]
    location: dict[str, str]

    @property
    def keys(self) -> dict[str, Any]:
        """The config that tells us what the peers are told."""
        return {"location": self.location, "columns": dict.fromkeys(self.labels, "category")}


@dataclass(frozen=True)
class Job:
    source: str
    labels: list[str]
    rows: int
    patience: float | None = None
    sample: str | None = None


@dataclass(frozen=True)
class Timing:
    fit_seconds: float
    rows: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.rows / self.seconds

    def total(self, rows: int) -> float:
        return self.fit_seconds + rows / self.rate


def share(path: Path) -> Shared:
    schema = ingest(path, Config()).schema
    place = schema.location
    if not (place and place.x and place.y and place.crs):
        raise SystemExit(f"{path} has no pair of coordinate columns for the peers to read. Pass it with --other.")
    rows = conform(path, schema).rows  # with its rare levels, which ingesting pools
    encoded = encode(rows, schema)
    numbers = [place.x, place.y, *(column.name for column in schema.columns if column.role == "measure")]
    labels = [column.name for column in sorted(schema.columns, key=lambda c: len(c.levels)) if column.is_label]
    frame = pd.DataFrame(
        {name: encoded[name] for name in numbers} | {name: rows[name].cast("string").to_pandas() for name in labels}
    )
    whole = [name for name in numbers if (frame[name] % 1 == 0).all()]
    frame = frame.astype(dict.fromkeys(whole, "int64")).dropna(subset=[place.x, place.y])
    return Shared(title(path), frame, labels, {"x": place.x, "y": place.y, "crs": place.crs})


def write(bench: Bench, frame: pd.DataFrame) -> str:
    frame.to_csv(path := bench.folder() / "real.csv", index=False)
    return str(path)


def run_peers(bench: Bench, jobs: list[Job]) -> Iterator[tuple[str, list[Timing]]]:
    """Each peer's timings, while the jobs' `sample` files hold that peer's rows."""
    for name, python in (bench.peers | {"Recipe": Path(sys.executable)}).items():
        (path := bench.folder() / "jobs.json").write_text(json.dumps(list(map(asdict, jobs))))
        execute(python, "-I", generators.__file__, name, path)
        yield name, [Timing(**timing) for timing in json.loads(path.read_text())]
