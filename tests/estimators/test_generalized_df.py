import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import ExtraTreeRegressor

from tests.support import regression
from threshlasso import InputError, Lasso, generalized_df, prediction_error
from threshlasso.theory import nested_g0

X, Y, COEF = regression(60, 12, s=3, sigma=1.0)


class Shrinker(BaseEstimator):
    """Predicts each of the first 20 responses by half itself and half the next."""

    def fit(self, X, y):
        self.fitted_ = np.append((y[:20] + y[1:21]) / 2, np.zeros(len(y) - 20))
        return self

    def predict(self, X):
        return self.fitted_


class LeadingByAic(Shrinker):
    """AIC on the nested models of an identity design."""

    def fit(self, X, y):
        size = np.argmax(np.append(0, np.cumsum(y**2 - 2)))
        self.fitted_ = y * (np.arange(len(y)) < size)
        return self


@pytest.mark.parametrize("method", ["perturbation", "bootstrap"])
@pytest.mark.parametrize(
    ("estimator", "trace"),
    [
        (LinearRegression(), 13),
        (Ridge(40.0), 1 + np.sum(1 / (1 + 40 / np.linalg.svd(X, compute_uv=False) ** 2))),
        (KNeighborsRegressor(5), 60 / 5),
    ],
)
def test_a_linear_smoother_has_its_trace(estimator, trace, method):
    df = generalized_df(estimator, X, Y, sigma=1.0, method=method)
    assert df.value == pytest.approx(trace, abs=3 * df.standard_error)
    assert df.standard_error < 0.06 * trace


def test_the_lasso_has_its_mean_number_of_nonzeros():
    found, nonzeros = [], []
    for seed in range(15):
        X, y, _ = regression(80, 200, sigma=1.0, seed=seed)
        lasso = Lasso(0.2, fit_intercept=False)
        found.append(
            generalized_df(lasso, X, y, sigma=1, perturbations=20, random_state=seed).value
        )
        nonzeros.append(np.count_nonzero(lasso.fit(X, y).coef_))
    assert np.mean(found) == pytest.approx(np.mean(nonzeros), rel=0.08)


@pytest.mark.parametrize("method", ["perturbation", "bootstrap"])
def test_the_standard_error_is_the_spread_over_seeds(method):
    options = {"sigma": 1.0, "perturbations": 30, "method": method}
    runs = [generalized_df(Shrinker(), X, Y, random_state=seed, **options) for seed in range(100)]
    values = [run.value for run in runs]
    assert np.mean(values) == pytest.approx(10, abs=0.25)
    assert np.mean([run.standard_error for run in runs]) == pytest.approx(np.std(values), rel=0.2)


def test_selection_is_counted():
    rng = np.random.default_rng(0)
    options = {"sigma": 1.0, "perturbations": 10, "random_state": rng}
    draws = rng.standard_normal((500, 20))
    values = [generalized_df(LeadingByAic(), np.eye(20), y, **options).value for y in draws]
    error = np.std(values) / np.sqrt(500)
    assert np.mean(values) == pytest.approx(nested_g0(2, 20) / 2, abs=3 * error)
    assert error < 0.4


def test_prediction_error_of_least_squares_is_mallows():
    error = prediction_error(LinearRegression(), X, Y)
    rss = np.sum((Y - LinearRegression().fit(X, Y).predict(X)) ** 2)
    assert error.df.sigma**2 == pytest.approx(rss / 47)
    assert error.value == pytest.approx((rss + 26 * rss / 47) / 60, abs=3 * error.standard_error)


def test_a_random_estimator_repeats_exactly_and_is_left_unfitted():
    tree = ExtraTreeRegressor(max_depth=2)
    first, second = (generalized_df(tree, X, Y, perturbations=10) for _ in range(2))
    assert first == second
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_a_pipeline_on_text_needs_only_sigma():
    frame = pd.DataFrame({"site": list("abc") * 20})
    pipeline = make_pipeline(OneHotEncoder(sparse_output=False), LinearRegression())
    df = generalized_df(pipeline, frame, Y, sigma=1.0, perturbations=40)
    assert df.value == pytest.approx(3, abs=3 * df.standard_error)
    with pytest.raises(InputError, match="sigma was not given"):
        generalized_df(pipeline, frame, Y)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {"sigma": 0.0}, "above 0"),
        (Y[:-1], {"sigma": 1.0}, "60 rows"),
        (X @ COEF, {}, "no noise"),
        (Y, {"method": "closed_form"}, "method"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        generalized_df(Ridge(), X, y, **options)
