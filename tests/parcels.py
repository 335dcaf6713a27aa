"""A small located table that fits in a moment, and ways to look at an output folder."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import yaml


def parcels(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    area = rng.lognormal(7, 0.3, rows)
    return pd.DataFrame(
        {
            "lon": rng.normal(-93.6, 0.02, rows).round(6),
            "lat": rng.normal(42.0, 0.02, rows).round(6),
            "area": area.round(),
            "price": (area * rng.lognormal(5, 0.15, rows)).round(),
            "kind": rng.choice(["house", "flat"], rows),
        }
    )


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def read_rows(out):
    return pq.read_table(out / "synthetic").replace_schema_metadata()


def visible_files(out):
    """The hash of each file that a reader of the output folder finds, by its path."""
    tops = [path for path in out.iterdir() if not path.name.startswith(".")]
    files = [file for top in tops for file in ([top] if top.is_file() else top.rglob("*")) if file.is_file()]
    return {str(file.relative_to(out)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def leftovers(out):
    """Files in the output folder that belong to no visible version."""
    visible = {(out / name).resolve() for name in visible_files(out)}
    stored = [path for path in out.rglob("*") if path.is_file() and not path.is_symlink()]
    return [
        path
        for path in stored
        if path.resolve() not in visible and path != (out / ".versions/current/.synth-assets.json").resolve()
    ]


def write_config(folder, stem="lots", **keys):
    """A config in `folder`, over the parcels, which are written beside it unless they are there."""
    if not (folder / "parcels.csv").exists():
        parcels().to_csv(folder / "parcels.csv", index=False)
    (path := folder / f"{stem}.yaml").write_text(yaml.safe_dump({"source": "parcels.csv", "tiles": 4, **keys}))
    return path
