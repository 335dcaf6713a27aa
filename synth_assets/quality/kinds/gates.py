"""Which gate each measure of shapes, trips and sensors belongs to."""

from pathlib import Path

from synth_assets.config import Config, GateName
from synth_assets.quality.departures import Departures, configured
from synth_assets.quality.kinds.shapes import overlaps
from synth_assets.quality.kinds.trips import flows
from synth_assets.quality.samples import MIN_ROWS
from synth_assets.tables.schema import Table


def kind_departures(
    real: Table, synthetic: Path | Table, sample: Table, config: Config, risk: float
) -> dict[GateName, list[Departures]]:
    """For a table that was not steered. `sample` is the uniform sample of `synthetic`."""
    least = max(MIN_ROWS, config.privacy.min_group)
    found: dict[GateName, list[Departures]] = {
        "spatial": flows(real, sample, risk, **configured(config, "spatial")),
        "rules": overlaps(real, sample, least, risk),
    }
    if real.schema.site:
        from synth_assets.quality.kinds.sensors import as_series, behaviour, structure, whole_sites

        known, drawn = as_series(real), as_series(whole_sites(synthetic, sample, real))
        names = [c.name for c in real.schema.columns if c.role == "measure" and c.name != real.schema.time]
        found["rules"] += structure(known, drawn, risk)
        found["conditional"] = behaviour(known, drawn, names, least, risk, **configured(config, "conditional"))
    return found
