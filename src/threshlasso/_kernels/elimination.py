"""Backward elimination on the inverse of a Gram matrix."""

import numpy as np

from threshlasso._kernels.jit import kernel
from threshlasso._typing import Floats, Ints


@kernel
def eliminate(inverse: Floats, coef: Floats, order: Ints, losses: Floats, pivot: Floats) -> None:
    """Drop the variable of least |t| and refit, until none is left.

    Uses up `coef` and the lower triangle of `inverse`. Permutes `order` so that the last to go
    comes first, and sets `losses[i]` to the rise in RSS when `order[i]` went. `pivot` is scratch.
    """
    for last in range(len(coef) - 1, -1, -1):
        weakest, least = last, np.inf
        for j in range(last + 1):
            loss = coef[j] * coef[j] / inverse[j, j]
            if loss < least:
                weakest, least = j, loss
        losses[last] = least
        gone_coef, gone_diagonal = coef[weakest], inverse[weakest, weakest]

        # The last variable takes the weakest one's place, so that the rest stay contiguous.
        for j in range(last + 1):
            pivot[j] = inverse[weakest, j] if j <= weakest else inverse[j, weakest]
        for j in range(last):
            if j < weakest:
                inverse[weakest, j] = inverse[last, j]
            else:
                inverse[j, weakest] = inverse[last, j]
        inverse[weakest, weakest] = inverse[last, last]
        pivot[weakest], coef[weakest] = pivot[last], coef[last]
        order[weakest], order[last] = order[last], order[weakest]

        for i in range(last):
            share = pivot[i] / gone_diagonal
            coef[i] -= share * gone_coef
            for column in range(np.uintp(i + 1)):
                inverse[i, column] -= share * pivot[column]
