"""The published procedures, the noise level and cross-validation, against their definitions."""

import numpy as np
import polars as pl
import pytest
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

from tests.support import CountingDesign, ols, regression
from threshlasso import Lasso, LassoCV, ThresholdedLasso, estimate_noise
from threshlasso.selection.noise import sun_zhang_quantile


def peer_lasso(X, y, alpha):
    return linear_model.Lasso(alpha, tol=1e-13, max_iter=10**6).fit(X, y).coef_


def assert_refit(model, X, y, keep, scales=1.0):
    intercept, coef = ols((X * scales)[:, keep], y)
    assert np.array_equal(model.get_support(), keep)
    np.testing.assert_allclose(model.coef_[keep], coef)
    assert model.intercept_ == pytest.approx(intercept)


@pytest.mark.parametrize("threshold", [0.0, 0.02, 0.5, 9.0])
def test_numbers_run_the_three_steps(threshold):
    X, y, _ = regression(sigma=1.5)
    scales = np.geomspace(0.01, 100, 300)
    first = peer_lasso(X, y, 0.15)
    model = ThresholdedLasso(0.15, threshold).fit(X * scales, y)
    assert_refit(model, X, y, (np.abs(first) >= threshold) & (first != 0), scales)


@pytest.mark.parametrize("sigma", [1.5, None])
def test_published_constants(sigma):
    X, y, _ = regression(sigma=1.5)
    level = np.sqrt(2 * np.log(300) / 100) * (sigma or estimate_noise(X, y))
    first = np.abs(peer_lasso(X, y, 0.69 * level))
    signs = 0.18 * np.sqrt(np.sum(first >= 0.69 * level / 2)) * level
    for name, threshold in ("published", level), ("signs", signs), (0.1, 0.1):
        model = ThresholdedLasso(threshold=name, sigma=sigma).fit(X, y)
        assert (model.alpha_, model.threshold_) == pytest.approx((0.69 * level, threshold))
        assert_refit(model, X, y, first >= threshold)


@pytest.mark.parametrize("factor", [0.3, 1.0, 4.0])
def test_multistep_form(factor):
    X, y, _ = regression(sigma=1.0)
    coef = peer_lasso(X, y, 0.08)
    keep = np.abs(coef) > factor * 0.08
    for _ in range(2):
        keep &= np.abs(coef) >= factor * 0.08 * np.sqrt(keep.sum())
        coef = np.zeros(300)
        coef[keep] = ols(X[:, keep], y)[1]
    assert_refit(ThresholdedLasso(0.08, "multistep", multistep_factor=factor).fit(X, y), X, y, keep)


@pytest.mark.parametrize(
    "settings", [{"alpha": 0, "threshold": 0}, {"unpenalized": range(5)}, {"unpenalized": range(6)}]
)
def test_longley_to_nine_digits(real_table, data_dir, settings):
    table = real_table("longley")
    certified = dict(pl.read_csv(data_dir / "longley_certified.csv").select(pl.nth(0, 1)).rows())
    model = ThresholdedLasso(**settings).fit(table.drop("TOTEMP"), table["TOTEMP"])
    np.testing.assert_allclose(
        [model.intercept_, *model.coef_], list(certified.values())[:7], rtol=1e-10
    )


@pytest.mark.parametrize(("p", "expected"), [(256, 1.6462), (1024, 1.9926), (2000, 2.1574)])
def test_sun_and_zhangs_level(p, expected):
    assert sun_zhang_quantile(p) == pytest.approx(expected, abs=1e-4)


def test_scaled_lasso_is_a_fixed_point():
    X, y, _ = regression()
    sigma = estimate_noise(X, y, "scaled_lasso")
    coef = peer_lasso(X, y, sun_zhang_quantile(300) * np.sqrt(2 / 100) * sigma)
    assert np.std(y - X @ coef) == pytest.approx(sigma, rel=1e-8)


@pytest.mark.parametrize("method", ["refit", "scaled_lasso", "refitted_cv"])
def test_noise_estimates(method):
    X, y, coef = regression(400, 1000, sigma=0.7)
    assert estimate_noise(X, y, method) == pytest.approx(0.7, rel=0.12)
    assert estimate_noise(X, X @ coef, method) < 1e-8
    assert estimate_noise(X, np.ones(400), method) == 0


@pytest.mark.parametrize("cv", [4, KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3)])
@pytest.mark.parametrize("weighted", [False, True])
def test_lasso_cv_agrees_with_scikit_learn(cv, weighted):
    X, y, _ = regression(90, 60)
    weights = np.random.default_rng(0).uniform(0.5, 2, 90) if weighted else None
    ours = LassoCV(alphas=12, cv=cv).fit(X, y, weights)
    peer = linear_model.LassoCV(alphas=ours.alphas_, cv=cv, tol=1e-13, max_iter=10**6)
    peer.fit(X, y, weights)
    np.testing.assert_allclose(ours.mse_path_, peer.mse_path_, rtol=1e-7)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-8)
    assert ours.alpha_ == peer.alpha_


def test_one_standard_error_rule():
    X, y, _ = regression()
    model = LassoCV(alphas=30, rule="1se").fit(X, y)
    mean, error = model.mse_path_.mean(axis=1), model.mse_path_.std(axis=1, ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alphas_[mean <= (mean + error)[mean.argmin()]].max()
    assert model.alpha_ > model.alpha_min_


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_together(cv):
    X, y, _ = regression()
    groups = np.arange(100) % 7
    model = LassoCV(alphas=[0.2], cv=cv).fit(X, y, groups=groups)
    scoring = "neg_mean_squared_error"
    scores = cross_val_score(Lasso(0.2), X, y, groups=groups, cv=GroupKFold(3), scoring=scoring)
    np.testing.assert_allclose(model.mse_path_[0], -scores)


def test_folds_share_passes():
    X, y, _ = regression(200, 3000)
    LassoCV(cv=10).fit(design := CountingDesign(X), y)
    assert design.passes <= 30


def test_the_cross_validated_threshold_predicts_best():
    X, y, _ = regression(150, 200, s=12, sigma=2.5)
    groups = np.arange(150) % 4

    def score(alpha, threshold):
        scoring, model = "neg_mean_squared_error", ThresholdedLasso(alpha, threshold)
        return cross_val_score(model, X, y, groups=groups, cv=GroupKFold(4), scoring=scoring).mean()

    model = ThresholdedLasso(threshold="cv", cv=GroupKFold(4)).fit(X, y, groups=groups)
    best = score(model.alpha_, model.threshold_)
    assert np.allclose(
        model.coef_, ThresholdedLasso(model.alpha_, model.threshold_).fit(X, y).coef_
    )
    assert best >= score(model.alpha_, model.threshold_ * 3)
    assert best >= score(model.alpha_, 0.0)
    assert best >= score(model.result_.trace.alphas[0], model.threshold_)
