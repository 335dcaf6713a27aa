"""A model as two files: model.json, a tree of plain data, and arrays.npz. Nothing is pickled."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import fields, is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError

FORMAT = 1
TREE, ARRAYS = "model.json", "arrays.npz"


def _parts() -> dict[str, type]:
    """The only classes that loading builds. Their names and fields are the format."""
    from synth_assets.model import model
    from synth_assets.model.calibration import leaning
    from synth_assets.model.chain import guess, latent, odds, shares
    from synth_assets.model.copulas import copula, families
    from synth_assets.model.expressions import expression
    from synth_assets.model.kinds import schedule, shapes, sites, trips
    from synth_assets.model.marginals import heaping, marginal, scale, variables
    from synth_assets.model.rules import finding, formulas, rule
    from synth_assets.model.sampling import body, sampler, setting, step
    from synth_assets.model.trees import forest, tree
    from synth_assets.space import boundary, extent, ground, layers, placement, regions
    from synth_assets.space.shapes import style
    from synth_assets.tables import schema

    classes: list[type] = [
        *(model.Model, schema.Schema, schema.Column, schema.Location, sampler.Sampler, setting.Setting),
        *(schema.Copy, shapes.Shapes, style.Style, trips.Trips, trips.Zones, sites.Sites, schedule.Schedule),
        *(placement.Cells, ground.Ground, boundary.Boundary, regions.Regions, extent.Extent),
        *(layers.RasterLayer, layers.AttributeLayer, layers.DistanceLayer, layers.Window),
        *(step.Step, step.Guard, variables.Variable, scale.Scale, marginal.Marginal, heaping.Heaping, body.Body),
        *(leaning.Leanings, odds.Odds, shares.Shares, latent.ChainLatent, guess.Guess, forest.Forest, tree.Tree),
        *(copula.Copula, copula.CopulaLatent, families.Family),
        *(finding.Rules, rule.Rule, rule.Equality, rule.Ordering, rule.Forced, rule.RealDate, rule.Range),
        *(formulas.Linear, formulas.Product, formulas.DatePart, formulas.Lookup, formulas.Solved),
        *(rule.Condition, expression.Expression),
    ]
    return {part.__name__: part for part in classes}


def _flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    """Tuples become lists, and every JSON object names its kind in its one key."""
    if is_dataclass(value):
        return {type(value).__name__: {f.name: _flatten(getattr(value, f.name), arrays) for f in fields(value)}}
    match value:
        case np.ndarray():
            arrays.append(np.ascontiguousarray(value))
            return {"array": len(arrays) - 1}
        case np.generic():
            return _flatten(value.item(), arrays)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case tuple() | list():
            return [_flatten(item, arrays) for item in value]
        case dict():
            return {"dict": {key: _flatten(item, arrays) for key, item in value.items()}}
        case bytes():
            return {"bytes": b64encode(value).decode()}
        case pa.DataType():
            return {"type": b64encode(pa.schema([("", value)]).serialize()).decode()}
    return value


def _build(tree: Any, arrays: list[np.ndarray], parts: dict[str, type]) -> Any:
    if isinstance(tree, list):
        return tuple(_build(item, arrays, parts) for item in tree)
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    match kind:
        case "array":
            return arrays[content]
        case "float":
            return float(content)
        case "bytes":
            return b64decode(content)
        case "type":
            return pa.ipc.read_schema(pa.py_buffer(b64decode(content)))[0].type
    members = {key: _build(item, arrays, parts) for key, item in content.items()}
    return members if kind == "dict" else parts[kind](**members)


def _digest(tree: Any, arrays: list[np.ndarray]) -> str:
    digest = sha256(json.dumps(tree).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()[:32]


def fingerprint(model: object) -> str:
    arrays: list[np.ndarray] = []
    return _digest(_flatten(model, arrays), arrays)


def save(model: object, folder: Path) -> None:
    """Write into `folder`, replacing an earlier model there and nothing else."""
    arrays: list[np.ndarray] = []
    tree = _flatten(model, arrays)
    # Thousands of small arrays load far faster as one of each type.
    by_type: dict[str, list[np.ndarray]] = {}
    for array in arrays:
        by_type.setdefault(array.dtype.name, []).append(array.ravel())
    shapes = [[array.dtype.name, *array.shape] for array in arrays]
    content = {"synth-assets model": FORMAT, "fingerprint": _digest(tree, arrays), "model": tree, "arrays": shapes}
    try:
        if any((folder / name).exists() for name in (TREE, ARRAYS)) and not _holds_model(folder):
            raise InputError(
                f"{folder} has a {TREE} or {ARRAYS} that is not a synth-assets model's. Choose another folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TREE).write_text(json.dumps(content), encoding="utf-8")
        np.savez_compressed(
            folder / ARRAYS, allow_pickle=False, **{name: np.concatenate(same) for name, same in by_type.items()}
        )
    except OSError as error:
        raise InputError(f"The model cannot be saved in {folder}: {error.strerror}.") from None


def _holds_model(folder: Path) -> bool:
    return (folder / TREE).is_file() and (folder / TREE).read_bytes().startswith(b'{"synth-assets model"')


def load[Stored](folder: Path, kind: type[Stored]) -> Stored:
    if not (folder / TREE).is_file():
        raise InputError(f"{folder} holds no model: it has no {TREE}. Name the model folder of a run's output.")
    try:
        content = json.loads((folder / TREE).read_bytes())
        if content["synth-assets model"] > FORMAT:
            raise InputError(
                f"The model in {folder} has format {content['synth-assets model']}, newer than this release "
                f"reads ({FORMAT}). Upgrade synth-assets."
            )
        with np.load(folder / ARRAYS, allow_pickle=False) as packed:
            left = dict(packed)
        arrays = []
        for dtype, *shape in content["arrays"]:
            array, left[dtype] = np.split(left[dtype], [int(np.prod(shape))])
            arrays.append(array.reshape(shape))
        if _digest(content["model"], arrays) != content["fingerprint"]:
            raise ValueError("its content does not match its fingerprint")
        model = _build(content["model"], arrays, _parts())
        if not isinstance(model, kind):
            raise ValueError("it holds something else")
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        IndexError,
        EOFError,
        RecursionError,
        BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"The model in {folder} is damaged ({error}). Copy it again, or fit it again.") from None
    return model
