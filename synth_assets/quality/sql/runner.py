"""Running the models and tests in DuckDB, and writing the marts to summaries.duckdb."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.quality.sql.project import Project, Query, load_models
from synth_assets.quality.sql.sources import create_sources
from synth_assets.quality.sql.synthetic import literal, pattern, quoted, tile_files
from synth_assets.tables.schema import Table

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # or a query could name a Python variable that holds real rows
    "enable_external_file_cache": False,  # it would fill memory with the tiles
    "read_ahead_depth": 2,  # and so would reading ahead, if left to itself
}
OPERATOR_MEMORY = "512MB"  # past it, a sort or hash table spills to the scratch folder
BLOCK_BYTES = 16_384  # DuckDB's smallest; with its default, a few small tables take megabytes
PREVIEW_ROWS = 10


@dataclass(frozen=True)
class Result:
    rows: int | None  # None for a view, which is not run on its own
    columns: dict[str, str]  # types by name
    preview: list[dict[str, Any]]  # of a published model, its first rows
    seconds: float


@dataclass(frozen=True)
class Outcome:
    models: dict[str, Result]
    tests: dict[str, int]  # the rows that each returned: none if it passed


def summarise(real: Table, synthetic: Path, config: Config, path: Path) -> Outcome:
    """Run every model and test over all of `synthetic`, a folder of tiles or any table, and write `path`."""
    project = load_models(config)
    with tempfile.TemporaryDirectory(prefix="synth-assets-") as folder:
        scratch = Path(folder)
        files = tile_files(synthetic.absolute(), real, scratch)
        with _connect(files, scratch, config) as connection:
            grouped = [name for query in project.models + project.tests for name in query.real_by]
            render = _renderer(connection, project, create_sources(connection, real, files, config, grouped))
            private = [str(scratch), *{str(file.parent) for file in files}]
            models = {model.name: _run(connection, model, render, private) for model in project.models}
            tests = {test.name: _test(connection, test, render) for test in project.tests}
            _export(connection, project, scratch / "summaries.duckdb")
        shutil.move(scratch / "summaries.duckdb", path)
    return Outcome(models, tests)


def _connect(files: dict[Path, str], scratch: Path, config: Config) -> duckdb.DuckDBPyConnection:
    """A database in memory that can open the synthetic files and the scratch folder, but not, say, the source."""
    threads = {"threads": config.workers} if config.workers else {}
    connection = duckdb.connect(config=SETTINGS | threads | {"temp_directory": str(scratch / "spill")})
    connection.execute("set enable_geoparquet_conversion = false; set enable_progress_bar = false")
    connection.execute("set operator_memory_limit = ?", [OPERATOR_MEMORY])
    connection.execute("set allowed_paths = ?", [[spell(file) for file in files for spell in (str, pattern)]])
    connection.execute("set allowed_directories = ?", [[str(scratch)]])
    connection.execute("set enable_external_access = false; set lock_configuration = true")
    return connection


def _renderer(
    connection: duckdb.DuckDBPyConnection, project: Project, variables: dict[str, Any]
) -> Callable[[Query], str]:
    environment = jinja2.Environment(loader=jinja2.DictLoader(project.macros), undefined=jinja2.StrictUndefined)

    def render(query: Query) -> str:
        text = environment.from_string(query.text).render(variables, ref=quoted, source="sources.{}".format)
        statements = connection.extract_statements(text)
        # DuckDB plans a PIVOT as several statements in one.
        if [statement.type.name for statement in statements] not in (["SELECT"], ["MULTI"]):
            raise InputError(f"{query.file} must hold one SELECT and nothing else.")
        return text

    return render


@contextmanager
def _blaming(query: Query) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, jinja2.TemplateError) as error:
        raise InputError(f"{query.file}: {error}") from None


def _run(
    connection: duckdb.DuckDBPyConnection, model: Query, render: Callable[[Query], str], private: list[str]
) -> Result:
    start, name = time.perf_counter(), quoted(model.name)
    is_view = model.layer == "staging"
    with _blaming(model):
        connection.execute(f"create {'view' if is_view else 'table'} {name} as\n{render(model)}")
    relation = connection.sql(f"from {name}")
    columns = dict(zip(relation.columns, map(str, relation.types), strict=True))
    preview = []
    if model.published:
        preview = relation.limit(PREVIEW_ROWS).to_arrow_table().to_pylist()
        texts = [f"{quoted(column)}::varchar" for column, stored in columns.items() if "VARCHAR" in stored]
        leaks = " or ".join(f"contains({text}, {literal(folder)})" for text in texts for folder in private)
        if leaks and relation.filter(leaks).limit(1).fetchall():
            raise InputError(f"{model.file} would publish the path of a private folder.")
    return Result(None if is_view else relation.shape[0], columns, preview, time.perf_counter() - start)


def _test(connection: duckdb.DuckDBPyConnection, test: Query, render: Callable[[Query], str]) -> int:
    with _blaming(test):
        connection.execute(f"create or replace temporary view _failing as\n{render(test)}")
        return int(connection.view("_failing").shape[0])


def _export(connection: duckdb.DuckDBPyConnection, project: Project, path: Path) -> None:
    connection.execute(f"attach {literal(str(path))} as summaries (block_size {BLOCK_BYTES}); begin")
    for model in project.models:
        if model.published:
            name = quoted(model.name)
            connection.execute(f"create table summaries.main.{name} as from memory.main.{name}")
            connection.execute(f"comment on table summaries.main.{name} is {literal(model.description)}")
    connection.execute("commit; detach summaries")
