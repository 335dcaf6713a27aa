"""The Dagster Component, for a `defs.yaml` in the user's own project."""

import dagster as dg

from synth_assets.pipeline.definitions import build_definitions


class SynthAssets(dg.Component, dg.Model, dg.Resolvable):
    """Gated synthetic copies of tables: a group of assets for each of `configs`, given relative to this folder."""

    configs: list[str]

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(*(context.path / config for config in self.configs))
