"""Designs side by side, such as covariates beside genotypes."""

from collections.abc import Sequence

import numpy as np

from threshlasso._typing import Floats, Ints
from threshlasso.design.base import Design, Sweep


class StackedDesign(Design):
    """The columns of each part in turn. Every part keeps its own storage."""

    def __init__(self, parts: Sequence[Design], names: Sequence[str] | None = None) -> None:
        self.parts = tuple(parts)
        self._starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        self.shape = (parts[0].shape[0], int(self._starts[-1]))
        self.names = names
        self.buffer_bytes = max(part.buffer_bytes for part in parts)

    def sweep(self, vectors: Floats, weights: Floats) -> Sweep:
        products, squares = zip(*(part.sweep(vectors, weights) for part in self.parts), strict=True)
        return Sweep(np.hstack(products), np.hstack(squares))

    def columns(self, index: Ints) -> Floats:
        blocks = [part.columns(local) for part, local in self._runs(index)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def take(self, index: Ints) -> Design:
        taken = [part.take(local) for part, local in self._runs(index)]
        return taken[0] if len(taken) == 1 else StackedDesign(taken)

    def _runs(self, index: Ints) -> list[tuple[Design, Ints]]:
        """`index` cut wherever it moves to another part: each run's part, and its columns there."""
        if not len(index):
            return [(self.parts[0], index)]
        owners = np.searchsorted(self._starts, index, side="right") - 1
        cuts = np.flatnonzero(np.diff(owners)) + 1
        runs = zip(owners[np.r_[0, cuts]], np.split(index, cuts), strict=True)
        return [(self.parts[owner], run - self._starts[owner]) for owner, run in runs]
