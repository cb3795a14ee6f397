"""Simulated Gaussian graphical models with a known graph."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from threshlasso._typing import Floats, Ints
from threshlasso.experiments.simulate import Recovery, chain_design


def chain_graph(n: int, p: int, rng: np.random.Generator, rho: float = 0.6) -> tuple[Floats, Ints]:
    """Samples and edges. Each variable is joined to the next, with correlation `rho`."""
    return chain_design(n, p, rho, rng), np.column_stack([np.arange(p - 1), np.arange(1, p)])


def hub_graph(n: int, p: int, rng: np.random.Generator, size: int = 20) -> tuple[Floats, Ints]:
    """Stars of `size` variables, whose leaves have correlation 0.5 with their hub."""
    X, leaves = rng.standard_normal((n, p)), np.flatnonzero(np.arange(p) % size)
    hubs = leaves - leaves % size
    X[:, leaves] = 0.5 * X[:, hubs] + np.sqrt(0.75) * X[:, leaves]
    return X, np.column_stack([hubs, leaves])


def random_graph(n: int, p: int, rng: np.random.Generator, degree: int = 3) -> tuple[Floats, Ints]:
    """Edges between random pairs, `degree` to a variable on average, with random signs."""
    pairs = np.sort(rng.integers(p, size=(degree * p // 2, 2)), axis=1)
    edges = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
    precision = np.zeros((p, p))
    precision[tuple(edges.T)] = rng.choice([-1.0, 1.0], len(edges))
    precision += precision.T
    # Diagonal dominance makes it positive definite.
    np.fill_diagonal(precision, np.abs(precision).sum(axis=1) + 0.1)
    factor = cholesky(precision, overwrite_a=True)
    return solve_triangular(factor, rng.standard_normal((p, n))).T, edges


def edge_recovery(found: Ints, truth: Ints) -> Recovery:
    """Edges are rows (i, j) with i < j."""
    return Recovery.of(*((edges[:, 0] << 31) + edges[:, 1] for edges in (found, truth)))
