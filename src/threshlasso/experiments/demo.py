"""Two problems on which it is known which columns cannot matter."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from threshlasso._typing import Bools, Floats
from threshlasso.design.dense import DenseDesign
from threshlasso.experiments.simulate import chain_design, sparse_coefficients, standardized


@dataclass(frozen=True)
class DemoProblem:
    description: str
    design: DenseDesign
    y: Floats
    false: Bools  # the columns that are known not to matter


def with_decoys(X: Floats, y: Floats, names: list[str], decoys: int = 5000) -> DemoProblem:
    """Real measurements, their products in pairs, and copies with shuffled rows."""
    rng, scaled = np.random.default_rng(0), standardized(X.copy())
    pairs = list(combinations(range(len(names)), 2))
    real = np.column_stack([X, *(scaled[:, a] * scaled[:, b] for a, b in pairs)])
    shuffled = rng.permuted(real[:, rng.integers(real.shape[1], size=decoys)], axis=0)
    labels = names + [f"{names[a]}:{names[b]}" for a, b in pairs]
    return DemoProblem(
        f"{len(names)} measurements, their {len(pairs)} interactions and {decoys:,} decoys",
        DenseDesign(np.hstack([real, shuffled]), labels + [f"decoy{j}" for j in range(decoys)]),
        y,
        np.arange(len(labels) + decoys) >= len(labels),
    )


def with_known_truth(n: int = 300, p: int = 10_000, s: int = 10) -> DemoProblem:
    rng = np.random.default_rng(0)
    X, coef = chain_design(n, p, 0.5, rng), sparse_coefficients(p, np.full(s, 0.6), rng)
    description = f"{s} of {p:,} correlated variables have an effect of ±0.6, and the noise is 1"
    return DemoProblem(description, DenseDesign(X), X @ coef + rng.standard_normal(n), coef == 0)
