"""The constants of a design that the recovery theorems are stated in.

Columns are standardised as in a fit: centred unless `fit_intercept` is False, and scaled to norm
√n. Constant columns are left out.
"""

from typing import Any, NamedTuple

import numpy as np

from threshlasso import checks
from threshlasso._threads import threads
from threshlasso._typing import Floats, Ints
from threshlasso.design.convert import as_design, real_array
from threshlasso.design.data import as_data, column_positions
from threshlasso.design.problem import Problem
from threshlasso.design.tasks import run
from threshlasso.errors import InputError
from threshlasso.theory.eigenvalues import SparseEigenvalues, sparse_spectrum
from threshlasso.theory.interval import Interval
from threshlasso.theory.restricted import cone_minimum
from threshlasso.theory.survey import Survey, survey

MOST_SPARSITY = 1000


class Irrepresentable(NamedTuple):
    """The largest |x_j'X_S (X_S'X_S)⁻¹ signs| outside S, and the column that attains it."""

    value: float
    column: str | None

    @property
    def holds(self) -> bool:
        """Whether the plain Lasso can find these signs as the noise vanishes."""
        return self.value < 1 - 1e-9


@threads()
def sparse_eigenvalues(X: Any, m: int, *, fit_intercept: bool = True) -> SparseEigenvalues:
    """Λmin(m) and Λmax(m): the extremes of ‖Xv‖²/(n‖v‖²) over vectors with m nonzeros."""
    check_sparsity(m, "m")
    return sparse_spectrum(survey(standard_form(X, fit_intercept), m - 1), m)


def restricted_isometry(X: Any, s: int, *, fit_intercept: bool = True) -> Interval:
    """δ_s = max(1 − Λmin(s), Λmax(s) − 1)."""
    check_sparsity(s, "s")
    return sparse_eigenvalues(X, s, fit_intercept=fit_intercept).isometry


@threads()
def restricted_eigenvalue(
    X: Any, s: int, k0: float = 3.0, *, fit_intercept: bool = True
) -> Interval:
    """1/K(s, k₀): the least ‖Xv‖/(√n‖v_J‖₂) over |J| ≤ s and ‖v outside J‖₁ ≤ k₀‖v_J‖₁.

    k₀ is 1 for the Dantzig selector, 3 for the Lasso, and 6 for the oracle result.
    """
    check_sparsity(s, "s")
    checks.number(k0, "k0")
    found = survey(standard_form(X, fit_intercept), s)
    return cone_minimum(found, sparse_spectrum(found, s), k0)


@threads()
def coherence(X: Any, *, fit_intercept: bool = True) -> Interval:
    """The largest absolute correlation of two columns. Exact unless n·p² is above about 10¹²."""
    return coherence_of(survey(standard_form(X, fit_intercept), 1))


@threads()
def irrepresentable(
    X: Any, support: Any, signs: Any = None, *, fit_intercept: bool = True
) -> Irrepresentable:
    """The irrepresentable condition for the columns `support`: names, positions or a mask.

    `signs` are those of their coefficients. Without them, the value is for the worst signs.
    """
    problem = standard_form(X, fit_intercept)
    index = column_positions(problem.design, support, "support")
    if signs is not None:
        signs = np.sign(real_array(signs, "signs").astype(np.float64))
        if signs.shape != index.shape or not np.all(np.abs(signs) == 1):
            raise InputError(f"signs must be + or − for each of the {len(index)} column(s).")
    return irrepresentable_of(problem, index, signs)


def standard_form(X: Any, fit_intercept: bool = True) -> Problem:
    design = as_design(X)
    data = as_data(design, np.zeros(design.shape[0]), fit_intercept=fit_intercept)
    return run(data.standardize())


def check_sparsity(value: Any, label: str, most: int = MOST_SPARSITY) -> None:
    checks.count(value, label)
    if value > most:
        raise InputError(f"{label} must be at most {most:,}, not {value:,}.")


def coherence_of(found: Survey) -> Interval:
    return Interval.between(found.strongest.max(initial=0.0), found.ceilings(1).max(initial=0.0))


def irrepresentable_of(problem: Problem, index: Ints, signs: Floats | None) -> Irrepresentable:
    if not len(index):
        return Irrepresentable(0.0, None)
    columns = problem.columns(index)
    # The least vectors r with X_S'r/n equal to the signs, or to each unit vector in turn.
    wanted = np.eye(len(index)) if signs is None else signs[:, None]
    vectors, _, rank, _ = np.linalg.lstsq(columns, problem.n * wanted, rcond=1e-9)
    if rank < len(index):
        raise InputError("The columns of the support are constant or depend on each other.")
    pulls = np.abs(run(problem.gradients(np.array(vectors.T, np.float64, order="C")))).sum(axis=0)
    pulls[index] = 0.0
    worst = int(pulls.argmax())
    value = float(pulls[worst])
    return Irrepresentable(value, problem.design.name(worst) if value else None)
