from functools import cache

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from tests.towns import GRID, METHODS, across, ks, spearman, square

ROWS = 4000
pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def real():
    """Farms lie in the north, are large, and lose value with size. Homes gain it. There are 12 mills."""
    rng = np.random.default_rng(0)
    frame, _, north = square(rng, ROWS)
    use = np.where(np.arange(ROWS) < 12, "mill", np.where(rng.random(ROWS) < north**2, "farm", "home"))
    size, noise = rng.normal(size=(2, ROWS))
    land = np.select([use == "farm", use == "mill"], [np.exp(8 + size / 2), 900 + 20 * size], 300 + 40 * size)
    return frame.assign(use=use, land=land, value=100 + 10 * (np.where(use == "farm", -size, size) + noise))


@pytest.fixture(scope="module")
def drawn(real):
    return cache(lambda method: sa.fit(real, location=GRID, class_column="use", method=method).sample(40_000))


def test_the_class_follows_the_location(drawn, method):
    rows = drawn(method)
    farms = (rows.use == "farm").groupby(pd.cut(across(rows)[1], [0, 1 / 3, 2 / 3, 1])).mean()
    assert farms.tolist() == pytest.approx([1 / 27, 7 / 27, 19 / 27], abs=0.04)  # the means of north²


@pytest.mark.parametrize("use", ["farm", "home"])
def test_each_class_has_its_own_marginals_and_correlation(real, drawn, method, use):
    ours, theirs = (rows[rows.use == use] for rows in (drawn(method), real))
    assert ks(ours.land, theirs.land) < 0.05
    assert spearman(ours, "land", "value") == pytest.approx(spearman(theirs, "land", "value"), abs=0.07)


@pytest.mark.parametrize("column", ["land", "value"])
def test_no_value_leaves_the_protected_range_of_its_class(real, drawn, method, column):
    for use, values in drawn(method).groupby("use")[column]:
        own = real[column][real.use == use]
        assert own.nsmallest(5).mean() - 1e-6 <= values.min() <= values.max() <= own.nlargest(5).mean() + 1e-6


def test_a_small_class_keeps_its_share(drawn, method):
    assert np.mean(drawn(method).use == "mill") == pytest.approx(12 / ROWS, rel=0.35)  # four standard errors


def test_a_class_column_that_is_missing_is_refused(real, method):
    with pytest.raises(sa.InputError, match='Did you mean "use"'):
        sa.fit(real, location=GRID, class_column="uses", method=method)


def test_a_class_can_be_stored_as_a_number(real, method):
    coded = real.assign(use=pd.factorize(real.use, sort=True)[0])
    rows = sa.fit(coded, location=GRID, class_column="use", method=method).sample()
    assert rows.groupby("use").land.median()[:2].tolist() == pytest.approx([np.exp(8), 300], rel=0.1)
