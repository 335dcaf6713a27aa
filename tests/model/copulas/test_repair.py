import numpy as np
import pytest
from statsmodels.stats.correlation_tools import corr_nearest

from synth_assets.model.copulas.repair import nearest_correlation


def indefinite(size, seed):
    upper = np.triu(np.random.default_rng(seed).uniform(-1, 1, (size, size)), 1)
    return upper + upper.T + np.eye(size)


def test_highams_example_moves_less_than_clipping_would():
    matrix = np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    repaired = nearest_correlation(matrix)
    assert repaired[0] == pytest.approx([1, 0.7607, 0.1573], abs=1e-4)
    assert np.linalg.norm(repaired - matrix) == pytest.approx(0.5278, abs=1e-4)  # clipping eigenvalues moves 0.5376


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.IterationLimitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_statsmodels(seed):
    matrix = indefinite(12, seed)
    assert nearest_correlation(matrix) == pytest.approx(corr_nearest(matrix), abs=1e-4)


@pytest.mark.parametrize("matrix", [indefinite(120, 0), np.ones((40, 40)), 2 * np.eye(5) - 1])
def test_result_is_a_correlation_matrix_with_a_cholesky_factor(matrix):
    before = matrix.copy()
    repaired = nearest_correlation(matrix)
    factor = np.linalg.cholesky(repaired)
    assert factor @ factor.T == pytest.approx(repaired)
    assert (repaired.diagonal() == 1).all()
    assert np.array_equal(matrix, before)


@pytest.mark.parametrize("matrix", [np.array([[1, 0.3], [0.3, 1]]), np.eye(1), np.eye(0)])
def test_a_valid_matrix_is_left_alone(matrix):
    assert np.array_equal(nearest_correlation(matrix), matrix)
