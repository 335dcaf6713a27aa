"""The nearest correlation matrix to one that pairwise estimates or imposed targets have made indefinite."""

import numpy as np

MIN_EIGENVALUE = 1e-6  # far enough from zero for a Cholesky factor, too small to move a correlation visibly


def nearest_correlation(matrix: np.ndarray) -> np.ndarray:
    """The positive definite matrix with a unit diagonal that is nearest in the Frobenius norm (Higham 2002).

    Higham's alternating projections are gradient descent on the problem's dual (Malick 2004), which has one unknown
    per column. L-BFGS reaches the same matrix in a fraction of the eigendecompositions.
    """
    symmetric = (matrix + matrix.T) / 2
    np.fill_diagonal(symmetric, 1.0)
    if np.all(np.linalg.eigvalsh(symmetric) >= MIN_EIGENVALUE):
        return symmetric

    from scipy.optimize import minimize

    def root(shift: np.ndarray) -> np.ndarray:
        """B such that B·Bᵀ is the semidefinite matrix nearest to the one with a shifted diagonal."""
        values, vectors = np.linalg.eigh(symmetric + np.diag(shift))
        return vectors[:, values > 0] * np.sqrt(values[values > 0])

    def dual(shift: np.ndarray) -> tuple[float, np.ndarray]:
        factor = root(shift)
        squares = factor**2
        return (squares.sum(axis=0) ** 2).sum() / 2 - shift.sum(), squares.sum(axis=1) - 1

    best = minimize(dual, np.zeros(len(matrix)), jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-6})
    factor = root(best.x)
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    repaired = (1 - MIN_EIGENVALUE) * (factor @ factor.T)
    np.fill_diagonal(repaired, 1.0)
    return repaired
