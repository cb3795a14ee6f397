"""The tail of a column's product with noise that is drawn from residuals."""

import numpy as np
from scipy import special

from threshlasso._typing import Floats

_BINS = 200


def saddlepoint_level(column: Floats, residual: Floats) -> float:
    """Twice the chance that column'r is as extreme as it is, for r drawn from `residual`."""
    residual = residual - residual.mean()
    column, residual = column / np.linalg.norm(column), residual / residual.std()
    score = column @ residual
    values, counts = _binned(column * np.sign(score))
    draws, frequencies = _binned(residual)
    outcomes, shares = np.outer(values, draws), frequencies / len(residual)
    unbinned = max(0.0, 1 - float((counts @ values**2) * (shares @ draws**2)))  # taken as normal
    top = outcomes.max(axis=1, keepdims=True)
    score = abs(score)
    if score < 1:
        return 1.0

    low, high, tilt = 0.0, np.inf, 1.0
    for _ in range(60):  # Newton's method for the tilt with mean `score`, kept within a bracket
        tilted = shares * np.exp(tilt * (outcomes - top))
        totals = tilted.sum(axis=1)
        means = np.einsum("ij,ij->i", tilted, outcomes) / totals
        spreads = np.einsum("ij,ij->i", tilted, (outcomes - means[:, None]) ** 2) / totals
        cumulant = counts @ (np.log(totals) + tilt * top[:, 0]) + unbinned * tilt**2 / 2
        miss, variance = counts @ means + unbinned * tilt - score, counts @ spreads + unbinned
        if abs(miss) < 1e-6 * score or variance < 1e-12:
            break
        low, high = (tilt, high) if miss < 0 else (low, tilt)
        newton = tilt - miss / variance
        tilt = newton if low < newton < min(high, 4 * tilt) else min((low + high) / 2, 4 * tilt)

    exponent = max(tilt * score - cumulant, 1e-12)
    root = np.sqrt(2 * exponent)
    corrected = root + np.log(max(tilt * np.sqrt(variance), 1e-12) / root) / root
    # At the edge of the score's range the approximation fails, and Chernoff's bound is exact.
    return float(min(1.0, 2 * special.ndtr(-corrected), 2 * np.exp(-exponent)))


def _binned(values: Floats) -> tuple[Floats, Floats]:
    """Means and counts in bins of equal width, which keeps outliers apart."""
    bins = ((values - values.min()) * (_BINS / (np.ptp(values) or 1.0))).astype(np.intp)
    counts = np.bincount(bins)
    used = counts > 0
    return np.bincount(bins, values)[used] / counts[used], counts[used].astype(np.float64)
