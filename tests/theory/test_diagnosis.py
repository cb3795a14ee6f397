import json

import numpy as np
import pandas as pd
import pytest

from tests.support import regression
from threshlasso import theory
from threshlasso.report.diagnosis import diagnosis_record, summarize_diagnosis


def words(found):
    return " ".join(summarize_diagnosis(found).split())


def test_twins_constants_and_close_pairs_are_named():
    a, b, c, noise = np.random.default_rng(0).standard_normal((4, 100))
    frame = pd.DataFrame(
        {"a": a, "b": b, "flat": 1.0, "copy": -3 * a, "near": b + 0.1 * noise, "c": c}
    )
    found = theory.diagnose(frame, sparsity=1)
    assert (found.p, found.constant, found.twins) == (5, ("flat",), (("a", "copy"),))
    assert (found.with_twin, found.with_close_neighbour) == (2, 4)
    assert found.closest_pairs[0][:3] == ("b", "near", pytest.approx(frame.b.corr(frame.near)))
    assert "linearly dependent (among a, copy)" in words(found)


def test_the_effect_needed_picks_the_right_one_of_a_pair_95_times_in_100():
    rng = np.random.default_rng(1)
    X, _, _ = regression(n=200, p=2, s=1, rho=0.95)
    effect = theory.diagnose(X, sigma=2.0).closest_pairs[0].effect_needed
    fits = np.abs((effect * X[:, 0] + 2 * rng.standard_normal((5000, 200))) @ X)
    assert np.mean(fits[:, 0] > fits[:, 1]) == pytest.approx(0.95, abs=0.01)


def test_a_response_gives_the_noise_level_and_the_support():
    X, y, coef = regression(n=300, p=40, s=3)
    found, support = theory.diagnose(X, y), np.flatnonzero(coef)
    assert found.selected == tuple(f"x{j}" for j in support)
    assert found.detection_limit == pytest.approx(0.5 * np.sqrt(2 * np.log(40) / 300), rel=0.1)
    assert found.irrepresentable == pytest.approx(theory.irrepresentable(X, support, coef[support]))
    assert "Yes, and that is proven" in words(found)


def test_covariates_are_removed_first():
    X = np.random.default_rng(2).standard_normal((200, 5))
    X[:, 1:] += 10 * X[:, :1]
    assert theory.diagnose(X).coherence.lower > 0.99
    assert theory.diagnose(X, unpenalized=[0]).coherence.upper < 0.3


@pytest.mark.parametrize(("n", "p"), [(2, 1), (2, 3), (3, 20), (30, 1), (30, 2), (30, 60)])
@pytest.mark.parametrize("response", [lambda X: None, lambda X: X[:, 0], lambda X: 0 * X[:, 0]])
def test_degenerate_designs_get_a_whole_report(n, p, response):
    X = np.random.default_rng(3).standard_normal((n, p))
    found = theory.diagnose(X, response(X))
    assert "nan" not in words(found).split()
    assert json.loads(json.dumps(diagnosis_record(found)))["p"] == p
