"""One scan of a design's correlations, which holds what every diagnostic needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from threshlasso._threads import parallel_map
from threshlasso._typing import Floats, Ints
from threshlasso.design.problem import Problem
from threshlasso.design.tasks import run
from threshlasso.errors import InputError
from threshlasso.progress import progress
from threshlasso.solvers.gram import gram_matrix, gram_rows

POOL_SIZE = 2000
# Multiply-adds in a scan. Ranking one correlation costs as much as the second number of them.
_MOST_WORK, _RANKING_COST = 1e12, 100
_LEAST_SCANNED = 200
_VALUES_AT_ONCE = 1 << 23
# Correlations closer to ±1 than this are ±1 and rounding.
_TWIN = 1 - 1e-12


@dataclass(frozen=True)
class Survey:
    """Constant and unpenalised columns take no part."""

    problem: Problem
    scanned: Ints  # the columns that were compared with all others: all, unless X is huge
    strongest: Floats  # each one's largest absolute correlations with the others, falling
    nearest: Ints  # the columns that those are with

    @property
    def p(self) -> int:
        return self.problem.usable

    @property
    def complete(self) -> bool:
        return len(self.scanned) == self.p

    def ceilings(self, count: int) -> Floats:
        """Rows that bound every column's `count` largest absolute correlations."""
        return self.strongest[:, :count] if self.complete else np.ones((1, min(count, self.p - 1)))

    @cached_property
    def pool(self) -> Ints:
        """Where to search for witnesses: every column, or those in the tightest clusters."""
        if self.p <= POOL_SIZE:
            return np.flatnonzero(self.problem.norms)
        closest = self.strongest[:, 0].argmax()
        order = np.append(closest, np.argsort(-self.strongest.sum(axis=1), kind="stable"))
        clusters = np.column_stack([self.scanned, self.nearest])[order].ravel()
        _, first = np.unique(clusters, return_index=True)
        return np.sort(clusters[np.sort(first)[:POOL_SIZE]])

    def places(self, columns: Ints) -> Ints:
        return np.searchsorted(self.pool, columns)

    @cached_property
    def gram(self) -> Floats:
        """The pool's correlations."""
        gram = run(gram_matrix(self.problem.take(self.pool)))
        np.fill_diagonal(gram, 1.0)
        return gram

    @cached_property
    def spectrum(self) -> tuple[float, float]:
        """Bounds on the eigenvalues of the whole correlation matrix."""
        if len(self.pool) < self.p:
            return 0.0, float(self.p)
        if self.p <= self.problem.n:
            values = np.linalg.eigvalsh(self.gram)
            return max(0.0, values[0]), values[-1]
        columns = self.problem.columns(self.pool)
        return 0.0, np.linalg.eigvalsh(columns.T @ columns / self.problem.n)[-1]


def survey(problem: Problem, depth: int) -> Survey:
    """Find each column's `depth` nearest, in time n·p² but without a p × p matrix."""
    scanned = np.flatnonzero(problem.norms)
    if not len(scanned):
        raise InputError(f"No column of X varies among its {problem.n} sample(s).")
    affordable = max(_LEAST_SCANNED, int(_MOST_WORK / (problem.p * (problem.n + _RANKING_COST))))
    if len(scanned) > affordable:
        scanned = np.sort(np.random.default_rng(0).choice(scanned, affordable, replace=False))
    depth = min(max(depth, 1), problem.usable - 1)
    strongest = np.empty((len(scanned), depth))
    nearest = np.empty((len(scanned), depth), dtype=np.intp)
    unusable = np.flatnonzero(problem.norms == 0)

    def rank(place: int, correlations: Floats) -> None:
        sizes = np.abs(correlations)
        sizes[unusable] = sizes[scanned[place]] = -1.0
        best = np.sort(np.argpartition(sizes, -depth)[len(sizes) - depth :])
        nearest[place] = best[np.argsort(-sizes[best], kind="stable")]
        strongest[place] = sizes[nearest[place]]

    width = max(16, _VALUES_AT_ONCE // max(problem.design.shape))
    starts = range(0, len(scanned), width)
    with progress("Comparing columns", len(starts)) as advance:
        for start in starts:
            block = run(gram_rows(problem, problem.columns(scanned[start : start + width])))
            parallel_map(lambda entry: rank(*entry), enumerate(block, start))
            advance()
    strongest[strongest > _TWIN] = 1.0
    return Survey(problem, scanned, strongest, nearest)
