import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from threshlasso import InputError, theory

vectors = st.lists(st.sampled_from([0, 0, 0.01, -0.1, 0.3, -5]), min_size=2, max_size=30).map(
    np.array
)


@given(vectors, st.integers(1, 500), st.floats(0.1, 3))
def test_essential_sparsity_is_the_least_number_of_its_definition(coef, n, sigma):
    cap = 2 * math.log(len(coef)) / n * sigma**2
    total = sum(min(value**2, cap) for value in coef)
    expected = next(s0 for s0 in count() if total <= s0 * cap * (1 + 1e-12))
    assert theory.essential_sparsity(coef, n, sigma) == expected <= np.count_nonzero(coef)


def test_the_loss_and_the_ideal_risk_by_hand():
    coef, estimate = [2.0, 0.1, 0.0, 0.0], [1.5, 0.0, 0.2, 0.0]
    assert theory.loss_split(estimate, coef) == pytest.approx((0.29, 0.01))
    assert theory.ideal_risk(coef, 25, 1.0) == pytest.approx(0.05)
    assert theory.loss_ratio(estimate, coef, 25, 1.0) == pytest.approx(6.0)
    with pytest.raises(InputError, match="vector of 4"):
        theory.loss_split([1.0], coef)
    with pytest.raises(InputError, match="ideal risk is 0"):
        theory.loss_ratio(estimate, np.zeros(4), 25, 1.0)


def test_an_orthogonal_design_has_every_constant_equal_to_one():
    X, coef = 10.0 * hadamard(64)[:, 1:21], np.r_[0.5, -0.2, 0.001, 0.001, np.zeros(16)]
    found, limit = theory.guarantees(X, coef, 2.0), 2 * math.sqrt(2 * math.log(20) / 64)
    assert (found.s, found.s0) == (4, 3)
    assert found.detection_limit == pytest.approx(limit)
    assert found.effect_scale == pytest.approx(2 * math.sqrt(2) * limit * 2)
    assert found.probability == pytest.approx(1 - 1 / (20 * math.sqrt(math.pi * math.log(20))))
    assert found.ideal_risk == pytest.approx(2 / 16 + 2e-4)
    for interval, value in [
        (found.false_positives, 1 / 64),
        (found.threshold, 5.5 * limit),
        (found.least_subset_risk, found.ideal_risk),
    ]:
        assert (interval.lower, interval.upper) == pytest.approx((value, value))


def test_twins_void_the_guarantees():
    X = np.random.default_rng(0).standard_normal((30, 4))[:, [0, 0, 1, 2, 3]]
    found = theory.guarantees(X, [0, 0, 1, 0, 0], 0.1)
    assert found.threshold.lower == found.false_positives.lower == math.inf
