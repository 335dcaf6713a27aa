"""Synthetic spatial tables that keep their relationships and copy no record.

The public names load on first use, so that `fit` never imports Dagster and `--help` imports nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synth_assets.errors import InputError

if TYPE_CHECKING:
    from synth_assets.model.fitting import fit
    from synth_assets.model.model import Model, load
    from synth_assets.pipeline.definitions import build_definitions
    from synth_assets.quality.evaluation import evaluate

__all__ = ["InputError", "Model", "build_definitions", "evaluate", "fit", "load"]

_HOMES = {
    "fit": "model.fitting",
    "Model": "model.model",
    "load": "model.model",
    "evaluate": "quality.evaluation",
    "build_definitions": "pipeline.definitions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
