"""Sparse eigenvalues: by enumeration, or between a witness and a proven bound."""

import math
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from threshlasso._typing import Floats, Ints
from threshlasso.theory.interval import Interval
from threshlasso.theory.survey import Survey

# A squared length below this is rounding error in the correlations.
ZERO = 1e-14
_MOST_ENUMERATED = 5_000_000  # entries of all the submatrices together: about a second
_ENTRIES_AT_ONCE = 1 << 20
_STARTS = 8
_MOST_EXCHANGES = 30


class SparseEigenvalues(NamedTuple):
    """Λmin(m) and Λmax(m), with the columns that attain the inner end of each interval."""

    smallest: Interval
    largest: Interval
    smallest_at: Ints
    largest_at: Ints

    @property
    def isometry(self) -> Interval:
        """The restricted isometry constant."""
        return Interval.between(
            max(1 - self.smallest.upper, self.largest.lower - 1),
            max(1 - self.smallest.lower, self.largest.upper - 1),
        )


def sparse_spectrum(survey: Survey, m: int) -> SparseEigenvalues:
    """`survey` must be at least m − 1 deep."""
    gram, m = survey.gram, min(m, survey.p)
    if enumerated := len(gram) == survey.p and can_enumerate(survey.p, m):
        lowest, highest = extreme_subsets(gram, m)
    else:
        lowest, highest = _search(gram, m, smallest=True), _search(gram, m, smallest=False)
    low, _ = eigenpair(gram, lowest, smallest=True)
    high, _ = eigenpair(gram, highest, smallest=False)
    if low < ZERO * high or m > survey.problem.dof:
        low = 0.0

    floor, ceiling = low, high
    if not enumerated:
        radius = _radius(survey.ceilings(m - 1), m)
        floor, ceiling = max(1 - radius, survey.spectrum[0]), min(1 + radius, survey.spectrum[1])
    return SparseEigenvalues(
        Interval.between(min(floor, low), low),
        Interval.between(high, max(ceiling, high)),
        survey.pool[np.sort(lowest)],
        survey.pool[np.sort(highest)],
    )


def can_enumerate(p: int, m: int) -> bool:
    return math.comb(p, m) * m * m <= _MOST_ENUMERATED or m == p


def extreme_subsets(matrix: Floats, m: int) -> tuple[Ints, Ints]:
    """Of all principal submatrices of size m, those with the least and the greatest eigenvalue."""
    flat, batch = chain.from_iterable(combinations(range(len(matrix)), m)), _ENTRIES_AT_ONCE // m**2
    subsets = np.empty((0, m), dtype=np.intp)
    while len(new := np.fromiter(islice(flat, max(1, batch) * m), np.intp)):
        subsets = np.concatenate([subsets, new.reshape(-1, m)])
        values = np.linalg.eigvalsh(matrix[subsets[:, :, None], subsets[:, None, :]])
        subsets = subsets[[values[:, 0].argmin(), values[:, -1].argmax()]]
    return subsets[0], subsets[1]


def eigenpair(matrix: Floats, index: Ints, *, smallest: bool) -> tuple[float, Floats]:
    """An extreme eigenvalue of a principal submatrix, and its vector."""
    values, vectors = np.linalg.eigh(matrix[index[:, None], index])
    end = 0 if smallest else -1
    return float(values[end]), vectors[:, end]


def _radius(strongest: Floats, m: int) -> float:
    """How far from 1 an eigenvalue of m columns can be: by row sums, or by the Frobenius norm."""
    squares = np.sort(np.sum(strongest**2, axis=1))[::-1]
    frobenius = np.resize(squares, m).sum()
    return float(min(strongest.sum(axis=1).max(), np.sqrt(frobenius * (m - 1) / m)))


def _search(gram: Floats, m: int, *, smallest: bool) -> Ints:
    """Grow sets from the most correlated columns, then exchange members while that helps."""
    sign = 1.0 if smallest else -1.0

    def value(index: Ints) -> float:
        return sign * eigenpair(gram, index, smallest=smallest)[0]

    def grown(index: Ints, count: int) -> Ints:
        values, vectors = np.linalg.eigh(gram[index[:, None], index])
        # A new column takes the eigenvalue past `aim` if its score here exceeds |1 − aim|.
        aim = 0.8 * values[0] - 1e-9 if smallest else values[-1] + 0.3
        scores = (1 / np.abs(values - aim)) @ (vectors.T @ gram[index]) ** 2
        scores[index] = -1.0
        return np.append(index, np.argsort(-scores, kind="stable")[:count])

    def from_column(start: int) -> Ints:
        index = np.array([start])
        while len(index) < m:
            index = grown(index, min(1 + len(index) // 16, m - len(index)))
        for _ in range(_MOST_EXCHANGES if m < len(gram) else 0):
            wider = grown(index, 1)
            trial = np.delete(wider, np.abs(eigenpair(gram, wider, smallest=smallest)[1]).argmin())
            if value(trial) > value(index) - 1e-12:
                break
            index = trial
        return index

    sizes = np.abs(gram)
    np.fill_diagonal(sizes, 0.0)
    closest, crowded = np.argsort(-sizes.max(axis=1)), np.argsort(-np.sum(sizes**4, axis=1))
    count = _STARTS if m <= 100 else 1
    return min(map(from_column, np.union1d(closest[:count], crowded[:count])), key=value)
