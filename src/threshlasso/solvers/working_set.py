"""The columns that the Lasso is being solved on, with their Gram matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threshlasso._kernels.active_set import solve_active_set
from threshlasso._threads import matmul
from threshlasso._typing import Floats, Ints
from threshlasso.design.problem import NO_COLUMNS, Problem

_ENTERING_AT_ONCE = 32
_ROUNDS_PER_CALL = 50  # Python sees Ctrl-C between calls

# glibc hands freed memory back to the system until it has once freed a block this large. Faulting
# those pages in again takes a third of a small fit's time. The block is never touched.
np.empty(30 << 20, dtype=np.uint8)


class GramWorkingSet:
    """Explicit standardised columns in numbered slots, and the exact solution on them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.index = NO_COLUMNS  # the column in each slot
        self.coef = np.empty(0)
        self._gradient = self._correlation = self._norms = np.empty(0)
        self._response_norm = float(np.sqrt(problem.y @ problem.y / problem.n))
        self._columns = np.empty((0, problem.n))
        self._gram = self._factor = np.empty((0, 0))
        self._active, self._signs, self._size = NO_COLUMNS, np.empty(0), 0

    def admit(self, index: Ints, spare_slots: Ints) -> None:
        """Add columns, first in `spare_slots` (whose coefficients are 0) and then in new ones."""
        n, held = self.problem.n, len(self.index)
        slots, size = assign_slots(held, len(index), spare_slots)
        self._reserve(size)
        block = self.problem.columns(index)
        self._columns[slots] = block
        cross = matmul(block, self._columns[:size].T)
        cross /= n
        self._gram[slots, :size] = cross
        reused = size - len(index) < held
        self._gram[:size, slots if reused else slice(held, size)] = cross.T

        correlation = block @ self.problem.y / n
        self.index = put(self.index, slots, index)
        self.coef = put(self.coef, slots, np.zeros(len(index)))
        self._norms = put(self._norms, slots, self.problem.norms[index])
        self._correlation = put(self._correlation, slots, correlation)
        self._gradient = put(self._gradient, slots, correlation - cross @ self.coef)

    def solve(self, alpha: float) -> None:
        """Move `coef` to the Lasso's solution on these columns."""
        work = np.empty((_ENTERING_AT_ONCE + 3, len(self._factor) + 4))
        queue = np.empty(len(self.index) + 4, dtype=np.intp)
        for _ in range(20 + len(self.index)):  # far more than it takes, unless rounding cycles
            self._size, finished = solve_active_set(
                self._gram, self._norms, self._correlation, self._response_norm, alpha,
                self.coef, self._gradient, self._factor, self._active, self._signs, self._size,
                work, queue, _ROUNDS_PER_CALL,
            )  # fmt: skip
            if finished:
                return

    def residuals(self, coefs: Floats) -> Floats:
        """y − Zb for each row b of `coefs`, which run over the slots."""
        return self.problem.y - matmul(coefs, self._columns[: len(self.index)])

    def gradients(self, residuals: Floats) -> Floats:
        """Z'r/n over the slots, for each row r of `residuals`."""
        return matmul(residuals / self.problem.n, self._columns[: len(self.index)].T)

    def gram(self, slots: Ints) -> Floats:
        """Z'Z/n on the chosen slots."""
        return self._gram[np.ix_(slots, slots)]

    def _reserve(self, size: int) -> None:
        if size <= len(self._gram):
            return
        held, active = len(self.index), self._size
        capacity = min(self.problem.p, size * 3 // 2 + 128) | 1  # odd: rows share no cache sets
        most_active = min(capacity, (self.problem.dof + 1) | 1)
        self._columns = _enlarged(self._columns[:held], (capacity, self.problem.n))
        self._gram = _enlarged(self._gram[:held, :held], (capacity, capacity))
        self._factor = _enlarged(self._factor[:active, :active], (most_active, most_active))
        self._active = np.resize(self._active, most_active)
        self._signs = np.resize(self._signs, most_active)


def assign_slots(held: int, count: int, spare_slots: Ints) -> tuple[Ints, int]:
    """Slots for `count` new columns, and how many slots there are then."""
    size = held + max(0, count - len(spare_slots))
    return np.concatenate([spare_slots[:count], np.arange(held, size)]), size


def put(values: NDArray[Any], slots: Ints, new: NDArray[Any]) -> NDArray[Any]:
    """`values` with `new` in `slots`, lengthened to hold them."""
    result = np.empty(max(len(values), slots[-1] + 1), dtype=values.dtype)
    result[: len(values)] = values
    result[slots] = new
    return result


def _enlarged(matrix: Floats, shape: tuple[int, int]) -> Floats:
    result = np.empty(shape)
    result[: matrix.shape[0], : matrix.shape[1]] = matrix
    return result
