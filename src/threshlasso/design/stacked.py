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
        self.buffer_bytes = sum(part.buffer_bytes for part in parts)
        self.packed = any(part.packed for part in parts)

    def sweep(self, vectors: Floats, weights: Floats) -> Sweep:
        sweeps = [part.sweep(vectors, weights) for part in self.parts]
        return sweeps[0] if len(sweeps) == 1 else Sweep(*map(np.hstack, zip(*sweeps, strict=True)))

    def columns(self, index: Ints) -> Floats:
        out = np.empty((len(index), self.shape[0]))
        for part, places, local in self._shares(index):
            if len(places) == len(index):
                return part.columns(local)
            out[places] = part.columns(local)
        return out

    def combine(self, index: Ints, coefs: Floats) -> Floats:
        total = np.zeros((len(coefs), self.shape[0]))
        for part, places, local in self._shares(index):
            total += part.combine(local, coefs[:, places])
        return total

    def take(self, index: Ints) -> Design:
        shares = self._shares(index)
        if not shares or np.any(np.diff(np.concatenate([share[1] for share in shares])) < 0):
            return super().take(index)  # the parts' columns do not come in turn
        taken = [part.take(local) for part, _, local in shares]
        return taken[0] if len(taken) == 1 else StackedDesign(taken)

    def _shares(self, index: Ints) -> list[tuple[Design, Ints, Ints]]:
        """Each part that has any of the columns, their places in `index`, and their own numbers."""
        owners = np.searchsorted(self._starts, index, side="right") - 1
        places = {i: np.flatnonzero(owners == i) for i in np.unique(owners).tolist()}
        return [(self.parts[i], at, index[at] - self._starts[i]) for i, at in places.items()]
