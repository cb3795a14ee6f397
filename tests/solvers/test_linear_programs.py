"""The Dantzig selector and basis pursuit, against the whole linear program in HiGHS."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from tests.support import CountingDesign, regression
from threshlasso import DantzigSelector, InputError, basis_pursuit
from threshlasso.experiments.simulate import chain_design, sparse_coefficients
from threshlasso.solvers import dantzig

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}

DESIGNS = {
    "gaussian": lambda n, p, rng: rng.standard_normal((n, p)),
    "collinear": lambda n, p, rng: chain_design(n, p, 0.99, rng),
    "twins": lambda n, p, rng: (
        rng.standard_normal((n, p))[:, rng.integers(0, 1 + p // 2, p)] * rng.choice([1, -1, 2], p)
    ),
    "rare": lambda n, p, rng: (rng.random((n, p)) < 0.15).astype(float),
    "signs": lambda n, p, rng: rng.choice([-1.0, 1.0], (n, p)),
    "low rank": lambda n, p, rng: rng.standard_normal((n, 6)) @ rng.standard_normal((6, p)),
    "badly scaled": lambda n, p, rng: rng.standard_normal((n, p)) * 10 ** rng.uniform(-2, 2, p),
}


@st.composite
def systems(draw):
    """X, and a y in its span. Whole-number coefficients make the programs degenerate."""
    n, p = draw(st.integers(2, 40)), draw(st.integers(1, 130))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = DESIGNS[draw(st.sampled_from(list(DESIGNS)))](n, p, rng)
    coef = sparse_coefficients(p, np.ones(min(p, draw(st.integers(1, 12)))), rng)
    return X, X @ (coef + draw(st.sampled_from([0, 0.1])) * rng.standard_normal(p))


def dantzig_objective(X, y, alpha):
    n, p = X.shape
    gram = X.T @ X / n
    costs, bounds = np.repeat([1, 1, 0], p), [(0, None)] * 2 * p + [(-alpha, alpha)] * p
    matrix = np.hstack([gram, -gram, np.eye(p)])
    return linprog(costs, A_eq=matrix, b_eq=y @ X / n, bounds=bounds, options=TIGHT).fun


def pursuit_objective(X, y):
    return linprog(np.ones(2 * X.shape[1]), A_eq=np.hstack([X, -X]), b_eq=y, options=TIGHT).fun


def check_dantzig(X, y, share):
    most = np.abs(y @ X).max() / len(y)
    coef = DantzigSelector(share * most, fit_intercept=False).fit(X, y).coef_
    assert np.abs((y - X @ coef) @ X).max() / len(y) <= (share + 1e-11) * most + 1e-15
    assert np.abs(coef).sum() == pytest.approx(dantzig_objective(X, y, share * most), rel=1e-7)


def check_pursuit(X, y):
    coef = basis_pursuit(X, y)
    assert np.linalg.norm(y - X @ coef) <= 1e-10 * np.linalg.norm(y)
    assert np.abs(coef).sum() == pytest.approx(pursuit_objective(X, y), rel=1e-7)


@given(systems(), st.sampled_from([1.5, 0.5, 0.1, 1e-2, 1e-4, 0.0]))
def test_dantzig_equals_the_full_program(system, share):
    check_dantzig(*system, share)


@given(systems())
def test_basis_pursuit_equals_the_full_program(system):
    check_pursuit(*system)


@given(systems(), st.sampled_from([0.9, 0.1, 1e-3]))
def test_a_noise_bound_meets_the_optimality_conditions(system, share):
    X, y = system
    assume(np.linalg.norm(y) > 1e-12)  # where Xb cancels, what is left is outside X's range
    bound = share * np.linalg.norm(y)
    coef = basis_pursuit(X, y, bound)
    residual = y - X @ coef
    pulls = residual @ X
    assert np.linalg.norm(residual) == pytest.approx(bound, rel=1e-9)
    assert pulls @ coef == pytest.approx(np.abs(pulls).max() * np.abs(coef).sum(), rel=1e-7)


@pytest.fixture(scope="module", params=["gasoline", "hiv_pi"])
def real_system(request, real_table):
    table = real_table(request.param).to_numpy().astype(float)
    X, y = table[:, 1:], table[:, 0]
    if request.param == "hiv_pi":
        X, y = table[np.isfinite(y), 7:], np.log(y[np.isfinite(y)])
    return X - X.mean(axis=0), y - y.mean()


@pytest.mark.parametrize("share", [0.1, 1e-3])
def test_dantzig_on_real_designs(real_system, share):
    check_dantzig(*real_system, share)


def test_basis_pursuit_on_real_designs(real_system):
    X, y = real_system
    check_pursuit(X[:150], (X @ np.linalg.lstsq(X, y, rcond=1e-10)[0])[:150])


def test_dantzig_where_the_working_set_turns_over():
    X, y, _ = regression(60, 700, s=25)
    check_dantzig(X, y - y.mean(), 0.01)


def test_dantzig_at_zero_is_least_squares():
    X, y, _ = regression(50, 8)
    coef = DantzigSelector(0.0, fit_intercept=False).fit(X, y).coef_
    np.testing.assert_allclose(coef, np.linalg.lstsq(X, y)[0], atol=1e-12)


def test_dantzig_takes_few_passes():
    X, y, _ = regression(200, 5000, s=10)
    design = CountingDesign(X)
    assert np.count_nonzero(DantzigSelector(0.1).fit(design, y).coef_) > 10
    assert design.passes <= 8


def test_dantzig_says_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(dantzig, "optimize", lambda *program: None)
    X, y, _ = regression()
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        DantzigSelector(0.02).fit(X, y)


def test_basis_pursuit_recovers_a_sparse_vector_with_exact_zeros():
    X, _, coef = regression(100, 400, s=12)
    found = basis_pursuit(X, X @ coef)
    np.testing.assert_array_equal(np.sign(found), coef)
    np.testing.assert_allclose(found, coef, atol=1e-12)


def test_basis_pursuit_solves_systems_too_ill_conditioned_for_a_gram_matrix():
    X = np.exp(-30 * np.subtract.outer(np.linspace(0, 1, 40), np.linspace(0, 1, 90)) ** 2)
    coef = sparse_coefficients(90, np.ones(8), np.random.default_rng(1))
    found = basis_pursuit(X, X @ coef)
    assert np.linalg.norm(X @ (found - coef)) < 1e-7 * np.linalg.norm(X @ coef)
    assert np.abs(found).sum() <= 8 + 1e-6


@pytest.mark.parametrize("p", [30, 600])
def test_basis_pursuit_does_not_fit_the_rounding_of_centred_float32_data(p):
    X, _, coef = regression(100, p, s=10)
    found = basis_pursuit(X.astype(np.float32), (X @ coef).astype(np.float32))
    np.testing.assert_allclose(found, coef, atol=1e-6)


@pytest.mark.parametrize("shape", [(30, 5), (30, 100)])
def test_an_infeasible_system_names_the_least_bound(shape):
    rng = np.random.default_rng(0)
    X, y = DESIGNS["low rank"](*shape, rng), rng.standard_normal(30)
    least = np.linalg.norm(y - X @ np.linalg.lstsq(X, y)[0])
    for bound in (0.0, 0.99 * least):
        with pytest.raises(InputError, match=f"infeasible.*{least:.6g}"):
            basis_pursuit(X, y, bound)
    coef = basis_pursuit(X, y, 1.001 * least)
    assert np.linalg.norm(y - X @ coef) == pytest.approx(1.001 * least)


def test_basis_pursuit_where_no_column_helps():
    y = np.array([0.1, 0.2, -0.3])
    assert not basis_pursuit(np.eye(3), 0 * y).any()
    assert not basis_pursuit(np.eye(3), y, noise_bound=1).any()
    for X in (np.zeros((3, 2)), np.ones((3, 2))):
        with pytest.raises(InputError, match="infeasible"):
            basis_pursuit(X, y)
