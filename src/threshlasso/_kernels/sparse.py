"""Loops over a matrix in compressed sparse columns. Indices are unsigned, and so are not tested."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threshlasso._kernels.jit import kernel
from threshlasso._typing import Floats

Array = NDArray[Any]


@kernel
def sweep_sparse(
    starts: Array,
    rows: Array,
    values: Array,
    quartets: Floats,
    singles: Floats,
    weights: Floats,
    products: Floats,
    squares: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill columns `start:stop` of the outputs.

    The first vectors come interleaved in fours, so that one cache line serves all four.
    """
    for j in range(start, stop):
        first, end = np.uintp(starts[j]), np.uintp(starts[j + 1])
        for q in range(quartets.shape[0]):
            a = b = c = d = 0.0
            for entry in range(first, end):
                i, x = rows[entry], values[entry]
                a, b = a + x * quartets[q, i, 0], b + x * quartets[q, i, 1]
                c, d = c + x * quartets[q, i, 2], d + x * quartets[q, i, 3]
            products[4 * q, j], products[4 * q + 1, j] = a, b
            products[4 * q + 2, j], products[4 * q + 3, j] = c, d
        for t in range(singles.shape[0]):
            a = 0.0
            for entry in range(first, end):
                a += values[entry] * singles[t, rows[entry]]
            products[4 * quartets.shape[0] + t, j] = a
        for t in range(weights.shape[0]):
            a = 0.0
            for entry in range(first, end):
                a += weights[t, rows[entry]] * values[entry] * values[entry]
            squares[t, j] = a


@kernel
def count_columns(columns: Array, counts: Array) -> None:
    for column in columns:
        counts[column] += 1


@kernel
def fill_columns(
    row_starts: Array,
    columns: Array,
    row_values: Array,
    ends: Array,
    rows: Array,
    values: Array,
    start: int,
    stop: int,
    width: int,
) -> None:
    """Copy columns `start:stop` of sorted compressed rows, moving each one's `ends` from its start.

    They go `width` at a time, so that the scattered writes stay in the cache.
    """
    cursors = row_starts[:-1].copy()
    for left in range(start, stop, width):
        right = min(left + width, stop)
        for i in range(len(cursors)):
            entry = cursors[i]
            while entry < row_starts[i + 1] and columns[entry] < right:
                j = columns[entry]
                if j >= left:
                    rows[ends[j]], values[ends[j]] = i, row_values[entry]
                    ends[j] += 1
                entry += 1
            cursors[i] = entry


@kernel
def descend(
    starts: Array,
    rows: Array,
    values: Floats,
    loadings: Floats,
    norms: Floats,
    alpha: float,
    coef: Floats,
    residual: Floats,
    offset: Floats,
) -> float:
    """One round of coordinate descent; returns the largest step in the fitted values' size.

    Column j is its sparse part less `loadings[j]` in an orthonormal basis. The true residual is
    `residual` plus `offset` in that basis, so that a step touches only the column's own rows.
    """
    n, largest = len(residual), 0.0
    for j in range(len(coef)):
        if norms[j] == 0:
            continue
        first, end = np.uintp(starts[j]), np.uintp(starts[j + 1])
        pull = 0.0
        for entry in range(first, end):
            pull += values[entry] * residual[rows[entry]]
        for t in range(len(offset)):
            pull += loadings[j, t] * offset[t]
        curvature = norms[j] * norms[j]
        pull = pull / n + curvature * coef[j]
        new = (pull - min(max(pull, -alpha), alpha)) / curvature
        step = new - coef[j]
        if step != 0:
            coef[j] = new
            for entry in range(first, end):
                residual[rows[entry]] -= step * values[entry]
            for t in range(len(offset)):
                offset[t] += step * loadings[j, t]
            largest = max(largest, abs(step) * norms[j])
    return largest
