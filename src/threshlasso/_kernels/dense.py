"""One pass over a dense matrix, in each memory order.

Both kernels fill columns `start:stop` of `products = vectors @ X` and `squares = weights @ X**2`,
read X from memory once, and accumulate in float64 whatever its type.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threshlasso._kernels.jit import kernel
from threshlasso._typing import Floats

_TILE = 1024  # columns of a row-major tile: eight such rows stay in the fastest caches


@kernel
def sweep_columns(
    columns: NDArray[Any],
    /,
    vectors: Floats,
    weights: Floats,
    products: Floats,
    squares: Floats,
    start: int,
    stop: int,
) -> None:
    """`columns` is X'. Three columns by four vectors fill the vector registers.

    Ragged edges repeat the last column or vector, which needs no second loop.
    """
    n = columns.shape[1]
    last = vectors.shape[0] - 1
    for ja in range(start, stop, 3):
        jb = ja + (ja + 1 < stop)
        jc = jb + (jb + 1 < stop)
        for t0 in range(0, last + 1, 4):
            t1 = t0 + (t0 < last)
            t2 = t1 + (t1 < last)
            t3 = t2 + (t2 < last)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
            for i in range(n):
                a, b, c = columns[ja, i], columns[jb, i], columns[jc, i]
                v = vectors[t0, i]
                a0, b0, c0 = a0 + a * v, b0 + b * v, c0 + c * v
                v = vectors[t1, i]
                a1, b1, c1 = a1 + a * v, b1 + b * v, c1 + c * v
                v = vectors[t2, i]
                a2, b2, c2 = a2 + a * v, b2 + b * v, c2 + c * v
                v = vectors[t3, i]
                a3, b3, c3 = a3 + a * v, b3 + b * v, c3 + c * v
            products[t0, ja], products[t0, jb], products[t0, jc] = a0, b0, c0
            products[t1, ja], products[t1, jb], products[t1, jc] = a1, b1, c1
            products[t2, ja], products[t2, jb], products[t2, jc] = a2, b2, c2
            products[t3, ja], products[t3, jb], products[t3, jc] = a3, b3, c3
        for t in range(weights.shape[0]):
            a0 = b0 = c0 = 0.0
            for i in range(n):
                a, b, c = columns[ja, i], columns[jb, i], columns[jc, i]
                v = weights[t, i]
                a0, b0, c0 = a0 + v * a * a, b0 + v * b * b, c0 + v * c * c
            squares[t, ja], squares[t, jb], squares[t, jc] = a0, b0, c0


@kernel
def sweep_rows(
    rows: NDArray[Any],
    /,
    vectors: Floats,
    weights: Floats,
    products: Floats,
    squares: Floats,
    start: int,
    stop: int,
) -> None:
    """`rows` is X; adds to the outputs. `vectors` and `weights` are zero-padded to eight rows."""
    last = rows.shape[0] - 1
    for i0 in range(0, last + 1, 8):
        i1 = i0 + (i0 < last)
        i2 = i1 + (i1 < last)
        i3 = i2 + (i2 < last)
        i4 = i3 + (i3 < last)
        i5 = i4 + (i4 < last)
        i6 = i5 + (i5 < last)
        i7 = i6 + (i6 < last)
        for left in range(start, stop, _TILE):
            # Unsigned indices spare the test for negative ones, which would stop vectorisation.
            first, end = np.uintp(left), np.uintp(left + _TILE if left + _TILE < stop else stop)
            for t in range(vectors.shape[0]):
                v0, v1, v2 = vectors[t, i0], vectors[t, i0 + 1], vectors[t, i0 + 2]
                v3, v4, v5 = vectors[t, i0 + 3], vectors[t, i0 + 4], vectors[t, i0 + 5]
                v6, v7 = vectors[t, i0 + 6], vectors[t, i0 + 7]
                for j in range(first, end):
                    products[t, j] += (
                        v0 * rows[i0, j] + v1 * rows[i1, j] + v2 * rows[i2, j] + v3 * rows[i3, j]
                    ) + (v4 * rows[i4, j] + v5 * rows[i5, j] + v6 * rows[i6, j] + v7 * rows[i7, j])
            for t in range(weights.shape[0]):
                v0, v1, v2 = weights[t, i0], weights[t, i0 + 1], weights[t, i0 + 2]
                v3, v4, v5 = weights[t, i0 + 3], weights[t, i0 + 4], weights[t, i0 + 5]
                v6, v7 = weights[t, i0 + 6], weights[t, i0 + 7]
                for j in range(first, end):
                    a, b, c, d = rows[i0, j], rows[i1, j], rows[i2, j], rows[i3, j]
                    low = v0 * a * a + v1 * b * b + v2 * c * c + v3 * d * d
                    a, b, c, d = rows[i4, j], rows[i5, j], rows[i6, j], rows[i7, j]
                    squares[t, j] += low + v4 * a * a + v5 * b * b + v6 * c * c + v7 * d * d
