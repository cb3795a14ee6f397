"""DantzigSelector, GaussDantzig and BestSubset as estimators, and best subsets by brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.support import ols, regression
from threshlasso import (
    BestSubset,
    DantzigSelector,
    GaussDantzig,
    InputError,
    basis_pursuit,
)
from threshlasso.design.data import as_data
from threshlasso.design.tasks import run
from threshlasso.experiments.simulate import chain_design
from threshlasso.solvers import best_subset
from threshlasso.solvers.best_subset import Budget, branch_and_bound

ESTIMATORS = [
    DantzigSelector(),
    DantzigSelector(0.1),
    GaussDantzig(),
    BestSubset(),
    BestSubset(3),
]
each = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def precision_weights(estimator):
    if getattr(estimator, "alpha", None) == 0.01:
        return {}
    kinds = ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": "n counts rows" for kind in kinds}


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [DantzigSelector(0.01), DantzigSelector(), GaussDantzig(), BestSubset()],
    expected_failed_checks=precision_weights,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each
def test_storage_and_weights_do_not_matter(estimator):
    X, y, _ = regression(60, 80, s=3)
    X = X.astype(np.float32)
    weights = np.r_[np.zeros(10), np.full(50, 1e6)]
    expected = clone(estimator).fit(X[10:].astype(float), y[10:])
    for stored in (X, sparse.csr_array(X)):
        model = clone(estimator).fit(stored, y, weights)
        np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=1e-8)


@each
def test_one_twin_takes_the_whole_effect_and_constants_none(estimator):
    X, y, coef = regression(80, 40, s=3)
    padded = np.column_stack([X, -X[:, coef != 0], np.full(80, 7.0)])
    model = clone(estimator).fit(padded, y)
    pairs = np.array([model.coef_[:40][coef != 0], model.coef_[40:43]])
    assert np.count_nonzero(pairs, axis=0).tolist() == [1, 1, 1]
    assert np.abs(pairs).max(axis=0).min() > 0.6
    assert model.coef_[-1] == 0


@each
def test_a_constant_response_gets_the_intercept(estimator):
    model = clone(estimator).fit(regression()[0], np.full(100, 0.3))
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(0.3)


@pytest.mark.parametrize(
    "estimator", [DantzigSelector(), GaussDantzig(), BestSubset(9), BestSubset("exact")], ids=repr
)
def test_no_noise_gives_the_smallest_exact_model_in_any_units(estimator):
    X, _, coef = regression()
    units = np.logspace(-5, 5, len(coef))
    model = clone(estimator).fit(X * units, 2 + X @ coef)
    np.testing.assert_array_equal(np.sign(model.coef_), coef)
    np.testing.assert_allclose(model.coef_ * units, coef, atol=1e-9)


@each
def test_unpenalized_columns_are_fitted_by_least_squares(estimator):
    X, y, _ = regression(s=2)
    residual = y - clone(estimator).set_params(unpenalized=[0, 1]).fit(X, y).predict(X)
    np.testing.assert_allclose(residual @ X[:, :2], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DantzigSelector(-1), "alpha"),
        (DantzigSelector(sigma=0), "sigma"),
        (GaussDantzig(threshold="cv"), "threshold"),
        (BestSubset(2.5), "size"),
        (BestSubset("exakt"), "Did you mean 'exact'"),
        (BestSubset(2, time_limit=-1), "time_limit"),
        (BestSubset("exact"), "No subset"),
    ],
)
def test_mistakes_are_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(*regression(30, 8)[:2])


def test_dantzig_soft_thresholds_orthogonal_columns():
    rng = np.random.default_rng(0)
    X, y = np.linalg.qr(rng.standard_normal((40, 10)))[0] * 40**0.5, rng.standard_normal(40)
    plain = y @ X / 40
    coef = DantzigSelector(0.1, fit_intercept=False).fit(X, y).coef_
    np.testing.assert_allclose(coef, plain - np.clip(plain, -0.1, 0.1), atol=1e-13)


def test_dantzig_default_is_the_universal_level():
    X, y, _ = regression(200, 500)
    level = np.sqrt(2 * np.log(500) / 200) * 0.5
    assert DantzigSelector(sigma=0.5).fit(X, y).alpha_ == pytest.approx(level)
    assert DantzigSelector().fit(X, y).alpha_ == pytest.approx(level, rel=0.15)


def test_gauss_dantzig_is_its_three_steps():
    X, y, _ = regression(s=12)
    kept = np.abs(DantzigSelector(0.05).fit(X, y).coef_) >= 0.03
    model = GaussDantzig(0.05, 0.03).fit(X, y)
    np.testing.assert_array_equal(model.get_support(), kept)
    np.testing.assert_allclose(model.coef_[kept], ols(X[:, kept], y)[1])


def test_the_multistep_procedure_can_start_from_dantzig():
    X, y, coef = regression(200, 500, sigma=0.2)
    model = GaussDantzig(threshold="multistep", sigma=0.2).fit(X, y)
    np.testing.assert_array_equal(model.get_support(), coef != 0)


def rss(X, y, subset):
    columns = X[:, list(subset)]
    intercept, coef = ols(columns, y)
    return np.sum((y - intercept - columns @ coef) ** 2)


def least_rss(X, y, size):
    return min(rss(X, y, subset) for subset in combinations(range(X.shape[1]), size))


@st.composite
def small_problems(draw):
    n, p = draw(st.integers(4, 30)), draw(st.integers(2, 11))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = chain_design(n, p, draw(st.sampled_from([0.0, 0.95])), rng)
    if draw(st.booleans()):
        X = np.round(X[:, rng.integers(0, p, p)])
    return X, X @ rng.standard_normal(p) + rng.standard_normal(n), draw(st.integers(0, p))


@given(small_problems())
def test_best_subset_equals_brute_force(case):
    X, y, size = case
    model = BestSubset(size).fit(X, y)
    assert model.optimal_
    assert model.get_support().sum() <= size
    assert np.sum((y - model.predict(X)) ** 2) == pytest.approx(least_rss(X, y, size), abs=1e-9)


@pytest.mark.parametrize(("n", "size"), [(60, 2), (60, 3), (60, 6), (9, 4), (12, 5)])
def test_the_search_needs_no_start_and_survives_pauses(n, size, monkeypatch):
    monkeypatch.setattr(best_subset, "_EFFORT_PER_CALL", 100.0)
    X, y, _ = regression(n, 13, s=9, rho=0.8, sigma=2, seed=size)
    problem = run(as_data(X, y).standardize())
    subset, finished = branch_and_bound(problem, size, problem.y @ problem.y, Budget(None))
    assert finished
    assert rss(X, y, subset) == pytest.approx(least_rss(X, y, size))


def test_the_sparsest_solution_where_basis_pursuit_misses_it():
    X, _, coef = regression(12, 40, s=5, seed=1)
    y = X @ coef
    assert np.count_nonzero(basis_pursuit(X, y)) > 5
    model = BestSubset("exact", fit_intercept=False).fit(X, y)
    assert model.optimal_
    np.testing.assert_allclose(model.coef_, coef, atol=1e-9)


@pytest.mark.parametrize(
    ("p", "options"), [(40, {"time_limit": 0}), (2000, {}), (300, {"time_limit": 0.05})]
)
def test_an_unfinished_search_claims_no_proof(p, options):
    X, y, coef = regression(100, p, s=8)
    model = BestSubset(8, **options).fit(X, y)
    assert not model.optimal_
    assert "not proved" in model.summary()
    np.testing.assert_array_equal(model.get_support(), coef != 0)


def test_size_six_is_proved_on_the_diabetes_data(real_table):
    table = real_table("diabetes64").to_numpy()
    X, y = table[:, 1:], table[:, 0]
    model = BestSubset(6).fit(X, y)
    assert model.optimal_
    # As R's leaps finds it.
    assert model.get_support(indices=True).tolist() == [1, 2, 3, 6, 8, 19]
