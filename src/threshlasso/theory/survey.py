"""One scan of a design's correlations, which holds what every diagnostic needs."""

import threading
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from threshlasso._threads import parallel_map
from threshlasso._typing import Floats, Ints
from threshlasso.design.problem import Problem
from threshlasso.design.tasks import run
from threshlasso.errors import InputError
from threshlasso.progress import progress
from threshlasso.solvers.gram import gram_matrix

POOL_SIZE = 2000
# Multiply-adds in a scan. Ranking one correlation costs as much as the second number of them.
_MOST_WORK, _RANKING_COST = 1e12, 100
_LEAST_SCANNED = 200
_VALUES_AT_ONCE = 1 << 22
_NARROWEST_TILE, _WIDEST_TILE = 100, 1000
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
    scanned = usable = np.flatnonzero(problem.norms)
    if not len(usable):
        raise InputError(f"No column of X varies among its {problem.n} sample(s).")
    affordable = max(_LEAST_SCANNED, int(_MOST_WORK / (len(usable) * (problem.n + _RANKING_COST))))
    if len(usable) > affordable:
        scanned = np.sort(np.random.default_rng(0).choice(usable, affordable, replace=False))
    depth = min(max(depth, 1), len(usable) - 1)
    width = int(np.clip(_VALUES_AT_ONCE // problem.n, _NARROWEST_TILE, _WIDEST_TILE))
    tiles = [scanned[start : start + width] for start in range(0, len(scanned), width)]
    best = [_Nearest(len(tile), depth) for tile in tiles]
    rest = np.setdiff1d(usable, scanned)
    tiles += [rest[start : start + width] for start in range(0, len(rest), width)]

    def compare(first: int, columns: Floats, second: int) -> None:
        sizes = columns @ problem.columns(tiles[second]).T
        np.abs(sizes, out=sizes)
        if first == second:
            np.fill_diagonal(sizes, -1.0)
        elif second < len(best):
            best[second].offer(sizes.T, tiles[first])
        best[first].offer(sizes, tiles[second])
        advance()

    count = sum(len(tiles) - first for first in range(len(best)))
    with progress("Comparing columns", count) as advance:
        for first in range(len(best)):
            columns = problem.columns(tiles[first]) / problem.n
            parallel_map(partial(compare, first, columns), range(first, len(tiles)))
    strongest = np.concatenate([each.sizes for each in best])
    strongest[strongest > _TWIN] = 1.0
    return Survey(problem, scanned, strongest, np.concatenate([each.columns for each in best]))


class _Nearest:
    """The largest sizes offered so far for each row, falling, whatever the order of the offers."""

    def __init__(self, rows: int, depth: int) -> None:
        self.sizes = np.full((rows, depth), -1.0)
        self.columns = np.zeros((rows, depth), dtype=np.intp)
        self._lock = threading.Lock()

    def offer(self, sizes: Floats, columns: Ints) -> None:
        depth = self.sizes.shape[1]
        if depth == 1:
            places = sizes.argmax(axis=1, keepdims=True)
        else:
            places = np.argpartition(sizes, -min(depth, len(columns)), axis=1)[:, -depth:]
        with self._lock:
            sizes = np.hstack([self.sizes, np.take_along_axis(sizes, places, axis=1)])
            columns = np.hstack([self.columns, columns[places]])
            order = np.lexsort((columns, -sizes))[:, :depth]
            self.sizes = np.take_along_axis(sizes, order, axis=1)
            self.columns = np.take_along_axis(columns, order, axis=1)
