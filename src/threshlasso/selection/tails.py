"""Tests for columns that a few rows dominate, where t tests fail under heavy-tailed noise."""

from typing import NamedTuple

import numpy as np
from scipy import special

from threshlasso._threads import matmul
from threshlasso._typing import Bools, Floats, Ints
from threshlasso.design.problem import Problem

_KURTOSIS_LIMIT = 6.0
# Where most of a column's values tie, a few rows decide its ranks too, and the other members may
# have bent those. Their level then counts as this many times larger.
_TIED_CAUTION = 100
_MOST_WIDENINGS = 6
_BINS = 200


class Refit(NamedTuple):
    """A least squares fit on the columns `members` of a scaled problem."""

    problem: Problem
    members: Ints
    columns: Floats
    inverse: Floats  # of their correlation matrix
    coef: Floats
    residual: Floats


def needs_retest(columns: Floats, residual: Floats, strengths: Floats) -> Bools:
    """Which columns are so heavy-tailed, or so skewed along with the noise, that |t| misleads."""
    n, squares = len(residual), columns**2
    skewness = np.einsum("ij,ij->i", squares, columns) / n
    noise_skewness = np.mean((residual / np.sqrt(residual @ residual / n)) ** 3)
    # Cramér's first correction to the logarithm of a normal tail, near the cut-offs in use.
    correction = np.abs(skewness * noise_skewness) / np.sqrt(n) * np.minimum(strengths, 5) ** 3 / 6
    return np.asarray(_heavy_tailed(columns) | (correction > 1.0))


def rests_on_one_row(fit: Refit) -> Bools:
    """Which columns lose half of their |t|, and all their significance, without some one row.

    Several columns can fit a wild value together, and each is then needed to cancel the others.
    """
    problem, members, columns, inverse, coef, residual = fit
    if (dof := problem.dof - len(members) - 1) < 1:
        return np.zeros(len(members), dtype=bool)
    shares = matmul(inverse / problem.n, columns)  # of each row in each coefficient
    free = 1 - np.einsum("ij,ij->j", shares, columns) - np.square(problem.rows.basis).sum(axis=0)
    free, rss, variances = (
        np.maximum(free, 1e-10),
        residual @ residual,
        inverse.diagonal() / problem.n,
    )
    whole = np.abs(coef) / np.sqrt(variances * rss / (dof + 1))

    # Only a row of high leverage, or with much of the RSS, can move a coefficient that far.
    rows = np.flatnonzero((free < 0.75) | (residual**2 * (1 - free) > rss / (4 * dof) * free**2))
    shares, free, missed = shares[:, rows], free[rows], residual[rows] / free[rows]
    noise = np.maximum(rss - missed**2 * free, 1e-12 * rss) / dof
    errors = np.sqrt(noise * (variances[:, None] + shares**2 / free))
    without = np.sign(coef[:, None]) * (coef[:, None] - shares * missed) / errors
    return np.asarray(without.min(axis=1, initial=np.inf) < np.minimum(2.0, whole / 2))


def robust_level(fit: Refit, position: int, enough: float, shift: float | None = None) -> float:
    """The level of one column, whatever the noise's tails. One below `enough` is not refined.

    It tests that the coefficient is `shift` less than its estimate: by default, that it is 0.
    """
    problem, members, columns, inverse, coef, residual = fit
    shift = float(coef[position]) if shift is None else shift
    own = inverse[position] @ columns / inverse[position, position]
    unexplained = residual + shift * own
    if (level := saddlepoint_level(own, unexplained)) <= enough:
        return level

    # A real effect of a skewed column makes outliers of its own, which then pass for noise. Ranks
    # show it in all the other rows.
    rows, (raw,) = problem.rows, problem.design.columns(members[[position]])
    ranks = _normal_scores(raw if rows.kept is None else raw[rows.kept])
    caution = _TIED_CAUTION if _heavy_tailed(ranks) else 1.0
    ranks = rows.project(ranks if rows.root_weights is None else ranks * rows.root_weights)
    along_all, along_own = inverse @ (columns @ ranks) @ columns / len(own), own @ ranks * own
    ranks -= along_all - along_own / (own @ own)
    response = _normal_scores(unexplained)
    if shift * (ranks @ response) <= 0:
        return level
    return min(level, caution * saddlepoint_level(ranks, response))


def robust_reach(fit: Refit, position: int, level: float, shift: float) -> float:
    """How far an interval must reach so that `robust_level` rejects its end; `shift` at least."""
    needed = -special.ndtri(level / 2)
    for _ in range(_MOST_WIDENINGS):
        if (found := robust_level(fit, position, level, shift)) <= level:
            return abs(shift)
        shift *= 1.02 * (needed / max(1.0, -special.ndtri(found / 2))) ** 2
    return np.inf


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


def _heavy_tailed(centred: Floats) -> Bools:
    squares = centred**2
    fourth_powers = centred.shape[-1] * np.vecdot(squares, squares)
    return np.asarray(fourth_powers > _KURTOSIS_LIMIT * squares.sum(axis=-1) ** 2)


def _normal_scores(values: Floats) -> Floats:
    """The normal quantile at each value's rank, centred. Values that differ by rounding tie."""
    order = np.argsort(values)
    groups = np.append(0, np.cumsum(np.diff(values[order]) > 1e-10 * np.ptp(values)))
    counts, scores = np.bincount(groups), np.empty(len(values))
    scores[order] = special.ndtri((counts.cumsum() - counts / 2) / len(values))[groups]
    return np.asarray(scores - scores.mean())
