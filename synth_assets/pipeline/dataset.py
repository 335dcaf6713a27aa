"""A config with its name and output folder settled. Imports nothing heavy, so that the command can refuse at once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synth_assets.config import Config, Covariate, load_config, make_config
from synth_assets.errors import InputError


@dataclass(frozen=True)
class Dataset:
    name: str  # of its asset group, and the prefix of its asset keys
    config: Config
    out: Path
    path: Path  # the config file, or the source if there is none

    @property
    def source(self) -> Path | str:
        """The source file, or the key of the user's asset that stands for one."""
        return self.config.source or str(self.config.upstream)

    @property
    def layers(self) -> list[Path]:
        """The files other than the source that a fit reads."""
        covariates = [
            layer.path if isinstance(layer, Covariate) else layer for layer in self.config.covariates.values()
        ]
        return [path for path in (*covariates, self.config.within) if path]

    @property
    def inputs(self) -> list[Path]:
        """All the data files that a run reads."""
        return [path for path in (self.config.source, *self.layers, self.config.at) if path]

    def with_keys(self, keys: Mapping[str, Any]) -> Dataset:
        return replace(self, config=make_config({**self.config.model_dump(), **keys}))


def asset_name(text: str) -> str:
    """`text` in the letters that Dagster allows."""
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "dataset"


def stem(path: Path) -> str:
    return path.name.lstrip(".").split(".")[0]


def load_dataset(path: Path, overrides: Mapping[str, Any] | None = None) -> Dataset:
    """The dataset of a config file, or the default one of a data file."""
    path = path.absolute()
    config = load_config(path, overrides)
    if not (config.source or config.upstream):
        raise InputError(f'{path} names no source. Add a line "source: FILE".')
    name = asset_name(config.name or stem(path))
    folder = path.parent if is_config(path) else Path.cwd()
    out = config.output or folder / "out" / name
    return Dataset(name, config, out.resolve(), path)


def is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")
