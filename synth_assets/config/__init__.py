"""A dataset's settings, from a YAML file or keyword arguments. Imports nothing heavy, so that errors come at once."""

from synth_assets.config.keys import MAX_TILES, Config, Coordinates, Covariate, GateName, Override, Privacy
from synth_assets.config.loading import load_config, make_config, parse_overrides

__all__ = [
    "MAX_TILES",
    "Config",
    "Coordinates",
    "Covariate",
    "GateName",
    "Override",
    "Privacy",
    "load_config",
    "make_config",
    "parse_overrides",
]
