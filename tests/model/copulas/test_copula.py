import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synth_assets as sa
from tests.towns import GRID, both_extreme, ks, spearman, square

ROWS, DRAWN = 4000, 50_000
CLOSE = 0.02  # of a Spearman correlation: four standard errors of the drawn rows'


def copula(real, **keys):
    return sa.fit(real, method="copula", **keys)


def normals(rng, matrix):
    return rng.multivariate_normal(np.zeros(len(matrix)), matrix, ROWS).T


@pytest.fixture
def skewed(rng):
    a, b, c = normals(rng, [[1, 0.7, -0.4], [0.7, 1, 0], [-0.4, 0, 1]])
    return pd.DataFrame({"a": np.exp(a), "b": stats.norm.cdf(b), "c": c**3})


@pytest.mark.parametrize("family", ["auto", "gaussian", "student_t"])
def test_the_spearman_matrix_and_the_marginals_are_the_sources(skewed, family):
    drawn = copula(skewed, family=family).sample(DRAWN)
    assert drawn.corr("spearman").to_numpy() == pytest.approx(skewed.corr("spearman").to_numpy(), abs=CLOSE)
    assert max(ks(skewed[name], drawn[name]) for name in skewed) < 0.015


@pytest.mark.parametrize(
    "tie", [lambda z: np.maximum(z - 1.28, 0), lambda z: (z > 0.5) + 1.0 * (z > 1.5)], ids=["90% zeros", "3 values"]
)
def test_the_correlation_of_tied_columns_is_realised(rng, tie):
    """With 90% zeros, 2 sin(πρ/6) would turn a target of 0.39 into 0.23."""
    a, b = normals(rng, [[1, 0.75], [0.75, 1]])
    real = pd.DataFrame({"a": tie(a), "b": b})
    drawn = copula(real, family="gaussian").sample(DRAWN)
    assert spearman(drawn, "a", "b") == pytest.approx(spearman(real, "a", "b"), abs=CLOSE)


def test_student_t_keeps_both_its_correlation_and_its_tails(rng):
    """With 2 degrees of freedom, the Gaussian formula would lose 0.03 of this correlation."""
    real = pd.DataFrame(stats.multivariate_t([0, 0], [[1, 0.6], [0.6, 1]], df=2).rvs(8000, rng), columns=["a", "b"])
    drawn = copula(real).sample(4 * DRAWN)
    assert spearman(drawn, "a", "b") == pytest.approx(spearman(real, "a", "b"), abs=0.01)
    for sign in (1, -1):
        assert both_extreme(sign * drawn, "a", "b") == pytest.approx(both_extreme(sign * real, "a", "b"), abs=0.06)


@pytest.mark.parametrize("sign", [1, -1], ids=["lower", "upper"])
def test_auto_keeps_a_tail_that_is_linked_on_one_side(rng, sign):
    """Clayton's copula with θ = 1, by Marshall and Olkin's mixture: the tails' figures are 0.51 and 0.10."""
    frailty = rng.exponential(size=(ROWS, 1))
    real = pd.DataFrame(sign / (1 + rng.exponential(size=(ROWS, 3)) / frailty), columns=["a", "b", "c"])
    drawn = copula(real).sample(DRAWN)
    assert both_extreme(-sign * drawn, "a", "b") == pytest.approx(0.51, abs=0.05)
    assert both_extreme(sign * drawn, "a", "b") == pytest.approx(0.10, abs=0.03)


def test_a_trend_that_two_columns_share_is_not_counted_twice(rng):
    real, _, north = square(rng, ROWS)
    real = real.assign(a=3 * north + rng.normal(size=ROWS), b=3 * north + rng.normal(size=ROWS))
    drawn = copula(real, location=GRID).sample(DRAWN)
    for pair in ("ab", "ay", "by"):
        assert spearman(drawn, *pair) == pytest.approx(spearman(real, *pair), abs=0.03)


def test_a_trend_survives_being_drawn_in_many_tiles(rng):
    """Standardising or ranking within a batch would give every tile the same mean."""
    real, east, _ = square(rng, ROWS)
    real["a"] = 4 * east + rng.normal(size=ROWS)
    drawn = copula(real, location=GRID, tiles=100).sample(DRAWN)
    assert spearman(drawn, "a", "x") == pytest.approx(spearman(real, "a", "x"), abs=0.03)


@pytest.mark.parametrize("target", [-0.5, 0.0, 0.5])
def test_an_imposed_correlation_is_realised_and_leaves_the_rest(rng, target):
    a, b, c = normals(rng, [[1, 0.3, 0.2], [0.3, 1, 0.2], [0.2, 0.2, 1]])
    real = pd.DataFrame({"a": np.exp(a), "b": np.maximum(b, 0), "c": c})
    drawn = copula(real, correlations=[["a", "b", target]]).sample(DRAWN)
    assert spearman(drawn, "a", "b") == pytest.approx(target, abs=CLOSE)
    assert spearman(drawn, "a", "c") == pytest.approx(spearman(real, "a", "c"), abs=CLOSE)
    assert max(ks(real[name], drawn[name]) for name in real) < 0.015


def test_an_imposed_correlation_is_of_the_columns_and_not_of_their_residuals(rng):
    real, _, north = square(rng, ROWS)
    real = real.assign(a=2 * north + rng.normal(size=ROWS), b=2 * north + rng.normal(size=ROWS))
    drawn = copula(real, location=GRID, correlations=[["a", "b", -0.2]]).sample(DRAWN)
    assert spearman(drawn, "a", "b") == pytest.approx(-0.2, abs=0.03)


def test_a_strong_correlation_can_be_imposed_on_a_column_with_a_trend(rng):
    real, _, north = square(rng, ROWS)
    real = real.assign(a=4 * north + rng.normal(size=ROWS), b=rng.normal(size=ROWS))
    drawn = copula(real, location=GRID, correlations=[["a", "b", 0.85]]).sample(DRAWN)
    assert spearman(drawn, "a", "b") == pytest.approx(0.85, abs=0.03)


def test_targets_that_cannot_all_hold_are_moved_and_reported(skewed):
    """By symmetry, the nearest matrix has 0.5 in place of each 0.9, which is a Spearman correlation of 0.48."""
    model = copula(skewed, correlations=[["a", "b", 0.9], ["a", "c", 0.9], ["b", "c", -0.9]])
    drawn = model.sample(DRAWN)
    assert [spearman(drawn, *pair) for pair in ("ab", "ac", "bc")] == pytest.approx([0.48, 0.48, -0.48], abs=0.03)
    assert sum("0.9" in note and "0.4" in note for note in model.notes) == 3


@pytest.mark.parametrize("pair", [["a", "nothing"], ["a", "a"]])
def test_a_pair_that_cannot_be_imposed_is_refused(skewed, pair):
    with pytest.raises(sa.InputError, match=pair[1]):
        copula(skewed, correlations=[[*pair, 0.5]])


def test_the_control_keeps_the_marginals_and_nothing_else(skewed):
    drawn = sa.fit(skewed, method="independent").sample(DRAWN)
    assert drawn.corr("spearman").to_numpy() == pytest.approx(np.eye(3), abs=CLOSE)
    assert max(ks(skewed[name], drawn[name]) for name in skewed) < 0.015
