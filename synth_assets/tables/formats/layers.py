"""What GDAL reads: GeoPackage, Shapefile, GeoJSON, FlatGeobuf and the like."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyogrio
import pyogrio.errors

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.formats.source import BATCH_ROWS, Source, at_least_one, choose_layer

STYLES = "layer_styles"  # QGIS keeps its symbols in a table beside the data
GEOMETRY = "\0geometry"  # no attribute is called this; the caller gives it its name
FAULTS = (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError)


def open_layer(path: Path, config: Config, member: str | None = None) -> Source:
    """`member` names the file within a zip archive."""
    address = f"/vsizip/{path}/{member}" if member else str(path)
    if path.suffix == ".shp" and not any(path.with_suffix(suffix).exists() for suffix in (".dbf", ".DBF")):
        raise InputError(f"{path.with_suffix('.dbf')} is missing, and a Shapefile keeps its attributes there.")
    try:
        names = [name for name, _ in pyogrio.list_layers(address) if name != STYLES]
        # A file of one layer is read whatever its name: a member of an archive was already chosen by `layer`.
        layer = choose_layer(names, None if member and len(names) == 1 else config.layer, str(path), "layer")
        info = pyogrio.read_info(address, layer=layer)
    except FAULTS as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    # A Shapefile that declares no encoding is in the Western one, as GDAL's other interfaces assume.
    undeclared = info["driver"] == "ESRI Shapefile" and info["encoding"] != "UTF-8"
    encoding = config.encoding or ("cp1252" if undeclared else None)
    crs = None if "Undefined" in (info["crs"] or "") else info["crs"]  # how GeoPackage spells none
    return Source(_batches(address, layer, encoding), GEOMETRY if info["geometry_type"] else None, crs)


def _batches(address: str, layer: str, encoding: str | None) -> Iterator[pa.Table]:
    opened = pyogrio.open_arrow(address, layer=layer, encoding=encoding, batch_size=BATCH_ROWS, use_pyarrow=True)
    with opened as (meta, reader):
        for batch in at_least_one(reader, reader.schema):
            names = batch.column_names
            yield batch.rename_columns([*names[:-1], GEOMETRY]) if meta["geometry_type"] else batch
