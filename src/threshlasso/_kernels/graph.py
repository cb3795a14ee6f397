"""One sweep of coordinate ascent on the covariance of a Gaussian graphical model."""

import math

import numpy as np

from threshlasso._kernels.jit import helper, kernel
from threshlasso._typing import Floats, Ints

_BLOCK = 16  # rows whose changes are copied into their columns together
_LEAST_PIVOT = 1e-13


@helper
def _regress(covariance: Floats, node: int, others: Ints, factor: Floats, coef: Floats) -> float:
    """Set `coef` by Cholesky's method. Returns the variance left, or 0 if the columns depend."""
    size, left = len(others), covariance[node, node]
    for a in range(size):
        for b in range(a + 1):
            total = covariance[others[a], others[b]]
            for c in range(np.uintp(b)):
                total -= factor[a, c] * factor[b, c]
            if b == a and total < _LEAST_PIVOT:
                return 0.0
            factor[a, b] = total / factor[b, b] if b < a else math.sqrt(total)
        total = covariance[node, others[a]]
        for c in range(np.uintp(a)):
            total -= factor[a, c] * coef[c]
        coef[a] = total / factor[a, a]
        left -= coef[a] * coef[a]
    for a in range(size - 1, -1, -1):
        coef[a] /= factor[a, a]
        for c in range(np.uintp(a)):
            coef[c] -= factor[a, c] * coef[a]
    return left


@kernel
def sweep_covariance(
    covariance: Floats,
    starts: Ints,
    neighbours: Ints,
    relaxation: float,
    coefs: Floats,
    variances: Floats,
    moves: Floats,
    factor: Floats,
) -> None:
    """Make each variable in turn independent of the rest, given its neighbours.

    Variable j has `neighbours[starts[j]:starts[j + 1]]`. Records its regression on them in `coefs`
    and `variances`, and the squared distance from its row to the best one in `moves`. The row goes
    `relaxation` times that far. `factor` is scratch, as wide as the largest degree.
    """
    p = len(covariance)
    step = np.empty(p)
    for top in range(0, p, _BLOCK):
        end = top + _BLOCK if top + _BLOCK < p else p
        for j in range(top, end):
            others, coef = neighbours[starts[j] : starts[j + 1]], coefs[starts[j] : starts[j + 1]]
            for k in others:
                for changed in range(top, j):
                    covariance[k, changed] = covariance[changed, k]
            variances[j], moves[j] = _regress(covariance, j, others, factor, coef), 0.0
            if variances[j] <= _LEAST_PIVOT:
                continue

            row = covariance[j]
            for i in range(np.uintp(p)):
                step[i] = -row[i]
            for a in range(len(others)):
                other, weight = covariance[others[a]], coef[a]
                for i in range(np.uintp(p)):
                    step[i] += weight * other[i]
            step[j] = 0.0
            for k in others:
                step[k] = 0.0
            move = 0.0
            for i in range(np.uintp(p)):
                row[i] += relaxation * step[i]
                move += step[i] * step[i]
            moves[j] = move
            for i in range(top, end):
                covariance[i, j] = row[i]
        for i in range(p):
            for j in range(np.uintp(top), np.uintp(end)):
                covariance[i, j] = covariance[j, i]
