"""Basis pursuit: the solution of least ℓ₁ norm."""

from typing import Any

import numpy as np

from threshlasso import checks
from threshlasso._typing import Floats
from threshlasso.design.data import as_data
from threshlasso.design.tasks import run
from threshlasso.errors import InputError, warn_not_converged
from threshlasso.solvers.basis_pursuit import NEGLIGIBLE, solve_basis_pursuit

_LARGEST_GAP = 1e-7


def basis_pursuit(X: Any, y: Any, noise_bound: float = 0.0, *, n_jobs: int | None = None) -> Floats:
    """Minimise ‖b‖₁ subject to Xb = y, or to ‖Xb − y‖₂ ≤ `noise_bound`, and return b.

    The columns are used as given, and there is no intercept. The result is checked by a duality
    gap. Where no b meets the constraint, the `InputError` gives the least bound that can be met.
    """
    checks.number(noise_bound, "noise_bound")
    problem = run(as_data(X, y, fit_intercept=False).standardize(scale=False), n_jobs)
    found = run(solve_basis_pursuit(problem, float(noise_bound)), n_jobs)
    distance = np.sqrt(found.rss)
    if distance > noise_bound + NEGLIGIBLE * np.linalg.norm(problem.y):
        wanted = f"‖Xb − y‖ ≤ {noise_bound:g}" if noise_bound else "Xb = y"
        raise InputError(
            f"The system is infeasible: no b has {wanted}. The closest fit leaves "
            f"‖Xb − y‖ = {distance:.6g}; give a noise_bound above that."
        )
    if found.gap > _LARGEST_GAP:
        warn_not_converged(f"Basis pursuit did not converge: its duality gap is {found.gap:.1e}.")
    coef = np.zeros(problem.p)
    coef[found.index] = found.coef
    return coef
