import numpy as np
import pytest
import pyvinecopulib as pv
from scipy import stats

from synth_assets.model.copulas.families import Family

FAMILIES = [
    Family(),
    Family("student_t", False, 3.0),
    Family("clayton", False, 2.0),
    Family("clayton", True, 0.5),
    Family("gumbel", False, 1.4),
    Family("gumbel", True, 3.0),
]
CORRELATION = np.array([[1, 0.6, -0.3], [0.6, 1, 0.1], [-0.3, 0.1, 1]])
FACTOR = np.linalg.cholesky(CORRELATION)


def bicop(family):
    """The same copula for the first pair, in pyvinecopulib."""
    parameters = {"gaussian": [0.6], "student_t": [0.6, family.parameter]}.get(family.name, [family.parameter])
    kind = getattr(pv.BicopFamily, family.name.removesuffix("_t"))
    return pv.Bicop(family=kind, rotation=180 * family.survival, parameters=np.array(parameters)[:, None])


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_density_agrees_with_pyvinecopulib(family):
    u = np.random.default_rng(0).uniform(0.001, 0.999, (200, 2))
    assert family.log_density(u, FACTOR[:2, :2]) == pytest.approx(np.log(bicop(family).pdf(u)), abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("d", [3, 7])
def test_integrating_a_column_out_gives_the_density_of_the_rest(family, d):
    factor = np.linalg.cholesky(0.5 + 0.5 * np.eye(d))
    rest = np.linspace(0.3, 0.8, d - 1)
    u = np.column_stack([np.tile(rest, (4000, 1)), (np.arange(4000) + 0.5) / 4000])
    expected = np.exp(family.log_density(rest[None], factor[:-1, :-1]))[0]
    assert np.exp(family.log_density(u, factor)).mean() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_draws_have_normal_margins_and_pyvinecopulibs_distribution(family):
    n = 200_001
    scores = family.draw(FACTOR, n, np.random.default_rng(1))
    assert (scores.dtype, scores.shape) == (np.float32, (3, n))
    assert min(stats.kstest(column, "norm").pvalue for column in scores) > 1e-3
    corners = np.array([[0.01, 0.01], [0.2, 0.7], [0.5, 0.5], [0.99, 0.99]])
    expected = bicop(family).cdf(corners)
    found = (scores[:2].T[None] <= stats.norm.ppf(corners)[:, None]).all(axis=2).mean(axis=1)
    assert (np.abs(found - expected) < 4 * np.sqrt(expected * (1 - expected) / n)).all()


@pytest.mark.parametrize("family", FAMILIES[1:], ids=str)
def test_tail_coefficients_are_those_of_the_draws(family):
    scores = family.draw(FACTOR[:2, :2], 1_000_000, np.random.default_rng(2))
    for side, limit in zip((scores, -scores), family.tail_coefficients(0.6), strict=True):
        near, far = ((side < stats.norm.ppf(p)).all(axis=0).mean() / p for p in (0.05, 0.001))
        if limit:  # 1,000 extremes give a standard error of up to 0.03, and the limit is not quite reached
            assert far == pytest.approx(limit, abs=0.08)
        else:
            assert far < near / 2


def test_calibrated_student_t_realises_the_spearman_matrix():
    family = Family("student_t", False, 2.0)
    target = 6 / np.pi * np.arcsin(CORRELATION / 2)
    scores = family.draw(np.linalg.cholesky(family.calibrate(CORRELATION)), 400_000, np.random.default_rng(3))
    assert stats.spearmanr(scores.T).statistic == pytest.approx(target, abs=0.006)  # uncalibrated, it is 0.035 short


@pytest.mark.parametrize(
    "family", [Family("clayton", False, 98.0), Family("gumbel", False, 50.0), Family("gumbel", False, 1.0)]
)
def test_extreme_parameters_stay_finite(family):
    scores = family.draw(np.eye(40), 2000, np.random.default_rng(4))
    assert np.abs(scores).max() < 6
    assert np.isfinite(family.log_density(stats.norm.cdf(scores.T), np.eye(40))).all()
