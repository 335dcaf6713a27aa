"""Pydantic's list of faults as one sentence about the config as it was written."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import ValidationError

from synth_assets.config.keys import Config, Coordinates, Covariate, GateName, Privacy, Section
from synth_assets.errors import suggestion

QUOTED = r"'(\w+)'"
WANTED = {
    "model_type": "a mapping such as {key: value}",
    "dict_type": "a mapping such as {key: value}",
    "tuple_type": "a list such as [a, b]",
    "too_long": "a shorter list",
    "path_type": "a path",
}
SECTIONS: dict[str, type[Section]] = {
    "location": Coordinates,
    "destination": Coordinates,
    "covariates": Covariate,
    "privacy": Privacy,
}


def explain(error: ValidationError, keys: Mapping[str, Any]) -> str:
    """One sentence for the deepest fault. Each member of a union reports its own, and the deepest came nearest."""
    faults = [(_key_path(fault["loc"], keys), fault) for fault in error.errors()]
    faults = [(path, fault) for path, fault in faults if path[:1] == faults[0][0][:1]]
    path, fault = max(faults, key=lambda pair: (len(pair[0]), pair[1]["type"] in ("value_error", "missing")))
    key, given = ".".join(path), fault["input"]
    if fault["type"] == "extra_forbidden" or fault["loc"][-1:] == ("[key]",):
        section = SECTIONS.get(path[0], Config) if len(path) > 1 else Config
        known = list(get_args(GateName) if path[0] == "gates" else section.model_fields)
        if section is Config and path[0] != "gates":
            known += [f"{name}.{inner}" for name in ("location", "privacy") for inner in SECTIONS[name].model_fields]
        return f'Unknown key "{key}".{suggestion(path[-1], known) or " Known keys: " + ", ".join(known) + "."}'
    if fault["type"] == "missing":
        lacking = fault["loc"][-1]
        return f"{key}: {lacking} is missing." if isinstance(lacking, str) else f"{key}: {given!r} is too short."
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
        return f"{key}: {problem}, not {given!r}." if key else f"{problem}."
    wanted = " or ".join(dict.fromkeys(_wanted(other) for other_path, other in faults if other_path == path))
    return f"{key}: should be {wanted}, not {given!r}.{suggestion(str(given), re.findall(QUOTED, wanted))}"


def _wanted(fault: Mapping[str, Any]) -> str:
    return WANTED.get(fault["type"]) or re.sub(r"^Input should be |, unable to .*|, got .*", "", fault["msg"])


def _key_path(location: tuple[int | str, ...], keys: Any) -> list[str]:
    """A fault's location without the names of union members that pydantic puts in it."""
    path = []
    for part in location:
        is_item = isinstance(keys, list | tuple) and isinstance(part, int) and part < len(keys)
        if is_item or (isinstance(keys, Mapping) and part in keys):
            path.append(str(part))
            keys = keys[part]
    return path
