import pyarrow as pa
import pytest

import synth_assets as sa
from synth_assets.tables.frames import to_frame


@pytest.fixture
def written(tmp_path):
    """The rows that a saved and reloaded model streams, tile by tile."""

    def stream(model, rows):
        model.save(tmp_path)
        loaded = sa.load(tmp_path)
        plan = loaded.plan(rows)
        batches = [batch for tile in plan.tiles for batch in loaded.batches(plan, tile)]
        return to_frame(pa.concat_tables(batches), loaded.schema, geometry=True)

    return stream
