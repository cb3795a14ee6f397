"""Problems and independent answers that several test files use."""

import numpy as np
from hypothesis import strategies as st

from threshlasso.design.dense import DenseDesign
from threshlasso.experiments.simulate import chain_design, sparse_coefficients


def regression(n=100, p=300, s=5, rho=0.3, sigma=0.5, seed=0):
    """X, y and the true coefficients, which are ±1."""
    rng = np.random.default_rng(seed)
    X = chain_design(n, p, rho, rng)
    coef = sparse_coefficients(p, np.ones(s), rng)
    return X, 2.0 + X @ coef + sigma * rng.standard_normal(n), coef


def ols(X, y, weights=None):
    """Intercept and coefficients, by NumPy."""
    root = np.sqrt(np.ones(len(y)) if weights is None else weights)
    full = np.column_stack([np.ones(len(y)), X]) * root[:, None]
    solution = np.linalg.lstsq(full, y * root, rcond=None)[0]
    return solution[0], solution[1:]


def lasso_gap(X, y, coef, alpha, fit_intercept=True):
    """The duality gap as a share of the null objective, from its definition."""
    if fit_intercept:
        X, y = X - X.mean(axis=0), y - y.mean()
    n, residual = len(y), y - X @ coef
    primal = residual @ residual / (2 * n) + alpha * np.abs(coef).sum()
    theta = residual * min(1.0, n * alpha / max(np.abs(X.T @ residual).max(), 1e-300))
    dual = (y @ y - (y - theta) @ (y - theta)) / (2 * n)
    return (primal - dual) / (y @ y / (2 * n))


class CountingDesign(DenseDesign):
    """Counts its passes."""

    passes = 0

    def sweep(self, vectors, weights):
        self.passes += 1
        return super().sweep(vectors, weights)


@st.composite
def awkward_regressions(draw, largest_scale=3):
    """X and y of any small shape, with ties, copies, constants, low rank and mixed units."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = draw(st.integers(3, 60)), draw(st.sampled_from([1, 2, 5, 20, 60, 150, 400]))
    kind = draw(st.sampled_from(["gaussian", "chain", "binary", "low rank", "copies"]))
    X = chain_design(n, p, 0.99 if kind == "chain" else 0.0, rng)
    if kind == "binary":
        X = (X > 0.7).astype(float)
    elif kind == "low rank":
        rank = int(rng.integers(1, n))
        X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    elif kind == "copies":
        X = X[:, rng.integers(0, max(1, p // 3), p)] * rng.choice([1.0, -1.0, 2.0, 0.0], p)
    y = X @ sparse_coefficients(p, np.ones(min(p, 3)), rng)
    y += draw(st.sampled_from([0.0, 0.1, 1.0])) * rng.standard_normal(n)
    y = np.round(y) if draw(st.booleans()) else y
    y[0] += np.ptp(y) < 1e-9
    X = X * 10.0 ** rng.uniform(-largest_scale, largest_scale, p) if draw(st.booleans()) else X
    return X, y * 10.0 ** draw(st.integers(-6, 6))
