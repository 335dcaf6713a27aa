"""The code location that workspace.yaml, `dg dev` and `synth-assets ui` load."""

import json
import os

import dagster as dg

from synth_assets.pipeline.definitions import build_definitions
from synth_assets.pipeline.jobs import EXECUTOR
from synth_assets.pipeline.server import CONFIGS_VARIABLE, default_configs


@dg.definitions
def defs() -> dg.Definitions:
    paths = json.loads(os.environ.get(CONFIGS_VARIABLE, "[]")) or default_configs()
    ours = build_definitions(*paths)
    assets = [asset for asset in ours.assets or () if isinstance(asset, dg.AssetsDefinition)]
    # A config's `upstream` lives in another code location.
    elsewhere = {key for asset in assets for key in asset.dependency_keys}.difference(*(asset.keys for asset in assets))
    return dg.Definitions.merge(ours, dg.Definitions([dg.AssetSpec(key) for key in elsewhere], executor=EXECUTOR))
