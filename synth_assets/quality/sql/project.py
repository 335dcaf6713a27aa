"""Finding the SQL files, and reading their lineage without running them."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import jinja2
from jinja2 import nodes

from synth_assets.config import Config
from synth_assets.errors import InputError, suggestion

PACKAGE = Path(__file__).parents[2]
# A wheel holds the models inside the package, and a checkout beside it.
BUNDLED = next(folder for parent in (PACKAGE, PACKAGE.parent) if (folder := parent / "dbt_like_sql").is_dir())
SOURCES = ("synthetic", "tiles", "real_columns", "real_levels", "real_pairs", "real_classes", "real_cells")
LAYERS = ("staging", "intermediate", "tests", "macros")  # a file in any other folder is a mart
NAME = re.compile(r"[a-z][a-z0-9_]*")  # it names a Dagster asset, and a table in a database that ignores case


@dataclass(frozen=True)
class Query:
    """One file: a model or a test."""

    name: str
    layer: str
    file: str  # relative to its folder of models
    text: str
    refs: tuple[str, ...]  # in the order in which the text names them; a test checks the first
    sources: tuple[str, ...]
    real_by: tuple[str, ...]  # columns by which it wants the real rows grouped

    @property
    def description(self) -> str:
        """The comment that opens the file."""
        opening = re.findall(r"\A(?:\s*--.*)*", self.text)[0]
        return re.sub(r"(?m)^\s*-- ?", "", opening).strip()

    @property
    def published(self) -> bool:
        return self.layer == "marts"

    @property
    def version(self) -> str:
        return _digest(self.text)


@dataclass(frozen=True)
class Project:
    models: tuple[Query, ...]  # each after those that it refs
    tests: tuple[Query, ...]
    macros: dict[str, str]  # text by file

    @property
    def version(self) -> str:
        return _digest(repr(self))


def load_models(config: Config) -> Project:
    """The bundled models and tests, and those in the config's `sql` folder, which replace any of the same name."""
    if config.sql is not None and not config.sql.is_dir():
        raise InputError(f"sql: {config.sql} is not a folder.")
    queries: dict[str, Query] = {}
    macros: dict[str, str] = {}
    for folder in filter(None, (BUNDLED, config.sql)):
        own: dict[str, Query] = {}
        for file, layer, text in _files(folder):
            if layer == "macros":
                macros[file] = text
                continue
            query = _parse(file, layer, text)
            if own.setdefault(query.name, query) is not query:
                raise InputError(f"{own[query.name].file} and {file} have the same name. Rename one.")
        queries |= own
    models = {name: query for name, query in queries.items() if query.layer != "tests"}
    for query in queries.values():
        _check_names(query, models)
    try:
        order = tuple(TopologicalSorter({name: model.refs for name, model in models.items()}).static_order())
    except CycleError as error:
        raise InputError(f"SQL models ref each other in a circle: {' → '.join(error.args[1])}.") from None
    tests = tuple(query for query in queries.values() if query.layer == "tests")
    return Project(tuple(models[name] for name in order), tests, macros)


def _files(folder: Path) -> Iterator[tuple[str, str, str]]:
    for path in sorted(folder.rglob("*.sql")):
        file = path.relative_to(folder)
        if any(part.startswith(".") for part in file.parts):  # editors' copies
            continue
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path} cannot be read as UTF-8 text: {error}.") from None
        yield file.as_posix(), file.parts[0] if file.parts[0] in LAYERS else "marts", text


def _parse(file: str, layer: str, text: str) -> Query:
    name = Path(file).stem
    if not NAME.fullmatch(name):
        raise InputError(f"{file}: name the file with small letters, digits and underscores, a letter first.")
    try:
        calls = list(jinja2.Environment().parse(text).find_all(nodes.Call))
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.message}") from None

    def arguments(function: str) -> tuple[str, ...]:
        found = []
        for call in calls:
            if isinstance(call.node, nodes.Name) and call.node.name == function:
                if len(call.args) != 1 or not isinstance(call.args[0], nodes.Const):
                    raise InputError(f"{file}, line {call.lineno}: {function}() takes one name in quotes.")
                found.append(str(call.args[0].value))
        return tuple(dict.fromkeys(found))

    return Query(name, layer, file, text, arguments("ref"), arguments("source"), arguments("real_by"))


def _check_names(query: Query, models: dict[str, Query]) -> None:
    for name in query.refs:
        if name not in models:
            raise InputError(f'{query.file} refs "{name}", which is no model.{suggestion(name, models)}')
    for name in query.sources:
        if name not in SOURCES:
            raise InputError(
                f'{query.file} reads the source "{name}", but the sources are {", ".join(SOURCES)}. '
                "SQL sees real data only as aggregates: for those of another column, use real_by()."
            )
    if query.layer == "tests" and not query.refs:
        raise InputError(f"{query.file} refs no model. A test checks the first model that it refs.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
