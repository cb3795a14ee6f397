"""The exact Lasso on a Gram matrix, by an active-set method with an updated Cholesky factor.

`factor` is upper triangular, with factor'·factor the Gram matrix of `active[:size]`. Loops run over
unsigned indices, which spares the test for negative ones and lets them vectorise.
"""

import math

import numpy as np

from threshlasso._kernels.jit import helper, kernel
from threshlasso._typing import Floats, Ints

# Relative error of a gradient, against the sum of its terms' sizes.
ROUNDING = 8e-15
# A column with less than this share of its length outside the active ones waits to enter alone.
_NEARLY_DEPENDENT = 1e-7
# Its pivot is then kept above this share. The Newton step follows the null direction until an
# active coefficient reaches zero, which is the exchange that the simplex method would make.
_LEAST_PIVOT = 1e-14


@helper
def _subtract_rows(
    target: Floats, matrix: Floats, rows: Ints, scales: Floats, start: int, stop: int
) -> None:
    """target[start:stop] -= scales[:4] @ matrix[rows[:4], start:stop]"""
    i0, i1, i2, i3 = rows[0], rows[1], rows[2], rows[3]
    c0, c1, c2, c3 = scales[0], scales[1], scales[2], scales[3]
    for j in range(np.uintp(start), np.uintp(stop)):
        target[j] -= (
            c0 * matrix[i0, j] + c1 * matrix[i1, j] + c2 * matrix[i2, j] + c3 * matrix[i3, j]
        )


@helper
def _dot(left: Floats, right: Floats, start: int, stop: int) -> float:
    total = 0.0
    for j in range(np.uintp(start), np.uintp(stop)):
        total += left[j] * right[j]
    return total


@helper
def _remove(
    factor: Floats, active: Ints, signs: Floats, half_step: Floats, size: int, position: int
) -> None:
    """Delete a column of the factor, and restore its shape by Givens rotations."""
    for i in range(size):
        row = factor[i]
        for j in range(np.uintp(position if i <= position else i - 1), np.uintp(size - 1)):
            row[j] = row[j + np.uintp(1)]
    for i in range(position, size - 1):
        active[i], signs[i] = active[i + 1], signs[i + 1]
        upper, lower = factor[i], factor[i + 1]
        length = math.sqrt(upper[i] * upper[i] + lower[i] * lower[i])
        cos, sin = upper[i] / length, lower[i] / length
        for j in range(np.uintp(i), np.uintp(size - 1)):
            a, b = upper[j], lower[j]
            upper[j], lower[j] = cos * a + sin * b, cos * b - sin * a
        a, b = half_step[i], half_step[i + 1]
        half_step[i], half_step[i + 1] = cos * a + sin * b, cos * b - sin * a


@kernel
def solve_active_set(
    gram: Floats,
    norms: Floats,
    correlation: Floats,
    response_norm: float,
    alpha: float,
    coef: Floats,
    gradient: Floats,
    factor: Floats,
    active: Ints,
    signs: Floats,
    size: int,
    work: Floats,
    queue: Ints,
    rounds: int,
) -> tuple[int, bool]:
    """Minimise b'Gb/2 − c'b + α‖b‖₁ from `coef`, whose `gradient` c − Gb is kept up to date.

    Returns the active set's size, and False if `rounds` did not suffice. `work` has a row for
    each column that may enter at once and three more; `queue` is four longer than `coef`.
    """
    m = len(coef)
    batch = work.shape[0] - 3
    half_step, step, scales, rows = work[0], work[batch + 1], work[batch + 2], queue[m:]
    stepped = False
    idle = 0
    for _ in range(rounds):
        slack, terms = 0.0, response_norm
        for a in range(size):
            j = active[a]
            half_step[a] = gradient[j] - alpha * signs[a]
            miss = abs(half_step[a]) / norms[j]
            slack = miss if miss > slack else slack
            terms += norms[j] * abs(coef[j])
        settled = slack <= 0.25 * ROUNDING * terms

        # An active column's twin misses by as much as that column does, and so never enters.
        waiting = 0
        if settled or stepped:
            margin = slack + ROUNDING * terms
            for j in range(m):
                if abs(gradient[j]) > alpha + margin * norms[j]:
                    queue[waiting] = j
                    waiting += 1
            idle = 0 if waiting else idle + 1
            if not waiting and (settled or idle > 2):
                return size, True
        entering = waiting if waiting < batch else batch
        for t in range(entering):
            best, most = t, 0.0
            for other in range(t, waiting):
                excess = (abs(gradient[queue[other]]) - alpha) / norms[queue[other]]
                if excess > most:
                    best, most = other, excess
            queue[t], queue[best] = queue[best], queue[t]
            for a in range(size):
                work[t + 1, a] = gram[queue[t], active[a]]

        # One forward substitution serves the Newton step and every entering column.
        for top in range(0, size, 4):
            end = top + 4 if top + 4 < size else size
            for t in range(entering + 1):
                target = work[t]
                for offset in range(4):
                    i = top + offset
                    if i < end:
                        for above in range(top, i):
                            target[i] -= target[above] * factor[above, i]
                        target[i] /= factor[i, i]
                        rows[offset], scales[offset] = i, target[i]
                if end < size:
                    _subtract_rows(target, factor, rows, scales, end, size)

        first = size
        zero = size - size  # not a literal, for which the helpers would compile a second time
        for t in range(entering):
            j, column = queue[t], work[t + 1]
            pivot = gram[j, j] - _dot(column, column, zero, size)
            alone = pivot < _NEARLY_DEPENDENT * gram[j, j]
            sign = 1.0 if gradient[j] > 0 else -1.0
            pull = gradient[j] - alpha * sign - _dot(column, half_step, zero, size)
            if size == len(factor) or pull * sign <= 0 or (alone and size > first):
                continue
            least = _LEAST_PIVOT * gram[j, j]
            pivot = math.sqrt(pivot if pivot > least else least)
            for a in range(size):
                factor[a, size] = column[a]
            factor[size, size], half_step[size] = pivot, pull / pivot
            for later in range(t + 1, entering):
                overlap = _dot(column, work[later + 1], zero, size)
                work[later + 1, size] = (gram[j, queue[later]] - overlap) / pivot
            active[size], signs[size] = j, sign
            size += 1
            if alone:
                break

        # Newton steps, each as far as the first sign change, until one runs its whole length.
        while True:
            leaving, length = -1, 1.0
            for a in range(size - 1, -1, -1):
                step[a] = (half_step[a] - _dot(factor[a], step, a + 1, size)) / factor[a, a]
                room, approach = coef[active[a]] * signs[a], -step[a] * signs[a]
                if approach > 0 and room <= length * approach:
                    leaving, length = a, room / approach
                    if room <= 0:
                        length = 0.0
                        break
            if length > 0:
                for a in range(size):
                    coef[active[a]] += length * step[a]
                    half_step[a] *= 1.0 - length
            if leaving < 0:
                break
            coef[active[leaving]] = 0.0
            _remove(factor, active, signs, half_step, size, leaving)
            size -= 1
        stepped = True

        for j in range(m):
            gradient[j] = correlation[j]
        for top in range(0, size, 4):
            for offset in range(4):
                inside = top + offset < size
                rows[offset] = active[top + offset * inside]
                scales[offset] = coef[rows[offset]] * inside
            _subtract_rows(gradient, gram, rows, scales, zero, m)
    return size, False
