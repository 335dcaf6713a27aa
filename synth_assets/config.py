"""A dataset's settings, from a YAML file or keyword arguments. Imports nothing heavy, so that errors come at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from synth_assets.errors import InputError, suggestion

MAX_TILES = 4096  # each is a Dagster partition, at about 20 ms of events


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / path.expanduser()).absolute()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
GateName = Literal["ks", "frobenius", "conditional", "spatial", "tail", "rules", "privacy"]
Correlation = Annotated[float, Field(ge=-1, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Coordinates(Section):
    x: str | None = None
    y: str | None = None
    wkt: str | None = None
    crs: str | None = None


class Covariate(Section):
    """A raster band, a polygon layer's attribute or, with neither, the distance to a layer's nearest feature."""

    path: ConfigPath
    band: int = Field(1, ge=1)
    layer: str | None = None
    attribute: str | None = None


class Privacy(Section):
    min_group: int = Field(5, ge=2)
    unit: str | None = None


class Config(Section):
    # What is read.
    source: ConfigPath | None = None
    layer: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    location: Coordinates | Literal["none"] | None = None
    destination: Coordinates | Literal["none"] | None = None
    site: str | None = None
    time: str | None = None
    columns: dict[str, Literal["measure", "category", "code", "id", "withhold", "drop"]] = {}
    privacy: Privacy = Privacy()

    # What is fitted.
    method: Literal["chain", "copula", "independent"] = "chain"
    family: Literal["auto", "gaussian", "student_t", "clayton", "gumbel"] = "auto"
    predictors: Annotated[int, Field(ge=0)] | Literal["all"] = "all"
    correlations: tuple[tuple[str, str, Correlation], ...] = ()
    class_column: str | None = None
    covariates: dict[str, Covariate | ConfigPath] = {}
    couplings: tuple[tuple[str, str, float], ...] = ()
    within: ConfigPath | None = None
    rules: tuple[str, ...] = ()
    tiles: int = Field(16, ge=1, le=MAX_TILES)

    # What is drawn.
    rows: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0)
    at: ConfigPath | None = None
    where: str | None = None
    mix: dict[str, dict[str | int | float | bool, Annotated[float, Field(ge=0)]]] = {}

    # How it is judged, published and run.
    gates: dict[GateName, Annotated[float, Field(ge=0)] | Literal["warn"]] = {}
    sql: ConfigPath | None = None
    name: str | None = None
    output: ConfigPath | None = None
    formats: tuple[Literal["gpkg", "csv"], ...] = ()
    workers: int | None = Field(None, ge=1)
    cluster: str | None = None
    upstream: str | None = None
    schedule: str | None = None
    timezone: str = "UTC"
    watch: bool = False


def make_config(keys: Mapping[str, Any], *, folder: Path | None = None) -> Config:
    """Validate config keys. Paths are taken from `folder`, by default the working directory."""
    try:
        return Config.model_validate(keys, context={"folder": folder or Path.cwd()})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise InputError(f'Unknown key "{key}".{suggestion(key, Config.model_fields)}') from None
        raise InputError(f"{key}: {first['msg']}, not {first['input']!r}.") from None


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config in a YAML file, or the default one for a data file, with `overrides` on top."""
    is_config = path.suffix.lower() in {".yaml", ".yml"}
    keys = yaml.safe_load(path.read_bytes()) if is_config else {"source": path.absolute()}
    return make_config({**keys, **(overrides or {})}, folder=path.absolute().parent)
