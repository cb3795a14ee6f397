from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import Lasso

from threshlasso import InputError, theory
from threshlasso.experiments.simulate import chain_design
from threshlasso.theory import eigenvalues, survey

designs = st.builds(
    lambda n, p, rho, seed: chain_design(n, p, rho, np.random.default_rng(seed)),
    st.sampled_from([4, 9, 40, 2000]),
    st.integers(4, 9),
    st.sampled_from([0, 0.3, -0.9]),
    st.integers(0, 999),
)
# Each takes away one thing that a small design allows: enumeration, a whole pool, a whole scan.
LIMITS = [
    [(eigenvalues, "_MOST_ENUMERATED", 0)],
    [(survey, "POOL_SIZE", 4), (survey, "_WIDEST_TILE", 3)],
    [(survey, "POOL_SIZE", 4), (survey, "_MOST_WORK", 0), (survey, "_LEAST_SCANNED", 2)],
]


def brute_spectrum(X, m):
    values = [
        np.linalg.svd(X[:, J].T @ X[:, J])[1] / len(X) for J in combinations(range(X.shape[1]), m)
    ]
    return np.min(values), np.max(values)


def brute_restricted(X, s, k0):
    """Every support of one or two columns, every direction on a fine grid, and the best rest."""
    gram, p, best = X.T @ X / len(X), X.shape[1], np.inf
    angles = np.linspace(0, np.pi, 24, endpoint=False) if s == 2 else [0.0]
    for J, angle in product(map(list, combinations(range(p), s)), angles):
        head = np.array([np.cos(angle), np.sin(angle)])[:s]
        rest = np.delete(np.eye(p), J, axis=0)
        signed, base = np.vstack([rest, -rest]), head @ np.eye(p)[J]

        def objective(parts, signed=signed, base=base):
            v = base + parts @ signed
            return v @ gram @ v, 2 * signed @ gram @ v

        budget = {
            "type": "ineq",
            "fun": lambda parts, head=head: k0 * np.abs(head).sum() - parts.sum(),
        }
        fit = minimize(
            objective, np.zeros(len(signed)), jac=True, bounds=[(0, None)] * len(signed),
            constraints=budget, tol=1e-13,
        )  # fmt: skip
        best = min(best, fit.fun)
    return np.sqrt(max(best, 0))


@given(designs, st.integers(1, 4))
def test_small_designs_equal_brute_force(X, m):
    low, high = brute_spectrum(X, m)
    found = theory.sparse_eigenvalues(3 * X + 1, m)
    for interval, value in [
        (found.smallest, low),
        (found.largest, high),
        (theory.restricted_isometry(X, m), max(1 - low, high - 1)),
        (theory.coherence(X), np.abs(np.triu(np.corrcoef(X.T), 1)).max()),
    ]:
        assert interval.exact
        assert interval.lower == pytest.approx(value, abs=1e-10)


@given(designs, st.integers(1, 4), st.sampled_from(LIMITS))
def test_intervals_contain_brute_force_and_end_at_a_witness(X, m, limits):
    low, high = brute_spectrum(X, m)
    with pytest.MonkeyPatch.context() as patch:
        for limit in limits:
            patch.setattr(*limit)
        found, coherence = theory.sparse_eigenvalues(X, m), theory.coherence(X)
    assert low in found.smallest
    assert high in found.largest
    assert max(1 - low, high - 1) in found.isometry
    assert brute_spectrum(X, 2)[1] - 1 in coherence
    assert brute_spectrum(X[:, found.smallest_at], m)[0] == pytest.approx(
        found.smallest.upper, abs=1e-10
    )
    assert brute_spectrum(X[:, found.largest_at], m)[1] == pytest.approx(found.largest.lower)


@settings(max_examples=12)
@given(designs, st.integers(1, 2), st.sampled_from([0.2, 1, 3]))
def test_the_restricted_eigenvalue_contains_brute_force(X, s, k0):
    X = X[:, :5]
    value = brute_restricted(X, s, k0)
    for limits in [], *LIMITS:
        with pytest.MonkeyPatch.context() as patch:
            for limit in limits:
                patch.setattr(*limit)
            interval = theory.restricted_eigenvalue(X, s, k0)
        assert interval.lower <= value + 1e-6
        assert interval.upper >= value - (1e-6 if s == 1 else 0.05)  # the grid's own error


def test_the_restricted_eigenvalue_of_two_columns_is_known():
    X = chain_design(50, 2, 0.8, np.random.default_rng(0))
    r = np.corrcoef(X.T)[0, 1]
    assert theory.restricted_eigenvalue(X, 1).lower == pytest.approx(np.sqrt(1 - r**2))
    assert theory.restricted_eigenvalue(X, 1).exact
    assert theory.restricted_eigenvalue(X, 1, 0.5).upper == pytest.approx(np.sqrt(1.25 - r))


def test_the_search_finds_a_planted_dependence():
    X = np.random.default_rng(1).standard_normal((150, 2500))
    X[:, 2400] = X[:, 7] - X[:, 900] + X[:, 1300]
    found = theory.sparse_eigenvalues(X, 4)
    assert found.smallest == theory.Interval(0.0, 0.0)
    assert found.smallest_at.tolist() == [7, 900, 1300, 2400]


def test_constants_are_left_out_and_centring_is_optional():
    X = np.random.default_rng(2).poisson(0.5, (40, 6))
    padded = sparse.csc_array(np.column_stack([np.full(40, 3), X]))
    assert theory.coherence(padded).lower == pytest.approx(theory.coherence(X).lower)
    raw = X / np.sqrt(np.mean(X**2, axis=0))
    assert brute_spectrum(raw, 3)[1] in theory.sparse_eigenvalues(X, 3, fit_intercept=False).largest


@pytest.mark.parametrize("seed", range(8))
def test_the_irrepresentable_condition_predicts_the_noiseless_lasso(seed):
    X = chain_design(30, 40, 0.0, np.random.default_rng(seed))
    support, signs = [3, 11, 20, 31], np.array([1, -1, 1, 1])
    found = theory.irrepresentable(X, support, signs)
    loadings = np.linalg.lstsq(X[:, support], np.delete(X, support, axis=1))[0]
    assert found.value == pytest.approx(np.abs(signs @ loadings).max())
    assert theory.irrepresentable(X, support).value == pytest.approx(
        np.abs(loadings).sum(axis=0).max()
    )
    lasso = Lasso(0.01, tol=1e-12, max_iter=100_000).fit(X, X[:, support] @ signs)
    assert found.holds == (np.flatnonzero(lasso.coef_).tolist() == support)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: theory.sparse_eigenvalues(X, 0), "m must be"),
        (lambda X: theory.restricted_isometry(X, 10**6), "at most 1,000"),
        (lambda X: theory.coherence(0 * X), "No column"),
        (lambda X: theory.coherence(X * [1, np.nan, 1]), "Column 1"),
        (lambda X: theory.irrepresentable(X, [0, 1], [1]), "signs must be"),
        (lambda X: theory.irrepresentable(X[:, [0, 0, 1]], [0, 1]), "depend on each other"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(np.random.default_rng(3).standard_normal((9, 3)))
