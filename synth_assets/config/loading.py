"""Configs from YAML files, keyword arguments and the command line."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from synth_assets.config.keys import Config
from synth_assets.config.messages import explain
from synth_assets.errors import InputError

# YAML 1.1 would read the column "no" as false, the postcode 02116 as octal and 12:30 as 750.
SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false|True|False",
    "int": r"-?(0|[1-9][0-9_]*)",
    "float": r"-?(0|[1-9][0-9]*)?\.[0-9]+",
    "merge": r"<<",
}


class ConfigLoader(yaml.SafeLoader):
    """Takes only plain numbers and booleans for such, and refuses a key that is given twice."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$")) for tag, pattern in SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def make_config(keys: Mapping[str, Any], *, folder: Path | None = None) -> Config:
    """Validate config keys. Paths are taken from `folder`, by default the working directory."""
    try:
        return Config.model_validate(keys, context={"folder": folder or Path.cwd()})
    except ValidationError as error:
        raise InputError(explain(error, keys)) from None


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config in a YAML file, or the default one for a data file, with `overrides` on top.

    An override's key may be dotted, as in "privacy.min_group". Its paths are taken from the working directory.
    """
    keys: Any = {"source": path.absolute()}
    if path.suffix.lower() in {".yaml", ".yml"}:
        try:
            keys = _read_yaml(path.read_bytes(), str(path))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        if not isinstance(keys, dict):
            raise InputError(f'{path} holds no "key: value" lines. The least that a config needs is "source: FILE".')
    for key, value in (overrides or {}).items():
        # Column names may hold dots, so a key splits only as deep as its section goes.
        parts = key.split(".", 1 if key.startswith("columns.") else 2)
        keys = _with(keys, parts, _from_working_directory(parts, value))
    return make_config(keys, folder=path.absolute().parent)


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs from the command line. A value is text, unless it is `null`, a [list] or a {mapping}."""
    overrides = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not key:
            raise InputError(f'--set takes KEY=VALUE, as in privacy.min_group=10, not "{setting}".')
        is_yaml = value == "null" or value.startswith(("[", "{"))
        overrides[key] = _read_yaml(value, f"--set {key}") if is_yaml else value
    return overrides


def _with(keys: Any, parts: list[str], value: Any) -> Any:
    if not parts:
        return value
    keys = keys if isinstance(keys, dict) else {}
    return {**keys, parts[0]: _with(keys.get(parts[0]), parts[1:], value)}


def _from_working_directory(parts: list[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _from_working_directory([*parts, key], inner) for key, inner in value.items()}
    is_covariate = parts[0] == "covariates" and parts[2:] in ([], ["path"])
    is_path = is_covariate or parts[0] in ("source", "within", "at", "sql", "output")
    return Path(value).expanduser().absolute() if is_path and isinstance(value, str | Path) else value


def _read_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, ConfigLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{where} is not text in UTF-8 or UTF-16.") from None
