import numpy as np
import pytest
import pyvinecopulib as pv
from scipy import stats

from synth_assets.model.copulas.families import Family
from synth_assets.model.copulas.family_choice import fit_family, kendall

FACTOR = np.linalg.cholesky([[1, 0.6, -0.3], [0.6, 1, 0.1], [-0.3, 0.1, 1]])


def drawn(family, n=5000, seed=0):
    return stats.norm.cdf(family.draw(FACTOR, n, np.random.default_rng(seed)).T)


def fit(u, name="auto"):
    return fit_family(u, name, np.random.default_rng(0))


@pytest.mark.parametrize(
    "family",
    [
        Family("student_t", False, 4.0),
        Family("clayton", False, 2.0),
        Family("clayton", True, 1.0),
        Family("gumbel", False, 2.5),
        Family("gumbel", True, 1.5),
    ],
    ids=str,
)
def test_a_known_family_is_recovered(family):
    for name in ("auto", family.name):
        found = fit(drawn(family), name)
        assert (found.name, found.survival) == (family.name, family.survival)
        assert found.parameter == pytest.approx(
            family.parameter, rel=0.15 if family.is_elliptical else 0.06
        )  # 3 errors


@pytest.mark.parametrize("n", [10, 300, 5000])
def test_gaussian_and_independent_data_keep_the_gaussian(n):
    assert fit(drawn(Family(), n)) == fit(np.random.default_rng(n).random((n, 2))) == Family()


@pytest.mark.parametrize("name", ["clayton", "gumbel"])
def test_the_estimate_agrees_with_pyvinecopulib(name):
    reference = pv.Bicop(family=getattr(pv.BicopFamily, name), parameters=np.array([[1.8]]))
    u = pv.to_pseudo_obs(reference.sample(3000, seeds=[1]))
    reference.fit(u)
    assert fit(u, name).parameter == pytest.approx(reference.parameters[0, 0], abs=0.01)


def test_a_family_that_cannot_carry_the_matrix_is_not_chosen():
    u = stats.norm.cdf(Family("clayton", False, 3.0).draw(np.eye(12), 4000, np.random.default_rng(0)).T)
    assert fit(u).name == "clayton"
    u[:, 0] = stats.norm.ppf(u[:, 0]) + np.random.default_rng(1).normal(0, 0.7, 4000)  # one column's τ falls by 0.15
    assert fit(u).is_elliptical


def test_shared_ties_and_nulls_are_not_mistaken_for_tails():
    rng = np.random.default_rng(0)
    u = rng.random((4000, 3)).clip(0.7)
    u[rng.random(u.shape) < 0.1] = np.nan
    assert fit(u) == Family()
    u[:, 0] = np.nan
    assert fit(u) == Family()


def test_kendall_agrees_with_scipy():
    u = drawn(Family(), 3000)
    assert kendall(u)[0, 1:] == pytest.approx([stats.kendalltau(u[:, 0], u[:, j])[0] for j in (1, 2)], abs=0.012)
