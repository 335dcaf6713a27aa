"""The keys of a config, and the values that each takes."""

import codecs
import re
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

MAX_TILES = 4096  # each is a Dagster partition, at about 20 ms of events
METHOD_OF_KEY = {"family": "copula", "correlations": "copula", "predictors": "chain"}


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path.cwd()) / path.expanduser()).absolute()


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]+e\d+", value) else value


Whole = Annotated[int, BeforeValidator(_as_number)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_as_number)]
ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
GateName = Literal["ks", "frobenius", "conditional", "spatial", "tail", "rules", "privacy"]
Override = Literal["measure", "category", "code", "id", "withhold", "drop"]
Correlation = Annotated[float, Field(ge=-1, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Coordinates(Section):
    x: str | None = None
    y: str | None = None
    wkt: str | None = None
    crs: str | None = None

    @field_validator("crs", mode="before")
    @classmethod
    def _epsg(cls, crs: Any) -> Any:
        if hasattr(crs, "to_wkt"):  # a frame's `crs`
            return crs.to_string()
        return f"EPSG:{crs}" if str(crs).isdigit() else crs

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.x is None) != (self.y is None) or (self.x is not None and self.x == self.y):
            raise ValueError("x and y should name two different columns")
        if self.x is not None and self.wkt is not None:
            raise ValueError("should have either x and y, or wkt")
        return self


class Covariate(Section):
    """A raster band, a polygon layer's attribute or, with neither, the distance to a layer's nearest feature."""

    path: ConfigPath
    band: Whole = Field(default=1, ge=1)
    layer: str | None = None
    attribute: str | None = None


class Privacy(Section):
    min_group: Whole = Field(default=5, ge=2)
    unit: str | None = None


class Config(Section):
    # What is read.
    source: ConfigPath | None = None
    layer: str | None = None
    encoding: str | None = None
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    location: Coordinates | Literal["none"] | None = None
    destination: Coordinates | Literal["none"] | None = None
    site: str | None = None
    time: str | None = None
    columns: dict[str, Override] = {}
    privacy: Privacy = Privacy()

    # What is fitted.
    method: Literal["chain", "copula", "independent"] = "chain"
    family: Literal["auto", "gaussian", "student_t", "clayton", "gumbel"] = "auto"
    predictors: Annotated[Whole, Field(ge=0)] | Literal["all"] = "all"
    correlations: tuple[tuple[str, str, Correlation], ...] = ()
    class_column: str | None = None
    covariates: dict[str, Covariate | ConfigPath] = {}
    couplings: tuple[tuple[str, str, float], ...] = ()
    within: ConfigPath | None = None
    rules: tuple[str, ...] = ()
    tiles: Whole = Field(default=16, ge=1, le=MAX_TILES)

    # What is drawn.
    rows: Whole | None = Field(default=None, ge=1)
    seed: Whole = Field(default=0, ge=0)
    at: ConfigPath | None = None
    where: str | None = None
    mix: dict[str, dict[str | int | float | bool, Amount]] = {}

    # How it is judged, published and run.
    gates: dict[GateName, Amount | Literal["warn"]] = {}
    sql: ConfigPath | None = None
    name: str | None = None
    output: ConfigPath | None = None
    formats: tuple[Literal["gpkg", "csv"], ...] = ()
    workers: Whole | None = Field(default=None, ge=1)
    cluster: str | None = None
    upstream: str | None = None
    schedule: str | None = None
    timezone: str = "UTC"
    watch: bool = False

    @field_validator("columns", "covariates", "gates", "mix", "privacy", mode="before")
    @classmethod
    def _may_be_blank(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("rules", "formats", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else () if value is None else value

    @field_validator("delimiter")
    @classmethod
    def _divides_cells(cls, mark: str | None) -> str | None:
        if mark and (mark in '"\r\n' or not mark.isascii()):
            raise ValueError("should be an ASCII character other than a quote or a line break")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("should be an encoding such as utf-8, cp1250 or shift_jis") from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name != "UTC" and name not in zoneinfo.available_timezones():
            raise ValueError("should be a time zone such as Europe/Paris")
        return name

    @model_validator(mode="after")
    def _goes_with_method(self) -> Self:
        for key, method in METHOD_OF_KEY.items():
            if self.method != method and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f'"{key}" is for method {method}, not {self.method}. Set method, or remove "{key}"')
        return self
