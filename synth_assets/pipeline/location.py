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
    return dg.Definitions.merge(build_definitions(*paths), dg.Definitions(executor=EXECUTOR))
