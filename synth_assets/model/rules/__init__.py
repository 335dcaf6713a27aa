"""Structure that holds in every row, or nearly: found in the source or declared, and kept by construction."""

from synth_assets.model.rules.finding import Rules, find_rules
from synth_assets.model.rules.rule import Rule

__all__ = ["Rule", "Rules", "find_rules"]
