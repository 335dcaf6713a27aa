"""The chances that steering computes are those that steps draw by, and a class drawn by them is not biased."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.model.steering.chances import state_chances
from tests.model.steering.likeness import unlike

DRAWS = 4096


@pytest.mark.parametrize("field_share", [0.0, 0.6])
@pytest.mark.parametrize("levels", [3, 40])
def test_chances_are_the_frequencies_of_draws(homes, levels, field_share):
    """Few levels are chosen by odds, and many by shares."""
    rng = np.random.default_rng(0)
    band = pd.qcut(homes.lat + rng.normal(0, 0.03, len(homes)), levels, labels=False)
    model = sa.fit(homes[["lon", "lat"]].assign(band="band " + band.astype(str)))
    sampler, (step,) = model.sampler, model.sampler.steps
    step = replace(step, field_share=field_share)
    places = sampler.start(np.arange(0, 200, 20, dtype=np.int32), rng, model.plan().field_key)
    drawn = step.draw(places.take(np.arange(len(places)).repeat(DRAWS)), rng).state.reshape(-1, DRAWS)
    states = np.arange(len(step.constants))
    frequencies = (drawn == states[:, None, None]).mean(2)
    # Noise is spread over 64 strata, so a frequency is off by far less than a plain sample's 0.008.
    assert state_chances(step, places, states[:, None], field=True) == pytest.approx(frequencies, abs=0.005)


def test_ceilings_that_are_too_low_bias_nothing(model, population):
    plan = model.plan(20_000, where="kind = 'villa'")
    (stratum,) = plan.strata
    flat = replace(stratum.direct, ceilings=np.full_like(stratum.direct.ceilings, 0.05))
    plan = replace(plan, strata=(replace(stratum, direct=flat),))
    drawn = pd.concat(batch.to_pandas() for tile in plan.tiles for batch in model.batches(plan, tile))
    assert drawn.duplicated(["lon", "lat"]).mean() > 0.1  # the price of it
    assert unlike(drawn, population[population.kind == "villa"]) == []


def test_a_class_drawn_directly_does_not_repeat_places(model):
    assert model.plan(20_000, where="kind = 'villa'").strata[0].direct
    assert model.sample(20_000, where="kind = 'villa'").duplicated(["lon", "lat"]).mean() < 0.001
