"""Simulated regressions with a known truth."""

from dataclasses import dataclass

import numpy as np

from threshlasso._typing import Floats, Ints


def chain_design(n: int, p: int, rho: float, rng: np.random.Generator) -> Floats:
    """Standardised Gaussian columns with correlation rho^|i−j|, column-major."""
    columns = rng.standard_normal((p, n))
    if rho:
        columns[1:] *= np.sqrt(1 - rho**2)
        for j in range(1, p):
            columns[j] += rho * columns[j - 1]
    return standardized(columns.T)


def standardized(X: Floats) -> Floats:
    """Give each column that varies mean 0 and mean square 1, in place."""
    X -= X.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
    X /= np.where(spread > 0, spread, 1.0)
    return X


def sparse_coefficients(p: int, sizes: Floats, rng: np.random.Generator) -> Floats:
    """A vector with the given sizes at random positions, with random signs."""
    coef = np.zeros(p)
    coef[rng.choice(p, len(sizes), replace=False)] = sizes * rng.choice([-1.0, 1.0], len(sizes))
    return coef


@dataclass(frozen=True)
class Recovery:
    """A selection against the truth."""

    found: int
    false: int
    missed: int

    @classmethod
    def of(cls, selected: Ints, truth: Ints) -> "Recovery":
        found = len(np.intersect1d(selected, truth))
        return cls(found, len(selected) - found, len(truth) - found)

    @property
    def exact(self) -> bool:
        return not self.false and not self.missed

    @property
    def f1(self) -> float:
        """1 for rightly selecting nothing."""
        return 1.0 if self.exact else 2 * self.found / (2 * self.found + self.false + self.missed)

    @property
    def false_discovery_proportion(self) -> float:
        return self.false / max(1, self.found + self.false)
