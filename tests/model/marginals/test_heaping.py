import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.model.marginals.heaping import fit_heaping


def fit(values, decimals=0):
    return fit_heaping(np.asarray(values, float), np.ones(len(values), bool), decimals=decimals, min_group=5)


def partly_rounded(rng, rows):
    """Prices of which 60% were rounded to thousands."""
    prices = rng.uniform(50_000, 900_000, rows)
    return np.where(rng.random(rows) < 0.6, prices.round(-3), prices.round())


def test_values_without_heaps_have_one_grain(rng):
    assert fit(rng.integers(0, 100_000, 5000)).grains.tolist() == [1]


def test_the_finest_grain_is_the_common_divisor(rng):
    heaping = fit(rng.integers(0, 400, 2000) / 4, decimals=2)
    assert (heaping.grains / heaping.per_unit).tolist() == [0.25]


@pytest.mark.parametrize(("values", "decimals"), [([0.1, 0.25, np.pi], None), ([1e17, 2e17, 3e17], 0)])
def test_values_that_use_all_of_a_float_are_not_rounded(values, decimals):
    assert fit(values, decimals).per_unit == 0


def test_the_share_of_each_grain_is_recovered(rng):
    heaping = fit(partly_rounded(rng, 10_000))
    shares = dict(zip(heaping.grains, np.diff(heaping.shares, prepend=0), strict=True))
    assert (shares[1], shares[1000]) == pytest.approx((0.4, 0.6), abs=0.025)  # three standard errors


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_drawn_values_are_round_as_often_as_real_ones(rng, method):
    real = pd.DataFrame({"price": partly_rounded(rng, 4000), "minutes": 15 * rng.integers(1, 300, 4000)})
    drawn = sa.fit(real, method=method).sample(20_000)
    for grain in (1, 10, 1000, 10_000):
        assert np.mean(drawn.price % grain == 0) == pytest.approx(np.mean(real.price % grain == 0), abs=0.025)
    assert (drawn.minutes % 15 == 0).all()
