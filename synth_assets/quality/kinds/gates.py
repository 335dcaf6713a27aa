"""Which gate each measure of shapes, trips and sensors belongs to."""

from pathlib import Path

from synth_assets.config import Config, GateName
from synth_assets.quality.departures import Departures
from synth_assets.quality.kinds.shapes import overlaps
from synth_assets.quality.kinds.trips import flows
from synth_assets.quality.samples import MIN_ROWS
from synth_assets.tables.schema import Table


def kind_departures(
    real: Table, synthetic: Path | Table, sample: Table, config: Config, risk: float
) -> dict[GateName, list[Departures]]:
    """For a table that was not steered. `sample` is the uniform sample of `synthetic`."""

    def tolerance(gate: GateName) -> list[float]:
        return [setting for setting in [config.gates.get(gate, "warn")] if setting != "warn"]

    least = max(MIN_ROWS, config.privacy.min_group)
    found: dict[GateName, list[Departures]] = {
        "spatial": flows(real, sample, risk, *tolerance("spatial")),
        "rules": overlaps(real, sample, least, risk),
    }
    if real.schema.site:
        from synth_assets.quality.kinds.sensors import as_series, behaviour, structure, whole_sites

        both = as_series(real), as_series(whole_sites(synthetic, sample, real))
        names = [c.name for c in real.schema.columns if c.role == "measure" and c.name != real.schema.time]
        found["rules"] += structure(*both, risk)
        found["conditional"] = behaviour(*both, names, least, risk, *tolerance("conditional"))
    return found
