import numpy as np
import pytest
from scipy import stats

from threshlasso import InputError
from threshlasso.experiments.penalty_range import correct_selection_rate
from threshlasso.theory import nested_g0, penalty_for_chance, true_model_chance


def test_g0_has_the_published_and_computed_values():
    expected = [40, 38.1684, 25.3526, 5.0195, 0.2651]
    np.testing.assert_allclose(nested_g0([0, 0.5, 1, 2, 6], 20), expected, atol=5e-5)
    assert nested_g0(2, 23, p0=3) == pytest.approx(6 + 5.0195, abs=5e-5)


def test_g0_is_twice_the_mean_fall_in_rss_under_the_null():
    falls = np.pad(np.random.default_rng(0).chisquare(1, (50_000, 8)).cumsum(1), ((0, 0), (1, 0)))
    chosen = 2 * falls[np.arange(50_000), np.argmax(falls - 3 * np.arange(9), axis=1)]
    assert nested_g0(3, 8) == pytest.approx(chosen.mean(), abs=4 * stats.sem(chosen))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(2, None, 0.751), (0, None, 0.523), (0.5, None, 0.523), (1, None, 0.523), (3, None, 0.883),
     (2, 2, 0.712)],
)  # fmt: skip
def test_chance_of_the_true_model_by_penalty_range(low, high, expected):
    both_errors = np.sqrt(2 * expected * (1 - expected) / 20_000)
    assert correct_selection_rate(low, high) == pytest.approx(expected, abs=3 * both_errors)


def test_chance_of_overfitting_in_the_limit():
    assert 1 - true_model_chance(2) == pytest.approx(0.2883, abs=5e-5)
    assert 1 - true_model_chance(4.18) == pytest.approx(0.05, abs=5e-5)
    assert true_model_chance(2, 10**9) == true_model_chance(2)
    assert true_model_chance(1) == 0


@pytest.mark.parametrize("penalty", [0.5, 1.0, 2.0])
def test_finite_chance_matches_a_simulated_walk(penalty):
    walks = np.cumsum(penalty - np.random.default_rng(1).chisquare(1, (100_000, 6)), axis=1)
    simulated = np.mean(walks.min(axis=1) > 0)
    assert true_model_chance(penalty, 9, p0=3) == pytest.approx(simulated, abs=0.006)


def test_the_finite_chance_meets_the_limit():
    assert true_model_chance(2, 20) == pytest.approx(0.712, abs=5e-4)
    assert true_model_chance(1.15, 7000) == pytest.approx(true_model_chance(1.15), rel=1e-7)


@pytest.mark.parametrize("p", [None, 1, 5, 10**6])
@pytest.mark.parametrize("chance", [0.1, 0.95, 0.9999])
def test_penalty_for_chance_inverts_the_chance(chance, p):
    assert true_model_chance(penalty_for_chance(chance, p), p) == pytest.approx(chance)


def test_one_spare_column_needs_a_chi_squared_quantile():
    assert penalty_for_chance(0.95, 1) == pytest.approx(stats.chi2.ppf(0.95, 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nested_g0(-1, 5), "penalty"),
        (lambda: nested_g0(2, 5, p0=6), "at least 6"),
        (lambda: penalty_for_chance(1.0), "below 1"),
        (lambda: true_model_chance(1.0, 10**6), "at most 20,000"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
